"""A table that equals the source's is kept with its stamps. Say so where those matter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set

from airflow_lineage_migrate.apply.checks.rows import base_type
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.apply.state.records import Build, State
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, identifier, spell
from airflow_lineage_migrate.plan.model import Plan, PlannedObject


def old_dates(session: Session, state: ObjectState) -> tuple[str, ...]:
    """Its stamps of a day or period that are not the source's. Reports ask for those, and seldom for a load's time."""
    columns = state.held
    stamps = (each for each in columns.shared if each.name in columns.stamps)
    days = [each.name for each in stamps if base_type(each) == "DATE" or each.name in state.planned.period_stamps]
    if not (days and state.shared):
        return ()
    latest = ", ".join(f"HASH_AGG(DISTINCT {day}) AS {day}" for day in map(identifier, days))
    behind = ", ".join(f"ours.{identifier(day)} <> theirs.{identifier(day)} AS day_{n}" for n, day in enumerate(days))
    row = session.rows(
        f"SELECT {behind} FROM (SELECT {latest} FROM {state.planned.target.sql}) AS ours, "
        f"(SELECT {latest} FROM {state.shared.name.sql}) AS theirs"
    )[0]
    return tuple(day for n, day in enumerate(days) if row[f"day_{n}"])


def old_stamp_warnings(
    plan: Plan, logged: Mapping[Name, State], states: Mapping[Name, ObjectState]
) -> dict[Name, list[str]]:
    """`logged` is by target name."""
    builds = {name: logged.get(planned.target, State()).build for name, planned in plan.objects.items()}
    kept = {name for name, build in builds.items() if build and build.old_stamps}
    moved = {name for name, state in states.items() if state.moved_after_plan and state.held.stamps}
    return {name: list(_warnings(planned, builds[name], kept, moved)) for name, planned in plan.objects.items()}


def _warnings(planned: PlannedObject, own: Build | None, kept: Set[Name], moved: Set[Name]) -> Iterator[str]:
    if own and own.old_dates:
        days = listing(map(spell, own.old_dates))
        yield f"It keeps the dates of an earlier load in {days}. `rows: exact` brings the source's."
    if planned.table and not planned.masked:  # It is compared in full.
        return
    doubt = "It may give other rows on the target: it reads the stamps of"
    if tables := listing(name for name in planned.reads_stamps_of if name in kept):
        yield f"{doubt} {tables}, which has the stamps of an earlier load. `snapshot: as_read` prevents that."
    elif tables := listing(name for name in planned.reads_stamps_of if name in moved):
        yield f"{doubt} {tables}, which the source has written since the plan. Plan again."
