"""DROP and UNDROP."""

from __future__ import annotations

from ..catalog import Entity, Share
from ..context import Context
from ..errors import Refusal, exists, invalid, missing
from ..kinds import POLICY_KINDS
from ..lexer import spell
from ..metadata.references import policies
from ..results import Result, status
from .creation import discard, place
from .statement import Handler, Statement


def _drop(statement: Statement) -> Result:
    words, context = statement.words, statement.context
    words.expect("DROP")
    statement.is_a("DROP")
    entity = statement.existing(statement.kind())
    words.accept("CASCADE", "RESTRICT")
    words.finish()
    if entity is None:
        return status("Drop statement executed successfully (already dropped).")
    (context.require if entity.share and entity.kind == "DATABASE" else context.require_change)("OWNERSHIP", entity)
    _check_unused(entity, context)
    discard(entity, context)
    statement.note_ddl(entity, "DROP")
    session = context.session
    if entity.kind == "DATABASE" and session.database == entity.name:
        session.database = session.schema = None
    elif entity.kind == "SCHEMA" and (session.database, session.schema) == entity.path:
        session.schema = "PUBLIC" if entity.ancestry[1].child("SCHEMA", "PUBLIC") else None
    return status(f"{entity.name} successfully dropped.")


def _check_unused(entity: Entity, context: Context) -> None:
    if entity.kind in POLICY_KINDS:
        holders = (holder for kind in ("TABLE", "TAG") for holder in context.account.descendants(kind))
        if any(policy is entity for holder in holders for policy, _ in policies(holder)):
            raise invalid(
                f"Policy {entity.name} cannot be dropped as it is associated with one or more entities.", 3531
            )
    for share in context.account.members("SHARE") if entity.kind == "DATABASE" else []:
        if isinstance(share, Share) and share.database is entity:
            raise Refusal(
                f"Database '{entity.name}' cannot be dropped. It is still shared by '{share.name}'.", 3032, "0A000"
            )


def _undrop(statement: Statement) -> Result:
    words, context = statement.words, statement.context
    words.expect("UNDROP")
    statement.is_a("RESTORE")
    kind, name = words.expect("TABLE", "SCHEMA", "DATABASE", "DYNAMIC TABLE", "TAG"), words.name()
    words.finish()
    container = context.container(kind, name)
    if container.child(kind, name[-1]):
        raise exists(name[-1])
    dropped = container.recycle_bin.get((kind, name[-1]))
    if not dropped or not dropped[-1].retention_days or not context.may("OWNERSHIP", dropped[-1]):
        raise missing(kind, spell(*name))
    entity = dropped.pop()
    entity.dropped = 0
    entity.grants = {grant: since for grant, since in entity.grants.items() if isinstance(grant[1], str)}
    place(entity, container, context)
    statement.note_ddl(entity, "UNDROP")
    return status(f"{kind.capitalize()} {entity.name} successfully restored.")


HANDLERS: dict[str, Handler] = {"DROP": _drop, "UNDROP": _undrop}
