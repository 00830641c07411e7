"""A statement that writes a table with a hidden column can put what that column says into the table's open ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

from airflow_lineage_migrate.planner.hidden.effect import Effect, columns_in
from airflow_lineage_migrate.planner.hidden.equated import equated
from airflow_lineage_migrate.planner.hidden.findings import feeding
from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks, Origin
from airflow_lineage_migrate.sql.lineage.carried import Part
from airflow_lineage_migrate.sql.lineage.values import Value

_Written = Sequence[tuple[str, Value]]


def copied_by_a_join(effect: Effect, written: _Written, deciding: Set[Mark]) -> Marks:
    """`SET label = c.code FROM c WHERE c.code = t.code` copies the code. `deciding` are the table's own marks."""
    marks, origins = Marks(), columns_in(deciding)
    lent = equated(effect) if origins else {}
    for column, value in written if lent else ():
        found = (mark for parts, source in effect.sources(Part(value)) for mark in lent.get(parts, Marks()).on(source))
        marks.mark(column, (mark for mark in found if mark.origin in origins))
    return marks


def hinting(effect: Effect, written: _Written, own: Marks, deciding: Set[Mark]) -> Iterator[tuple[str, Origin]]:
    """The open columns that were set in rows which a hidden one chose, or filled from what fills a hidden one."""
    guarded = feeding(effect, written, own)
    for column, value in written:
        if not columns_in(own.on(column)):
            shared = (guarded.get(parts, Marks()).on(source) for parts, source in effect.sources(Part(value)))
            yield from ((column, origin) for origin in columns_in(set(deciding).union(*shared)))
