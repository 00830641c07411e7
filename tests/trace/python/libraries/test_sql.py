import pytest

from tests.support.tracing import down, hard, read, soft, unseen, up

SCHEMA = {"schema.sql": "CREATE TABLE orders (id int, total int, note text);"}


@pytest.mark.parametrize(
    ("code", "source", "target"),
    [
        ("pd.read_excel(Path('in') / 'a.xlsx').to_sql('t', engine, schema='mart')", "in/a.xlsx", "mart.t"),
        ("write_pandas(conn, pd.read_sql('src', conn), 'T')", "src", "T"),
        ("cur.execute('SELECT x FROM a'); csv.writer(open('b.csv', 'w')).writerows(cur)", "a", "b.csv"),
        ("cur.execute('SELECT x FROM a'); json.dump(list(cur), open('b.json', 'w'))", "a", "b.json"),
        ("cur.copy_expert('COPY (SELECT x FROM a) TO STDOUT', open('b.csv', 'w'))", "a", "b.csv"),
        ("duckdb.sql(\"COPY (SELECT * FROM read_csv('a.csv')) TO 'b.parquet'\")", "a.csv", "b.parquet"),
        ("session.table('A').write.save_as_table('B')", "A", "B"),
        ("cur.executemany('INSERT INTO b (x) VALUES (%s)', pd.read_csv('a.csv').values)", "a.csv", "b"),
    ],
)
def test_reads_and_writes(code, source, target):
    repository = read({"job.py": code})
    assert up(repository, target) == {source, "job.py"}
    assert soft(repository, source) == {target, "job.py"}
    assert unseen(repository, target) == []


def test_code_that_runs_a_sql_file_or_a_procedure():
    repository = read(
        SCHEMA
        | {
            "sql/totals.sql": "SELECT total FROM orders",
            "sql/p.sql": "CREATE PROCEDURE purge() AS $$ BEGIN DELETE FROM orders WHERE note = ''; END $$",
            "a.py": """
            def export(): pd.read_sql(Path("sql/totals.sql").read_text(), c).to_csv("t.csv")
            def tidy(): cursor.callproc("purge")
            """,
        }
    )
    assert down(repository, "orders.total") == {"totals.sql", "export", "t.csv"}
    assert (hard(repository, "orders.note"), soft(repository, "orders.note")) == ({"purge"}, {"tidy"})


def test_dynamic_sql_is_named_and_raises_the_risk():
    repository = read(SCHEMA | {"a.py": "def f(table): db.execute(f'SELECT note FROM {table}')"})
    assert repository.trace("orders.note").risk == "Medium"
    assert unseen(repository, "orders.note")[0].startswith("a.py:1: Dynamic SQL")


def test_a_placeholder_for_whole_rows_fills_every_listed_column():
    code = "def load(rows): execute_values(cur, 'INSERT INTO orders (id, total) VALUES %s', rows)"
    repository = read(SCHEMA | {"a.py": code})
    assert up(repository, "orders.total") == {"load"}
    assert up(repository, "orders.note") == set()


@pytest.mark.parametrize("schema", ["{{ params.schema }}", "{schema}"])
def test_a_job_fills_a_table_of_unknown_schema_and_layout(schema):
    job = f"INSERT INTO {schema}.daily SELECT sum(total) FROM orders"
    code = "def show(): return cur.execute('SELECT revenue FROM mart.daily')"
    assert soft(read(SCHEMA | {"job.sql": job, "a.py": code}), "orders.total") == {"show"}


@pytest.mark.parametrize("dialect", ["snowflake", "postgres"])
@pytest.mark.parametrize(
    "tail", ["FROM STDIN", "(id, note) from stdin WITH CSV HEADER", "FROM STDIN WITH (FORMAT csv)"]
)
def test_standard_input_is_no_table(tail, dialect):
    repository = read(SCHEMA | {"a.py": f"def load(): cur.copy_expert('COPY orders {tail}', open('a.csv'))"}, dialect)
    assert up(repository, "orders") == up(repository, "orders.note") == {"load", "a.csv"}


def test_replace_into_is_a_write():
    repository = read(SCHEMA | {"a.py": "def f(): db.run('REPLACE INTO copy (n) SELECT note FROM orders')"})
    assert down(repository, "orders.note") == {"f", "copy.n"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("QUERIES = {'notes': 'SELECT note FROM orders'}", {"a.py"}),
        ("def f(key): return f'SELECT note FROM orders WHERE id = {key}'", {"f"}),
        ("def f(): return text('SELECT note FROM orders')", {"f"}),
        ("Q = 'SELECT note FROM orders'\ndb.execute('SELECT note FROM orders_old')", {"a.py"}),
        ("HELP = {'pick': 'Select note from orders'}", set()),
    ],
)
def test_sql_that_is_never_seen_to_run_still_counts(code, expected):
    assert down(read(SCHEMA | {"a.py": code}), "orders.note") == expected


def test_a_drivers_copy_methods():
    code = """
        def load(): cur.copy_from(open("in.csv"), "orders", columns=("id", "note"))
        def dump(): cur.copy_to(open("out.csv", "w"), "orders", columns=["total"])
        """
    repository = read(SCHEMA | {"a.py": code}, "postgres")
    assert (up(repository, "orders.note"), down(repository, "orders.note")) == ({"load", "in.csv"}, {"load"})
    assert down(repository, "orders.total") == {"dump", "out.csv"}
