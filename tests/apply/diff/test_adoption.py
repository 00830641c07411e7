from tests.support.roles import ROLE, use_new_roles
from tests.support.target import created, sent, statuses, writes

MODELS = """
    CREATE OR REPLACE TABLE a AS SELECT id, price, CURRENT_TIMESTAMP() AS loaded_at FROM raw.sales;
    CREATE OR REPLACE VIEW v AS SELECT id FROM a WHERE price > 5;
    CREATE OR REPLACE FUNCTION twice(n NUMBER) RETURNS NUMBER AS 'n * 2';
    CREATE OR REPLACE SEQUENCE ids;
"""
SELECT = ["PROD.MART.*", "PROD.MART.IDS"]
BELOW = "CREATE OR REPLACE TABLE b AS SELECT twice(id) AS id FROM v; CREATE OR REPLACE TABLE c AS SELECT id FROM a"


def test_what_is_re_created_as_it_was_built_is_the_migrations_again(shop):
    shop.source(f"{MODELS} {BELOW}; SELECT ids.NEXTVAL FROM raw.sales")
    shop.configure(on_target_edit="fail", select=SELECT)
    shop.migrate()
    shop.target(f"USE SCHEMA DEV.MART; {MODELS} CREATE OR REPLACE TRANSIENT TABLE b AS SELECT twice(id) AS id FROM v")
    assert {name.name for name, item in shop.verify(status=1).objects.items() if item["error"]} == {"C", "IDS"}
    done = shop.run()
    assert statuses(done) == dict.fromkeys(("SALES", "A", "V", "TWICE", "B"), "unchanged") | {
        "C": "built",
        "IDS": "built",
    }
    assert shop.target("SELECT ids.NEXTVAL")[0][0] > 4
    with sent(shop) as statements:
        shop.run()
    assert all("RUN_LOG" in text for text in writes(statements))

    # The source moves on, in its rows and in a definition, while the target's people run last night's models.
    shop.target(MODELS)
    theirs = created(shop, "A")
    shop.source(f"INSERT INTO raw.sales VALUES (5, 7, 9, 'new'); {MODELS.replace('> 5', '> 4')} {BELOW}")
    assert not any(item["kept_edit"] for item in shop.migrate().objects.values())
    assert created(shop, "A") == theirs
    for name in ("MART.A", "MART.V", "MART.B", "MART.C"):
        shop.assert_same(name, left_out=["LOADED_AT"])


def test_on_target_edit_decides_about_what_is_re_created_otherwise(shop):
    shop.source(f"{MODELS} {BELOW}; CREATE TABLE d AS SELECT id FROM raw.buyers; CREATE TABLE e AS SELECT id FROM d")
    shop.configure(select=SELECT)
    shop.migrate()
    shop.target("""
        USE SCHEMA DEV.MART;
        CREATE OR REPLACE TABLE a AS SELECT id, price, CURRENT_TIMESTAMP() AS loaded_at FROM raw.sales;
        UPDATE a SET price = 0;
        CREATE OR REPLACE TABLE d (id NUMBER NOT NULL) AS SELECT id FROM raw.buyers;
        CREATE OR REPLACE VIEW v AS SELECT id FROM a WHERE price < 5;
        CREATE OR REPLACE FUNCTION twice(n NUMBER) RETURNS NUMBER AS 'n + 2';
        CREATE OR REPLACE SEQUENCE ids INCREMENT = 7;
        DROP TABLE e; CREATE VIEW e AS SELECT 'mine' AS id""")
    edited = ["MART.A", "MART.D", "MART.TWICE", "MART.V", "MART.E", "MART.IDS"]
    shop.configure(on_target_edit="fail")
    for done in (shop.run("--force", status=1), shop.verify(status=1)):
        assert all("re-created on the target" in done[name]["error"] for name in edited)
    shop.configure(on_target_edit="keep")
    for done in (shop.run(), shop.run(), shop.verify()):
        assert set(statuses(done).values()) == {"unchanged"}
        assert all("It is kept" in done[name]["warnings"][0] for name in edited)
        assert "no edge from DEV.MART.A" in done["MART.C"]["warnings"][0]
    shop.configure(on_target_edit="overwrite")
    done = shop.run()
    kept = {name: shop.target(f"SELECT * FROM {done[name]['kept_edit']} ORDER BY 1")[0] for name in edited}
    assert (kept["MART.A"][:2], kept["MART.E"]) == ((1, 0), ("mine",)) and "n + 2" in kept["MART.TWICE"][0]
    assert "increment by 7" in kept["MART.IDS"][0]
    assert "increment by 1" in shop.target("SELECT GET_DDL('SEQUENCE', 'DEV.MART.IDS')")[0][0]
    for name in ("MART.A", "MART.V", "MART.B", "MART.C", "MART.D", "MART.E"):
        shop.assert_same(name, left_out=["LOADED_AT"])


def test_a_table_that_another_role_re_created(shop):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    use_new_roles(shop)
    shop.migrate()
    shop.target(f"""
        CREATE ROLE dbt; GRANT ROLE dbt TO USER demo; GRANT ROLE {ROLE} TO ROLE dbt;
        USE ROLE dbt; CREATE OR REPLACE TABLE DEV.MART.T AS SELECT 99 AS id; USE ROLE ACCOUNTADMIN""")
    assert "Another role has re-created it" in shop.run(status=1)["MART.T"]["error"]
    shop.target(f"GRANT SELECT ON TABLE DEV.MART.T TO ROLE {ROLE}")
    assert "GRANT OWNERSHIP ON TABLE DEV.MART.T TO ROLE MIGRATOR" in shop.run(status=1)["MART.T"]["error"]
    shop.target(f"""
        REVOKE ROLE {ROLE} FROM ROLE dbt; GRANT ROLE dbt TO ROLE {ROLE};
        GRANT USAGE ON WAREHOUSE COMPUTE_WH TO ROLE dbt;
        GRANT USAGE ON DATABASE DEV TO ROLE dbt; GRANT USAGE ON SCHEMA DEV.MART TO ROLE dbt""")
    kept = shop.run()["MART.T"]["kept_edit"]
    shop.assert_same("MART.T")
    assert shop.target(f"USE ROLE dbt; SELECT id FROM {kept}") == [(99,)]


def test_a_column_that_is_added_to_a_table_which_was_taken_back_has_the_sources_collation(shop):
    shop.target("ALTER ACCOUNT SET DEFAULT_DDL_COLLATION = 'en-ci'")
    shop.source("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)")
    shop.migrate()
    shop.target("CREATE OR REPLACE TABLE dev.mart.t (id INT); INSERT INTO dev.mart.t VALUES (1)")
    shop.migrate()
    shop.source("ALTER TABLE t ADD COLUMN code VARCHAR; UPDATE t SET code = 'a'")
    shop.migrate()
    assert shop.target("SELECT code = 'a', code = 'A' FROM dev.mart.t") == [(True, False)]
