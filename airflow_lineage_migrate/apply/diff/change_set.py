"""Work out all that a run has to do, before anything changes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

import networkx as nx

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.builders import BUILDERS
from airflow_lineage_migrate.apply.checks.verdict import may_hold_hidden_values, what_is_left
from airflow_lineage_migrate.apply.diff.catalog import read_entries
from airflow_lineage_migrate.apply.diff.change import Change
from airflow_lineage_migrate.apply.diff.columns import is_replayed
from airflow_lineage_migrate.apply.diff.decide import FORCED, decide
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, TargetState, Upstream
from airflow_lineage_migrate.apply.diff.observe import observe
from airflow_lineage_migrate.apply.guard import check_once
from airflow_lineage_migrate.apply.results import BuildError, Outcome
from airflow_lineage_migrate.config import Budget
from airflow_lineage_migrate.errors import UsageError, did_you_mean, listing
from airflow_lineage_migrate.names import Name, Pattern, matches_any, spell
from airflow_lineage_migrate.plan.model import Plan, PlannedObject

_RUN_TIME_KEYS = {"on_drift", "on_stale", "on_target_edit", "overwrite", "warehouse", "statement_timeout"}


@dataclass(frozen=True)
class Selection:
    patterns: tuple[Pattern, ...] = ()  # of source names; none selects the whole plan
    upstream: bool = False  # also all that the matches need
    force: bool = False


@dataclass(frozen=True)
class Cost:
    """What the same work took at the source."""

    gigabytes: float
    statements: int
    minutes: float


@dataclass(frozen=True)
class ChangeSet:
    selected: tuple[Name, ...]  # in the plan's order
    pending: Mapping[Name, Change]  # these may need building
    settled: Mapping[Name, Outcome]  # and these do not
    forced: frozenset[Name]
    cost: Cost
    states: TargetState = field(repr=False, compare=False)
    warnings: tuple[str, ...] = ()


def find_changes(target: Target, selection: Selection, guard: bool = False) -> ChangeSet:
    """Raises UsageError for a selection that cannot be built. `guard` also checks each pending statement."""
    selected = select(target.plan, selection)
    states = TargetState(target.plan)
    target.retrying(lambda session: observe(target, session, states, selected))
    _refuse_moved_log(target, states.values())
    _refuse_unbuilt_upstream(states, selected)
    sorter = _Sorter(target, states, frozenset(selected), selection.force, guard)
    for name in selected:
        sorter.add(states[name])
    cost = _cost([target.plan.objects[name] for name, change in sorter.pending.items() if change.verb != "check"])
    return ChangeSet(selected, sorter.pending, sorter.settled, frozenset(sorter.forced), cost, states)


def select(plan: Plan, selection: Selection) -> tuple[Name, ...]:
    if not selection.patterns:
        return tuple(plan.objects)
    for pattern in selection.patterns:
        if not any(pattern.matches(name) for name in plan.objects):
            hint = did_you_mean(str(pattern), map(str, plan.objects))
            raise UsageError(
                f"{pattern} matches nothing in plan {plan.plan_id}.{hint} "
                "Nothing was changed. Patterns are source names, as in DATABASE.SCHEMA.*."
            )
    chosen = {name for name in plan.objects if matches_any(selection.patterns, name)}
    if selection.upstream:
        chosen = {name for layer in nx.bfs_layers(plan.graph.reverse(copy=False), list(chosen)) for name in layer}
    # Replacing a table breaks its streams, so those that stand on it alone come with it.
    streams = (plan.objects[s] for name in chosen for s in plan.objects[name].streams if s in plan.objects)
    chosen |= {stream.name for stream in streams if chosen.issuperset(stream.needs)}
    return tuple(name for name in plan.objects if name in chosen)


def unmatched_rules(target: Target) -> Iterator[str]:
    """A warning for each rule under `objects` that is read at run time, and applies to nothing in the plan."""
    objects = target.plan.objects.values()
    for pattern, settings in target.config.objects.items():
        if (keys := settings.model_fields_set & _RUN_TIME_KEYS) and not any(pattern.matches(it.name) for it in objects):
            meant = listing(planned.name for planned in objects if pattern.matches(planned.target))
            hint = (
                f" Rules take source names: {meant}."
                if meant
                else did_you_mean(str(pattern), (str(it.name) for it in objects))
            )
            idle = listing(sorted(keys))
            yield f"{pattern} under objects matches nothing in the plan, so its {idle} has no effect.{hint}"


def _refuse_moved_log(target: Target, states: Collection[ObjectState]) -> None:
    """The run log is in the map's first database, so after a change to the map every object can look foreign."""
    if any(s.log.revision for s in states) or all(s.settings.overwrite for s in states if s.entry):
        return
    log = target.run_log.table
    places = [log._replace(database=database) for database in (log.database, *target.config.names.target_databases)]
    found = target.retrying(lambda session: read_entries(session, "table", places))
    if found and log not in found:
        raise UsageError(
            f"The run log, which records the migration's own objects, is {min(found)}, and this file looks for it in "
            f"{spell(log.database)}. Nothing was changed. Set metadata_database: {spell(min(found).database)} under "
            f"target, or move the log to {log}."
        )


def _refuse_unbuilt_upstream(states: TargetState, selected: tuple[Name, ...]) -> None:
    inside = set(selected)
    if len(inside) == len(states):
        return
    wanted = (states.upstream(name) for name in selected if not states[name].problem)
    unbuilt = {above.planned.name for upstream in wanted for above in upstream.through_views if not above.build}
    if unbuilt := unbuilt - inside:
        raise UsageError(
            f"The selection needs {listing(sorted(unbuilt), most=10)}, which this migration never built, or which "
            "someone has since dropped or replaced. Nothing was changed. Select those too, or include upstreams "
            "(--upstream)."
        )


def skipped(state: ObjectState, upstream: Upstream, failed_need: Outcome) -> Outcome:
    how = "failed" if failed_need.status == "failed" else "was skipped"
    left = (
        f" {what_is_left(state, upstream)}" if state.planned.table and may_hold_hidden_values(state, upstream) else ""
    )
    return state.outcome("skipped", f"{state.planned.name} needs {failed_need.name}, which {how}.{left}")


class _Sorter:
    """Sorts objects, each after its dependencies, into those that are settled and those that may need building."""

    def __init__(
        self, target: Target, states: TargetState, selected: frozenset[Name], force: bool, guard: bool
    ) -> None:
        self._target, self._states = target, states
        self._selected, self._force, self._guard = selected, force, guard
        self._changing: set[Name] = set()
        self.pending: dict[Name, Change] = {}
        self.settled: dict[Name, Outcome] = {}
        self.forced: set[Name] = set()

    def add(self, state: ObjectState) -> None:
        name = state.planned.name
        decision = self._decide(state)
        if isinstance(decision, Outcome):
            self.settled[name] = decision
            return
        self.pending[name] = decision
        if decision.verb != "check" or (state.planned.action == "ddl" and self._changing_need(state)):
            self._changing.add(name)

    def _decide(self, state: ObjectState) -> Change | Outcome:
        planned = state.planned
        decision = decide(state, self._states.upstream(planned.name), self._force)
        if state.problem:
            return decision
        needs = self._states.waits_for(planned, self._selected)
        if failed := next((self.settled[n] for n in needs if n in self.settled and not self.settled[n].ok), None):
            outcome = skipped(state, self._states.upstream(state.planned.name), failed)
            # Its own obstacle is named now, so that one dry run shows all that must be settled.
            own = decision.error if isinstance(decision, Outcome) else None
            return replace(outcome, error=f"{outcome.error} Besides, {own}") if own else outcome
        if isinstance(decision, Change) and decision.reason == FORCED and self._would_cut_edges(planned):
            why = "It was not created again. That would remove the edges of objects that read it and are not selected."
            decision = state.as_built("unchanged").warned(why)
        elif self._force:
            self.forced.add(planned.name)
        if isinstance(decision, Change):
            return self._refusal(state) or decision
        if not decision.ok or not any(need in self.pending for need in needs):
            return decision
        may_change = is_replayed(planned) and not state.edited and (planned.masked or not state.equals_source)
        if may_change and (need := self._changing_need(state)):
            return Change("reload", f"{need} may change first")
        return Change("check", "something that it needs is built first")

    def _changing_need(self, state: ObjectState) -> Name | None:
        needs = self._states.waits_for(state.planned, self._selected)
        return next((need for need in needs if need in self._changing), None)

    def _would_cut_edges(self, planned: PlannedObject) -> bool:
        below = (name for name in self._target.plan.graph.successors(planned.name) if name.kind in ("", "stream"))
        return not BUILDERS[planned.kind].reloadable and not self._selected.issuperset(below)

    def _refusal(self, state: ObjectState) -> Outcome | None:
        try:
            if self._guard:
                check_once(self._target, state.planned)
        except BuildError as error:
            return state.outcome("failed", str(error))
        return None


def _cost(objects: list[PlannedObject]) -> Cost:
    recipes = [planned.shortcut or planned.recipe for planned in objects]
    return Cost(
        sum(planned.bytes for planned in objects) / 1e9,
        sum(len(recipe.steps) or 1 for recipe in recipes),
        sum(step.elapsed_ms for recipe in recipes for step in recipe.steps) / 60_000,
    )


def refuse_over_budget(budget: Budget, cost: Cost) -> None:
    for unit in Budget.model_fields:
        allowed, wanted = getattr(budget, unit), getattr(cost, unit)
        if allowed is not None and wanted > allowed:
            raise UsageError(
                f"This run may rebuild {wanted:,.10g} {unit}, and budget.{unit} allows {allowed:,.10g}. Nothing was "
                "changed. Raise the budget, or build a part with --only."
            )
