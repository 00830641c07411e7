"""Snowflake's conversions between types: implicit, explicit, and on the way into a column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

from .. import datatypes as types
from ..catalog import Column
from ..datatypes import DATED, MOST_DIGITS, SEMI_STRUCTURED, SPATIAL, TEMPORAL, DataType
from ..errors import invalid
from ..sessions import RUNNING_SETTINGS
from .values import Value, constant, failure, is_document, python, typed, zoned

_NOUNS = {"DATE": "Date", "TIME": "Time"}
_OUTPUT_FORMATS = {"TIME": "HH24:MI:SS", "TIMESTAMP_NTZ": "YYYY-MM-DD HH24:MI:SS.FF3"}
_ZONED_FORMAT = "YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM"
_COERCION_ORDER = ("NULL", "TEXT", "VARIANT", "NUMBER", "FLOAT", "BOOLEAN", *DATED)
_TEXT_AS_NUMBER = types.number(18, 5)


def numeral(text: str) -> Value:
    whole, _, fraction = text.lower().lstrip("+-").partition(".")
    fraction = fraction if "e" in fraction else fraction.rstrip("0")
    digits = max(len(whole.lstrip("0")), 1) + len(fraction)
    if "e" in whole + fraction or digits > MOST_DIGITS:
        return constant(repr(float(text)), types.FLOAT)
    cell = "-" * text.startswith("-") + (whole.lstrip("0") or "0") + (f".{fraction}" if fraction else "")
    return constant(cell, DataType("NUMBER", digits, len(fraction), literal=True))


def convert(value: Value, target: DataType, *, lenient: bool = False) -> Value:
    """The value as the target's kind and scale. `lenient` gives NULL for text that does not convert."""
    source = value.type
    if source.kind == "NULL":
        return constant(None, target)
    if source.kind == target.kind and source.physical == target.physical:
        return value if source == target else Value(value.sql, target, value.sources, value.constant)
    if target.kind in SEMI_STRUCTURED:
        converted = _to_document(value, target)
    elif is_document(value):
        converted = convert(Value(f"json_extract_string({value.sql}, '$')", types.TEXT), target, lenient=lenient)
    elif target.kind == "TEXT":
        converted = _to_text(value)
    elif source.kind == "TEXT":
        converted = _from_text(value, target, lenient)
    elif {source.kind, target.kind} <= {"NUMBER", "FLOAT", "BOOLEAN"}:
        converted = typed(value.sql, target)
    elif source.kind in DATED and target.kind in TEMPORAL:
        converted = _between_times(value, target)
    else:
        raise invalid(f"Can not convert parameter of type [{source}] into expected type [{target}]", 1038, "22023")
    return Value(converted.sql, target, value.sources, converted.constant)


def _to_document(value: Value, target: DataType) -> Value:
    if is_document(value):
        sql = value.sql
    elif value.type.kind in SPATIAL:
        sql = python("geojson", [value], types.VARIANT).sql
    elif value.type.kind.startswith("TIMESTAMP"):  # Shown to the millisecond, but nothing finer is lost.
        model = constant(_OUTPUT_FORMATS.get(value.type.kind, _ZONED_FORMAT).replace("FF3", "FF6"))
        sql = rf"to_json(regexp_replace({format_time(value, model).sql}, '(\.\d{{3}})000', '\1'))"
    elif value.type.kind == "NUMBER":
        sql = f"CAST({plain_digits(value)} AS JSON)"
    else:
        sql = f"to_json({(value if value.type.kind in ('FLOAT', 'BOOLEAN') else convert(value, types.TEXT)).sql})"
    if target.kind == "VARIANT":
        return Value(sql, target)
    refuse = failure(100071, "22000", "Failed to cast variant value ", sql, " to OBJECT")
    other = f"json_array({sql})" if target.kind == "ARRAY" else refuse
    cases = f"WHEN '{target.kind}' THEN {sql} WHEN 'NULL' THEN NULL ELSE {other}"
    return typed(f"CASE coalesce(json_type({sql}), 'NULL') {cases} END", target)


def plain_digits(value: Value) -> str:
    """A number as text that does not depend on its type."""
    text = f"CAST({value.sql} AS VARCHAR)"
    if value.type.kind == "FLOAT":
        return rf"regexp_replace({text}, '\.0$', '')"
    return f"rtrim(rtrim({text}, '0'), '.')" if value.type.scale else text


def _to_text(value: Value) -> Value:
    kind = value.type.kind
    if kind in TEMPORAL and kind != "DATE":
        return format_time(value, constant(_OUTPUT_FORMATS.get(kind, _ZONED_FORMAT)))
    if kind in SPATIAL:
        raise invalid(f"invalid type [{kind}] for parameter 'TO_VARCHAR'", 1007, "22023")
    if kind == "NUMBER" and value.constant and not value.type.scale:
        return constant(value.constant.cell)
    return typed({"FLOAT": plain_digits(value), "BINARY": f"hex({value.sql})"}.get(kind, value.sql), types.TEXT)


def format_time(value: Value, model: Value) -> Value:
    clock = value if value.type.kind == "TIME" else convert(value, types.NTZ)
    return python("format_time", [clock, typed(zone_minutes(value), types.INTEGER), model])


def zone_minutes(value: Value) -> str:
    offsets = {"TIMESTAMP_TZ": f"({value.sql}).zone", "TIMESTAMP_LTZ": f"(date_part('timezone', {value.sql}) // 60)"}
    return offsets.get(value.type.kind, "0")


def _from_text(value: Value, target: DataType, lenient: bool) -> Value:
    if target.kind in TEMPORAL:
        return parse_time(value, target, lenient=lenient)
    if target.kind in SPATIAL:
        return python("try_" * lenient + "parse_shape", [value], target)
    if target.kind == "BINARY":
        return Value(f"{'TRY' * lenient}(unhex({value.sql}))", target)
    sql = value.sql
    if target.kind == "BOOLEAN":
        sql = f"CASE lower({sql}) WHEN 'on' THEN 'true' WHEN 'off' THEN 'false' ELSE {sql} END"
    return Value(f"{'TRY_' * lenient}CAST({sql} AS {target.physical})", target)


def parse_time(text: Value, target: DataType, model: Value | None = None, *, lenient: bool = False) -> Value:
    noun = _NOUNS.get(target.kind, "Timestamp")
    model = model or constant(RUNNING_SETTINGS.get()[f"{noun.upper()}_INPUT_FORMAT"])
    iso = python("try_" * lenient + "parse_time", [text, constant(noun), model]).sql
    local, instant = typed(iso, types.NTZ), typed(iso, types.LTZ)
    if target.kind == "TIMESTAMP_TZ":
        return with_zone(instant.sql, local.sql)
    return convert(instant if target.kind == "TIMESTAMP_LTZ" else local, target)


def with_zone(instant: str, local: str) -> Value:
    return Value(zoned(instant, f"(epoch_us({local}) - epoch_us({instant})) // 60000000"), types.TZ)


def _between_times(value: Value, target: DataType) -> Value:
    if target.kind == "TIMESTAMP_TZ":
        instant = convert(value, types.LTZ)
        return Value(zoned(instant.sql, zone_minutes(instant)), target)
    if value.type.kind != "TIMESTAMP_TZ":
        return typed(typed(value.sql, types.NTZ).sql if target.kind == "TIME" else value.sql, target)
    instant_sql = f"({value.sql}).instant"
    if target.kind == "TIMESTAMP_LTZ":
        return Value(instant_sql, target)
    return typed(f"timezone('UTC', {instant_sql}) + to_minutes({zone_minutes(value)})", target)


def cast(value: Value, target: DataType, *, lenient: bool = False) -> Value:
    """As `convert`, and held to the target's precision or length."""
    source, converted = value.type, convert(value, target, lenient=lenient)
    sql, same = converted.sql, source.kind == target.kind
    if target.kind == "NUMBER" and target.size < MOST_DIGITS:
        if not same or source.size - source.scale > target.size - target.scale or source.scale > target.scale:
            sql = typed(f"{'TRY_' * lenient}CAST({sql} AS DECIMAL({target.size},{target.scale}))", target).sql
    elif target.kind == "TEXT" and target.size < (source.size if same else types.LONGEST_TEXT):
        refuse = (
            "NULL" if lenient else failure(100078, "22000", "String '", sql, "' is too long and would be truncated")
        )
        sql = f"(CASE WHEN length({sql}) > {target.size} THEN {refuse} ELSE {sql} END)"
    elif target.kind.startswith("TIME") and target.scale < 6:
        moment = f"({sql}).instant" if target.kind == "TIMESTAMP_TZ" else sql
        cut = f"({moment} - to_microseconds(microsecond({moment}) % {10 ** (6 - target.scale)}))"
        sql = zoned(cut, zone_minutes(converted)) if target.kind == "TIMESTAMP_TZ" else cut
    return converted if sql == converted.sql else Value(sql, target, value.sources)


def assign(value: Value, column: Column) -> str:
    """The value as the column stores it."""
    source, target = value.type.kind, column.type.kind
    if (target in SEMI_STRUCTURED and source in ("TEXT", *TEMPORAL)) or (
        target in TEMPORAL and source in ("NUMBER", "FLOAT")
    ):
        mismatch = f"expecting {column.type} but got {value.type} for column {column.name}"
        raise invalid(f"Expression type does not match column data type, {mismatch}", 2023, "22000")
    sql = cast(value, column.type).sql
    if column.nullable:
        return sql
    refuse = failure(
        100072,
        "22000",
        f"DML operation failed on column {column.name} with error: NULL result in a non-nullable column",
    )
    return f"coalesce({sql}, {refuse})"


def numeric(value: Value) -> Value:
    """The value as a NUMBER or a FLOAT."""
    kind, cell = value.type.kind, value.constant.cell if value.constant else None
    if kind in ("NUMBER", "FLOAT"):
        return value
    if kind == "TEXT" and cell and re.fullmatch(r"-?\d+(\.\d+)?", cell):
        return numeral(cell)
    if kind not in ("NULL", "TEXT", "VARIANT"):
        raise invalid(f"Invalid argument type {value.type}: expected a number", 1044, "42P13")
    return convert(value, types.INTEGER if kind == "NULL" else types.FLOAT)


def common_type(first: DataType, second: DataType) -> DataType:
    if first == second or second.kind == "NULL":
        return first
    if first.kind == second.kind:
        scale = max(first.scale, second.scale)
        size = max(first.size - first.scale, second.size - second.scale) + scale if first.size else 0
        size = min(size, MOST_DIGITS) if first.kind == "NUMBER" else size
        return DataType(first.kind, size, scale, first.collation or second.collation, first.literal and second.literal)
    low, high = sorted(
        (first, second), key=lambda t: _COERCION_ORDER.index(t.kind) if t.kind in _COERCION_ORDER else 99
    )
    if high.kind == "NUMBER" and low.kind != "NULL":
        return (
            types.FLOAT
            if low.kind == "VARIANT"
            else common_type(high, _TEXT_AS_NUMBER)
            if high.scale
            else types.number(38, 5)
        )
    if (low.kind, high.kind) == ("TEXT", "VARIANT"):
        return types.TEXT
    return types.VARIANT if low.kind == "VARIANT" and high.kind in SEMI_STRUCTURED else high


def unified_type(values: Sequence[Value]) -> DataType:
    if any(value.type.kind == "NUMBER" for value in values):
        values = [_numeral_if_it_is_one(value) for value in values]
    return reduce(common_type, dict.fromkeys(value.type for value in values))


def unify(values: Sequence[Value]) -> list[Value]:
    common = unified_type(values)
    return [convert(value, common) for value in values]


def _numeral_if_it_is_one(value: Value) -> Value:
    if value.type.kind == "TEXT" and value.constant and (number := numeric(value)).constant:
        return number
    return value


def comparable(values: Sequence[Value]) -> list[str]:
    """SQL for each value, such that DuckDB compares them as Snowflake would."""
    return [sort_key(value) for value in unify(values)]


def sort_key(value: Value) -> str:
    if value.type.kind in SPATIAL:
        raise invalid(f"Expressions of type {value.type} cannot be compared", 1044, "42P13")
    return convert(value, types.LTZ).sql if value.type.kind == "TIMESTAMP_TZ" else value.sql


def collated(sql: str, collation: str) -> str:
    specifiers = collation.lower().split("-")
    rules = [
        rule
        for marks, rule in ((("ci", "upper", "lower"), "NOCASE"), (("ai",), "NOACCENT"))
        if set(marks) & set(specifiers)
    ]
    return f"({sql} COLLATE {'.'.join(rules)})" if rules else sql
