"""Parse one Snowflake statement, and outline what it names and does."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.edit import apply_edits
from airflow_lineage_migrate.sql.lineage.parsing import check_length, parse
from airflow_lineage_migrate.sql.memo import remembered, with_zeros
from airflow_lineage_migrate.sql.places import Places, Reference, find_names
from airflow_lineage_migrate.sql.split import Token

MAX_NESTING = 200
_FRAMES_PER_LEVEL = 30  # of sqlglot's parser

_MAY_READ_THE_PAST = (exp.HistoricalData, exp.Changes, exp.Anonymous)
_MAY_TAKE_ALL = (exp.Star, exp.Join, exp.Pivot, exp.Parameter, exp.TableAlias)
_TAKE_CONSTANTS = (exp.Limit, exp.Offset, exp.Fetch, exp.Generator)


@dataclass(frozen=True, eq=False)
class Outline:
    """A statement without its tree, which is too large to keep for every statement of a plan."""

    text: str
    references: tuple[Reference, ...]  # for CREATE FUNCTION also its body's, placed within the body
    bare_calls: tuple[Reference, ...]  # `f(x)`: built in, unless the schema has a function of that name
    takes_all_columns: bool  # by `*`, `$1`, PIVOT, NATURAL or an alias list, it depends on columns it does not name
    has_binds: bool
    variables: tuple[str, ...]
    reads_the_past: bool  # by Time Travel, CHANGES or RESULT_SCAN
    computes_a_constant: bool  # where Snowflake takes only a constant, as after LIMIT

    @property
    def names(self) -> tuple[Reference, ...]:
        return (*self.references, *self.bare_calls)


@dataclass(frozen=True, eq=False)
class Statement(Outline):
    tree: exp.Expr


@lru_cache(maxsize=16_384)
def outline(text: str) -> Outline:
    return Outline(text, *_outline_fields(remembered(f"outline {with_zeros(text)}", lambda: _outline_json(text))))


def _outline_json(text: str) -> str:
    whole = analyse(text)
    names = [
        [(each.parts, each.role, each.start, each.end, each.alias, each.qualifiers, each.rivals) for each in group]
        for group in (whole.references, whole.bare_calls)
    ]
    return json.dumps([*names, *(getattr(whole, each.name) for each in fields(Outline)[3:])], separators=(",", ":"))


@lru_cache(maxsize=16_384)
def _outline_fields(stored: str) -> list[Any]:
    """Statements that differ only in their digits share these."""
    references, bare_calls, *rest = json.loads(stored)
    names = [
        tuple(
            Reference(tuple(map(sys.intern, parts)), role, start, end, None, alias, [*map(tuple, spans)], (*rivals,))
            for parts, role, start, end, alias, spans, rivals in group
        )
        for group in (references, bare_calls)
    ]
    return [*names, *(tuple(value) if isinstance(value, list) else value for value in rest)]


@lru_cache(maxsize=64)
def analyse(text: str) -> Statement:
    """Raises SqlError unless `text` is one statement that is understood. The result is shared: do not change it."""
    check_length(text)  # Before it is scanned.
    places = Places(text)
    _allow_nesting(places.tokens)
    tree = _parse(places)
    nodes = list(tree.walk())
    if any(isinstance(node, exp.Command) for node in nodes):
        raise SqlError("The statement is not understood as Snowflake SQL.")
    references, bare_calls = find_names(nodes, places)
    if isinstance(tree, exp.Create) and tree.kind == "FUNCTION" and tree.expression:
        references += analyse(tree.expression.name).references
    return Statement(
        text,
        tuple(references),
        bare_calls=tuple(bare_calls),
        takes_all_columns=any(_takes_all_columns(node) for node in nodes if isinstance(node, _MAY_TAKE_ALL)),
        has_binds=any(isinstance(node, exp.Placeholder) for node in nodes),
        variables=tuple(node.name for node in nodes if isinstance(node, exp.Parameter) and not node.name.isdigit()),
        reads_the_past=any(_reads_the_past(node) for node in nodes if isinstance(node, _MAY_READ_THE_PAST)),
        computes_a_constant=any(_is_computed(node) for node in nodes if isinstance(node, _TAKE_CONSTANTS)),
        tree=tree,
    )


def _parse(places: Places) -> exp.Expr:
    """sqlglot lacks RECURSIVE VIEW, which is short for a view of a recursive CTE of the same name."""
    text, pairs = _without_refresh_clauses(places), pairwise(places.tokens[:8])
    word = next((first for first, second in pairs if (first.key, second.key) == ("RECURSIVE", "VIEW")), None)
    if word is None or places.tokens[0].key != "CREATE":
        return parse(text, "snowflake")
    tree = parse(text[: word.start] + " " * (word.end - word.start) + text[word.end :], "snowflake")
    if not (isinstance(tree.this, exp.Schema) and isinstance(tree.expression, exp.Query)):
        raise SqlError("A recursive view needs a column list and a query.")
    name = tree.this.this.this
    columns = [(item.this if isinstance(item, exp.ColumnDef) else item).copy() for item in tree.this.expressions]
    cte = exp.CTE(this=tree.expression.unnest(), alias=exp.TableAlias(this=name.copy(), columns=columns))
    whole = exp.select("*").from_(exp.Table(this=exp.Identifier(this=name.name, quoted=name.quoted)))
    whole.set("with_", exp.With(expressions=[cte], recursive=True))
    tree.set("expression", whole)
    return tree


def _without_refresh_clauses(places: Places) -> str:
    """sqlglot lacks several clauses of a dynamic table. Spaces stand in for them, so that all else keeps its place."""
    keys = [token.key for token in places.tokens[:6]]
    if keys[:1] != ["CREATE"] or ("DYNAMIC", "TABLE") not in pairwise(keys):
        return places.text
    definition = read_definition(places.text)
    unknown = (*definition.frozen, *definition.account_clauses)
    return apply_edits(places.text, (edit._replace(text=" " * (edit.end - edit.start)) for edit in unknown))


def _takes_all_columns(node: exp.Expr) -> bool:
    if isinstance(node, exp.Join):
        return node.method == "NATURAL"
    if isinstance(node, exp.TableAlias):
        return bool(node.columns) and isinstance(node.parent, exp.Table)
    return node.name.isdigit() if isinstance(node, exp.Parameter) else not isinstance(node.parent, exp.Count)


def _is_computed(clause: exp.Expr) -> bool:
    if isinstance(clause, exp.Generator):
        return clause.find(exp.Select) is not None
    count = clause.args.get("count") or clause.expression
    return isinstance(count, exp.Paren | exp.Subquery) and not isinstance(count.unnest(), exp.Literal)


def _reads_the_past(node: exp.Expr) -> bool:
    return not isinstance(node, exp.Anonymous) or node.name.upper() == "RESULT_SCAN"


def _allow_nesting(tokens: list[Token]) -> None:
    depth = max(accumulate((token.key in ("(", "CASE")) - (token.key in (")", "END")) for token in tokens), default=0)
    if depth > MAX_NESTING:
        raise SqlError(f"The statement is nested more than {MAX_NESTING} deep. Move its inner queries into CTEs.")
    # Never lowered again: another thread may be parsing, and the tree is walked later.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 400 + depth * _FRAMES_PER_LEVEL))
