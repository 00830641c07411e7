"""Airflow inside the test process: a home of its own, made-up plans, and DAG files parsed as Airflow parses them."""

import os
import shutil
import tempfile
from datetime import UTC, datetime

import pytest

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan, PlannedObject

MIGRATION = """\
name: {name}
source: {{connection: source, account: SANDBOX.IMCUST}}
target: {{connection: target, account: SANDBOX.IMSDLC}}
map: {{P: D}}
select: [P.*]
"""


def pytest_configure(config):
    """Airflow reads its settings on import, so before any test module is collected."""
    home = tempfile.mkdtemp(prefix="airflow-home-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    for key in [key for key in os.environ if key.startswith("AIRFLOW")]:
        del os.environ[key]
    os.environ.update(AIRFLOW_HOME=home, AIRFLOW__CORE__LOAD_EXAMPLES="False", AIRFLOW__OPENLINEAGE__DISABLED="True")


@pytest.fixture(scope="session")
def airflow_database():
    from airflow.utils.db import initdb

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
