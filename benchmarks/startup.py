"""Which heavy libraries the light commands import.

Run: python -m benchmarks.startup
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HEAVY = ("airflow", "snowflake")


def measure() -> dict[str, dict[str, int]]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.sql").write_text("CREATE TABLE t (a int); CREATE VIEW v AS SELECT a FROM t;")
        return {"help": _imports("--help"), "trace": _imports("trace", "t.a", folder)}


def _imports(*words: str) -> dict[str, int]:
    command = [sys.executable, "-X", "importtime", "-m", "airflow_lineage_migrate", *words]
    packages = re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    return {"modules": len(packages), **{f"of_{name}": packages.count(name) for name in HEAVY}}


if __name__ == "__main__":
    print(measure())
