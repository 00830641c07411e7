"""Walk forward from the constants that a replay publishes, to the other statements that took them.

A loader's work table may feed a mart and a hidden table. The mart's replay then publishes the hidden table's rows.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.ancestry import Ancestry
from airflow_lineage_migrate.planner.hidden.effect import Effect
from airflow_lineage_migrate.planner.hidden.marks import Constant
from airflow_lineage_migrate.planner.hidden.spread import Spread
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice, may_read
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import Value

_A_CONSTANT = re.compile(r"'|\$\$|(?<![\w$])\d|CURRENT_USER", re.IGNORECASE)
_WORD = re.compile(r"\w+")
Write = tuple[Ran, Relation]


@dataclass
class Batches:
    """Its ancestry is apart from the plan's, so that these statements change nothing of what the plan's tables hold."""

    planned: Ancestry
    replays: Sequence[Slice]
    is_excluded: Callable[[Name], bool]
    published: set[Ran] = field(default_factory=set)  # those whose constants may have gone elsewhere too
    other_targets: set[Write] = field(default_factory=set)  # of multi-table INSERTs, which no replay fills
    followed: set[str | Name] = field(default_factory=set)  # the statements and views that pass the constants on

    def __post_init__(self) -> None:
        self.reader, self.ancestry = self.planned.reader, Ancestry(self.planned.reader)
        self._read: dict[Ran, set[Relation]] = {}

    def walk(self) -> None:
        pending = sorted(self._sources(), key=_order, reverse=True)
        taken, since = set(self.other_targets), dict[Relation, int]()
        while pending:
            ran, table = pending.pop()
            if ran.position < since.get(table, ran.position + 1) and self._passes_on(table):
                since[table] = ran.position
                taken.update(takers := sorted(self._takers(table, ran), key=_order, reverse=True))
                pending += takers
        for ran, table in sorted(taken, key=_order):
            self.followed.add(ran.record.where)
            if table.is_view and table.creation:
                self.followed.update([table.creation.record.where, *table.names])
                self.ancestry.include_creations([table] if table not in self.planned.reads else [])
            elif table not in self.planned.events.get(ran, ()) or any(map(self.is_excluded, table.names)):
                self.ancestry.include_write(ran, table)
        self.followed.update(ran.record.where for ran in self.published)

    def _sources(self) -> Iterator[Write]:
        """The published statements that have a constant, each with a table that it may have given that to."""
        filled: dict[Ran, set[Relation]] = defaultdict(set)
        for chosen in self.replays:
            for ran, tables in chosen.writes.items():
                filled[ran] |= tables
            for work in chosen.work:
                if work.creation and (work.is_view or "DEFAULT" in work.creation.text.upper()):
                    filled[work.creation].add(work)
        for ran, tables in filled.items():
            if _A_CONSTANT.search(ran.text):
                names = ran.head.names if ran.head.verb == "insert_many" else ()
                others = {self.reader.timeline.resolve(parts, ran)[1] for parts in names} - tables
                self.published.add(ran)
                self.other_targets.update((ran, table) for table in others)
                yield from ((ran, table) for table in tables | others)

    def _passes_on(self, table: Relation) -> bool:
        """A table that still exists has rules of its own, and is judged by them."""
        is_gone = table.dropped or self.reader.timeline.current(table.names[-1]) is not table
        return not table.is_variable and (table.temporary or table.is_view or is_gone)

    def _takers(self, table: Relation, since: Ran) -> Iterator[Write]:
        """The later statements that read it or change it, each with its target."""
        words = {max(_WORD.findall(name.name.upper()), key=len, default="") for name in table.names}
        for ran, target in {write for word in words for write in self._mentions.get(word, ())}:
            is_elsewhere = table.temporary and ran.record.session != since.record.session
            if target.is_view:  # It may be older than the rows, and read by any session.
                bodies = self.reader.bodies(target, since)
                if any(table in self.reader.of(sql, at).tables.values() for sql in bodies for at in (ran, since)):
                    yield (ran if ran.position > since.position else since), target
            elif ran.position > since.position and not is_elsewhere and (target is table or self._reads(ran, table)):
                yield ran, target

    def _reads(self, ran: Ran, table: Relation) -> bool:
        """Each night's work table has the same name, so each asks about the statements of all later nights."""
        if ran not in self._read:
            self._read[ran] = set(self.reader.of_statement(ran).tables.values())
        return table in self._read[ran]

    @cached_property
    def _mentions(self) -> dict[str, list[Write]]:
        """By each word of the statement, so that only those which name a table are parsed."""
        found: dict[str, list[Write]] = defaultdict(list)
        for table in self.reader.timeline.written():
            for ran in (*table.events, *table.void):  # A write that was rolled back still shows whose values they are.
                if may_read(ran) and (ran.writes_rows or (table.is_view and ran is table.creation)):
                    for word in {"", *_WORD.findall(ran.text.upper())}:
                        found[word].append((ran, table))
        return found


def _order(write: Write) -> tuple[int, list[Name]]:
    return write[0].position, write[1].names


class Ancestries(NamedTuple):
    planned: Ancestry
    batches: Batches


@dataclass
class SpreadOfBatches(Spread):
    other_targets: set[Write] = field(default_factory=set)

    def _constants(self, effect: Effect, ran: Ran, relation: Relation, value: Value) -> set[Constant]:
        """The INTO clause of a table that stays behind is not published."""
        return effect.selected_constants(value) if (ran, relation) in self.other_targets else effect.constants(value)
