"""Binds a function call. A name that is neither listed here nor defined by the user is refused."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from ...errors import invalid, unknown
from ...lexer import spell
from ..parser import allow_only, dotted, text_of
from ..projection import order_key
from ..scope import Scope
from ..values import Value
from . import aggregates, conditions, conversions, defined, documents, numbers, system, texts, times
from .calls import Call, Function
from .texts import concatenate

__all__ = ["bind", "concatenate"]

_MODULES = (conditions, conversions, documents, numbers, system, texts, times)
_SCALARS: dict[str, Function] = {
    name: function for module in _MODULES for names, function in module.FUNCTIONS.items() for name in names.split()
}
_AGGREGATES = {name: function for names, function in aggregates.FUNCTIONS.items() for name in names.split()}
# The calls that have a syntax of their own, with the order of their arguments.
_SPECIAL: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.CurrentDate: ("CURRENT_DATE",),
    exp.CurrentTime: ("CURRENT_TIME",),
    exp.Localtime: ("CURRENT_TIME",),
    exp.CurrentTimestamp: ("CURRENT_TIMESTAMP",),
    exp.CurrentUser: ("CURRENT_USER",),
    exp.CurrentRole: ("CURRENT_ROLE",),
    exp.Extract: ("DATE_PART", "this", "expression"),
    exp.StrPosition: ("POSITION", "substr", "this", "position"),
    exp.RegexpLike: ("REGEXP_LIKE", "this", "expression"),
}


def bind(node: exp.Expr, scope: Scope) -> Value:
    call = _call(node, scope)
    if function := _AGGREGATES.get(call.name):
        return function(call)
    if call.over or call.order or call.distinct:
        raise unknown(f"{call.name} as an aggregate or window function")
    if function := _SCALARS.get(call.name):
        return function(call)
    if value := defined.inline(dotted(node), call):
        return value
    raise invalid(f"Unknown function {call.name}.", 2139)


def _call(node: exp.Expr, scope: Scope) -> Call:
    if isinstance(node, exp.Window):
        return replace(_call(node.this, scope), over=_window(node, scope))
    if isinstance(node, exp.WithinGroup):
        return replace(_call(node.this, scope), order=node.expression.expressions)
    if isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
        return replace(_call(node.this, scope), ignore_nulls=isinstance(node, exp.IgnoreNulls))
    if special := _SPECIAL.get(type(node)):
        return Call(special[0], [node.args[key] for key in special[1:] if node.args.get(key)], scope)
    inner = node.expression if isinstance(node, exp.Dot) else node
    if not isinstance(inner, exp.Anonymous):
        raise unknown(f"the expression '{text_of(node)[:80]}'")
    name = ".".join(dotted(node)) if inner is node and isinstance(node.this, str) else spell(*dotted(node))
    if inner.expressions and isinstance(inner.expressions[0], exp.Distinct):
        return Call(name, [*inner.expressions[0].expressions, *inner.expressions[1:]], scope, distinct=True)
    return Call(name, inner.expressions, scope)


def _window(node: exp.Window, scope: Scope) -> str:
    allow_only(node, "this", "partition_by", "order", "spec", "over")
    parts = []
    if keys := node.args.get("partition_by"):
        parts.append("PARTITION BY " + ", ".join(scope.value(key).sql for key in keys))
    if order := node.args.get("order"):
        parts.append("ORDER BY " + ", ".join(order_key(key, _window_key(key.this, scope)) for key in order.expressions))
    if spec := node.args.get("spec"):
        start, end = (_bound(spec, edge) for edge in ("start", "end"))
        parts.append(f"{spec.text('kind').upper() or spec.args['kind']} BETWEEN {start} AND {end}")
    return f" OVER ({' '.join(parts)})"


def _window_key(node: exp.Expr, scope: Scope) -> Value:
    is_random = any(call.name.upper() in ("RANDOM", "UUID_STRING") for call in node.find_all(exp.Anonymous))
    return scope.noise() if is_random and not node.find(exp.Column) else scope.value(node)


def _bound(spec: exp.Expr, edge: str) -> str:
    bound = spec.args.get(edge) or "CURRENT ROW"
    if not isinstance(bound, str | exp.Literal | exp.Interval):
        raise unknown("a computed window frame")
    return f"{bound if isinstance(bound, str) else bound.sql('duckdb')} {spec.args.get(edge + '_side') or ''}"
