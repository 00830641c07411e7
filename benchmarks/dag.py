"""CPU time to parse and serialize a migration's DAG, beside the same graph of EmptyOperators.

Run: python -m benchmarks.dag [OBJECTS ...]
"""

from __future__ import annotations

import gc
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan, PlannedObject

MIGRATION = """
name: benchmark
source: {connection: source, account: SANDBOX.IMCUST}
target: {connection: target, account: SANDBOX.IMSDLC}
map: {PROD_DB: DEV_DB}
select: [PROD_DB.*]
"""
SCHEMAS = 20


def random_plan(objects: int, seed: int = 1) -> Plan:
    """Twenty schemas. The first four hold base tables, and every other object needs three earlier ones."""
    chance = random.Random(seed)
    names = [Name("PROD_DB", f"SCHEMA_{n * SCHEMAS // objects:02}", f"TABLE_{n:05}") for n in range(objects)]
    planned = {}
    for number, name in enumerate(names):
        needs = tuple(sorted(chance.sample(names[:number], 3))) if number >= max(3, objects // 5) else ()
        target = name._replace(database="DEV_DB")
        planned[name] = PlannedObject(name, target, "table", "replay" if needs else "copy", needs)
    return Plan("benchmark", "benchmark", datetime.now(UTC), "SANDBOX.IMCUST", planned)


def measure(objects: int = 1000, rounds: int = 15) -> dict[str, float]:
    """Medians of `rounds` pairs of runs, in seconds of CPU, without imports. Pairing evens out a busy machine."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, AIRFLOW_HOME=folder):
        from airflow_lineage_migrate.factory import migration_dags
        from airflow_lineage_migrate.factory.layout import shape_of
        from airflow_lineage_migrate.factory.store import variable_key

        file = Path(folder, "benchmark.yaml")
        file.write_text(MIGRATION)
        os.environ[f"AIRFLOW_VAR_{variable_key('benchmark').upper()}"] = shape_of(random_plan(objects)).text
        model = migration_dags(file)[1]
        ours, empty = [], []
        for _ in range(rounds):
            ours.append(_cpu_seconds(lambda: migration_dags(file)))
            empty.append(_cpu_seconds(lambda: [_of_empty_operators(model)]))
        return {
            "objects": objects,
            "factory_seconds": round(median(ours), 3),
            "empty_operators_seconds": round(median(empty), 3),
            "ratio": round(median(one / other for one, other in zip(ours, empty, strict=True)), 2),
        }


def _of_empty_operators(model: Any) -> Any:
    """The ids, groups and edges of `model`, and nothing else: no Assets, retries, labels or form."""
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, TaskGroup

    with DAG("empty") as dag:
        groups = {name: TaskGroup(name, prefix_group_id=False) for name in model.task_group_dict}
        tasks = {
            task.task_id: EmptyOperator(task_id=task.task_id, task_group=groups.get(task.task_group.group_id))
            for task in model.tasks
        }
        for task in model.tasks:
            tasks[task.task_id].set_upstream([tasks[need] for need in task.upstream_task_ids])
    return dag


def _cpu_seconds(parse: Callable[[], list[Any]]) -> float:
    from airflow.serialization.serialized_objects import LazyDeserializedDAG

    gc.collect()
    started = time.process_time()
    for dag in parse():
        json.dumps(LazyDeserializedDAG.from_dag(dag).data)
    return time.process_time() - started


if __name__ == "__main__":
    for count in sys.argv[1:] or ["1000"]:
        print(json.dumps(measure(int(count))))
