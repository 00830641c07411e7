"""A table that equals the source's is kept with its stamps. Say so where those matter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from airflow_lineage_migrate.apply.checks.rows import base_type
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.apply.state.records import Build, State
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, identifier, spell
from airflow_lineage_migrate.plan.model import Plan, PlannedObject


def old_dates(session: Session, state: ObjectState) -> tuple[str, ...]:
    """Its DATE stamps that are behind the source's. Reports ask for a day, and seldom for the time of a load."""
    columns = state.held
    days = [each.name for each in columns.shared if each.name in columns.stamps and base_type(each) == "DATE"]
    if not (days and state.shared):
        return ()
    latest = ", ".join(f"MAX(IFF(YEAR({day}) < 2099, {day}, NULL)) AS {day}" for day in map(identifier, days))
    behind = ", ".join(f"ours.{identifier(day)} < theirs.{identifier(day)} AS day_{n}" for n, day in enumerate(days))
    row = session.rows(
        f"SELECT {behind} FROM (SELECT {latest} FROM {state.planned.target.sql}) AS ours, "
        f"(SELECT {latest} FROM {state.shared.name.sql}) AS theirs"
    )[0]
    return tuple(day for n, day in enumerate(days) if row[f"day_{n}"])


def old_stamp_warnings(plan: Plan, logged: Mapping[Name, State]) -> dict[Name, list[str]]:
    """`logged` is by target name."""
    builds = {name: logged.get(planned.target, State()).build for name, planned in plan.objects.items()}
    return {name: list(_warnings(planned, builds)) for name, planned in plan.objects.items()}


def _warnings(planned: PlannedObject, builds: Mapping[Name, Build | None]) -> Iterator[str]:
    if (own := builds[planned.name]) and own.old_dates:
        days = listing(map(spell, own.old_dates))
        yield f"It keeps the dates of an earlier load in {days}. `rows: exact` brings the source's."
    kept = [name for name in planned.reads_stamps_of if (build := builds.get(name)) and build.old_stamps]
    if kept and (planned.masked or not planned.table):  # Any other table is compared in full.
        yield (
            f"It may give other rows on the target: it reads {listing(kept)}, which has the stamps of an earlier "
            "load. `snapshot: as_read` or `rows: exact` prevents that."
        )
