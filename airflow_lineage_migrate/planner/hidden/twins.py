"""A staging table outside the plan may fill a hidden column of one table, and an open column of another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.ancestry import Ancestry
from airflow_lineage_migrate.planner.hidden.effect import Effect, Habits, Table
from airflow_lineage_migrate.planner.hidden.hindsight import written_values
from airflow_lineage_migrate.planner.hidden.layouts import Layouts
from airflow_lineage_migrate.planner.hidden.marks import Marks
from airflow_lineage_migrate.planner.hidden.origins import Origins
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.carried import Part


@dataclass
class Twins:
    ancestry: Ancestry
    origins: Origins
    layouts: Layouts
    planned: Set[Relation]  # Such a table has a warning of its own if it feeds a hidden column.
    _shared: dict[Relation, Marks] = field(default_factory=lambda: defaultdict(Marks))

    def find(self) -> dict[Relation, Marks]:
        """Each table's columns that have the values of a hidden one, though not from it."""
        events, reads = self.ancestry.events, self.ancestry.reads
        writes = [(ran, table) for ran in sorted(events, key=lambda ran: ran.position) for table in events[ran]]
        staged = {table for table, inputs in reads.items() if not inputs <= self.planned}
        for ran, table in reversed([each for each in writes if each[1] in staged]):
            if guarded := self.origins.own(table, ran).add(self._shared[table]):
                for source, theirs, column in self._copies(ran, table):
                    self._shared[source].mark(theirs, (mark for mark in guarded.on(column) if mark.origin.column))
        for ran, table in writes if any(self._shared.values()) else ():
            if any(self._shared[each] for each in self.ancestry.reader.of_statement(ran).tables.values()):
                for source, theirs, column in self._copies(ran, table):
                    self._shared[table].mark(column, self._shared[source].on(theirs))
        return self._shared

    def _copies(self, ran: Ran, table: Relation) -> Iterator[tuple[Relation, str, str]]:
        """Each column of a table outside the plan whose values the statement writes, and where to."""
        reader = self.ancestry.reader

        def relation(parts: Parts) -> Relation:
            return reader.timeline.resolve(parts, ran)[1]

        def table_named(parts: Parts) -> Table:
            return Table(Marks(), self.layouts.of(relation(parts), ran))

        if not ran.writes_rows or set(reader.of_statement(ran).tables.values()) <= self.planned:
            return
        with suppress(SqlError):
            no_functions = dict[Name, Marks]()
            effect = Effect(reader.statement(ran), ran.record.where, table_named, no_functions, lambda *_: (), Habits())
            for column, value in written_values(effect, ran, table, self.layouts.of(table, ran), reader.timeline):
                sources = ((relation(parts), theirs) for parts, theirs in effect.sources(Part(value)))
                yield from ((source, theirs, column) for source, theirs in sources if source not in self.planned)
