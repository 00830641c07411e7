import pytest

from tests.support.tracing import down, read, up


@pytest.mark.parametrize("value", ["$1", ":note", "?", "%(note)s", "%s", "'{{ ds }}'", "'typed (:in)'"])
def test_an_insert_with_parameters_is_no_seed(value):
    files = {"a.sql": "CREATE TABLE t (note text)", "add.sql": f"INSERT INTO t (note) VALUES ({value})"}
    repository = read(files, "postgres")
    assert up(repository, "t.note") == {"add.sql"}
    assert down(repository, "t.note") == (set() if "typed" in value else {"add.sql"})


def test_objects_inside_create_schema():
    sql = """CREATE TABLE t (a int, b int);
    CREATE SCHEMA rep CREATE TABLE u (c int) CREATE VIEW v AS SELECT a, c FROM t, u GRANT SELECT ON v TO bi"""
    repository = read({"a.sql": sql}, "postgres")
    assert down(repository, "t.a") == {"rep.v.a"}
    assert down(repository, "rep.u.c") == {"rep.v.c"}
    assert down(repository, "t.b") == set()


def test_an_order_by_outside_the_parentheses():
    repository = read({"a.sql": "CREATE TABLE t (a int, b int); CREATE VIEW v AS (SELECT a FROM t) ORDER BY b"})
    assert down(repository, "t.b") == {"v"}
