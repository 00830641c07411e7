"""`snapshot: as_read`: share each base table as the jobs last saw it, so that later rows wait for the next night."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import networkx as nx

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.upstream import upstream_through_views
from airflow_lineage_migrate.planner.compile.context import Context
from airflow_lineage_migrate.planner.discover.catalog import candidates
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice, may_read, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import NOW, AsRead, Seen, Versions, committed

_MARGIN = timedelta(minutes=15)  # Time Travel must still hold the version when the plan is published.


def choose_versions(context: Context) -> Context:
    """Where readers saw different versions, take the one that leaves the fewest tables unproved, then the newest."""
    if context.resolver.config.snapshot != "as_read":
        return context
    seen = _seen_by_readers(context)
    moments = {base: _moments_to_try(context.sources[base], each, context) for base, each in seen.items()}
    rows = context.count_past_rows([(base, moment) for base, each in moments.items() for moment in each.values()])
    held = {base: {v: at for v, at in each.items() if (base, at) in rows} for base, each in moments.items()}
    unproved = _Unproved(context)
    for base, readers in seen.items():
        unproved.add(reader for reader, each in readers.items() if each.version not in (NOW, *held[base]))
    sources, decisions = dict(context.sources), dict(context.decisions)
    for base, readers in sorted(seen.items()):
        options = dict(held[base])
        if not options or any(each.version == NOW for each in readers.values()):
            options[NOW] = context.instant
        others = {v: {reader for reader, each in readers.items() if each.version != v} for v in options}
        version = max(options, key=lambda v: (-unproved.added_by(others[v]), options[v]))
        unproved.add(others[version])
        if version != NOW:
            moment, read_at = options[version], {reader: each.moment for reader, each in readers.items()}
            as_read = AsRead(moment, rows[base, moment], frozenset(readers.keys() - others[version]), read_at)
            sources[base] = replace(sources[base], as_read=as_read)
        elif others[NOW] == readers.keys():
            decisions[base] = decisions[base].warn(
                f"It is taken as it is now, since the version that {listing(sorted(readers), 3)} read cannot be "
                "cloned: Time Travel no longer holds it, or the table was replaced or altered since."
            )
    return replace(context, sources=sources, decisions=decisions)


class _Unproved:
    """The replayed tables that cannot equal the source's, because a table above them has another version."""

    def __init__(self, context: Context) -> None:
        self._decisions, self._graph = context.decisions, context.dependency_graph()
        exact = {name for name, each in self._decisions.items() if each.exact}
        self._graph.remove_edges_from(list(self._graph.in_edges(exact)))
        self._with_those_below = cache(self._find)
        self._tables: set[Name] = set()

    def add(self, readers: Iterable[Name]) -> None:
        self._tables.update(*map(self._with_those_below, readers))

    def added_by(self, readers: Iterable[Name]) -> int:
        return len(set().union(*map(self._with_those_below, readers)) - self._tables)

    def _find(self, reader: Name) -> set[Name]:
        if self._decisions[reader].exact:  # It has the source's rows whatever its inputs hold.
            return set()
        return {name for name in (reader, *nx.descendants(self._graph, reader)) if self._decisions[name].replay}


def _seen_by_readers(context: Context) -> dict[Name, dict[Name, Seen]]:
    versions = {
        name: Versions(context.timeline.current(name), source.entry)
        for name, source in context.sources.items()
        if source.kind == "table" and not (context.decisions[name].replay or context.decisions[name].blocked)
    }
    seen: dict[Name, dict[Name, Seen]] = defaultdict(dict)
    for name, decision in context.decisions.items():
        if decision.replay and not decision.blocked and (history := context.sources[name].history):
            bases = _tables_behind(decision.inputs, context) & versions.keys()
            for base, ran in _last_reads(history, bases, context).items():
                seen[base][name] = versions[base].seen_by(ran)
    return seen


def _last_reads(history: Slice, bases: set[Name], context: Context) -> dict[Name, Ran]:
    """Where the history's SQL does not show the read, as when a file has the SQL, its last statement stands in."""
    found: dict[Name, Ran] = {}
    parsed, statements = set(history.parsed), history.ordered
    for ran in reversed(statements):
        if found.keys() == bases:
            break
        if ran in parsed:
            found = dict.fromkeys(_tables_behind(_read_by(history, ran, ran, context), context) & bases, ran) | found
    reading = [ran for ran in statements if may_read(ran)]
    return dict.fromkeys(bases, reading[-1]) | found if reading else found


def _read_by(history: Slice, ran: Ran, moment: Ran, context: Context, view: Relation | None = None) -> Iterator[Name]:
    statement, relations = understand(ran), context.resolver.catalog.relations
    schema = view.names[0][:2] if view else (ran.record.database, ran.record.schema)
    calls = (name for each in statement.names if each.role == "function" for name in candidates(each.parts, *schema))
    yield from filter(context.resolver.catalog.functions.__contains__, calls)
    for reference in (each for each in statement.references if each.role == "read"):
        name, relation = history.source_of(reference, moment, view)
        if name:
            yield (relations[name].base if name in relations else None) or name
        elif relation.is_view and relation.creation and relation.creation in history.parsed:
            yield from _read_by(history, relation.creation, moment, context, relation)


def _tables_behind(names: Iterable[Name], context: Context) -> set[Name]:
    def reads(source: SourceObject) -> frozenset[Name]:
        return context.decisions[source.name].inputs

    found = set(names)
    views = [context.sources[name] for name in found & context.sources.keys() if context.sources[name].kind != "table"]
    return found.union(*(upstream_through_views(view, context.sources, reads) for view in views))


def _moments_to_try(source: SourceObject, readers: Mapping[Name, Seen], context: Context) -> dict[object, datetime]:
    """For each earlier version that may be cloned, the last moment at which it was read."""
    versions = Versions(context.timeline.current(source.name), source.entry)
    oldest = context.instant - timedelta(days=source.entry.retention_days) + _MARGIN
    if source.inherits_a_policy and not source.omitted:  # It is shared live.
        return {}
    return {
        version: moment
        for version, moment in sorted(readers.values(), key=lambda each: each.moment)
        if version not in (None, NOW) and moment > oldest
        # An earlier clone might lack a column or a policy that the table has today.
        if not versions.was_redefined_after(moment) and not _may_have_held_more(source, moment, context)
    }


def _may_have_held_more(source: SourceObject, moment: datetime, context: Context) -> bool:
    """What is hidden was worked out for today's rows. Rows from before the table was emptied may hold more."""
    start = source.history.start if source.history else None
    if not (context.hidden.objects and source.history and start and committed(start) > moment):
        return False
    reached = context.hidden.objects.get(source.name)
    return bool(reached and reached.held_more) or any(
        ran.writes_rows and may_read(ran) for ran in source.history.table.events if ran.position < start.position
    )
