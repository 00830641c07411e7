"""What a replay lacks because its inputs have lost it. Neither late rows nor something hidden excuses that."""

from __future__ import annotations

from airflow_lineage_migrate.apply.diff.fingerprints import external_versions
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Upstream
from airflow_lineage_migrate.apply.results import Difference
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import spell

_LEAST_BATCH = 10  # An ordinary change can alter every row of a smaller summary.
_UNSHARED = "Something hidden reaches the table, so the share cannot supply them."


def lost_from_stale(state: ObjectState, upstream: Upstream, difference: Difference, forced: bool) -> str:
    freshness = state.planned.freshness
    if not difference.target_rows:
        return "The replay gives no rows at all, as when a job empties its input after loading."
    if (emptied := listing(freshness.emptied)) and not forced:
        return f"The replay lacks what {emptied} gave it before that was emptied."
    has_none = difference.missing == difference.source_rows
    is_few = difference.source_rows > 2 * difference.target_rows
    if has_none and is_few and {*freshness.filters} & {*freshness.changed_after, *upstream.newer}:
        return "The replay gives few rows, and none of the source's, as when a job moves a watermark after loading."
    if (is_few or has_none) and difference.source_rows >= _LEAST_BATCH and not forced:
        return "The replay lacks most of the source's rows, as when its input was purged or holds the next batch."
    return ""


def lost_from_uncompared(state: ObjectState, upstream: Upstream, rows: int) -> str:
    """For a table that something hidden reaches, whose replay gave so many rows."""
    planned, freshness = state.planned, state.planned.freshness
    if freshness.emptied and not rows:
        return (
            f"{planned.name} has rows at the source, and its replay gives none: {listing(freshness.emptied)} "
            f"was emptied after the load. {_UNSHARED} Plan while the input has its rows, or exclude the table."
        )
    if state.settings.on_drift != "warn" and (loss := _loss(state, upstream, rows)):
        return f"{planned.name} {loss}, or set {{on_drift: warn}} to keep the replay's rows."
    unfilled = listing(map(spell, planned.losses.columns))
    return unfilled and (
        f"{planned.name} cannot be right: its replay needs values for {unfilled} that its input has lost. "
        f"{_UNSHARED} Plan after its job has run again, or exclude the table."
    )


def _loss(state: ObjectState, upstream: Upstream, rows: int) -> str:
    planned, copy = state.planned, "Give it {action: copy} and a where or mask of its own"
    if planned.losses.start and not planned.shared:
        return f"is older than its history, so its replay may lack rows. {_UNSHARED} {copy}"
    if lost := listing(planned.losses.batches):
        return f"was built from rows that {lost} no longer has. {_UNSHARED} {copy}"
    if emptied := listing(planned.freshness.emptied):
        return f"lacks what {emptied} gave it before that was emptied. {_UNSHARED} Plan while the input has its rows"
    if rows or planned.losses.rewritten is None or _is_filtered_away(upstream):
        return ""
    moved = listing(dict.fromkeys([*planned.losses.rewritten, *upstream.newer, *external_versions(state, upstream)]))
    return moved and (
        f"has rows at the source, and its replay gives none. {moved} may have changed since it was read. {copy}"
    )


def _is_filtered_away(upstream: Upstream) -> bool:
    """Whether a `where` or mask has left an input without rows."""
    builds = (table.build for table in upstream.tables if table.planned.reduction or table.planned.hidden_rows)
    return any(build and build.contents and not build.contents.count for build in builds)
