"""The target half: import the plan, build each object, and prove its rows and lineage."""

from airflow_lineage_migrate.target.outcome import Difference, Event, Outcome, Progress, RunResult

__all__ = ["Difference", "Event", "Outcome", "Progress", "RunResult"]
