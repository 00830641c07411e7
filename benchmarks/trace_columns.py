"""Column lineage beside sqllineage's, on the same statements in the same run.

    python -m benchmarks.trace_columns [CASES.jsonl]

Each line of the file is an object with `sql` and `dialect`. Without a file, the statements are generated.
"""

from __future__ import annotations

import argparse
import json
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import sqlglot
from sqllineage.runner import LineageRunner

from airflow_lineage_migrate import sql_lineage

Case = tuple[str, str]
_SHAPES = (
    "INSERT INTO t{n} SELECT {a}, {b} + {c} AS total FROM s{n} WHERE {c} > 0",
    "CREATE VIEW v{n} AS SELECT l.{a}, sum(r.{b}) AS total FROM s{n} l JOIN u{n} r ON l.id = r.id GROUP BY 1",
    "INSERT INTO t{n} WITH w AS (SELECT {a}, {b} FROM s{n}) SELECT {a} FROM w UNION ALL SELECT {c} FROM u{n}",
    "CREATE TABLE t{n} AS SELECT CASE WHEN {a} THEN {b} END AS x FROM (SELECT {a}, {b} FROM s{n}) q",
    "MERGE INTO t{n} t USING s{n} s ON t.id = s.id WHEN MATCHED THEN UPDATE SET t.{a} = s.{b}",
)


def generated_cases(count: int = 100) -> list[Case]:
    rng = random.Random(1)
    columns = [dict(zip("abc", (f"c{n}" for n in rng.sample(range(50), 3)), strict=True)) for _ in range(count)]
    return [(rng.choice(_SHAPES).format(n=n, **names), "ansi") for n, names in enumerate(columns)]


def measure(cases: Sequence[Case]) -> dict[str, float]:
    """CPU seconds for all cases, after one untimed case in each dialect."""
    ours = _seconds(lambda sql, dialect: sql_lineage(sql, _sqlglot_name(dialect)), cases)
    parse = _seconds(lambda sql, dialect: sqlglot.parse(sql, _sqlglot_name(dialect)), cases)
    theirs = _seconds(lambda sql, dialect: LineageRunner(sql, dialect).get_column_lineage(), cases)
    return {
        "cases": len(cases),
        "sql_lineage_seconds": round(ours, 3),
        "bare_parse_seconds": round(parse, 3),
        "sqllineage_seconds": round(theirs, 3),
        "times_as_fast": round(theirs / ours, 1),
    }


def _sqlglot_name(dialect: str) -> str | None:
    return None if dialect == "ansi" else dialect


def _seconds(analyse: Callable[[str, str], object], cases: Sequence[Case]) -> float:
    for dialect, sql in {dialect: sql for sql, dialect in cases}.items():
        analyse(sql, dialect)
    start = time.process_time()
    for sql, dialect in cases:
        analyse(sql, dialect)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path)
    path = parser.parse_args().cases
    listed = [json.loads(line) for line in path.read_text().splitlines()] if path else []
    print(json.dumps(measure([(case["sql"], case["dialect"]) for case in listed] or generated_cases()), indent=2))


if __name__ == "__main__":
    main()
