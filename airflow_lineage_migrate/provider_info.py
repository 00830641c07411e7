"""What Airflow's provider discovery reads. It runs in every Airflow process, so it imports only the version."""

from __future__ import annotations

from airflow_lineage_migrate import __version__


def get_provider_info() -> dict[str, object]:
    return {
        "package-name": "airflow-provider-lineage-migrate",
        "name": "Lineage Migrate",
        "description": "Move part of one Snowflake account into another, and keep its lineage.",
        "versions": [__version__],
        "operators": [{"integration-name": "Snowflake", "python-modules": ["airflow_lineage_migrate.operators"]}],
    }
