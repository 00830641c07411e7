from tests.support.target import created, statuses


def test_a_changed_function_keeps_its_grants_and_rebuilds_its_callers(shop):
    shop.source("""
        CREATE FUNCTION raw.more(x NUMBER(8,2)) RETURNS NUMBER AS 'x + 1';
        CREATE FUNCTION raw.more(x VARCHAR) RETURNS VARCHAR AS $$x || '!'$$;
        CREATE TABLE t AS SELECT raw.more(id) AS n FROM raw.sales""")
    shop.migrate()
    assert set(statuses(shop.run()).values()) == {"unchanged"}
    shop.target("CREATE ROLE r; GRANT USAGE ON FUNCTION DEV.RAW.MORE(NUMBER) TO ROLE r")
    shop.source("""
        CREATE OR REPLACE FUNCTION raw.more(x NUMBER(8,2)) RETURNS NUMBER AS 'x + 2';
        CREATE OR REPLACE TABLE t AS SELECT raw.more(id) AS n FROM raw.sales""")
    assert statuses(shop.migrate()) == {"MORE": "built", "SALES": "unchanged", "T": "built"}
    assert "R" in [row[5] for row in shop.target("SHOW GRANTS ON FUNCTION DEV.RAW.MORE(NUMBER)")]
    shop.target("DROP FUNCTION DEV.RAW.MORE(NUMBER)")
    shop.verify(status=1)
    shop.run()
    assert shop.target("SELECT DEV.RAW.MORE(1)") == [(3,)]


def test_a_dynamic_table_is_refreshed_before_it_is_read(shop):
    shop.source("""
        CREATE DYNAMIC TABLE d TARGET_LAG = '1 hour' WAREHOUSE = COMPUTE_WH AS SELECT id FROM raw.sales;
        CREATE MATERIALIZED VIEW m AS SELECT id FROM raw.buyers;
        CREATE SECURE VIEW s AS SELECT id FROM m;
        CREATE TABLE t AS SELECT id FROM d""")
    shop.migrate()
    first = created(shop, "D")
    shop.source("""
        DELETE FROM raw.sales WHERE id = 1; ALTER DYNAMIC TABLE d REFRESH;
        INSERT OVERWRITE INTO t SELECT id FROM d""")
    done = shop.migrate()
    assert (done["MART.T"]["data"], done["MART.D"]["data"]) == ("identical", None)
    assert statuses(done)["S"] == "unchanged" and created(shop, "D") == first
    shop.target("DELETE FROM DEV.RAW.SALES WHERE id = 2")  # Snowflake may refresh it from this edit.
    assert statuses(shop.run())["D"] == "built"


def test_verify_sees_a_dynamic_table_that_a_partial_run_left_behind(shop):
    shop.source("CREATE DYNAMIC TABLE d TARGET_LAG = DOWNSTREAM WAREHOUSE = COMPUTE_WH AS SELECT id FROM raw.sales")
    shop.migrate()
    shop.source("DELETE FROM raw.sales WHERE id = 1")
    shop.plan()
    shop.run("--only", "PROD.RAW.SALES")
    assert "may be behind" in shop.verify(status=1)["MART.D"]["error"]
    shop.run()
    shop.verify()


def test_each_run_refreshes_a_dynamic_table_that_reads_the_clock(shop):
    dynamic = "TARGET_LAG = DOWNSTREAM WAREHOUSE = COMPUTE_WH AS SELECT id FROM"
    shop.source(f"""
        CREATE VIEW recent AS SELECT id FROM raw.sales WHERE id < DAY(CURRENT_DATE);
        CREATE DYNAMIC TABLE own {dynamic} raw.sales WHERE id < DAY(CURRENT_DATE);
        CREATE DYNAMIC TABLE by_a_view {dynamic} recent;
        CREATE DYNAMIC TABLE timeless {dynamic} raw.sales""")
    shop.migrate()
    done = statuses(shop.run())
    assert (done["OWN"], done["BY_A_VIEW"], done["TIMELESS"]) == ("built", "built", "unchanged")
    shop.verify()


def test_verify_sees_a_view_from_an_older_plan(shop):
    shop.source("CREATE VIEW v AS SELECT id FROM raw.sales")
    shop.migrate()
    shop.source("CREATE OR REPLACE VIEW v AS SELECT id FROM raw.sales WHERE id > 1")
    shop.plan()
    assert "older plan" in shop.verify(status=1)["MART.V"]["error"]


def test_a_view_whose_query_was_altered_in_place_is_edited(shop):
    shop.source("CREATE VIEW v AS SELECT id FROM raw.sales; CREATE VIEW w AS SELECT id FROM v")
    shop.migrate()
    shop.accounts.advance(10)
    shop.target("""COMMENT ON VIEW DEV.MART.W IS 'theirs';
        CREATE OR ALTER VIEW DEV.MART.V AS SELECT id FROM DEV.RAW.SALES WHERE id > 1""")
    checked = shop.verify(status=1)
    assert "another definition" in checked["MART.V"]["error"] and not checked["MART.W"]["error"]
    assert "keeps it as it was" in shop.run()["MART.V"]["warnings"][-1]
    assert shop.target("SELECT COUNT(*) FROM DEV.MART.W") == [(4,)]
    shop.verify()


def test_a_qualifier_in_a_string_keeps_its_table_when_the_map_swaps_two_names(shop):
    shop.configure(map={"PROD": "DEV", "PROD.RAW.T": "DEV.RAW.U", "PROD.RAW.U": "DEV.RAW.T"})
    shop.source("""CREATE TABLE raw.t AS SELECT 1 AS id, 1 AS n; CREATE TABLE raw.u AS SELECT 1 AS id, 5 AS n;
        CREATE VIEW v AS SELECT id FROM raw.t JOIN raw.u USING (id) WHERE IDENTIFIER('t.n') > 2""")
    shop.migrate()
    assert shop.target("SELECT * FROM DEV.MART.V") == []
