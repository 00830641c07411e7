import pytest

from tests.support.tracing import down, read, up


@pytest.mark.parametrize("value", ["$1", ":note", "?", "%(note)s", "%s", "'{{ ds }}'", "'typed (:in)'"])
def test_an_insert_with_parameters_is_no_seed(value):
    files = {"a.sql": "CREATE TABLE t (note text)", "add.sql": f"INSERT INTO t (note) VALUES ({value})"}
    repository = read(files, "postgres")
    assert up(repository, "t.note") == {"add.sql"}
    assert down(repository, "t.note") == (set() if "typed" in value else {"add.sql"})
