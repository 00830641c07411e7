"""Read the state of many objects on the target, in a few round trips."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.builders import BUILDERS, ddl
from airflow_lineage_migrate.apply.checks.edges import Expectation, column_subjects, read_edges
from airflow_lineage_migrate.apply.diff.adoption import adopted
from airflow_lineage_migrate.apply.diff.catalog import (
    marker,
    read_change_tokens,
    read_columns,
    read_entries,
    read_versions,
)
from airflow_lineage_migrate.apply.diff.columns import TableColumns, has_hidden_rows, is_replayed
from airflow_lineage_migrate.apply.diff.contents import read_contents
from airflow_lineage_migrate.apply.diff.definitions import (
    built_view,
    function_body,
    has_other_step,
    view_digests,
    with_definitions,
    with_other_columns,
)
from airflow_lineage_migrate.apply.diff.keys import KeyColumn, generated_columns, read_reach
from airflow_lineage_migrate.apply.diff.object_state import EdgeFaults, ObjectState, SharedTable, TargetState
from airflow_lineage_migrate.apply.diff.shared import with_marker
from airflow_lineage_migrate.apply.guard import check_names
from airflow_lineage_migrate.apply.results import BuildError
from airflow_lineage_migrate.apply.state import ownership
from airflow_lineage_migrate.apply.state.records import LineageCheck, Seen, State
from airflow_lineage_migrate.apply.state.run_log import RunLog
from airflow_lineage_migrate.client.session import RefusedError, Session, each_or_error
from airflow_lineage_migrate.errors import SqlError, listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.plan.naming import Places

# A build's own COMMIT comes this soon after its record. A slower one only costs a reading of its edges.
COMMIT_TIME = timedelta(seconds=2)


def observe(
    target: Target, session: Session, states: TargetState, names: Collection[Name], also: Iterable[Name] = ()
) -> None:
    """Read `names` again, with their rows. Of their dependencies, and of `also`, no rows are read."""
    whole_plan = len(names) == len(target.plan.objects)
    related = () if whole_plan else (other for name in names for group in states.related(name) for other in group)
    around = [name for name in (*related, *also) if name not in states]
    found = glance(target, session, dict.fromkeys([*names, *around]))
    found |= _by_name(read_contents(target.run_log, session, [found[name] for name in names]))
    doubtful = (
        state
        for state in map(found.__getitem__, names)
        if _was_written_since(state)
        or _has_doubtful_edges(state, [found.get(need) or states[need] for need in states.prerequisites(state.planned)])
    )
    found |= _by_name(_with_edges(target.run_log, session, list(doubtful)))
    found |= _by_name(with_damage(session, [found[name] for name in names]))
    # A view that was altered in place gives its readers other rows, whether or not it is to be built.
    found |= _by_name(filter(None, [_with_other_query(session, found[name]) for name in {*around} - {*names}]))
    found |= _by_name(_with_source_keys(session, found.values(), target.plan.objects))
    states.update(*found.values())
    if recreated := {name for name in names if found[name].recreated}:
        for name in filter(recreated.__contains__, target.plan.objects):  # Each after those that it reads.
            states.update(adopted(session, states[name], states.upstream(name)))


def glance(target: Target, session: Session, names: Iterable[Name], markers: bool = True) -> dict[Name, ObjectState]:
    """States from the run log and the catalog, without reading any rows."""
    found = {name: _blank(target.places, target.plan.objects[name]) for name in names}
    if not (sound := [state for state in found.values() if not state.problem]):
        return found
    sound = _with_entries(target.places, session, _with_log(target.run_log, session, sound))
    sound = list(ownership.with_claims(target, session, sound))
    return found | _by_name(_with_markers(target, session, sound) if markers else sound)


def first_reads(target: Target, name: Name) -> Callable[[Session], object]:
    """What observing one object will probably ask, for `Session.read_ahead`."""
    names = dict.fromkeys([name, *(other for group in TargetState(target.plan).related(name) for other in group)])

    def read(session: Session) -> None:
        found = glance(target, session, names, markers=False)
        read_change_tokens(session, [state.shared.name for state in found.values() if state.shared])
        above = [state.planned for state in found.values() if state.planned.name != name and not state.problem]
        read_change_tokens(session, [planned.target for planned in above if planned.table])
        if shared := found[name].shared:
            read_columns(session, [found[name].planned.target, shared.name])

    return read


def is_current(run_log: RunLog, session: Session, states: TargetState) -> bool:
    """Whether no other run has built any of these objects since they were observed."""
    known = {state.planned.target: state.log.revision for state in states.values() if not state.problem}
    logged = run_log.read(session, [State], known).rows(State)
    return all(
        revision == (logged[str(name)].revision if str(name) in logged else 0) for name, revision in known.items()
    )


def has_moved(session: Session, state: ObjectState) -> bool:
    """Whether someone has touched the object since it was observed, which in a long run was hours ago."""
    name = state.planned.target
    return read_entries(session, _namespace(state), [name]).get(name) != state.entry


def with_damage(session: Session, states: Iterable[ObjectState]) -> Iterator[ObjectState]:
    """Those whose definition has changed, or has lost a part, in a way that the catalog does not show."""
    states = list(states)
    yield from with_definitions(session, states)
    retyped = _by_name(with_other_columns(session, states))
    for state in states:
        if has_other_step(state):
            yield (state := replace(state, redefined=True))
        altered = retyped.get(state.planned.name) or _with_other_query(session, state)
        if altered := altered or _with_other_body(session, state):
            yield (state := altered)
        builder = BUILDERS.get(state.entry.kind) if state.entry and state.claim else None
        if builder and (damage := builder.find_damage(session, state)):
            yield replace(state, damage=damage)


def _with_other_query(session: Session, state: ObjectState) -> ObjectState | None:
    if not (state.entry and (built := built_view(state))):
        return None
    try:
        present = view_digests(state.planned, ddl.read_ddl(session, state.entry.kind, state.planned.target))
    except (RefusedError, SqlError):
        return replace(state, damage="its definition can no longer be read")
    same = all(present[part] == built[part] for part in present.keys() & built.keys())
    return None if same else replace(state, redefined=True)


def _with_other_body(session: Session, state: ObjectState) -> ObjectState | None:
    """CREATE OR ALTER keeps a function's creation time, and two that swap names may lie in each other's claim."""
    planned, entry, claim, build = state.planned, state.entry, state.claim, state.build
    if not (entry and claim and build and entry.altered and entry.altered > claim.until) or state.recreated:
        return None
    if planned.kind != "function" or entry.kind != "function" or build.fingerprint != planned.fingerprint:
        return None
    for signature, step in zip(BUILDERS["function"].overloads(planned), planned.recipe.setup, strict=True):
        with suppress(RefusedError, SqlError):  # A missing overload is damage.
            if function_body(ddl.read_ddl(session, "function", planned.target, signature)) != function_body(step.sql):
                return replace(state, redefined=True)
    return None


def _by_name(states: Iterable[ObjectState]) -> dict[Name, ObjectState]:
    return {state.planned.name: state for state in states}


def _namespace(state: ObjectState) -> str:
    return BUILDERS[state.planned.kind].namespace


def _blank(places: Places, planned: PlannedObject) -> ObjectState:
    settings = places.config.settings_for(planned.name)
    blank = partial(ObjectState, planned, settings, Expectation(places, planned), TableColumns.of(planned))
    if planned.action == "blocked":
        detail = planned.blocker.detail if planned.blocker else "The plan gives no reason."
        return blank(f"{planned.name} is blocked. {detail} Its target is untouched.")
    if planned.waits_on:
        return blank(f"{planned.name} waits for {listing(planned.waits_on)}, which the plan has blocked.")
    try:
        check_names(places, planned)
    except BuildError as error:
        return blank(str(error))
    shared = None if is_replayed(planned) and has_hidden_rows(planned) else planned.shared
    return blank(shared=SharedTable(places.imported(shared)) if shared else None)


def _with_log(run_log: RunLog, session: Session, states: list[ObjectState]) -> list[ObjectState]:
    targets = [state.planned.target for state in states]
    reading = run_log.read(session, [State, Seen, LineageCheck], targets)
    logs, seen, checks = reading.records(State), reading.records(Seen), reading.records(LineageCheck)
    return [
        replace(state, log=logs.get(name, state.log), seen=seen.get(name, state.seen), lineage=checks.get(name))
        for state, name in zip(states, targets, strict=True)
    ]


def _with_entries(places: Places, session: Session, states: list[ObjectState]) -> list[ObjectState]:
    wanted: dict[str, list[Name]] = defaultdict(list)
    for state in states:
        wanted[_namespace(state)].append(state.planned.target)
        wanted["table"] += [state.shared.name] if state.shared else []
        wanted["table"] += [] if state.planned.name.kind else [places.aside(state.planned.target)]
    entries = {namespace: read_entries(session, namespace, names) for namespace, names in wanted.items()}
    return [
        replace(
            state,
            entry=entries[_namespace(state)].get(state.planned.target),
            aside=entries[_namespace(state)].get(places.aside(state.planned.target)),
            shared=state.shared and replace(state.shared, entry=entries["table"].get(state.shared.name)),
        )
        for state in states
    ]


def _with_markers(target: Target, session: Session, states: list[ObjectState]) -> Iterator[ObjectState]:
    tokens = read_change_tokens(session, [state.planned.target for state in states if state.built_contents])
    tokens |= read_change_tokens(session, [s.shared.name for s in states if s.shared and s.shared.entry])
    is_external, planned_at = target.config.is_external, target.plan.created_at
    versions = read_versions(
        session, {name for state in states for name in state.planned.external if is_external(name)}
    )
    for state in states:
        planned, shared = state.planned, state.shared
        shared = shared and with_marker(shared, planned, tokens, planned_at)
        external = {name: versions.get(name, "") for name in planned.external if is_external(name)}
        own = marker(planned.target, state.entry, tokens)
        yield replace(state, marker=own, token=tokens.get(planned.target), shared=shared, external=external)


def _has_doubtful_edges(state: ObjectState, needs: Iterable[ObjectState]) -> bool:
    """Whether it may have edges that the plan's statements do not make, or its last check found a difference."""
    planned, build = state.planned, state.build
    if not state.claim or state.reshaped or planned.lineage.state != "known":
        return False
    check = state.last_check
    other_sql = (
        build and build.fingerprint != planned.fingerprint and not (check and check.expected == state.expected.digest)
    )
    if not build or other_sql or state.edited or state.log.disturbed:
        return state.lineage_differed or planned.table is not None or (state.recreated and bool(planned.columns))
    # An input that was renamed took its edge with it.
    lost_input = planned.action == "replay" and any(
        not need.claim or need.claim.since > build.at or (need.recreated and not need.kept) for need in needs
    )
    return state.lineage_differed or lost_input


def _was_written_since(state: ObjectState) -> bool:
    """A write that leaves the rows as they were still leaves its edges."""
    build, entry, check = state.build, state.entry, state.last_check
    if not (state.rows and state.rows.touched and build and entry and entry.altered):
        return False
    known_to_differ = check and check.differs
    comparable = state.planned.lineage.state == "known" and not (state.reshaped or known_to_differ)
    return comparable and entry.altered > build.at + COMMIT_TIME


def _with_edges(run_log: RunLog, session: Session, states: list[ObjectState]) -> Iterator[ObjectState]:
    found = read_edges(session, (state.expected for state in states), lambda it: [it.target, *column_subjects(it)])
    for state in states:
        if isinstance(seen := found[state.planned.name], set):
            faults = EdgeFaults(bool(state.expected.extra(seen)), bool(state.expected.missing(seen)))
            if faults.stray and state.rows and state.rows.touched:  # The process that builds it must look again too.
                run_log.note(state.planned.target, Seen())
            yield replace(state, edges=faults)


def _with_source_keys(
    session: Session, states: Iterable[ObjectState], plan_objects: Mapping[Name, PlannedObject]
) -> list[ObjectState]:
    """Those with generated columns, and how far the source's keys reach in each."""
    wanted = {
        KeyColumn(state.shared.name, column, step): state
        for state in states
        if state.shared and state.shared.entry
        for column, step, _ in generated_columns(state.planned, plan_objects)
    }
    reach: dict[Name, dict[str, int]] = defaultdict(dict)
    for key, furthest_key in each_or_error(partial(read_reach, session), list(wanted)).items():
        if isinstance(furthest_key, int):  # A table that cannot be read fails when it is built.
            reach[key.table][key.column] = furthest_key
    return [replace(state, reach=reach[key.table]) for key, state in wanted.items()]
