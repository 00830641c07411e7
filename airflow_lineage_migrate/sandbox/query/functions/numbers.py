"""Numeric, random and hash functions."""

from __future__ import annotations

from ... import datatypes as types
from ...errors import invalid, unknown
from ..arithmetic import calculate, whole
from ..casts import convert, numeral, numeric, plain_digits
from ..scope import ROW_NUMBER
from ..values import Value, to_cell, typed
from . import times
from .calls import MANY, Call, Function, simple
from .conditions import choose

HASH = types.number(19)


def _round(call: Call) -> Value:
    value = call.take(1, 3)[0]
    if call.name == "TRUNC" and value.type.kind in types.DATED:
        return times.truncate(call.text(1), value)
    value, places = numeric(value), call.integer(1, "0")
    if call.text(2, "HALF_AWAY_FROM_ZERO").upper() != "HALF_AWAY_FROM_ZERO":
        raise unknown("that rounding mode")
    function = {"TRUNCATE": "trunc", "CEILING": "ceil"}.get(call.name, call.name.lower())
    if function in ("ceil", "floor"):
        up, down = (format(10.0**power, f".{max(-power, 0)}f") for power in (places, -places))
        sql = f"{function}({value.sql} * {up}) * {down}"
    else:
        sql = f"{function}({value.sql}, {places})"
    if value.type.kind == "FLOAT":
        return typed(sql, types.FLOAT)
    scale = min(max(places, 0), value.type.scale)
    return typed(sql, types.number(value.type.size - value.type.scale + scale + (scale < value.type.scale), scale))


def _abs(call: Call) -> Value:
    value = numeric(*call.take(1))
    return Value(f"abs({value.sql})", value.type)


def _safe_division(call: Call) -> Value:
    dividend, divisor = map(numeric, call.take(2))
    zero = f"coalesce({divisor.sql}, 0) = 0" if call.name == "DIV0NULL" else f"{divisor.sql} = 0"
    return choose([(f"{zero} AND {dividend.sql} IS NOT NULL", numeral("0"))], calculate("/", dividend, divisor))


def _uniform(call: Call) -> Value:
    low, high, generator = map(numeric, call.take(3))
    fraction = f"(hash({whole(generator)}) / 18446744073709551616.0)"
    if "FLOAT" in (low.type.kind, high.type.kind):
        return typed(f"{low.sql} + {fraction} * ({high.sql} - {low.sql})", types.FLOAT)
    scale = max(low.type.scale, high.type.scale)
    steps = f"floor({fraction} * (({high.sql} - {low.sql}) * {10**scale} + 1))"
    return typed(f"{low.sql} + {steps} / {10**scale}", types.number(38, scale))


def _sequence_number(call: Call) -> Value:
    call.take(0, 1)
    return call.scope.column((ROW_NUMBER,)) or typed("row_number() OVER () - 1", types.INTEGER)


def row_hash(call: Call) -> str:
    """An unsigned 64-bit hash of the arguments. Values that compare equal hash alike, whatever their scale."""
    texts = []
    for value in call.take(1, MANY):
        if value.type.kind in types.SPATIAL:
            raise invalid(f"Invalid argument types for function '{call.name}': ({value.type})", 1044, "42P13")
        value = convert(value, types.LTZ) if value.type.kind == "TIMESTAMP_TZ" else value
        texts.append(plain_digits(value) if value.type.kind in ("NUMBER", "FLOAT") else to_cell(value))
    return f"CAST(md5_number_lower(CAST(json_array({', '.join(texts)}) AS VARCHAR)) AS HUGEINT)"


FUNCTIONS: dict[str, Function] = {
    "ROUND CEIL FLOOR TRUNC TRUNCATE": _round,
    "ABS": _abs,
    "MOD": lambda call: calculate("%", *call.take(2)),
    "DIV0 DIV0NULL": _safe_division,
    "SIGN": simple("float -> int", "sign({0})"),
    "POWER POW": simple("float float -> float", "pow({0}, {1})"),
    "SQUARE": simple("float -> float", "pow({0}, 2)"),
    "LOG": simple("float float -> float", "log({0}, {1})"),
    "PI": simple("-> float", "pi()"),
    "ATAN2": simple("float float -> float", "atan2({0}, {1})"),
    **{
        name: simple("float -> float", name + "({0})")
        for name in ("SQRT", "CBRT", "EXP", "LN", "SIN", "COS", "TAN", "ASIN", "ACOS", "ATAN", "DEGREES", "RADIANS")
    },
    "HAVERSINE": simple(
        "float float float float -> float",
        "2 * 6371 * asin(sqrt(sin(radians({2} - {0}) / 2) ** 2"
        " + cos(radians({0})) * cos(radians({2})) * sin(radians({3} - {1}) / 2) ** 2))",
    ),
    "BITAND": simple("int int -> int", "{0} & {1}"),
    "BITOR": simple("int int -> int", "{0} | {1}"),
    "BITXOR": simple("int int -> int", "xor({0}, {1})"),
    "WIDTH_BUCKET": simple(
        "float float float int -> int", "least(greatest(floor(({0} - {1}) / ({2} - {1}) * {3}) + 1, 0), {3} + 1)"
    ),
    "RANDOM": simple("int? -> int", *["CAST(hash(random()) AS HUGEINT) - 9223372036854775808"] * 2),
    "UNIFORM": _uniform,
    "RANDSTR": simple("int int -> text", "left(repeat(md5({1}::VARCHAR), {0} // 32 + 1), {0})"),
    "NORMAL": simple(
        "float float int -> float",
        "{0} + {1} * sqrt(-2 * ln((hash({2}) + 1) / 2 ** 64)) * cos(hash({2}, 1) % 62832 / 1e4)",
    ),
    "SEQ1 SEQ2 SEQ4 SEQ8": _sequence_number,
    "HASH": lambda call: typed(f"{row_hash(call)} - 9223372036854775808", HASH),
}
