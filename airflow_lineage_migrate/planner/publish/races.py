"""Jobs run while a plan is made. A clone must be of the table and the rows that were searched for hidden values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import MigrateError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.catalog import Entry
from airflow_lineage_migrate.planner.discover.read_catalog import read_entries
from airflow_lineage_migrate.planner.draft import Draft
from airflow_lineage_migrate.planner.history.statements import Record
from airflow_lineage_migrate.sql.head import read_head
from airflow_lineage_migrate.sql.tokens import without_leading_comments


class SourceMovedError(MigrateError):
    """A job changed a table between reading the source and publishing the plan."""


def is_unjudged(draft: Draft, name: Name, after_cloning: Entry | None) -> bool:
    """Whether its clone may hold what the analysis did not see. Time Travel undoes later writes, but no later swap."""
    source, instant = draft.sources[name], draft.plan.created_at
    if not draft.hidden.objects:
        return False
    if not after_cloning or after_cloning.created != source.entry.created:
        return True
    if after_cloning.redefined and after_cloning.redefined > instant:
        return True
    is_written = after_cloning.rows != source.entry.rows or (after_cloning.altered or instant) > instant
    is_derived = bool(source.history and source.history.ever_read_a_table)
    return not source.entry.time_travel and is_derived and is_written


def refuse_unjudged(session: Session, draft: Draft, cloned: Collection[Name]) -> None:
    """Before the clones of these tables are granted."""
    entries: Mapping[Name, Entry] = read_entries(session, cloned) if draft.hidden.objects else {}
    if moved := next((name for name in sorted(cloned) if is_unjudged(draft, name, entries.get(name))), None):
        cure = "" if draft.sources[moved].entry.time_travel else " If jobs write it all the time, give it Time Travel."
        raise SourceMovedError(f"{moved} changed while it was being planned, so its snapshot was not shared.{cure}")


def refuse_moved_schemas(records: Iterable[Record], databases: Collection[str], instant: datetime) -> None:
    """The catalog may have been read after such a move, which leaves no date on the tables."""
    for record in (each for each in records if each.ended > instant and not each.failed):
        head = read_head(without_leading_comments(record.text))
        if head.verb in ("rename", "swap") and head.kind in ("SCHEMA", "DATABASE"):
            length = 2 if head.kind == "SCHEMA" else 1
            if any((record.database, *parts)[-length] in databases for parts in head.names):
                raise SourceMovedError(f"A {head.kind.lower()} was moved while it was being planned.")
