"""Conditional functions."""

from __future__ import annotations

from ...datatypes import BOOLEAN
from ..casts import comparable, convert, numeral, numeric, unify
from ..values import NULL_VALUE, Value
from .calls import MANY, Call, Function, simple


def choose(branches: list[tuple[str, Value]], otherwise: Value) -> Value:
    *results, last = unify([*(value for _, value in branches), otherwise])
    whens = " ".join(f"WHEN {test} THEN {result.sql}" for (test, _), result in zip(branches, results, strict=True))
    return Value(f"(CASE {whens} ELSE {last.sql} END)", last.type)


def coalesce(values: list[Value]) -> Value:
    values = unify(values)
    return Value(f"coalesce({', '.join(value.sql for value in values)})", values[0].type)


def null_if(value: Value, unwanted: Value) -> Value:
    return choose([(" = ".join(comparable([value, unwanted])), NULL_VALUE)], value)


def _iff(call: Call) -> Value:
    test, yes, no = call.take(3)
    return choose([(convert(test, BOOLEAN).sql, yes)], no)


def _nvl2(call: Call) -> Value:
    test, yes, no = call.take(3)
    return choose([(f"{test.sql} IS NOT NULL", yes)], no)


def _same(values: list[Value]) -> str:
    return "(" + " IS NOT DISTINCT FROM ".join(comparable(values)) + ")"


def _decode(call: Call) -> Value:
    subject, *rest = call.take(3, MANY)
    branches = [(_same([subject, search]), result) for search, result in zip(rest[::2], rest[1::2], strict=False)]
    return choose(branches, rest[-1] if len(rest) % 2 else NULL_VALUE)


def _extreme(call: Call) -> Value:
    values = unify(call.take(1, MANY))
    best = Value(f"{call.name.partition('_')[0]}({', '.join(value.sql for value in values)})", values[0].type)
    if call.name.endswith("IGNORE_NULLS"):
        return best
    return choose([(" OR ".join(f"{value.sql} IS NULL" for value in values), NULL_VALUE)], best)


FUNCTIONS: dict[str, Function] = {
    "COALESCE": lambda call: coalesce(call.take(2, MANY)),
    "NVL IFNULL": lambda call: coalesce(call.take(2)),
    "ZEROIFNULL": lambda call: coalesce([numeric(*call.take(1)), numeral("0")]),
    "NULLIF": lambda call: null_if(*call.take(2)),
    "NULLIFZERO": lambda call: null_if(numeric(*call.take(1)), numeral("0")),
    "EQUAL_NULL": lambda call: Value(_same(call.take(2)), BOOLEAN),
    "IFF": _iff,
    "NVL2": _nvl2,
    "DECODE": _decode,
    "GREATEST LEAST GREATEST_IGNORE_NULLS LEAST_IGNORE_NULLS": _extreme,
    "BOOLAND": simple("bool bool -> bool", "{0} AND {1}"),
    "BOOLOR": simple("bool bool -> bool", "{0} OR {1}"),
    "BOOLXOR": simple("bool bool -> bool", "{0} <> {1}"),
    "BOOLNOT": simple("bool -> bool", "NOT {0}"),
}
