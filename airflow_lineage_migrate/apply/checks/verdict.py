"""How rows are judged: the one verdict for `run` and `verify`, and what the settings allow. No query is made here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from airflow_lineage_migrate.apply.checks.lost_rows import lost_from_stale, lost_from_uncompared
from airflow_lineage_migrate.apply.checks.rows import ROUNDED, Comparison
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.columns import TableColumns, has_hidden_rows, is_replayed
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Upstream
from airflow_lineage_migrate.apply.results import BuildError, Data, Difference, WorseRowsError
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject

MASKED = "Something hidden decides which rows it has, or feeds every column, so its rows are not compared."
SUBSET = "Its own SQL built it from filtered inputs, so its rows are not compared."
ALL_IGNORED = "Every column is ignored, so its rows cannot be compared. rows: exact brings them from the share."


@dataclass(frozen=True)
class Evidence:
    """What comparing a table with its source found."""

    comparison: Comparison
    columns: TableColumns
    equal_when_lenient: bool = False  # with floats rounded, or without what a policy on a copy may hide
    fault: str = ""  # a known cause of a difference that no excuse covers, such as an edited input
    key_fault: str = ""  # its generated keys tell another number of rows apart than the source's do
    key_doubt: str = ""  # they are as good as the source's, except to SQL that looks for certain ones
    misdirected: bool = False  # a generated key stands for another row than at the source


@dataclass(frozen=True)
class RowVerdict:
    data: Data
    evidence: Evidence
    remark: str = ""  # the finding, in sentences
    difference: Difference | None = None


def judge(state: ObjectState, upstream: Upstream, evidence: Evidence) -> RowVerdict:
    planned, comparison = state.planned, evidence.comparison
    verdict = partial(RowVerdict, evidence=evidence)
    if not comparison.source:
        if evidence.fault:
            return verdict("differs", remark=f"{planned.name} cannot be right: {evidence.fault}.")
        if lack := lost_from_uncompared(state, upstream, comparison.whole.count):
            return verdict("differs", remark=lack)
        remark = masked_remark(state) + _own_doubt(planned, "They may be incomplete or wrong")
        if not comparison.whole.count and (newer := listing(planned.freshness.changed_after)):
            remark += f" Its replay gave no rows at all, perhaps because {newer} changed after it was last built."
        return verdict(excuse(planned), remark=remark + _inherited_doubt(state, upstream))
    if planned.rows and not comparison.source.count and not has_hidden_rows(planned):
        remark = (
            f"{planned.name} had {planned.rows:,} rows when it was planned, and the share now shows none. "
            "If a load is under way, run again after it, or set snapshot: true. "
            "If the table is meant to be empty, plan again."
        )
        return verdict("unavailable", remark=remark)
    if evidence.key_fault:
        return verdict("differs", remark=evidence.key_fault)
    if evidence.misdirected or not (comparison.equal or evidence.equal_when_lenient):
        return verdict("stale" if not evidence.fault and may_be_stale(state, upstream) else "differs")
    edited_unseen = state.edited and evidence.columns.compared != evidence.columns.all
    if evidence.fault and (planned.masked or edited_unseen):  # A column that is not compared may hold the difference.
        return verdict("differs", remark=f"{planned.name} cannot be right: {evidence.fault}.")
    if planned.masked and (lack := lost_from_uncompared(state, upstream, comparison.whole.count)):
        return verdict("differs", remark=lack)
    if planned.masked or planned.reduction:
        remark = masked_remark(state) + _own_doubt(planned, "The hidden ones may be wrong")
        return verdict(excuse(planned), remark=remark + _inherited_doubt(state, upstream))
    if not evidence.columns.compared:
        return verdict("unavailable", remark=f"{planned.name} is unproven. {ALL_IGNORED}")
    return verdict("identical", remark="" if comparison.equal else ROUNDED)


def excuse(planned: PlannedObject) -> Data:
    """For a table that something hidden reaches, and that equals all that is shared of it."""
    return "subset" if planned.reduction and planned.reduction.subset else "masked"


def masked_remark(state: ObjectState) -> str:
    if not state.planned.masked:  # It has exactly the rows that its filter and masks give.
        return ""
    if not state.shared:
        return SUBSET if excuse(state.planned) == "subset" else MASKED
    if has_hidden_rows(state.planned):
        return "It has the rows that a policy lets the target see."
    return f"Something hidden feeds {listing(map(spell, state.columns.hidden))}. Its other columns equal the source's."


def _own_doubt(planned: PlannedObject, doubt: str) -> str:
    """Equal columns speak against a cause that is only possible."""
    causes = listing(planned.likely_causes) if fingerprints.is_unrepeatable(planned) or not planned.shared else ""
    return causes and f" {doubt}: {causes}."


def _inherited_doubt(state: ObjectState, upstream: Upstream) -> str:
    if not (state.planned.masked and is_replayed(state.planned)):
        return ""
    if differing := listing(inputs_judged(upstream, "differs")):
        return f" {differing}, which it reads, differs from the source, so it may be wrong too."
    if newer := listing(upstream.newer):
        return f" {newer}, which it reads, is stale or has changed since the plan, so it may be stale too."
    external = listing(fingerprints.external_versions(state, upstream))
    return external and f" {external}, which it reads, is external and may not hold what the source's job read."


def may_be_stale(state: ObjectState, upstream: Upstream) -> bool:
    """Whether a difference is explained by inputs that changed after the source's table was last written."""
    return _is_settled(state, upstream) and bool(newer_inputs(state, upstream)) and not was_refuted(state)


def _is_settled(state: ObjectState, upstream: Upstream) -> bool:
    doubted = inputs_judged(upstream, "differs") or with_old_stamps(upstream)
    return is_replayed(state.planned) and state.planned.freshness.steady and not (state.moved_after_plan or doubted)


def refutes_the_replay(state: ObjectState, upstream: Upstream, verdict: RowVerdict) -> bool:
    """Whether its SQL gave other rows on the very inputs that the source's job read."""
    differs = verdict.data == "differs" and verdict.difference and not verdict.evidence.fault
    return bool(differs) and _is_settled(state, upstream) and not newer_inputs(state, upstream)


def was_refuted(state: ObjectState) -> bool:
    """Then late rows may hide the same fault. That matters only where stale rows would be committed."""
    refuted = state.log.refuted
    return bool(refuted) and refuted == fingerprints.forms(state.planned) and state.settings.on_stale == "warn"


def with_old_stamps(upstream: Upstream) -> list[Name]:
    return [table.planned.name for table in upstream.tables if table.build and table.build.old_stamps]


def old_stamps_read(state: ObjectState, upstream: Upstream) -> str:
    """As a cause and its fix. Empty unless its rows depend on stamps that are known not to be the source's."""
    kept = listing(name for name in with_old_stamps(upstream) if name in state.planned.reads_stamps_of)
    return kept and f"{kept}, which it reads, has the stamps of an earlier load, which snapshot: as_read prevents"


def inputs_judged(upstream: Upstream, data: Data) -> list[Name]:
    return [table.planned.name for table in upstream.tables if table.build and table.build.data == data]


def newer_inputs(state: ObjectState, upstream: Upstream) -> list[Name]:
    return list(dict.fromkeys([*state.planned.freshness.changed_after, *upstream.newer]))


def setting_for(state: ObjectState, data: Data) -> tuple[str, str]:
    """The key that says what to do about a difference, and its value."""
    return ("on_stale", state.settings.on_stale) if data == "stale" else ("on_drift", state.settings.on_drift)


def borrowed_keys(state: ObjectState, upstream: Upstream) -> tuple[list[str], list[Name]]:
    """Its columns that may hold keys which the target generates above it, and the tables that generate them."""
    makers = [table.planned.name for table in upstream.tables if table.held.ignored_keys]
    return list(dict.fromkeys([*_fed_keys(state), *state.planned.key_columns])) if makers else [], makers


def carries_keys(state: ObjectState, upstream: Upstream) -> bool:
    """Whether an ignored column holds the keys of a table above. No hash shows which row such a key points to."""
    has_makers = any(table.columns.ignored_keys for table in upstream.tables)
    return bool(state.held.ignored_keys and (state.planned.borrowed_keys or (has_makers and _fed_keys(state))))


def has_outdated_keys(state: ObjectState, upstream: Upstream) -> bool:
    """Whether a table above has got other keys since this one was built, or a sequence's keys may now collide."""
    makers = [table for table in upstream.tables if table.columns.ignored_keys and _fed_keys(state)]
    makers += [above for above in upstream.through_views if above.planned.counter and state.held.ignored_keys]
    build = state.build
    return build is not None and any(not maker.build or maker.build.edges_at > build.at for maker in makers)


def newer_key_makers(planned: PlannedObject, builds: Mapping[Name, Build | None]) -> list[Name]:
    """Those among `builds` that have generated their keys again since the table took them."""
    own, makers = builds.get(planned.name), sorted({edge.source for edge in planned.borrowed_keys} - {planned.name})
    return [name for name in makers if own and (build := builds.get(name)) and build.edges_at > own.at]


def may_be_rekeyed(state: ObjectState, upstream: Upstream) -> bool:
    """Whether the source changed it or a table above in a way that its statements do not show. Nor need any hash."""
    planned = state.planned
    moved = state.moved_after_plan or newer_inputs(state, upstream)
    return bool(moved and (planned.borrowed_keys or planned.linked_keys) and state.held.ignored and state.equals_source)


def _fed_keys(state: ObjectState) -> list[str]:
    lineage = state.planned.lineage
    known = lineage.state == "known" and lineage.columns_known and not lineage.unrecorded
    fed = {*(edge.column for edge in lineage.edges), *state.planned.key_columns}  # Lineage ends at a dropped table.
    return [column for column in state.columns.ignored_keys if column in fed or not known]


def may_hold_hidden_values(state: ObjectState, upstream: Upstream) -> bool:
    """Whether it was built before the present rules for hiding."""
    build, planned = state.log.build, state.planned
    return bool(
        build and (planned.masked or planned.reduction) and build.hiding != fingerprints.hiding(planned, upstream)
    )


def what_is_left(state: ObjectState, upstream: Upstream) -> str:
    if may_hold_hidden_values(state, upstream):
        return "Its target is as it was, and may hold values that are hidden now. Drop it to remove them."
    existed = state.log.build or state.log.replacing or (state.entry and not state.claim)
    return "Its target is as it was." if existed else "Its target holds no proved rows."


def settle(
    state: ObjectState, upstream: Upstream, verdict: RowVerdict, forced: bool = False
) -> Literal["commit", "reconcile"]:
    """What a build does with its new rows. Raises BuildError for rows that may not be committed."""
    planned, data = state.planned, verdict.data

    def refusal(*advice: str, transient: bool = False, kind: type[BuildError] = BuildError) -> BuildError:
        message = " ".join([verdict.remark, what_is_left(state, upstream), *advice])
        return kind(message, data=data, difference=verdict.difference, transient=transient)

    if data in ("identical", "masked", "subset"):
        return "commit"
    if not verdict.difference:
        raise refusal()
    key, choice = setting_for(state, data)
    obstacle = _why_not_reconcile(state, upstream, key)
    if choice == "reconcile" and is_replayed(planned) and not obstacle:
        return "reconcile"
    exact = [] if obstacle else ["rows: exact takes every derived table's rows from the share, and keeps the lineage."]
    if _is_worth_keeping(state, upstream) and not (forced and choice == "warn"):
        advice = f"Its rows equal the source's, so they are not replaced. With {{{key}: warn}}, --force replaces them."
        raise refusal(advice, kind=BuildError if forced or has_outdated_keys(state, upstream) else WorseRowsError)
    if choice == "warn":
        if data == "stale" and (lost := lost_from_stale(state, upstream, verdict.difference, forced)):
            raise refusal(
                lost,
                f"Set {{on_stale: reconcile}} for {planned.name} under objects to take the source's.",
                *exact,
            )
        return "commit"
    if not is_replayed(planned):
        raise refusal(transient=planned.shared == planned.name)
    if choice == "reconcile" and obstacle:
        raise refusal(obstacle)
    if verdict.evidence.fault:  # The fix lies with the input, and the cause names it.
        raise refusal()
    reconcile = "" if obstacle else f"{{{key}: reconcile}} to correct the rows from the share and keep the lineage, or "
    raise refusal(
        f"For {planned.name} under objects, set {reconcile}{{{key}: warn}} to keep the replay's rows.", *exact
    )


def _is_worth_keeping(state: ObjectState, upstream: Upstream) -> bool:
    """A table that equals the source's is never replaced by rows that do not."""
    same_hiding = state.build and state.build.hiding == fingerprints.hiding(state.planned, upstream)
    equal = state.equals_source or state.edited_to_match
    return is_replayed(state.planned) and equal and bool(same_hiding) and not state.planned.reduction


def _why_not_reconcile(state: ObjectState, upstream: Upstream, key: str) -> str | None:
    """Corrected rows bring the source's values in every column, which is wrong where those are keys."""
    if state.planned.masked:
        return f"It cannot be reconciled: the source's rows may hold what is hidden. Set {{{key}: warn}}."
    columns, makers = borrowed_keys(state, upstream)
    if not columns:
        return None
    return (
        f"It cannot be reconciled: {listing(map(spell, columns))} may hold keys that {listing(makers)} generates "
        "again on the target, and the source's values would join to other rows. "
        "Set rows: exact, or {action: copy} on that table."
    )
