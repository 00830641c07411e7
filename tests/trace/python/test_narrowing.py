import pytest

from tests.support.tracing import down, read

SCHEMA = {"schema.sql": "CREATE TABLE orders (id int, total int, note text);"}


@pytest.mark.parametrize(
    ("code", "needs_note"),
    [
        ("return pd.read_sql_table('orders', c)", True),
        ("return pd.read_sql_table('orders', c, columns=['total'])", False),
        ("return pd.read_sql_table('orders', c)[['id', 'total']]", False),
        ("return spark.table('orders').filter(col('id') > 1).select('total')", False),
        ("df = spark.table('orders'); return df.groupBy('id').agg(F.sum(df['total']))", False),
        ("df = spark.table('orders'); df.select('total').show(); return df", True),
        ("return spark.table('orders').where('note is null').select('total')", True),
        ("return spark.table('orders').select(columns)", True),
        ("return spark.table('orders').select('total', F.col(NAME))", True),
        ("return spark.table('orders').select(['total', self.key])", True),
        ("return spark.table('orders').where(f'{name} > 1').select('total')", True),
        ("return spark.table('orders').join(other, on=KEYS).select('total')", True),
        ("return spark.table('orders').select('total', f())", True),
        ("return spark.table('orders').where(col('id') > least).select('total', lit(day))", False),
    ],
)
def test_a_selection_narrows_a_whole_table(code, needs_note):
    repository = read(SCHEMA | {"a.py": f"def f(): {code}"})
    assert down(repository, "orders.total") == {"f"}
    assert down(repository, "orders.note") == ({"f"} if needs_note else set())
