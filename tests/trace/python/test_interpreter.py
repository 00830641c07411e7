import json

import pytest

from tests.support.tracing import down, read, unseen, up

SCHEMA = {"schema.sql": "CREATE TABLE orders (id int, total int, note text);"}


@pytest.mark.parametrize(
    "code",
    [
        "T = 'orders'\ndef f(): db.execute(f'SELECT total FROM {T} WHERE id = {wanted}')",
        "def f(): db.execute('SELECT {} FROM {t}'.format('total', t='ORDERS'.lower()))",
        "def f(): db.execute('SELECT %s FROM %s' % ('total', 'orders'))",
        "def f():\n q = 'SELECT ' + ', '.join(['id', 'total'])\n q += ' FROM orders'\n db.execute(text(q))",
        "def f(table='orders'): db.execute(f'SELECT total FROM {schema}.{table} WHERE id IN %(ids)s')",
        "def f():\n for t in ('a', 'orders'): db.execute(f'SELECT total FROM {t}')",
        "TS = {'o': 'orders', 'p': 'people'}\ndef f(kind): db.execute('SELECT total FROM ' + TS[kind])",
        "def f(x):\n t = 'a'\n if x: t = 'orders'\n db.execute(f'SELECT total FROM {t}')",
        "import os\ndef f(): db.execute('SELECT total FROM ' + os.getenv('T', 'orders'))",
        "from conf import names\ndef f(): db.execute(f'SELECT total FROM {names.TABLE}')",
        "import conf.names as n\ndef f(): db.execute(f'SELECT total FROM {n.Tables.MAIN}')",
        "from conf.names import *\nasync def f(): await pool.fetch(f'SELECT total FROM {TABLE} WHERE id = $1', 1)",
        "def f(): db.execute(sql.SQL('SELECT total FROM {} WHERE id = ?').format(sql.Identifier('orders')))",
        "def f(): return 'SELECT total FROM orders WHERE id = :id'",
    ],
)
def test_strings_are_followed(code):
    names = "TABLE = 'orders'\nclass Tables:\n    MAIN = TABLE"
    repository = read(SCHEMA | {"a.py": code, "conf/names.py": names})
    assert down(repository, "orders.total") == {"f"}
    assert down(repository, "orders.note") == set()
    assert unseen(repository, "orders") == []


def test_prose_is_not_sql():
    code = '''
        def f():
            """SELECT total FROM orders"""
            # SELECT total FROM orders
            log.info("select total from orders")
        '''
    assert down(read(SCHEMA | {"a.py": code}), "orders") == set()


def test_shared_helpers_keep_two_pipelines_apart():
    repository = read(
        {
            "io_.py": """
            import pandas as pd
            def load(table): return pd.read_sql(f"SELECT * FROM {table}", conn)
            def save(frame, name): frame.to_csv(f"out/{name}.csv")
            """,
            "jobs.py": """
            from io_ import load, save
            def clean(frame): return frame.dropna()
            def sales(): save(clean(load("orders")), "sales")
            def people(): save(load("staff"), "people")
            def main():
                sales()
                people()
            """,
        }
    )
    assert up(repository, "sales.csv") == {"orders", "load", "clean", "save", "sales", "main"}
    assert down(repository, "staff") == {"load", "people", "save", "out/people.csv", "main"}
    steps = [item.name for item in repository.trace("sales.csv").pipeline.steps]
    assert steps.index("load") < steps.index("clean") < steps.index("save")
    assert unseen(repository, "staff") == []


def test_objects_carry_names_and_data():
    repository = read(
        {
            "a.py": """
            import csv
            class Base:
                def __init__(self, table): self.table = table
                def rows(self):
                    self.cursor.execute(f"SELECT total FROM {self.table}")
                    return self.cursor.fetchall()
            class Export(Base):
                def __init__(self): super().__init__("orders")
                @property
                def path(self): return f"{self.table}.csv"
                def run(self):
                    found = []
                    for row in self.rows(): found.append(row)
                    with open(self.path, "w") as file: csv.writer(file).writerows(found)
            Export().run()
            """
        }
    )
    assert up(repository, "orders.csv") >= {"orders", "Base.rows", "Export.run", "a.py"}
    assert unseen(repository, "orders") == []


def test_tuples_keep_their_items_apart():
    code = """
        def both(): return pd.read_csv("a.csv"), pd.read_csv("b.csv")
        def main():
            a, b = both()
            a.to_csv("a2.csv")
            b.to_csv("b2.csv")
        """
    assert up(read({"a.py": code}), "a2.csv") == {"a.csv", "both", "main"}


def test_recursion_cycles_and_long_chains_end_and_lose_nothing():
    chain = "".join(f"def f{n}(x): return f{n + 1}(x)\n" for n in range(60))
    repository = read(
        {
            "a.py": f"from b import g\n{chain}def f60(x): return g(x)\nf0(pd.read_csv('in.csv')).to_csv('out.csv')",
            "b.py": "from a import f0\ndef g(x): return g(x) if x else x",
        }
    )
    assert {"in.csv", "f0", "f60", "g"} <= up(repository, "out.csv")


def test_code_that_explodes_is_cut_short_and_named():
    loops = "".join(f"{' ' * n}for a{n} in L:\n" for n in range(12))
    repository = read(SCHEMA | {"a.py": f"L = ['a', 'b', 'c', 'd', 'e']\n{loops}{' ' * 12}x = [a0, a1, a2, a3]"})
    assert "too involved" in unseen(repository, "orders")[0]


def test_nothing_is_run(tmp_path):
    read({"a.py": "open('ran.txt', 'w').write('x')"})
    assert not (tmp_path / "ran.txt").exists()


def test_notebooks_name_the_cell():
    cells = ["# Title", "!pip install x\n%time df = pd.read_csv('in.csv')", "def broken(:", "df.to_csv('out.csv')"]
    cells.append("%%sql\nSELECT total FROM orders")
    notebook = {"cells": [{"cell_type": "code" if n else "markdown", "source": s} for n, s in enumerate(cells)]}
    repository = read(SCHEMA | {"n.ipynb": json.dumps(notebook)})
    assert [(item.name, item.location.cell) for item in repository.trace("out.csv").upstream] == [
        ("n.ipynb", 4),
        ("n.ipynb", 2),
        ("in.csv", 2),
    ]
    assert [str(item) for item in repository.trace("orders.total").downstream] == [
        "notebook n.ipynb (n.ipynb, cell 5, line 1)"
    ]
    assert "cell 3" in unseen(repository, "orders")[0]


def test_a_function_that_works_on_a_global_is_a_step():
    code = "RAW = pd.read_csv('in.csv')\ndef clean(): return RAW.dropna()\ndef save(): clean().to_csv('out.csv')"
    assert up(read({"a.py": code}), "out.csv") == {"in.csv", "a.py", "clean", "save"}


def test_a_source_file_as_a_pipeline():
    code = """
        def extract(): return pd.read_csv('in.csv')
        def clean(rows): return rows.dropna()
        def load(rows): rows.to_csv('out.csv')
        load(clean(extract()))
        """
    pipeline = read({"etl/a.py": code}).trace("etl/a.py").pipeline
    parts = (pipeline.sources, pipeline.steps, pipeline.consumers)
    assert [[item.name for item in part] for part in parts] == [["in.csv"], ["extract", "clean", "load"], ["out.csv"]]


def test_a_change_in_place_reaches_the_caller():
    code = """
        def enrich(frame): frame["usd"] = pd.read_csv("fx.csv").rate
        def check(frame): frame = frame.merge(pd.read_csv("rules.csv"))
        def run():
            frame = pd.read_csv("in.csv")
            enrich(frame)
            check(frame)
            frame.to_csv("out.csv")
        """
    assert up(read({"a.py": code}), "out.csv") == {"in.csv", "fx.csv", "enrich", "run"}


def test_a_loop_over_data_drives_the_writes_in_it():
    code = "for message in KafkaConsumer('clicks'): db.execute('UPDATE stats SET n = n + 1')"
    assert "clicks" in up(read({"a.py": code}), "stats.n")
