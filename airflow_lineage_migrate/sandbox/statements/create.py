"""CREATE, for every kind of object but tables and views."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .. import datatypes as types
from ..catalog import Column, Entity, Routine, Sequence, Share, Stage, Stream, Table, Tag
from ..datatypes import DataType, read_type
from ..errors import Refusal, invalid, unknown
from ..kinds import POLICY_KINDS
from ..query.casts import convert
from ..query.scope import Tracked
from ..query.tables import followed, travel
from ..query.values import Value, typed
from ..results import Result
from ..storage import Snapshot
from . import shares, tables, tasks
from .columns import read_sequence_options, read_tag
from .creation import Creation, information_schema
from .statement import Handler, Statement

CONTAINER_PROPERTIES = (
    "COMMENT",
    "DATA_RETENTION_TIME_IN_DAYS",
    "MAX_DATA_EXTENSION_TIME_IN_DAYS",
    "DEFAULT_DDL_COLLATION",
)
_ROUTINE_FLAGS = ("NOT NULL", "NULL", "CALLED ON NULL INPUT", "VOLATILE", "IMMUTABLE", "MEMOIZABLE", "STRICT")
_CLONED_KINDS = ("SCHEMA", "SEQUENCE", "TABLE", "FUNCTION", "PROCEDURE", "TAG", "FILE FORMAT", *POLICY_KINDS)


def _create(statement: Statement) -> Result:
    statement.is_a("CREATE")
    creation = Creation.read(statement)
    if creation.kind in ("SEQUENCE", "STREAM", "TASK", "ROLE", "USER"):
        statement.is_a(f"CREATE_{creation.kind}")
    if creation.kind not in _CREATORS:
        raise unknown(f"CREATE {creation.kind}")
    return _CREATORS[creation.kind](creation)


def _finish(creation: Creation, entity: Entity, known: tuple[str, ...] | None = ("COMMENT",)) -> Result:
    _read_options(creation.statement, entity, known)
    creation.statement.words.finish()
    return creation.install(entity)


def _read_options(statement: Statement, entity: Entity, known: tuple[str, ...] | None) -> None:
    words = statement.words
    while words.at_property() or words.at("WITH", "TAG"):
        if words.accept("WITH TAG", "TAG"):
            entity.tags |= dict(words.bracketed(lambda: read_tag(statement)))
        elif entity.kind == "SCHEMA" and words.accept("WITH MANAGED ACCESS"):
            entity.managed = True
        elif not words.accept("WITH"):
            entity.properties |= words.properties(known)


def _container(creation: Creation) -> Result:
    statement, words, context = creation.statement, creation.statement.words, creation.statement.context
    entity = Entity(**creation.attributes())
    if creation.kind == "DATABASE" and words.accept("FROM SHARE"):
        if result := creation.settled(privilege="IMPORT SHARE") or creation.settled():
            return result
        entity.share = shares.inbound(statement, creation.occupant(creation.name))
    elif result := creation.settled():
        return result
    elif words.accept("CLONE"):
        source = statement.entity(creation.kind)
        tables.check_clonable(source, entity)
        twins = dict(_clone_members(source, entity, statement, tables.read_moment(statement)))
        _restart_streams(twins, statement)
    elif creation.kind == "DATABASE":
        context.account.everything.append(
            entity.attach(Entity("SCHEMA", "PUBLIC", owner=entity.owner, transient=entity.transient))
        )
    if creation.kind == "DATABASE":
        entity.attach(information_schema())
    result = _finish(creation, entity, CONTAINER_PROPERTIES)
    if not context.pinned:  # Creating a database or schema also makes it the current one.
        public = "PUBLIC" if entity.child("SCHEMA", "PUBLIC") else None
        context.session.database, context.session.schema = (*entity.path, public)[:2]
    return result


def _clone_members(source: Entity, clone: Entity, statement: Statement, moment: Any) -> Iterator[tuple[Entity, Entity]]:
    for member in (member for kind in _CLONED_KINDS for member in source.members(kind) if member.owner):
        twin = clone.attach(tables.copy_of(member, clone))
        statement.context.account.everything.append(twin)
        if isinstance(member, Table) and isinstance(twin, Table):
            if member.heap:
                snapshot = travel(member, moment, statement.compiler) if moment else None
                tables.clone_table(member, twin, statement, snapshot)
            else:
                tables.copy_structure(member, twin)
        yield member, twin
        yield from _clone_members(member, twin, statement, moment)


def _restart_streams(twins: dict[Entity, Entity], statement: Statement) -> None:
    """A cloned stream follows its table's clone, and has none of the unconsumed records."""
    for stream in (each for each in twins.values() if isinstance(each, Stream)):
        if stream.table and isinstance(table := twins.get(stream.table), Table):
            stream.table = table
        stream.bases = [twins.get(base, base) for base in stream.bases]
        stream.offset = statement.context.store.snapshot()


def _sequence(creation: Creation) -> Result:
    sequence = Sequence(**creation.attributes())
    read_sequence_options(creation.statement.words, sequence)
    return _finish(creation, sequence)


def _routine(creation: Creation) -> Result:
    statement, words = creation.statement, creation.statement.words
    routine = Routine(**creation.attributes())

    def parameter() -> tuple[str, DataType]:
        name, datatype = words.identifier(), read_type(words)
        if words.accept("DEFAULT"):
            routine.defaults[name] = words.until(",")
        return name, datatype

    is_policy = creation.kind in POLICY_KINDS and words.expect("AS")
    routine.parameters = words.bracketed(parameter)
    creation.copy_grants = bool(words.accept("COPY GRANTS"))
    words.expect("RETURNS")
    routine.returns = words.bracketed(parameter) if words.accept("TABLE") else read_type(words)
    if is_policy:
        words.expect("->")
        routine.text = words.until("COMMENT =", "EXEMPT_OTHER_POLICIES =")
    else:
        _read_routine_body(statement, routine)
    if routine.kind != "PROCEDURE" and routine.language == "SQL":
        check_body(routine, statement)
    return _finish(creation, routine, ("COMMENT", "EXEMPT_OTHER_POLICIES"))


def _read_routine_body(statement: Statement, routine: Routine) -> None:
    words = statement.words
    while not words.done and not words.accept("AS"):
        if words.accept("LANGUAGE"):
            routine.language = words.identifier()
        elif words.accept("EXECUTE AS"):
            routine.as_caller = words.expect("CALLER", "OWNER") == "CALLER"
        elif words.at_property():
            routine.properties |= words.properties()
        else:
            words.expect(*_ROUTINE_FLAGS)
    if words.done and "IMPORTS" in routine.properties:  # Its code is in a staged file.
        return
    routine.text = words.string() if words.peek().kind == "string" or routine.kind == "FUNCTION" else words.rest()


def check_body(routine: Routine, statement: Statement) -> None:
    inner = statement.compiler.within(statement.context.inside(routine))
    arguments: list[tuple[str, Value]] = [(name, typed("NULL", datatype)) for name, datatype in routine.parameters]
    if not isinstance(routine.returns, list):
        convert(inner.expression(routine.text, arguments), routine.returns)
    elif len(inner.query(inner.parse(routine.text), inner.scope(arguments)).columns) != len(routine.returns):
        raise invalid("Mismatch between declared return signature column count and actual column count", 2092)
    statement.context.query.reads.clear()


def _stage(creation: Creation) -> Result:
    stage = Stage(**creation.attributes())
    _read_options(creation.statement, stage, None)
    if stage.properties.get("URL", "").startswith("gcs://") and "STORAGE_INTEGRATION" not in stage.properties:
        what = "Creation of stages with direct credentials, including accessing public stages"
        raise invalid(f"{what}, has been forbidden for GCS stages.", 3161, "42601")
    return _finish(creation, stage, None)


def _stream(creation: Creation) -> Result:
    statement, words = creation.statement, creation.statement.words
    words.accept("COPY GRANTS")  # Its page lists the clause, and says that it is not supported.
    words.expect("ON")
    if not (kind := words.accept("TABLE", "VIEW")):
        raise unknown("a stream on anything but a table or a view")
    table = statement.context.table(words.name())
    if table.kind != kind:
        raise Refusal(f"Object found is of type '{table.kind}', not specified type '{kind}'.", 2203, "42601")
    stream = Stream(**creation.attributes(), table=table, bases=_tracked_bases(table, statement))
    stream.columns = [Column(f"METADATA${name}", t) for name, t in types.heading("ACTION ISUPDATE:bool ROW_ID")]
    moment = tables.read_moment(statement)
    stream.properties = words.properties(("APPEND_ONLY", "SHOW_INITIAL_ROWS", "COMMENT"))
    present = travel(table, moment, statement.compiler) if moment else statement.context.store.snapshot()
    stream.offset = Snapshot() if stream.properties.get("SHOW_INITIAL_ROWS") else present
    return _finish(creation, stream)


def _tracked_bases(table: Table, statement: Statement) -> list[Entity]:
    """Refuses a view whose changes cannot be told."""
    context = statement.context
    context.run(f"DESCRIBE {followed(table, Tracked(Snapshot(), append_only=False), statement.compiler)}")
    bases = list(dict.fromkeys(read.entity for read in context.query.reads))
    context.query.reads.clear()
    if other := next((base for base in bases if base.kind not in ("TABLE", "VIEW")), None):
        raise unknown(f"a stream on a view of a {other.kind.lower()}")
    return bases


def _pipe(creation: Creation) -> Result:
    words = creation.statement.words
    pipe = Entity(**creation.attributes(), properties=words.properties())
    words.expect("AS")
    pipe.text = words.rest()
    return creation.install(pipe)


def _tag(creation: Creation) -> Result:
    words = creation.statement.words
    tag = Tag(**creation.attributes(), allowed=words.several(words.string) if words.accept("ALLOWED_VALUES") else [])
    if not (creation.altering and isinstance(old := creation.occupant(tag.name), Tag)):
        return _finish(creation, tag)
    properties = words.properties(("COMMENT",))
    words.finish()
    creation.settled()
    old.allowed, old.properties = tag.allowed, properties
    return creation.altered(old)


def _warehouse(creation: Creation) -> Result:
    result = _finish(creation, Entity(**creation.attributes()), None)
    creation.statement.context.session.warehouse = creation.name
    return result


_CREATORS: dict[str, Callable[[Creation], Result]] = {
    **dict.fromkeys(("DATABASE", "SCHEMA"), _container),
    **dict.fromkeys(("VIEW", "MATERIALIZED VIEW", "DYNAMIC TABLE"), tables.create_view),
    **dict.fromkeys(("FUNCTION", "PROCEDURE", *POLICY_KINDS), _routine),
    "TASK": tasks.create,
    "PIPE": _pipe,
    **dict.fromkeys(
        ("ROLE", "DATABASE ROLE", "USER", "FILE FORMAT"), lambda c: _finish(c, Entity(**c.attributes()), None)
    ),
    "TABLE": tables.create_table,
    "EXTERNAL TABLE": tables.create_external_table,
    "SEQUENCE": _sequence,
    "STREAM": _stream,
    "TAG": _tag,
    "WAREHOUSE": _warehouse,
    "STAGE": _stage,
    "SHARE": lambda c: _finish(c, Share(**c.attributes()), shares.PROPERTIES),
}
HANDLERS: dict[str, Handler] = {"CREATE": _create}
