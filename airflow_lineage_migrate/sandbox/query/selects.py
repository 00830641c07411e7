"""Binds a query: WITH, SELECT, set operations and VALUES."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from typing import Any

from sqlglot import exp

from ..datatypes import INTEGER, SPATIAL
from ..errors import invalid, syntax, unknown
from ..results import Cell, cell
from . import relations
from .casts import common_type, convert, unified_type
from .parser import allow_only, dotted, identifier, text_of
from .projection import expand, is_star, order_key
from .scope import ROW_ID, ExpressionText, Output, Rowset, Scope, known_rows, relation_of, renamed, select_list
from .tracking import check_trackable, row_id
from .values import NULL_VALUE, Value

_TAIL = ("with_", "order", "limit", "offset")
Items = list[tuple[str, Value]]


def bind(node: exp.Expr, outer: Scope) -> Rowset:
    if outer.compiler.tracked:
        check_trackable(node)
    scope = outer.child()
    prefix = _with(node.args["with_"], scope) if node.args.get("with_") else ""
    if isinstance(node, exp.Select):
        rows = _select(node, scope)
    elif isinstance(node, exp.SetOperation):
        rows = _with_tail(_set_operation(node, scope), node, scope)
    elif isinstance(node, exp.Subquery | exp.Paren):
        rows = _with_tail(scope.query(node.this), node, scope)
    elif isinstance(node, exp.Values):
        rows = values([[scope.value(item) for item in row.expressions] for row in node.expressions])
    else:
        raise syntax(f"expected a query, not '{text_of(node)[:80]}'.")
    return Rowset(prefix + rows.sql, rows.columns) if prefix else rows


def values(rows: list[list[Value]]) -> Rowset:
    if len({len(row) for row in rows}) > 1:
        raise invalid("Invalid number of values in a row of VALUES", 2020, "21S01")
    outputs = [
        Output(f"COLUMN{n}", unified_type(column), _sources(column))
        for n, column in enumerate(zip(*rows, strict=True), 1)
    ]
    as_written = zip(zip(*rows, strict=True), outputs, strict=True)
    if all(v.constant and v.type.kind in ("NULL", output.type.kind) for column, output in as_written for v in column):
        cells = [[value.constant.cell for value in row if value.constant] for row in rows]
        return replace(known_rows(cells, outputs), cells=None)  # Only DuckDB brings each number to its column's scale.
    converted = ([convert(value, output.type).sql for value, output in zip(row, outputs, strict=True)] for row in rows)
    tuples = ", ".join(f"({', '.join(row)})" for row in converted)
    return Rowset(f"SELECT * FROM (VALUES {tuples}) AS v({', '.join(f'c{n}' for n in range(len(outputs)))})", outputs)


def _sources(found: Sequence[Value]) -> frozenset[Any]:
    return frozenset[Any]().union(*(value.sources for value in found))


def _with(clause: exp.With, scope: Scope) -> str:
    definitions = []
    for cte in clause.expressions:
        name, alias = identifier(cte.args["alias"].this), scope.compiler.alias()
        names = [identifier(column) for column in cte.args["alias"].columns]
        body = cte.this.unnest()
        if isinstance(body, exp.Union) and _reads(body.expression, name) and not _reads(body.this, name):
            rows = _recursive(body, renamed(scope.query(body.this), names), (name, alias), scope)
        else:
            rows = renamed(scope.query(cte.this), names)
        scope.ctes[name] = Rowset(f"SELECT * FROM {alias}", rows.columns)
        definitions.append(f"{alias} AS ({rows.sql})")
    return f"WITH RECURSIVE {', '.join(definitions)} "


def _reads(query: exp.Expr, name: str) -> bool:
    tables = query.find_all(exp.Table)
    return any(isinstance(table.this, exp.Identifier) and dotted(table) == (name,) for table in tables)


def _recursive(body: exp.Union, anchor: Rowset, names: tuple[str, str], scope: Scope) -> Rowset:
    columns = [replace(column, type=column.type.for_column()) for column in anchor.columns]
    scope.ctes[names[0]] = Rowset(f"SELECT * FROM {names[1]}", columns)
    step = scope.query(body.expression)
    _check_widths([anchor, step])
    merged = [replace(a, sources=a.sources | b.sources) for a, b in zip(columns, step.columns, strict=True)]
    return Rowset(f"{_conformed(anchor, columns)} UNION ALL {_conformed(step, columns)}", merged)


def _conforms(rows: Rowset, columns: list[Output]) -> bool:
    pairs = zip(rows.columns, columns, strict=True)
    return all((a.type.kind, a.type.physical) == (b.type.kind, b.type.physical) for a, b in pairs)


def _conformed(rows: Rowset, columns: list[Output]) -> str:
    if _conforms(rows, columns):
        return f"({rows.sql})"
    items = (convert(value, column.type).sql for value, column in zip(rows.values(), columns, strict=True))
    return f"(SELECT {select_list(items)} FROM ({rows.sql}))"


def _check_widths(branches: list[Rowset]) -> None:
    if len({len(branch.columns) for branch in branches}) > 1:
        raise invalid("invalid number of result columns for set operator input branches", 1789)


def _operator(node: exp.SetOperation) -> str:
    if node.args.get("distinct"):
        return node.key.upper()
    if not isinstance(node, exp.Union):
        raise invalid(f"Unsupported feature '{node.key.upper()} ALL'.", 2, "0A000")
    return "UNION ALL"


def _set_operation(node: exp.SetOperation, scope: Scope) -> Rowset:
    """A long chain is walked in a loop. Rows that EXCEPT only takes away are no source."""
    links = [node]
    while isinstance(left := links[-1].this, exp.SetOperation) and not any(left.args.get(key) for key in _TAIL):
        links.append(left)
    links.reverse()
    rows = scope.query(links[0].this)
    # Each operator matches its own two sides, by name or by place.
    for _, alike in groupby(links, key=lambda link: bool(link.args.get("by_name"))):
        run = list(alike)
        rows = _combined([rows, *(scope.query(link.expression) for link in run)], run)
    return rows


def _combined(branches: list[Rowset], links: list[exp.SetOperation]) -> Rowset:
    if links[0].args.get("by_name"):
        branches = _by_name(branches)
    _check_widths(branches)
    giving = [
        branches[0],
        *(b for b, link in zip(branches[1:], links, strict=True) if not isinstance(link, exp.Except)),
    ]
    columns = [
        Output(
            column.name,
            reduce(common_type, (branch.columns[n].type for branch in branches)),
            frozenset[Any]().union(*(branch.columns[n].sources for branch in giving)),
        )
        for n, column in enumerate(branches[0].columns)
    ]
    operators = ["", *map(_operator, links)]
    if set(operators) - {"", "UNION ALL"}:
        _check_groupable(columns)
    elif all(branch.cells is not None and _conforms(branch, columns) for branch in branches):
        return known_rows([row for branch in branches for row in branch.cells or []], columns)
    parts = (f"{operator} {_conformed(branch, columns)}" for operator, branch in zip(operators, branches, strict=True))
    return Rowset(" ".join(parts), columns)


def _check_groupable(columns: list[Output]) -> None:
    for column in columns:
        if column.type.kind in SPATIAL:
            raise invalid(f"Expressions of type {column.type} cannot be used as GROUP BY keys", 92102, "42804")


def _by_name(branches: list[Rowset]) -> list[Rowset]:
    names = list(dict.fromkeys(column.name for branch in branches for column in branch.columns))
    aligned = []
    for branch in branches:
        own = dict(zip((column.name for column in branch.columns), branch.values(), strict=True))
        items = [(name, own.get(name, NULL_VALUE)) for name in names]
        aligned.append(Rowset(f"SELECT {select_list(v.sql for _, v in items)} FROM ({branch.sql})", _outputs(items)))
    return aligned


def _outputs(items: Items) -> list[Output]:
    return [Output(name, value.type, value.sources) for name, value in items]


def _with_tail(rows: Rowset, node: exp.Expr, outer: Scope) -> Rowset:
    if not any(node.args.get(key) for key in _TAIL):
        return rows
    scope, relation = outer.child(), relation_of(rows, outer.compiler.alias())
    scope.add(relation)
    tail = _tail(node, [(field.name, field.value) for field in relation.fields], scope)
    return Rowset(f"SELECT * FROM {relation.render()}{tail}", rows.columns)


def _select(node: exp.Select, outer: Scope) -> Rowset:
    allow_only(node, "expressions", "distinct", "from_", "joins", "where", "group", "having", "qualify", *_TAIL)
    scope = outer.child()
    scope.where = node.args["where"].this if node.args.get("where") else None
    source = node.args.get("from_")
    render_from = relations.bind_from(source.this, node.args.get("joins") or [], scope) if source else None
    items = _items(node.expressions, scope)
    if scope.compiler.tracked:
        items.append((ROW_ID, row_id(node, scope)))
    clauses = "".join(
        _group(clause, items, scope) if key == "group" else f" {key.upper()} {scope.condition(clause.this)}"
        for key in ("where", "group", "having", "qualify")
        if (clause := node.args.get(key))
    )
    clauses += _tail(node, items, scope)
    head = "SELECT"
    if distinct := node.args.get("distinct"):
        allow_only(distinct)
        _check_groupable(_outputs(items))
        head = "SELECT DISTINCT"
    elif not clauses and (cells := _picked(items, scope)) is not None:
        return known_rows(cells, _outputs(items))
    from_ = f" FROM {render_from()}" if render_from else ""
    return Rowset(f"{head} {select_list(value.sql for _, value in items)}{from_}{clauses}", _outputs(items))


def _picked(items: Items, scope: Scope) -> list[list[Cell]] | None:
    """The rows, if each item is a constant or a column of one listing. Hundreds of such queries come in one UNION."""
    if len(scope.relations) > 1 or any(relation.cells is None for relation in scope.relations):
        return None
    positions = {field.value.sql: n for n, field in enumerate(scope.fields)}
    if not all(value.constant or value.sql in positions for _, value in items):
        return None
    listing = scope.relations[0].cells if scope.relations else None
    rows = listing([positions[value.sql] for _, value in items if not value.constant]) if listing else [[]]
    return [[v.constant.cell if v.constant else cell(next(row)) for _, v in items] for row in map(iter, rows)]


def _items(nodes: list[exp.Expr], scope: Scope) -> Items:
    if not nodes:
        raise syntax("unexpected 'FROM'.")
    items: Items = []
    for node in nodes:
        if is_star(node):
            items += expand(node, scope)
        elif isinstance(node, exp.Alias):
            items.append((identifier(node.args["alias"]), scope.value(node.this)))
            scope.aliases.setdefault(*items[-1])
        else:
            plain = isinstance(inner := node.unnest(), exp.Column) and isinstance(inner.this, exp.Identifier)
            items.append((identifier(inner) if plain else ExpressionText(text_of(node).upper()), scope.value(node)))
    return items


def _position(node: exp.Expr, items: Items) -> int | None:
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= len(items):
        raise invalid(f"[{node.name}] is not a valid position in the select list", 979)
    return int(node.name)


def _group(clause: exp.Group, items: Items, scope: Scope) -> str:
    def key(node: exp.Expr) -> str:
        words = {exp.Rollup: "ROLLUP", exp.Cube: "CUBE", exp.GroupingSets: "GROUPING SETS", exp.Tuple: ""}
        for kind, word in words.items():
            if isinstance(node, kind):
                return f"{word} ({', '.join(map(key, node.expressions))})"
        position = _position(node, items)
        value = items[position - 1][1] if position else scope.value(node)
        _check_groupable(_outputs([("", value)]))
        return f"CAST({value.sql} AS {value.type.physical})" if value.sql[0] in "'N" else value.sql

    if clause.args.get("all"):
        return " GROUP BY ALL"
    nodes = [
        node for name in ("expressions", "rollup", "cube", "grouping_sets") for node in clause.args.get(name) or []
    ]
    return " GROUP BY " + ", ".join(map(key, nodes))


def _tail(node: exp.Expr, items: Items, scope: Scope) -> str:
    sql = ""
    if order := node.args.get("order"):
        first = order.expressions[0]
        if isinstance(first.this, exp.Var) and first.this.name.upper() == "ALL":
            keys = [order_key(first, position) for position in range(1, len(items) + 1)]
        else:
            keys = [order_key(key, _sorted_by(key.this, items, scope)) for key in order.expressions]
        sql = " ORDER BY " + ", ".join(keys)
    for word in ("limit", "offset"):
        if clause := node.args.get(word):
            value = scope.value(clause.args["count"] if isinstance(clause, exp.Fetch) else clause.expression)
            if not value.constant:
                raise unknown(f"a computed {word.upper()}")
            sql += f" {word.upper()} {scope.compiler.evaluate(value, INTEGER).cell or 'NULL'}"
    return sql


def _sorted_by(node: exp.Expr, items: Items, scope: Scope) -> Value | int:
    """An output's name comes before a column's."""
    position = _position(node, items)
    if isinstance(node, exp.Column) and not node.table and isinstance(node.this, exp.Identifier):
        position = next((n for n, (name, _) in enumerate(items, 1) if name == identifier(node)), None)
    if position is None:
        return scope.value(node)
    value = items[position - 1][1]
    return value if value.type.kind == "VARIANT" else position
