"""Where something hidden keeps a table from being compared, a doubt about it holds for all that is built on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import networkx as nx

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.planner.compile.context import Context


def warn_below_unproved(context: Context) -> Context:
    planned = {name: each.planned for name, each in context.compiled.items()}
    # A table that nothing hidden reaches is compared in full, so the doubt ends there.
    readers = (name for name, each in planned.items() if each.masked and each.action != "copy")
    graph = nx.DiGraph([(above, name) for name in readers for above in context.decisions[name].inputs])

    def above(is_wanted: Callable[[PlannedObject], object]) -> dict[Name, list[PlannedObject]]:
        found = defaultdict(list)
        replays = (planned[name] for name in sorted(graph.nodes & planned.keys()) if planned[name].action == "replay")
        for table in (each for each in replays if each.masked and is_wanted(each)):
            for name in nx.descendants(graph, table.name):
                found[name].append(table)
        return found

    compiled = dict(context.compiled)
    for name, tables in above(lambda each: each.freshness.changed_after).items():
        compiled[name] = replace(compiled[name], planned=_below_stale(planned[name], tables))
    return replace(context, compiled=compiled).warn(
        (name, f"It may be wrong too: it is built on {_names(tables)}, whose replay cannot be proved.")
        for name, tables in above(lambda each: not each.freshness.steady and each.likely_causes).items()
    )


def _below_stale(planned: PlannedObject, tables: list[PlannedObject]) -> PlannedObject:
    """No verdict will call those tables stale."""
    if planned.losses.rewritten is not None:
        lost = (it for table in tables for it in table.losses.rewritten or () if it in table.freshness.changed_after)
        rewritten = tuple(dict.fromkeys([*planned.losses.rewritten, *lost]))
        planned = replace(planned, losses=replace(planned.losses, rewritten=rewritten))
    return planned.warned(f"It may be stale too: it is built on {_names(tables)}, whose inputs have changed since.")


def _names(tables: list[PlannedObject]) -> str:
    return listing([table.name for table in tables], 3)
