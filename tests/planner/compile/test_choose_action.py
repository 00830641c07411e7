import pytest
import yaml

from airflow_lineage_migrate.planner.history.fetch import History
from tests.support.roles import use_new_roles

STAGE = "CREATE STAGE raw.files; COPY INTO @raw.files/a FROM (SELECT id FROM raw.sales); CREATE TABLE t (id NUMBER);"
CUT = "CREATE TABLE t AS SELECT id FROM raw.sales" + " " * 100_000 + "WHERE id > 2"

BASE_TABLES = {
    "stage": f"{STAGE} COPY INTO t FROM @raw.files/a",
    "loader": """CREATE TABLE t (id NUMBER); CREATE TABLE raw.s1 (id NUMBER); INSERT INTO raw.s1 VALUES (1);
        MERGE INTO t USING raw.s1 s ON t.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (s.id); DROP TABLE raw.s1""",
    "long literal insert": "CREATE TABLE t (v VARCHAR); INSERT INTO t VALUES ('" + "x" * 100_000 + "')",
    "shaped like another table": """CREATE TEMP TABLE w LIKE raw.buyers; INSERT INTO w VALUES (1, 'Pune');
        CREATE TABLE t AS SELECT * FROM w; DROP TABLE w""",
    "edited in place": "CREATE TABLE t AS SELECT 1 id; UPDATE t SET id = 2; INSERT INTO t SELECT id + 1 FROM t",
}
BLOCKED = {
    "cut": (CUT, "first 100,000 characters"),
    "cut delete": (
        "CREATE TABLE t AS SELECT id FROM raw.sales; DELETE FROM t" + " " * 100_000 + "WHERE id = 1",
        "first 100,000 characters",
    ),
    "tables and loads": (f"{STAGE} COPY INTO t FROM @raw.files/a; INSERT INTO t SELECT id FROM raw.buyers", "a stage"),
    "dropped column": (
        "CREATE TABLE t AS SELECT price FROM raw.sales; ALTER TABLE raw.sales DROP COLUMN price",
        "PROD.RAW.SALES.PRICE",
    ),
    "outside the map": (
        "CREATE DATABASE REF; CREATE TABLE r AS SELECT 1 id; CREATE TABLE PROD.MART.T AS SELECT id FROM r",
        "REF.PUBLIC.R, which is outside the map",
    ),
    "result of another query": (
        "SELECT id FROM raw.sales; CREATE TABLE t AS SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))",
        "RESULT_SCAN",
    ),
    "identity across a dropped column": (
        """CREATE TABLE t (k NUMBER IDENTITY, id NUMBER, x NUMBER); INSERT INTO t (id) SELECT id FROM raw.sales;
        UPDATE t SET x = 1; ALTER TABLE t DROP COLUMN x; INSERT INTO t (id) SELECT id FROM raw.sales""",
        "identity column",
    ),
    "a limit from a query": (
        "SET n = (SELECT COUNT(*) FROM raw.buyers); CREATE TABLE t AS SELECT id FROM raw.sales LIMIT $n",
        "LIMIT, OFFSET or GENERATOR took a variable",
    ),
    "a table replaced under a work view": (
        """CREATE TEMP TABLE w AS SELECT id FROM raw.sales; CREATE TEMP VIEW v AS SELECT id FROM w;
        CREATE TABLE t AS SELECT * FROM v; CREATE OR REPLACE TEMP TABLE w AS SELECT id FROM raw.buyers;
        INSERT INTO t SELECT * FROM v""",
        "under the view PROD.MART.V",
    ),
    "cycle": (
        """CREATE TABLE t AS SELECT id FROM raw.sales; CREATE VIEW v AS SELECT id FROM t;
        CREATE TABLE u AS SELECT id FROM v; INSERT INTO t SELECT id FROM u""",
        "PROD.MART.T -> PROD.MART.V -> PROD.MART.U -> PROD.MART.T",
    ),
}


@pytest.mark.parametrize("title", BASE_TABLES)
def test_a_table_whose_writes_read_no_table_is_copied(shop, title):
    shop.source(BASE_TABLES[title])
    assert shop.plan()["MART.T"]["action"] == "copy"
    assert shop.run()["MART.T"]["data"] == "identical"


@pytest.mark.parametrize("title", BLOCKED)
def test_a_gap_blocks_with_its_reason(shop, title):
    history, says = BLOCKED[title]
    shop.source(history)
    planned = shop.plan(status=1)["MART.T"]
    assert (planned["action"], planned["statements"]) == ("blocked", [])
    assert says in planned["reason"]


def test_rows_from_a_work_table_of_unknown_origin_make_no_base_table(shop, monkeypatch):
    shop.source("CREATE TEMP TABLE w AS SELECT id FROM raw.sales; CREATE TABLE t AS SELECT * FROM w; DROP TABLE w")
    add, seen = History._add, ("CREATE TABLE t", "DROP TABLE w")
    monkeypatch.setattr(History, "_add", lambda self, record: record.text.startswith(seen) and add(self, record))
    assert "took rows from PROD.RAW.SALES" in shop.plan(status=1)["MART.T"]["reason"]


def test_a_query_in_a_string_blocks(shop):
    shop.source("CREATE TABLE t AS SELECT 1 id")
    shop.write("t.sql", "SELECT * FROM TABLE(TO_QUERY('SELECT id FROM raw.sales'))")
    shop.configure(objects={"PROD.MART.T": {"sql_file": "t.sql"}})
    assert "TO_QUERY hides which tables were read" in shop.plan(status=1)["MART.T"]["reason"]


def test_missing_binds_block(make_shop):
    shop = make_shop(omit_bind_values=True)
    shop.source("CREATE TABLE t (id NUMBER)")
    cursor = shop.accounts.connect("source", paramstyle="qmark").cursor()
    cursor.execute("INSERT INTO PROD.MART.T SELECT id FROM PROD.RAW.SALES WHERE id > ?", (1,))
    assert "bound" in shop.plan(status=1)["MART.T"]["reason"]
    shop.configure(on_unresolved="copy")
    done = shop.plan()
    assert "RAW.SALES" not in done
    assert "without its lineage" in done["MART.T"]["warnings"][0]
    assert shop.run()["MART.T"]["lineage"] == "waived"


def test_a_stream_is_replayed_as_inserts_on_request(shop):
    feed = "INSERT INTO t SELECT s.id FROM raw.news s WHERE METADATA$ACTION = 'INSERT';"
    shop.source(
        f"""CREATE TABLE raw.log (id NUMBER); CREATE STREAM raw.news ON TABLE raw.log; CREATE TABLE t (id NUMBER);
        INSERT INTO raw.log VALUES (1); {feed} INSERT INTO raw.log VALUES (2); {feed}"""
    )
    assert "replay_as_inserts" in shop.plan(status=1)["MART.T"]["reason"]
    shop.configure(objects={"PROD.MART.T": {"on_stream": "replay_as_inserts"}})
    assert shop.migrate()["MART.T"]["data"] == "identical"


def test_other_kinds_are_blocked_by_name(shop):
    shop.source("CREATE STREAM raw.news ON TABLE raw.sales; CREATE VIEW v AS SELECT id FROM raw.news")
    done = shop.plan(status=1)
    assert "Its kind is stream" in done["RAW.NEWS"]["reason"]
    assert "waits on PROD.RAW.NEWS" in done["MART.V"]["reason"]


def test_blockers_are_ranked_and_their_patch_resolves_them(shop):
    shop.source(
        """CREATE TABLE a AS SELECT id FROM raw.buyers;
        CREATE TABLE z AS SELECT price FROM raw.sales; CREATE TABLE z2 AS SELECT * FROM z;
        INSERT INTO z SELECT * FROM z2; CREATE TABLE z3 AS SELECT * FROM z2"""
    )
    shop.configure(exclude=["PROD.RAW.BUYERS"])
    text = shop.command("plan", status=1).out
    assert text.index("cycle through PROD.MART.Z: 2 blocked, 1 more waiting") < text.index("BUYERS is excluded: 1")
    patch = yaml.safe_load(text.partition("into the migration file:")[2])
    assert "PROD.MART.A" in patch["exclude"]  # A copy would let the excluded rows out.
    shop.configure(**patch)
    assert [shop.plan()[name]["action"] for name in ("MART.Z", "MART.Z2")] == ["copy", "replay"]


def test_exclude_matches_former_names_and_dropped_tables(shop):
    shop.source(
        """CREATE TABLE raw.pay AS SELECT 1 id; ALTER TABLE raw.pay RENAME TO mart.harmless;
        CREATE TABLE a AS SELECT id FROM harmless;
        CREATE TABLE raw.pay2 AS SELECT 'secret' v; CREATE TABLE b AS SELECT v, id FROM raw.pay2, raw.sales;
        DROP TABLE raw.pay2"""
    )
    shop.configure(exclude=["PROD.RAW.PAY*"])
    done = shop.plan(status=1)
    assert "MART.HARMLESS" not in done
    assert (done["MART.A"]["action"], done["MART.B"]["action"]) == ("blocked", "blocked")
    assert shop.source("SELECT COUNT(*) FROM PROD.LINEAGE_MIGRATE.SHOP__STEPS") == [(0,)]


def test_an_external_table_keeps_its_name(shop):
    reference = "CREATE DATABASE REF; CREATE TABLE r AS SELECT 1 id;"
    shop.source(f"{reference} CREATE TABLE PROD.MART.T AS SELECT r.id, s.price FROM r JOIN PROD.RAW.SALES s USING (id)")
    shop.target(reference)
    shop.configure(external=["REF.*"])
    assert shop.migrate()["MART.T"]["lineage"] == "equal"
    shop.assert_same("MART.T", ["REF.PUBLIC.R", "RAW.SALES"])


def test_a_stream_hidden_from_the_role_is_not_taken_for_a_dropped_table(shop):
    shop.source("CREATE STREAM raw.s ON TABLE raw.sales; CREATE TABLE t AS SELECT id FROM raw.s")
    use_new_roles(shop)
    shop.source("REVOKE SELECT ON ALL STREAMS IN DATABASE PROD FROM ROLE MIGRATOR")
    assert "PROD.RAW.S, which does not exist or" in shop.plan(status=1)["MART.T"]["reason"]


@pytest.mark.parametrize(
    "history",
    [
        "CREATE TABLE t AS SELECT id FROM raw.buyers; DROP TABLE raw.buyers",
        "CREATE FUNCTION f() RETURNS TABLE (id NUMBER) AS 'SELECT id FROM raw.buyers';"
        "CREATE TABLE t AS SELECT * FROM TABLE(f())",
        "CREATE TABLE t AS SELECT id FROM raw.buyers" + " " * 100_000 + "WHERE id > 7",
        "CREATE TABLE m AS SELECT id FROM raw.buyers; CREATE TABLE t AS SELECT id FROM m" + " " * 100_000 + "LIMIT 1",
        """CREATE VIEW v AS SELECT id FROM raw.buyers; CREATE TABLE t AS SELECT id FROM v;
        CREATE OR REPLACE VIEW v AS SELECT id FROM raw.sales""",
    ],
    ids=["dropped", "through a function", "cut", "cut, further down", "through a view's earlier text"],
)
def test_excluded_rows_never_pass_for_a_base_table(shop, history):
    shop.source(history)
    shop.configure(exclude=["PROD.RAW.BUYERS"], on_unresolved="copy")
    assert "PROD.RAW.BUYERS is excluded" in shop.plan(status=1).err
    assert not [text for text in shop.accounts.statements("source") if "SELECT ON TABLE PROD.MART.T " in text]
