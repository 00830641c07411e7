import pytest

from airflow_lineage_migrate import sql_lineage

SCHEMA = {"s": ["a", "b"], "u": ["a", "c"], "t": ["x", "y"]}


def edges(sql, dialect="snowflake", **options):
    return " ".join(f"{source}>{target}" for source, target in sql_lineage(sql, dialect, **options).columns).lower()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT b, a FROM s WHERE a > 0", "s.a>t.y s.b>t.x"),
        ("SELECT * FROM s", "s.a>t.x s.b>t.y"),
        ("SELECT b, c FROM s JOIN u ON s.a = u.a", "s.b>t.x u.c>t.y"),
        ("SELECT * EXCLUDE b FROM s JOIN u USING (a)", "s.a>t.x u.a>t.x u.c>t.y"),
        ("SELECT * REPLACE (a + b AS a) FROM s", "s.a>t.x s.b>t.x s.b>t.y"),
        ("SELECT z, 1 FROM (SELECT * RENAME b AS z FROM s)", "s.b>t.x"),
        ("SELECT a + 1 AS n, n * 2 FROM s", "s.a>t.x s.a>t.y"),
        ("SELECT a AS b, b FROM s", "s.a>t.x s.b>t.y"),
        ("SELECT a, b FROM s UNION ALL BY NAME SELECT c AS b, 1 AS a FROM u", "s.a>t.x s.b>t.y u.c>t.y"),
        ("SELECT f.value, count(*) FROM s, LATERAL FLATTEN(input => b) f", "s.b>t.x"),
        ("SELECT (SELECT max(c) FROM u WHERE u.a = s.a), 1 FROM s", "u.c>t.x"),
        ("SELECT m, v FROM s UNPIVOT (v FOR m IN (b))", "s.b>t.x s.b>t.y"),
        ("SELECT * FROM s PIVOT (sum(a) FOR b IN ('k'))", "s.a>t.x s.b>t.x"),
        ("SELECT p, q FROM s PIVOT (sum(a) AS n, count(1) AS m FOR b IN ('k')) v (p, q)", "s.a>t.x s.b>t.x s.b>t.y"),
        ("SELECT lo, hi FROM s, u UNPIVOT ((lo, hi) FOR m IN ((a, c)))", "u.a>t.x u.c>t.y"),
        ("SELECT IDENTIFIER('b'), IDENTIFIER('q').a FROM s q", "s.a>t.y s.b>t.x"),
        ("SELECT IDENTIFIER($name), 1 FROM s", "s.a>t.x s.b>t.x"),
        ("SELECT coalesce(** [a]), count(* ILIKE 'b') FROM s", "s.a>t.x s.b>t.y"),
        (
            "SELECT b, made FROM s RESAMPLE (USING a INCREMENT BY 1 METADATA_COLUMNS IS_GENERATED() made)",
            "s.a>t.y s.b>t.x",
        ),
        ("SELECT $2, $1 FROM s", "s.a>t.y s.b>t.x"),
        ("SELECT s.a, b FROM IDENTIFIER('s')", "s.a>t.x s.b>t.y"),
        ("SELECT a, 1 FROM TABLE('u')", "u.a>t.x"),
        ("WITH s (p, q) AS (SELECT c, a FROM u) SELECT p, q FROM s", "u.a>t.y u.c>t.x"),
        ("WITH r (p, q) AS (SELECT a, 0 FROM s UNION ALL SELECT p, p FROM r) SELECT * FROM r", "s.a>t.x s.a>t.y"),
    ],
)
def test_queries(query, expected):
    assert edges(f"INSERT INTO t {query}", schema=SCHEMA) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (
            "snowflake",
            "INSERT FIRST WHEN a THEN INTO t (y) VALUES (b) ELSE INTO u SELECT * FROM s",
            "s.a>u.a s.b>t.y s.b>u.c",
        ),
        ("snowflake", "MERGE INTO s USING u ON 1 = 1 WHEN NOT MATCHED THEN INSERT VALUES (a, c)", "u.a>s.a u.c>s.b"),
        ("snowflake", "CREATE TABLE n CLONE s", "s.a>n.a s.b>n.b"),
        ("snowflake", "CREATE TABLE n (p int); INSERT INTO n SELECT a FROM s", "s.a>n.p"),
        ("postgres", "INSERT INTO t SELECT sum(a) OVER w FROM s WINDOW w AS (ORDER BY b)", "s.a>t.x s.b>t.x"),
        ("postgres", "UPDATE t SET (x, y) = (SELECT b, a FROM s)", "s.a>t.y s.b>t.x"),
        (
            "postgres",
            "INSERT INTO t (x) SELECT a FROM s ON CONFLICT (x) DO UPDATE SET y = excluded.x",
            "s.a>t.x s.a>t.y",
        ),
        ("postgres", "WITH d AS (DELETE FROM s RETURNING b) INSERT INTO t SELECT b FROM d", "s.b>t.x"),
        ("mysql", "REPLACE INTO t (y) SELECT a FROM s", "s.a>t.y"),
        ("mysql", "replace low_priority t SELECT * FROM s", "s.a>t.x s.b>t.y"),
        ("sqlite", "REPLACE INTO t SELECT b, 1 FROM s", "s.b>t.x"),
        ("mysql", "INSERT INTO t (x) SELECT a FROM s ON DUPLICATE KEY UPDATE y = VALUES(x)", "s.a>t.x s.a>t.y"),
        (
            "mysql",
            "INSERT INTO t (x) SELECT 1 FROM s q ON DUPLICATE KEY UPDATE y = y + q.a + b",
            "s.a>t.y s.b>t.y t.y>t.y",
        ),
        (
            "mysql",
            "INSERT INTO t (x) VALUES ((SELECT a FROM s)) AS n ON DUPLICATE KEY UPDATE y = n.x",
            "s.a>t.x s.a>t.y",
        ),
        ("mysql", "UPDATE t JOIN s q ON x = a SET q.b = y, x = a", "s.a>t.x t.y>s.b"),
        ("snowflake", "ALTER TABLE s SWAP WITH n", "n.*>s.* s.a>n.a s.b>n.b"),
        (
            "snowflake",
            "ALTER TABLE s SWAP WITH u; INSERT INTO t SELECT * FROM s",
            "s.a>t.x s.a>u.a s.b>u.b s.c>t.y u.a>s.a u.c>s.c",
        ),
        ("snowflake", "CREATE TABLE n IF NOT EXISTS (p int); INSERT INTO n SELECT a FROM s", "s.a>n.p"),
        ("snowflake", "CREATE TABLE n CLUSTER BY LINEAR (a) AS SELECT a FROM s", "s.a>n.a"),
        ("snowflake", "CREATE TABLE n CLUSTER BY (a % 10, a > 1) AS SELECT a FROM s", "s.a>n.a"),
        ("snowflake", "SELECT b FROM s ->> SELECT c FROM u ->> INSERT INTO t SELECT * FROM $2, $1", "s.b>t.x u.c>t.y"),
        (
            "snowflake",
            "ALTER TABLE t ADD z int; ALTER TABLE t DROP x; INSERT INTO t SELECT * FROM s",
            "s.a>t.y s.b>t.z",
        ),
        ("snowflake", "ALTER TABLE s RENAME COLUMN a TO z; INSERT INTO t SELECT * FROM s", "s.b>t.y s.z>t.x"),
        ("snowflake", "ALTER TABLE s RENAME TO n; INSERT INTO n SELECT c FROM u", "s.a>n.a s.b>n.b u.c>n.a"),
        ("tsql", "INSERT t (x) SELECT a FROM s IF 1 = 1 UPDATE t SET y += c FROM u", "s.a>t.x t.y>t.y u.c>t.y"),
        ("tsql", "WITH w AS (SELECT a FROM s UNION SELECT c FROM u) INSERT t (x) SELECT a FROM w", "s.a>t.x u.c>t.x"),
        ("tsql", "INSERT INTO t (x) WITH w AS (SELECT a FROM s) SELECT a FROM w", "s.a>t.x"),
        ("postgres", "SELECT e INTO n FROM s, unnest(b) e", "s.b>n.e"),
    ],
)
def test_statements(dialect, sql, expected):
    assert edges(sql, dialect, schema=SCHEMA) == expected


def test_without_a_schema():
    assert edges("INSERT INTO t WITH c AS (SELECT * FROM s) SELECT *, a AS z FROM c") == "s.*>t.* s.a>t.z"


def test_names_take_the_defaults_and_the_dialects_case():
    found = sql_lineage(
        'INSERT INTO "t" SELECT * FROM a, r.b, e..c; USE SCHEMA z; SELECT 1 FROM a', "snowflake", "d", "m"
    )
    assert (found.reads, found.writes) == (("D.M.A", "D.R.B", "D.Z.A", "E.PUBLIC.C"), ("D.M.t",))


def test_a_call_is_reported_as_unread(caplog):
    assert sql_lineage("CALL p()").unread == ("CALL p()",)
    assert sql_lineage("SELECT a FROM IDENTIFIER($t)").unread
    assert caplog.records == []


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE OR REPLACE PROCEDURE p() RETURNS int AS $$ BEGIN DELETE FROM t; END $$",
        "CREATE SECURE FUNCTION f() RETURNS int AS 'SELECT max(a) FROM s'",
        "SELECT * FROM TABLE($name)",
        "SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))",
    ],
)
def test_what_the_text_does_not_show_is_unread(sql):
    assert sql_lineage(sql).unread == (sql,)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("snowflake", "SELECT * FROM s PIVOT (sum(a) FOR b IN (SELECT c FROM u))"),
        ("snowflake", "SELECT a FROM s UNION ALL SELECT 1 FROM dual ORDER BY (SELECT max(c) FROM u)"),
        ("snowflake", "SELECT a FROM s AT (TIMESTAMP => (SELECT max(c) FROM u))"),
        ("snowflake", "SELECT * FROM s, TABLE(f(TABLE(u)))"),
        ("snowflake", "SET n = (SELECT max(a) FROM s, u)"),
        ("clickhouse", "SELECT a FROM s PREWHERE a IN (SELECT c FROM u)"),
        ("duckdb", "SELECT * FROM s, (PIVOT u ON a USING sum(c))"),
    ],
)
def test_no_clause_loses_a_source(dialect, sql):
    assert [name.lower() for name in sql_lineage(sql, dialect).reads] == ["s", "u"]


def test_a_long_union_needs_no_recursion():
    assert len(sql_lineage(" UNION ALL ".join(f"SELECT a FROM t{n}" for n in range(1500))).reads) == 1500


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1;\nSELECT FROM WHERE", "Line 2"),
        ("SELECT " + "(" * 2000 + "1" + ")" * 2000, "nested too deeply"),
        ("SELECT " + "ARRAY[" * 25 + "1" + "]" * 25, "nested too deeply"),
        ("SELECT 1 FROM a" + " JOIN b" * 30, "nested too deeply"),
    ],
    ids=["broken", "deep", "backtracking arrays", "backtracking joins"],
)
def test_bad_sql_is_a_value_error(sql, message):
    with pytest.raises(ValueError, match=message):
        sql_lineage(sql)


def test_a_subquery_without_a_name_is_named_by_its_place():
    assert edges("CREATE TABLE t AS SELECT 1 AS k, (SELECT (SELECT a)) FROM s") == "s.a>t._col1"


def test_merge_inserts_a_whole_row():
    sql = "MERGE t USING s ON x = a WHEN NOT MATCHED THEN INSERT ROW"
    assert edges(sql, "bigquery", schema=SCHEMA) == "s.a>t.x s.b>t.y"


def test_a_swap_reads_and_writes_both_tables():
    found = sql_lineage("ALTER TABLE a SWAP WITH m.b")
    assert found.reads == found.writes == ("A", "M.B")
