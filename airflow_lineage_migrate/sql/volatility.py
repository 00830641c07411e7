"""Expressions that give another value each time they run."""

from __future__ import annotations

from typing import Literal

from sqlglot import exp

from airflow_lineage_migrate.names import Name

Volatility = Literal["clock", "random", "sequence", "user"]

_BY_NAME: dict[str, Volatility] = {
    **dict.fromkeys(("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_DATETIME", "GETDATE"), "clock"),
    **dict.fromkeys(("LOCALTIME", "LOCALTIMESTAMP", "SYSDATE", "SYSTIMESTAMP"), "clock"),
    **dict.fromkeys(("RAND", "RANDOM", "UUID", "UUID_STRING"), "random"),
    "GETNEXTVAL": "sequence",
}


def volatility_of(node: exp.Expr) -> Volatility | None:
    """Of the node itself, not of what lies inside it."""
    if isinstance(node, exp.Column):
        is_keyword = not node.table and not node.this.args.get("quoted") and node.name.upper().startswith("LOCALTIME")
        if node.table and node.name.upper() == "NEXTVAL":
            return "sequence"
        return _BY_NAME.get(node.name.upper()) if is_keyword else None
    if not isinstance(node, exp.Func):
        return None
    name = node.name.upper() if isinstance(node, exp.Anonymous) else node.sql_name()
    is_hash = name.startswith("UUID") and any(node.iter_expressions()) and not isinstance(node, exp.Rand)
    return None if is_hash else _BY_NAME.get(name)  # UUID_STRING(namespace, name) is a hash of its arguments.


def is_hash(node: exp.Expr) -> bool:
    """A hash of the clock is how some jobs make keys."""
    name = node.name.upper() if isinstance(node, exp.Anonymous) else node.key.upper()
    return isinstance(node, exp.Func) and name.startswith(("MD5", "SHA", "HASH"))


def called_name(node: exp.Expr) -> Name | None:
    """The function in `DB.SCHEMA.F(…)`."""
    if not (isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func) and isinstance(node.this, exp.Dot)):
        return None
    return Name(node.this.this.name, node.this.expression.name, node.expression.name)
