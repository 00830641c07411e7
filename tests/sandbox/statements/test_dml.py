import pytest

ROWS = "SELECT id, name FROM people ORDER BY 1, 2"


@pytest.mark.parametrize(
    ("statement", "changed", "rows"),
    [
        ("INSERT OVERWRITE INTO people (id) SELECT MAX(id) + 1 FROM people", 1, ["4|None"]),
        ("UPDATE people p SET name = o.name FROM people o WHERE o.id = p.id + 1", 2, ["1|Bo", "2|Cy", "3|Cy"]),
        ("DELETE FROM people USING (VALUES (1), (1), (2)) v (n) WHERE id = n", 2, ["3|Cy"]),
        (
            """MERGE INTO people p USING (VALUES (1), (2), (9)) v (id) ON p.id = v.id
            WHEN MATCHED AND v.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET name = 'new'
            WHEN NOT MATCHED THEN INSERT (id) VALUES (id)""",
            3,
            ["2|new", "3|Cy", "9|None"],
        ),
        (
            """MERGE INTO people p USING (VALUES ('x', 3, 0), ('y', 4, 0)) v (name, id, pay) ON p.id = v.id
            WHEN MATCHED THEN UPDATE ALL BY NAME WHEN NOT MATCHED THEN INSERT ALL BY NAME""",
            2,
            ["1|Ada", "2|Bo", "3|x", "4|y"],
        ),
    ],
    ids=["overwrite", "update", "delete", "merge", "by name"],
)
def test_changes(sql, statement, changed, rows):
    assert sql.connection.cursor().execute(statement).rowcount == changed
    assert sql(ROWS) == rows
    assert sql("SELECT row_count FROM information_schema.tables WHERE table_name = 'PEOPLE'") == [str(len(rows))]


def test_a_refused_statement_changes_nothing(sql):
    before = sql(f"CREATE TABLE docs (v VARIANT); BEGIN; {ROWS}")
    for statement, message in {
        "INSERT INTO people VALUES (4, 'a', 1), (NULL, 'b', 1)": "non-nullable",
        "INSERT INTO people VALUES (4)": "does not match column list",
        "INSERT OVERWRITE INTO people SELECT 4, 'too long', 1": "too long",
        "UPDATE people SET pay = pay * 600": "out of range",
        "INSERT ALL INTO people (id) INTO people (name) SELECT 4": "non-nullable",
        "MERGE INTO people USING (VALUES (1), (1)) v (n) ON id = n WHEN MATCHED THEN UPDATE SET pay = 0": "Duplicate",
        "INSERT INTO docs VALUES (PARSE_JSON('1'))": "in VALUES clause",
        "INSERT INTO docs SELECT 'text'": "expecting VARIANT",
    }.items():
        sql.refuses(statement, message)
    assert sql(f"COMMIT; {ROWS}") == before


@pytest.mark.parametrize(("kind", "in_b"), [("FIRST", ["2"]), ("ALL", ["2", "3"])])
def test_insert_into_several_tables(sql, kind, in_b):
    sql(f"""CREATE TABLE a (n INT); CREATE TABLE b LIKE a; CREATE TABLE c LIKE a;
        INSERT {kind} WHEN id > 2 THEN INTO a WHEN id > 1 THEN INTO b ELSE INTO c VALUES (-id) SELECT id FROM people""")
    assert [sql(f"SELECT n FROM {name} ORDER BY n") for name in "abc"] == [["3"], in_b, ["-1"]]


def test_defaults_sequences_and_unenforced_keys(sql):
    sql("""CREATE SEQUENCE s START = 10 INCREMENT = 5;
        CREATE TABLE t (a INT IDENTITY PRIMARY KEY, b INT DEFAULT s.NEXTVAL, c TEXT DEFAULT 'x', twice INT AS (a * 2));
        INSERT INTO t VALUES (1, 99, DEFAULT); INSERT INTO t (c) VALUES ('y'), ('z')""")
    assert sql("SELECT * FROM t ORDER BY c") == ["1|99|x|2", "1|10|y|2", "2|15|z|4"]


def test_stages_and_pipes(sql):
    sql("CREATE STAGE s; COPY INTO @s/a/ FROM people; CREATE TABLE t LIKE people")
    assert sql("COPY INTO t FROM @s/a; COPY INTO t FROM @s/a; SELECT COUNT(*), SUM(pay) FROM t") == ["3|30.50"]
    assert sql.upstream("t") == ["S"]
    sql("""CREATE STAGE j FILE_FORMAT = (TYPE = JSON); COPY INTO @j FROM (SELECT {'id': 7});
        CREATE PIPE p AS COPY INTO t (id) FROM (SELECT $1:id FROM @j); ALTER PIPE p REFRESH;
        CREATE EXTERNAL TABLE e (id INT AS (value:id::INT)) LOCATION = @j FILE_FORMAT = (TYPE = JSON)""")
    assert sql("SELECT t.id FROM t JOIN e USING (id)") == ["7"]
