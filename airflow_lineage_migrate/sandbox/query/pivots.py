"""PIVOT and UNPIVOT."""

from __future__ import annotations

from typing import Any

from sqlglot import exp

from ..datatypes import TEXT
from ..errors import unknown
from .casts import convert, unify
from .parser import identifier, text_of
from .scope import Output, Relation, Rowset, Scope, relation_of, select_list
from .values import Value, constant


def pivot(relation: Relation, clause: exp.Pivot, outer: Scope) -> Relation:
    scope = outer.child()
    scope.add(relation)
    taken = {identifier(column) for column in clause.find_all(exp.Column)}
    kept = [(f.name, scope.use(f)) for f in relation.fields if not f.hidden and f.name not in taken]
    rows = (_unpivot if clause.args.get("unpivot") else _pivot)(relation, clause, kept, scope)
    return relation_of(rows, scope.compiler.alias())


def _rowset(items: list[tuple[str, Value]], rest: str) -> Rowset:
    sql = f"SELECT {select_list(value.sql for _, value in items)} FROM {rest}"
    return Rowset(sql, [Output(name, value.type, value.sources) for name, value in items])


def _pivot(relation: Relation, clause: exp.Pivot, kept: list[tuple[str, Value]], scope: Scope) -> Rowset:
    choices, aggregate = clause.fields[0], clause.expressions[0]
    if not isinstance(aggregate, exp.Anonymous) or any(choice.find(exp.Select) for choice in choices.expressions):
        raise unknown("this form of PIVOT")
    items, is_any = list(kept), isinstance(choices.expressions[0], exp.PivotAny)
    for choice in _found_choices(relation, choices, scope) if is_any else choices.expressions:
        named = isinstance(choice, exp.Alias)
        test = f"EQUAL_NULL({text_of(choices.this)}, {text_of(choice.this if named else choice)})"
        total = f"{aggregate.name}(IFF({test}, {text_of(aggregate.expressions[0])}, NULL))"
        if default := clause.args.get("default_on_null"):
            total = f"COALESCE({total}, {text_of(default)})"
        name = identifier(choice.args["alias"]) if named else text_of(choice)
        items.append((name, scope.value(scope.compiler.parse(total))))
    return _rowset(items, f"{relation.render()} GROUP BY ALL")


def _found_choices(relation: Relation, choices: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """For `IN (ANY)`: each value that the column holds now."""
    key, ordered = scope.value(choices.this), choices.find(exp.Ordered)
    direction = "DESC" if ordered and ordered.args.get("desc") else "ASC"
    text = convert(key, TEXT).sql
    found = scope.context.compute(
        f"SELECT min({text}) FROM {relation.render()} GROUP BY {key.sql} ORDER BY {key.sql} {direction}"
    )
    literal = exp.Literal.number if key.type.kind == "NUMBER" else exp.Literal.string
    return [exp.Null() if cell is None else literal(cell) for (cell,) in found]


def _unpivot(relation: Relation, clause: exp.Pivot, kept: list[tuple[str, Value]], scope: Scope) -> Rowset:
    columns = clause.fields[0].expressions
    values = unify([scope.value(column) for column in columns])
    sources = frozenset[Any]().union(*(value.sources for value in values))
    labels = ", ".join(constant(identifier(column)).sql for column in columns)
    label = Value(f"unnest([{labels}])", constant("").type)
    content = Value(f"unnest([{', '.join(value.sql for value in values)}])", values[0].type, sources)
    items = [*kept, (identifier(clause.fields[0].this), label), (identifier(clause.expressions[0]), content)]
    rows = _rowset(items, relation.render())
    if clause.args.get("include_nulls"):
        return rows
    return Rowset(f"SELECT * FROM ({rows.sql}) WHERE c{len(items) - 1} IS NOT NULL", rows.columns)
