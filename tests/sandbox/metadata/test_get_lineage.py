import pytest

SETUP = "CREATE TABLE teams AS SELECT 1 AS id, 'a' AS team; CREATE TABLE t (n TEXT);"


@pytest.mark.parametrize(
    ("statement", "sources"),
    [
        ("INSERT INTO t SELECT name FROM people JOIN teams USING (id) WHERE team = 'a'", ["PEOPLE.NAME"]),
        (
            "INSERT INTO t WITH c AS (SELECT * FROM people) SELECT IFF(pay > 1, name, '') FROM c",
            ["PEOPLE.NAME", "PEOPLE.PAY"],
        ),
        ("INSERT INTO t SELECT name FROM people UNION SELECT (SELECT team FROM teams)", ["PEOPLE.NAME", "TEAMS.TEAM"]),
        ("INSERT INTO t SELECT EXISTS (SELECT id FROM people)", []),
        ("INSERT INTO t SELECT f.value FROM people, LATERAL FLATTEN(SPLIT(name, 'd')) f", ["PEOPLE.NAME"]),
        ("UPDATE t SET n = team FROM teams", ["TEAMS.TEAM"]),
        ("MERGE INTO t USING people ON n = id WHEN NOT MATCHED THEN INSERT VALUES (name)", ["PEOPLE.NAME"]),
        ("CREATE VIEW v AS SELECT name FROM people; INSERT INTO t SELECT * FROM v", ["V.NAME"]),
        ("CREATE TABLE u (n TEXT); CREATE OR REPLACE TABLE t CLONE u; ALTER TABLE u RENAME TO w", ["W.N"]),
        (
            "CREATE TEMP TABLE w AS SELECT name FROM people; INSERT INTO t SELECT * FROM w; DROP TABLE w",
            ["PEOPLE.NAME"],
        ),
        ("CREATE TRANSIENT TABLE w AS SELECT name FROM people; INSERT INTO t SELECT * FROM w; DROP TABLE w", []),
    ],
    ids=range(11),
)
def test_edges_come_from_the_statements(sql, statement, sources):
    sql(SETUP + statement)
    assert sql.upstream("t.n", "COLUMN") == sources
    assert sql.upstream("t") == sorted({source.partition(".")[0] for source in sources})


FILLED = "INSERT INTO t SELECT name FROM people;"
SWITCHES = {
    "empty_write_leaves_no_edge": ("INSERT INTO t SELECT name FROM people WHERE FALSE", ["PEOPLE"], []),
    "rollback_leaves_edge": (f"BEGIN; {FILLED} ROLLBACK", [], ["PEOPLE"]),
    "truncate_removes_edges": (f"{FILLED} TRUNCATE t", ["PEOPLE"], []),
    "overwrite_removes_edges": (
        f"{FILLED} INSERT OVERWRITE INTO t SELECT team FROM teams",
        ["PEOPLE", "TEAMS"],
        ["TEAMS"],
    ),
    "swap_leaves_edges": (f"{FILLED} ALTER TABLE t SWAP WITH teams", [], ["PEOPLE"]),
    "replace_keeps_edges": (f"{FILLED} CREATE OR REPLACE TABLE people (name TEXT)", [], ["PEOPLE"]),
    "views_lose_edges": (
        "DROP TABLE t; CREATE VIEW t AS SELECT id FROM teams; CREATE OR REPLACE TABLE teams (id INT)",
        ["TEAMS"],
        [],
    ),
    "self_edges": ("UPDATE t SET n = n || n", [], ["T"]),
}


@pytest.mark.parametrize("switch", SWITCHES)
def test_switches(make_sql, switch):
    script, *expected = SWITCHES[switch]
    for on in (False, True):
        sql = make_sql(**{switch: on})
        sql(SETUP + script)
        assert sql.upstream("t") == expected[on]


def test_distance_direction_and_process(sql):
    cursor = sql.connection.cursor().execute("CREATE TABLE t0 AS SELECT id FROM people")
    sql(";".join(f"CREATE TABLE t{n + 1} AS SELECT id FROM t{n}" for n in range(6)))
    call = "TABLE(SNOWFLAKE.CORE.GET_LINEAGE('people', 'TABLE', 'DOWNSTREAM'))"
    assert sql(f"SELECT MAX(distance), MIN_BY(process:query_id::TEXT, distance) FROM {call}") == [f"5|{cursor.sfqid}"]
    sql.refuses("SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE('people', 'TABLE', 'UPSTREAM', 6))", "distance")
    sql.refuses("SELECT * FROM people, TABLE(SNOWFLAKE.CORE.GET_LINEAGE(name, 'TABLE', 'UPSTREAM'))", "constant")
    assert len(sql(" UNION ALL ".join([f"SELECT distance FROM {call}"] * 200))) == 1000


def test_a_share_gives_no_edge(consumer):
    consumer("CREATE TABLE t AS SELECT * FROM sh.public.people")
    assert consumer.upstream("t") == []


def test_what_the_role_may_not_see_is_masked(sql, analyst):
    sql("CREATE TABLE t AS SELECT id FROM people; GRANT REFERENCES ON t TO ROLE analyst")
    query = "SELECT source_object_name, source_status FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE('t', 'TABLE', 'UPSTREAM'))"
    assert analyst(query) == ["***|MASKED"]
    sql("REVOKE VIEW LINEAGE ON ACCOUNT FROM ROLE public")
    analyst.refuses(query, "Insufficient privileges")


def test_lag_and_edition(make_sql):
    late = make_sql(lineage_lag=3600)
    late("CREATE TABLE t AS SELECT id FROM people")
    assert late.upstream("t") == []
    standard = make_sql(edition="standard")
    call = "SELECT * FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE('people', 'TABLE', 'UPSTREAM'))"
    assert standard.refuses(call, "Unsupported feature").sqlstate == "0A000"
    assert standard("SELECT * FROM snowflake.account_usage.access_history") == []


@pytest.mark.parametrize(("broad", "domain"), [(False, "VIEW"), (True, "TABLE")])
def test_the_domain_of_a_view(make_sql, broad, domain):
    sql = make_sql(broad_lineage_domains=broad)
    call = "TABLE(SNOWFLAKE.CORE.GET_LINEAGE('v', 'TABLE', 'UPSTREAM'))"
    assert sql(f"CREATE VIEW v AS SELECT id FROM people; SELECT target_object_domain FROM {call}") == [domain]
