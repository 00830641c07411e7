"""The argument types by which Snowflake tells a function's overloads apart."""

from __future__ import annotations

import re

from airflow_lineage_migrate.sql.tokens import Tokens

_LENGTH_OR_PRECISION = re.compile(r"\s*\([\d\s,]+\)")


def argument_types(arguments: str) -> str:
    """`arguments` starts at the opening parenthesis. What follows the closing one is ignored.

    >>> argument_types("(a NUMBER(5, 2), b VARCHAR DEFAULT ',', c VECTOR(FLOAT, 3)) RETURNS DATE")
    '(NUMBER, VARCHAR, VECTOR(FLOAT, 3))'
    >>> argument_types("()")
    '()'
    """
    tokens = Tokens(arguments)
    tokens.accept("(")
    types = []
    while not tokens.done and not tokens.accept(")"):
        tokens.take()
        types.append(_LENGTH_OR_PRECISION.sub("", tokens.until({",", "DEFAULT"})))
        tokens.until({","})
        tokens.accept(",")
    return f"({', '.join(types)})"


def count_optional(arguments: str) -> int:
    """`arguments` is as for `argument_types`.

    >>> count_optional("(a NUMBER, b VARCHAR DEFAULT ',') RETURNS DATE")
    1
    """
    tokens, count = Tokens(arguments), 0
    tokens.accept("(")
    while not tokens.done and not tokens.accept(")"):
        tokens.until({",", "DEFAULT"})
        count += bool(tokens.until({","}))
        tokens.accept(",")
    return count


def count_arguments(types: str) -> int:
    """Of a result of `argument_types`.

    >>> count_arguments("(NUMBER, VECTOR(FLOAT, 3))"), count_arguments("()")
    (2, 0)
    """
    tokens, count = Tokens(types), 0
    tokens.accept("(")
    while not tokens.done and not tokens.accept(")"):
        tokens.until({","})
        tokens.accept(",")
        count += 1
    return count
