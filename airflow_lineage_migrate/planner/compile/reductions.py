"""Check each table's filter and masks, and count the rows that they keep."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from airflow_lineage_migrate.config import Config, Mask, SqlMask
from airflow_lineage_migrate.errors import did_you_mean, listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Withheld
from airflow_lineage_migrate.planner.compile.context import Context
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.hidden.facts import ON_ONE_COLUMN
from airflow_lineage_migrate.planner.hidden.hashing import unfit_for_a_hash
from airflow_lineage_migrate.planner.hidden.reductions import Link, Rules, links_of
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.expression import conjuncts
from airflow_lineage_migrate.sql.tokens import words_in


def apply_reductions(context: Context) -> Context:
    if not (rules := context.hidden.rules):
        return context
    sound = [name for name in context.compiled if not context.decisions[name].blocked]
    reasons = {name: _refusal(name, rules.get(name, Rules()), context) for name in sound}
    kept = context.count_kept_rows(context.sources, [name for name in sound if name in rules and not reasons[name]])
    compiled = dict(context.compiled)
    for name in sound:
        source, planned, rows = context.sources[name], compiled[name].planned, kept.get(name)
        if isinstance(rows, Blocked):
            reasons[name] = rows
        elif rows is not None:  # Snowflake gives no size for part of a table, so each row counts alike.
            planned = replace(planned, rows=rows, bytes=source.entry.bytes * rows // max(source.entry.rows, rows, 1))
        planned = planned.warned(*_warnings(source, rules.get(name, Rules()), context))
        compiled[name] = replace(compiled[name], planned=planned)
    return replace(context, compiled=compiled).block(reasons)


def _refusal(name: Name, rules: Rules, context: Context) -> Blocked | None:
    source, planned = context.sources[name], context.compiled[name].planned
    if planned.action == "copy" and (missed := _missed_filters(source, rules, context)):
        return Blocked(
            "it became a copy after the filters were worked out",
            f"It has a foreign key to {listing(missed)}, which is filtered. Set {{action: copy}}, so that it follows.",
        )
    if name not in context.hidden.rules:
        return None
    columns = {column.name: column for column in source.definitions[0].columns}
    if unknown := [column for column in rules.masks if column not in columns]:
        return Withheld(
            "a mask names a missing column",
            f"Its mask names {listing(map(spell, unknown))}, and it has no such column."
            f"{did_you_mean(unknown[0], map(spell, columns))} Correct the name, or remove it from mask.",
        )
    if planned.action != "copy":
        return _derived(planned, rules, context)
    for column, mask in rules.masks.items():
        if unfit := _unfit(columns[column], mask):
            return Withheld("a mask does not fit its column", f"{spell(column)} {unfit}")
    return rules.problem or _refuse_policies(source, rules)


def _missed_filters(source: SourceObject, rules: Rules, context: Context) -> list[Name]:
    links = set(links_of(source, context.resolver)) - {*rules.follows, *rules.in_cycle}
    return sorted({link.parent for link in links if context.hidden.rules.get(link.parent, Rules()).conditions})


def _unfit(column: Column, mask: Mask) -> str | None:
    if column.expression:
        return "is a virtual column. Mask the columns that it is computed from."
    if mask == "erase" and not column.nullable:
        return "is NOT NULL, so it cannot be erased. Use hash, or {sql: …} with a constant."
    return unfit_for_a_hash(column) if mask == "hash" else None


def _derived(planned: PlannedObject, rules: Rules, context: Context) -> Blocked:
    advice = []
    for key, columns in (("mask", list(rules.masks)), ("where", sorted(words_in(rules.where) & {*planned.columns}))):
        if rules.masks if key == "mask" else rules.where:
            bases = [spell(*table, column) for table, column in _base_columns(planned.name, columns, context)]
            advice.append(f"Set {key} on {listing(bases or _base_tables(planned.name, context), 20)} instead.")
    return Withheld(
        "where and mask act only on copied tables",
        f"It is a derived {planned.kind}, so its own SQL builds it from its inputs. {' '.join(advice)}",
    )


def _base_columns(name: Name, columns: Iterable[str], context: Context) -> list[tuple[Name, str]]:
    pending, seen = [(name, column) for column in columns], set()
    while pending:
        table, column = found = pending.pop()
        if found not in seen and table in context.compiled:
            seen.add(found)
            if feed := context.compiled[table].feeds.get(column):
                pending += ((context.by_target.get(target, target), each) for target, each in feed.sources)
    return sorted(found for found in seen if context.compiled[found[0]].planned.action == "copy")


def _base_tables(name: Name, context: Context) -> list[str]:
    above, pending = set[Name](), [name]
    while pending:
        fresh = (context.decisions[pending.pop()].inputs & context.compiled.keys()) - above
        above |= fresh
        pending += fresh
    copied = [str(each) for each in sorted(above) if context.compiled[each].planned.action == "copy"]
    return copied or ["the tables that it reads"]


def _refuse_policies(source: SourceObject, rules: Rules) -> Blocked | None:
    """The source role may see more than the share would show, so the snapshot must keep each policy as it works now."""
    attached = {(policy.kind, policy.columns[:1]) for policy, _ in source.definitions[0].policies}
    for policy in rules.policies_kept(source):
        if policy.kind not in ("masking", "row access") or (policy.kind, policy.columns[:1]) not in attached:
            problem = "which a filtered or masked snapshot cannot keep"
        elif masked := [name for name in policy.columns[policy.kind == "masking" :] if name in rules.masks]:
            problem = f"which decides by {listing(map(spell, masked))}, and would decide wrongly on masked values"
        else:
            continue
        fix = "Give the policy's column a hash or erase mask, or set" if policy.kind == "masking" else "Set"
        return Withheld(
            "a policy cannot be combined with where or mask",
            f"It has {policy}, {problem}. {fix} no such rule for this table.",
        )
    return None


def _overridden_filters(name: Name, config: Config) -> list[str]:
    """The keys whose `where` gives way to a condition that does not repeat it. "TRUE" is meant to lift it."""
    applied = conjuncts(config.settings_for(name).where or "TRUE")
    return [key for key, where in config.matching_filters(name).items() if applied and conjuncts(where) - applied]


def _warnings(source: SourceObject, rules: Rules, context: Context) -> Iterator[str]:
    for column in source.definitions[0].columns if rules.masks else ():
        if rules.masks.get(column.name) == "hash" and re.search(r"(?i)\bCOLLATE\b", column.type):
            yield f"{spell(column.name)} has a collation. Values that are equal only under it get different hashes."
    if overridden := listing(_overridden_filters(source.name, context.resolver.config) if rules.where else ()):
        yield f"The where under {overridden} does not apply, since another takes its place. Join the two by AND."
    hidden = {*rules.masks}.union(*(each.columns[:1] for each in source.policies if each.kind in ON_ONE_COLUMN))
    for name, mask in rules.masks.items():
        if isinstance(mask, SqlMask) and (read := listing(map(spell, sorted(words_in(mask.sql) & hidden - {name})))):
            yield f"The mask of {spell(name)} reads the hidden {read} in the clear. What it takes from there leaves."
    for policy in source.policies:
        if rules.replaces(policy) and rules.masks[policy.columns[0]] == "hash":
            yield f"{spell(policy.columns[0])} is hashed as its masking policy shows it to the source role."
    for link in links_of(source, context.resolver):
        yield from _key_warnings(link, rules, context)


def _key_warnings(link: Link, rules: Rules, context: Context) -> Iterator[str]:
    hidden = context.hidden
    if hidden.is_subset(link.parent) and link not in (*rules.follows, *rules.in_cycle):
        derived = link.child if context.decisions[link.child].replay else link.parent
        if derived == link.parent or not hidden.is_subset(link.child):
            yield (
                f"Its foreign key to {link.parent} may refer to rows that a filter leaves out. "
                f"A filter is not carried along that key, because {derived} is built by its own SQL."
            )
    for pair in zip(link.columns, link.parent_columns, strict=False) if link.parent in hidden.objects else ():
        if hidden.is_hashed(link.child, pair[0]) != hidden.is_hashed(link.parent, pair[1]):
            yield (
                f"Its foreign key joins {spell(pair[0])} to {spell(*link.parent, pair[1])}, and only one of them is "
                "hashed. The joined rows will vanish, and the other column shows the values. Hash both."
            )
