"""Read dbt projects, from a manifest or from their files."""

from airflow_lineage_migrate.repo.dbt.manifest import manifest_models, read_manifest
from airflow_lineage_migrate.repo.dbt.model import Exposure, Model, Project

__all__ = ["Exposure", "Model", "Project", "manifest_models", "read_manifest"]
