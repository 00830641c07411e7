"""The demo: a sample warehouse in the sandbox, migrated under a real Airflow scheduler."""
