"""Values that a statement took from its session: variables, binds, and functions such as CURRENT_DATE."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.sql.constants import as_operand
from airflow_lineage_migrate.sql.edit import Edit
from airflow_lineage_migrate.sql.lineage.parsing import parse
from airflow_lineage_migrate.sql.split import Token, scan
from airflow_lineage_migrate.sql.tokens import Tokens, string_value

_EVALUATED = frozenset(
    {"SELECT", "NEXTVAL", "RANDOM", "UUID_STRING", "SYSDATE", "GETDATE", "SYSTIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"}
)
VARIABLE = re.compile(r"(?<![\w$])(?:\$[^\W\d]|GETVARIABLE\b)", re.IGNORECASE)


def variable_edits(text: str, variables: Mapping[str, str]) -> Iterator[Edit]:
    """`$cutoff` and `GETVARIABLE('CUTOFF')` become its value. `$1` is a column, and stays."""
    tokens = list(scan(text))
    for sign, name in pairwise(tokens):
        if sign.key == "$" and sign.end == name.start and name.key in variables:
            yield Edit(sign.start, name.end, variables[name.key], "variable")
    for index, call in enumerate(tokens):
        if call.key == "GETVARIABLE" and [token.key for token in tokens[index + 1 : index + 4]] == ["(", "'", ")"]:
            argument, close = tokens[index + 2 : index + 4]
            if value := variables.get(string_value(text[argument.start : argument.end])):
                yield Edit(call.start, close.end, f"CAST({value} AS VARCHAR)", "variable")


def variables_in(text: str) -> set[str]:
    """The variables that the text uses as values. One inside IDENTIFIER() or TABLE() is a name."""
    tokens = list(scan(text))
    keys = [token.key for token in tokens]
    found = set()
    for index, token in enumerate(tokens[:-1]):
        is_name = keys[max(index - 2, 0) : index] in (["IDENTIFIER", "("], ["TABLE", "("])
        if token.key == "$" and token.end == tokens[index + 1].start and not (is_name or keys[index + 1].isdigit()):
            found.add(keys[index + 1])
        elif keys[index : index + 3] == ["GETVARIABLE", "(", "'"]:
            found.add(string_value(text[tokens[index + 2].start : tokens[index + 2].end]))
    return found


def bind_edits(text: str, binds: Mapping[str, str]) -> Iterator[Edit]:
    """`?`, `:1` and `:name` become their values. The colons of `v:path`, `x::int` and `{'k':1}` stay."""
    tokens = list(scan(text))
    position = 0
    for index, token in enumerate(tokens):
        if token.key == "?":
            position += 1
            if str(position) in binds:
                yield Edit(token.start, token.end, binds[str(position)], "bind")
        elif token.key == ":" and 0 < index < len(tokens) - 1 and not _continues(tokens[index - 1], token):
            name = tokens[index + 1]
            if name.start == token.end and name.key in binds:
                yield Edit(token.start, name.end, binds[name.key], "bind")


def _continues(before: Token, colon: Token) -> bool:
    touching = before.end == colon.start
    return before.key == "'" or (touching and (before.kind != "symbol" or before.key in ")]:"))


def context_edits(text: str, values: Mapping[str, str], reason: str) -> Iterator[Edit]:
    """Each call of a function in `values` becomes its value, as do CURRENT_DATE and its kin without parentheses."""
    tokens = Tokens(text)
    before = ""
    while tokens.key:
        token = tokens.take()
        if token.key in values and before not in (".", ":"):
            called = tokens.key == "(" and bool(tokens.item())
            if called or token.key.startswith(("CURRENT_DATE", "CURRENT_TIME", "CURRENT_USER", "LOCALTIME")):
                yield Edit(token.start, tokens.end, values[token.key], reason)
        before = token.key


def read_assignments(text: str) -> dict[str, str]:
    """The variables that a SET gives values, each as SQL that can stand anywhere in an expression."""
    tokens = Tokens(text)
    tokens.accept("SET")
    names = tokens.word_list() or (tokens.word(),)
    tokens.accept("=")
    if len(names) == 1:
        return {names[0]: as_operand(tokens.until())}
    tokens.accept("(")
    if tokens.key in ("SELECT", "WITH"):
        query = tokens.until()
        return {name: f"(SELECT ${place} FROM ({query}))" for place, name in enumerate(names, 1)}
    values = {}
    for name in names:
        values[name] = as_operand(tokens.until({","}))
        tokens.accept(",")
    return values


def is_constant(value: str) -> bool:
    """Whether it means the same whenever it is evaluated under the same parameters. A user's function may not."""
    keys = [token.key for token in scan(value)]
    if any(key in _EVALUATED or key.startswith("CURRENT_") for key in keys):
        return False
    try:
        return "(" not in keys or not parse(value, "snowflake").find(exp.Anonymous, exp.Dot)
    except (SqlError, RecursionError):
        return False


def may_read_parameters(value: str) -> bool:
    """A function or cast may, as one to a date does."""
    return any(token.kind == "word" and not token.key.isdigit() for token in scan(value))


def read_parameters(text: str) -> dict[str, str | None]:
    """What an ALTER SESSION sets, with None for what it unsets."""
    tokens = Tokens(text)
    unsets = tokens.accept("ALTER", "SESSION", "UNSET")
    tokens.accept("ALTER", "SESSION", "SET")
    parameters: dict[str, str | None] = {}
    while not tokens.done:
        name = tokens.word()
        tokens.accept("=")
        parameters[name] = None if unsets else tokens.string() if tokens.key == "'" else tokens.take().key
        tokens.accept(",")
    return parameters
