"""How long Airflow's Grid and Graph take to show a migration with every group open. Needs chromium.

Run: python -m benchmarks.dag_ui [OBJECTS ...]
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from playwright.sync_api import Locator, Page
from playwright.sync_api import TimeoutError as TooSlow

from airflow_lineage_migrate.demo.accounts import own_environment
from airflow_lineage_migrate.demo.local_airflow import LocalAirflow
from airflow_lineage_migrate.demo.processes import Processes
from airflow_lineage_migrate.factory.layout import shape_of
from airflow_lineage_migrate.factory.store import variable_key
from benchmarks.dag import MIGRATION, random_plan
from tests.support.browser import logged_in_page

PATIENCE_SECONDS = 60


def measure(sizes: Sequence[int]) -> Iterator[dict[str, float | None]]:
    """Seconds from the click to the first table on screen; None when it took longer than our patience."""
    with tempfile.TemporaryDirectory() as folder, Processes(Path(folder, "logs")) as processes:
        parse_once = {"AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600"}
        airflow = LocalAirflow(Path(folder, "airflow"), processes, own_environment() | parse_once)
        airflow.create_database()
        airflow.start()
        for size in sizes:
            name = f"objects_{size}"
            file = airflow.dags / f"{name}.yaml"
            file.write_text(MIGRATION.replace("benchmark", name))
            airflow.call("POST", "variables", key=variable_key(name), value=shape_of(random_plan(size)).text)
            script = f"from airflow_lineage_migrate.factory import migration_dags\nmigration_dags({str(file)!r})"
            file.with_suffix(".py").write_text(script)
            processes.wait_for(name, lambda name=name: airflow.call("GET", f"dags/{name}"))
            with logged_in_page(airflow, PATIENCE_SECONDS) as page:
                page.goto(f"/dags/{name}")
                grid = _time_to_table(page, page.get_by_role("button", name="Expand all task groups"), "body")
                graph = _time_to_table(page, page.get_by_role("button", name="Show Graph"), ".react-flow")
            yield {"objects": size, "grid_seconds": grid, "graph_seconds": graph}


def _time_to_table(page: Page, button: Locator, view: str) -> float | None:
    page.get_by_text("SCHEMA_00").first.wait_for()
    started = time.monotonic()
    try:
        button.click()
        page.locator(view).get_by_text("TABLE_").first.wait_for(state="attached")
    except TooSlow:
        return None
    return round(time.monotonic() - started, 1)


if __name__ == "__main__":
    for figures in measure([int(size) for size in sys.argv[1:]] or [100, 250, 500, 1000, 2000]):
        print(json.dumps(figures), flush=True)
