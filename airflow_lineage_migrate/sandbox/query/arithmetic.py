"""Arithmetic with Snowflake's rules for precision and scale."""

from __future__ import annotations

from decimal import Decimal

from .. import datatypes as types
from ..datatypes import number
from .casts import convert, numeric
from .values import Value, constant, failure, typed

_MOST_ADDED_SCALE = 12


def calculate(operator: str, left: Value, right: Value) -> Value:
    left, right = numeric(left), numeric(right)
    if "FLOAT" in (left.type.kind, right.type.kind):
        a, b = convert(left, types.FLOAT).sql, convert(right, types.FLOAT).sql
        if operator in "/%":
            b = f"(CASE WHEN {b} = 0 THEN {failure(100051, '22012', 'Division by zero')} ELSE {b} END)"
        return Value(f"({a} {operator} {b})", types.FLOAT)
    if operator == "/":
        return _divide(left, right)
    (whole1, scale1), (whole2, scale2) = ((v.type.size - v.type.scale, v.type.scale) for v in (left, right))
    sql = f"({left.sql} {operator} {right.sql})"
    if operator == "*":
        scale = min(scale1 + scale2, max(scale1, scale2, _MOST_ADDED_SCALE))
        return typed(sql, number(whole1 + whole2 + scale, scale))
    scale = max(scale1, scale2)
    if operator == "%":  # On whole numbers, since DuckDB would turn wide decimals into floats.
        a, b = (_unscaled(convert(value, number(38, scale))) for value in (left, right))
        return typed(f"CAST({a} % {b} AS DECIMAL(38,0)) * {_unit(scale)}", number(max(whole1, whole2) + scale, scale))
    return Value(sql, number(max(whole1, whole2) + 1 + scale, scale))


def _divide(left: Value, right: Value) -> Value:
    """Exact: whole numbers are divided to one digit more than is kept, and that digit is rounded off."""
    scale1, scale2 = left.type.scale, right.type.scale
    scale = max(scale1, min(scale1 + 6, _MOST_ADDED_SCALE))
    shift = 10 ** (scale + 1 - scale1 + scale2)
    quotient = f"CAST({_unscaled(left)} * {shift} // {_unscaled(right)} AS DECIMAL(38,0))"
    return typed(f"{quotient} * {_unit(scale + 1)}", number(left.type.size - scale1 + scale2 + scale, scale))


def _unit(scale: int) -> str:
    return constant(f"{Decimal(1).scaleb(-scale):f}", number(38, scale)).sql


def _unscaled(value: Value) -> str:
    digits = f"replace(CAST({value.sql} AS VARCHAR), '.', '')" if value.type.scale else value.sql
    return f"CAST({digits} AS HUGEINT)"


def negate(value: Value) -> Value:
    value = numeric(value)
    if value.constant and (cell := value.constant.cell):
        return constant(cell[1:] if cell.startswith("-") else cell if cell == "0" else f"-{cell}", value.type)
    return Value(f"(-{value.sql})", value.type)


def whole(value: Value) -> str:
    """The value as a DuckDB BIGINT."""
    return f"CAST({convert(value, types.INTEGER).sql} AS BIGINT)"
