"""The steps of a run, for one process or for many."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.plan.model import Plan
from airflow_lineage_migrate.target.context import Target
from airflow_lineage_migrate.target.decision import Task, decide
from airflow_lineage_migrate.target.finish import Ending
from airflow_lineage_migrate.target.lease import Lease, LeaseError
from airflow_lineage_migrate.target.outcome import Outcome, RunResult
from airflow_lineage_migrate.target.records import RunStart
from airflow_lineage_migrate.target.scheduling import Scheduler
from airflow_lineage_migrate.target.scratch import lease_table
from airflow_lineage_migrate.target.survey import Survey
from airflow_lineage_migrate.target.work import Selection, Work, find_work
from airflow_lineage_migrate.warehouse.grants import building_grants
from airflow_lineage_migrate.warehouse.privileges import require_grants
from airflow_lineage_migrate.warehouse.session import Session, WarehouseError
from airflow_lineage_migrate.warehouse.target import containers, leases, run_log


def preview_run(target: Target, selection: Selection | None = None) -> Work:
    """What a run would do. Changes nothing."""
    work = find_work(target, selection or Selection(), guard=True)
    target.retrying(lambda session: _missing_places(target, session, _to_create(target.plan, work.pending)))
    return work


def start_run(target: Target, selection: Selection | None = None) -> Work:
    """Work out what needs building, and make ready for it. A UsageError means that nothing was changed."""
    work = _start(target, selection or Selection())
    target.retrying(target.journal.flush)
    return work


def build_object(target: Target, name: Name, force: bool = False) -> Outcome:
    """Build one object if it needs it. A failure is an outcome, not an exception."""
    if name not in target.plan.objects:
        raise UsageError(f"Plan {target.plan.plan_id} does not hold {name}. Start a run with the newest plan.")
    try:
        survey = Survey(target)
        target.retrying(lambda session: survey.take(session, [name]))
        decision = decide(survey, survey[name], force)
        _make_ready(survey, {} if isinstance(decision, Outcome) else {name: decision})
        if not isinstance(decision, Outcome):
            return _build(survey, [name], [name] if force else [])[1][name]
        if (build := survey[name].build) and decision.status == "unchanged" and build.run_id == target.options.run_id:
            decision = replace(decision, status="built")  # By an earlier try, which did not live to say so.
        target.journal.note(decision.target, decision)
        target.retrying(target.journal.flush)
    except (WarehouseError, LeaseError) as error:
        said = f"{name} was not finished: {error}"
        return Outcome(name, target.plan.objects[name].target, "failed", error=said, transient=error.transient)
    return decision


def run_migration(target: Target, selection: Selection | None = None) -> RunResult:
    """A whole run in this process."""
    work = _start(target, selection or Selection())
    survey, built = _build(work.survey, list(work.pending), work.forced) if work.pending else (work.survey, {})
    outcomes = {name: built.get(name) or work.settled[name] for name in work.selected}
    ending = Ending(survey, outcomes, target.login.now)
    ending.lineage.wait()
    return ending.conclude()


def _start(target: Target, selection: Selection) -> Work:
    work = find_work(target, selection)
    _make_ready(work.survey, work.pending)
    target.journal.note(None, RunStart(work.selected if len(work.selected) < len(target.plan.objects) else ()))
    for outcome in work.settled.values():
        target.journal.note(outcome.target, outcome)
    target.tell(
        f"Plan {target.plan.plan_id}: {len(work.pending):,} of {len(work.selected):,} objects may need building."
    )
    return work


def _build(survey: Survey, names: list[Name], forced: Collection[Name]) -> tuple[Survey, dict[Name, Outcome]]:
    target = survey.target
    with Lease(target, (survey[name].planned.target for name in names)) as lease:
        if not target.retrying(survey.is_current):
            surveyed, survey = list(survey.standings), Survey(target)
            target.retrying(lambda session: survey.take(session, names, also=surveyed))
        return survey, Scheduler(survey, lease, forced).build(names)


def _to_create(plan: Plan, tasks: Mapping[Name, Task]) -> dict[Name, str]:
    made = (plan.objects[name] for name, task in tasks.items() if task.verb not in ("reload", "check"))
    return {planned.target: planned.kind for planned in made}


def _make_ready(survey: Survey, tasks: Mapping[Name, Task]) -> None:
    target = survey.target
    objects = _to_create(target.plan, tasks)
    if objects or not any(standing.state.revision for standing in survey.standings.values()):
        target.retrying(lambda session: _create_places(target, session, objects))
    target.shares.keep()


def _create_places(target: Target, session: Session, objects: Mapping[Name, str]) -> None:
    places = map(containers.create_statement, _missing_places(target, session, objects))
    tables = [leases.create_statement(lease_table(target.places)), run_log.create_statement(target.journal.table)]
    session.execute_all([*places, *tables])


def _missing_places(target: Target, session: Session, objects: Mapping[Name, str]) -> list[Parts]:
    """The databases and schemas to create. Raises UsageError unless the role may make them and `objects`."""
    wanted = dict.fromkeys(name[:length] for length in (1, 2) for name in (target.journal.table, *objects))
    existing: set[Parts] = set()
    for (database,) in (place for place in wanted if len(place) == 1 and place[0] in target.shares.databases):
        if origin := target.shares.databases[database]:
            raise UsageError(
                f"The target database {database} comes from {origin} and cannot be written. Nothing was changed. "
                "Map to another database."
            )
        existing |= {(database,), *containers.read_schemas(session, database)}
    require_grants(session, building_grants(target.config, objects, existing), "target")
    return [place for place in wanted if place not in existing]
