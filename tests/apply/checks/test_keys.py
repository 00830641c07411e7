"""Generated keys differ between the accounts. Each must still stand for the same row, by whatever way it came."""

import json

import pytest

STAFF = """
CREATE TABLE raw.staff (id NUMBER, boss NUMBER, town VARCHAR, old_key NUMBER);
INSERT INTO raw.staff VALUES (1, NULL, 'Oslo', 0), (2, 1, 'Oslo', 0), (3, 1, 'Lima', 0), (4, 2, 'Lima', 0);
"""
TOWNS = """
CREATE TABLE towns (sk NUMBER AUTOINCREMENT, name VARCHAR);
INSERT INTO towns (name) SELECT DISTINCT town FROM raw.buyers ORDER BY 1;
"""
KEYED = "SELECT id, {key} AS sk FROM raw.staff JOIN towns ON town = name"
BY_A_DROPPED_TABLE = f"CREATE TABLE w AS {KEYED}; CREATE OR REPLACE TABLE t AS SELECT * FROM w; DROP TABLE w;"
LATE = "INSERT INTO raw.staff VALUES (5, 1, 'Oslo', 0);"
NUMBERED = "CREATE OR REPLACE TEMP TABLE w (sk NUMBER AUTOINCREMENT, "
PAIRS = "SELECT a.id, b.id FROM {0}.MART.T a JOIN {0}.MART.T b ON a.sk = b.{1} ORDER BY 1, 2"


def assert_linked_alike(shop, column):
    assert shop.target(PAIRS.format("DEV", column)) == shop.source(PAIRS.format("PROD", column))


@pytest.mark.parametrize("settings", [{"rows": "exact"}, {"action": "copy"}], ids=str)
def test_old_keys_that_came_by_a_dropped_table_block(shop, settings):
    shop.source(STAFF + TOWNS + BY_A_DROPPED_TABLE.format(key="sk"))
    shop.configure(objects={"PROD.MART.T": settings})
    assert "holds the old ones" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


@pytest.mark.parametrize(
    ("load", "is_refused"),
    [
        (BY_A_DROPPED_TABLE.format(key="sk"), True),
        ("CREATE TABLE t AS " + KEYED.format(key="COALESCE(sk, old_key)"), True),
        ("CREATE TABLE t AS " + KEYED.format(key="sk + 0"), True),
        ("CREATE TABLE t AS " + KEYED.format(key="COUNT(sk) OVER ()"), False),
    ],
)
def test_reconcile_never_brings_the_sources_keys(shop, load, is_refused):
    shop.source(f"{STAFF}{TOWNS}{load.rstrip(';')};{LATE}")
    shop.configure(on_stale="reconcile", on_drift="reconcile")
    found = shop.migrate(status=int(is_refused))["MART.T"]
    assert "cannot be reconciled" in found["error"] if is_refused else found["data"] == "reconciled"


def test_keys_that_came_by_a_dropped_table_are_not_kept_once_new_ones_are_made(shop):
    towns = (
        "CREATE OR REPLACE TABLE towns AS SELECT UUID_STRING() sk, town name, COUNT(*) n FROM raw.buyers GROUP BY 2;"
    )
    load = towns + BY_A_DROPPED_TABLE.format(key="UPPER(sk)").replace(
        "CREATE OR REPLACE TABLE t AS", "INSERT OVERWRITE INTO t"
    )
    shop.source(STAFF + "CREATE TABLE t (id NUMBER, sk VARCHAR);" + load)
    shop.migrate()
    shop.source("INSERT INTO raw.buyers VALUES (10, 'Oslo');" + load + LATE)
    assert "not replaced" in shop.migrate(status=1)["MART.T"]["error"]


JOINS = {
    "cte": "WITH t AS (SELECT * FROM raw.tickets), d AS (SELECT * FROM towns) SELECT id FROM t JOIN d ON place = d.sk",
    "bare": "SELECT id FROM raw.tickets JOIN towns ON place = sk",
    "in": "SELECT id FROM raw.tickets WHERE place IN (SELECT sk FROM towns)",
    "cast": "SELECT id FROM raw.tickets JOIN (SELECT * FROM towns) ON place::NUMBER = sk",
    "view": "SELECT id FROM raw.seen JOIN towns ON place = sk",
    "table": "SELECT id FROM raw.staged JOIN towns ON place = sk",
    "path": "SELECT id FROM raw.tickets JOIN towns ON PARSE_JSON(place::VARCHAR):town::INT = sk",
    "pair": "SELECT id FROM raw.tickets JOIN towns ON (place, 1) = (sk, 1)",
    "natural": "SELECT id FROM (SELECT id, place AS sk FROM raw.tickets) NATURAL JOIN towns",
    "intersect": "SELECT place FROM raw.tickets INTERSECT SELECT sk FROM towns",
    "using": "SELECT id FROM (SELECT id, place AS sk FROM raw.tickets) JOIN towns USING (sk)",
}


@pytest.mark.parametrize("query", JOINS.values(), ids=JOINS)
def test_any_join_of_a_copy_to_generated_keys_blocks(shop, query):
    shop.source(f"""{TOWNS} CREATE TABLE raw.tickets (id NUMBER, place NUMBER); INSERT INTO raw.tickets VALUES (1, 1);
        CREATE VIEW raw.seen AS SELECT * FROM tickets; CREATE TABLE raw.staged AS SELECT * FROM raw.tickets;
        CREATE VIEW v AS {query}""")
    assert "joined in PROD.MART.V" in shop.plan("--dry-run", status=1)["MART.TOWNS"]["reason"]


@pytest.mark.parametrize(
    ("load", "change", "column"),
    [
        (
            NUMBERED + "id NUMBER, boss NUMBER); INSERT INTO w (id, boss) SELECT id, boss FROM raw.staff; "
            "INSERT OVERWRITE INTO t SELECT e.id, e.sk, b.sk FROM w e LEFT JOIN w b ON b.id = e.boss",
            "boss = 3 WHERE id = 4",
            "other",
        ),
        (
            NUMBERED + "town VARCHAR); INSERT INTO w (town) SELECT DISTINCT town FROM raw.staff; "
            "INSERT OVERWRITE INTO t SELECT id, sk, NULL FROM raw.staff JOIN w USING (town)",
            "town = 'Town ' || id",
            "sk",
        ),
    ],
    ids=["to its own rows", "of a group"],
)
def test_keys_from_a_work_table_follow_the_sources_links(shop, load, change, column):
    shop.source(STAFF + "CREATE TABLE t (id NUMBER, sk NUMBER, other NUMBER);" + load)
    shop.migrate()
    shop.source(load)
    assert shop.migrate()["MART.T"]["status"] == "unchanged"
    shop.source(f"UPDATE raw.staff SET {change}; {load}")
    shop.plan()
    shop.verify(status=1)
    assert shop.run()["MART.T"]["data"] == "identical"
    assert_linked_alike(shop, column)


def test_a_replay_that_groups_rows_otherwise_is_not_identical(shop):
    groups = "SELECT town, UUID_STRING() AS sk FROM raw.staff GROUP BY town"
    shop.source(STAFF + f"CREATE TABLE t AS WITH g AS ({groups}) SELECT id, sk FROM raw.staff JOIN g USING (town)")
    shop.migrate()
    shop.source("UPDATE raw.staff SET town = 'Oslo'")
    assert shop.migrate()["MART.T"]["status"] == "unchanged"
    assert_linked_alike(shop, "sk")


def test_a_key_is_followed_into_a_column_of_another_scale(shop):
    load = "CREATE TABLE t (id NUMBER, sk NUMBER(18, 2)); INSERT INTO t " + KEYED.format(key="sk")
    shop.source(f"{STAFF}{TOWNS}{load}; UPDATE raw.staff SET town = 'Oslo'")
    assert shop.migrate()["MART.T"]["data"] == "stale"


def test_data_beside_a_key_in_a_table_function_is_compared(shop):
    shop.source("""CREATE FUNCTION f() RETURNS TABLE (price NUMBER(8, 2), k VARCHAR) AS
        'SELECT price, UUID_STRING() FROM prod.raw.sales';
        CREATE TABLE t AS SELECT id, price FROM raw.buyers, TABLE(mart.f()); UPDATE raw.sales SET price = price + 1""")
    assert shop.migrate(status=1)["MART.T"]["data"] == "differs"


def test_a_work_tables_virtual_column_is_data(shop):
    shop.source("""CREATE TEMP TABLE w (id NUMBER, day DATE AS (DATE_FROM_PARTS(2020, 1, id)));
        INSERT INTO w (id) SELECT id FROM raw.buyers;
        CREATE TABLE t AS SELECT 1 n, COALESCE(day, CURRENT_DATE) v FROM w;
        UPDATE raw.buyers SET id = id + 1""")
    assert shop.migrate()["MART.T"]["data"] == "stale"


def test_the_names_that_unpivot_gives_are_no_join(shop):
    shop.source("""CREATE TABLE d AS SELECT UUID_STRING()::VARCHAR AS u, town FROM raw.buyers;
        CREATE VIEW v AS SELECT k FROM d UNPIVOT (v FOR k IN (u, town)) WHERE k = 'TOWN' """)
    assert not shop.plan("--dry-run")["MART.D"]["reason"]


def test_a_reconciled_table_that_lacks_only_new_stamps_is_not_replaced_by_stale_rows(shop):
    load = "INSERT OVERWRITE INTO t SELECT id, price, SYSDATE() FROM raw.sales;"
    shop.source("CREATE TABLE t (id NUMBER, price NUMBER(8, 2), at TIMESTAMP_NTZ);" + load)
    shop.source("UPDATE raw.sales SET price = price + 1")
    shop.configure(on_stale="reconcile")
    assert shop.migrate()["MART.T"]["data"] == "reconciled"
    shop.configure(on_stale="warn")
    shop.source("UPDATE raw.sales SET price = price - 1;" + load + "UPDATE raw.sales SET price = 0")
    assert shop.migrate()["MART.T"]["data"] == "identical"
    shop.verify()
    assert shop.target("SELECT SUM(price) FROM DEV.MART.T") == shop.source("SELECT SUM(price) FROM PROD.MART.T")


def test_a_masked_table_says_why_its_hidden_columns_may_be_wrong(shop):
    load = "INSERT INTO t SELECT id, price FROM raw.sales;"
    shop.source(f"CREATE TABLE t (id NUMBER, price NUMBER); {load} UPDATE raw.sales SET price = 500; {load}")
    shop.configure(objects={"PROD.RAW.SALES": {"mask": {"PRICE": {"sql": "ROUND(price)"}}}})
    assert "no longer has" in shop.migrate(status=1)["MART.T"]["error"]
    shop.configure(on_drift="warn")
    assert "may be wrong: PROD.RAW.SALES changed between" in " ".join(shop.migrate()["MART.T"]["warnings"])


def test_old_keys_that_a_function_looked_up_block(shop):
    shop.source(f"""{TOWNS} CREATE FUNCTION first_town() RETURNS NUMBER AS 'SELECT MAX(sk) FROM towns';
        CREATE TABLE t AS SELECT id, mart.first_town() AS place FROM raw.buyers""")
    shop.configure(objects={"PROD.MART.T": {"rows": "exact"}})
    assert "holds the old ones" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


@pytest.mark.parametrize("constraint", ["PRIMARY KEY", ""])
def test_hashes_of_the_day_that_a_replay_makes_alike_do_not_pass_unnoticed(shop, constraint):
    shop.source(
        f"CREATE TABLE t (k VARCHAR {constraint}, id NUMBER); CREATE VIEW v AS SELECT COUNT(DISTINCT k) n FROM t"
    )
    for night in range(2):
        shop.source(f"""INSERT INTO raw.buyers VALUES ({night}, 'Rome'); INSERT INTO t
            SELECT MD5(town || CURRENT_DATE), id FROM raw.buyers WHERE id < 2 AND id NOT IN (SELECT id FROM t)""")
        shop.accounts.advance(86_400)
    assert "T.K" in shop.plan()["MART.V"]["warnings"][0]
    assert "different keys" in shop.run(status=1)["MART.T"]["error"]


def test_an_external_table_may_fill_a_column_that_defaults_to_the_clock(shop):
    make = "CREATE DATABASE ref; CREATE TABLE ref.public.i AS SELECT 1 AS id, '{}'::DATE AS day"
    shop.target(make.format("2022-02-02"))
    shop.source(f"""{make.format("2021-01-01")}; USE SCHEMA prod.mart;
        CREATE TABLE t (id NUMBER, day DATE DEFAULT CURRENT_DATE);
        MERGE INTO t USING ref.public.i i ON t.id = i.id WHEN NOT MATCHED THEN INSERT ALL BY NAME""")
    shop.configure(external=["REF.*.*"])
    assert shop.migrate(status=1)["MART.T"]["data"] == "differs"


def test_run_notices_that_the_source_gave_a_dimension_new_keys_without_its_fact(shop):
    shop.source(f"{STAFF}{TOWNS}CREATE TABLE t AS {KEYED.format(key='sk')}")
    shop.migrate()
    shop.source("TRUNCATE towns")
    shop.source("INSERT INTO towns (name) SELECT DISTINCT town FROM raw.buyers ORDER BY 1")
    assert shop.migrate()["MART.T"]["data"] == shop.verify()["MART.T"]["data"] == "stale"
    assert shop.run()["MART.T"]["status"] == "unchanged"


@pytest.mark.parametrize(
    ("rows", "fix"),
    [("DISTINCT town", {"exclude": ["PROD.RAW.TICKETS"]}), ("town", "give it the same kind of rule")],
)
def test_the_advice_for_old_keys_allows_for_a_mask(shop, rows, fix):
    shop.source(f"""{TOWNS.replace("DISTINCT town", rows).replace("ORDER BY 1", "")}
        CREATE TABLE raw.tickets (place NUMBER); INSERT INTO raw.tickets VALUES (1);
        CREATE VIEW v AS SELECT name FROM raw.tickets JOIN towns ON sk = place""")
    masked = {"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}}
    shop.configure(objects=masked)
    reason = shop.plan("--dry-run", status=1)["RAW.TICKETS"]["reason"]
    assert "rows: exact" not in reason
    if isinstance(fix, str):
        assert fix in reason
        shop.configure(objects=masked | {"PROD.MART.TOWNS": {"action": "copy", "mask": {"NAME": "hash"}}})
    else:
        assert json.dumps(fix) in reason
        shop.configure(exclude=[*fix["exclude"], "PROD.MART.V"])
    shop.migrate()


def test_a_doubt_about_an_uncompared_table_reaches_what_is_built_on_it(shop):
    load = "INSERT INTO t SELECT id, price FROM raw.sales;"
    shop.source(f"""CREATE TABLE t (id NUMBER, price NUMBER); {load} UPDATE raw.sales SET price = 500; {load}
        CREATE VIEW v AS SELECT * FROM t; CREATE TABLE total AS SELECT SUM(price) p FROM v;
        CREATE TABLE sound AS SELECT * FROM raw.sales""")
    shop.configure(objects={"PROD.RAW.SALES": {"where": "id < 3"}}, on_drift="warn")
    done = shop.migrate()
    doubted = {name.name for name, each in done.objects.items() if "built on PROD.MART.T," in str(each["warnings"])}
    assert doubted == {"V", "TOTAL"}


def test_run_notices_a_key_that_was_repointed_after_the_plan(shop):
    shop.source(f"{STAFF}{TOWNS}CREATE TABLE t AS {KEYED.format(key='sk')}")
    shop.migrate()
    shop.source("UPDATE t SET sk = (SELECT MIN(sk) FROM towns)")
    assert shop.run(status=1)["MART.T"]["data"] == "differs"


def test_a_declared_key_that_sql_fills_with_constants_blocks(shop):
    shop.source(f"""{TOWNS.replace("AUTOINCREMENT", "AUTOINCREMENT PRIMARY KEY")}
        CREATE TABLE t (id INT, place INT REFERENCES towns (sk));
        INSERT INTO t SELECT id, IFF(state = 'sent', 1, 2) FROM raw.sales""")
    assert "by a foreign key" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


def test_a_key_of_zero_that_a_replay_does_not_give_gets_a_warning(shop):
    shop.source(TOWNS.replace("AUTOINCREMENT", "IDENTITY(0, 1)"))
    assert "SK is 0 or less in 1 of the source's rows" in shop.migrate()["MART.TOWNS"]["warnings"][0]


@pytest.mark.parametrize(
    ("load", "data"),
    [
        ("ALTER TABLE towns ADD code VARCHAR; UPDATE towns SET code = 'T' || LPAD(sk, 5, '0')", "differs"),
        ("ALTER TABLE towns ADD code VARCHAR AS (LPAD(sk, 5, '0'))", "differs"),
        ("ALTER TABLE towns ADD code VARCHAR; UPDATE towns SET code = 'T' || LPAD(sk, 12, '0')", "identical"),
    ],
)
def test_keys_that_their_form_merges_fail(shop, load, data):
    shop.source(TOWNS + load)
    outcome = shop.migrate(status=None)["MART.TOWNS"]
    assert outcome["data"] == data
    assert data == "identical" or "CODE has 1 different keys in 2 rows, and at the source 2" in outcome["error"]


POOL = "SELECT k FROM web UNION ALL SELECT k FROM store"
POOLED = {
    "padded": ("SELECT LPAD(k, 5, '0') AS code FROM web", True),
    "formatted": ("SELECT TO_CHAR(k, '00000') AS code FROM web", True),
    "counted": ("SELECT COUNT(DISTINCT k) AS n FROM pool", True),
    "grouped": (f"SELECT k, COUNT(*) AS n FROM ({POOL}) GROUP BY 1", True),
    "once": ("SELECT DISTINCT k FROM pool", True),
    "merged": (POOL.replace(" ALL", ""), True),
    "joined": ("SELECT n FROM pool JOIN web USING (k)", True),
    "whole_row": ("SELECT OBJECT_CONSTRUCT(*) AS j FROM web", True),
    "sampled": ("SELECT n FROM web WHERE MOD(HASH(*), 2) = 0", True),
    "one_of": ("SELECT n FROM web WHERE k = ANY (SELECT 1)", True),
    "none_of": ("SELECT n FROM web WHERE k <> ALL (SELECT 1)", True),
    "with_a_number": ("SELECT k FROM web UNION SELECT 1", True),
    "with_the_unknown": ("SELECT k FROM web UNION SELECT -1", False),
    "rows_counted": ("SELECT COUNT(*) AS n FROM web WHERE k = ANY (SELECT k FROM web)", False),
    "by_a_function": ("SELECT n FROM TABLE(members()) WHERE k = 1", True),
    "shown": ("SELECT k, 'K' || k AS code FROM pool", False),
    "alone": ("SELECT COUNT(DISTINCT k) AS n FROM web", False),
}


def test_what_cuts_pools_or_looks_for_keys_gets_a_warning(shop):
    shop.source(f"""CREATE TABLE web (k INT IDENTITY(1, 1), n INT);
        INSERT INTO web (n) SELECT a.id FROM raw.sales a, raw.sales b, raw.sales c;
        CREATE TABLE store (k INT IDENTITY(100, 1), n INT); INSERT INTO store (n) SELECT id FROM raw.sales;
        CREATE FUNCTION members() RETURNS TABLE (k INT, n INT) AS 'SELECT k, n FROM web';
        CREATE VIEW pool AS {POOL}; CREATE TABLE kept AS SELECT k, 1 AS n FROM pool""")
    shop.source("".join(f"CREATE VIEW {name} AS {query};" for name, (query, _) in POOLED.items()))
    done = shop.migrate()
    assert {name: bool(done[f"MART.{name}"]["warnings"]) for name in POOLED} == {n: w for n, (_, w) in POOLED.items()}
    assert "K has 64 different keys in 68 rows, and at the source 68" in str(done["MART.KEPT"]["warnings"])


@pytest.mark.parametrize(("key", "is_kept"), [("1::NUMBER(38, 0)", False), ("dev.mart.s.NEXTVAL", True)])
def test_a_re_created_table_is_taken_back_only_if_its_keys_are_distinct(shop, key, is_kept):
    shop.source("CREATE SEQUENCE s; CREATE TABLE t AS SELECT id, s.NEXTVAL AS k FROM raw.sales")
    shop.migrate()
    shop.target(f"CREATE OR REPLACE TABLE dev.mart.t AS SELECT id, {key} AS k FROM dev.raw.sales")
    assert ("It is overwritten" not in shop.run().err) == is_kept
    assert shop.target("SELECT COUNT(DISTINCT k) FROM dev.mart.t") == [(4,)]


@pytest.mark.parametrize("rules", [{}, {"PROD.RAW.BUYERS": {"where": "id > 0"}}], ids=["whole", "filtered"])
def test_a_fact_whose_dimension_was_edited_and_kept_gets_a_warning(shop, rules):
    dim = "CREATE OR REPLACE TABLE dim AS SELECT UUID_STRING() AS k, id, town FROM raw.buyers"
    shop.source(f"""{dim}; CREATE TABLE f AS SELECT s.id, k FROM raw.sales s JOIN dim ON dim.id = buyer_id;
        CREATE VIEW v AS SELECT f.id, town FROM f JOIN dim USING (k)""")
    shop.configure(on_target_edit="keep", objects=rules)
    assert "may not join" not in shop.migrate().err
    shop.target(f"USE SCHEMA dev.mart; {dim}")
    for done in (shop.run(), shop.verify(status=None)):
        assert "has keys of PROD.MART.DIM, which was edited" in str(done["MART.V"]["warnings"])


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT name FROM t JOIN raw.staff USING (id) JOIN towns d ON d.sk = COALESCE(old_key, t.sk)", "the old ones"),
        ("SELECT COUNT(DISTINCT COALESCE(old_key, sk)) AS n FROM t JOIN raw.staff USING (id)", "may give other rows"),
    ],
)
def test_a_copied_key_is_seen_among_generated_ones(shop, query, said):
    shop.source(f"{STAFF} {TOWNS} CREATE TABLE t AS {KEYED.format(key='sk')}; CREATE VIEW v AS {query}")
    assert said in shop.plan("--dry-run", status=None).err


def test_keys_are_counted_when_floats_had_to_be_rounded(shop):
    shop.source("""CREATE TABLE raw.readings (buyer INT, x FLOAT);
        INSERT INTO raw.readings VALUES (7, 0.1), (7, 0.2), (7, 0.3), (8, 1), (9, 2);
        CREATE TABLE dim (k INT IDENTITY, buyer INT); INSERT INTO dim (buyer) SELECT id FROM raw.buyers;
        CREATE TABLE t AS SELECT LPAD(k::VARCHAR, 5, '0') AS code, buyer, SUM(x) AS total
          FROM raw.readings JOIN dim USING (buyer) GROUP BY 1, 2;
        INSERT OVERWRITE INTO raw.readings VALUES (7, 0.3), (7, 0.2), (7, 0.1), (8, 1), (9, 2)""")
    assert "CODE has 1 different keys in 3 rows" in shop.migrate(status=1).text


def test_a_table_whose_keys_were_repaired_at_the_source_is_not_kept(shop):
    job = """CREATE OR REPLACE TABLE t (k VARCHAR PRIMARY KEY, price NUMBER(8,2)) AS
        SELECT MD5(id || '|' || CURRENT_TIMESTAMP()), price FROM raw.sales"""
    shop.source(f"UPDATE raw.sales SET id = 1 WHERE id = 2; {job}")
    shop.migrate()
    shop.accounts.advance(86400)
    shop.source(f"UPDATE raw.sales SET id = 2 WHERE price = 12; {job}")
    shop.migrate()
    assert shop.target("SELECT COUNT(*), COUNT(DISTINCT k) FROM DEV.MART.T") == [(4, 4)]


def test_a_key_in_an_object_with_computed_names_is_planned(shop):
    inner = "SELECT f.key AS state FROM raw.sales, LATERAL FLATTEN(OBJECT_CONSTRUCT(state, UUID_STRING())) f"
    shop.source(f"CREATE TABLE t AS SELECT q.* FROM ({inner}) q")
    assert shop.plan()["MART.T"]["action"] == "replay"


def test_hashes_of_todays_clock_must_tell_the_same_rows_apart(shop):
    shop.source(
        """CREATE VIEW staged AS SELECT id, MD5(id || CURRENT_DATE()) AS k FROM raw.buyers;
        CREATE TABLE once AS SELECT * FROM staged; CREATE TABLE nightly AS SELECT * FROM staged;
        CREATE TABLE repeated AS SELECT k FROM staged, raw.sales; ALTER TABLE repeated ADD COLUMN n INT"""
    )
    shop.accounts.advance(86_400)
    shop.source("INSERT INTO nightly SELECT * FROM staged; INSERT INTO repeated SELECT k, 1 FROM staged")
    done = shop.migrate(status=1)
    assert (done["MART.ONCE"]["data"], done["MART.ONCE"]["warnings"]) == ("identical", [])
    assert "K has 3 different keys in 6 rows, and at the source 6 in 6" in done["MART.NIGHTLY"]["error"]
    assert "K has 3 different keys in 15 rows, and at the source 6" in " ".join(done["MART.REPEATED"]["warnings"])


def test_a_history_is_not_shortened_if_that_merges_hashes_of_the_clock(shop):
    shop.source("CREATE TABLE dim (id INT, day INT, k VARCHAR)")
    for day in (1, 2, 3):
        shop.source(
            f"""INSERT INTO dim (id, day) SELECT id, {day} FROM raw.buyers;
            UPDATE dim SET k = MD5(id || CURRENT_TIMESTAMP()) WHERE k IS NULL"""
        )
        shop.accounts.advance(86_400)
    assert shop.migrate()["MART.DIM"]["data"] == "identical"
    assert shop.target("SELECT COUNT(DISTINCT k) FROM DEV.MART.DIM") == [(9,)]


def test_a_view_that_narrows_a_key_or_pools_it_with_computed_numbers_gets_a_warning(shop):
    views = {
        "SELECT k::NUMBER(6, 0) AS k FROM d": True,
        "SELECT k::VARCHAR(5) AS k FROM d": True,
        "SELECT TRY_TO_NUMBER(k::VARCHAR, 6, 0) AS k FROM d": True,
        "SELECT COUNT(*) AS n FROM (SELECT k FROM d UNION SELECT ROW_NUMBER() OVER (ORDER BY id) FROM d)": True,
        "SELECT k::NUMBER(38, 0) AS k, k::VARCHAR(50) AS text FROM d": False,
    }
    shop.source("CREATE TABLE d (k INT IDENTITY, id INT); INSERT INTO d (id) SELECT id FROM raw.buyers")
    shop.source("; ".join(f"CREATE VIEW v{n} AS {query}" for n, query in enumerate(views)))
    done = shop.plan("--dry-run")
    assert {query: bool(done[f"MART.V{n}"]["warnings"]) for n, query in enumerate(views)} == views


def test_verify_warns_of_an_unknown_member_that_came_after_the_plan(shop):
    shop.source("CREATE TABLE t (k INT IDENTITY, id INT); INSERT INTO t (id) SELECT id FROM raw.sales")
    shop.migrate()
    shop.source("UPDATE t SET k = -1 WHERE id = 1")
    assert "K is 0 or less in 1 of the source's rows" in shop.verify()["MART.T"]["warnings"][0]
