"""Run back through the history, and judge each statement's constants by what its columns hold later.

`DELETE FROM t WHERE s = 'a@b.example'` shows an address, also on the night before the first addresses arrive.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.effect import Effect, Habits, Table, Testers, by_position
from airflow_lineage_migrate.planner.hidden.findings import Findings, feeding
from airflow_lineage_migrate.planner.hidden.marks import Marks
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.lineage.values import STAR, Value


class Statement(NamedTuple):
    """A published statement with what it saw. Its parsed form is too large to keep."""

    sql: Sql
    tables: Mapping[Parts, tuple[Relation, Table]]
    filled: Mapping[Relation, Sequence[str] | None]  # each with its columns
    functions: Mapping[Name, Marks]
    argument_testers: Testers


@dataclass
class Hindsight:
    reader: Reader
    findings: Findings
    habits: Habits
    statements: dict[Ran, Statement] = field(default_factory=dict)
    arrivals: dict[tuple[Ran, Relation], Marks] = field(default_factory=dict)
    _later: dict[Relation, Marks] = field(default_factory=lambda: defaultdict(Marks))  # what is still to arrive
    _guarded: dict[Relation, Marks] = field(default_factory=lambda: defaultdict(Marks))  # goes on under a policy

    def look_back(self, events: Mapping[Ran, Set[Relation]]) -> None:
        for ran in sorted(events, key=lambda ran: ran.position, reverse=True):
            for table in events[ran]:
                for column, marks in self.arrivals.get((ran, table), Marks()).columns.items():
                    self._later[table].mark(column, (m for m in marks if m.origin.column))
            if statement := self.statements.get(ran):
                self._judge(ran, statement)
            for held in (each[table] for table in events[ran] for each in (self._later, self._guarded)):
                for old, new in reversed(ran.head.changes):
                    if new:
                        held.rename(new.name, old or None)

    def _judge(self, ran: Ran, statement: Statement) -> None:
        more = {parts: _beyond(self._later[table], seen.marks) for parts, (table, seen) in statement.tables.items()}
        guarded = {each: self.findings.origins.own(each, ran).add(self._guarded[each]) for each in statement.filled}
        if not (any(more.values()) or (statement.tables and any(guarded.values()))):
            return

        def table_named(parts: Parts) -> Table:
            if parts in statement.tables:
                return statement.tables[parts][1]
            return Table(Marks(), statement.filled.get(self.reader.timeline.resolve(parts, ran)[1]))

        sql, label, functions = statement.sql, ran.record.where, statement.functions
        try:
            effect = Effect(sql, label, table_named, functions, statement.argument_testers, self.habits)
            for target in filter(guarded.get, guarded):
                values = written_values(effect, ran, target, statement.filled[target], self.reader.timeline)
                for parts, marks in feeding(effect, values, guarded[target]).items():
                    more.setdefault(parts, Marks()).add(marks)
                    if parts in statement.tables and not self.reader.today(work := statement.tables[parts][0]):
                        self._guarded[work].add(marks)
            for parts, (table, _) in statement.tables.items():
                more[parts].add(guarded.get(table, Marks()))
            self.findings.note_assuming(effect, more)
        except SqlError:  # Without its columns, a constant that meets any meets them all.
            every = Table(Marks({STAR: {m for each in (*more.values(), *guarded.values()) for m in each.all}}), None)
            self.findings.note_all(
                Effect(sql, label, lambda _: every, functions, statement.argument_testers, self.habits, is_blurred=True)
            )


def written_values(
    effect: Effect, ran: Ran, relation: Relation, columns: Sequence[str] | None, timeline: Timeline
) -> list[tuple[str, Value]]:
    """What the statement gives to each column of one of its targets."""
    if ran.head.verb == "create":
        return list(by_position(effect.result, columns))
    writes = [each for parts, each in effect.writes if timeline.resolve(parts, ran)[1] is relation]
    if not writes:
        raise SqlError("Its target is not understood.")
    return [(item.name if each.spelled_out or columns else STAR, item.value) for each in writes for item in each.fields]


def _beyond(later: Marks, seen: Marks) -> Marks:
    marks = Marks()
    for column, found in later.columns.items():
        marks.mark(column, found - seen.on(column))
    return marks
