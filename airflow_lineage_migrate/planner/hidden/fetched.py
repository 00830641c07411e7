"""What is hidden among the values that a procedure's queries gave to its variables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.marks import Marks
from airflow_lineage_migrate.planner.hidden.procedures import Call
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.sql.statement import analyse

_NUMBER_OR_TIME = re.compile(r"(?i)NUM|DEC|\w*INT|FLOAT|DOUBLE|DATE|TIME")


@dataclass(frozen=True)
class Fetched:
    reader: Reader
    result_of: Callable[[Sql, Ran], Marks]
    known: dict[Call, dict[Name, int]] = field(default_factory=dict)  # each table, and where it was first read

    def before(self, ran: Ran, call: Call) -> set[Name]:
        """The tables whose hidden values, or values of whose hidden rows, the call had read by then."""
        if call not in self.known:
            self.known[call] = {}  # Its queries may read what it wrote.
            self.known[call] = self._hidden_in(self.reader.queries_of(call))
        earlier = (name for name, position in self.known[call].items() if position < ran.position)
        return {*earlier, *self._hidden_in(self.reader.expressions_of(call, ran))}

    def _hidden_in(self, queries: Iterable[tuple[Sql, Ran]]) -> dict[Name, int]:
        found: dict[Name, int] = {}
        for sql, ran in queries:
            result = self.result_of(sql, ran)
            given = {mark for mark in result.on(STAR) if mark.carried}
            tables = self.reader.of(sql, ran).tables.values() if result.rows else ()
            columns = [column for table in tables for column in self.reader.declared(table, ran)]
            if result.rows and not _only_measures(sql.text, columns):
                given |= result.rows
            found = dict.fromkeys((mark.origin.table for mark in given), ran.position) | found
        return found


def _only_measures(query: str, columns: Iterable[Column]) -> bool:
    """Whether it gives only counts, and aggregates of numbers and times, as the query for a watermark does."""
    types = {(column.name, bool(_NUMBER_OR_TIME.match(column.type))) for column in columns}

    def is_measured(node: exp.Expr) -> bool:
        call = node.find_ancestor(exp.AggFunc)
        is_a_measure = {is_one for name, is_one in types if name.upper() == node.name.upper()} == {True}
        is_one_value = isinstance(call, exp.Min | exp.Max | exp.Sum | exp.Avg) and not call.find_ancestor(exp.Window)
        return isinstance(call, exp.Count) or (is_a_measure and is_one_value)

    with suppress(SqlError):
        selects = [each for each in analyse(query).tree.find_all(exp.Select) if each.args.get("from_")]
        given = (node for each in selects for item in each.expressions for node in item.find_all(exp.Column, exp.Star))
        return bool(selects) and not any(each.args.get("group") for each in selects) and all(map(is_measured, given))
    return False
