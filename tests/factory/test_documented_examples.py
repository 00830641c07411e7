import re
import shutil
from pathlib import Path

import pytest

from airflow_lineage_migrate.demo.accounts import SAMPLE
from airflow_lineage_migrate.factory.shape import Shape
from tests.support.airflow import as_the_scheduler_sees, parse_dag_file

PAGE = (Path(__file__).parents[2] / "docs" / "airflow.md").read_text()


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("number", range(len(examples("python"))))
def test_each_dag_file_in_the_manual_loads(tmp_path, store, number):
    store(Shape.parse(examples("json")[0]).text, "investments")
    shutil.copy(SAMPLE / "investments.yaml", tmp_path)
    (tmp_path / "example.py").write_text(examples("python")[number])
    dags = parse_dag_file(tmp_path / "example.py").values()
    assert "ReplayOperator" in {task.task_type for dag in dags for task in as_the_scheduler_sees(dag).tasks}
