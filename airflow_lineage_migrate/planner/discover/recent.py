"""Find, without planning, the tables whose latest statements the role cannot see yet."""

from __future__ import annotations

from collections.abc import Set
from datetime import datetime

from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.catalog import Catalog
from airflow_lineage_migrate.planner.discover.read_catalog import read_entries, read_session_defaults
from airflow_lineage_migrate.planner.history.fetch import History, read_recent_history
from airflow_lineage_migrate.planner.history.unseen import VIEW_LAG, Unseen, find_unseen


def read_unseen(session: Session, tables: Set[Name], now: datetime) -> dict[Name, Unseen]:
    relations, since = read_entries(session, tables), now - VIEW_LAG
    recent = sorted(name for name in tables & relations.keys() if (relations[name].altered or now) > since)
    if not recent:
        return {}
    history = History(session, Catalog(relations), read_session_defaults(session), now, None)
    history.add(read_recent_history(session, min(tables).database, now))
    history.require((name, since) for name in recent)
    return {name: change for name in recent if (change := find_unseen(name, history.timeline, now))}
