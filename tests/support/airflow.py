"""Airflow inside the test process: its database, made-up plans, and DAG files parsed as Airflow parses them."""

import os
import textwrap
from datetime import UTC, datetime
from importlib.util import cache_from_source
from pathlib import Path
from unittest import mock

import pytest

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan, PlannedObject
from airflow_lineage_migrate.report.html import read_data

MIGRATION = """\
name: {name}
source: {{connection: source, account: SANDBOX.IMCUST}}
target: {{connection: target, account: SANDBOX.IMSDLC}}
map: {{P: D}}
select: [P.*]
"""
# RAW feeds MART, which feeds RAW again.
SHOP_MODELS = """
CREATE TABLE PROD.MART.ORDERS AS
SELECT s.id, b.town, s.price, '{{ not_jinja }}' AS note
FROM PROD.RAW.SALES s JOIN PROD.RAW.BUYERS b ON b.id = s.buyer_id;
CREATE VIEW PROD.MART.TOWNS AS SELECT town, SUM(price) AS total FROM PROD.MART.ORDERS GROUP BY town;
CREATE TABLE PROD.RAW.FEEDBACK AS SELECT id, town FROM PROD.MART.ORDERS;
"""
FACTORY = "from airflow_lineage_migrate.factory import migration_dags\nmigration_dags(CONFIG)"
SALES, BUYERS, FEEDBACK = "PROD.RAW.SALES", "PROD.RAW.BUYERS", "PROD.RAW.FEEDBACK"
ORDERS, TOWNS = "PROD.MART.ORDERS", "PROD.MART.TOWNS"
SHOP_OBJECTS = (SALES, BUYERS, ORDERS, TOWNS, FEEDBACK)
BAD_VALUE = {"times": 0, "code": 100038, "sqlstate": "22018", "message": "Not a number."}  # A fault that cannot heal.
FILLING_ORDERS = r"^INSERT[^;]*not_jinja"


@pytest.fixture(scope="session")
def airflow_database():
    from airflow import settings
    from airflow.utils.db import initdb

    assert os.environ["AIRFLOW_HOME"] in settings.SQL_ALCHEMY_CONN, "the tests would write to a real Airflow database"
    initdb()


def made_up_plan(needs, actions=None):
    """A plan from {"P.S.T": ["P.S.NEED"]}, given with each object after its needs."""
    objects = {}
    for text, needed in needs.items():
        name = Name.parse(text)
        action = (actions or {}).get(text, "replay" if needed else "copy")
        sorted_needs = tuple(sorted(map(Name.parse, needed)))
        objects[name] = PlannedObject(name, name._replace(database="D"), "table", action, sorted_needs)
    return Plan("plan-1", "m", datetime(2025, 1, 1, tzinfo=UTC), "SANDBOX.IMCUST", objects)


def write_migration(folder, name="m", extra=""):
    file = folder / f"{name}.yaml"
    file.write_text(MIGRATION.format(name=name) + extra)
    return file


def parse_dag_file(file):
    from airflow.dag_processing.dagbag import DagBag

    # Python takes a file of the same size, written in the same second, for the one that it has compiled.
    Path(cache_from_source(file)).unlink(missing_ok=True)
    bag = DagBag(dag_folder=file)
    assert bag.import_errors == {}
    return bag.dags


def as_the_scheduler_sees(dag):
    """Serialized and read back, with its groups sorted as the UI's Grid and Graph sort them."""
    from airflow.serialization.serialized_objects import DagSerialization

    stored = DagSerialization.from_dict(DagSerialization.to_dict(dag))
    for group in (stored.task_group, *stored.task_group_dict.values()):
        group.topological_sort()
    return stored


class TestedRun:
    """One run of a DAG under `dag.test()`. `code` is the DAG file, in which CONFIG is the migration file's path."""

    __test__ = False

    def __init__(self, migration, code, dag_id, **conf):
        from airflow import settings

        self.errors = {}
        file = Path(settings.DAGS_FOLDER, "tested.py")
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"CONFIG = {str(migration.path)!r}\n{textwrap.dedent(code)}")
        self.dag = parse_dag_file(file)[dag_id]
        for task in self.dag.tasks:
            task.on_failure_callback = task.on_retry_callback = [self._note_error]
        self._finish(run_conf=conf)

    def clear(self, task_id, downstream=True):
        """Clear a task as the UI does, and let the run end again."""
        from airflow.models.taskinstance import clear_task_instances

        cleared = {task_id, *(self.dag.get_task(task_id).get_flat_relative_ids() if downstream else ())}

        def reopen(session, **_):
            run = session.get(type(self.run), self.run.id, populate_existing=True)
            tasks = [task for task in run.get_task_instances(session=session) if task.task_id in cleared]
            clear_task_instances(tasks, session, dag_run_state="running")
            run.dag = as_the_scheduler_sees(self.dag)
            session.commit()
            return run

        self.errors = {}
        with mock.patch("airflow.models.dagrun.get_or_create_dagrun", reopen):
            self._finish()
        return self

    def asset_events(self, uri):
        """The `extra` of each event that this run sent."""
        from airflow.models.asset import AssetEvent
        from airflow.utils.session import create_session

        with create_session() as session:
            events = session.query(AssetEvent).filter_by(source_run_id=self.run.run_id).order_by(AssetEvent.id)
            return [event.extra for event in events if event.uri.rstrip("/") == uri]

    def report(self, task_id="verify_lineage"):
        """The data of the stored report, with its objects by name."""
        from airflow_lineage_migrate.operators.report import XCOM_KEY, unpack

        data = read_data(unpack(self.xcom(task_id, XCOM_KEY)))
        return data | {"objects": {item["name"]: item for item in data["objects"]}}

    def _finish(self, **arguments):
        self.run = self.dag.test(**arguments)
        self.tasks = {task.task_id: task for task in self.run.get_task_instances()}
        self.states = {task_id: task.state for task_id, task in self.tasks.items()}

    def xcom(self, task_id, key="return_value"):
        return self.tasks[task_id].xcom_pull(task_ids=task_id, key=key)

    def _note_error(self, context):
        self.errors[context["ti"].task_id] = str(context["exception"])
