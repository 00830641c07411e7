"""Turn migration files into DAGs. Parsing reads the file and one Variable, and never calls Snowflake."""

from airflow_lineage_migrate.factory.dags import migration_dags, migration_task_group, plan_dag

__all__ = ["migration_dags", "migration_task_group", "plan_dag"]
