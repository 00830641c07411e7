from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.plan import store
from airflow_lineage_migrate.plan.naming import Places
from airflow_lineage_migrate.plan.store import read_plan
from airflow_lineage_migrate.planner.publish import shares, snapshots
from tests.support.sweeps import STRIDE

TABLES = "CREATE TABLE a AS SELECT id FROM raw.sales; CREATE TABLE b AS SELECT town FROM raw.buyers"


def shared(shop, share="LINEAGE_MIGRATE_SHOP__PROD"):
    rows = shop.source(f"SHOW GRANTS TO SHARE {share}")
    return {row[3] for row in rows if row[2] == "TABLE" and not row[3].endswith(store.TABLES)}


def newest_plan(shop):
    return read_plan(Session(shop.accounts.connect("source")), Places(shop.config).source_table)


def test_a_dry_run_only_reads(shop):
    shop.source(TABLES)
    before = len(shop.accounts.statements("source"))
    assert shop.plan("--dry-run")["MART.A"]["action"] == "replay"
    assert {text.split()[0] for text in shop.accounts.statements("source", before)} == {"SELECT", "SHOW"}


def test_two_migrations_keep_to_their_own_shares(shop):
    shop.source(TABLES)
    shop.plan()
    shop.configure(name="shop-2", select=["PROD.MART.B"])
    shop.plan()
    assert shared(shop, "LINEAGE_MIGRATE_SHOP$2__PROD") == {"PROD.MART.B", "PROD.RAW.BUYERS"}
    shop.configure(name="shop", select=["PROD.MART.A"])
    assert shop.plan().json["departed"] == ["PROD.MART.B", "PROD.RAW.BUYERS"]
    assert shared(shop) == {"PROD.MART.A", "PROD.RAW.SALES"}
    assert len(shared(shop, "LINEAGE_MIGRATE_SHOP$2__PROD")) == 2


def test_snapshots_are_reused_kept_for_one_more_plan_and_then_dropped(shop):
    shop.source(TABLES)
    shop.configure(snapshot=True)
    shop.plan()
    first = shared(shop)
    shop.plan()
    assert shared(shop) == first
    shop.source("DELETE FROM raw.sales WHERE id = 1")
    shop.plan()
    assert first < shared(shop)
    shop.plan()
    assert (len(shared(shop)), len(shared(shop) & first)) == (4, 3)
    shop.configure(exclude=["PROD.RAW.BUYERS"])
    shop.plan(status=1)
    assert len(shared(shop)) == len(shop.source("SHOW TABLES LIKE '%SNAPSHOT%' IN DATABASE PROD")) == 2


def test_a_write_that_commits_after_a_later_one_renews_the_snapshot(shop, monkeypatch):
    def without_last_altered(source, instant, version_of=snapshots.version_of):
        return version_of(source, instant)[1:]  # It need not move, since the later write began later.

    monkeypatch.setattr(snapshots, "version_of", without_last_altered)
    shop.configure(snapshot=True, select=["PROD.RAW.BUYERS"])
    job = shop.accounts.connect("source")
    shop.accounts.run("source", "BEGIN; UPDATE PROD.RAW.BUYERS SET town = 'Rome'", job)
    shop.source("INSERT INTO raw.buyers VALUES (10, 'Bern')")
    shop.migrate()
    shop.accounts.run("source", "COMMIT", job)
    shop.migrate()
    assert sorted(shop.target("SELECT DISTINCT town FROM DEV.RAW.BUYERS")) == [("Bern",), ("Rome",)]


def test_metadata_and_snapshots_can_have_their_own_database(shop):
    shop.source(TABLES)
    shop.configure(snapshot=True, source=shop.settings["source"] | {"metadata_database": "KEEP"})
    shop.migrate()
    shop.assert_same("MART.A", ["RAW.SALES"])
    assert shop.source("SHOW SCHEMAS LIKE 'LINEAGE_MIGRATE' IN DATABASE PROD") == []


def test_an_administrator_can_publish_from_the_emitted_script(shop):
    shop.source(TABLES)
    shop.configure(snapshot=True)
    shop.plan("--emit-sql", shop.folder / "publish.sql")
    assert shop.source("SHOW SHARES") == []
    shop.source((shop.folder / "publish.sql").read_text())
    shop.run()
    shop.assert_same("MART.B", ["RAW.BUYERS"])


def test_a_table_replaced_while_publishing_makes_it_plan_again(shop):
    shop.source(TABLES)
    shop.configure(snapshot=True)
    fault = shop.accounts.inject("hold_before", "source", pattern="^CREATE SCHEMA IF NOT EXISTS")
    with ThreadPoolExecutor() as pool:
        planning = pool.submit(shop.plan)
        fault.wait()
        shop.source("CREATE OR REPLACE TABLE a AS SELECT id + 1 id FROM raw.sales")
        fault.release()
        assert "Planning again" in planning.result().err
    assert shop.run()["MART.A"]["data"] == "identical"


@pytest.mark.parametrize("action", ["drop_before", "drop_after"])
def test_a_plan_cut_off_at_any_statement_is_whole_or_absent(shop, action):
    shop.source(TABLES)
    shop.configure(snapshot=True)
    writes = "^(CREATE|GRANT|ALTER|BEGIN|INSERT|DELETE|COMMIT|REVOKE|DROP)"
    sizes = {4}
    for cut in range(1 + (action == "drop_after") % STRIDE, 100, STRIDE):
        # Each round changes a table, so that there is a clone to make, grant, revoke and drop.
        shop.source(f"UPDATE raw.sales SET price = {cut}")
        shop.configure(name=f"cut{cut}")
        shop.plan()
        shop.source(f"UPDATE raw.sales SET price = -{cut}")
        shop.configure(select=["PROD.MART.A"])
        fault = shop.accounts.inject(action, "source", pattern=writes, tag="source", nth=cut)
        done = shop.plan(status=None)
        struck = fault.struck
        fault.release()
        plan = newest_plan(shop)
        sizes.add(len(plan.objects))
        share = f"LINEAGE_MIGRATE_CUT{cut}__PROD"
        assert {str(planned.shared) for planned in plan.objects.values()} <= shared(shop, share)
        shop.plan()
        assert len(shared(shop, share)) <= 3
        shop.configure(select=["PROD.MART.*"])
        if not struck:
            break
        assert done.status == 1
    assert sizes == {2, 4} and 12 < cut < 24 + STRIDE


def test_earlier_plans_go_when_they_hold_what_is_now_excluded(shop):
    shop.source(TABLES)
    shop.plan()
    shop.configure(exclude=["PROD.RAW.BUYERS"])
    shop.plan(status=1)
    shop.plan(status=1)
    stored = "SELECT {} FROM PROD.LINEAGE_MIGRATE.SHOP__{}"
    assert shop.source(stored.format("DISTINCT name", "STEPS")) == [("PROD.MART.A",)]
    assert shop.source(stored.format("COUNT(*)", "PLANS")) == [(2,)]


def test_the_share_narrows_when_show_stops_short(shop, monkeypatch):
    shop.source(TABLES)
    shop.plan()
    read = shares.read_shared
    monkeypatch.setattr(shares, "SHOW_LIMIT", 2)
    monkeypatch.setattr(shares, "read_shared", lambda *args: set(sorted(read(*args))[:2]))
    shop.configure(select=["PROD.MART.A"])
    shop.plan()
    assert shared(shop) == {"PROD.MART.A", "PROD.RAW.SALES"}
