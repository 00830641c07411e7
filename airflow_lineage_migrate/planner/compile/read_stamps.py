"""Stamps and keys are not compared. That is harmless until another object's rows or data depend on their values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.plan.upstream import upstream_through_views
from airflow_lineage_migrate.planner.compile.context import Context

_Column = tuple[Name, str]


def follow_read_stamps(context: Context) -> Context:
    """Such stamps are kept as close to the source's as a replay can. Where that is not enough, the reader says so."""
    compiled = dict(context.compiled)
    read = {name: _stored(each.uses.tested, context) for name, each in compiled.items() if each.uses.tested}
    by_value = _stored((column for each in compiled.values() for column in each.uses.by_value), context)
    for table, column in sorted(set[_Column]().union(*read.values())):
        holder = compiled[table].planned
        compiled[table] = replace(compiled[table], planned=replace(holder, read_stamps=(*holder.read_stamps, column)))
    for name, each in compiled.items() if read else ():
        above = upstream_through_views(
            context.sources[name], context.sources, lambda it: context.decisions[it.name].inputs
        )
        views = (view for view in above if view in compiled and not compiled[view].planned.table)
        if stamps := {column for reader in (name, *views) for column in read.get(reader, ()) if column[0] != name}:
            compiled[name] = replace(each, planned=_with_doubts(each.planned, stamps, by_value, context))
    return replace(context, compiled=compiled)


def _stored(tested: Iterable[_Column], context: Context) -> set[_Column]:
    """The tables' columns through which those stamps came."""
    seen, pending = set[_Column](), list(tested)
    while pending:
        target, column = pending.pop()
        each = context.compiled.get(context.by_target.get(target, target))
        feed = each.feeds.get(column) if each else None
        if each and feed and feed.is_generated and (each.planned.name, column) not in seen:
            seen.add((each.planned.name, column))
            pending += feed.inputs
    return {(name, column) for name, column in seen if context.compiled[name].planned.table}


def _with_doubts(
    planned: PlannedObject, stamps: set[_Column], by_value: set[_Column], context: Context
) -> PlannedObject:
    def may_differ(table: Name, column: str) -> bool:
        holder = context.compiled[table]
        feed = holder.feeds[column]
        is_exact = holder.planned.freshness.steady and "clock" not in feed.volatile and (table, column) not in by_value
        # No comparison shows what a view makes of the rows that a stale table stamped.
        return not is_exact or bool(holder.planned.freshness.changed_after and not planned.table)

    if not (
        doubtful := listing(spell(*table, column) for table, column in sorted(stamps) if may_differ(table, column))
    ):
        return planned
    cause = f"it depends on the values in {doubtful}, which a replay cannot give exactly"
    if not planned.table:
        warning = f"It may give other rows on the target: {cause}. `rows: exact` on that table brings the source's."
        return replace(planned, warnings=(*planned.warnings, warning))
    freshness = replace(planned.freshness, steady=False)
    return replace(planned, freshness=freshness, likely_causes=(cause, *planned.likely_causes))
