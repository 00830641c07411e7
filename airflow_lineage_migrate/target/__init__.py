"""The target half: import the plan, build each object, and prove its rows and lineage."""

from airflow_lineage_migrate.target.context import RunOptions, Target, open_target
from airflow_lineage_migrate.target.decision import Task
from airflow_lineage_migrate.target.finish import poll_finish, read_result
from airflow_lineage_migrate.target.lease import runs_in_flight
from airflow_lineage_migrate.target.outcome import Difference, Event, Outcome, Progress, RunResult
from airflow_lineage_migrate.target.running import build_object, preview_run, run_migration, start_run
from airflow_lineage_migrate.target.verification import verify
from airflow_lineage_migrate.target.work import Selection, Work, refuse_over_budget

__all__ = [
    "Difference",
    "Event",
    "Outcome",
    "Progress",
    "RunOptions",
    "RunResult",
    "Selection",
    "Target",
    "Task",
    "Work",
    "build_object",
    "open_target",
    "poll_finish",
    "preview_run",
    "read_result",
    "refuse_over_budget",
    "run_migration",
    "runs_in_flight",
    "start_run",
    "verify",
]
