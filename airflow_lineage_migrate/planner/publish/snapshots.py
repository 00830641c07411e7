"""The clones that are shared in place of source tables."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime

from airflow_lineage_migrate.client.time_slices import timestamp
from airflow_lineage_migrate.names import Name, identifier
from airflow_lineage_migrate.plan.model import PlannedObject, digest
from airflow_lineage_migrate.plan.naming import SCHEMA, Places
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.history.versions import committed
from airflow_lineage_migrate.sql.ddl import Definition


def shared_columns(planned: PlannedObject) -> tuple[str, ...]:
    """A copy takes its hidden columns as its policy gives them. A replayed table is shared only to be compared."""
    if planned.table is None or planned.action == "copy":
        # A virtual column might show what a policy hides in the columns that it reads. The target computes its own.
        virtual = {*planned.hidden_columns} - {*planned.table.stored_columns} if planned.table else set()
        return tuple(name for name in planned.columns if planned.table and name not in virtual)
    kept = () if planned.hidden_rows else tuple(name for name in planned.columns if name not in planned.hidden_columns)
    return kept if set(kept) & set(planned.table.stored_columns) else ()


def with_snapshot(
    planned: PlannedObject, source: SourceObject, places: Places, instant: datetime, may_get_more: bool
) -> PlannedObject:
    """A table that has not changed gets the same name again, so its clone is kept and the target sees no change."""
    kept = shared_columns(planned)
    left_out = sorted(column.name for column in source.definitions[0].columns if column.name not in kept)
    unclustered = bool(planned.table and source.definitions[0].cluster_by and not planned.table.cluster_by)
    withheld = ["no comment"] * loses_its_comment(planned, source) + ["no clustering key"] * unclustered
    if not (places.config.snapshot or left_out or withheld or may_get_more):
        return planned
    needs_a_clone = source.omitted if planned.action == "copy" else left_out
    if source.inherits_a_policy and not needs_a_clone:
        warning = "It is shared live, not as a snapshot: a clone might lose the policy that it has through a tag."
        return planned.warned(warning)
    version = digest(tuple(planned.name), *version_of(source, instant), left_out, *withheld).upper()
    return shared_as(planned, source, Name(places.source_database, SCHEMA, places.snapshot_prefix + version))


def loses_its_comment(planned: PlannedObject, source: SourceObject) -> bool:
    """The share would show the comment that the plan leaves out."""
    return planned.table is not None and planned.table.comment != source.definitions[0].comment


def version_of(source: SourceObject, instant: datetime) -> tuple[list[float], list[str], int]:
    """It changes when the rows that the table has at the instant do."""
    if source.as_read:
        return [source.as_read.moment.timestamp()], [], source.rows
    entry = source.entry
    moments = [moment.timestamp() for moment in (entry.created, min(entry.altered or instant, instant)) if moment]
    # LAST_ALTERED is when a write began. One that committed after the instant shows by its query id next time.
    writes = [ran for ran in source.history.table.events if committed(ran) <= instant] if source.history else []
    return moments, [ran.record.where for ran in sorted(writes, key=committed)[-1:]], source.rows


def shared_as(planned: PlannedObject, source: SourceObject, snapshot: Name) -> PlannedObject:
    planned = replace(planned, shared=snapshot, as_of=source.as_read.moment if source.as_read else None)
    if source.entry.time_travel:
        return planned
    warning = "It has no Time Travel, so its snapshot is taken when the plan is published, later than the others."
    return planned.warned(warning)


def clone_statement(table: Name, clone: Name, instant: datetime | None) -> str:
    # Transient, because a transient table has no other kind of clone, and a snapshot needs no Fail-safe.
    moment = f" AT (TIMESTAMP => {timestamp(instant)})" if instant else ""
    return f"CREATE OR REPLACE TRANSIENT TABLE {clone.sql} CLONE {table.sql}{moment}"


def trim_statements(clone: Name, definition: Definition, kept: Collection[str]) -> Iterator[str]:
    """Drop the other columns, and the clustering key, which the share would show and no snapshot needs.

    Snowflake refuses to drop a column while a virtual column or a CHECK uses it.
    """
    checked = definition.checked
    dropped = [column for column in definition.columns if column.name not in kept]
    if definition.cluster_by:
        yield f"ALTER TABLE {clone.sql} DROP CLUSTERING KEY"
    dropped.sort(key=lambda column: bool(column.expression))
    for column in reversed(dropped):
        yield f"ALTER TABLE {clone.sql} DROP COLUMN {identifier(column.name)}{' CASCADE' * (column.name in checked)}"
