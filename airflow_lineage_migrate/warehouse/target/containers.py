"""Databases, imported shares and schemas."""

from __future__ import annotations

from airflow_lineage_migrate.names import Name, Parts, identifier
from airflow_lineage_migrate.warehouse.session import Session

_PROBES = {"table": "CREATE TABLE IF NOT EXISTS {} (n NUMBER)", "view": "CREATE VIEW IF NOT EXISTS {} AS SELECT 1 AS n"}


def read_databases(session: Session) -> dict[str, str]:
    """Each visible database, and the share it comes from: empty for an ordinary one."""
    return {row["name"]: row["origin"] or "" for row in session.rows("SHOW DATABASES")}


def read_inbound_shares(session: Session, account: str) -> dict[str, str]:
    """Each share that `account` offers, and the database it is imported as: empty when it is not."""
    return {
        row["name"]: row["database_name"] or ""
        for row in session.rows("SHOW SHARES")
        if row["kind"] == "INBOUND" and row["owner_account"].upper() == account
    }


def import_share(session: Session, database: str, account: str, share: str) -> None:
    session.execute(f"CREATE DATABASE {identifier(database)} FROM SHARE {identifier(*account.split('.'), share)}")


def read_schema_owners(session: Session, database: str) -> dict[str, str]:
    rows = session.rows(f"SELECT schema_name, schema_owner FROM {identifier(database)}.INFORMATION_SCHEMA.SCHEMATA")
    return {row["schema_name"]: row["schema_owner"] or "" for row in rows}


def create_container(session: Session, container: Parts) -> bool:
    """Create a database or schema, and say whether it is new."""
    answer = session.rows(f"CREATE {_kind(container)} IF NOT EXISTS {identifier(*container)}")
    return "already exists" not in answer[0]["status"]


def drop_container(session: Session, container: Parts) -> None:
    session.execute(f"DROP {_kind(container)} IF EXISTS {identifier(*container)}")


def try_creating(session: Session, kind: str, scratch: Name) -> None:
    """Create and drop a table or view. Unlike a reading of grants, this cannot mistake what the role may do."""
    if kind in _PROBES:
        session.execute(_PROBES[kind].format(scratch.sql))
        session.execute(f"DROP {kind.upper()} IF EXISTS {scratch.sql}")


def use_warehouse(session: Session, warehouse: str) -> None:
    session.execute(f"USE WAREHOUSE {identifier(warehouse)}")


def _kind(container: Parts) -> str:
    return "DATABASE" if len(container) == 1 else "SCHEMA"
