import pytest

from airflow_lineage_migrate.errors import UsageError
from tests.support.tracing import labels, read

FILES = {
    "a.sql": """CREATE TABLE orders (id int, total int);
        CREATE VIEW a AS SELECT total * 2 AS twice FROM orders; CREATE VIEW b AS SELECT twice FROM a;""",
    "app.py": """
        def fetch_orders(): return db.execute("SELECT total FROM orders").fetchall()
        def report(): pd.DataFrame(fetch_orders()).to_csv("out/r.csv")
        def main(): report()
        """,
}


def test_depth_and_direction_shorten_the_lists_but_not_the_risk():
    repository = read(FILES)
    assert labels(repository.trace("orders.total", depth=1).downstream) == {"a.twice", "fetch_orders"}
    upward = repository.trace("a.twice", direction="upstream")
    assert (labels(upward.upstream), upward.downstream, upward.risk) == ({"orders.total"}, (), "High")
    assert upward.definition == "Computed from orders.total as total * 2."


def test_views_are_dropped_farthest_first_and_made_again_nearest_first():
    steps = read(FILES).trace("orders.total").changes["type change"]
    assert "Drop for the time being, in this order: view b, view a." in steps
    assert "Create again, in this order: view a, view b." in steps


def test_search_and_symbol():
    repository = read(FILES)
    assert labels(repository.search("ORDER")) == {"orders", "fetch_orders", "a", "report"}
    symbol = repository.symbol("app.report")
    assert [labels(items) for items in symbol.sections().values()] == [{"main"}, {"fetch_orders"}, set(), {"out/r.csv"}]
    assert labels(repository.symbol("fetch_orders").reads) == {"orders.total"}


@pytest.mark.parametrize(
    ("target", "found"),
    [
        ("PUBLIC.ORDERS", "orders"),
        ('"orders"."total"', "orders.total"),
        ("total", "orders.total"),
        ("r.csv", "out/r.csv"),
    ],
)
def test_ways_to_name_a_target(target, found):
    assert read(FILES).trace(target).target.label == found


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("ordrs", "Did you mean orders"),
        ("orders.totl", "Did you mean total"),
        ("twice", "a.twice.*b.twice"),
        (" ", "empty"),
    ],
)
def test_unknown_and_ambiguous_targets(target, message):
    with pytest.raises(UsageError, match=message):
        read(FILES).trace(target)
