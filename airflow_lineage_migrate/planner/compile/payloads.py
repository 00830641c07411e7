"""A landing table often keeps the raw payload beside the columns that were taken from it."""

from __future__ import annotations

from itertools import product

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.compile.blockers import Blocked
from airflow_lineage_migrate.planner.compile.context import Context

_SEMI_STRUCTURED = ("VARIANT", "OBJECT", "ARRAY")
_TEXT = "VARCHAR"
_IDENTIFYING = (_TEXT, "NUMBER", "DATE")


def check_repeated_values(context: Context) -> Context:
    """A payload that repeats a hidden column blocks its table. A text may be open on purpose, so it gets a warning."""
    wanted = {name: pairs for name in context.hidden.objects if (pairs := _pairs(name, context))}
    found = context.find_repeated_values(wanted) if wanted else {}
    reasons, warnings = dict[Name, Blocked](), list[tuple[Name, str]]()
    for name, repeated in found.items():
        types = _types(name, context)
        if payloads := [(hidden, other) for hidden, other in repeated if types[other] != _TEXT]:
            reasons[name] = _blocked(payloads)
        texts = ((spell(hidden), spell(other)) for hidden, other in repeated if types[other] == _TEXT)
        warnings += (
            (name, f"{other} leaves in the clear, and repeats most values of the hidden {hidden}. Hide both.")
            for hidden, other in texts
        )
    return context.warn(warnings).block(reasons)


def _types(name: Name, context: Context) -> dict[str, str]:
    """Of its stored columns. A structured type has no text form, and is left out."""
    stored = (column for column in context.sources[name].definitions[0].columns if not column.expression)
    types = {column.name: column.type.upper() for column in stored}
    return {column: it if it.startswith(_SEMI_STRUCTURED) else it.partition("(")[0] for column, it in types.items()}


def _pairs(name: Name, context: Context) -> list[tuple[str, str]]:
    compiled = context.compiled.get(name)
    if not (compiled and compiled.planned.action == "copy" and context.sources[name].rows):
        return []
    if context.decisions[name].blocked or not (hidden := context.hidden_values(name)):
        return []
    types = _types(name, context)
    others = [column for column, it in types.items() if column not in hidden and it in (_TEXT, *_SEMI_STRUCTURED)]
    return list(product((column for column, it in types.items() if column in hidden and it in _IDENTIFYING), others))


def _blocked(pairs: list[tuple[str, str]]) -> Blocked:
    hidden, payloads = (sorted(set(side)) for side in zip(*pairs, strict=True))
    return Blocked(
        "an open column repeats a hidden one",
        f"{listing(map(spell, payloads))} would leave in the clear, and holds the values of the hidden "
        f"{listing(map(spell, hidden))}. Give it a mask too: erase, or {{sql: …}} to keep some of its fields.",
        settings={"mask": {spell(column): "erase" for column in payloads}},
    )
