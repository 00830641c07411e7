"""A generated warehouse: the jobs that made it, and what follows from them for each table."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.support.plain import spell


class Relation(NamedTuple):
    """A table or view. Its first four columns are always an id, a group, an amount and a label."""

    name: tuple
    columns: tuple
    is_view: bool = False
    is_transient: bool = False  # then it has no permanent clone


class Statement(NamedTuple):
    sql: str
    binds: tuple = ()
    fails: bool = False


@dataclass
class Job:
    """Statements that make or change relations. Leaving out a job that nothing needs leaves a sound warehouse."""

    pattern: str
    statements: list = field(default_factory=list)
    makes: dict = field(default_factory=dict)  # name: the names that its rows depend on
    changes: set = field(default_factory=set)  # relations of earlier jobs
    replaces: set = field(default_factory=set)  # those of `changes` that became new objects
    mentions: set = field(default_factory=set)  # all that must exist for the statements to run
    superseded: set = field(default_factory=set)  # read only by statements that no longer count
    unrecorded: set = field(default_factory=set)  # inputs whose edge the source may not show
    lost: set = field(default_factory=set)  # of `makes`: no replay over today's inputs can give their rows
    views: set = field(default_factory=set)
    settings: dict = field(default_factory=dict)  # for `objects` in the migration file
    needs_binds: bool = False


@dataclass
class Truth:
    """What the generator knows of one relation."""

    job: Job
    inputs: set
    superseded: set
    unrecorded: set
    input_changed_afterwards: bool = False


@dataclass
class Warehouse:
    name: str
    setup: list
    rules: dict  # the map, as tuples of parts
    rounds: list  # the jobs before each migration
    snapshot: bool

    def target(self, name):
        return next((self.rules[name[:n]] + name[n:] for n in (2, 1) if name[:n] in self.rules), name)

    def script(self):
        lines = [f"{sql};" for sql in self.setup]
        for jobs in self.rounds:
            for job in jobs:
                lines.append(f"-- {job.pattern}")
                for one in job.statements:
                    note = " -- fails" if one.fails else f" -- binds {one.binds}" if one.binds else ""
                    lines.append(f"{one.sql};{note}")
            lines.append("-- plan, run")
        rules = ", ".join(f"{spell(old)}: {spell(new)}" for old, new in self.rules.items())
        return "\n".join([*lines, f"-- map: {{{rules}}}, snapshot: {self.snapshot}"])


def truths(jobs):
    known = {}
    for job in jobs:
        for changed in job.changes:
            for name, truth in known.items():
                truth.input_changed_afterwards |= changed in ancestors(known, name)
                if changed in job.replaces and changed in truth.inputs:
                    truth.unrecorded.add(changed)
        for name, inputs in job.makes.items():
            inherited = any(known[one].input_changed_afterwards for one in inputs)
            before = known[name].inputs | known[name].superseded if name in known else set()
            known[name] = Truth(job, set(inputs), job.superseded | before, set(job.unrecorded), inherited)
    return known


def ancestors(known, name):
    found, waiting = set(), [name]
    while waiting:
        fresh = known[waiting.pop()].inputs - found
        found |= fresh
        waiting += fresh
    return found


def is_replayable(known, name, binds_recorded):
    """Whether replaying its statements over today's inputs must give today's rows."""
    line = {name, *ancestors(known, name)}
    return not any(
        known[one].input_changed_afterwards
        or one in known[one].job.lost
        or (known[one].job.needs_binds and not binds_recorded)
        for one in line
    )
