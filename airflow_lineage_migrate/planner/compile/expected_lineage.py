"""Which of the source's lineage edges the target must show. GET_LINEAGE also remembers superseded statements."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import replace

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Edge, SourceLineage
from airflow_lineage_migrate.planner.compile.decision import Decision
from airflow_lineage_migrate.planner.compile.feeds import Feed
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from airflow_lineage_migrate.planner.discover.source_object import SeenEdge, SourceObject
from airflow_lineage_migrate.planner.history.slice import Slice


def edges_of(feeds: Mapping[str, Feed], by_target: Mapping[Name, Name]) -> set[Edge]:
    """The lineage that an object's SQL implies, in source names."""
    return {
        edge
        for column, feed in feeds.items()
        for table, source_column in feed.sources
        if table in by_target
        for edge in (Edge(by_target[table]), Edge(by_target[table], source_column, column))
    }


def source_lineage(
    source: SourceObject, decision: Decision, predicted: Set[Edge], staged: bool, resolver: Resolver
) -> SourceLineage:
    """`predicted` are the edges that the kept SQL implies. They sort the source's edges and never replace them."""
    if decision.waived:
        return SourceLineage("waived")
    history = source.history
    no_record = history is not None and not (history.table.events or source.edges or decision.replay)
    if source.edges is None or decision.broken or (no_record and source.entry.rows > 0):
        return SourceLineage("unavailable")
    kept_queries = {ran.record.where for ran in history.writes} if history else set()
    into_dropped_tables = _writes_to_dropped_tables(history) if history else set()
    may_be_old = history is not None and (bool(history.table.void) or _has_superseded_statements(history))
    is_copy = source.kind == "table" and decision.replay is None
    expected: set[Edge] = set()
    apart: set[Edge] = set()
    unrecorded: set[Name] = set()
    for edge, query_id, masked in source.edges:
        if edge.source == source.name or edge.column in source.omitted:
            continue
        superseded = may_be_old and edge not in predicted and query_id not in kept_queries
        # A view goes by names, and its edge stays with a table that has since been renamed or swapped away.
        superseded |= history is None and edge not in predicted and edge.source not in decision.inputs
        if query_id in into_dropped_tables:
            superseded = True
            unrecorded.add(edge.source)
        not_migrated = masked or edge.source not in resolver.catalog.relations or resolver.is_external(edge.source)
        is_stream = not not_migrated and resolver.catalog.relations[edge.source].kind == "stream"
        (apart if is_copy or superseded or not_migrated or is_stream else expected).add(edge)
    recorded = {edge.source for edge in expected}
    unrecorded |= {edge.source for edge in predicted} - recorded
    if staged:  # After `SET b = a`, the source shows a to b, and the temporary table shows a's own source.
        unrecorded |= {edge.source for edge in predicted - expected}
    columns_known = source.settings.lineage == "columns"
    return SourceLineage(
        "known", tuple(sorted(expected)), tuple(sorted(apart)), tuple(sorted(unrecorded)), columns_known
    )


def without_other_columns(lineage: SourceLineage) -> SourceLineage:
    """The columns of a table that is no input any more were not checked, and may be named by hidden values."""
    inputs = {edge.source for edge in lineage.edges}
    apart = {edge if edge.source in inputs else Edge(edge.source) for edge in lineage.apart}
    return replace(lineage, apart=tuple(sorted(apart)))


def unexplained_edges(source: SourceObject, history: Slice, resolver: Resolver) -> list[SeenEdge]:
    """Edges from tables that neither the kept statements nor superseded ones account for."""
    if _has_superseded_statements(history):
        return []
    known = {ran.record.where for ran in (*history.writes, *history.table.void)}
    return [
        seen
        for seen in source.edges or ()
        if not (seen.edge.column or seen.query_id in known or seen.edge.source in (source.name, *history.inputs))
        and (seen.masked or _is_a_table(seen.edge.source, resolver))
    ]


def edges_without_a_read(source: SourceObject, history: Slice, resolver: Resolver) -> list[Name]:
    """The tables that kept statements took rows from without naming them, as through a work table of unknown origin."""
    kept = {ran.record.where for ran in history.writes}
    sources = {seen.edge.source for seen in source.edges or () if seen.query_id in kept}
    return sorted(name for name in sources - {source.name, *history.inputs} if name in resolver.catalog.relations)


def _writes_to_dropped_tables(history: Slice) -> set[str]:
    """Should Snowflake hand a replaced table's edges to its successor, these queries made them."""
    return {
        ran.record.where
        for ran, written in history.writes.items()
        if not any(relation is history.table or relation.temporary for relation in written)
    }


def _has_superseded_statements(history: Slice) -> bool:
    table = history.table
    return history.start is not None and (
        table.creation is None
        or bool(table.moves)
        or any(life.events for life in history.timeline.ever_named(history.name) if life is not table)
        or any(ran.writes_rows and ran not in history.writes for ran in table.events)
    )


def _is_a_table(name: Name, resolver: Resolver) -> bool:
    """In a mapped database, a name that the catalog lacks is a dropped table."""
    return name in resolver.catalog.relations or resolver.config.names.target(name) is None
