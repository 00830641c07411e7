"""A table equals the source's even with the stamps of another load. Say so where those matter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set

from airflow_lineage_migrate.apply.checks.rows import Probe, base_type, measure, time_spans
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.columns import TableColumns
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import Plan, PlannedObject

_A_MOMENT = 300  # seconds. Time zones lie at least 15 minutes apart.


def other_dates(session: Session, state: ObjectState, columns: TableColumns) -> tuple[str, ...]:
    """Its stamps that differ from the source's and matter: those of a day or period, and the times that SQL reads."""
    if not state.shared:
        return ()
    days, tables = columns.days, (state.planned.target, state.shared.name)
    read = (each for each in columns.shared if each.name in columns.stamps and each.name in state.planned.read_stamps)
    times = (each for each in read if each not in days and base_type(each).startswith(("TIMESTAMP", "DATETIME")))
    shifted = [each.name for each in times if _are_apart(*time_spans(session, tables, each))]
    ours = {day.name: Probe(state.planned.target, (*columns.compared, day), rounded=True) for day in days}
    theirs = {name: probe._replace(table=state.shared.name) for name, probe in ours.items()}
    measured = measure(session, [*ours.values(), *theirs.values()])
    return (*(name for name in ours if measured[ours[name]] != measured[theirs[name]]), *shifted)


def _are_apart(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return any(abs(one - other) > _A_MOMENT for one, other in zip(ours, theirs, strict=True))


def old_stamp_warnings(
    plan: Plan, builds: Mapping[Name, Build | None], states: Mapping[Name, ObjectState]
) -> dict[Name, list[str]]:
    kept = {name for name, build in builds.items() if build and _misleads_its_readers(plan.objects[name], build)}
    moved = {name for name, state in states.items() if state.moved_after_plan and state.held.stamps}
    return {name: list(_warnings(planned, builds, kept, moved)) for name, planned in plan.objects.items()}


def _misleads_its_readers(planned: PlannedObject, build: Build) -> bool:
    is_behind = planned.read_stamps and build.data != "reconciled" and fingerprints.ran_again(planned, build)
    return build.old_stamps or bool(is_behind) or not set(build.other_dates).isdisjoint(planned.read_stamps)


def _warnings(
    planned: PlannedObject, builds: Mapping[Name, Build | None], kept: Set[Name], moved: Set[Name]
) -> Iterator[str]:
    if (own := builds[planned.name]) and own.other_dates:
        days = listing(map(spell, own.other_dates))
        yield f"Its dates in {days} are those of another load or time zone. `rows: exact` brings the source's."
    if planned.table and not planned.masked:  # It is compared in full.
        return
    doubt = "It may give other rows on the target: it reads the stamps of"
    corrected = [name for name in planned.reads_stamps_of if (it := builds.get(name)) and it.data == "reconciled"]
    if tables := listing(name for name in planned.reads_stamps_of if name in moved):
        yield f"{doubt} {tables}, which the source has written since the plan. Plan again."
    elif tables := listing(name for name in planned.reads_stamps_of if name in kept):
        yield f"{doubt} {tables}, which has the stamps of another load. `rows: exact` brings the source's."
    elif 0 < len(corrected) < len(planned.reads_stamps_of):
        yield f"{doubt} {listing(corrected)}, which has the source's, beside replayed ones. Set rows: exact for all."
