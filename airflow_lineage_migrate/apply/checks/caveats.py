"""Why an object that passed may still give other answers on the target. `run` and `verify` say the same."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.checks.old_keys import old_key_warnings
from airflow_lineage_migrate.apply.checks.old_stamps import old_stamp_warnings
from airflow_lineage_migrate.apply.checks.views import parameter_warnings
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.apply.results import Outcome
from airflow_lineage_migrate.apply.state.records import State
from airflow_lineage_migrate.names import Name


def find_caveats(
    target: Target, logged: Mapping[Name, State], states: Mapping[Name, ObjectState], outcomes: Mapping[Name, Outcome]
) -> dict[Name, list[str]]:
    """The warnings for each outcome. `logged` is by target name."""
    plan = target.plan
    builds = {name: logged.get(planned.target, State()).build for name, planned in plan.objects.items()}
    kinds = (
        parameter_warnings(target, [name for name, outcome in outcomes.items() if outcome.ok]),
        old_stamp_warnings(plan, builds, states),
        old_key_warnings(plan, builds, outcomes),
    )
    return {name: [warning for kind in kinds for warning in kind.get(name, ())] for name in outcomes}
