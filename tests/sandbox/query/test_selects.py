import pytest

QUERIES = {
    "SELECT id + 1 AS n, n * 2 FROM people WHERE n > 3": ["4|8"],
    "SELECT id * 0 AS id FROM people WHERE id = 2": ["0"],
    "SELECT pay FROM people ORDER BY pay DESC LIMIT 2": ["None", "20.00"],
    "SELECT * EXCLUDE pay RENAME id AS n FROM people QUALIFY RANK() OVER (ORDER BY id DESC) = 1": ["3|Cy"],
    "SELECT id > 1, COUNT(pay), AVG(pay) FROM people GROUP BY ALL ORDER BY ALL": [
        "False|1|10.50000000",
        "True|1|20.00000000",
    ],
    "SELECT DISTINCT LAST_VALUE(id) OVER (ORDER BY id) FROM people": ["3"],
    "SELECT LISTAGG(name, '-') WITHIN GROUP (ORDER BY id DESC), MEDIAN(id) FROM people": ["Cy-Bo-Ada|2.000"],
    "SELECT id FROM people MINUS SELECT 1 UNION ALL SELECT 2.5 ORDER BY 1": ["2.0", "2.5", "3.0"],
    "SELECT * FROM (SELECT 1 a) JOIN ((SELECT 2 b, 3 a) JOIN (SELECT 3 a) USING (a)) ON TRUE": ["1|3|2"],
    "SELECT * FROM (SELECT 1 a, 2 b) FULL JOIN (SELECT 3 c, 4 a) USING (a) ORDER BY a": ["1|2|None", "4|None|3"],
    "WITH people AS (SELECT 9 id) SELECT p.id, COUNT(*) FROM people p, public.people GROUP BY 1": ["9|3"],
    "WITH r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 12) SELECT MAX(n) FROM r": ["12"],
    "SELECT f.index, f.value::INT FROM people, LATERAL FLATTEN([id, 7]) f WHERE id = 1 ORDER BY 1": ["0|1", "1|7"],
    "SELECT COUNT(*), COUNT(value) FROM people, LATERAL FLATTEN(INPUT => [], OUTER => TRUE)": ["3|0"],
    "SELECT COUNT(DISTINCT n) FROM (SELECT RANK() OVER (ORDER BY RANDOM()) AS n FROM people)": ["3"],
    "SELECT \"'Bo'\" FROM (SELECT name, id FROM people) PIVOT (SUM(id) FOR name IN (ANY ORDER BY name))": ["2"],
    "SELECT n FROM people ASOF JOIN (SELECT 2 n) v MATCH_CONDITION (id >= n) ORDER BY id": ["None", "2", "2"],
    "SELECT 1 a, 2 b UNION ALL SELECT 3 b, 4 a UNION ALL BY NAME SELECT 5 b, 6 a ORDER BY a": ["1|2", "3|4", "6|5"],
    "SELECT 1 a UNION ALL BY NAME SELECT 2 b UNION ALL SELECT 3 b, 4 a ORDER BY a": ["1|None", "3|4", "None|2"],
    "SELECT {*}::VARCHAR, {p.* EXCLUDE name}::VARCHAR FROM people p WHERE id = 3": ['{"ID":3,"NAME":"Cy"}|{"ID":3}'],
    "SELECT SUM(SEQ4()) FROM TABLE(GENERATOR(ROWCOUNT => 4))": ["6"],
    "SELECT * FROM (SELECT name, id FROM people) PIVOT (SUM(id) FOR name IN ('Bo', 'Cy'))": ["2|3"],
    "SELECT k FROM people UNPIVOT (v FOR k IN (id, pay)) WHERE name = 'Cy'": ["ID"],
}


@pytest.mark.parametrize("query", QUERIES)
def test_queries(reader, query):
    assert reader(query) == QUERIES[query]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT id FROM people a, people b", "ambiguous column name 'ID'"),
        ('SELECT "id" FROM people', "invalid identifier"),
        ("SELECT name, COUNT(*) FROM people", "group by"),
        ("SELECT {*, 'k': 1} FROM people", "one wildcard"),
        ("SELECT {*}", "does not exist"),
        ("SELECT id FROM people EXCEPT ALL SELECT 1", "EXCEPT ALL"),
        ("SELECT id FROM people START WITH id = 1 CONNECT BY PRIOR id = id", "does not support"),
        ("SELECT * FROM read_csv('people.csv')", "syntax error"),
        ("SELECT " + "(" * 2000 + "1" + ")" * 2000, "compilation error"),
    ],
    ids=range(9),
)
def test_refused_queries(reader, query, message):
    reader.refuses(query, message)


def test_names(sql):
    sql("""CREATE SCHEMA other; CREATE TABLE "people" ("a" INT, "A" INT); INSERT INTO "people" VALUES (1, 2)""")
    assert sql('SELECT "a", a FROM "people"') == ["1|2"]
    sql("SET (name, least) = ('d.public.people', 2)")
    for name in ("people", "d..people", "IDENTIFIER($name)", "TABLE('public.people')"):
        assert sql(f"SELECT COUNT(*) FROM {name} WHERE id >= $least") == ["2"]
    sql.refuses("DELETE FROM people", "does not exist")
    sql.refuses("CREATE VIEW v AS SELECT * FROM people", "does not exist")
    sql.refuses("UNSET least; SELECT $least", "does not exist")


def test_temporary_table_hides_a_permanent_one(sql):
    assert sql("CREATE TEMPORARY TABLE people AS SELECT 9 AS id; SELECT id FROM d.public.people") == ["9"]
    assert sql.another()("SELECT COUNT(*) FROM people") == ["3"]
    assert sql("DROP TABLE people; SELECT COUNT(*) FROM people") == ["3"]


def test_no_branch_of_an_insert_sees_the_rows_of_another(sql):
    branches = "(SELECT id + 10 FROM people) UNION ALL (SELECT (SELECT MAX(t.id + p.id) FROM t) FROM people p)"
    sql(f"CREATE TABLE t (id INT); INSERT INTO t VALUES (0); BEGIN; INSERT INTO t {branches}")
    assert sql("SELECT MAX(id) FROM t") == ["13"]
