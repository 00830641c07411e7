"""The virtual columns and defaults that a table had when it was read. It may have lost or renamed them since."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from airflow_lineage_migrate.planner.history.past_columns import altered, changes_around, column_changes
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.lineage.values import STAR


def columns_at(table: Relation, moment: Ran | None, first: Sequence[Column], today: Sequence[Column]) -> list[Column]:
    """Worked forward from its creation and back from today, so a column may be listed twice.

    A column whose definition neither way shows may have been computed from any other. Its expression is STAR.
    """
    every = [change for ran in column_changes(table) for change in ran.head.changes]
    before, after = changes_around(table, moment) if moment else (every, [])
    forward, backward = ({column.name: column for column in each} for each in (altered(first, before), today))
    for old, new in reversed(after):
        column = backward.pop(new.name, None) if new else None if table.creation else Column("", "", expression=STAR)
        if column and old:
            backward[old] = replace(column, name=old)
    return [*forward.values(), *(each for each in backward.values() if each.type or each.name not in forward)]
