"""Work out a variable's value where its SET shows it. LIMIT and IDENTIFIER() take a constant, not an expression."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import literal
from airflow_lineage_migrate.sql.lineage.parsing import parse
from airflow_lineage_migrate.sql.split import scan
from airflow_lineage_migrate.sql.tokens import string_value

_DIGITS = 38
_WORDS = frozenset({"CONCAT", "UPPER", "LOWER"})
_ARITHMETIC: dict[type[exp.Expr], Callable[[int, int], int]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
}


@lru_cache(maxsize=1024)
def as_operand(expression: str) -> str:
    """SQL that can stand anywhere in an expression: `1 + 1` is `2`, and `a + 1` is `(a + 1)`."""
    if expression.isalnum():
        return expression
    value = _constant(expression)
    if isinstance(value, str):
        return literal(value)
    return str(value) if value is not None and value >= 0 else f"({expression})"


def _constant(expression: str) -> int | str | None:
    tokens = list(scan(expression))
    if [token.key for token in tokens] == ["'"]:
        return string_value(expression)
    if any(token.kind == "word" and not (token.key.isdecimal() or token.key in _WORDS) for token in tokens):
        return None
    try:
        return _value(parse(expression, "snowflake"))
    except (SqlError, RecursionError):
        return None


def _value(node: exp.Expr) -> int | str | None:
    if isinstance(node, exp.RawString) or (isinstance(node, exp.Literal) and node.is_string):
        return node.name
    if isinstance(node, exp.Literal):
        return int(node.name) if node.name.isdecimal() and len(node.name) <= _DIGITS else None
    values = [_value(child) for child in node.iter_expressions()]
    if None in values or not values:
        return None
    match node, values:
        case exp.Paren(), [value]:
            return value
        case exp.Neg(), [int(number)]:
            return -number
        case exp.DPipe() | exp.Concat(), _:
            return "".join(map(str, values))
        case exp.Upper() | exp.Lower(), [str(text)] if text.isascii():
            return text.upper() if isinstance(node, exp.Upper) else text.lower()
        case _, [int(left), int(right)] if type(node) in _ARITHMETIC:
            result = _ARITHMETIC[type(node)](left, right)
            return result if abs(result) < 10**_DIGITS else None
    return None
