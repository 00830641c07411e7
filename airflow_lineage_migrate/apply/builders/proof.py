"""Prove a table's new rows before COMMIT: accept them, correct them from the share, or refuse them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from airflow_lineage_migrate.apply.builders import edits
from airflow_lineage_migrate.apply.builders.sequence import pass_copied_keys
from airflow_lineage_migrate.apply.builders.share_rows import bring_all, bring_difference
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.checks import drift, rows
from airflow_lineage_migrate.apply.checks.old_stamps import other_dates
from airflow_lineage_migrate.apply.checks.verdict import (
    Evidence,
    RowVerdict,
    refutes_the_replay,
    settle,
    what_is_left,
    with_old_stamps,
)
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.catalog import read_change_tokens
from airflow_lineage_migrate.apply.diff.columns import TableColumns, is_replayed
from airflow_lineage_migrate.apply.diff.definitions import COLUMNS, columns_digest, stamp_digests
from airflow_lineage_migrate.apply.diff.object_state import PROVED, Rows
from airflow_lineage_migrate.apply.diff.shared import fault_in_share, seen_again
from airflow_lineage_migrate.apply.results import BuildError, OldReadError
from airflow_lineage_migrate.apply.state.records import Seen


def measure_new_rows(work: Transaction, columns: TableColumns | None = None) -> Evidence:
    state = work.state
    columns = columns or state.columns
    probes, known = state.probes(columns), state.rows.source if state.rows and columns == state.held else None
    if work.change.verb == "reload":  # The token is for the check just before COMMIT.
        first = [probe for probe in (probes[:2] if known else probes) if probe]
        work.session.read_ahead(
            partial(rows.measure, probes=first), partial(read_change_tokens, tables=[probes.whole.table])
        )
    return Evidence(rows.compare(work.session, probes, known), columns)


def commit_if_equal(work: Transaction, untidy: bool = False, partial_write: bool = False) -> bool:
    evidence = measure_new_rows(work)
    if not (evidence.comparison.equal or drift.equal_when_lenient(work.session, work.state, work.upstream, evidence)):
        return False
    verdict = _examine(work, evidence)
    if verdict.evidence.misdirected or verdict.evidence.key_fault:
        return False
    _commit(work, verdict, untidy, partial_write)
    return True


def prove_and_commit(work: Transaction, evidence: Evidence, untidy: bool = False, partial_write: bool = False) -> None:
    """Raises BuildError for rows that may not be committed."""
    _commit(work, _examine(work, evidence), untidy, partial_write)


def _examine(work: Transaction, evidence: Evidence) -> RowVerdict:
    if is_replayed(work.planned) and not evidence.comparison.equal:
        work.update(shared=seen_again(work.session, work.state, work.target.plan.created_at))
    if work.change.forced and work.state.log.refuted:
        work.note(refuted="")
    return drift.examine(work.target, work.session, work.states, work.planned.name, evidence, search_inputs=True)


def _commit(work: Transaction, verdict: RowVerdict, untidy: bool, partial_write: bool) -> None:
    state, planned = work.state, work.planned
    if verdict.data in ("stale", "differs") and work.may_have_read_old_rows():
        raise OldReadError("An input was committed a moment ago on another session.")
    _remember_refutation(work, verdict)
    if settle(work.before, work.upstream, verdict, work.change.forced) == "reconcile":
        verdict = _reconcile(work, verdict)
    comparison, from_share = verdict.evidence.comparison, not is_replayed(planned)
    if from_share or verdict.data == "reconciled":
        _refuse_altered_source(work)
        pass_copied_keys(work)
    dates = other_dates(work.session, state, verdict.evidence.columns) if verdict.data in PROVED else ()
    if work.change.verb == "reload":
        edits.refuse_late_edit(work)
    unfollowed = not all(fingerprints.external_versions(state, work.upstream).values())
    work.commit(
        data=verdict.data,
        contents=comparison.whole,
        source=comparison.source,
        warnings=(verdict.remark,) if verdict.remark else (),
        difference=verdict.difference,
        provisional=(verdict.data not in PROVED and bool(verdict.evidence.fault or unfollowed or from_share))
        or (planned.masked and unfollowed),
        definitions={COLUMNS: columns_digest(planned.table.columns), **stamp_digests(planned)} if planned.table else {},
        untidy=untidy,
        other_dates=dates,
        old_stamps=bool(planned.read_stamps and verdict.evidence.columns.stamps and with_old_stamps(work.upstream)),
        filled=state.build.edges_at if partial_write and state.build else None,
        rows_before=work.rows_before,
        rows_written=work.rows_written,
    )
    work.update(rows=Rows(comparison.whole, comparison.source, comparison.target))
    # The marker was read before the rows, so a later change still moves it.
    if comparison.source and (key := state.source_key(verdict.evidence.columns)):
        work.target.run_log.note(planned.target, Seen({key: comparison.source}))


def _remember_refutation(work: Transaction, verdict: RowVerdict) -> None:
    if refutes_the_replay(work.state, work.upstream, verdict):
        work.note(refuted=fingerprints.forms(work.planned))
    elif work.state.log.refuted and verdict.data in PROVED:
        work.note(refuted="")


def _refuse_altered_source(work: Transaction) -> None:
    """A policy that was attached meanwhile has masked both the copied rows and those that they were compared with."""
    shared = seen_again(work.session, work.state, work.target.plan.created_at)
    if fault := fault_in_share(replace(work.state, shared=shared)):
        raise BuildError(fault, data="unavailable")


def _reconcile(work: Transaction, verdict: RowVerdict) -> RowVerdict:
    """Give it the source's values in every column, the ignored ones too."""
    state, difference = work.state, verdict.difference
    assert difference
    if not bring_difference(work, difference.target_rows, difference.source_rows):
        bring_all(work)
    evidence = measure_new_rows(work, state.columns.none_ignored)
    if not evidence.comparison.equal:
        raise BuildError(
            f"{work.planned.name} still differs after it was reconciled: the source changed meanwhile, which "
            f"snapshot: true prevents. {what_is_left(state, work.upstream)}",
            data="differs",
            difference=difference,
            transient=True,
        )
    return RowVerdict("reconciled", evidence, f"Corrected from the share. After the replay, {difference}", difference)
