"""How the tracer's time and memory grow from 200 files to 2,000.

    python -m benchmarks.trace_scale

Each size is traced in a process of its own. Start-up is left out of the time, since it would flatter the ratio.
"""

from __future__ import annotations

import json
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median_low

from airflow_lineage_migrate.trace.repository import Repository
from benchmarks.memory import peak_megabytes

_COLUMNS = [f"c{n}" for n in range(12)]
_HELPERS = """
import pandas as pd

def load(sql):
    return pd.read_sql(sql, connection())

def save(frame, name):
    frame.to_parquet(f"out/{name}.parquet")
"""
_MODULE = """
from helpers import load, save

TABLE = "view_{n}"

class Row{n}(Base):
    __tablename__ = "table_{n}"
    id = Column(Integer, primary_key=True)
    c0 = Column(Integer)

def extract_{n}(day):
    return load(f"SELECT id, c0, c1 FROM {{TABLE}} WHERE c2 = '{{day}}'")

def transform_{n}(frame):
    frame["share"] = frame["c0"] / frame["c1"]
    return frame.dropna()

@app.post("/exports/{n}")
def export_{n}(day):
    save(transform_{n}(extract_{n}(day)), "export_{n}")
"""


def write_repository(root: Path, files: int) -> None:
    """Equal numbers of migrations, views, jobs, dbt models and Python modules, each reading earlier ones."""
    rng, listed = random.Random(1), ", ".join(_COLUMNS)
    texts = {"helpers.py": _HELPERS, "dbt/dbt_project.yml": "name: shop"}
    for n in range(files // 5):
        earlier = rng.randrange(max(n, 1))
        above = f"view_{earlier}" if n else "table_0"
        sums = ", ".join(f"a.{name} + b.{name} AS {name}" for name in _COLUMNS)
        parent = f"{{{{ ref('model_{earlier}') }}}}" if n else "table_0"
        texts |= {
            f"db/V{n}__table.sql": f"CREATE TABLE table_{n} (id int, {listed.replace(',', ' int,')} int);",
            f"views/{n}.sql": f"CREATE VIEW view_{n} AS SELECT a.id, {sums} FROM table_{n} a JOIN {above} b USING (id)",
            f"jobs/{n}.sql": f"INSERT INTO table_{n} WITH w AS (SELECT * FROM {above}) SELECT id, {listed} FROM w",
            f"dbt/models/model_{n}.sql": f"with p as (select * from {parent}) select id, {listed} from p where id > 0",
            f"app/module_{n}.py": _MODULE.format(n=n),
        }
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def measure(sizes: tuple[int, int] = (200, 2000), rounds: int = 7) -> dict[str, float]:
    """The middle CPU time of `rounds` for each size, the peak memory, and how many dependents were found."""
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(size)) for size in sizes]
        for folder, size in zip(folders, sizes, strict=True):
            write_repository(folder, size)
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            runs = list(pool.map(_trace, folders * rounds))  # In turns, so that a busy spell falls on both.
    figures: dict[str, float] = {}
    for place, size in enumerate(sizes):
        seconds, megabytes, dependents = median_low(runs[place::2])
        figures |= {f"seconds_{size}": seconds, f"megabytes_{size}": megabytes, f"dependents_{size}": dependents}
    small, large = (figures[f"seconds_{size}"] for size in sizes)
    return figures | {"time_ratio": round(large / small, 1)}


def _trace(folder: Path) -> tuple[float, int, int]:
    start = time.process_time()
    trace = Repository.read(folder).trace("table_0.c0")
    seconds = round(time.process_time() - start, 2)
    return seconds, peak_megabytes(), len(trace.downstream)


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
