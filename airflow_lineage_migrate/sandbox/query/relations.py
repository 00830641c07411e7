"""Binds a FROM clause: its items, their aliases and their joins."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from ..errors import bad_identifier, invalid, unknown
from . import table_functions
from .casts import comparable, unify
from .listings import system_view
from .parser import allow_only, dotted, identifier, text_of
from .pivots import pivot
from .scope import Field, Relation, Scope, relation_of
from .stages import read_stage
from .tables import read, travel
from .values import Value

Render = Callable[[], str]


def bind_from(first: exp.Expr, joins: list[exp.Join], scope: Scope) -> Render:
    """Add the items to the scope, and return what renders the clause."""
    start = len(scope.fields)  # A join in brackets does not reach the items before it.
    parts = [_item(first, scope)[0]]
    parts += [_join(join, scope, start) for join in (*(first.args.get("joins") or []), *joins)]
    return lambda: " ".join(part() for part in parts)


def _is_bracketed_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery) or node.alias or isinstance(node.this, exp.Select):
        return False
    return isinstance(node.this, exp.Table) or bool(node.this.args.get("joins"))


def _item(node: exp.Expr, scope: Scope) -> tuple[Render, Relation | None]:
    if _is_bracketed_join(node):
        inner = bind_from(node.this, [], scope)
        return (lambda: f"({inner()})") if node.this.args.get("joins") else inner, None
    relation = _aliased(_sampled(_relation(node, scope), node, scope), node.args.get("alias"))
    for clause in node.args.get("pivots") or []:
        relation = _aliased(pivot(relation, clause, scope), clause.args.get("alias"))
    scope.add(relation)
    return lambda: relation.render(), relation  # A window may still wrap it.


def _relation(node: exp.Expr, scope: Scope) -> Relation:
    if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
        return replace(relation_of(scope.query(node.this), scope.compiler.alias()), lateral=True)
    if isinstance(node, exp.Subquery | exp.Values):
        inner = node.this if isinstance(node, exp.Subquery) else node
        return relation_of((scope.parent or scope).query(inner), scope.compiler.alias())
    if not isinstance(node, exp.Table | exp.Lateral):
        raise unknown(f"'{text_of(node)[:80]}' in FROM")
    allow_only(node, "this", "db", "catalog", "alias", "joins", "when", "sample", "pivots", "format", "pattern")
    if isinstance(node.this, exp.Anonymous) and node.this.name.upper() == "TABLE":
        return table_functions.bind(node.this.expressions[0], scope)
    if isinstance(node, exp.Lateral):
        return table_functions.bind(node.this, scope)
    if node.name.startswith("@") and not isinstance(node.this, exp.Identifier):
        return read_stage(node.name, scope.compiler, node.text("pattern"))
    if isinstance(node.this, exp.Anonymous):
        raise invalid(f"syntax error: a table function needs TABLE(…): '{node.name}'.", 1003, "42000")
    return _named(node, scope)


def _named(node: exp.Table, scope: Scope) -> Relation:
    name = dotted(node)
    for outer in scope.outward() if len(name) == 1 else ():
        if name[0] in outer.ctes:
            return relation_of(outer.ctes[name[0]], scope.compiler.alias(), name)
    if name == ("DUAL",):
        return relation_of(scope.compiler.rows("SELECT NULL AS COLUMN1"), scope.compiler.alias(), name)
    if view := system_view(name, node, scope):
        return view
    table = scope.context.table(name)
    when = node.args.get("when")
    return read(table, scope.compiler, travel(table, when, scope.compiler) if when else None)


def _sampled(relation: Relation, node: exp.Expr, scope: Scope) -> Relation:
    sample = node.args.get("sample")
    if not sample:
        return relation
    allow_only(sample, "method", "percent", "size")
    rule = (
        f"ORDER BY random() LIMIT {int(sample.text('size'))}"
        if sample.args.get("size")
        else f"WHERE random() * 100 < {float(sample.text('percent'))}"
    )
    return replace(
        relation, render=lambda: f"(SELECT * FROM {relation.render()} {rule}) AS {relation.alias}", cells=None
    )


def _aliased(relation: Relation, alias: exp.TableAlias | None) -> Relation:
    if alias is None:
        return relation
    fields = [replace(f, name=identifier(name)) for f, name in zip(relation.fields, alias.columns, strict=False)]
    name = (identifier(alias.this),) if alias.this else ()
    return replace(relation, name=name, fields=fields + relation.fields[len(fields) :])


def _join(join: exp.Join, scope: Scope, start: int) -> Render:
    allow_only(join, "this", "on", "side", "kind", "using", "method", "match_condition")
    if join.kind not in ("", "INNER", "OUTER", "CROSS") or join.method not in ("", "NATURAL", "ASOF"):
        raise unknown(f"{join.method or join.kind} JOIN")
    left = scope.fields[start:]
    render, relation = _item(join.this, scope)
    right = scope.fields[start + len(left) :]
    shared = [identifier(name) for name in join.args.get("using") or []]
    if join.method == "NATURAL":
        shared = [f.name for f in left if not f.hidden and any(other.name == f.name for other in right)]
    if shared:
        condition, fields = _merge_columns(shared, (left, right), join.side, scope)
        scope.fields = scope.fields[:start] + fields
    else:
        condition = scope.condition(join.args["on"]) if join.args.get("on") else "true"
    side = "LEFT" if relation and relation.outer else join.side
    if nearest := join.args.get("match_condition"):
        side, condition = "ASOF LEFT", f"{scope.condition(nearest)} AND {condition}"
    lateral = "LATERAL " if relation and relation.lateral else ""
    nested = [_join(inner, scope, start) for inner in join.this.args.get("joins") or []]
    return lambda: " ".join([f"{side} JOIN {lateral}{render()} ON {condition}", *(part() for part in nested)])


def _merge_columns(
    names: list[str], sides: tuple[list[Field], list[Field]], side: str, scope: Scope
) -> tuple[str, list[Field]]:
    """The condition and the columns of a join with USING: each pair becomes one column, at the front."""
    merged, tests, others = [], [], sides[0] + sides[1]
    for name in names:
        pair = [next((field for field in fields if field.name == name), None) for fields in sides]
        if pair[0] is None or pair[1] is None:
            raise bad_identifier(name)
        a, b = unify([scope.use(pair[0]), scope.use(pair[1])])
        tests.append(" = ".join(comparable([a, b])))
        both = Value(f"coalesce({a.sql}, {b.sql})", a.type, a.sources | b.sources)
        merged.append(Field(name, {"FULL": both, "RIGHT": pair[1].value}.get(side, pair[0].value)))
        others = [field for field in others if field not in pair]
    return " AND ".join(tests), merged + others
