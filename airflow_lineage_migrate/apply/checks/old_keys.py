"""A table that took another's generated keys no longer joins to it once that one has other keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set

import networkx as nx

from airflow_lineage_migrate.apply.checks.verdict import newer_key_makers
from airflow_lineage_migrate.apply.results import Outcome
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan, PlannedObject


def old_key_warnings(
    plan: Plan, builds: Mapping[Name, Build | None], outcomes: Mapping[Name, Outcome]
) -> dict[Name, list[str]]:
    """For such a table, and for the views over it."""
    differing = (name for name, outcome in outcomes.items() if outcome.ok and outcome.data == "differs")
    edited = {name for name in differing if (build := builds[name]) and build.data != "differs"}
    warnings: dict[Name, list[str]] = {name: [] for name in plan.objects}
    for name, planned in plan.objects.items():
        for warning in _warnings(planned, builds, edited):
            for each in (name, *_views_below(name, plan)):
                warnings[each].append(warning)
    return warnings


def _warnings(planned: PlannedObject, builds: Mapping[Name, Build | None], edited: Set[Name]) -> Iterator[str]:
    if makers := listing(newer_key_makers(planned, builds)):
        yield f"{planned.name} is older than the keys of {makers}, so the two may not join."
    lenders = {edge.source for edge in planned.borrowed_keys}.union(planned.inputs if planned.key_columns else ())
    if kept := listing(sorted(lenders & edited - {planned.name})):
        yield f"{planned.name} has keys of {kept}, which was edited on the target, so the two may not join."


def _views_below(table: Name, plan: Plan) -> set[Name]:
    defined = (name for name, planned in plan.objects.items() if planned.action == "ddl")
    return nx.descendants(plan.graph.subgraph([table, *defined]), table)
