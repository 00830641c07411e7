import pytest

from tests.support.tracing import down, read, unseen, up


@pytest.mark.parametrize(("written", "taken"), [("daily", "mart.daily"), ("mart.daily", "daily")])
def test_both_spellings_are_one_table(written, taken):
    repository = read(
        {
            "fill.sql": f"INSERT INTO {written} (revenue) SELECT total FROM orders",
            "show.py": f"def show(): db.execute('SELECT revenue FROM {taken}')",
        }
    )
    assert down(repository, "orders.total") == {"fill.sql", "mart.daily.revenue", "show"}
    assert up(repository, "daily.revenue") == up(repository, "mart.daily.revenue") == {"fill.sql", "orders.total"}


def test_a_bare_name_counts_for_each_schema_and_says_so():
    repository = read(
        {"a.sql": "SELECT x FROM daily", "b.sql": "SELECT x FROM a.daily", "c.sql": "SELECT x FROM b.daily"}
    )
    assert down(repository, "a.daily.x") == {"a.sql", "b.sql"}
    assert down(repository, "b.daily.x") == {"a.sql", "c.sql"}
    assert unseen(repository, "a.daily") == ["a.sql:1: daily may mean a.daily, b.daily; each was counted."]


def test_two_spellings_in_one_statement_are_two_tables():
    repository = read({"a.sql": "SELECT x FROM daily", "b.sql": "INSERT INTO daily (x) SELECT x FROM staging.daily"})
    assert down(repository, "staging.daily.x") == {"b.sql", "daily.x", "a.sql"}
