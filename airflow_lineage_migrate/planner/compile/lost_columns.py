"""What depends on a column that `*` took from an input which has lost it since. The replay has NULL in its place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from airflow_lineage_migrate.names import Name, identifier
from airflow_lineage_migrate.plan.model import Recipe, Step
from airflow_lineage_migrate.planner.compile.column_flow import Flows, follow
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.volatility import Volatility


def stand_in(column: str) -> str:
    return f"NULL AS {identifier(column)}"


def unfilled_columns(
    lost: Set[str], recipe: Recipe, target: Name, columns: Sequence[Column], flows: Flows
) -> tuple[str, ...]:
    """All of them, if such a column chooses the rows. The clock is followed everywhere, so it serves as a tracer."""
    if not lost:
        return ()
    traced = replace(recipe, setup=_traced(recipe.setup, lost), body=_traced(recipe.body, lost))
    plain, marked = (follow(each, target, columns, flows) for each in (recipe, traced))

    def is_reached(before: Set[Volatility], after: Set[Volatility]) -> bool:
        return "clock" in after - before

    reached = {name for name, feed in plain.feeds.items() if is_reached(feed.volatile, marked.feeds[name].volatile)}
    chooses_rows = is_reached(plain.deciding, marked.deciding)
    return tuple(column.name for column in columns if chooses_rows or column.name in reached)


def _traced(steps: Iterable[Step], lost: Set[str]) -> tuple[Step, ...]:
    def traced(sql: str) -> str:
        for column in lost:
            sql = sql.replace(stand_in(column), f"CURRENT_DATE() AS {identifier(column)}")
        return sql

    return tuple(replace(step, sql=traced(step.sql)) for step in steps)
