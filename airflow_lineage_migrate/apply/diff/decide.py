"""Why an object is rebuilt, left alone or refused. No query is made here."""

from __future__ import annotations

from dataclasses import replace

from airflow_lineage_migrate.apply.builders import BUILDERS
from airflow_lineage_migrate.apply.checks.verdict import (
    carries_keys,
    has_outdated_keys,
    may_be_rekeyed,
    may_hold_hidden_values,
    what_is_left,
)
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.alterations import find_alteration
from airflow_lineage_migrate.apply.diff.change import Alteration, Change, Verb
from airflow_lineage_migrate.apply.diff.definitions import has_other_stamps
from airflow_lineage_migrate.apply.diff.keys import reaches
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Upstream
from airflow_lineage_migrate.apply.diff.shared import fault_in_share
from airflow_lineage_migrate.apply.results import Outcome
from airflow_lineage_migrate.apply.state.records import Build, Claim
from airflow_lineage_migrate.names import Name

FORCED = "the run is forced"
STILL_EQUAL = "its rows still equal the source's"


def decide(state: ObjectState, upstream: Upstream, force: bool = False) -> Change | Outcome:
    """A change to make, or the outcome of an object that is left alone."""
    decision = _decide(state, upstream, force)
    if state.planned.broken and isinstance(decision, Change) and decision.verb != "check" and not state.log.replacing:
        return _left_broken(state, upstream, force)
    return decision


def _left_broken(state: ObjectState, upstream: Upstream, force: bool) -> Outcome:
    """The target would refuse the view too. One that has the source's definition already can stay."""
    planned, build = state.planned, state.build
    is_current = state.entry and state.claim and build and build.fingerprint == planned.fingerprint
    holds_hidden = planned.kind != "view" and build and build.hiding != fingerprints.hiding(planned, upstream)
    if is_current and not (force or state.edited or holds_hidden):
        return state.as_built("unchanged")
    return state.outcome(
        "failed",
        f"{planned.name} cannot be built, because it is broken at the source: {planned.broken}. Its target is "
        f"untouched. {repair_or_exclude(planned.name)}",
    )


def repair_or_exclude(view: Name) -> str:
    return (
        f"Repair {view} at the source, or add it to exclude and set {{action: copy}} on any table that was built "
        "from it. Then plan again."
    )


def _decide(state: ObjectState, upstream: Upstream, force: bool) -> Change | Outcome:
    planned = state.planned
    if state.problem:
        return state.outcome("skipped" if planned.waits_on and planned.action != "blocked" else "failed", state.problem)
    if state.log.replacing:
        return Change("replace", "its last replacement was interrupted")
    if fault := fault_in_share(state):
        return state.outcome("failed", fault, data="unavailable")
    if state.log.paused or (state.build and state.build.undrained):
        return Change("check", "the last run was interrupted just after it")
    if not state.entry:
        return Change("create", "it was dropped on the target" if state.log.claim else "it is new")
    if not state.claim:
        if state.settings.overwrite:
            return Change("overwrite", f"overwrite allows taking the place of this {state.entry.kind}")
        return state.outcome("failed", not_ours(state))
    edited = state.edited or state.filled_by_others
    if edited and state.settings.on_target_edit != "overwrite":
        return _kept(state, upstream)
    if change := _change(state, upstream, state.claim, force):
        return replace(change, forced=force)
    if state.adopted:
        return Change("check", "it was re-created on the target just as it was built")
    if state.aside:
        return Change("check", "the last run could not drop the table that it replaced")
    if may_be_rekeyed(state, upstream):
        return Change("check", "its keys may stand for other rows at the source now", incremental=True)
    if state.moved_after_plan and state.held.days and state.equals_source:
        return Change("check", "its dates may be those of another load at the source now", incremental=True)
    return state.as_built("unchanged")


def _change(state: ObjectState, upstream: Upstream, claim: Claim, force: bool) -> Change | None:
    builder, build = BUILDERS[state.planned.kind], state.build
    rebuild: Verb = "reload" if builder.reloadable else "replace"
    reshaped = claim.signature != fingerprints.signature(state, upstream)
    alteration = find_alteration(state, upstream, claim) if reshaped else None
    if reason := _why_replace(state, claim, reshaped, alteration):
        return Change("replace" if builder.replaceable else "reload", reason, state.lineage_differed)
    if not build:
        return Change(rebuild, "no build of it has been proved")
    repair = bool(state.lineage_differed and state.edges and state.edges.lacking)
    lost_edges = _has_lost_edges(state, upstream, build, builder.reloadable)
    newly_hidden = build.hiding != fingerprints.hiding(state.planned, upstream)
    redefined = build.fingerprint != state.planned.fingerprint
    reasons = {
        "it lacks edges that the source has": repair,
        "what is hidden in it has changed": newly_hidden,
        "it was edited on the target": state.edited,
        "its columns changed": alteration and any(alteration),
        "its edges changed": alteration,
        builder.describe_redefinition(state, build) if redefined else "": redefined,
        "something that it reads was replaced": lost_edges,
        "the keys that it generated or took from other tables are out of date": has_outdated_keys(state, upstream),
    }
    reason = next((words for words, applies in reasons.items() if applies), None)
    if not reason and (reason := builder.why_refresh(state, upstream, build)):
        rebuild = "reload"
    if not reason:
        return Change(rebuild, FORCED) if force else None
    new_shapes = bool(state.planned.shapes) and redefined and not _has_every_edge(state)
    incremental = not (force or repair or lost_edges or newly_hidden or new_shapes)
    if incremental and not alteration and _is_still_right(state, upstream, build):
        return Change("check", STILL_EQUAL, incremental=True)
    return Change(rebuild, reason, repair, incremental=incremental, alteration=alteration)


def _has_every_edge(state: ObjectState) -> bool:
    """Whether its last check found all that the source shows now. Then a new shape has no edge to add."""
    check, lineage = state.last_check, state.planned.lineage
    complete = lineage.state == "known" and not lineage.unrecorded and state.expected.has_columns
    return bool(complete and check and not check.differs and check.expected == state.expected.digest)


def _is_still_right(state: ObjectState, upstream: Upstream, build: Build) -> bool:
    """Whether its rows equal the source's, and no column that is not compared can have fallen behind its inputs."""
    planned, columns = state.planned, state.held
    unproved = columns.hidden or set(columns.ignored) - set(columns.stamps) or carries_keys(state, upstream)
    has_old_stamps = planned.read_stamps or planned.hashed_data or has_other_stamps(planned, build)
    behind = unproved or (columns.stamps and has_old_stamps) or has_outdated_keys(state, upstream)
    return state.equals_source and not (behind or build.untidy)


def _has_lost_edges(state: ObjectState, upstream: Upstream, build: Build, reloadable: bool) -> bool:
    """Replacing an object removes the edges out of it, and an edit can remove those into a table."""
    if state.edited and state.edges and state.edges.lacking:
        return True
    if build.upstream_objects == fingerprints.upstream_objects(state, upstream):
        return False
    if not (reloadable and state.last_check):
        return True
    sources = {edge.source for edge in state.last_check.edges}
    replaced = (need for need in upstream.direct if not need.claim or need.claim.since > build.at)
    return any(need.planned.target in sources for need in replaced)


def _why_replace(state: ObjectState, claim: Claim, reshaped: bool, alteration: Alteration | None) -> str | None:
    if state.recreated:
        return "it was re-created on the target"
    if state.redefined and state.planned.table:
        return "its columns were changed on the target"
    if reshaped and not alteration:
        return "its columns or edges changed" if claim.signature else "the run that created it was interrupted"
    if not set(state.log.added) <= {column.name for column in (alteration.added if alteration else ())}:
        return "an unfinished run added a column that the plan no longer has"
    if state.damage:
        return state.damage
    if state.reshaped:
        return "its columns were changed on the target"
    if state.edges and state.edges.stray:
        return "it has edges that the source lacks"
    for column in state.planned.table.columns if state.planned.table else ():
        reach = state.reach.get(column.name)
        if column.identity and reach is not None and reaches(reach, claim.starts[column.name], column.identity.step):
            return "the source's keys have caught up with its identity column"
    return None


def _kept(state: ObjectState, upstream: Upstream) -> Outcome:
    fix = "Set on_target_edit: overwrite to rebuild it."
    if may_hold_hidden_values(state, upstream):
        return state.outcome("failed", f"{describe_edit(state)} {what_is_left(state, upstream)} {fix}", data="differs")
    if state.settings.on_target_edit == "keep" and state.build:
        outcome = state.outcome("unchanged").warned(f"{describe_edit(state)} It is kept as it is. {fix}")
    else:
        outcome = state.outcome("failed", f"{describe_edit(state)} It is untouched. {fix}")
    return replace(outcome, data="differs", rows=state.contents.count if state.contents else None)


def describe_edit(state: ObjectState) -> str:
    if state.redefined and state.planned.table:
        return f"{state.planned.target} was edited on the target after it was built (its columns differ)."
    if state.planned.name.kind or state.redefined:
        return f"{state.planned.target} was given another definition on the target."
    if state.recreated:
        same_rows = not (state.built_contents and state.contents) or state.contents == state.built_contents
        how = "with another definition" if same_rows else "with other rows or columns"
        return f"{state.planned.target} was re-created on the target{f' {how}' if state.build else ''}."
    if not (state.built_contents and state.contents):
        return f"{state.planned.target} was never built, and holds rows that no run loaded."
    then, now = state.built_contents.count, state.contents.count
    counted = "its rows have other values" if then == now else f"{then:,} rows then, {now:,} now"
    what = "its columns differ" if state.reshaped else counted
    return f"{state.planned.target} was edited on the target after it was built ({what})."


def not_ours(state: ObjectState) -> str:
    planned = state.planned
    how = "was put in its place by someone else" if state.log.claim else "exists, and this migration did not create it"
    return (
        f"{planned.target} {how}. It is untouched. To let the migration take its place and keep its grants, set "
        f"overwrite: true for {planned.name}, or for a pattern, under objects; or drop or rename it."
    )


def superseded(state: ObjectState, plan_id: str) -> str | None:
    """Why this run's plan is too old for the object."""
    if not state.build or state.build.plan_id <= plan_id:  # Ids sort by time.
        return None
    return (
        f"{state.planned.name} has since been built from the newer plan {state.build.plan_id}, and this run's plan "
        "would put older rows back. It is untouched. Start a new run."
    )
