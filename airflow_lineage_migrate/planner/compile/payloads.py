"""A landing table often keeps the raw payload beside the columns that were taken from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Withheld
from airflow_lineage_migrate.planner.compile.context import Context
from airflow_lineage_migrate.planner.discover.sample import Overlap, Sample
from airflow_lineage_migrate.sql.ddl import Definition

_PAYLOADS = ("VARIANT", "OBJECT", "ARRAY", "MAP")
_WITHOUT_TEXT = ("OBJECT(", "ARRAY(", "MAP", "GEO", "VECTOR", "FILE")
_TEXT = "VARCHAR"
_CAUSE = "an open column repeats a hidden one"


def check_repeated_values(context: Context) -> Context:
    """A payload that repeats a hidden column blocks its table. A text may be open on purpose, so it gets a warning."""
    keys = _keys_from_above(context)
    samples = [sample for name in sorted(context.hidden.objects) for sample in _samples(name, keys[name], context)]
    types = {name: _types(context.sources[name].definitions) for name in {sample.table for sample in samples}}
    leaking, unchecked = defaultdict[Name, list[Overlap]](list), defaultdict[Name, list[Overlap]](list)
    warnings = []
    for each in context.measure_overlaps(samples) if samples else ():
        if types[each.table][each.other].startswith(_TEXT):
            warning = f"{spell(each.other)} leaves in the clear, and repeats most values of the hidden"
            warnings += [(each.table, f"{warning} {spell(each.hidden)}. Hide both.")] * each.is_repeated
        elif each.is_repeated or each.named:
            leaking[each.table].append(each)
        elif _is_blind(each, context) and context.compiled[each.table].planned.action == "copy":
            unchecked[each.table].append(each)
    warnings += ((name, _doubt(found)) for name, found in unchecked.items())
    below = dict(context.hidden.fed_by(sorted(leaking)) if leaking else ())
    reasons = {name: _blocked(name, found, context) for name, found in leaking.items()}
    return context.warn(warnings).block(reasons | _copies_below(below, context), override=False)


def _types(definitions: Sequence[Definition]) -> dict[str, str]:
    """Of a table's stored columns."""
    stored = (column for each in definitions[:1] for column in each.columns if not column.expression)
    return {column.name: column.type.upper() for column in stored}


def _keys_from_above(context: Context) -> dict[Name, set[str]]:
    """A table keeps the payloads that it took, also once the landing table is scrubbed, emptied or out of the plan."""
    landing, keys = dict[Name, set[str]](), defaultdict[Name, set[str]](set)
    for name, facts in context.hidden.facts.items():
        hidden = {mark.origin.column for mark in facts.own_marks.all if mark.origin.column}
        types = _types(facts.definitions) if hidden else {}
        if any(kind.startswith(_PAYLOADS) and column not in hidden for column, kind in types.items()):
            landing[name] = hidden
    for name, table in context.hidden.fed_by(landing) if landing else ():
        keys[name] |= landing[table]
    return keys


def _samples(name: Name, keys: Set[str], context: Context) -> Iterator[Sample]:
    """A replayed table is shared too, for its comparison. Each payload gets samples of its own."""
    source = context.sources.get(name)
    if not (source and source.kind == "table" and source.definitions and name in context.compiled):
        return
    planned, types, guarded = context.compiled[name].planned, _types(source.definitions), context.hidden_values(name)
    is_copy = planned.action != "replay"  # A blocked table counts too, for the copies below it.
    hidden = tuple(column for column, kind in types.items() if column in guarded and not kind.startswith(_WITHOUT_TEXT))
    withheld = guarded if is_copy else {*guarded, *(types if planned.hidden_rows else planned.hidden_columns)}
    shown = {column: kind for column, kind in types.items() if column not in withheld}
    texts = tuple(column for column, kind in shown.items() if is_copy and kind.startswith(_TEXT))
    payloads = [(column,) for column, kind in shown.items() if kind.startswith(_PAYLOADS)]
    moment, names = source.as_read.moment if source.as_read else None, tuple(sorted({*guarded, *keys}))
    yield from (Sample(name, moment, hidden, it) for it in (texts, *payloads) if hidden and it)
    yield from (Sample(name, moment, names, it, by_key=True) for it in payloads if names)


def _is_blind(overlap: Overlap, context: Context) -> bool:
    """A policy may show the source role other values than the payload has."""
    policies = context.sources[overlap.table].policies
    is_masked = any(overlap.hidden in policy.columns[:1] for policy in policies)
    return overlap.refused or (not overlap.sample.by_key and (is_masked or not overlap.values))


def _columns(found: list[Overlap]) -> tuple[str, str]:
    return listing(sorted({spell(it.other) for it in found})), listing(sorted({spell(it.hidden) for it in found}))


def _doubt(found: list[Overlap]) -> str:
    payloads, hidden = _columns(found)
    return f"{payloads} leaves in the clear, and no rows show whether it repeats the hidden {hidden}. If so, mask it."


def _blocked(name: Name, found: list[Overlap], context: Context) -> Blocked:
    payloads, hidden = _columns(found)
    finding = f"{payloads} would leave in the clear, and has the values or the key of the hidden {hidden}."
    if context.compiled[name].planned.action != "copy":
        return Withheld(_CAUSE, f"{finding} Give a mask to the base table's column that it comes from, or rebuild it.")
    fix = "Give it a mask too: erase, or {sql: …} to keep some of its fields."
    return Blocked(_CAUSE, f"{finding} {fix}", settings={"mask": {spell(it.other): "erase" for it in found}})


def _copies_below(below: Mapping[Name, Name], context: Context) -> dict[Name, Blocked]:
    """A copy does not wait for its inputs, and may have taken the payload's fields."""
    return {
        name: Withheld(_CAUSE, f"It is built from {table}, whose payload repeats a hidden column. Mask that first.")
        for name, table in below.items()
        if name in context.compiled and context.compiled[name].planned.action == "copy"
    }
