"""What queries and function calls have in common: `*`, and the keys of an ORDER BY."""

from __future__ import annotations

from sqlglot import exp

from ..errors import bad_identifier, invalid
from ..lexer import spell
from ..results import like
from .casts import sort_key
from .parser import dotted, identifier
from .scope import Scope
from .values import Value


def is_star(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column) and isinstance(node.this, exp.Star))


def expand(node: exp.Expr, scope: Scope) -> list[tuple[str, Value]]:
    """The columns of `*` or `t.*`, after ILIKE, EXCLUDE, REPLACE and RENAME."""
    star, qualifier = (node, ()) if isinstance(node, exp.Star) else (node.this, dotted(node))
    fields = [field for field in scope.fields_of(qualifier) if not field.hidden]
    if not fields:
        raise invalid(f"Object '{spell(*qualifier) or '*'}' does not exist or not authorized.", 2003, "42S02")
    excluded = [identifier(column) for column in star.args.get("except_") or []]
    replaced = {identifier(item.args["alias"]): item.this for item in star.args.get("replace") or []}
    renamed = {identifier(item.this): identifier(item.args["alias"]) for item in star.args.get("rename") or []}
    for name in {*excluded, *replaced, *renamed} - {field.name for field in fields}:
        raise bad_identifier(name)
    pattern = like(star.args["ilike"].name if star.args.get("ilike") else "%")
    return [
        (renamed.get(f.name, f.name), scope.value(replaced[f.name]) if f.name in replaced else scope.use(f))
        for f in fields
        if f.name not in excluded and pattern.fullmatch(f.name)
    ]


def order_key(ordered: exp.Expr, value: Value | int) -> str:
    """One key of an ORDER BY. A VARIANT sorts as a number where it is one."""
    direction = " DESC" if ordered.args.get("desc") else " ASC"
    direction += " NULLS FIRST" if ordered.args.get("nulls_first") else " NULLS LAST"
    if isinstance(value, int):
        return f"{value}{direction}"
    keys = [f"TRY_CAST({value.sql} AS DOUBLE)"] * (value.type.kind == "VARIANT") + [sort_key(value)]
    return ", ".join(f"CAST({key} AS VARCHAR){direction}" if value.constant else key + direction for key in keys)
