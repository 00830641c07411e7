"""What has happened to the source's table since the plan, as far as the share shows it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from airflow_lineage_migrate.apply.diff.catalog import marker, read_change_tokens, read_entries
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, SharedTable
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject


def with_marker(
    shared: SharedTable, planned: PlannedObject, tokens: Mapping[Name, int], planned_at: datetime
) -> SharedTable:
    if not (entry := shared.entry):
        return shared
    live = planned.shared == planned.name
    # LAST_ALTERED also moves for DDL, and the token is only roughly a time. It takes both to be sure.
    committed = tokens.get(shared.name, 0) > planned_at.timestamp() * 1e9
    return replace(
        shared,
        marker=marker(shared.name, entry, tokens),
        altered_after_plan=live and bool(entry.last_ddl and entry.last_ddl > planned_at),
        moved_after_plan=live and committed and bool(entry.altered and entry.altered > planned_at),
    )


def seen_again(session: Session, state: ObjectState, planned_at: datetime) -> SharedTable | None:
    """A run may have begun hours ago. The marker stays, since it must be older than the hashes that it names."""
    shared = state.shared
    if not shared or state.planned.shared != state.planned.name:
        return shared
    if not (entry := read_entries(session, "table", [shared.name]).get(shared.name)):
        return replace(shared, entry=None)
    if entry == shared.entry:
        return shared
    now = with_marker(
        replace(shared, entry=entry), state.planned, read_change_tokens(session, [shared.name]), planned_at
    )
    return replace(shared, altered_after_plan=now.altered_after_plan, moved_after_plan=now.moved_after_plan)


def fault_in_share(state: ObjectState) -> str | None:
    """Why the source's table cannot be copied or compared as planned."""
    name, shared = state.planned.name, state.shared
    fix = "Its target is untouched. Plan again. With snapshot: true, later changes at the source do not affect a plan."
    if not shared:
        return None
    if not shared.entry and state.planned.shared != name:
        return (
            f"The snapshot of {name} is no longer in the share (as {shared.name}): a newer plan "
            "or `cleanup` has withdrawn it. Its target is untouched. Run the newest plan."
        )
    if not shared.entry:
        return (
            f"{name} is no longer in the share (as {shared.name}): the source re-created it, or "
            f"a newer plan left it out. {fix}"
        )
    if changed := listing(map(spell, state.changed_source_columns)):
        return f"The columns of {name} have changed at the source since the plan ({changed}). {fix}"
    if shared.altered_after_plan:
        return f"{name} was altered at the source after the plan, perhaps with a policy. {fix}"
    return None
