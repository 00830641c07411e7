"""SHOW: reads the statement's filters and applies them to a listing."""

from __future__ import annotations

from dataclasses import replace

from ..catalog import Entity
from ..errors import Refusal, invalid, unknown
from ..kinds import KINDS
from ..metadata import shown, shown_grants
from ..results import Record, Result, like, listing
from .statement import Handler, Statement

MOST_ROWS = 10_000
# These fail past the limit. The rest are cut short, except SHOW GRANTS, which has no documented limit.
_NEVER_CUT = ("TABLES", "OBJECTS", "VIEWS", "SCHEMAS", "DATABASES", "COLUMNS", "STREAMS")
_TERSE = "created_on:ltz name kind database_name schema_name"


def _show(statement: Statement) -> Result:
    words, context = statement.words, statement.context
    words.expect("SHOW")
    statement.is_a("SHOW")
    if words.at("GRANTS", "FUTURE GRANTS", "INHERITED GRANTS"):
        return _grants(statement)
    terse = words.accept("TERSE")
    if (what := words.accept(*shown.LISTINGS)) is None:
        raise unknown(f"SHOW {words.peek().key}")
    pattern = like(words.string()) if words.accept("LIKE") else None
    container = _container(statement, what)
    prefix = words.string() if words.accept("STARTS WITH") else ""
    limit = words.integer() if words.accept("LIMIT") else None
    after = words.string() if limit is not None and words.accept("FROM") else None
    words.finish()
    spec, records = shown.LISTINGS[what]

    def chosen(record: Record) -> bool:
        name = str(record.get("key") or record.get("name") or record.get("column_name"))
        return (
            (not pattern or bool(pattern.fullmatch(name)))
            and name.startswith(prefix)
            and (after is None or name > after)
        )

    found = list(filter(chosen, records(context, container)))[:limit]
    if (limit or 0) > MOST_ROWS or (len(found) > MOST_ROWS and (what in _NEVER_CUT or context.options.long_show_fails)):
        raise _too_many_rows()
    return listing(_TERSE if terse and " name " in spec else spec, found[:MOST_ROWS])


def _too_many_rows() -> Refusal:
    message = f"The result set size exceeded the max number of rows({MOST_ROWS}) supported for SHOW statements."
    return Refusal(message, 90153, "22000")


def _container(statement: Statement, what: str) -> Entity:
    words, context = statement.words, statement.context
    if what == "PARAMETERS" and (words.accept("IN SESSION", "FOR SESSION") or words.done):
        return Entity("SESSION", "")
    if words.accept("IN", "FOR"):
        kind = words.accept(
            "ACCOUNT", "USER", "DATABASE", "SCHEMA", "TABLE", "VIEW", *["TASK"] * (what == "PARAMETERS")
        )
        if kind == "ACCOUNT":
            return context.account
        if kind and (words.done or words.at("STARTS WITH", "LIMIT")):
            return context.find(kind, ((context.database if kind == "DATABASE" else context.schema) or "",))
        default = "DATABASE" if what == "SCHEMAS" else "TABLE" if what.endswith(("COLUMNS", "KEYS")) else "SCHEMA"
        if (kind := kind or default) not in ("DATABASE", "SCHEMA"):
            return statement.entity(kind)
        if container := context.lookup(kind, context.read_name(kind, words)):
            return container
        raise invalid("Object does not exist, or operation cannot be performed.", 2043, "02000")
    return context.lookup("DATABASE", (context.database or "",)) or context.account


def _grants(statement: Statement) -> Result:
    words, context = statement.words, statement.context
    if words.accept("INHERITED GRANTS IN"):
        kind = words.expect("ACCOUNT", "DATABASE", "SCHEMA")
        result = shown_grants.inherited(context.account if kind == "ACCOUNT" else statement.entity(kind), context)
    elif words.expect("GRANTS", "FUTURE GRANTS") != "GRANTS":
        words.expect("TO", "IN")
        result = shown_grants.future(statement.entity(statement.kind()), context)
    elif words.done:
        result = shown_grants.to(context.find("USER", (context.session.user,)), context)
    elif words.accept("ON ACCOUNT"):
        result = shown_grants.on(context.account, context)
    else:
        show = {"ON": shown_grants.on, "TO": shown_grants.to, "OF": shown_grants.of}[words.expect("ON", "TO", "OF")]
        kind = (words.accept(*KINDS) or "TABLE") if show is shown_grants.on else statement.kind()  # dbt gives none.
        result = show(statement.entity(kind), context)
    if words.accept("LIMIT"):
        result = replace(result, rows=result.rows[: words.integer()])
    words.finish()
    if len(result.rows) > MOST_ROWS and context.options.long_show_fails:
        raise _too_many_rows()
    return result


HANDLERS: dict[str, Handler] = {"SHOW": _show}
