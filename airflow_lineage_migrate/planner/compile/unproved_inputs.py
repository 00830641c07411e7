"""Where something hidden keeps a table from being compared, a doubt about it holds for all that is built on it."""

from __future__ import annotations

from collections import defaultdict

import networkx as nx

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.planner.compile.context import Context


def warn_below_unproved(context: Context) -> Context:
    compiled = context.compiled
    unproved = [name for name, each in compiled.items() if _is_in_doubt(each.planned)]
    if not unproved:
        return context
    # A table that nothing hidden reaches is compared in full, so the doubt ends there.
    readers = (name for name, each in compiled.items() if each.planned.masked and each.planned.action != "copy")
    graph = nx.DiGraph([(above, name) for name in readers for above in context.decisions[name].inputs])
    doubts: dict[Name, list[Name]] = defaultdict(list)
    for table in sorted(filter(graph.has_node, unproved)):
        for name in nx.descendants(graph, table):
            doubts[name].append(table)
    return context.warn(
        (name, f"It may be wrong too: it is built on {listing(tables, 3)}, whose replay cannot be proved.")
        for name, tables in doubts.items()
    )


def _is_in_doubt(planned: PlannedObject) -> bool:
    is_unrepeatable = planned.action == "replay" and planned.masked and not planned.freshness.steady
    return is_unrepeatable and bool(planned.likely_causes)
