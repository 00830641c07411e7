import pytest

from tests.support.tracing import down, read

SCHEMA = {"schema.sql": "CREATE TABLE orders (id int, note text);"}


@pytest.mark.parametrize(
    ("code", "note", "key"),
    [
        ("return client.table('orders').select('note').execute()", True, False),
        ("return sync(source_table='public.orders')", True, True),
        ("return dlt.read('orders')", True, True),
        ("return select(metadata.tables['orders'])", True, True),
        ("return session.query(Base.classes.orders)", True, True),
        ("return settings['orders']", False, False),
        ("return render('orders', mutable='orders')", False, False),
    ],
)
def test_a_table_that_is_handed_to_an_unknown_library(code, note, key):
    repository = read(SCHEMA | {"a.py": f"def f(): {code}"})
    assert down(repository, "orders.note") == ({"f"} if note else set())
    assert down(repository, "orders.id") == ({"f"} if key else set())
