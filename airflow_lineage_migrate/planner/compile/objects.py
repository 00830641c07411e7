"""Compile one object: its action, its recipe, and what its row comparison must allow for."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from airflow_lineage_migrate.errors import SqlError, UsageError, did_you_mean, listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import Freshness, PlannedObject, Recipe
from airflow_lineage_migrate.plan.table import TableShape
from airflow_lineage_migrate.plan.upstream import upstream_through_views
from airflow_lineage_migrate.planner.compile.blockers import EXACT, Blocked, Unresolved
from airflow_lineage_migrate.planner.compile.choose_action import give_up, with_advice
from airflow_lineage_migrate.planner.compile.column_flow import RESULT, Flows
from airflow_lineage_migrate.planner.compile.comparison import Comparison
from airflow_lineage_migrate.planner.compile.context import Compiled, Context
from airflow_lineage_migrate.planner.compile.decision import Decision
from airflow_lineage_migrate.planner.compile.definitions import (
    built_in_warnings,
    clause_warnings,
    create_steps,
    table_shape,
)
from airflow_lineage_migrate.planner.compile.dependencies import body_of
from airflow_lineage_migrate.planner.compile.exact import compile_exact
from airflow_lineage_migrate.planner.compile.feeds import Feed, Followed
from airflow_lineage_migrate.planner.compile.former_data import (
    compare_data_from_history,
    compare_former_data,
    stamp_doubts,
)
from airflow_lineage_migrate.planner.compile.known_flows import follow_once
from airflow_lineage_migrate.planner.compile.lost_columns import unfilled_columns
from airflow_lineage_migrate.planner.compile.policy_rules import check_policies
from airflow_lineage_migrate.planner.compile.replay import Replay, compile_replay
from airflow_lineage_migrate.planner.compile.stamps import Values
from airflow_lineage_migrate.planner.discover.source_object import SourceObject, Sources
from airflow_lineage_migrate.planner.history.lost_batches import find_losses
from airflow_lineage_migrate.planner.history.repeats import repeats, words_of
from airflow_lineage_migrate.planner.history.slice import Slice, take_slice
from airflow_lineage_migrate.planner.history.staleness import judge_staleness
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.split import MAX_STATEMENT_BYTES
from airflow_lineage_migrate.sql.statement import analyse, outline
from airflow_lineage_migrate.sql.values import variables_in
from airflow_lineage_migrate.sql.volatility import session_functions

MAX_STEP_BYTES = MAX_STATEMENT_BYTES * 4 // 5  # Leaves room for the INSERT that stores the step, quoted.


def compile_object(source: SourceObject, context: Context, flows: Flows) -> tuple[Decision, Compiled]:
    """SQL that cannot be compiled changes the decision. This object is added to `flows`, which has its upstream."""
    decision, target = context.decisions[source.name], context.resolver.target(source.name)
    if decision.broken:
        context = replace(context, resolver=replace(context.resolver, allows_missing=True))
    compiled = blocked_one = Compiled(PlannedObject(source.name, target, source.kind, "blocked"))
    while not decision.blocked:
        try:
            compiled = _compile(source, decision, context, flows)
            warnings = (*decision.warnings, *compiled.planned.warnings, *check_policies(source, bool(decision.replay)))
        except SqlError as error:
            problem = Unresolved if decision.replay else Blocked
            decision = give_up(source, decision, problem("the SQL is not understood", str(error)))
        except Blocked as blocked:
            decision = give_up(source, decision, with_advice(blocked, source, decision, context.resolver))
        else:
            planned = replace(compiled.planned, warnings=tuple(dict.fromkeys(warnings)))
            return decision, replace(compiled, planned=planned)
    return decision, replace(blocked_one, refused_feeds=compiled.feeds)


def _compile(source: SourceObject, decision: Decision, context: Context, flows: Flows) -> Compiled:
    for name in sorted(decision.inputs | decision.uses):
        context.resolver.target(name)  # Raises for a dependency that cannot move.
    entry, target = source.entry, context.resolver.target(source.name)
    planned = PlannedObject(source.name, target, entry.kind, "ddl", columns=source.columns, counter=entry.counter)
    if entry.kind != "table":
        compiled = _compile_definition(source, replace(planned, broken=decision.broken), context, flows)
    else:
        shape = table_shape(source, context)
        flows.stored[target] = shape.columns
        planned = replace(planned, action="copy", table=shape, rows=source.rows, bytes=entry.bytes)
        if decision.exact:
            planned = replace(planned, warnings=tuple(_variable_warnings(decision.exact.statements)))
            compiled = compile_exact(source, decision.exact, planned, shape, context, flows)
        elif decision.replay:
            compiled = _compile_replay(source, decision.replay, planned, shape, context, flows)
        else:
            compiled = Compiled(planned)
    if any(len(shown.step.sql.encode()) > MAX_STEP_BYTES for shown in compiled.shown):
        raise Blocked("a statement is too long", f"A statement is longer than the limit of {MAX_STEP_BYTES:,} bytes.")
    return compiled


def _compile_definition(source: SourceObject, planned: PlannedObject, context: Context, flows: Flows) -> Compiled:
    shown = list(create_steps(source, context))
    warnings = list(clause_warnings(source, context.resolver.config.target.warehouse))
    warnings += (*(text for each in shown for text in each.warnings), *built_in_warnings(source, context))
    if asked := _asks_about_the_session(source):
        warnings.append(
            f"It asks for {listing(asked)}, for which the target has its own value. It may give other results there."
        )
    above = _upstream(source, context)
    if asking := listing(
        it for it in sorted(above & context.sources.keys()) if _asks_about_the_session(context.sources[it])
    ):
        warnings.append(f"It reads {asking}, which asks about its session or the past, so it may differ on the target.")
    recipe = Recipe(setup=tuple(each.step for each in shown))
    if source.kind == "function":
        followed, overloads = Followed({RESULT: Feed()}), list[Feed]()
        for definition, step in zip(source.definitions, recipe.setup, strict=True):
            body = analyse(step.sql).tree.expression.name if definition.language == "SQL" else None
            result = flows.of_query(body, uses=followed) if body else Feed()
            overloads.append(result)
            followed.feeds[RESULT].add(result)
        if any(each.values.content != overloads[0].values.content for each in overloads):
            followed.feeds[RESULT].values = Values({"data"})  # A call may mean any of them.
    else:
        followed = follow_once(recipe, planned.target, (), flows)
        if source.kind == "view":
            flows.keys_on_read |= {(planned.target, name) for name, feed in followed.feeds.items() if feed.key_makers}
    flows.followed[planned.target] = followed
    volatile = followed.deciding.union(*(feed.volatile for feed in followed.feeds.values()))
    reads_the_clock = source.kind == "dynamic table" and "clock" in volatile
    planned = replace(planned, recipe=recipe, warnings=tuple(warnings), reads_the_clock=reads_the_clock)
    return Compiled(planned, shown, followed.feeds, uses=followed)


def _bodies(source: SourceObject) -> list[str]:
    in_sql = (each for each in source.definitions if each.body_span and each.language == "SQL")
    return [body_of(each, source.kind) for each in in_sql if source.kind != "table"]


def _asks_about_the_session(source: SourceObject) -> list[str]:
    bodies = _bodies(source)
    asked = sorted({f"{name}()" for body in bodies for name in session_functions(body)})
    return asked + ["a table's past"] * any(map(_reads_the_past, bodies))


def _reads_the_past(body: str) -> bool:
    with suppress(SqlError):  # Such a definition is blocked.
        return outline(body).reads_the_past
    return False


def _compile_replay(
    source: SourceObject, chosen: Slice, planned: PlannedObject, shape: TableShape, context: Context, flows: Flows
) -> Compiled:
    repeated = repeats(chosen)
    replay, shortcut = _replays(source, chosen, repeated, shape, context)
    recipe = (shortcut or replay).recipe
    followed = follow_once(recipe, planned.target, shape.columns, flows)
    if shortcut and followed.has_constants:  # The repeats may have others.
        followed = follow_once(replay.recipe, planned.target, shape.columns, flows)
    upstream = _upstream(source, context)
    inputs = {name: context.sources[name] for name in upstream if name in context.sources}
    if chosen is source.history:
        compare_former_data(followed, chosen, context, flows)
    else:
        compare_data_from_history(followed, source, context, flows)
    _add_ignored_columns(source, planned.target, shape, followed.feeds, flows)
    comparison = Comparison(planned.columns, followed)
    asking = {name: asked for name, each in inputs.items() if (asked := _asks_about_the_session(each))}
    causes = ["the columns that `*` took in have changed upstream since"] if replay.lost_columns else []
    causes += sorted(replay.doubts)
    causes += comparison.certain_causes(recipe.steps, shape, asking, pinned=source.settings.clock == "original")
    external = (name for name in upstream if context.resolver.config.is_external(name))
    by_its_sql = Freshness(steady=not causes, filters=_only_filtering(inputs, followed, context, flows))
    stale = judge_staleness(source, chosen, inputs, external, context.timeline, context.instant, by_its_sql)
    if (reached := context.hidden.objects.get(source.name)) and reached.marks:
        on_same_rows = repeated if followed.deciding.isdisjoint({"clock", "time"}) else set()
        losses = find_losses(source, chosen, inputs, stale, on_same_rows, cache(partial(_behind, context=context)))
        unfilled = unfilled_columns(replay.nulled_columns, replay.recipe, planned.target, shape.columns, flows)
        planned = replace(planned, losses=replace(losses, columns=unfilled))
    advice = f" {EXACT}" if context.can_be_exact(source.name) else ""
    doubts = list(stamp_doubts(comparison.stamps if chosen is source.history else (), chosen))
    hashed_data = comparison.hashed_data(lambda column: flows.read(*column).is_generated)
    doubts += (
        f"{spell(name)} is a hash of a stamp, and is not compared. No other column proves the {data} in it."
        for name, data in hashed_data.items()
    )
    texts = [step.sql for step in recipe.body]
    texts += (text for each in inputs.values() if each.kind != "function" for text in _bodies(each))
    about_rows = (f"{text}{advice}" for text in (*stale.warnings, *doubts, *comparison.warnings(shape)))
    planned = replace(
        planned,
        action="replay",
        recipe=replay.recipe,
        shortcut=shortcut.recipe if shortcut else None,
        ignored_columns=comparison.ignored,
        stamp_columns=comparison.stamps,
        stamp_constants=comparison.constants,
        exact_floats=comparison.exact_floats(shape),
        borrowed_keys=tuple(comparison.borrowed_keys(planned.target, context.by_target)),
        key_columns=comparison.key_columns,
        linked_keys=tuple(comparison.linked_keys(stale.freshness.steady)),
        counted_keys=tuple(comparison.counted_keys(planned.target, stale.freshness.steady)),
        pooled_keys=comparison.pooled_keys,
        hashed_keys=comparison.hashed_keys,
        hashed_data=tuple(hashed_data),
        period_stamps=comparison.period_stamps,
        stamp_forms=comparison.stamp_forms(recipe.body),
        freshness=stale.freshness,
        likely_causes=(*causes, *stale.causes, *comparison.possible_causes(texts)),
        warnings=(*about_rows, *_variable_warnings(chosen)),
    )
    flows.followed[planned.target] = followed
    shown = [*replay.setup, *replay.body, *replay.teardown]
    again = _written_again(chosen, repeated, followed)
    return Compiled(planned, shown, followed.feeds, replay.staged, again, followed)


def _upstream(source: SourceObject, context: Context) -> set[Name]:
    return upstream_through_views(source, context.sources, lambda each: context.decisions[each.name].inputs)


def _behind(name: Name, context: Context) -> set[Name]:
    source = context.sources.get(name)
    return _upstream(source, context) if source and source.kind != "table" else set()


def _only_filtering(inputs: Sources, followed: Followed, context: Context, flows: Flows) -> tuple[Name, ...]:
    """Those that give the table no values. Where none does, as under `COUNT(*)`, that tells nothing."""
    feeders = {context.by_target.get(name) for name in flows.feeding(followed.feeds.values())}
    return tuple(name for name in sorted(inputs) if feeders and name not in feeders)


def _replays(
    source: SourceObject, chosen: Slice, repeated: Set[Ran], shape: TableShape, context: Context
) -> tuple[Replay, Replay | None]:
    """The whole history, and a shortened one where that saves work."""
    shortened = None
    if len(repeated) >= (1 if chosen.reads_a_stream else 2):
        fewer = take_slice(chosen.name, chosen.timeline, chosen.is_external, without=repeated)
        shortened = compile_replay(source, fewer, shape.stored_columns, context)
    if chosen.reads_a_stream and shortened:  # Each repeat would see every row again.
        return shortened, None
    return compile_replay(source, chosen, shape.stored_columns, context), shortened


def _written_again(chosen: Slice, repeated: Set[Ran], followed: Followed) -> frozenset[str]:
    """A statement that is left out writes the same columns as the one that repeats it."""
    forms = {words_of(ran.text, ignore_constants=True) for ran in repeated}
    kept = (ran for ran in chosen.writes if forms and ran not in repeated and words_of(ran.text, True) in forms)
    return frozenset(column for ran in kept for column in followed.written.get(ran.record.where, ()))


def _variable_warnings(chosen: Slice) -> list[str]:
    statements = [*chosen.writes, *(work.creation for work in chosen.work if work.creation)]
    texts = {ran.record.text for ran in statements if not ran.record.text.endswith(ran.text)}
    return [
        f"The plan publishes the value of the variable ${name}. If that is a secret, give the table a sql_file."
        for name in sorted({name for text in texts for name in variables_in(text)})
    ]


def _add_ignored_columns(
    source: SourceObject, target: Name, shape: TableShape, feeds: dict[str, Feed], flows: Flows
) -> None:
    for column in shape.columns:
        if column.expression:
            own = {each: feeds.get(each, Feed()) for each in source.columns}
            own = {each: replace(feed, inputs={*feed.inputs, (target, each)}) for each, feed in own.items()}
            feeds[column.name] = flows.of_query(column.expression, own)
        if column.name in source.settings.ignore_columns:
            feeds.setdefault(column.name, Feed()).volatile.add("user")


def check_ignore_columns(context: Context) -> Context:
    """A column in ignore_columns must belong to a table that its key matches."""
    for pattern, settings in context.resolver.config.objects.items():
        if not settings.ignore_columns:
            continue
        columns = {
            column for name, source in context.sources.items() if pattern.matches(name) for column in source.columns
        }
        if columns and (unknown := [name for name in settings.ignore_columns if name not in columns]):
            raise UsageError(
                f"objects > {pattern} > ignore_columns: there is no column {listing(map(spell, unknown))}."
                f"{did_you_mean(unknown[0], map(spell, columns))} Correct it or remove it."
            )
    return context
