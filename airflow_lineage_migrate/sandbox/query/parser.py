"""Parses queries, DML and expressions with sqlglot, leaving each function call as it was written."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parsers.snowflake import SnowflakeParser

from ..datatypes import NAMED, DataType, sized
from ..errors import invalid, syntax, unknown
from ..lexer import RESERVED, spell, splice
from ..words import Name, Words, parse_name

_DIALECT = Snowflake()
_SPECIAL_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "POSITION")
_COMPUTED_NAME = re.compile(r"(?i)\bIDENTIFIER\s*\(|\bTABLE\s*\(\s*['$:]")
_LONGEST_CACHED = 2000


class _Parser(SnowflakeParser):
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: SnowflakeParser.FUNCTION_PARSERS[name] for name in _SPECIAL_SYNTAX
    }

    def _warn_unsupported(self) -> None:
        self.raise_error("unsupported syntax")


def parse(sql: str, variable: Callable[[str], str]) -> exp.Expr:
    """The tree may be shared: never change it."""
    if _COMPUTED_NAME.search(sql):
        sql = _with_plain_names(Words(sql, variable))
    return _parse(sql) if len(sql) <= _LONGEST_CACHED else _parse.__wrapped__(sql)


@lru_cache(maxsize=512)
def _parse(sql: str) -> exp.Expr:
    try:
        trees = _Parser(dialect=_DIALECT).parse(_DIALECT.tokenize(sql), sql)
    except ParseError as error:
        place = error.errors[0] if error.errors else {}
        raise syntax(f"line {place.get('line')}, unexpected '{place.get('highlight')}'.") from None
    except SqlglotError as error:
        raise syntax(str(error)) from None
    if not trees or trees[0] is None or any(tree and not isinstance(tree, exp.Semicolon) for tree in trees[1:]):
        raise syntax("expected one statement.")
    return trees[0]


def _with_plain_names(words: Words) -> str:
    edits = []
    while not words.done:
        start = words.peek().start
        argument = words.peek(2)
        if words.at("IDENTIFIER (", "TABLE (") and (argument.kind in ("string", "variable") or argument.text == ":"):
            words.position += 2
            name = parse_name(words.string())
            edits.append((start, words.peek().end, spell(*name)))
            words.expect(")")
        else:
            words.take()
    return splice(words.sql, edits)


def identifier(node: exp.Expr) -> str:
    if isinstance(node, exp.Column):
        return identifier(node.this)
    if not isinstance(node, exp.Identifier):
        raise syntax(f"unexpected '{text_of(node)}'.")
    if node.quoted:
        return node.name
    if node.name.upper() in RESERVED:
        raise syntax(f"unexpected '{node.name}'.")
    return node.name.upper()


def dotted(node: exp.Expr) -> Name:
    """The parts of a table's, column's or function's name."""
    if isinstance(node, exp.Dot):
        return (*dotted(node.this), *dotted(node.expression))
    if isinstance(node, exp.Anonymous):
        return (node.this.upper() if isinstance(node.this, str) else identifier(node.this),)
    if not isinstance(node, exp.Table | exp.Column):
        return (identifier(node),)
    parts = [node.args.get(key) for key in ("catalog", "db", "table")]
    qualifier = tuple(identifier(part) if part else "PUBLIC" for part in parts if part is not None)
    return qualifier if isinstance(node.this, exp.Star | exp.Parameter) else (*qualifier, *dotted(node.this))


def data_type(node: exp.Expr) -> DataType:
    name = str(node.this.name)
    if name not in NAMED:
        raise invalid(f"Unsupported data type '{text_of(node)}'.", 2040)
    if not all(parameter.name.isdigit() for parameter in node.expressions):
        raise unknown("structured types")
    return sized(NAMED[name], [int(parameter.name) for parameter in node.expressions])


def text_of(node: exp.Expr) -> str:
    return node.sql(_DIALECT, comments=False)


def allow_only(node: exp.Expr, *clauses: str) -> None:
    for clause, value in node.args.items():
        if value and clause not in clauses:
            raise unknown(f"{clause.strip('_').upper()} in {node.key.upper()}")
