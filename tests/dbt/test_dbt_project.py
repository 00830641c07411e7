"""Real dbt builds a project twice in the source account, and the product migrates it from history alone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.migration import Migration

FIRST_DAY = """
CREATE DATABASE PROD; CREATE SCHEMA PROD.RAW;
CREATE TABLE customers (id NUMBER, name VARCHAR, region_code VARCHAR, updated_at TIMESTAMP_NTZ);
INSERT INTO customers VALUES (1, 'Ada', 'EU', '2026-01-01'), (2, 'Bo', 'US', '2026-01-01');
CREATE TABLE orders (id NUMBER, customer_id NUMBER, amount NUMBER(10,2), status VARCHAR, updated_at TIMESTAMP_NTZ);
INSERT INTO orders VALUES (1, 1, 10, 'paid', '2026-01-01'), (2, 2, 25.5, 'open', '2026-01-01'),
  (3, 1, 75.25, 'paid', '2026-01-01');
"""
SECOND_DAY = """
UPDATE customers SET region_code = 'EU', updated_at = '2026-01-02' WHERE id = 2;
INSERT INTO customers VALUES (3, 'Cy', 'US', '2026-01-02');
UPDATE orders SET status = 'paid', updated_at = '2026-01-02' WHERE id = 2;
INSERT INTO orders VALUES (4, 3, 120.1, 'paid', '2026-01-02'), (5, 1, 5, 'paid', '2026-01-02');
"""
MODELS = [
    ("REGIONS", "copy", []),
    ("STG_ORDERS", "ddl", ["RAW.ORDERS"]),
    ("STG_CUSTOMERS", "ddl", ["RAW.CUSTOMERS"]),
    ("DIM_CUSTOMERS", "replay", ["STG_CUSTOMERS", "REGIONS"]),
    ("FCT_ORDERS", "replay", ["STG_ORDERS"]),
    ("CUSTOMER_SPEND", "replay", ["STG_ORDERS"]),
    ("REGION_REVENUE", "replay", ["FCT_ORDERS", "DIM_CUSTOMERS"]),
    ("TOP_CUSTOMERS", "ddl", ["CUSTOMER_SPEND", "DIM_CUSTOMERS"]),
]


@pytest.fixture(scope="module")
def accounts(dbt_executable, make_module_accounts, tmp_path_factory):
    accounts = make_module_accounts()
    project = shutil.copytree(Path(__file__).with_name("project"), tmp_path_factory.mktemp("dbt") / "project")
    output = accounts.parameters("source", type="snowflake", database="PROD", schema="ANALYTICS", threads=2)
    (project / "profiles.yml").write_text(yaml.safe_dump({"shop": {"target": "prod", "outputs": {"prod": output}}}))
    for day in (FIRST_DAY, SECOND_DAY):
        accounts.source(day)
        environment = os.environ | accounts.env | {"DBT_PROFILES_DIR": str(project)}
        built = subprocess.run([dbt_executable, "build"], cwd=project, env=environment, capture_output=True, text=True)
        assert built.returncode == 0, built.stdout + built.stderr
    shutil.rmtree(project)  # Only the history is left to go by.
    return accounts


@pytest.fixture(scope="module")
def migration(accounts, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        migration = Migration(accounts, tmp_path_factory.mktemp("migration"), patch)
        migration.configure(select=["PROD.ANALYTICS.*"], snapshot=True)
        yield migration


@pytest.fixture(scope="module")
def first_run(migration):
    """The snapshot's old versions of rows are nowhere upstream, so no replay can bring them back."""
    return migration.plan(), migration.run(status=1)


@pytest.mark.parametrize(("model", "action", "upstream"), MODELS)
def test_each_model_arrives_with_its_rows_and_lineage(migration, first_run, model, action, upstream):
    plan, run = first_run
    name = f"ANALYTICS.{model}"
    assert (plan[name]["action"], run[name]["status"], run[name]["lineage"]) == (action, "built", "equal")
    migration.assert_same(name, upstream=[one if "." in one else f"ANALYTICS.{one}" for one in upstream])


def test_the_snapshot_is_reported_and_then_reconciled(migration, first_run):
    name = "ANALYTICS.CUSTOMER_HISTORY"
    assert (first_run[1][name]["status"], first_run[1][name]["data"]) == ("failed", "differs")
    migration.configure(objects={f"PROD.{name}": {"on_drift": "reconcile"}})
    assert migration.run()[name]["data"] == "reconciled"
    migration.assert_same(name, upstream=["RAW.CUSTOMERS"])
    assert migration.target(f"SELECT COUNT(*), COUNT(dbt_valid_to) FROM DEV.{name}") == [(4, 1)]


def test_none_of_dbts_work_objects_is_planned_or_left_behind(migration, first_run):
    assert [name for name in first_run[0].objects if "DBT_TMP" in name.name.upper()] == []
    built = migration.target("SELECT table_name FROM DEV.INFORMATION_SCHEMA.TABLES WHERE table_schema = 'ANALYTICS'")
    assert {name for (name,) in built} == {model for model, _, _ in MODELS} | {"CUSTOMER_HISTORY"}
