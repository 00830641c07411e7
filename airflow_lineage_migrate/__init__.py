"""Move part of one Snowflake account into another, and keep its lineage."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow_lineage_migrate.sql.lineage import sql_lineage
    from airflow_lineage_migrate.trace.repository import Repository

__version__ = "0.1.0"
__all__ = ["Repository", "sql_lineage"]

# Airflow imports this package in every process, so what it exports loads on first use.
_HOMES = {"Repository": "trace.repository", "sql_lineage": "sql.lineage"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
