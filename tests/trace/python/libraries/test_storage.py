import pytest

from tests.support.tracing import down, hard, read, soft, unseen, up

SCHEMA = {"schema.sql": "CREATE TABLE orders (id int, total int, note text);"}


@pytest.mark.parametrize(
    ("code", "source", "target"),
    [
        ("pd.read_excel(Path('in') / 'a.xlsx').to_sql('t', engine, schema='mart')", "in/a.xlsx", "mart.t"),
        ("pl.scan_csv('a.csv').sink_parquet(os.path.join('out', 'b.parquet'))", "a.csv", "out/b.parquet"),
        ("Path('b.txt').write_text(open('a.txt').read())", "a.txt", "b.txt"),
        ("json.dump(json.load(open('a.json')), open('b.json', mode='w'))", "a.json", "b.json"),
        ("shutil.copy('a.csv', 'b.csv')", "a.csv", "b.csv"),
        ("s3.upload_file('a.csv', 'lake', 'x/a2.csv')", "a.csv", "s3://lake/x/a2.csv"),
        ("write_pandas(conn, pd.read_sql('src', conn), 'T')", "src", "T"),
        ("spark.table('raw.a').write.mode('overwrite').saveAsTable('mart.b')", "raw.a", "mart.b"),
        ("spark.read.parquet('s3a://l/a/').write.format('delta').save('s3://l/b')", "s3://l/a", "s3://l/b"),
        ("spark.read.format('jdbc').option('dbtable', 'a').load().writeTo('b').append()", "a", "b"),
        ("spark.read.jdbc(url, '(SELECT x FROM a) q').write.options(dbtable='b').save()", "a", "b"),
        ("spark.readStream.option('subscribe', 'a').load().writeStream.option('topic', 'b').start()", "a", "b"),
        (
            "spark.read.csv('a.csv').createOrReplaceTempView('v'); spark.sql('SELECT x FROM v').write.json('b/')",
            "a.csv",
            "b",
        ),
        ("DeltaTable.forName(spark, 'b').alias('t').merge(spark.table('a'), 'x').execute()", "a", "b"),
        ("DeltaTable.forPath(spark, 's3://l/a').toDF().write.saveAsTable('b')", "s3://l/a", "b"),
        ("cur.execute('SELECT x FROM a'); csv.writer(open('b.csv', 'w')).writerows(cur)", "a", "b.csv"),
        ("cur.execute('SELECT x FROM a'); json.dump(list(cur), open('b.json', 'w'))", "a", "b.json"),
        ("cur.copy_expert('COPY (SELECT x FROM a) TO STDOUT', open('b.csv', 'w'))", "a", "b.csv"),
        ("duckdb.sql(\"COPY (SELECT * FROM read_csv('a.csv')) TO 'b.parquet'\")", "a.csv", "b.parquet"),
        ("# MAGIC %sql\n# MAGIC INSERT INTO b\n# MAGIC SELECT x FROM a", "a", "b"),
        ("session.table('A').write.save_as_table('B')", "A", "B"),
        ("cur.executemany('INSERT INTO b (x) VALUES (%s)', pd.read_csv('a.csv').values)", "a.csv", "b"),
        ("[producer.send('b.v1', m.value) for m in KafkaConsumer('a.v1')]", "a.v1", "b.v1"),
        ("c = Consumer({}); c.subscribe(['a']); p.produce(topic='b', value=c.poll().value())", "a", "b"),
    ],
)
def test_reads_and_writes(code, source, target):
    repository = read({"job.py": code})
    assert up(repository, target) == {source, "job.py"}
    assert soft(repository, source) == {target, "job.py"}
    assert unseen(repository, target) == []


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
    ],
)
def test_a_selection_narrows_a_whole_table(code, needs_note):
    repository = read(SCHEMA | {"a.py": f"def f(): {code}"})
    assert down(repository, "orders.total") == {"f"}
    assert down(repository, "orders.note") == ({"f"} if needs_note else set())


def test_spellings_of_one_path_meet():
    repository = read(
        {
            "w.py": "def w(day): pd.read_sql_table('t', c).to_csv(Path(__file__).parent / 'out' / f'day_{day}.csv')",
            "r.py": """
            def one(): return pd.read_csv('./out/day_2024.csv')
            def every(): return [pd.read_csv(p) for p in glob.glob('../out/day_*.csv')]
            def other(): return pd.read_csv('archive/day_2024.csv')
            """,
        }
    )
    assert {name for name in down(repository, "t") if "/" not in name} == {"w", "one", "every"}
    assert "t" in up(repository, "out/day_1999.csv")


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
