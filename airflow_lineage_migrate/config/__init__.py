"""The migration file."""

from airflow_lineage_migrate.config.loading import load_config
from airflow_lineage_migrate.config.settings import Budget, Config, ObjectSettings, Side

__all__ = ["Budget", "Config", "ObjectSettings", "Side", "load_config"]
