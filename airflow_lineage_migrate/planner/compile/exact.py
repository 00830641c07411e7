"""`rows: exact`: a table's SQL gives its lineage, and the share gives its rows."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from airflow_lineage_migrate.errors import SqlError, listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Edge, PlannedObject, digest
from airflow_lineage_migrate.plan.table import TableShape
from airflow_lineage_migrate.planner.compile.blockers import Blocked
from airflow_lineage_migrate.planner.compile.choose_action import replay_whole
from airflow_lineage_migrate.planner.compile.column_flow import Flows
from airflow_lineage_migrate.planner.compile.context import Compiled, Context, Rewritten
from airflow_lineage_migrate.planner.compile.expected_lineage import edges_of, source_lineage
from airflow_lineage_migrate.planner.compile.feeds import Feed, Followed
from airflow_lineage_migrate.planner.compile.known_flows import follow_once
from airflow_lineage_migrate.planner.compile.replay import Replay, compile_replay
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.history.shapes import Sample
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.head import read_head

_NOT_EXACT = "`rows: exact` does not apply to it, because something hidden can have reached it."


def replay_where_hidden(context: Context) -> Context:
    """The share would bring what is hidden, so such a table gets its rows from its own SQL."""
    decisions = dict(context.decisions)
    for name, decision in context.decisions.items():
        if decision.exact and not context.can_be_exact(name):
            decision = replay_whole(context.sources[name], decision, context.resolver)
            decisions[name] = decision.warn(f"{_NOT_EXACT} Its rows come from its own SQL.")
    return replace(context, decisions=decisions)


def advise_exact(context: Context) -> Context:
    """Say where `rows: exact` would unblock a table, and why it did not where it is set."""
    reasons: dict[Name, Blocked | None] = {}
    for name, decision in context.decisions.items():
        if (blocked := decision.blocked) and blocked.if_exact:
            if context.can_be_exact(name):
                reasons[name] = blocked.adding(blocked.if_exact)
            elif context.sources[name].settings.rows == "exact":
                reasons[name] = blocked.adding(_NOT_EXACT)
    return context.block(reasons)


def compile_exact(
    source: SourceObject, sample: Sample, planned: PlannedObject, shape: TableShape, context: Context, flows: Flows
) -> Compiled:
    """Every value is the source's, so nothing is ignored here or in the tables below."""
    replay = compile_replay(source, sample.statements, shape.stored_columns, context)
    followed = follow_once(replay.recipe, planned.target, shape.columns, flows)
    feeds = {column: Feed(feed.sources, inputs=feed.inputs) for column, feed in followed.feeds.items()}
    flows.followed[planned.target] = Followed(feeds)
    warnings = list(planned.warnings)
    if sample.unusable:
        labels = listing((ran.record.label for ran in sample.unusable), 2)
        reason = next(iter(sample.unusable.values())).detail
        warnings.append(f"Its lineage is built without {labels}, which cannot run on the target. {reason}")
    planned = replace(planned, action="replay", warnings=tuple(warnings))
    compiled = Compiled(planned, feeds=feeds, staged=replay.staged, uses=Followed(matched=followed.matched))
    return _with_statements(compiled, sample, replay, context)


def _with_statements(compiled: Compiled, sample: Sample, replay: Replay, context: Context) -> Compiled:
    replay = replace(replay, body=[_tolerant(each) for each in replay.body])
    inputs = sorted(str(context.resolver.config.names.target(name) or name) for name in sample.statements.inputs)
    planned = replace(compiled.planned, recipe=replay.recipe, shapes=digest(sample.digest, inputs))
    return replace(compiled, planned=planned, shown=[*replay.setup, *replay.body, *replay.teardown])


def _tolerant(shown: Rewritten) -> Rewritten:
    """On other rows than it had, a MERGE or UPDATE may match a row twice. Its result is not kept anyway."""
    verb, settings = read_head(shown.step.sql).verb, shown.step.settings
    parameter = f"ERROR_ON_NONDETERMINISTIC_{verb.upper()}"
    if verb != "merge" and parameter not in settings:
        return shown
    return replace(shown, step=replace(shown.step, settings={**settings, parameter: "FALSE"}))


def missing_shape(name: Name, context: Context) -> Blocked | None:
    """Why a statement cannot run, if the source shows lineage that the others do not give."""
    decision, compiled = context.decisions[name], context.compiled[name]
    if decision.blocked or not (decision.exact and decision.exact.unusable):
        return None
    predicted = edges_of(compiled.feeds, context.by_target)
    expected = source_lineage(context.sources[name], decision, predicted, compiled.staged, context.resolver)
    return None if predicted.issuperset(expected.edges) else next(iter(decision.exact.unusable.values()))


def drop_outdated_shapes(context: Context) -> Context:
    """Replacing a table ends its edges. An older statement that read it would make them again on the target."""
    decisions, compiled = dict(context.decisions), dict(context.compiled)
    flows = Flows({each.planned.target: each.planned.columns for each in compiled.values()})
    for name, decision in context.decisions.items():
        source, shape = context.sources[name], compiled[name].planned.table
        if decision.blocked or not (decision.exact and len(decision.exact.shapes) > 1 and shape and source.edges):
            continue
        try:
            sample = _Outdated(source, decision.exact, shape, context, flows).dropped()
            if sample is not decision.exact:
                replay = compile_replay(source, sample.statements, shape.stored_columns, context)
                compiled[name] = _with_statements(compiled[name], sample, replay, context)
                decisions[name] = replace(decision, exact=sample)
        except (Blocked, SqlError):  # A statement that needs the others stays with them.
            continue
    return replace(context, decisions=decisions, compiled=compiled)


class _Outdated:
    def __init__(self, source: SourceObject, sample: Sample, shape: TableShape, context: Context, flows: Flows) -> None:
        self._source, self._sample, self._shape, self._context, self._flows = source, sample, shape, context, flows
        self._shown = {seen.edge for seen in source.edges or ()}
        self._has_columns = any(edge.column for edge in self._shown)

    def dropped(self) -> Sample:
        """Without the statements that make edges which the source lacks, where the others make all that it has."""
        all_edges = self._comparable(edges_of(self._context.compiled[self._source.name].feeds, self._context.by_target))
        if all_edges <= self._shown:
            return self._sample
        made = {ran: self._edges({ran}) for ran in self._sample.shapes}
        kept = {ran for ran, edges in made.items() if edges <= self._shown}
        for ran in sorted(made.keys() - kept, key=lambda ran: -ran.position):
            if not made[ran] & self._shown <= set().union(*(made[each] for each in kept)):
                kept.add(ran)
        if len(kept) == len(made) or not any(made[ran] for ran in kept):
            return self._sample
        return self._sample.only(kept) if all_edges & self._shown <= self._edges(kept) else self._sample

    def _edges(self, kept: Set[Ran]) -> set[Edge]:
        statements, context = self._sample.only(kept).statements, self._context
        replay = compile_replay(self._source, statements, self._shape.stored_columns, context)
        feeds = follow_once(
            replay.recipe, context.resolver.target(self._source.name), self._shape.columns, self._flows
        ).feeds
        return self._comparable(edges_of(feeds, context.by_target))

    def _comparable(self, edges: set[Edge]) -> set[Edge]:
        return {edge for edge in edges if self._has_columns or not edge.column}
