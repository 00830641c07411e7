"""Hash the tables whose change markers have moved. A marker only saves work: row counts and hashes decide."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from airflow_lineage_migrate.apply.checks import rows
from airflow_lineage_migrate.apply.checks.rows import Probe
from airflow_lineage_migrate.apply.diff.catalog import Field, marker, read_change_tokens, read_columns, read_entries
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Rows
from airflow_lineage_migrate.apply.state.records import Contents, Seen
from airflow_lineage_migrate.apply.state.run_log import RunLog
from airflow_lineage_migrate.client.session import Session, WarehouseError, each_or_error
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import digest

_Found = dict[str, Contents | WarehouseError]


def read_contents(run_log: RunLog, session: Session, states: Iterable[ObjectState]) -> list[ObjectState]:
    """The tables among `states` whose rows were not read yet, now with `rows`."""
    tables = [s for s in states if (s.shared or s.built_contents) and not s.problem and not s.rows]
    # Types are compared for each table that is edited, or may turn out to be.
    doubtful = [s for s in tables if s.seen.contents.get(s.marker) != s.built_contents]
    unread_sources = [s for s in tables if s.source_key(s.held) not in s.seen.contents]
    sources = {s.shared.name for s in (*unread_sources, *doubtful) if s.shared and s.shared.entry}
    columns = read_columns(session, {*(s.planned.target for s in doubtful), *sources})
    tables = [with_shared_columns(state, columns) for state in tables]
    first = [{s.marker: _own_probe(s, columns), s.source_key(s.held) or "source": _source_probe(s)} for s in tables]
    found = _measured(session, tables, first)
    second = [{_compared_key(s): _compared_probe(s, known)} for s, known in zip(tables, found, strict=True)]
    more = _measured(session, tables, second)
    return [_with_rows(run_log, s, a | b, columns) for s, a, b in zip(tables, found, more, strict=True)]


def with_later_edits(run_log: RunLog, session: Session, states: Iterable[ObjectState]) -> Iterator[ObjectState]:
    """Those that were written since their rows were read, with what they hold now."""
    tables = {state.planned.target: state for state in states if state.contents}
    entries, tokens = read_entries(session, "table", tables), read_change_tokens(session, tables)
    markers = {name: marker(name, entries.get(name), tokens) for name in tables}
    moved = [state for name, state in tables.items() if not markers[name] or markers[name] != state.marker]
    probes = [state.probes(state.columns).whole for state in moved]
    measured = each_or_error(partial(rows.measure, session), probes)
    for state, probe in zip(moved, probes, strict=True):
        if state.rows and isinstance(contents := measured[probe], Contents):
            if now := markers[probe.table]:
                run_log.note(probe.table, Seen({now: contents}))
            yield replace(state, marker=now, rows=replace(state.rows, contents=contents))


def with_shared_columns(state: ObjectState, columns: Mapping[Name, Sequence[Field]]) -> ObjectState:
    if not (state.shared and state.shared.name in columns):
        return state
    names = tuple(column.name for column in columns[state.shared.name])
    return replace(state, shared=replace(state.shared, columns=names))


def _measured(session: Session, states: list[ObjectState], wanted: list[dict[str, Probe | None]]) -> list[_Found]:
    """For each table, the contents under each wanted key: from the run log if it has them, or else hashed now."""
    asked = [
        {key: state.seen.contents.get(key) or probe for key, probe in probes.items()}
        for state, probes in zip(states, wanted, strict=True)
    ]
    unread = [probe for probes in asked for probe in probes.values() if isinstance(probe, Probe)]
    measured = each_or_error(partial(rows.measure, session), unread)
    return [{key: measured[it] if isinstance(it, Probe) else it for key, it in each.items() if it} for each in asked]


def _own_probe(state: ObjectState, columns: Mapping[Name, tuple[Field, ...]]) -> Probe | None:
    name = state.planned.target
    built = tuple(column for column in columns.get(name, ()) if column.name not in state.log.added)
    became_another_kind = state.recreated and state.entry and state.entry.kind != "table"
    return Probe(name, built) if state.built_contents and not became_another_kind else None


def _source_probe(state: ObjectState) -> Probe | None:
    """None if the source's row count already shows that it equals neither the table nor its own last version."""
    build, entry = state.build, state.shared and state.shared.entry
    if not (build and build.contents and entry) or state.changed_source_columns:
        return None
    counts = (None, build.contents.count, build.source and build.source.count)
    return state.probes(state.held).source if entry.rows in counts or state.planned.masked else None


def _compared_key(state: ObjectState) -> str:
    probes = state.probes(state.held)
    if probes.target == probes.whole:
        return state.marker
    return digest(state.marker, probes.target.values) if state.marker else "compared"


def _compared_probe(state: ObjectState, known: _Found) -> Probe | None:
    """None unless only a hash can tell whether the table equals its source."""
    build, probes = state.build, state.probes(state.held)
    ours, theirs = known.get(state.marker), known.get(state.source_key(state.held) or "source")
    if not (build and isinstance(ours, Contents) and isinstance(theirs, Contents)) or probes.target == probes.whole:
        return None
    same_columns = ours.columns == digest(*(column.name for column in probes.whole.fields))
    return probes.target if same_columns and ours.count == theirs.count and theirs != build.source else None


def _with_rows(
    run_log: RunLog, state: ObjectState, found: _Found, columns: Mapping[Name, tuple[Field, ...]]
) -> ObjectState:
    name = state.planned.target
    if isinstance(error := found.get(state.marker), WarehouseError) and not state.recreated:
        return replace(state, problem=f"{name} cannot be read: {error} It is untouched.")
    known = {key: contents for key, contents in found.items() if isinstance(contents, Contents)}
    theirs = columns.get(state.shared.name, ()) if state.shared and name in columns else ()
    read = Rows(
        known.get(state.marker),
        known.get(state.source_key(state.held) or "source"),
        known.get(_compared_key(state)),
        touched=state.marker in known and state.marker not in state.seen.contents,
        retyped=not set(theirs) <= set(columns.get(name, ())),
    )
    # Without a change marker, nothing can be remembered.
    seen = Seen({key: contents for key, contents in known.items() if key not in ("", "source", "compared")})
    if not seen.contents.items() - state.seen.contents.items():
        return replace(state, rows=read)
    run_log.note(name, seen)
    return replace(state, rows=read, seen=seen)
