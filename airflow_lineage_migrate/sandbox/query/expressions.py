"""Binds one expression: literals, names, operators and predicates."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from .. import datatypes as types
from ..catalog import Sequence
from ..datatypes import BOOLEAN, TEXT
from ..errors import bad_identifier, invalid, unknown
from ..lexer import spell
from . import functions
from .arithmetic import calculate, negate
from .casts import cast, collated, comparable, convert, numeral
from .functions import documents, times
from .functions.conditions import choose
from .parser import allow_only, data_type, dotted, text_of
from .projection import expand, is_star
from .scope import Scope
from .tables import next_value
from .values import NULL_VALUE, Value, constant, is_document, string

_COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
_ARITHMETIC: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}


def bind(node: exp.Expr, scope: Scope) -> Value:
    if binder := _BINDERS.get(type(node)):
        return binder(node, scope)
    if isinstance(node, exp.Query):
        return _scalar_query(node, scope)
    return functions.bind(node, scope)


def _literal(node: exp.Literal, scope: Scope) -> Value:
    return constant(node.this) if node.is_string else numeral(node.this)


def _column(node: exp.Column | exp.Dot, scope: Scope) -> Value:
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Anonymous):
        return functions.bind(node, scope)
    if isinstance(node, exp.Dot) and isinstance(node.this, exp.Bracket | exp.JSONExtract | exp.Paren):
        return documents.descend(scope.value(node.this), [node.expression.name])
    if isinstance(node.this, exp.Parameter):
        return _by_position(dotted(node), node.this.name, scope)
    name = dotted(node)
    if found := scope.column(name):
        return found
    if name[-1] == "NEXTVAL" and len(name) > 1:
        sequence = scope.context.lookup("SEQUENCE", name[:-1], search=True)
        if isinstance(sequence, Sequence):
            return next_value(sequence, scope.context)
    raise bad_identifier(spell(*name))


def _by_position(qualifier: tuple[str, ...], position: str, scope: Scope) -> Value:
    fields = [field for field in scope.fields_of(qualifier) if not field.hidden]
    if found := scope.local((*qualifier, f"${position}")):
        return scope.use(found)
    if not position.isdigit() or not 1 <= int(position) <= len(fields):
        raise bad_identifier(f"${position}")
    return scope.use(fields[int(position) - 1])


def _variable(node: exp.Parameter | exp.Placeholder, scope: Scope) -> Value:
    if isinstance(node, exp.Parameter) and node.name.isdigit():
        return _by_position((), node.name, scope)
    return constant(*scope.context.variable(("$" if isinstance(node, exp.Parameter) else ":") + node.name.upper()))


def _scalar_query(node: exp.Expr, scope: Scope) -> Value:
    rows = scope.query(node)
    if len(rows.columns) != 1:
        raise invalid("Unsupported: Scalar subquery with multi-column SELECT clause.", 2037)
    return Value(f"({rows.sql})", rows.columns[0].type, rows.columns[0].sources)


def _cast(node: exp.Cast, scope: Scope) -> Value:
    value, target, lenient = scope.value(node.this), data_type(node.to), isinstance(node, exp.TryCast)
    if lenient and value.type.kind not in ("TEXT", "NULL", target.kind):
        raise invalid(
            f"Function TRY_CAST cannot be used with arguments of types {value.type} and {target}", 1065, "22023"
        )
    if value.type.kind == "NUMBER" and target.kind.startswith("TIMESTAMP"):
        return times.from_epoch(value, 0, target)
    return cast(value, target, lenient=lenient)


def _arithmetic(node: exp.Binary, scope: Scope) -> Value:
    """A long `a + b + …` is walked in a loop."""
    steps: list[tuple[str, exp.Expr]] = []
    first: exp.Expr = node
    while type(first) in _ARITHMETIC:
        steps.append((_ARITHMETIC[type(first)], first.expression))
        first = first.this
    if isinstance(first, exp.Interval) and steps[-1][0] == "+":
        first, steps[-1] = steps[-1][1], ("+", first)
    value = scope.value(first)
    for operator, second in reversed(steps):
        value = _operate(value, operator, second, scope)
    return value


def _operate(left: Value, operator: str, second: exp.Expr, scope: Scope) -> Value:
    if isinstance(second, exp.Interval) and operator in "+-":
        terms = re.findall(r"([-+]?\d+)\s*([A-Za-z]*)", f"{second.name} {second.text('unit')}")
        for amount, unit in terms:
            left = times.add(unit or "SECOND", numeral(str(int(amount) * int(operator + "1"))), left)
        return left
    right = scope.value(second)
    if left.type.kind == right.type.kind == "DATE" and operator == "-":
        return times.difference("DAY", right, left)
    if left.type.kind == "DATE" and operator in "+-":
        return times.add("DAY", right if operator == "+" else negate(right), left)
    if right.type.kind == "DATE" and operator == "+":
        return times.add("DAY", left, right)
    return calculate(operator, left, right)


def _chain(node: exp.And | exp.Or | exp.DPipe, scope: Scope) -> Value:
    operands = list(node.flatten(unnest=False))
    if isinstance(node, exp.DPipe):
        return functions.concatenate([scope.value(operand) for operand in operands])
    return Value("(" + f" {node.key.upper()} ".join(map(scope.condition, operands)) + ")", BOOLEAN)


def _row(node: exp.Expr, scope: Scope) -> list[Value]:
    return [scope.value(item) for item in (node.expressions if isinstance(node, exp.Tuple) else [node])]


def _tuple(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def _comparison(node: exp.Binary, scope: Scope) -> Value:
    operator, left = _COMPARISONS[type(node)], _row(node.this, scope)
    if isinstance(node.expression, exp.Any | exp.All):
        return _against_query(left, f"{operator} {node.expression.key.upper()}", node.expression.this, scope)
    (first, second) = _aligned([left, _row(node.expression, scope)])
    return Value(f"({first} {operator} {second})", BOOLEAN)


def _aligned(rows: list[list[Value]]) -> list[str]:
    if len({len(row) for row in rows}) > 1:
        raise invalid("Invalid argument types: rows of different lengths are compared", 1044, "42P13")
    return [_tuple(list(row)) for row in zip(*map(comparable, zip(*rows, strict=True)), strict=True)]


def _against_query(left: list[Value], operator: str, query: exp.Expr, scope: Scope) -> Value:
    rows = scope.query(query)
    if len(rows.columns) != len(left):
        raise invalid("Invalid argument types: the subquery has the wrong number of columns", 1044, "42P13")
    mine, theirs = zip(*(comparable(pair) for pair in zip(left, rows.values(), strict=True)), strict=True)
    sources = frozenset[Any]().union(*(column.sources for column in rows.columns))
    return Value(f"({_tuple(list(mine))} {operator} (SELECT {', '.join(theirs)} FROM ({rows.sql})))", BOOLEAN, sources)


def _in(node: exp.In, scope: Scope) -> Value:
    allow_only(node, "this", "expressions", "query")
    left = _row(node.this, scope)
    if query := node.args.get("query"):
        return _against_query(left, "IN", query, scope)
    if not node.expressions:
        raise invalid("syntax error: unexpected ')'.", 1003, "42000")
    first, *others = _aligned([left, *(_row(item, scope) for item in node.expressions)])
    return Value(f"({first} IN ({', '.join(others)}))", BOOLEAN)


def _between(node: exp.Between, scope: Scope) -> Value:
    value, low, high = comparable([scope.value(node.args[key]) for key in ("this", "low", "high")])
    return Value(f"({value} BETWEEN {low} AND {high})", BOOLEAN)


def _is(node: exp.Is, scope: Scope) -> Value:
    if not isinstance(node.expression, exp.Null):
        raise invalid(f"syntax error: unexpected '{text_of(node.expression)}'.", 1003, "42000")
    return Value(f"({scope.value(node.this).sql} IS {'NOT ' * bool(node.args.get('negate'))}NULL)", BOOLEAN)


def _like(node: exp.Expr, scope: Scope) -> Value:
    escape = ""
    if isinstance(node, exp.Escape):
        node, escape = node.this, f" ESCAPE {string(node.expression.name)}"
    subject, patterns, joint = convert(scope.value(node.this), TEXT).sql, node.expression, " OR "
    if isinstance(patterns, exp.Any | exp.All):
        patterns, joint = patterns.this, " AND " if isinstance(patterns, exp.All) else joint
    tests = (f"{subject} {node.key.upper()} {convert(pattern, TEXT).sql}{escape}" for pattern in _row(patterns, scope))
    return Value(f"({'NOT ' * bool(node.args.get('negate'))}({joint.join(tests)}))", BOOLEAN)


def _case(node: exp.Case, scope: Scope) -> Value:
    subject = scope.value(node.this) if node.this else None
    branches = []
    for branch in node.args["ifs"]:
        test = " = ".join(comparable([subject, scope.value(branch.this)])) if subject else scope.condition(branch.this)
        branches.append((test, scope.value(branch.args["true"])))
    return choose(branches, scope.value(node.args["default"]) if node.args.get("default") else NULL_VALUE)


def _collate(node: exp.Collate, scope: Scope) -> Value:
    value = convert(scope.value(node.this), TEXT)
    return Value(collated(value.sql, node.expression.name), replace(value.type, collation=node.expression.name))


def _path(node: exp.JSONExtract, scope: Scope) -> Value:
    document = scope.value(node.this)
    if not is_document(document):
        raise invalid(f"Invalid argument types for function 'GET': ({document.type}, VARCHAR)", 1044, "42P13")
    if not isinstance(node.expression, exp.JSONPath):
        raise unknown(f"the path in {text_of(node)}")
    return documents.descend(document, [step.this for step in node.expression.expressions[1:]])


def _object(node: exp.Struct, scope: Scope) -> Value:
    if len(node.expressions) == 1 and is_star(node.expressions[0]):
        return documents.make_object([(constant(name), value) for name, value in expand(node.expressions[0], scope)])
    if not all(isinstance(pair, exp.PropertyEQ) for pair in node.expressions):
        raise invalid("An object constant takes either one wildcard, or pairs of a key and a value.", 1003, "42000")
    pairs = [(constant(pair.this.name), scope.value(pair.expression)) for pair in node.expressions]
    return documents.make_object(pairs)


_BINDERS: dict[type[exp.Expr], Callable[[Any, Scope], Value]] = {
    exp.Literal: _literal,
    exp.RawString: lambda node, _: constant(node.this),
    exp.HexString: lambda node, _: constant(node.this, types.BINARY),
    exp.Boolean: lambda node, _: constant(str(node.this).lower(), BOOLEAN),
    exp.Null: lambda _node, _: NULL_VALUE,
    exp.Paren: lambda node, scope: scope.value(node.this),
    exp.Neg: lambda node, scope: negate(scope.value(node.this)),
    exp.Not: lambda node, scope: Value(f"(NOT {scope.condition(node.this)})", BOOLEAN),
    exp.Exists: lambda node, scope: Value(f"(EXISTS ({scope.query(node.this).sql}))", BOOLEAN),
    exp.Array: lambda node, scope: documents.make_array([scope.value(item) for item in node.expressions]),
    exp.Bracket: lambda node, scope: documents.element(scope.value(node.this), scope.value(node.expressions[0])),
    exp.In: _in,
    exp.Between: _between,
    exp.Is: _is,
    exp.Case: _case,
    exp.Collate: _collate,
    exp.JSONExtract: _path,
    exp.Struct: _object,
    **dict.fromkeys((exp.Column, exp.Dot), _column),
    **dict.fromkeys((exp.Parameter, exp.Placeholder), _variable),
    **dict.fromkeys((exp.Cast, exp.TryCast), _cast),
    **dict.fromkeys((exp.And, exp.Or, exp.DPipe), _chain),
    **dict.fromkeys((exp.Like, exp.ILike, exp.Escape), _like),
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(_COMPARISONS, _comparison),
}
