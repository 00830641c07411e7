"""A stamp is not compared, so nothing may pass on the strength of one that is not the source's."""

import re

import pytest

DAY = 86_400
SNAPSHOT = "CREATE OR REPLACE TABLE snap AS SELECT id, town, CURRENT_DATE AS day FROM raw.buyers;"
MERGE = """MERGE INTO known t USING raw.buyers b ON t.id = b.id
    WHEN NOT MATCHED THEN INSERT VALUES (b.id, b.town, SYSDATE());"""
AS_OF = "SELECT o.id, town FROM raw.orders o LEFT JOIN known k ON k.id = buyer AND placed >= since"


def assert_same_rows(shop, name):
    query = "SELECT * FROM {}.MART." + name + " ORDER BY 1"
    assert shop.target(query.format("DEV")) == shop.source(query.format("PROD"))


def merge_nightly(shop, between=""):
    shop.source("""CREATE TABLE raw.orders (id NUMBER, buyer NUMBER, placed TIMESTAMP_NTZ);
        CREATE TABLE known (id NUMBER, town VARCHAR, since TIMESTAMP_NTZ)""")
    for night in range(4):
        shop.source(between.format(night + 20) + MERGE)
        shop.accounts.advance(3600)
        shop.source(f"INSERT INTO raw.orders SELECT {night}, 7, SYSDATE()")
        shop.accounts.advance(DAY - 3600)


def test_a_history_is_not_shortened_if_its_stamps_are_read(shop):
    merge_nightly(shop)
    shop.source(f"CREATE VIEW v AS {AS_OF}")
    assert not shop.migrate()["MART.V"]["warnings"]
    assert_same_rows(shop, "v")


def test_stamps_that_no_replay_can_give_warn_a_view_and_excuse_no_table(shop):
    merge_nightly(shop, between="INSERT INTO raw.buyers VALUES ({}, 'Rome');")
    shop.source(f"""CREATE VIEW v AS {AS_OF}; CREATE TABLE t AS SELECT * FROM v;
        CREATE VIEW shown AS SELECT * FROM known WHERE since IS NOT NULL;
        INSERT INTO raw.orders SELECT 9, 7, SYSDATE()""")
    done = shop.migrate(status=1)
    assert "depends on the values in PROD.MART.KNOWN.SINCE" in " ".join(done["MART.V"]["warnings"])
    assert done["MART.T"]["data"] == "differs" and "KNOWN.SINCE" in done["MART.T"]["error"]
    assert not done["MART.SHOWN"]["warnings"]


@pytest.mark.parametrize(
    "reader",
    [
        "VIEW r AS SELECT id FROM snap WHERE day = CURRENT_DATE",
        "VIEW r AS SELECT id, IFF(day = CURRENT_DATE, town, '') AS town FROM relay",
        "VIEW r AS SELECT id, IFF(day = CURRENT_DATE, day, NULL) AS day FROM snap",
        "FUNCTION f() RETURNS DATE AS 'SELECT MAX(day) FROM snap'; "
        "CREATE OR REPLACE VIEW r AS SELECT id FROM raw.buyers WHERE mart.f() = CURRENT_DATE",
        "FUNCTION f() RETURNS TABLE (id NUMBER, day DATE) AS 'SELECT id, day FROM snap'; "
        "CREATE OR REPLACE VIEW r AS SELECT id FROM TABLE(mart.f()) WHERE day = CURRENT_DATE",
        "TABLE r AS SELECT id FROM relay WHERE day = CURRENT_DATE",
    ],
)
def test_stamps_that_are_read_are_brought_up_to_date(shop, reader):
    for _ in range(2):
        shop.source(f"{SNAPSHOT} CREATE OR REPLACE TABLE relay AS SELECT * FROM snap; CREATE OR REPLACE {reader}")
        shop.migrate()
        assert_same_rows(shop, "r")
        shop.accounts.advance(DAY)


def test_kept_stamps_are_brought_up_to_date_for_a_new_reader(shop):
    shop.source(SNAPSHOT)
    shop.migrate()
    shop.accounts.advance(DAY)
    shop.source(SNAPSHOT)
    assert shop.migrate()["MART.SNAP"]["status"] == "unchanged"
    shop.source("CREATE VIEW r AS SELECT id FROM snap WHERE day = CURRENT_DATE")
    shop.migrate()
    assert_same_rows(shop, "r")


def test_stamps_that_had_to_be_kept_excuse_no_table(shop):
    load = (
        SNAPSHOT
        + """CREATE OR REPLACE TABLE t AS SELECT s.id, town FROM raw.sales s
        LEFT JOIN snap ON snap.id = buyer_id AND day = CURRENT_DATE;"""
    )
    shop.source(load)
    shop.migrate()
    shop.accounts.advance(DAY)
    shop.source(f"INSERT INTO raw.sales (id) VALUES (5); {load} INSERT INTO raw.buyers VALUES (1, 'Rome')")
    assert "stamps of an earlier load" in shop.migrate(status=1)["MART.T"]["error"]


@pytest.mark.parametrize(
    ("test", "warns"),
    [
        ("sk = 2", True),
        ("sk BETWEEN 1 AND 9", True),
        ("sk > 0", False),
        ("CASE sk WHEN 1 THEN TRUE END", True),
        ("DECODE(sk, 1, TRUE)", True),
        ("sk = '2'::INT", True),
        ("MOD(HASH(sk), 2) = 0", True),
        ("sk IN (SELECT * FROM VALUES (2))", True),
        ("COALESCE(sk, 1) IN (SELECT sk FROM t)", True),
        ("COALESCE(sk, -1) <> -1", False),
        ("sk IS NOT NULL QUALIFY ROW_NUMBER() OVER (PARTITION BY sk ORDER BY town) = 1", False),
        ("TRUE GROUP BY town, sk HAVING COUNT(DISTINCT sk) = 1", False),
        ("sk = (SELECT MAX(sk) FROM t)", True),
        ("sk IN (SELECT sk FROM t)", False),
        ("TRUE ORDER BY sk LIMIT 1", True),
    ],
)
def test_a_view_that_looks_up_a_generated_key_gets_a_warning(shop, test, warns):
    shop.source(f"""CREATE TABLE t (sk NUMBER AUTOINCREMENT, town VARCHAR);
        INSERT INTO t (town) SELECT town FROM raw.buyers; CREATE VIEW v AS SELECT town FROM t WHERE {test}""")
    assert ("PROD.MART.T.SK" in " ".join(shop.plan("--dry-run")["MART.V"]["warnings"])) == warns


@pytest.mark.parametrize("batch", ["$batch", "MD5(SYSDATE()::VARCHAR)"])
def test_a_batch_key_that_a_replay_gives_to_other_rows_warns_its_readers(shop, batch):
    shop.source("CREATE SEQUENCE batches; CREATE TABLE t (id NUMBER, batch VARCHAR)")
    for night in range(2):
        shop.source(f"""INSERT INTO raw.buyers (id) VALUES ({night}); SET batch = (SELECT batches.NEXTVAL);
            INSERT INTO t SELECT id, {batch} FROM raw.buyers WHERE id NOT IN (SELECT id FROM t)""")
    shop.source("""CREATE VIEW v AS SELECT COUNT(*) AS n FROM t GROUP BY batch;
        CREATE FUNCTION f() RETURNS NUMBER AS 'SELECT COUNT(DISTINCT batch) FROM t';
        CREATE VIEW w AS SELECT mart.f() n""")
    plan = shop.plan("--dry-run")
    assert all("PROD.MART.T.BATCH" in " ".join(plan[name]["warnings"]) for name in ("MART.V", "MART.W"))


def test_keys_whose_order_is_read_are_generated_again(shop):
    shop.source("""CREATE TABLE board (place NUMBER AUTOINCREMENT ORDER, id NUMBER);
        CREATE VIEW best AS SELECT id FROM board ORDER BY place LIMIT 1""")
    for order in ("id", "id DESC"):
        shop.source(f"INSERT OVERWRITE INTO board (id) SELECT id FROM raw.sales ORDER BY {order}")
        shop.migrate()
        assert_same_rows(shop, "best")


def test_two_tables_that_hash_the_day_still_join(shop):
    keyed = "CREATE OR REPLACE TABLE {} AS SELECT MD5(id || '-' || CURRENT_DATE) AS k, {} FROM raw.{};"
    for _ in range(2):
        shop.source("UPDATE raw.sales SET id = buyer_id, price = price + 1;" + keyed.format("a", "town", "buyers"))
        shop.source(
            keyed.format("b", "price", "sales")
            + "CREATE OR REPLACE VIEW r AS SELECT price, town FROM a JOIN b USING (k)"
        )
        shop.migrate()
        assert_same_rows(shop, "r")
        shop.accounts.advance(DAY)


def test_a_new_constant_in_a_stamp_reaches_the_target(shop):
    load = "CREATE OR REPLACE TABLE t AS SELECT id, '{}-' || TO_CHAR(CURRENT_DATE, 'YYYY') AS label FROM raw.buyers"
    for word, status in (("DRAFT", "built"), ("V1", "built"), ("V2", "built"), ("V2", "unchanged")):
        shop.source(load.format(word))
        assert shop.migrate()["MART.T"]["status"] == status
    assert_same_rows(shop, "t")


def test_a_column_that_was_replaced_behind_a_view_between_two_loads_is_no_staleness(shop):
    shop.source("""CREATE TABLE raw.i (id NUMBER, n NUMBER); INSERT INTO raw.i VALUES (1, 1);
        CREATE VIEW raw.v AS SELECT n FROM i; CREATE TABLE t (n NUMBER); INSERT INTO t SELECT n FROM raw.v;
        ALTER TABLE raw.i DROP COLUMN n; ALTER TABLE raw.i ADD COLUMN n NUMBER DEFAULT 2;
        INSERT INTO t SELECT n FROM raw.v; INSERT INTO raw.i VALUES (2, 5)""")
    assert shop.migrate(status=1)["MART.T"]["data"] == "differs"


def test_a_virtual_column_reads_its_own_tables_stamp(shop):
    load = "INSERT OVERWRITE INTO t (id, day) SELECT id, CURRENT_DATE FROM raw.sales;"
    shop.source("CREATE TABLE t (id NUMBER, day DATE, n NUMBER AS (DAYOFYEAR(day)));" + load)
    shop.migrate()
    shop.accounts.advance(2 * 86_400)
    shop.source(load)
    assert not shop.migrate()["MART.T"]["warnings"]
    assert shop.target("SELECT DISTINCT n FROM DEV.MART.T") == shop.source("SELECT DISTINCT n FROM PROD.MART.T")


def test_a_virtual_column_over_a_generated_key_gets_a_warning(shop):
    shop.source("""CREATE TABLE t (sk NUMBER AUTOINCREMENT, id NUMBER, is_early BOOLEAN AS (sk < 3));
        INSERT INTO t (id) SELECT id FROM raw.sales""")
    assert "computed from PROD.MART.T.SK" in shop.migrate()["MART.T"]["warnings"][0]


READERS = """
CREATE TABLE raw.runs (at TIMESTAMP_LTZ, day DATE); CREATE SEQUENCE q;
CREATE TABLE t (sk INT AUTOINCREMENT, id INT, at TIMESTAMP_LTZ, day DATE, side_id INT);
INSERT INTO t (id, at, day, side_id) SELECT id, CURRENT_TIMESTAMP(), CURRENT_DATE, UNIFORM(1, 2, RANDOM())
FROM raw.buyers;
CREATE TABLE o (sk INT DEFAULT q.NEXTVAL, id INT); INSERT INTO o (id) SELECT id FROM raw.sales;
CREATE TABLE labelled AS SELECT 1 AS sk FROM raw.sales;
CREATE FUNCTION id_of(k INT) RETURNS INT AS 'SELECT MAX(id) FROM prod.mart.t WHERE sk = k';
CREATE TABLE fact AS SELECT sk, MD5(sk) AS hashed, at FROM t;
"""
NEEDS_THE_VALUES = {
    "SELECT id FROM t JOIN raw.runs USING (at)": "AT",
    "SELECT id FROM t WHERE at IN (SELECT MAX(at) FROM raw.runs)": "AT",
    "SELECT id FROM t WHERE at = '2024-05-01 10:00:00'": "AT",
    "SELECT id FROM t JOIN raw.runs USING (day)": None,
    "SELECT id FROM t JOIN raw.runs r ON t.at::DATE = r.day": None,
    "SELECT id FROM t JOIN fact USING (at)": None,
    "SELECT t.id FROM t JOIN o USING (sk)": "SK",
    "SELECT id FROM t JOIN (SELECT ROW_NUMBER() OVER (ORDER BY 1) n FROM raw.sales) ON n = sk": "SK",
    "SELECT MAX(sk) AS last FROM t": "SK",
    "SELECT sk FROM t UNION SELECT id FROM raw.sales": "SK",
    "SELECT id FROM t WHERE IDENTIFIER('sk') = 1": "SK",
    "SELECT id FROM t JOIN labelled USING (sk)": "SK",
    "SELECT mart.id_of(id) AS n FROM raw.sales": "SK",
    "SELECT id, sk FROM t ORDER BY 2 LIMIT 1": "SK",
    "SELECT id, sk FROM t ORDER BY 1 LIMIT 1": None,
    "SELECT * FROM t ORDER BY ALL LIMIT 1": "SIDE_ID",
    "SELECT id FROM t JOIN fact USING (sk)": None,
    "SELECT id FROM t WHERE side_id = 1": "SIDE_ID",
    "SELECT id, side_id FROM t": None,
}


def test_a_view_is_warned_only_if_it_needs_the_sources_very_values(shop):
    shop.source(READERS + ";".join(f"CREATE VIEW v{n} AS {query}" for n, query in enumerate(NEEDS_THE_VALUES)))
    plan = shop.plan("--dry-run")
    found = (
        re.search(r"PROD\.MART\.T\.(\w+)", str(plan[f"MART.V{n}"]["warnings"])) for n in range(len(NEEDS_THE_VALUES))
    )
    assert {query: it and it[1] for query, it in zip(NEEDS_THE_VALUES, found, strict=True)} == NEEDS_THE_VALUES
    assert "SIDE_ID is not compared" in str(plan["MART.T"]["warnings"])
