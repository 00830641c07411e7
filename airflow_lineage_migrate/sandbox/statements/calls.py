"""CALL, EXECUTE IMMEDIATE, EXECUTE TASK and anonymous blocks."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .. import datatypes as types
from ..catalog import Entity
from ..errors import Refusal, invalid
from ..lexer import spell, split
from ..metadata import tasks
from ..query.functions.defined import arguments_of, resolve
from ..query.values import constant
from ..results import Result, status
from ..sessions import Session
from ..words import Words, parse_name
from .scripting import run_block
from .statement import Handler, Statement

_DEEPEST_CALL = 32


def _call(statement: Statement) -> Result:
    words, context, compiler = statement.words, statement.context, statement.compiler
    words.expect("CALL")
    statement.is_a("CALL")
    if words.peek().key.startswith("SYSTEM$"):
        label = words.peek().key
        return compiler.fetch(compiler.rows(f"SELECT {words.rest()} AS {label}"))
    name = words.name()
    given = arguments_of(compiler.parse(f"f{words.rest()}").expressions, compiler.scope())
    if (found := resolve("PROCEDURE", name, given, compiler)) is None:
        raise invalid(f"Unknown user-defined function {spell(*name)}", 2141)
    if len(context.organization.queries_of(context.session)) > _DEEPEST_CALL:
        raise Refusal("Procedures are nested too deeply.", 100132, "P0000")
    procedure, arguments = found
    inner = replace(context, procedure=context.query.id, binds={n: compiler.evaluate(v) for n, v in arguments})
    if not procedure.as_caller:
        inner = replace(inner, role=procedure.owner, database=procedure.path[0], schema=procedure.path[1], pinned=True)
    try:
        result = run_block(Statement(inner, Words(procedure.text), statement.run_child), procedure.name)
    finally:
        left_open = context.session.transaction and context.session.transaction.scope == context.query.id
        if left_open:
            context.organization.end_transaction(context.session, commit=False)
    if left_open:
        raise Refusal(
            "Scoped transaction started in stored procedure is incomplete and it was rolled back.", 90232, "25000"
        )
    if isinstance(procedure.returns, list):
        return result
    returned = compiler.evaluate(constant(result.rows[0][0], result.columns[0][1]), procedure.returns)
    return Result([(procedure.name, procedure.returns)], [[returned.cell]])


def _block(statement: Statement) -> Result:
    statement.is_a("CALL")
    return run_block(statement, "anonymous block")


def _execute(statement: Statement) -> Result:
    words, context, compiler = statement.words, statement.context, statement.compiler
    if words.expect("EXECUTE IMMEDIATE", "EXECUTE TASK") == "EXECUTE TASK":
        statement.is_a("EXECUTE_TASK")
        task = statement.entity("TASK")
        words.finish()
        context.require("OPERATE", task)
        _run_task(task, statement)
        return status(f"Task {task.name} is scheduled to run immediately.")
    statement.is_a("CALL")
    variables = [(name, constant(*value)) for name, value in context.binds.items()]
    text = compiler.evaluate(compiler.expression(words.until("USING"), variables), types.TEXT).cell or ""
    using = words.bracketed(words.identifier) if words.accept("USING") else []
    words.finish()
    statements = split(text)
    if len(statements) != 1:
        raise Refusal(
            f"Actual statement count {len(statements)} did not match the desired statement count 1.", 8, "0A000"
        )
    binds = {str(n): context.variable(f":{name}") for n, name in enumerate(using, 1)}
    return statement.run_child(replace(context, binds=binds), statements[0], None)


def _run_task(task: Entity, statement: Statement) -> None:
    """At once, in a session of its own, and then the started tasks that follow it. Its failure is not the caller's."""
    context, settings = statement.context, task.properties
    warehouse = parse_name(settings["WAREHOUSE"])[0] if "WAREHOUSE" in settings else context.query.warehouse
    session = Session(
        context.account, "SYSTEM", task.owner, warehouse=warehouse, database=task.path[0], schema=task.path[1]
    )
    session.settings = tasks.settings(task, context)
    inner = statement.compiler.within(context.inside(task))
    with suppress(Refusal):
        try:
            if inner.evaluate(inner.expression(settings.get("WHEN", "TRUE"))).cell != "true":
                return
            context.query.reads.clear()
            statement.run_child(context, task.text, session)
        finally:
            context.organization.end_session(session)
        for follower in task.ancestry[2].members("TASK"):
            if task in follower.properties.get("AFTER", []) and follower.properties.get("STATE") == "started":
                _run_task(follower, statement)


HANDLERS: dict[str, Handler] = {"CALL": _call, "DECLARE": _block, "EXECUTE": _execute}
