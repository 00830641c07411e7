"""Stamps and keys are not compared. That is harmless until another object's rows or data depend on their values."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.plan.upstream import upstream_through_views
from airflow_lineage_migrate.planner.compile.context import Compiled, Context
from airflow_lineage_migrate.planner.compile.feeds import InputColumn

_Column = tuple[Name, str]  # in source names


def follow_read_stamps(context: Context) -> Context:
    """Such stamps are kept as close to the source's as a replay can. Where that is not enough, the reader says so."""
    compiled = dict(context.compiled)
    read = {name: _stored(each.uses.tested, name, context) for name, each in compiled.items() if each.uses.tested}
    by_value = {name: _stored(compiled[name].uses.by_value, name, context) for name in read}
    for name, each in compiled.items():
        if computed := _under_virtual_columns(each, context):
            read[name] = read.get(name, set()) | computed
            by_value[name] = by_value.get(name, set()) | {it for it in computed if not _dates_a_load(it, context)}
    for table, column in sorted(set[_Column]().union(*read.values())):
        holder = compiled[table].planned
        compiled[table] = replace(compiled[table], planned=replace(holder, read_stamps=(*holder.read_stamps, column)))
    for name, each in compiled.items() if read else ():
        readers = [reader for reader in (name, *_views_above(name, context)) if reader in read]
        doubtful = {
            (table, column)
            for reader in readers
            for table, column in read[reader]
            if (table, column) in by_value[reader] or _may_differ(table, column, each.planned, context)
        }
        planned = _with_doubts(each.planned, {it for it in doubtful if it[0] != name})
        compiled[name] = replace(
            each, planned=_with_virtual_doubts(planned, doubtful & _under_virtual_columns(each, context))
        )
    return replace(context, compiled=compiled)


def _under_virtual_columns(each: Compiled, context: Context) -> set[_Column]:
    """The stamps and keys from which a table's virtual columns compute data. No hash covers that data."""
    columns = each.planned.table.columns if each.planned.table else ()
    feeds = (each.feeds.get(column.name) for column in columns if column.expression)
    inputs = [
        source for feed in feeds if feed and not (feed.is_generated or feed.is_arbitrary) for source in feed.inputs
    ]
    return _stored((it for it in inputs if it[0] == each.planned.target), None, context)


def _dates_a_load(column: _Column, context: Context) -> bool:
    return context.compiled[column[0]].feeds[column[1]].dates_a_load


def _stored(tested: Iterable[InputColumn], reader: Name | None, context: Context) -> set[_Column]:
    """The columns of other tables through which those stamps came."""
    seen, pending = set[_Column](), list(tested)
    while pending:
        target, column = pending.pop()
        each = context.compiled.get(context.by_target.get(target, target))
        feed = each.feeds.get(column) if each else None
        if each and feed and feed.is_generated and (each.planned.name, column) not in seen:
            seen.add((each.planned.name, column))
            pending += feed.inputs
    return {(name, column) for name, column in seen if name != reader and context.compiled[name].planned.table}


def _views_above(name: Name, context: Context) -> list[Name]:
    """And functions."""
    sources = context.sources
    above = upstream_through_views(sources[name], sources, lambda each: context.decisions[each.name].inputs)
    return [each for each in above if each in sources and sources[each].kind != "table"]


def _may_differ(table: Name, column: str, reader: PlannedObject, context: Context) -> bool:
    holder = context.compiled[table]
    freshness = holder.planned.freshness
    # No comparison shows what a view makes of the rows that a stale table stamped.
    is_unseen = bool(freshness.changed_after) and not reader.table
    return is_unseen or not freshness.steady or "clock" in holder.feeds[column].volatile


def _with_virtual_doubts(planned: PlannedObject, doubtful: Set[_Column]) -> PlannedObject:
    if not doubtful:
        return planned
    columns = listing(spell(*table, column) for table, column in sorted(doubtful))
    warning = (
        f"Its virtual columns may have other values on the target: they are computed from {columns}, which a replay "
        "cannot give exactly. `rows: exact` brings the source's."
    )
    return replace(planned, warnings=(*planned.warnings, warning))


def _with_doubts(planned: PlannedObject, doubtful: Set[_Column]) -> PlannedObject:
    if not doubtful:
        return planned
    columns = listing(spell(*table, column) for table, column in sorted(doubtful))
    cause = f"it depends on the values in {columns}, which a replay cannot give exactly"
    if not planned.table:
        warning = f"It may give other rows on the target: {cause}. `rows: exact` on that table brings the source's."
        return replace(planned, warnings=(*planned.warnings, warning))
    freshness = replace(planned.freshness, steady=False)
    return replace(planned, freshness=freshness, likely_causes=(cause, *planned.likely_causes))
