"""A role sees only the overloads on which it has a privilege. On the target, those take the calls of the rest."""

from __future__ import annotations

from collections.abc import Mapping

import networkx as nx

from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.names import Name, literal
from airflow_lineage_migrate.plan.model import PlannedObject, needs_graph


def warn_of_unseen_overloads(session: Session, objects: Mapping[Name, PlannedObject]) -> dict[Name, PlannedObject]:
    """Only a warning, since ACCOUNT_USAGE lags and may still list one that was dropped."""
    warned = dict(objects)
    functions = {name: each for name, each in objects.items() if each.kind == "function" and each.buildable}
    if not functions:
        return warned
    databases = ", ".join(map(literal, sorted({name.database for name in functions})))
    rows = session.rows_if_allowed(
        "SELECT function_catalog, function_schema, function_name, COUNT(DISTINCT argument_signature) AS overloads "
        f"FROM SNOWFLAKE.ACCOUNT_USAGE.FUNCTIONS WHERE deleted IS NULL AND function_catalog IN ({databases}) "
        "GROUP BY 1, 2, 3"
    )
    for row in rows:
        name = Name(row["function_catalog"], row["function_schema"], row["function_name"])
        if name in functions and row["overloads"] > len(functions[name].recipe.setup):
            warning = (
                f"{name} has an overload that the source role may not see, or that was just dropped. It does not move, "
                "so a call may give other values on the target. Grant USAGE on it, and plan again."
            )
            defined = needs_graph(objects.values()).subgraph(n for n, each in objects.items() if each.action == "ddl")
            warned |= {each: warned[each].warned(warning) for each in (name, *nx.descendants(defined, name))}
    return warned
