"""No hash covers keys that the target generates, but they must tell as many rows apart as the source's do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from airflow_lineage_migrate.apply.checks import rows
from airflow_lineage_migrate.apply.diff.columns import TableColumns
from airflow_lineage_migrate.apply.diff.keys import generated_columns
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.sql.tokens import words_in

_CURE = "`rows: exact` brings the source's."


class KeyCounts(NamedTuple):
    fault: str = ""
    doubt: str = ""


def compare_key_counts(
    session: Session, state: ObjectState, columns: TableColumns, plan_objects: Mapping[Name, PlannedObject]
) -> KeyCounts:
    planned, doubt = state.planned, ""
    constraints = planned.table.constraints if planned.table else ()
    fields = {column.name: column for column in columns.all}
    unique = (words_in(text) & {*fields} for text in constraints if words_in(text) & {"PRIMARY", "UNIQUE"})
    counted = {column for column, _, _ in generated_columns(planned, plan_objects)} | {*planned.counted_keys}
    counted.update(name for key in unique if len(key) == 1 for name in key)
    for column in sorted(counted.union(planned.pooled_keys, planned.hashed_keys)):
        if not state.shared or column not in columns.ignored or column in columns.hidden:
            continue
        ours, theirs = (rows.count_keys(session, each, fields[column]) for each in (planned.target, state.shared.name))
        if (ours.rows, ours.different) != (theirs.rows, theirs.different):
            finding = (
                f"{spell(column)} has {ours.different:,} different keys in {ours.rows:,} rows, "
                f"and at the source {theirs.different:,} in {theirs.rows:,}."
            )
            is_hashed = column in planned.hashed_keys
            if column in counted or (is_hashed and theirs.different == theirs.rows):
                fix = "Set rows: exact, or give the table a sql_file, and plan again."
                return KeyCounts(fault=f"{planned.name} differs from the source: {finding} {fix}")
            origin = "a clock that a replay reads at other times" if is_hashed else "counters that overlap"
            doubt = f"{finding} They come from {origin}. {_CURE}"
        elif ours.unknown != theirs.unknown:
            doubt = (
                f"{spell(column)} is 0 or less in {theirs.unknown:,} of the source's rows, and in {ours.unknown:,} "
                f"here. SQL that looks for such keys finds other rows. {_CURE}"
            )
    return KeyCounts(doubt=doubt)
