import re
from dataclasses import fields
from pathlib import Path

from airflow_lineage_migrate.sandbox.options import Options

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs" / "sandbox.md").read_text(encoding="utf-8")


def test_the_manual_names_real_tests_and_every_option():
    code = "".join(path.read_text(encoding="utf-8") for path in HERE.rglob("test_*.py"))
    assert set(re.findall(r"`(test_\w+)`", MANUAL)) <= set(re.findall(r"def (test_\w+)", code))
    assert [option.name for option in fields(Options) if f"--{option.name.replace('_', '-')}" not in MANUAL] == []
