"""Stamps and keys are not compared. That is harmless until another object's rows or data depend on their values."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.plan.upstream import upstream_through_views
from airflow_lineage_migrate.planner.compile.context import Compiled, Context
from airflow_lineage_migrate.planner.compile.feeds import Feed, InputColumn

_Column = tuple[Name, str]  # in source names


def follow_read_stamps(context: Context) -> Context:
    """Such stamps are kept as close to the source's as a replay can. Where that is not enough, the reader says so."""
    compiled = dict(context.compiled)
    reads = {name: found for name, each in compiled.items() if (found := _reads(each, context))}
    own = {name: _under_virtual_columns(each, context) for name, each in compiled.items()}
    # A table's days are compared with the source's. A view's are not.
    days = {
        name: _stored(it.uses.cut, context) for name, it in compiled.items() if it.uses.cut and not it.planned.table
    }
    for table, column in sorted(set[_Column]().union(*reads.values(), *own.values(), *days.values())):
        holder = compiled[table].planned
        exact = {*holder.period_stamps, *[column] * _is_a_spelled_time((table, column), context)}
        holder = replace(holder, read_stamps=(*holder.read_stamps, column), period_stamps=tuple(sorted(exact)))
        compiled[table] = replace(compiled[table], planned=holder)
    for name, each in compiled.items():
        readers = (name, *_views_above(name, context)) if reads or days else ()
        read = [item for reader in readers for item in reads.get(reader, {}).items()]
        read += ((it, False) for reader in readers if not each.planned.table for it in days.get(reader, ()))
        doubtful = {it for it, by_value in read if by_value or _may_differ(*it, each.planned, context)}
        planned = _with_doubts(each.planned, doubtful)
        doubtful = {it for it in own[name] if not _feed(it, context).dates_a_load or _may_differ(*it, planned, context)}
        holders = tuple(sorted({table for (table, _), _ in read}))
        compiled[name] = replace(
            each, planned=replace(_with_virtual_doubts(planned, doubtful), reads_stamps_of=holders)
        )
    return replace(context, compiled=compiled)


def _reads(reader: Compiled, context: Context) -> dict[_Column, bool]:
    """The stamps of other tables that it reads, each with whether it needs exactly the source's values."""

    def behind(column: InputColumn) -> set[_Column]:
        return _stored([column], context)

    uses = reader.uses
    exact = [found for found in map(behind, uses.by_value) if not any(_is_a_day(it, context) for it in found)]
    # Keys that were generated apart match only by chance.
    exact += [behind(one) | behind(other) for one, other in uses.joined if behind(one).isdisjoint(behind(other))]
    read = dict.fromkeys(_stored(uses.tested, context), False) | {it: True for found in exact for it in found}
    return {it: by_value for it, by_value in read.items() if it[0] != reader.planned.name}


def _under_virtual_columns(each: Compiled, context: Context) -> set[_Column]:
    """The stamps and keys from which a table's virtual columns compute data. No hash covers that data."""
    columns = each.planned.table.columns if each.planned.table else ()
    feeds = filter(None, (each.feeds.get(column.name) for column in columns if column.expression))
    inputs = (source for feed in feeds if not (feed.is_generated or feed.is_arbitrary) for source in feed.inputs)
    return _stored((it for it in inputs if it[0] == each.planned.target), context)


def _feed(column: _Column, context: Context) -> Feed:
    return context.compiled[column[0]].feeds[column[1]]


def _is_a_day(column: _Column, context: Context) -> bool:
    """A replay gives the clock's day exactly."""
    return _type(column, context) == "DATE" and _feed(column, context).is_stamp


def _is_a_spelled_time(column: _Column, context: Context) -> bool:
    """As a text or number. Nothing tells how far two of those are apart, so they must be equal."""
    feed = _feed(column, context)
    return feed.is_stamp and not feed.may_be_a_key and not _type(column, context).startswith(("DATE", "TIMESTAMP"))


def _type(column: _Column, context: Context) -> str:
    shape = context.compiled[column[0]].planned.table
    return next((each.type.upper() for each in (shape.columns if shape else ()) if each.name == column[1]), "")


def _stored(tested: Iterable[InputColumn], context: Context) -> set[_Column]:
    """The columns of tables through which those stamps came."""
    seen, pending = set[_Column](), list(tested)
    while pending:
        target, column = pending.pop()
        each = context.compiled.get(context.by_target.get(target, target))
        feed = each.feeds.get(column) if each else None
        if each and feed and (feed.is_generated or feed.is_drawn) and (each.planned.name, column) not in seen:
            seen.add((each.planned.name, column))
            pending += feed.inputs
    return {(name, column) for name, column in seen if context.compiled[name].planned.table}


def _views_above(name: Name, context: Context) -> list[Name]:
    """And functions."""
    sources = context.sources
    above = upstream_through_views(sources[name], sources, lambda each: context.decisions[each.name].inputs)
    return [each for each in above if each in sources and sources[each].kind != "table"]


def _may_differ(table: Name, column: str, reader: PlannedObject, context: Context) -> bool:
    holder = context.compiled[table]
    freshness = holder.planned.freshness
    # No comparison shows what a view or a masked table makes of the rows that a stale table stamped.
    is_unseen = bool(freshness.changed_after) and (reader.masked or not reader.table)
    return is_unseen or not freshness.steady or "clock" in holder.feeds[column].volatile


def _with_virtual_doubts(planned: PlannedObject, doubtful: Set[_Column]) -> PlannedObject:
    if not doubtful:
        return planned
    columns = listing(spell(*table, column) for table, column in sorted(doubtful))
    warning = (
        f"Its virtual columns may have other values on the target: they are computed from {columns}, which a replay "
        "cannot give exactly. `rows: exact` brings the source's."
    )
    return planned.warned(warning)


def _with_doubts(planned: PlannedObject, doubtful: Set[_Column]) -> PlannedObject:
    if not doubtful:
        return planned
    columns = listing(spell(*table, column) for table, column in sorted(doubtful))
    cause = f"it depends on the values in {columns}, which a replay cannot give exactly"
    if not planned.table:
        warning = f"It may give other rows on the target: {cause}. `rows: exact` on that table brings the source's."
        return planned.warned(warning)
    freshness = replace(planned.freshness, steady=False)
    return replace(planned, freshness=freshness, likely_causes=(cause, *planned.likely_causes))
