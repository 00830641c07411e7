from pathlib import Path

from airflow_lineage_migrate.factory import migration_dags

migration_dags(Path(__file__).with_name("investments.yaml"))
