"""A real Airflow whose schedule has planned and built the shop once."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from airflow_lineage_migrate.demo.accounts import own_environment
from airflow_lineage_migrate.demo.local_airflow import LocalAirflow
from airflow_lineage_migrate.demo.processes import Processes
from airflow_lineage_migrate.signals import interruptible
from tests.support.accounts import Accounts
from tests.support.airflow import SHOP_MODELS
from tests.support.migration import SHOP, Migration

DAG_FILE = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset
from airflow_lineage_migrate.factory import migration_dags

migration_dags({config!r})
with DAG("upstream_job"):
    EmptyOperator(task_id="load", outlets=[Asset("nightly_load")])
"""


class Nightly:
    """The shop's migration under Airflow."""

    def __init__(self, shop, airflow, processes):
        self.shop, self.airflow, self.wait_for = shop, airflow, processes.wait_for
        self.lineage_events = Path(shop.folder, "openlineage.jsonl")

    def next_run(self, dag_id, known=()):
        return self.wait_for(f"a run of {dag_id}", lambda: [r for r in self.airflow.runs(dag_id) if r not in known])[0]

    def finish(self, run_id, dag_id="shop", state="success"):
        """Wait for the run to end in `state`, and return the state of each task."""
        self.wait_for(f"the end of {dag_id}", lambda: self.airflow.runs(dag_id)[run_id] in ("success", "failed"))
        assert self.airflow.runs(dag_id)[run_id] == state, self.airflow.failures(dag_id, run_id)
        return self.states(run_id, dag_id)

    def states(self, run_id, dag_id="shop"):
        return {task_id: task["state"] for task_id, task in self.airflow.tasks(dag_id, run_id).items()}

    def pinned_plan(self, run_id):
        path = f"dags/shop/dagRuns/{run_id}/taskInstances/pin_plan/xcomEntries/lineage_migrate_pin"
        return self.airflow.call("GET", path)["value"]["plan_id"]

    def clear(self, run_id, task_id, dag_id="shop"):
        options = {"dry_run": False, "only_failed": False, "include_downstream": True}
        self.airflow.call("POST", f"dags/{dag_id}/clearTaskInstances", dag_run_id=run_id, task_ids=[task_id], **options)

    def plan_and_build(self, state="success"):
        known = self.airflow.runs("shop")
        self.finish(self.airflow.trigger("shop__plan"), "shop__plan")
        run_id = self.next_run("shop", known)
        self.finish(run_id, state=state)
        return run_id


@pytest.fixture(scope="module")
def _nightly(tmp_path_factory, certificate):
    folder = tmp_path_factory.mktemp("nightly")
    accounts = Accounts(tmp_path_factory.mktemp("sandbox"), certificate)
    with (
        interruptible(),
        pytest.MonkeyPatch.context() as patch,
        closing(accounts),
        Processes(folder / "logs") as processes,
    ):
        for name, value in accounts.env.items():
            patch.setenv(name, value)
        shop = Migration(accounts, folder, patch)
        shop.source(SHOP + SHOP_MODELS)
        shop.configure(select=["PROD.*"], schedule="0 0 1 1 *", after_assets=["nightly_load"])
        transport = {"type": "file", "log_file_path": str(folder / "openlineage.jsonl"), "append": True}
        settings = {
            "AIRFLOW__OPENLINEAGE__DISABLED": "False",
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_SEC": "2",
        }
        airflow = LocalAirflow(folder / "airflow", processes, own_environment() | accounts.env | settings)
        (airflow.dags / "shop.py").write_text(DAG_FILE.format(config=str(shop.path)))
        airflow.create_database()
        airflow.start()
        nightly = Nightly(shop, airflow, processes)
        nightly.finish(nightly.next_run("shop__plan"), "shop__plan")
        nightly.finish(nightly.next_run("shop"))
        yield nightly


@pytest.fixture
def nightly(_nightly):
    yield _nightly
    _nightly.shop.accounts.clear_faults()
