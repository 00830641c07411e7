import pytest

from airflow_lineage_migrate.factory.layout import shape_of
from airflow_lineage_migrate.factory.store import variable_key


@pytest.fixture
def store(monkeypatch, airflow_database):
    """Makes a plan's shape, or any text, the stored one."""

    def put(plan, name="m"):
        text = plan if isinstance(plan, str) else shape_of(plan).text
        monkeypatch.setenv(f"AIRFLOW_VAR_{variable_key(name).upper()}", text)

    return put
