"""Judge the SQL statements in a task's or procedure's code as a replayed statement is judged."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.effect import Effect, Habits, Table, columns_in
from airflow_lineage_migrate.planner.hidden.equated import exposures_in
from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks, Origin
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.sql.lineage.carried import Part
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.sql.split import scan
from airflow_lineage_migrate.sql.tokens import words_in

_VERBS = frozenset({"CREATE", "DELETE", "INSERT", "MERGE", "SELECT", "UPDATE", "WITH"})
_SHOW_A_VALUE = ("written", "compared", "pivoted")


def met_by_constants(code: str, table: Name, columns: Sequence[str], hidden: Collection[str]) -> Iterator[str]:
    """The hidden columns that a statement compares with a constant or sets to one. Other code is passed over."""
    origins = {str(Origin("policy", table, name)): Origin("policy", table, name) for name in hidden}
    held = Table(Marks({origin.column: {Mark(origin)} for origin in origins.values()}), columns or None)

    def table_named(parts: Parts) -> Table:
        return held if parts[-1] == table.name else Table(Marks(), None)

    for text in _statements(code) if hidden else ():
        with suppress(SqlError):
            # A name that no table has is a variable.
            sql = Sql(text, table[:2], parameters=frozenset(words_in(text)))
            effect = Effect(sql, "code", table_named, {}, lambda *_: (), Habits())
            yield from (origins[each.column].column for each in exposures_in(effect) if each.how in _SHOW_A_VALUE)
            for parts, write in effect.writes:
                for item in (each for each in write.fields if each.name != STAR):
                    marks = table_named(parts).marks.on(item.name) | effect.carried(Part(item.value))[0]
                    if any(each.whole for each in effect.constants(item.value)):
                        yield from (origin.column for origin in columns_in(marks))


def _statements(code: str) -> list[str]:
    """Each from its verb on, without what opens its block or branch."""
    found = []
    with suppress(SqlError):
        for _, group in groupby(scan(code), key=lambda token: token.key == ";"):
            tokens = list(group)
            if verb := next((token for token in tokens if token.key in _VERBS), None):
                found.append(code[verb.start : tokens[-1].end])
    return found
