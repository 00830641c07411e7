"""The names of a query's columns, with each `*` spelled out."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlglot import exp

from airflow_lineage_migrate.names import Parts
from airflow_lineage_migrate.sql.lineage import column_flows
from airflow_lineage_migrate.sql.statement import analyse


def output_columns(query: str, columns_of: Callable[[Parts], Sequence[str] | None]) -> list[str] | None:
    """None when they come from a PIVOT, or from a table that `columns_of` does not know."""
    statement = analyse(f"CREATE TABLE RESULT AS {query}")
    if statement.tree.find(exp.Pivot, exp.MatchRecognize):
        return None
    tables = {id(reference.node): reference.parts for reference in statement.references if reference.role == "read"}
    flows = column_flows(statement.tree, lambda table: columns_of(tables[id(table)]) if id(table) in tables else None)
    names = [flow.column for flow in flows]
    return names if names and "*" not in names else None
