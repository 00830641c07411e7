"""Histories that must come out the same on the target. Each builds MART.T, and names its upstream tables."""

import pytest

SALES, BOTH = ["RAW.SALES"], ["RAW.SALES", "RAW.BUYERS"]
T = "CREATE TABLE t (id NUMBER, price NUMBER(8,2));"
LOAD = "INSERT INTO t SELECT id, price FROM raw.sales"
VIRTUAL = "CREATE TABLE raw.v (id NUMBER, twice NUMBER AS (id * 2)); INSERT INTO raw.v (id) VALUES (1);"

HISTORIES = {
    "reloads": (f"{T} {LOAD}; TRUNCATE t; {LOAD}; DELETE FROM t; {LOAD}; {LOAD} WHERE id = 1", SALES),
    "overwrite": (f"{T} {LOAD}; INSERT OVERWRITE INTO t SELECT id, price * 2 FROM raw.sales;", SALES),
    "overwrite from itself": (f"{T} {LOAD}; {LOAD}; INSERT OVERWRITE INTO t SELECT DISTINCT * FROM t", None),
    "replaced from itself": (f"{T} {LOAD}; {LOAD}; CREATE OR REPLACE TABLE t AS SELECT DISTINCT * FROM t", None),
    "refilled through a work table": (
        f"{T} {LOAD}; CREATE TEMP TABLE w AS SELECT * FROM t WHERE id > 1; TRUNCATE t;"
        "INSERT INTO t SELECT * FROM w; DROP TABLE w",
        None,
    ),
    "rolled back": (f"{T} {LOAD}; BEGIN; TRUNCATE t; {LOAD} WHERE id = 1; ROLLBACK", SALES),
    "committed by DDL": (f"{T} BEGIN; {LOAD}; CREATE TABLE raw.other (a NUMBER); ROLLBACK", SALES),
    "autocommit off": (
        f"{T} ALTER SESSION SET AUTOCOMMIT = FALSE; {LOAD}; COMMIT; {LOAD}; ROLLBACK; ALTER SESSION UNSET AUTOCOMMIT",
        SALES,
    ),
    "if not exists": (f"{T} {LOAD}; CREATE TABLE IF NOT EXISTS t AS SELECT id, id price FROM raw.buyers", SALES),
    "clone": ("CREATE TABLE t CLONE raw.sales; DELETE FROM t WHERE id = 1", SALES),
    "like": ("CREATE TABLE t LIKE raw.sales; INSERT INTO t SELECT * FROM raw.sales", SALES),
    "typed CTAS": ("CREATE TABLE t (a NUMBER(5,0), b VARCHAR) AS (SELECT price, state FROM raw.sales);", SALES),
    "transient work table": (
        "CREATE TRANSIENT TABLE w AS SELECT id FROM raw.sales; CREATE TABLE t AS SELECT w.id FROM w; DROP TABLE w",
        None,
    ),
    "work table with a default, updated": (
        """CREATE TEMP TABLE w (id NUMBER PRIMARY KEY, n NUMBER DEFAULT 5, town VARCHAR);
        INSERT INTO w (id) SELECT buyer_id FROM raw.sales;
        UPDATE w SET town = b.town FROM raw.buyers b WHERE b.id = w.id;
        CREATE TABLE t AS SELECT * FROM w; DROP TABLE w""",
        BOTH,
    ),
    "a temporary table hides a permanent one": (
        """CREATE TEMP TABLE raw.buyers AS SELECT id FROM raw.sales; CREATE TABLE t AS SELECT * FROM raw.buyers;
        DROP TABLE raw.buyers""",
        SALES,
    ),
    "work view": (
        f"""{T} CREATE VIEW tmp AS SELECT id, price FROM raw.sales;
        MERGE INTO t USING tmp ON t.id = tmp.id WHEN NOT MATCHED THEN INSERT VALUES (tmp.id, tmp.price);
        DROP VIEW tmp""",
        None,
    ),
    "insert all into itself twice and elsewhere": (
        f"""{T} CREATE TABLE raw.other (a NUMBER);
        INSERT ALL INTO t INTO raw.other VALUES (id) INTO t (id) VALUES (id) SELECT id, price FROM raw.sales""",
        SALES,
    ),
    "swapped": (f"{T} CREATE TABLE n AS SELECT id FROM raw.buyers; ALTER TABLE n SWAP WITH t; DROP TABLE n", None),
    "schemas swapped": (
        f"""{T} CREATE SCHEMA PROD.NEXT; CREATE TABLE t AS SELECT id FROM raw.buyers;
        ALTER SCHEMA PROD.NEXT SWAP WITH PROD.MART; DROP SCHEMA PROD.NEXT""",
        ["RAW.BUYERS"],
    ),
    "schema cloned": (
        """CREATE SCHEMA PROD.NEXT; CREATE TABLE t AS SELECT id FROM raw.sales;
        CREATE OR REPLACE SCHEMA PROD.MART CLONE PROD.NEXT""",
        ["NEXT.T"],
    ),
    "updated before an unrelated column came": (
        f"{T} {LOAD}; UPDATE t SET price = id; ALTER TABLE t ADD COLUMN n NUMBER",
        SALES,
    ),
    "default dropped": (
        """CREATE TABLE t (id NUMBER, n NUMBER DEFAULT 3); INSERT INTO t (id) SELECT id FROM raw.sales;
        ALTER TABLE t ALTER COLUMN n DROP DEFAULT; INSERT INTO t (id) SELECT id FROM raw.sales""",
        SALES,
    ),
    "input renamed": (
        "CREATE TABLE t AS SELECT sales.id FROM raw.sales; ALTER TABLE raw.sales RENAME TO raw.sold",
        ["RAW.SOLD"],
    ),
    "created or altered": (f"{T} {LOAD}; CREATE OR ALTER TABLE t (id NUMBER, n NUMBER)", SALES),
    "schema undropped": (f"{T} {LOAD}; DROP SCHEMA mart; UNDROP SCHEMA mart", SALES),
    "rolled back by a failing procedure": (
        f"""{T} {LOAD}; CREATE PROCEDURE p() RETURNS NUMBER LANGUAGE SQL AS $$
        BEGIN BEGIN TRANSACTION; DELETE FROM t; RETURN 1; END $$;
        EXECUTE IMMEDIATE $$ BEGIN CALL p(); EXCEPTION WHEN OTHER THEN RETURN 0; END $$; {LOAD}; COMMIT""",
        SALES,
    ),
    "dropped and undropped": (f"{T} {LOAD}; DROP TABLE t; UNDROP TABLE t", SALES),
    "found in PUBLIC": (
        "CREATE TABLE public.p AS SELECT id FROM raw.sales; CREATE TABLE t AS SELECT id FROM p",
        ["PUBLIC.P"],
    ),
    "own column added and renamed": (
        f"""{T} {LOAD}; ALTER TABLE t ADD COLUMN n NUMBER DEFAULT 3; ALTER TABLE t RENAME COLUMN price TO cost;
        INSERT INTO t SELECT id, price, buyer_id FROM raw.sales""",
        SALES,
    ),
    "own column dropped": (f"{T} {LOAD}; ALTER TABLE t DROP COLUMN id; INSERT INTO t SELECT id FROM raw.buyers", BOTH),
    "own column updated, then renamed": (
        f"""{T} {LOAD}; UPDATE t SET price = 0 WHERE price > 10; ALTER TABLE t RENAME COLUMN price TO cost;
        ALTER TABLE t ADD COLUMN town VARCHAR; UPDATE t SET town = b.town FROM raw.buyers b WHERE b.id = t.id + 6""",
        BOTH,
    ),
    "input's columns changed": (
        """CREATE TABLE t AS SELECT * FROM raw.sales WHERE raw.sales.price > 5;
        ALTER TABLE raw.sales ADD COLUMN note VARCHAR; ALTER TABLE raw.sales RENAME COLUMN price TO cost""",
        SALES,
    ),
    "variables": (
        """SET (least, place) = (5, 'RAW'); SET name = $place || '.SALES'; SET top = (SELECT MAX(id) FROM raw.buyers);
        CREATE TABLE t AS SELECT id FROM IDENTIFIER($name) WHERE price > $least AND buyer_id < $top; SET least = 99""",
        SALES,
    ),
    "watermark in a variable": (
        f"""{T} {LOAD}; SET mark = (SELECT MAX(id) FROM t); DELETE FROM t WHERE id >= $mark;
        {LOAD} WHERE id >= $mark""",
        SALES,
    ),
    "column added if missing": (
        f"""{T} {LOAD}; ALTER TABLE t ADD COLUMN IF NOT EXISTS price NUMBER; ALTER TABLE t DROP COLUMN IF EXISTS n;
        ALTER TABLE t ADD COLUMN IF NOT EXISTS n NUMBER""",
        SALES,
    ),
    "table named by a variable": (
        f"{T} SET goal = CONCAT(CURRENT_DATABASE(), '.MART.T');"
        "INSERT INTO IDENTIFIER($goal) SELECT id, price FROM raw.sales",
        SALES,
    ),
    "the session's place and time zone": (
        """ALTER SESSION SET TIMEZONE = 'Asia/Tokyo';
        CREATE TABLE t AS SELECT id, CURRENT_DATABASE() db, '2026-01-01 08:00'::TIMESTAMP_LTZ moment FROM raw.sales""",
        SALES,
    ),
    "task": (f"{T} CREATE TASK k WAREHOUSE = COMPUTE_WH AS {LOAD}; EXECUTE TASK k", SALES),
    "functions": (
        """CREATE FUNCTION mart.safe_divide(a NUMBER, b NUMBER) RETURNS NUMBER
          AS 'a + b + (SELECT COUNT(*) FROM raw.buyers)';
        CREATE TABLE t AS SELECT safe_divide(id, 2) AS n FROM raw.sales""",
        None,
    ),
    "arithmetic in a variable": (
        "SET k = 1 + 1; CREATE TABLE t AS SELECT id, GETVARIABLE('K') k FROM raw.sales ORDER BY id LIMIT $k",
        SALES,
    ),
    "own column widened, then renamed": (
        """CREATE TABLE t (s VARCHAR(4)); INSERT INTO t SELECT state FROM raw.sales;
        ALTER TABLE t ALTER COLUMN s SET DATA TYPE VARCHAR(9); UPDATE t SET s = s || ' late';
        ALTER TABLE t RENAME COLUMN s TO u""",
        SALES,
    ),
    "work table widened": (
        """CREATE TEMP TABLE w (s VARCHAR(4)); ALTER TABLE w MODIFY s VARCHAR(9);
        INSERT INTO w SELECT state || ' late' FROM raw.sales; CREATE TABLE t AS SELECT * FROM w; DROP TABLE w""",
        SALES,
    ),
    "work table like itself, before a column came": (
        f"""{T} CREATE TEMP TABLE w LIKE t; INSERT INTO w SELECT id, price FROM raw.sales;
        INSERT INTO t SELECT * FROM w; DROP TABLE w; ALTER TABLE t ADD COLUMN n NUMBER""",
        SALES,
    ),
    "work table like an input, before a column came": (
        """CREATE TEMP TABLE w LIKE raw.buyers; INSERT INTO w SELECT id, state FROM raw.sales;
        CREATE TABLE t AS SELECT * FROM w; DROP TABLE w; ALTER TABLE raw.buyers ADD COLUMN n NUMBER""",
        SALES,
    ),
    "work view over a refilled table": (
        """CREATE TEMP TABLE w (id NUMBER); CREATE TEMP VIEW v AS SELECT id FROM w;
        INSERT INTO w SELECT id FROM raw.sales; CREATE TABLE t AS SELECT * FROM v;
        INSERT OVERWRITE INTO w SELECT id FROM raw.buyers; INSERT INTO t SELECT * FROM v; DROP VIEW v; DROP TABLE w""",
        BOTH,
    ),
    "excluded column dropped": (
        "CREATE TABLE t AS SELECT * EXCLUDE state FROM raw.sales; ALTER TABLE raw.sales DROP COLUMN state",
        SALES,
    ),
    "columns by position": (
        "CREATE TABLE t AS SELECT $1 a, $4 b FROM raw.sales; ALTER TABLE raw.sales DROP COLUMN buyer_id",
        SALES,
    ),
    "pivot groups by the columns of its day": (
        """CREATE TABLE t AS SELECT oslo FROM raw.buyers PIVOT (SUM(id) FOR town IN ('Oslo')) p (oslo);
        ALTER TABLE raw.buyers ADD COLUMN n NUMBER; UPDATE raw.buyers SET n = id""",
        ["RAW.BUYERS"],
    ),
    "clone with a virtual column": (
        f"""{VIRTUAL} CREATE TABLE t CLONE raw.v; ALTER TABLE raw.v ADD COLUMN later NUMBER AS (id * 3)""",
        ["RAW.V"],
    ),
    "star over a virtual column": (
        f"{VIRTUAL} CREATE TABLE t AS SELECT * FROM raw.v; ALTER TABLE raw.v ADD COLUMN n NUMBER",
        ["RAW.V"],
    ),
}


@pytest.mark.parametrize("title", HISTORIES)
def test_rows_and_lineage_come_out_the_same(shop, title):
    history, upstream = HISTORIES[title]
    shop.source(history)
    assert shop.plan()["MART.T"]["action"] == "replay"
    outcome = shop.run()["MART.T"]
    assert (outcome["data"], outcome["lineage"]) == ("identical", "equal")
    shop.assert_same("MART.T", upstream)


def test_binds_are_filled_in(shop):
    cursor = shop.accounts.connect("source", paramstyle="qmark").cursor()
    cursor.execute("CREATE TABLE PROD.MART.T (id NUMBER)")
    cursor.execute("INSERT INTO PROD.MART.T SELECT id FROM PROD.RAW.SALES WHERE state = ? AND id > ?", ("sent", 1))
    shop.migrate()
    assert shop.target("SELECT id FROM DEV.MART.T") == [(3,)]


def test_a_write_still_open_in_another_session_does_not_count(shop):
    shop.source(f"{T} {LOAD}")
    other = shop.accounts.connect("source", database="PROD", schema="MART")
    shop.accounts.run("source", f"BEGIN; {LOAD}", other)
    assert len(shop.plan()["MART.T"]["statements"]) == 1


def test_statements_sent_together_count_once(shop):
    connection = shop.accounts.connect("source", database="PROD", schema="MART")
    connection.cursor().execute(f"{T} {LOAD}; {LOAD}", num_statements=3)
    shop.migrate()
    shop.assert_same("MART.T", SALES)


def test_a_semi_structured_bind_is_replayed_as_json(shop):
    shop.source("""CREATE TABLE t (id INT, rate INT); CREATE PROCEDURE p() RETURNS INT LANGUAGE SQL AS $$ BEGIN
        LET states ARRAY := ARRAY_CONSTRUCT('sent', 'paid'); LET rates VARIANT := PARSE_JSON('{"rate": 2}');
        INSERT INTO t SELECT id, GET(:rates, 'rate') FROM raw.sales WHERE ARRAY_CONTAINS(state::VARIANT, :states);
        RETURN 1; END $$; CALL p()""")
    table = shop.migrate()["MART.T"]
    assert (table["data"], table["rows"]) == ("identical", 2)
