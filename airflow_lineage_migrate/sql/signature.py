"""The argument types by which Snowflake tells a function's overloads apart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from airflow_lineage_migrate.sql.tokens import Tokens

_LENGTH_OR_PRECISION = re.compile(r"\s*\([\d\s,]+\)")


def argument_types(arguments: str) -> str:
    """`arguments` starts at the opening parenthesis. What follows the closing one is ignored.

    >>> argument_types("(a NUMBER(5, 2), b VARCHAR DEFAULT ',', c VECTOR(FLOAT, 3)) RETURNS DATE")
    '(NUMBER, VARCHAR, VECTOR(FLOAT, 3))'
    >>> argument_types("()")
    '()'
    """
    types = (_LENGTH_OR_PRECISION.sub("", _without_name(declared)) for declared, _ in _arguments(arguments))
    return f"({', '.join(types)})"


def count_optional(arguments: str) -> int:
    """`arguments` is as for `argument_types`.

    >>> count_optional("(a NUMBER, b VARCHAR DEFAULT ',') RETURNS DATE")
    1
    """
    return sum(bool(default) for _, default in _arguments(arguments))


def count_arguments(types: str) -> int:
    """Of a result of `argument_types`.

    >>> count_arguments("(NUMBER, VECTOR(FLOAT, 3))"), count_arguments("()")
    (2, 0)
    """
    return len(list(_arguments(types)))


def _arguments(text: str) -> Iterator[tuple[str, str]]:
    """Each one's declaration, and its default."""
    tokens = Tokens(text)
    tokens.accept("(")
    while not tokens.done and not tokens.accept(")"):
        yield tokens.until({",", "DEFAULT"}), tokens.until({","})
        tokens.accept(",")


def _without_name(declared: str) -> str:
    tokens = Tokens(declared)
    tokens.take()
    return declared[tokens.end :].strip()
