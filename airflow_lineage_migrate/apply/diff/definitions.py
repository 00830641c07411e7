"""Compare the target's views, procedures, tasks and similar objects with the plan and with their last build."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from airflow_lineage_migrate.apply.diff.catalog import read_entries
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.client.batching import batches
from airflow_lineage_migrate.client.listings import find_objects, is_broken, read_creates, read_ddl
from airflow_lineage_migrate.client.session import Session, each_or_error
from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, literal
from airflow_lineage_migrate.plan.model import PlannedObject, digest
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.creates import read_create
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.spelling import definition_words
from airflow_lineage_migrate.sql.taggings import Tagging, read_tagging
from airflow_lineage_migrate.sql.tokens import string_value

# Each CREATE by its signature, which is empty except for a routine. A tag also has each of its values by its place.
Definitions = Mapping[str, str]

QUERY = "query"  # Among a build's definitions: the query of a view or dynamic table.
COLUMNS = "columns"  # Likewise: its columns, or a table's.
STAMPS = "stamps"  # Of a table: the constants in its stamps.
STAMPED = "stamped"  # Of a table: which columns are stamps, and the constants among those.
_LENGTH = re.compile(r"^(VARCHAR|NUMBER)\(\d+")
_CALLS_PER_STATEMENT = 250
_LOSSES = {
    "stream": "it is stale, or its table was replaced",
    "procedure": "it lacks an overload",
    "tag": "a table or column has lost it",
}


def planned_definitions(planned: PlannedObject) -> dict[str, str]:
    found = {tagging.place: tagging.statement for tagging in _taggings(planned)}
    for step in planned.recipe.setup:
        with suppress(SqlError):  # The guard refuses it.
            found[read_create(step.sql).signature] = step.sql
    return found


def meanings(definitions: Definitions) -> dict[str, str]:
    return {signature: _meaning(text) for signature, text in definitions.items()}


def _meaning(text: str) -> str:
    with suppress(SqlError):
        return digest(read_create(text).meaning)
    return digest(text)


def read_present(session: Session, objects: Collection[PlannedObject]) -> dict[Name, dict[str, str]]:
    """By target name. A stream that can no longer be read is left out."""
    found = find_objects(session, [planned.target for planned in objects])
    present = read_creates(
        session, {n: rows for n, rows in found.items() if n.kind != "stream" or not is_broken(rows[0])}
    )
    wanted = [tagging for planned in objects if planned.target in present for tagging in _taggings(planned)]
    for tagging, value in each_or_error(partial(_read_values, session), wanted).items():
        if isinstance(value, str):
            present[tagging.tag.of_kind("tag")][tagging.place] = tagging._replace(value=value).statement
    return present


def _taggings(planned: PlannedObject) -> Iterator[Tagging]:
    for step in planned.recipe.setup[1:] if planned.kind == "tag" else ():
        with suppress(SqlError):  # The guard refuses it, as it does a value for another tag.
            if (tagging := read_tagging(step.sql)).tag == planned.target.bare:
                yield tagging


def _read_values(session: Session, taggings: list[Tagging]) -> dict[Tagging, str | None]:
    calls = (
        f"SELECT {n} AS n, SYSTEM$GET_TAG({literal(it.tag.sql)}, {literal(it.holder)}, "
        f"'{'COLUMN' if it.column else 'TABLE'}') AS tag_value"
        for n, it in enumerate(taggings)
    )
    queries = ("\nUNION ALL ".join(batch) for batch in batches(calls, _CALLS_PER_STATEMENT))
    return {taggings[row["n"]]: row["tag_value"] for query in queries for row in session.rows(query)}


def changed_by_others(state: ObjectState, present: Definitions) -> list[str]:
    """The planned signatures whose definition on the target is neither the last build's nor the plan's."""
    built, now = state.build.definitions if state.build else {}, meanings(present)
    wanted = meanings(planned_definitions(state.planned))
    return [each for each in wanted if each in now and now[each] not in (built.get(each), wanted[each])]


def view_digests(planned: PlannedObject, create: str) -> dict[str, str]:
    """Its query, and its column list. Comments, tags and policies are left out: the target's people may set those."""
    definition = read_definition(create)
    span, names = definition.body_span, [column.name for column in definition.columns]
    query = digest(definition_words(create[slice(*span)] if span else "", planned.target))
    return {QUERY: query} | ({COLUMNS: digest(*names)} if names else {})


def function_body(create: str) -> str:
    span = read_definition(create).body_span
    return string_value(create[slice(*span)]).strip() if span else ""


def built_view(state: ObjectState) -> Definitions | None:
    """For a view or dynamic table that DDL has altered in place, as CREATE OR ALTER does: its build's digests."""
    planned, entry, claim, build = state.planned, state.entry, state.claim, state.build
    if not (entry and claim and build and entry.last_ddl and entry.last_ddl > claim.until):
        return None
    if state.recreated or entry.kind == "table":
        return None
    if QUERY not in build.definitions and build.fingerprint == planned.fingerprint:  # Built by an earlier release.
        return view_digests(planned, planned.recipe.setup[0].sql)
    return build.definitions if QUERY in build.definitions else None


def with_later_definitions(session: Session, states: Sequence[ObjectState], began: datetime) -> Iterator[ObjectState]:
    """The views and functions that someone has defined again since the run began."""
    for namespace, kinds in (("table", ("view", "materialized view", "dynamic table")), ("function", ("function",))):
        claimed = {state.planned.target: state for state in states if state.planned.kind in kinds and state.claim}
        for name, entry in read_entries(session, namespace, claimed).items():
            state = claimed[name]
            if state.claim and (entry.last_ddl or entry.created) > max(state.claim.until, began):
                yield replace(state, redefined=True)


def stamp_digests(planned: PlannedObject) -> dict[str, str]:
    return {
        STAMPS: planned.stamp_forms,
        STAMPED: digest(planned.stamp_columns, sorted(planned.stamp_constants.items())),
    }


def has_other_stamps(planned: PlannedObject, build: Build) -> bool:
    """Whether its stamps were made in another way than the plan's, or were data then."""
    then = {STAMPS: "", **build.definitions}
    return any(then.get(key, now) != now for key, now in stamp_digests(planned).items())


def columns_digest(columns: Iterable[Column]) -> str:
    """What decides the values that a statement leaves in each column. A length or a precision does not."""
    return digest(*((_LENGTH.sub(r"\1(", c.type.upper()), bool(c.default or c.identity)) for c in columns))


def with_other_columns(session: Session, states: Iterable[ObjectState]) -> Iterator[ObjectState]:
    """The tables in which someone gave a column another type, or took its default. The rows need not show that."""
    altered = {state.planned.target.of_kind("table"): state for state in states if _built_columns(state)}
    for (name, _), text in read_ddl(session, [(name, "") for name in altered]).items():
        state = altered[name]
        with suppress(SqlError):
            columns = [column for column in read_definition(text).columns if column.name not in state.log.added]
            # Other names count as other rows.
            same_names = state.built_contents and state.built_contents.columns == digest(*(c.name for c in columns))
            if same_names and columns_digest(columns) != _built_columns(state):
                yield replace(state, redefined=True)


def _built_columns(state: ObjectState) -> str | None:
    """For a table that DDL has altered since its last build: the columns of that build."""
    planned, entry, build = state.planned, state.entry, state.build
    if not (planned.table and entry and build and entry.last_ddl and entry.last_ddl > build.at) or state.recreated:
        return None
    if COLUMNS not in build.definitions and build.fingerprint == planned.fingerprint:  # Built by an earlier release.
        return columns_digest(planned.table.columns)
    return build.definitions.get(COLUMNS)


def has_other_step(state: ObjectState) -> bool:
    """Whether a sequence's increment is neither its last build's nor the plan's."""
    counter, entry, claim = state.planned.counter, state.entry, state.claim
    if not (counter and entry and claim and claim.signature) or state.recreated:
        return False
    return entry.step != counter.step and claim.signature != digest(state.planned.kind, entry.step)


def with_definitions(session: Session, states: Iterable[ObjectState]) -> Iterator[ObjectState]:
    """Those that were edited, or that broke."""
    built = [state for state in states if state.planned.name.kind and state.entry and state.build]
    found = read_present(session, [state.planned for state in built])
    for state in built:
        assert state.build
        present = found.get(state.planned.target, {})
        if changed_by_others(state, present):
            yield replace(state, redefined=True)
        elif (state.build.definitions.keys() & planned_definitions(state.planned).keys()) - present.keys():
            yield replace(state, damage=_LOSSES.get(state.planned.kind, "its definition can no longer be read"))
