"""Gather the evidence for a row verdict, and find out how and why a table differs from its source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.checks import pointers, rows
from airflow_lineage_migrate.apply.checks.key_counts import compare_key_counts
from airflow_lineage_migrate.apply.checks.rows import ROUNDED, Comparison, Probe
from airflow_lineage_migrate.apply.checks.verdict import (
    Evidence,
    RowVerdict,
    inputs_judged,
    judge,
    newer_inputs,
    newer_key_makers,
    old_stamps_read,
    was_refuted,
    with_old_stamps,
)
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.catalog import Field
from airflow_lineage_migrate.apply.diff.columns import is_replayed
from airflow_lineage_migrate.apply.diff.contents import read_contents, with_later_edits
from airflow_lineage_migrate.apply.diff.definitions import with_later_definitions
from airflow_lineage_migrate.apply.diff.object_state import PROVED, ObjectState, TargetState, Upstream
from airflow_lineage_migrate.apply.results import BuildError, Difference
from airflow_lineage_migrate.client.session import RefusedError, Session
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.sql.volatility import SUMS

SAMPLES = 5
_SUMS = re.compile(rf"(?i)\b{SUMS}\s*\(")


def examine(
    target: Target, session: Session, states: TargetState, name: Name, evidence: Evidence, search_inputs: bool = False
) -> RowVerdict:
    """Complete the evidence, judge it, and describe the difference. `search_inputs` looks for a faulty input."""
    state, upstream, comparison = states[name], states.upstream(name), evidence.comparison
    _, ours, theirs = state.probes(evidence.columns)
    if theirs and not comparison.equal:
        evidence = replace(evidence, equal_when_lenient=equal_when_lenient(session, state, upstream, evidence))
    equal = comparison.equal or evidence.equal_when_lenient
    if theirs and equal:
        keys = compare_key_counts(session, state, evidence.columns, target.plan.objects)
        evidence = replace(evidence, key_fault=keys.fault, key_doubt=keys.doubt)
    try:
        if equal and (joined := pointers.misdirected(target, session, state, evidence.columns, not comparison.equal)):
            (ours, theirs), evidence = joined, replace(evidence, misdirected=True)
    except (RefusedError, BuildError) as error:
        makers = listing(sorted({edge.source for edge in state.planned.borrowed_keys}))
        advice = makers and f" Run {makers} too, as --upstream does."
        fault = f"The keys of {name} cannot be compared: {error}{advice}"
        evidence = replace(evidence, key_fault=fault)
    unproved = state.planned.masked or evidence.misdirected or not equal
    if search_inputs and unproved and is_replayed(state.planned):
        states.update(*with_later_edits(target.run_log, session, upstream.tables))
        states.update(*with_later_definitions(session, upstream.through_views, target.login.now))
        states.update(*read_contents(target.run_log, session, upstream.through_views))
        upstream = states.upstream(name)
        unseen = old_stamps_read(state, upstream) if state.planned.masked else ""
        evidence = replace(evidence, fault=_fault_in_inputs(upstream, target.options.run_id) or unseen)
    verdict = judge(state, upstream, evidence)
    if verdict.data in PROVED and evidence.key_doubt:
        verdict = replace(verdict, remark=f"{verdict.remark} {evidence.key_doubt}".lstrip())
    if verdict.remark or verdict.data in PROVED or not theirs:
        return verdict
    causes = list(filter(None, [evidence.fault, *_known_causes(state, upstream)]))
    causes += ["a generated key stands for another row than at the source"] * evidence.misdirected
    visible = tuple(column for column in ours.fields if column.name not in state.columns.hidden)
    shown = visible if target.options.show_values else ()
    difference = _describe(session, ours, theirs, comparison, causes, shown)
    finding = "is stale" if verdict.data == "stale" else "differs from the source"
    return replace(verdict, remark=f"{name} {finding}: {difference}", difference=difference)


def equal_when_lenient(session: Session, state: ObjectState, upstream: Upstream, evidence: Evidence) -> bool:
    """Whether the only differences are in the last digits of float sums, or in what a policy on a copy hides."""
    planned, comparison, (_, ours, theirs) = state.planned, evidence.comparison, state.probes(evidence.columns)
    if planned.table and any(policy.kind == "row access" for policy in planned.table.policies):
        return planned.masked and not is_replayed(planned)  # The target's own policy hides rows from this role.
    if not (theirs and comparison.source) or comparison.target.count != comparison.source.count:
        return False
    if is_replayed(planned) and any(map(rows.is_float, ours.fields)) and _adds_up(planned, upstream):
        lenient = ours._replace(rounded=True, exact=planned.exact_floats)
    else:
        lenient = ours._replace(fields=tuple(c for c in ours.fields if c.name not in state.columns.hidden))
    return (
        lenient != ours
        and len(set(rows.measure(session, [lenient, lenient._replace(table=theirs.table)]).values())) == 1
    )


def _adds_up(planned: PlannedObject, upstream: Upstream) -> bool:
    """Whether its SQL aggregates, or that of a view or function which it reads, or an input was itself rounded."""
    recipes = [planned.recipe, *(up.planned.recipe for up in upstream.through_views if not up.planned.table)]
    inherited = any(table.build and ROUNDED in table.build.warnings for table in upstream.tables)
    return inherited or any(_SUMS.search(step.sql) for recipe in recipes for step in recipe.steps)


def _fault_in_inputs(upstream: Upstream, run_id: str) -> str:
    """An input that is not what the source holds explains a difference better than staleness does."""
    # Not only the plan's tables: one that was edited and kept still exists where the plan now has a view.
    if edited := [above.planned.target for above in upstream.through_views if above.edited or above.problem]:
        return f"{listing(edited)}, which it reads, was edited on the target; run it with on_target_edit: overwrite"
    moved = (up for up in upstream.tables if up.source_changed and not (up.build and up.build.run_id == run_id))
    builds = {table.planned.name: table.build for table in upstream.tables}
    unjoined = (table for table in upstream.tables if newer_key_makers(table.planned, builds))
    return outdated_inputs(upstream, *(table.planned.name for table in (*moved, *unjoined)))


def outdated_inputs(upstream: Upstream, *also: Name) -> str:
    """The inputs that still have an older plan's definition, as a cause and its fix. Empty if there are none."""
    older = (up for up in upstream.through_views if up.build and up.build.fingerprint != up.planned.fingerprint)
    which = listing(dict.fromkeys([*also, *(above.planned.name for above in older)]))
    return which and f"{which}, which it reads, is behind the source; run it too, as --upstream does"


def _known_causes(state: ObjectState, upstream: Upstream) -> Iterator[str]:
    if not is_replayed(state.planned):
        yield "the source changed while it was copied, which snapshot: true prevents"
        return
    if state.moved_after_plan:
        yield "the source's table was written after the plan was made, so plan again or set snapshot: true"
    if differing := inputs_judged(upstream, "differs"):
        yield f"{listing(differing)}, which it reads, differs too"
    if kept := with_old_stamps(upstream):
        yield f"{listing(kept)}, which it reads, has the stamps of an earlier load"
    then = state.log.build.external if state.log.build else {}
    versions = sorted(fingerprints.external_versions(state, upstream).items())
    if moved := [name for name, now in versions if then.get(name, now) != now]:
        yield f"{listing(moved)}, which is external, has changed on the target and may not hold the source's rows"
    changed = newer_inputs(state, upstream)
    if as_read := [
        table.planned.name for table in upstream.tables if table.planned.as_of and table.planned.name in changed
    ]:
        yield f"{listing(as_read)} is shared as other jobs saw it, and the source's table read another version"
    if newer := [name for name in changed if name not in as_read]:
        yield f"the source's table was last built before {listing(newer)} changed"
    if changed and was_refuted(state):
        yield "the same SQL differed before its inputs changed (once that cause is mended, --force forgets it)"
    yield from state.planned.likely_causes


def _describe(
    session: Session, target: Probe, source: Probe, comparison: Comparison, causes: list[str], shown: tuple[Field, ...]
) -> Difference:
    assert comparison.source
    missing, extra = rows.count_unmatched(session, f"({rows.unmatched(target, source)})")
    # With unequal counts every column's hash differs, which would say nothing.
    same_count = comparison.target.count == comparison.source.count
    columns = rows.differing_columns(session, target, source) if same_count and target.terms else ()
    sides = (("source only", source, target), ("target only", target, source)) if shown else ()
    samples = (f"{label}: {row}" for label, a, b in sides for row in rows.surplus_rows(session, a, b, shown, SAMPLES))
    floats = {column.name for column in target.fields if rows.is_float(column)}
    cause = "; ".join(dict.fromkeys(cause.rstrip(".") for cause in causes)) or _guess(missing, extra, columns, floats)
    return Difference(comparison.source.count, comparison.target.count, missing, extra, columns, cause, tuple(samples))


def _guess(missing: int, extra: int, columns: Sequence[str], floats: set[str]) -> str:
    if not extra:
        return "the source keeps rows that its inputs no longer hold"
    if not missing:
        return "rows were loaded twice by the replay, or removed at the source by a statement that was not found"
    if columns and floats.issuperset(columns):
        return "floating-point arithmetic; ignore_columns leaves such a column out"
    return "a statement's result depends on when it runs or on the order of rows, or a statement was not found"
