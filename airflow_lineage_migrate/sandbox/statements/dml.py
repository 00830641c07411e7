"""Queries, UPDATE, DELETE, MERGE and TRUNCATE."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlglot import exp

from ..catalog import Column, Table
from ..errors import Refusal, syntax, unknown
from ..query.casts import assign
from ..query.parser import allow_only, dotted, identifier
from ..query.relations import Render, bind_from
from ..query.scope import Scope
from ..query.tables import read
from ..query.values import Value
from ..results import Result, counts, status
from .inserts import assignments, column_named, insert, target_table, value_or_default
from .statement import Handler, Statement
from .writing import Writer, writing

_PRIVILEGES = {"inserted": "INSERT", "updated": "UPDATE", "deleted": "DELETE"}


@dataclass
class _Target:
    table: Table
    scope: Scope
    sql: str
    row_id: str


@dataclass
class _Action:
    verb: str
    condition: str
    values: dict[Column, Value] = field(default_factory=dict)


def _query(statement: Statement) -> Result:
    rows = statement.compiler.rows(statement.words.sql)
    statement.is_a("SELECT")
    return statement.compiler.fetch(rows)


def _parsed(statement: Statement, kind: type[exp.Expr], *clauses: str) -> exp.Expr:
    node = statement.compiler.parse(statement.words.sql)
    if not isinstance(node, kind):
        raise statement.words.unexpected()
    allow_only(node, "this", *clauses)
    statement.is_a(node.key.upper())
    return node


def _target(node: exp.Expr, privilege: str, writer: Writer) -> _Target:
    table = target_table(dotted(node), privilege, writer.context)
    writer.lock(table)
    relation = read(table, writer.compiler, to_write=True)
    if alias := node.args.get("alias"):
        relation.name = (identifier(alias.this),)
    scope = writer.compiler.scope().child()
    scope.add(relation)
    return _Target(table, scope, relation.render(), relation.fields[-1].value.sql)


def _joined(target: _Target, others: list[exp.Expr], node: exp.Expr) -> tuple[list[Render], str]:
    renders = [bind_from(other, [], target.scope) for other in others]
    return renders, target.scope.condition(node.args["where"].this) if node.args.get("where") else "true"


def _set(pairs: list[exp.Expr], target: _Target, writer: Writer) -> dict[Column, Value]:
    if not all(isinstance(pair, exp.EQ) and isinstance(pair.this, exp.Column) for pair in pairs):
        raise unknown("a SET that is not column = value")
    columns = [column_named(target.table, identifier(pair.this)) for pair in pairs]
    return {
        c: value_or_default(p.expression, target.table, c, target.scope, writer)
        for c, p in zip(columns, pairs, strict=True)
    }


def _apply(actions: list[_Action], source: str, target: _Target, writer: Writer, strict: bool) -> dict[str, int]:
    """For each row of `source`, which ends in a WHERE, the first action whose condition holds."""
    table, alias = target.table, target.row_id.partition(".")[0]

    def row(action: _Action) -> list[str]:
        if action.verb == "inserted":
            return writer.new_row(table, action.values)
        return [assign(action.values[c], c) if c in action.values else f"{alias}.{c.slot}" for c in table.stored]

    def first(results: Iterable[str]) -> str:
        return (
            "CASE "
            + " ".join(f"WHEN {a.condition} THEN {sql}" for a, sql in zip(actions, results, strict=True))
            + " END"
        )

    columns = zip(table.stored, zip(*map(row, actions), strict=True), strict=True)
    items = ", ".join(f"{first(results)} AS {column.slot}" for column, results in columns)
    verb = first(f"'{action.verb}'" for action in actions)
    select = f"SELECT {target.row_id} AS row_id, {verb} AS verb, {items} FROM {source} AND {verb} IS NOT NULL"
    with writer.context.staged(select) as staged:
        tally = writer.context.run(f"SELECT verb, count(*), count(DISTINCT row_id) FROM {staged} GROUP BY verb")
        repeated = sum(rows - distinct for done, rows, distinct in tally if done == "updated")
        if repeated and strict:
            raise Refusal("Duplicate row detected during DML action", 100090, "42P18")
        if tally:
            writer.revise(table, staged)
    changed = {action.verb: 0 for action in actions} | {done: distinct or rows for done, rows, distinct in tally}
    writer.touch(table, 0)
    for action in actions:
        writer.trace(table, {column: value.sources for column, value in action.values.items()}, changed[action.verb])
    return changed


def _update(statement: Statement) -> Result:
    node = _parsed(statement, exp.Update, "expressions", "from_", "where")
    with writing(statement.compiler) as writer:
        target = _target(node.this, "UPDATE", writer)
        renders, condition = _joined(target, [node.args["from_"].this] if node.args.get("from_") else [], node)
        action = _Action("updated", "true", _set(node.expressions, target, writer))
        source = ", ".join([target.sql, *(render() for render in renders)]) + f" WHERE {condition}"
        changed = _apply(
            [action], source, target, writer, writer.context.query.settings["ERROR_ON_NONDETERMINISTIC_UPDATE"]
        )
    return counts({"number of rows updated": changed["updated"], "number of multi-joined rows updated": 0}, **changed)


def _delete(statement: Statement) -> Result:
    node = _parsed(statement, exp.Delete, "using", "where")
    with writing(statement.compiler) as writer:
        target = _target(node.this, "DELETE", writer)
        renders, condition = _joined(target, node.args.get("using") or [], node)
        source = ", ".join([target.sql, *(render() for render in renders)])
        chosen = f"row_id IN (SELECT {target.row_id} FROM {source} WHERE {condition})"
        deleted = writer.remove(
            target.table, chosen if node.args.get("where") or renders or target.table.row_guard else "true"
        )
    return counts({"number of rows deleted": deleted}, deleted=deleted)


def _merge(statement: Statement) -> Result:
    node = _parsed(statement, exp.Merge, "using", "on", "whens")
    with writing(statement.compiler) as writer:
        target = _target(node.this, "SELECT", writer)
        render = bind_from(node.args["using"], [], target.scope)
        condition = target.scope.condition(node.args["on"])
        actions = [_merge_action(when, target, writer) for when in node.args["whens"].expressions]
        for action in actions:
            writer.context.require(_PRIVILEGES[action.verb], target.table)
        source = f"{render()} LEFT JOIN {target.sql} ON {condition} WHERE true"
        changed = _apply(
            actions, source, target, writer, writer.context.query.settings["ERROR_ON_NONDETERMINISTIC_MERGE"]
        )
    shown = {f"number of rows {verb}": changed[verb] for verb in ("inserted", "updated", "deleted") if verb in changed}
    return counts(shown, **changed)


def _merge_action(when: exp.Expr, target: _Target, writer: Writer) -> _Action:
    allow_only(when, "matched", "condition", "then")
    scope, then = target.scope, when.args["then"]
    if not when.args["matched"]:  # A bare name means the source's column.
        scope = target.scope.child()
        for relation in target.scope.relations[1:]:
            scope.add(relation)
    condition = f"{target.row_id} IS {'NOT ' * when.args['matched']}NULL"
    if extra := when.args.get("condition"):
        condition += f" AND {scope.condition(extra)}"
    if isinstance(then.this, exp.Star) or any(isinstance(item, exp.Star) for item in then.expressions):
        return _Action("updated" if when.args["matched"] else "inserted", condition, _by_name(target))
    if isinstance(then, exp.Insert) and not when.args["matched"] and isinstance(then.expression, exp.Tuple):
        columns = assignments(
            target.table, then.this.expressions if then.this else [], len(then.expression.expressions)
        )
        pairs = zip(columns, then.expression.expressions, strict=True)
        return _Action(
            "inserted", condition, {c: value_or_default(n, target.table, c, scope, writer) for c, n in pairs}
        )
    if isinstance(then, exp.Update) and when.args["matched"]:
        return _Action("updated", condition, _set(then.expressions, target, writer))
    if then.name.upper() == "DELETE" and when.args["matched"]:
        return _Action("deleted", condition)
    raise syntax("unexpected action in MERGE.")


def _by_name(target: _Target) -> dict[Column, Value]:
    """ALL BY NAME."""
    offered = [f for relation in target.scope.relations[1:] for f in relation.fields if not f.hidden]
    assignments(target.table, [], len(offered))
    return {column_named(target.table, f.name): target.scope.use(f) for f in offered}


def _truncate(statement: Statement) -> Result:
    words, context = statement.words, statement.context
    words.expect("TRUNCATE TABLE", "TRUNCATE")
    statement.is_a("TRUNCATE_TABLE")
    optional, name = words.accept("IF EXISTS"), words.name()
    words.finish()
    if optional and context.lookup("TABLE", name) is None:
        return status()
    table = target_table(name, "TRUNCATE", context)
    with writing(statement.compiler) as writer:
        writer.lock(table)
        deleted = writer.remove(table)
        writer.transaction.on_commit.append(table.loaded_files.clear)
        if context.options.truncate_removes_edges:
            writer.forget_edges(table)
    return Result(status().columns, status().rows, {"deleted": deleted})


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("SELECT", "WITH", "("), _query),
    "INSERT": insert,
    "UPDATE": _update,
    "DELETE": _delete,
    "MERGE": _merge,
    "TRUNCATE": _truncate,
}
