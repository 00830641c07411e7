import pytest

from tests.support.target import SHARE

HISTORY = """
CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '***');
CREATE TABLE t AS SELECT id, town FROM raw.buyers; CREATE TABLE u AS SELECT id FROM raw.buyers WHERE town <> 'Oslo'
"""


def test_a_new_policy_withdraws_what_was_published_and_refills_the_target(shop):
    shop.source(HISTORY)
    shop.configure(snapshot=True, shared_databases={"PROD": "SEEN"})
    shop.migrate()
    shop.source("ALTER TABLE raw.buyers MODIFY COLUMN town SET MASKING POLICY raw.hide")
    shop.configure(objects={"PROD.RAW.BUYERS": {"on_policy": "accept_masked"}})
    assert "No run builds PROD.MART.U any more" in shop.plan(status=1).json["warnings"][-1]
    shop.run(status=1)
    shared = shop.target("SELECT table_name FROM SEEN.INFORMATION_SCHEMA.TABLES WHERE table_schema = 'LINEAGE_MIGRATE'")
    tables = [*(f"SEEN.LINEAGE_MIGRATE.{name}" for (name,) in shared), "DEV.RAW.BUYERS", "DEV.MART.T"]
    assert [name for name in tables if "Oslo" in str(shop.target(f"SELECT * FROM {name}"))] == []


def test_an_excluded_origin_is_remembered_after_the_history_forgets_it(make_shop, monkeypatch):
    shop = make_shop(edition="standard")
    shop.source(
        """CREATE TABLE raw.stg AS SELECT * FROM raw.buyers; CREATE TABLE t AS SELECT * FROM raw.stg;
        DROP TABLE raw.stg"""
    )
    shop.configure(exclude=["PROD.RAW.BUYERS"])
    shop.plan(status=1)
    monkeypatch.setattr("airflow_lineage_migrate.planner.history.fetch.read_history", lambda *_: [])
    monkeypatch.setattr("airflow_lineage_migrate.planner.pipeline.read_recent_history", lambda *_: [])
    assert "PROD.RAW.BUYERS, which is excluded" in shop.plan(status=1)["MART.T"]["reason"]


def test_no_snapshot_stays_with_a_policy_that_was_replaced(shop):
    mask = "ALTER TABLE raw.buyers MODIFY COLUMN town SET MASKING POLICY raw.{} FORCE"
    shop.source(f"{HISTORY}; CREATE MASKING POLICY raw.lax AS (v VARCHAR) RETURNS VARCHAR -> v; {mask.format('lax')}")
    shop.configure(select=["PROD.MART.T"], snapshot=True, objects={"PROD.RAW.BUYERS": {"on_policy": "accept_masked"}})
    shop.plan()
    shop.source(mask.format("hide"))
    shop.plan()
    shop.target("CREATE DATABASE SEEN FROM SHARE SANDBOX.IMCUST.LINEAGE_MIGRATE_SHOP__PROD")
    shared = shop.target("SELECT table_name FROM SEEN.INFORMATION_SCHEMA.COLUMNS WHERE column_name = 'TOWN'")
    assert [shop.target(f"SELECT DISTINCT town FROM SEEN.LINEAGE_MIGRATE.{name}") for (name,) in shared] == [[("***",)]]


def published(shop):
    return str(shop.source("SELECT sql_text FROM PROD.LINEAGE_MIGRATE.SHOP__STEPS"))


@pytest.mark.parametrize("again", ["PROD.MART.T", "PROD.RAW.SALES"])
def test_a_plan_before_the_last_is_withdrawn_too(shop, again):
    shop.source(HISTORY)
    shop.plan()
    shop.configure(select=["PROD.RAW.SALES"])
    shop.plan()
    assert "Oslo" in published(shop)
    shop.configure(select=[again], objects={"PROD.RAW.BUYERS": {"mask": {"town": "erase"}}})
    shop.plan()
    assert "Oslo" not in published(shop)


def test_a_table_that_is_excluded_by_a_former_name_is_withdrawn(shop):
    shop.source(f"{HISTORY}; ALTER TABLE u RENAME TO v")
    shop.plan()
    shop.configure(exclude=["PROD.MART.U"])
    assert "No run builds PROD.MART.V any more" in shop.plan().json["warnings"][-1]
    assert "Oslo" not in published(shop)


def test_what_is_newly_hidden_leaves_the_share_even_if_publishing_fails(shop):
    shop.configure(select=["PROD.RAW.BUYERS"])
    shop.plan()
    shop.configure(objects={"PROD.RAW.BUYERS": {"mask": {"town": "erase"}}})
    shop.accounts.inject("error", "source", pattern="^CREATE OR REPLACE TRANSIENT TABLE")
    shop.plan(status=1)
    assert "BUYERS" not in str(shop.source(f"SHOW GRANTS TO SHARE {SHARE}"))


def test_a_value_without_its_quotes_stays_out_of_the_reason(shop):
    shop.source("CREATE TABLE t AS SELECT * FROM raw.buyers")
    shop.configure(objects={"PROD.RAW.BUYERS": {"where": "town <> LIMA"}})
    reason = shop.plan("--dry-run", status=1)["RAW.BUYERS"]["reason"]
    assert "error 000904" in reason and "LIMA" not in reason


def test_a_table_that_is_masked_and_mapped_elsewhere_leaves_its_old_copy(shop):
    shop.configure(select=["PROD.RAW.BUYERS"])
    shop.plan()
    shop.configure(map={"PROD": "TEST"}, objects={"PROD.RAW.BUYERS": {"mask": {"town": "hash"}}})
    assert "No run builds DEV.RAW.BUYERS any more" in shop.plan().json["warnings"][-1]
