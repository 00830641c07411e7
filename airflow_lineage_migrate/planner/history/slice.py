"""The statements that a table's rows depend on: its own since it was last emptied, and those of its work tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.compile.blockers import Unresolved
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import KEPT_CHARACTERS, Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.places import Reference
from airflow_lineage_migrate.sql.statement import Outline, outline
from airflow_lineage_migrate.sql.tokens import Tokens, without_terminator

_Read = tuple[Relation, Ran | None]  # with its reader, or None for its rows of today
_MAY_READ = {"update": re.compile(r"FROM|\(", re.IGNORECASE), "delete": re.compile(r"USING|\(", re.IGNORECASE)}


@dataclass
class Slice:
    name: Name
    timeline: Timeline
    is_external: Callable[[Name], bool]
    writes: dict[Ran, set[Relation]] = field(default_factory=dict)  # each with those of `own` that it fills
    work: dict[Relation, Ran] = field(default_factory=dict)  # each with the last statement that read it
    view_reads: dict[tuple[Relation, Ran], list[Relation]] = field(default_factory=dict)  # by work view and reader
    inputs: dict[Name, None] = field(default_factory=dict)
    reads: dict[Ran, set[Name]] = field(default_factory=dict)  # each statement's inputs, and the table itself
    reads_rows: bool = False  # of an input: `CREATE TABLE w LIKE input` needs it, and reads none
    replaced: dict[Name, set[Relation]] = field(default_factory=dict)  # inputs re-created since, with what was read
    loads: list[str] = field(default_factory=list)  # where rows came from that no SQL can bring again
    problems: list[Unresolved] = field(default_factory=list)
    parsed: list[Ran] = field(default_factory=list)  # the statements that could read something
    start: Ran | None = None  # what last emptied the table; None when the history begins later
    for_lineage: bool = False  # its rows are not kept, so they need not be right
    same_as: Mapping[Relation, Relation] = field(default_factory=dict)  # tables that are read in place of others

    @property
    def table(self) -> Relation:
        return self.timeline.current(self.name)

    @property
    def ever_read_a_table(self) -> bool:
        """Whether any table of its name got rows from another, also rows that are gone."""
        lives = {self.table, *self.timeline.ever_named(self.name)}
        return any(ran.writes_rows and may_read(ran) for life in lives for ran in life.events)

    @property
    def ordered(self) -> list[Ran]:
        return sorted(self.writes, key=lambda ran: ran.position)

    @property
    def blind_writes(self) -> list[Ran]:
        """The writes whose target is not on record, since the table was last emptied or a work table was made."""
        made = (work.creation.position for work in self.work if work.creation and not work.is_view)
        began = min([self.start.position if self.start else -1, *made])
        return [ran for ran in self.timeline.blind_writes if ran.position > began]

    @property
    def reads_a_stream(self) -> bool:
        relations = self.timeline.catalog.relations
        return any(name in relations and relations[name].kind == "stream" for name in self.inputs)

    def owns(self, relation: Relation) -> bool:
        return relation is self.table or relation in self.work

    def source_of(self, reference: Reference, ran: Ran, view: Relation | None = None) -> tuple[Name | None, Relation]:
        """The relation that was read, and the input that it is today: None for the table or a work table."""
        name, relation = self.timeline.resolve(reference.parts, ran, view.names[0][:2] if view else None)
        if relation in self.same_as:
            return None, self.same_as[relation]
        if relation is self.table or relation.temporary:
            return None, relation
        if live := self.timeline.live_name(relation):
            return live, relation
        # An input that was re-created since is still that input. An earlier life of the table itself is not.
        is_input = name != self.name and (name in self.timeline.catalog.relations or self.is_external(name))
        is_work = relation.dropped or name == self.name or (self.timeline.from_files and relation.creation)
        return (None if is_work and not is_input else name), relation


def take_slice(
    name: Name,
    timeline: Timeline,
    is_external: Callable[[Name], bool],
    without: Container[Ran] = (),
    same_as: Mapping[Relation, Relation] | None = None,
) -> Slice:
    """Walk back from today. What a kept statement read is kept as it was then, the table itself included."""
    chosen = Slice(name, timeline, is_external, same_as=same_as or {})
    _walk_back(chosen, [(chosen.table, None)], without)
    if creation := _needs_its_model(chosen):
        _walk_back(chosen, _reads(chosen, creation, creation), without)
    return chosen


def _walk_back(chosen: Slice, pending: list[_Read], without: Container[Ran]) -> None:
    while pending:
        relation, reader = pending.pop()
        if reader and relation is not chosen.table:
            pending += _adopt(chosen, relation, reader)
        for ran in reversed(relation.events):
            if (reader and ran.position >= reader.position) or ran in without or ran.head.verb == "columns":
                continue
            if relation in chosen.writes.get(ran, ()):
                break
            if ran.writes_rows:
                chosen.writes.setdefault(ran, set()).add(relation)
                pending += _reads(chosen, ran, ran)
            if ran.empties:
                chosen.start = ran if relation is chosen.table else chosen.start
                break
        else:
            chosen.start = None if relation is chosen.table else chosen.start


def _needs_its_model(chosen: Slice) -> Ran | None:
    """A table that `LIKE` made, and that lost a column or default since a write, is replayed from its first shape."""
    creation = chosen.table.creation
    if not creation or creation.head.form != "like" or not chosen.writes:
        return None
    first = min(ran.position for ran in chosen.writes)
    later = (change for ran in chosen.table.events if ran.position > first for change in ran.head.changes)
    return creation if any(not each.new or each.alters_rules for each in later) else None


def replayed_text(ran: Ran) -> str:
    """The part of a statement that is parsed and edited. Of a CREATE, that is the query that filled it."""
    if ran.head.verb != "create":
        return without_terminator(ran.text)
    body = ran.text[ran.head.body :]
    if ran.head.form == "query":
        return without_terminator(body)
    tokens = Tokens(body)
    tokens.name()
    if tokens.accept("AT") or tokens.accept("BEFORE"):
        tokens.item()
    return f"SELECT * FROM {body[: tokens.end]}"


def may_read(ran: Ran) -> bool:
    """Whether it can read another table. A loader's thousands of plain statements need no parse."""
    verb = ran.head.verb
    simple = verb in _MAY_READ and not ran.record.cut and not _MAY_READ[verb].search(ran.text)
    return not (verb in ("load", "truncate") or ran.head.literal or simple)


def understand(ran: Ran) -> Outline:
    if ran.record.cut:
        raise Unresolved(
            "the statement's text was cut",
            f"Snowflake kept only the first {KEPT_CHARACTERS:,} characters of {ran.record.label}.",
        )
    try:
        return outline(replayed_text(ran))
    except SqlError as error:
        raise Unresolved("the SQL is not understood", f"In {ran.record.label}: {error}") from error


def _adopt(chosen: Slice, relation: Relation, reader: Ran) -> list[_Read]:
    """Take in a work table, and what its creation read: that gives it its columns."""
    creation = relation.creation
    if creation and relation.is_view:
        return _adopt_view(chosen, relation, creation, reader)
    if relation in chosen.work:
        return []
    chosen.work[relation] = reader
    if creation is None:
        chosen.loads.append(f"{relation.names[-1]}, which is gone and whose creation is not in the history")
    if creation is None or creation.head.form == "columns":
        return []
    return _reads(chosen, creation, creation)


def _adopt_view(chosen: Slice, view: Relation, creation: Ran, reader: Ran) -> list[_Read]:
    """A view reads each time that it is read."""
    chosen.work.setdefault(view, reader)
    if (view, reader) in chosen.view_reads:
        return []
    own = _reads(chosen, creation, reader, view)
    chosen.view_reads[view, reader] = [relation for relation, _ in own]
    if chosen.view_reads[view, reader] != chosen.view_reads[view, chosen.work[view]]:
        chosen.problems.append(
            Unresolved(
                "a work view's tables were replaced",
                f"A table under the view {view.names[-1]}, now gone, was replaced between {reader.record.label} "
                "and another statement that read the view.",
            )
        )
    return own


def _reads(chosen: Slice, ran: Ran, moment: Ran, view: Relation | None = None) -> list[_Read]:
    """Note the statement's inputs, and return the own relations whose earlier rows it depends on."""
    if ran.head.verb == "load":
        chosen.loads.append(f"a stage ({ran.record.label})")
    if not may_read(ran):
        return []
    try:
        references = understand(ran).names
    except Unresolved as problem:
        chosen.problems.append(problem)
        return []
    chosen.parsed.append(ran)
    own: list[_Read] = []
    for reference in references:
        if reference.role == "stage":
            chosen.loads.append(f"a stage ({ran.record.label})")
        elif reference.role == "read":
            name, relation = chosen.source_of(reference, moment, view)
            if name or relation is chosen.table:
                chosen.reads.setdefault(moment, set()).add(name or chosen.name)
            if name:
                chosen.inputs[name] = None
                chosen.reads_rows |= ran.head.form != "like"
                if not chosen.timeline.live_name(relation):
                    chosen.replaced.setdefault(name, set()).add(relation)
            else:
                own.append((relation, moment))
    return own
