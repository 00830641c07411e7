"""Clone tables before their history is read, so that a job which replaces one meanwhile cannot spoil the plan.

Time Travel ends when a table is replaced, and a long plan could lose that race every time. An early clone is granted to
nobody. Publication turns it into the snapshot, or drops it.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from airflow_lineage_migrate.client.session import RefusedError, Session, WarehouseError, each_or_error
from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan, digest
from airflow_lineage_migrate.plan.naming import SCHEMA, Places
from airflow_lineage_migrate.planner.discover.catalog import Entry
from airflow_lineage_migrate.planner.discover.read_catalog import read_definitions, read_entries
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from airflow_lineage_migrate.planner.draft import Draft
from airflow_lineage_migrate.planner.publish.publication import Publication, start_publication
from airflow_lineage_migrate.planner.publish.races import is_unjudged
from airflow_lineage_migrate.planner.publish.snapshots import clone_statement
from airflow_lineage_migrate.privileges.check import require_source_grants
from airflow_lineage_migrate.sql.ddl import Definition, read_definition


class EarlyClones:
    """It never refuses a plan: a table without an early clone is cloned at publication, which says what is wrong."""

    def __init__(self, session: Session, places: Places) -> None:
        self._session, self._places = session, places
        self._tried: dict[Name, Name] = {}
        self._made: dict[Name, Name] = {}
        self._just_after: dict[Name, Entry | None] = {}

    def take(self, resolver: Resolver, previous: Plan | None, instant: datetime, names: Iterable[Name]) -> None:
        """Of `names` and of the last plan's tables, those that are likely to need a new snapshot."""
        if not self._places.config.snapshot:
            return
        entries = {
            name: entry
            for name in {*names, *(previous.objects if previous else ())} - self._tried.keys()
            if (entry := resolver.catalog.relations.get(name)) and entry.kind == "table"
            if _needs_a_snapshot(name, entry, previous) and resolver.can_move(name)
        }
        if not entries or (publication := self._opened) is None:
            return

        def clone(tables: list[Name]) -> dict[Name, None]:
            moments = ((name, instant if entries[name].time_travel else None) for name in tables)
            self._session.execute_all(clone_statement(name, self._tried[name], moment) for name, moment in moments)
            return dict.fromkeys(tables)

        for name in entries:
            own = f"{self._places.snapshot_prefix}EARLY_{digest(*name, instant.timestamp()).upper()}"
            self._tried[name] = Name(self._places.source_database, SCHEMA, own)
        errors = each_or_error(clone, sorted(entries))
        self._made |= {name: self._tried[name] for name, error in errors.items() if error is None}
        self._session.execute_all(publication.close_tables)
        after = read_entries(self._session, entries)
        self._just_after |= {name: after.get(name) for name in entries}

    def usable(self, draft: Draft) -> dict[Name, Name]:
        """The plan may describe a table that took the name after the instant. Then the clone must be defined alike."""
        clones = {name: clone for name, clone in self._made.items() if name in draft.plan.objects}
        clones = {name: it for name, it in clones.items() if not is_unjudged(draft, name, self._just_after[name])}
        now = read_entries(self._session, clones)
        changed = [name for name in clones if _defined_at(now.get(name)) != _defined_at(draft.sources[name].entry)]
        texts = read_definitions(self._session, {clones[name]: Entry("table") for name in changed})
        for name in changed:
            cloned, planned = map(read_definition, texts[clones[name]]), draft.sources[name].definitions
            if not planned or list(map(_without_name, cloned)) != list(map(_without_name, planned)):
                del clones[name]
        return clones

    def discard(self) -> None:
        """After a failure. What this cannot drop, the next plan does."""
        with suppress(WarehouseError):
            self._session.execute_all(f"DROP TABLE IF EXISTS {clone.sql}" for clone in self._tried.values())

    @cached_property
    def _opened(self) -> Publication | None:
        """Other roles are shut out of the schema before any row is cloned into it."""
        with suppress(UsageError, RefusedError):
            require_source_grants(self._session, self._places.config, ())
            publication = start_publication(self._session, self._places)
            publication.open(self._session)
            return publication
        return None


def _needs_a_snapshot(name: Name, entry: Entry, previous: Plan | None) -> bool:
    if previous is None or name not in previous.objects:
        return True
    changed = max(filter(None, (entry.created, entry.altered)), default=previous.created_at)
    return previous.objects[name].shared not in (None, name) and changed >= previous.created_at


def _defined_at(entry: Entry | None) -> tuple[datetime | None, datetime | None] | None:
    return (entry.created, entry.redefined) if entry else None


def _without_name(definition: Definition) -> str:
    return definition.text[definition.name_span[1] :]
