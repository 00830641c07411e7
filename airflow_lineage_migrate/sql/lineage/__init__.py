"""Column lineage, from one pass over a statement's tree."""

from airflow_lineage_migrate.sql.lineage.flows import ColumnFlow, column_flows
from airflow_lineage_migrate.sql.lineage.script import SqlLineage, sql_lineage

__all__ = ["ColumnFlow", "SqlLineage", "column_flows", "sql_lineage"]
