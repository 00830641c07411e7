"""Keys that a replay generates again, where another table holds the old ones or would generate its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import replace

from airflow_lineage_migrate.errors import SqlError, listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.compile.blockers import Blocked
from airflow_lineage_migrate.planner.compile.column_flow import Flows
from airflow_lineage_migrate.planner.compile.comparison import KEY_ENDINGS
from airflow_lineage_migrate.planner.compile.context import Compiled, Context
from airflow_lineage_migrate.planner.compile.feeds import NEW_KEYS, Feed
from airflow_lineage_migrate.planner.compile.known_flows import follow_once
from airflow_lineage_migrate.planner.compile.replay import compile_replay
from airflow_lineage_migrate.planner.hidden.analysis import Reached
from airflow_lineage_migrate.planner.history.slice import take_slice

_Column = tuple[Name, str]
_DECLARED = "by a foreign key"


def block_broken_keys(context: Context) -> Context:
    """Block both tables of each such pair: each could be proved alone, but they would join wrongly."""
    compiled = context.compiled
    reasons: dict[Name, Blocked] = {}
    keys = {
        (name, column)
        for name, each in compiled.items()
        for column in each.feeds
        if each.planned.action == "replay" and _has_new_keys(each, column, context)
    }
    copies = {name for name, each in compiled.items() if each.planned.action == "copy" or each.planned.shapes}
    references = (
        (key, referrer, evidence)
        for column, referrer, evidence in (_references(keys, context) if keys else ())
        if referrer[0] in copies or (evidence == _DECLARED and _holds_data(referrer, context))
        for key in _stored_behind(column, context)
    )
    for key, referrer, evidence in references:
        if key in keys and not (key[0] in reasons or context.decisions[key[0]].blocked):
            reasons[key[0]] = reasons[referrer[0]] = _old_keys_held(key, referrer, evidence, context)
    return context.block(reasons).block(_keys_made_once(copies, context), override=False)


def _holds_data(column: _Column, context: Context) -> bool:
    """As `CASE state WHEN 'sent' THEN 1 END` does. A replay gives it the source's values."""
    feed = context.compiled[column[0]].feeds.get(column[1], Feed())
    return "data" in feed.values.content and not feed.may_be_a_key


def _old_keys_held(key: _Column, referrer: _Column, evidence: str, context: Context) -> Blocked:
    maker = key[0]
    cause = f"the keys of {maker} would be generated again"
    finding = (
        f"A replay would generate new values for {spell(*maker, key[1])}, while the column "
        f"{spell(*referrer[0], referrer[1])} holds the old ones ({evidence}), so their joins would be wrong."
    )
    marks = context.hidden.objects.get(maker, Reached()).marks
    if marks.all and context.compiled[referrer[0]].planned.shapes:
        fix = f"Something hidden reaches {maker}, so it cannot be exact. Set rows: replay for {referrer[0]} too."
        return Blocked(cause, f"{finding} {fix}", patch={"objects": {str(referrer[0]): {"rows": "replay"}}})
    if any(mark.origin.column for mark in marks.rows):
        fix = f"A hidden column chose the rows of {maker}, so it cannot be copied either. Exclude {referrer[0]}."
        return Blocked(cause, f"{finding} {fix}", patch={"exclude": [str(referrer[0])]})
    copy = {"objects": {str(maker): {"action": "copy"}}}
    if marks.all:
        fix = f"Copy {maker} too. Something hidden reaches it, so give it the same kind of rule."
        return Blocked(cause, f"{finding} {fix}", patch=copy)
    return Blocked(cause, f"{finding} Copy {maker} too.", patch=copy).unless_exact()


def _stored_behind(column: _Column, context: Context) -> list[_Column]:
    """The column itself, or for a view's column the tables' columns whose generated keys it shows."""
    each = context.compiled.get(column[0])
    if not each or each.planned.table:
        return [column]
    return sorted({key for source in _key_sources(each, column[1], context) for key in _stored_behind(source, context)})


def _key_sources(each: Compiled, column: str, context: Context) -> Iterator[_Column]:
    """The columns that feed it, by its SQL, and hold generated keys."""
    for target, source_column in sorted(each.feeds[column].inputs) if column in each.feeds else ():
        above = context.compiled.get(context.by_target.get(target, target))
        if above and above is not each and _has_new_keys(above, source_column, context):
            yield above.planned.name, source_column


def _has_new_keys(each: Compiled, column: str, context: Context) -> bool:
    """From a sequence, random values or a hash of the clock, such as dbt_scd_id. They may be made upstream."""
    feed = each.feeds.get(column, Feed())
    if feed.volatile & NEW_KEYS:
        return True
    return feed.is_stamp and bool(feed.key_makers or any(_key_sources(each, column, context)))


def _keys_made_once(copies: set[Name], context: Context) -> dict[Name, Blocked]:
    """One statement made keys for several tables. Each table is replayed alone, and would get keys of its own."""
    holders: dict[str, set[_Column]] = defaultdict(set)
    for name, each in context.compiled.items():
        for column, feed in each.feeds.items() if each.planned.action == "replay" else ():
            for where in feed.key_makers if "user" not in feed.volatile else ():
                holders[where].add((name, column))
    copied: dict[str, set[Name]] = defaultdict(set)
    for name in copies if holders else ():
        for ran in history.writes if (history := context.sources[name].history) else ():
            copied[ran.record.where].add(name)
    reasons: dict[Name, Blocked] = {}
    for where, columns in sorted(holders.items()):
        replayed = sorted({name for name, _ in columns})
        tables = sorted({*replayed, *copied[where]})
        if len(tables) > 1:
            blocked = Blocked(
                f"{listing(tables, 2)} share generated keys",
                f"One statement ({where}) generated values for {listing(tables)}. Each is built alone, so "
                f"{listing(spell(*name, column) for name, column in sorted(columns))} would get values that the "
                "others lack, and their joins would be wrong. Copy them all; or, if nothing joins on these columns, "
                "name them in ignore_columns.",
                patch={"objects": {str(name): {"action": "copy"} for name in replayed}},
            ).unless_exact()
            reasons = dict.fromkeys(tables, blocked) | reasons
    return reasons


def _references(keys: set[_Column], context: Context) -> Iterator[tuple[_Column, _Column, str]]:
    by_name: dict[str, list[_Column]] = defaultdict(list)
    for table, column in sorted(keys):
        if context.compiled[table].feeds[column].volatile & NEW_KEYS:  # Each dbt snapshot has its own DBT_SCD_ID.
            by_name[column if column.endswith(KEY_ENDINGS) else f"{table.name}_{column}"].append((table, column))
    keyed = {name for name, each in context.compiled.items() if any(feed.may_be_a_key for feed in each.feeds.values())}
    for name, each in context.compiled.items():
        for key in each.planned.table.foreign_keys if each.planned.table else ():
            for parent_column, column in zip(key.parent_columns, key.columns, strict=False):
                yield (key.parent, parent_column), (name, column), _DECLARED
        for edge, _, _ in context.sources[name].edges or ():
            yield (edge.source, edge.source_column), (name, edge.column), "by its lineage"
        for (table, key_column), other in sorted(each.uses.matched):
            joined = (context.by_target.get(table, table), key_column)
            yield from ((joined, data, f"joined in {name}") for data in sorted(_stored_data(other, context)))
        fed = _with_feeds(each, keyed, context) if context.decisions[name].waived else each
        for column in each.planned.columns:
            yield from ((source, (name, column), "by its SQL") for source in _key_sources(fed, column, context))
            yield from ((named, (name, column), "by its name") for named in by_name.get(column, ()))


def _with_feeds(copy: Compiled, keyed: Set[Name], context: Context) -> Compiled:
    """A copy's SQL is not replayed. But it shows what lineage does not, such as a way through a dropped table."""
    planned = copy.planned
    chosen = take_slice(planned.name, context.timeline, context.resolver.is_external)
    with suppress(Blocked, SqlError):
        if planned.table and not keyed.isdisjoint(chosen.inputs):
            replay = compile_replay(context.sources[planned.name], chosen, planned.table.stored_columns, context)
            flows = Flows({context.resolver.target(name): context.columns(name) for name in chosen.inputs})
            return replace(copy, feeds=follow_once(replay.recipe, planned.target, planned.table.columns, flows).feeds)
    return copy


def _stored_data(column: _Column, context: Context) -> set[_Column]:
    """A column in target names, and those that feed it, as far as the tables whose rows come from the share."""
    found, pending = set[_Column](), [column]
    while pending:
        target, name = pending.pop()
        each = context.compiled.get(context.by_target.get(target, target))
        if each and (each.planned.name, name) not in found:
            found.add((each.planned.name, name))
            pending += each.feeds[name].inputs if name in each.feeds and not each.planned.shapes else ()
    return found
