import pytest

SETUP = """
CREATE TABLE t AS SELECT id FROM raw.sales;
CREATE ROLE analyst; GRANT ROLE analyst TO USER demo; GRANT USAGE ON WAREHOUSE compute_wh TO ROLE analyst;
GRANT USAGE ON DATABASE prod TO ROLE analyst;
"""
OPEN = """
GRANT {0} USAGE ON {1} SCHEMAS IN DATABASE prod TO ROLE analyst;
GRANT {0} SELECT ON {1} TABLES IN DATABASE prod TO ROLE analyst;
"""


def held(shop):
    return [row[3] for row in shop.source("SHOW GRANTS TO ROLE analyst") if "LINEAGE_MIGRATE" in row[3]]


@pytest.mark.parametrize("by_script", [False, True])
def test_what_future_grants_give_is_revoked_before_any_clone(shop, by_script):
    shop.source(SETUP + OPEN.format("", "FUTURE"))
    shop.configure(snapshot=True)
    if by_script:
        shop.plan("--emit-sql", shop.folder / "publish.sql")
        shop.source((shop.folder / "publish.sql").read_text())
    else:
        shop.plan()
    sent = "\n".join(shop.accounts.statements("source"))
    assert sent.index("REVOKE ALL PRIVILEGES ON SCHEMA") < sent.index("TRANSIENT TABLE PROD.LINEAGE_MIGRATE")
    assert held(shop) == []


def test_a_later_grant_on_all_tables_is_revoked_by_the_next_plan(shop):
    shop.source(SETUP)
    shop.plan()
    shop.source(OPEN.format("", "ALL"))
    assert held(shop)
    shop.plan()
    assert held(shop) == []


@pytest.mark.parametrize(
    "grants", [OPEN.format("INHERITED", "ALL"), "GRANT OWNERSHIP ON FUTURE TABLES IN DATABASE prod TO ROLE analyst"]
)
def test_a_grant_that_cannot_be_revoked_needs_a_database_of_its_own(shop, grants):
    shop.source(SETUP + grants)
    assert "source.metadata_database" in shop.plan(status=2).err
    assert shop.source("SHOW SCHEMAS LIKE 'LINEAGE%' IN DATABASE PROD") == []
    shop.configure(source=shop.settings["source"] | {"metadata_database": "META"})
    shop.plan()
    assert held(shop) == []


READS_NEW_TABLES = "GRANT SELECT ON FUTURE TABLES IN DATABASE prod TO ROLE analyst;"
PARTNER = """
CREATE ROLE partner; GRANT CREATE TABLE ON SCHEMA prod.lineage_migrate TO ROLE partner;
GRANT USAGE ON SCHEMA prod.lineage_migrate TO ROLE partner WITH GRANT OPTION;
"""


def test_a_grant_of_all_on_the_schema_is_revoked_before_any_clone(shop):
    shop.source(SETUP + READS_NEW_TABLES)
    shop.configure(snapshot=True)
    shop.plan()
    shop.source("GRANT ALL ON ALL SCHEMAS IN DATABASE prod TO ROLE analyst; INSERT INTO t VALUES (9)")
    before = len(shop.accounts.statements("source"))
    shop.plan()
    sent = "\n".join(shop.accounts.statements("source")[before:])
    assert sent.index("REVOKE ALL PRIVILEGES ON SCHEMA") < sent.index("TRANSIENT TABLE PROD.LINEAGE_MIGRATE")
    assert held(shop) == []


def test_a_failed_plan_leaves_no_grant_on_its_clones(shop):
    shop.source(SETUP + READS_NEW_TABLES + "CREATE TABLE u AS SELECT * FROM raw.buyers")
    shop.configure(objects={"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}})
    shop.accounts.inject("error", "source", pattern="DROP COLUMN", times=50)
    shop.plan(status=1)
    assert held(shop) == []


def test_another_migrations_role_keeps_the_schema(shop):
    shop.source(SETUP + READS_NEW_TABLES)
    shop.plan()
    shop.source(PARTNER)
    shop.plan()
    assert {row[1] for row in shop.source("SHOW GRANTS TO ROLE partner")} == {"USAGE", "CREATE TABLE"}


@pytest.mark.parametrize(
    "grant",
    [
        READS_NEW_TABLES.replace("analyst", "partner"),
        READS_NEW_TABLES.replace("analyst", "public"),
        READS_NEW_TABLES + "GRANT ROLE analyst TO ROLE partner",
    ],
)
def test_no_clone_is_made_that_such_a_role_could_read(shop, grant):
    shop.source(SETUP)
    shop.plan()
    shop.source(PARTNER + grant)
    shop.configure(snapshot=True)
    assert "would let role PARTNER" in shop.plan(status=2).err
    assert not [sql for sql in shop.accounts.statements("source") if " CLONE " in sql]


def test_another_share_of_the_schema_stops_the_plan_until_it_is_revoked(shop):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    shop.plan()
    shop.source("""CREATE SHARE other; GRANT USAGE ON DATABASE prod TO SHARE other;
        GRANT USAGE ON SCHEMA prod.lineage_migrate TO SHARE other;
        GRANT SELECT ON ALL TABLES IN SCHEMA prod.lineage_migrate TO SHARE other""")
    message = shop.plan(status=2).err
    shop.source(message[message.index("REVOKE") : message.rindex(";")])
    shop.plan()
