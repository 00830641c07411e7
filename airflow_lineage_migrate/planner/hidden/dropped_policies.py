"""A policy goes when its table or column is dropped. What was built from that column stays hidden."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.planner.hidden.facts import ON_ONE_COLUMN, Facts
from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks, Origin
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.history.past_columns import column_changes
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.sql.policy_ddl import PolicyChange, read_policy_ddl

_ROWS = ""


class _Lost(NamedTuple):
    names: set[str]  # all that the column had
    until: float  # the position of the statement that dropped it


@dataclass(frozen=True)
class DroppedPolicies:
    reader: Reader
    _lost: dict[Relation, list[_Lost]] = field(default_factory=dict)

    def of(self, table: Relation) -> list[_Lost]:
        if table not in self._lost:
            self._lost[table] = list(self._follow(table))
        return self._lost[table]

    def marks(self, table: Relation, moment: Ran | None) -> Marks:
        marks, name = Marks(), table.names[-1]
        for lost in self.of(table):
            for column in lost.names if lost.until == math.inf or (moment and moment.position <= lost.until) else ():
                mark = Mark(Origin("policy", name, column), carried=column != _ROWS)
                marks.add(Marks({STAR: {mark}}, {mark}) if column == _ROWS else Marks({column: {mark}}))
        marks.statements.update(_statements(table) if marks else ())
        return marks

    def _follow(self, table: Relation) -> Iterator[_Lost]:
        if not (table.policy_ddl or (table.creation and _policy_changes(table.creation))):
            return
        names: dict[str, set[str]] = {}
        guards: dict[str, set[str]] = {}  # the kinds of policy on each column
        for ran in _statements(table):
            for old, new in ran.head.changes:
                had = {old, *names.pop(old, ())} if old else set()
                if old and (kinds := guards.pop(old, None)):
                    guards |= {new.name: kinds} if new else {}
                    yield from () if new else [_Lost(had, ran.position)]
                names |= {new.name: had} if new else {}
            for column, is_set, kind in _policy_changes(ran):
                kinds = guards.setdefault(column, set())
                (kinds.add if is_set else kinds.discard)(kind)
        if self.reader.today(table):
            return
        # Where a table of today's has the name and the column, its policies decide.
        heirs = [] if table.temporary else filter(None, map(self.reader.facts.get, table.names))
        decided = {name for facts in heirs if facts.columns for name in (_ROWS, *_decided_by(facts))}
        protected = {column for column, kinds in guards.items() if kinds}
        yield from (_Lost({column, *names.get(column, ())}, math.inf) for column in protected - decided)


def _decided_by(heir: Facts) -> set[str]:
    """A job that rebuilds a table loses its policies. If the file still asks to omit columns, no one meant that."""
    return {*heir.omitted} if heir.omits else {column.name for column in heir.columns}


def _statements(table: Relation) -> list[Ran]:
    found = {*filter(None, [table.creation]), *table.policy_ddl, *column_changes(table)}
    return sorted(found, key=lambda ran: ran.position)


def _policy_changes(ran: Ran) -> list[PolicyChange]:
    if ran.head.verb != "create":
        found = read_policy_ddl(ran.text)
        return found.changes if found else []
    head = ran.without_query
    with suppress(SqlError):
        policies = (policy for policy, _ in read_definition(head).policies) if "POLICY" in head.upper() else ()
        placed = ((p.columns[0] if p.kind in ON_ONE_COLUMN and p.columns else _ROWS, p.kind) for p in policies)
        return [PolicyChange(column, True, kind.split()[-1].upper()) for column, kind in placed]
    return []
