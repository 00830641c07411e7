import re

import pytest

from airflow_lineage_migrate.planner.publish import shares
from airflow_lineage_migrate.sandbox.statements import show as sandbox_show
from tests.support.roles import use_new_roles
from tests.support.target import SHARE


def test_business_critical_shares_downward_only_when_the_file_says_so(make_shop):
    shop = make_shop(edition="business-critical")
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    assert "source.share_restrictions: false" in shop.plan(status=1).err
    shop.source(f"DROP SCHEMA PROD.LINEAGE_MIGRATE; DROP SHARE {SHARE}")
    shop.configure(source=shop.settings["source"] | {"share_restrictions": False})
    use_new_roles(shop)
    shop.accounts.inject("error", "source", pattern="^ALTER SHARE")
    shop.plan(status=1)  # It leaves a share that no plan vouches for.
    shop.migrate()
    assert shop.migrate()["MART.T"]["status"] == "unchanged"


def test_the_share_narrows_when_show_fails_for_its_length(make_shop, monkeypatch):
    shop = make_shop(long_show_fails=True)
    shop.source(";".join(f"CREATE TABLE t{n} (id NUMBER)" for n in range(12)))
    shop.plan()
    shop.configure(select=["PROD.MART.T0"])
    with monkeypatch.context() as patch:
        patch.setattr(shares, "SHOW_LIMIT", 10)
        patch.setattr(sandbox_show, "_grants", _limited(sandbox_show, 10))
        shop.plan()
    granted = {row[3] for row in shop.source(f"SHOW GRANTS TO SHARE {SHARE}")}
    assert {name for name in granted if name.startswith("PROD.MART.")} == {"PROD.MART.T0"}


def tables_in(shop, database):
    return [
        row[3] for row in shop.source(f"SHOW GRANTS TO SHARE LINEAGE_MIGRATE_SHOP__{database}") if row[2] == "TABLE"
    ]


def test_a_database_that_leaves_the_map_is_unshared_though_a_plan_failed(shop):
    shop.source("CREATE DATABASE FAR; CREATE TABLE t (id NUMBER)")
    shop.configure(map={"PROD": "DEV", "FAR": "NEAR"}, select=["PROD.RAW.*", "FAR.*"])
    shop.plan()
    shop.configure(map={"PROD": "DEV"}, select=["PROD.RAW.*"])
    shop.accounts.inject("error", "source", pattern="^REVOKE SELECT")
    shop.plan(status=1)
    shop.plan()
    assert tables_in(shop, "FAR") == []


def test_a_former_metadata_database_is_unshared(shop):
    for database in ("OLD", "NEW"):
        source = shop.settings["source"] | {"metadata_database": database}
        shop.configure(select=["PROD.RAW.BUYERS"], snapshot=True, source=source)
        shop.plan()
    assert tables_in(shop, "OLD") == []


def test_a_new_target_account_is_let_in_only_when_its_plan_is_published(shop):
    shop.configure(select=["PROD.RAW.*"])
    shop.plan()
    plans = "PROD.LINEAGE_MIGRATE.SHOP__PLANS"
    shop.source(f"UPDATE {plans} SET detail = REPLACE(detail, 'SANDBOX.IMSDLC', 'SANDBOX.FORMER')")
    shop.configure(select=["PROD.RAW.SALES"])
    shop.accounts.inject("error", "source", pattern=f"^INSERT INTO {plans}")
    shop.plan(status=1)
    assert shop.target("SHOW SHARES") == []
    shop.migrate()


def _limited(module, rows):
    """SHOW GRANTS with a lower limit than the other listings have."""
    stock = module._grants

    def grants(statement):
        module.MOST_ROWS, before = rows, module.MOST_ROWS
        try:
            return stock(statement)
        finally:
            module.MOST_ROWS = before

    return grants


@pytest.mark.parametrize("snapshot", [False, True])
def test_the_share_is_made_again_after_its_database_was_swapped(shop, snapshot):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.buyers")
    shop.configure(snapshot=snapshot)
    shop.migrate()
    shop.source("""CREATE DATABASE green CLONE prod; INSERT INTO green.raw.buyers VALUES (10, 'Rome');
        CREATE OR REPLACE TABLE green.mart.t AS SELECT id FROM green.raw.buyers; ALTER DATABASE green SWAP WITH prod""")
    shop.target(re.search("DROP DATABASE [^;]+", shop.migrate(status=2).err)[0])
    shop.run()
    assert shop.target("SELECT COUNT(*) FROM DEV.MART.T") == [(4,)]
    shop.source("DROP DATABASE green")
    shop.verify()
