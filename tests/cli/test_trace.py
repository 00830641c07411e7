import json
import subprocess
import sys
from pathlib import Path

import pytest

from airflow_lineage_migrate.cli import main
from tests.support.tracing import write

ODD = 'x"]-->[bold]<b>`|\x1b'


@pytest.fixture(autouse=True)
def _repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quoted = ODD.replace('"', '""')
    write(
        {
            "a.sql": "CREATE TABLE t (a int, b int, c int, d int);\nCREATE VIEW v AS SELECT a FROM t;\n"
            f'CREATE VIEW "{quoted}" AS SELECT d FROM t',
            "job.py": "def export(): pd.read_sql('SELECT b FROM t', c).to_csv('b.csv')",
        }
    )


def output(capsys, *words):
    assert main(["trace", *words]) == 0
    return capsys.readouterr().out


def test_the_tree(capsys):
    text = output(capsys, "t.a")
    for words in ("Physical.", "view v.a  a.sql:2", "High risk", "Steps for a rename", "outside this repository"):
        assert words in text


def test_a_pipeline(capsys):
    lines = [line.lstrip("│├└─ ") for line in output(capsys, "b.csv").splitlines()]
    assert lines[1:6] == ["Sources", "table t  a.sql:1", "Pipeline", "1. function export  job.py:1", "Consumers"]


def test_the_json_has_its_promised_fields(capsys):
    answer = json.loads(output(capsys, "t.a", "--format", "json", "a.sql"))
    promised = {"skill", "target", "upstream", "downstream", "blast_radius_risk", "workflow", "created_at", "inputs"}
    assert promised | {"summary", "next"} <= set(answer)
    assert [(item["type"], item["entity"]) for item in answer["downstream"]] == [("hard", "view v.a (a.sql:2)")]


def test_write_saves_the_markdown_whose_last_block_is_the_json(capsys):
    printed = output(capsys, "t.d", "--format", "markdown", "--write")
    folder = Path("docs/database-report")
    assert (folder / "data-lineage-report.md").read_text() == printed
    assert "```mermaid" in printed
    last_block = printed.split("```")[-2].removeprefix("json")
    assert json.loads(last_block) == json.loads((folder / "data-lineage-output.json").read_text())


def test_names_stay_text(capsys):
    label = output(capsys, "t.d", "--format", "mermaid").splitlines()[-1].partition('["')[2].removesuffix('"]')
    assert not set(label) & set('"[]<>`|\x1b')
    tree = output(capsys, "t.d")
    assert ODD[:-1] in tree
    assert "\x1b" not in tree


@pytest.mark.parametrize(
    ("column", "limit", "status"), [("a", "high", 1), ("b", "High", 0), ("b", "medium", 1), ("c", "medium", 0)]
)
def test_fail_on(column, limit, status):
    assert main(["trace", f"t.{column}", "--fail-on", limit]) == status


def test_search_and_symbol(capsys):
    assert "function export" in output(capsys, "b.csv", "--search")
    answer = json.loads(output(capsys, "export", "--symbol", "--format", "json"))
    assert [item["name"] for item in answer["writes"]] == ["b.csv"]


@pytest.mark.parametrize(
    "words", [["t.z"], ["t", "--depth", "0"], ["t", "--search", "--write"], ["t", "postgres://u:secret@h"]]
)
def test_bad_usage(words, capsys):
    assert main(["trace", *words]) == 2
    assert "secret" not in capsys.readouterr().err


def test_tracing_imports_neither_airflow_nor_the_connector():
    code = """if True:
        import sys
        from airflow_lineage_migrate.cli import main
        assert "sqlglot" not in sys.modules
        assert main(["trace", "t.a"]) == 0
        assert not {"airflow", "snowflake.connector", "psycopg"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
