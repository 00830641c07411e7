"""The columns and rows of each SHOW."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..catalog import ADMIN, Entity, Routine, Sequence, Share, Stream, Table, Tag
from ..context import Context
from ..errors import unknown
from ..kinds import PLURALS
from ..results import Record, cell
from ..sessions import COLLATION, ORGANIZATION, PARAMETERS, default_collation
from . import stages, tasks
from .information_schema import clustering_key, definition_shown
from .shown_columns import columns, keys

Records = Callable[[Context, Entity], Iterable[Record]]
_PLACED = "created_on:ltz name database_name schema_name"


def _basics(entity: Entity, context: Context) -> dict[str, object]:
    settings = {key.lower(): cell(value) for key, value in entity.properties.items() if key != "PASSWORD"}
    return settings | {
        **dict(zip(("database_name", "schema_name"), entity.path[:-1], strict=False)),
        "created_on": entity.created,
        "name": entity.name,
        "comment": entity.comment or "",
        "definition": entity.text,
        "owner": "" if entity.share and entity.origin else entity.owner,
        "owner_role_type": "ROLE",
        "kind": entity.kind.replace(" ", "_"),
        "retention_time": entity.retention_days,
        "options": ", ".join(["TRANSIENT"] * entity.transient + ["MANAGED ACCESS"] * entity.managed),
        "is_default": "N",
        "is_current": "NY"[entity.path in ((context.database,), (context.database, context.schema))],
        "state": settings.get("state", "suspended"),
    }


def _of(kinds: str, more: Callable[[Any, Context], Record] = lambda *_: {}) -> Records:
    wanted = kinds.split(",")

    def records(context: Context, container: Entity) -> Iterator[Record]:
        home = context.account if wanted[0] in ("DATABASE", "WAREHOUSE", "ROLE", "USER") else container
        for entity in sorted(context.contents(home, wanted[0]), key=lambda entity: entity.path):
            if entity.kind in wanted:
                yield {**_basics(entity, context), **more(entity, context)}

    return records


def _share_name(share: Share) -> str:
    return f"{ORGANIZATION}.{share.ancestry[0].name}.{share.name}"


def _database(database: Entity, context: Context) -> Record:
    if not database.owner:
        return {"kind": "APPLICATION", "origin": "SNOWFLAKE.ACCOUNT_USAGE"}
    return (
        {"kind": "IMPORTED DATABASE", "origin": _share_name(database.share)}
        if database.share
        else {"kind": "STANDARD", "origin": ""}
    )


def _table(table: Table, context: Context) -> Record:
    return {
        "kind": "TEMPORARY" if table.temporary else "TRANSIENT" if table.transient else "TABLE",
        "cluster_by": clustering_key(table) or "",
        "rows": table.heap and table.heap.row_count,
        "bytes": table.size,
        "automatic_clustering": "ON" if table.cluster_by and table.reclustering else "OFF",
        "is_event": "N",
        "is_hybrid": "N",
        "is_iceberg": "N",
        "is_external": "NY"[table.kind == "EXTERNAL TABLE"],
        "is_dynamic": "NY"[table.kind == "DYNAMIC TABLE"],
        "is_secure": table.secure,
        "is_materialized": table.kind == "MATERIALIZED VIEW",
        "change_tracking": "ON" if table.properties.get("CHANGE_TRACKING") else "OFF",
        "text": table.statement if definition_shown(table, context) else "",
        "refresh_mode": table.properties.get("REFRESH_MODE", "AUTO").replace("AUTO", "FULL"),
        "scheduling_state": "SUSPENDED" if table.properties.get("STATE") == "suspended" else "ACTIVE",
    }


def _object(table: Table, context: Context) -> Record:
    return {**_table(table, context), "kind": "VIEW" if "VIEW" in table.kind else "TABLE"}


def _stream(stream: Stream, context: Context) -> Record:
    source = stream.table.full_name if stream.table and stream.table.alive else "No privilege or table dropped"
    mode = "APPEND_ONLY" if stream.properties.get("APPEND_ONLY") else "DEFAULT"
    return {
        "table_name": source,
        "base_tables": ", ".join(base.full_name for base in stream.bases if base.kind == "TABLE") or source,
        "source_type": "View" if stream.table and stream.table.kind == "VIEW" else "Table",
        "type": "DELTA",
        "stale": False,
        "mode": mode,
    }


def _file_format(entity: Entity, context: Context) -> Record:
    return {"type": entity.properties.get("TYPE", "CSV").upper()}


def _tag(tag: Tag, context: Context) -> Record:
    return {"allowed_values": json.dumps(tag.allowed, separators=(",", ":")) if tag.allowed else None}


def sequence(entity: Sequence, context: Context) -> Record:
    return _basics(entity, context) | {
        "next_value": entity.next_value,
        "interval": entity.increment,
        "ordered": "NY"[entity.ordered],
    }


def _routine(routine: Routine, context: Context) -> Record:
    returns = routine.returns
    result = (
        f"TABLE ({', '.join(f'{n} {t.family}' for n, t in returns)})" if isinstance(returns, list) else returns.family
    )
    return {
        "is_builtin": "N",
        "is_aggregate": "N",
        "is_ansi": "N",
        "is_external_function": "N",
        "language": routine.language,
        "min_num_arguments": len(routine.parameters) - len(routine.defaults),
        "max_num_arguments": len(routine.parameters),
        "arguments": f"{routine.key} RETURN {result}",
        "catalog_name": routine.path[0],
        "is_secure": "NY"[routine.secure],
        "description": routine.comment or f"user-defined {routine.kind.lower()}",
        "is_table_function": "NY"[isinstance(returns, list)],
    }


def _shares(context: Context, container: Entity) -> Iterator[Record]:
    imported = {database.share: database.name for database in context.account.members("DATABASE")}
    accounts = context.organization.accounts.values() if context.may("IMPORT SHARE", context.account) else []
    for account, share in ((a, s) for a in accounts for s in a.members("SHARE")):
        assert isinstance(share, Share)
        record = _basics(share, context) | {"owner_account": account.identifier, "listing_global_name": ""}
        record["secure_objects_only"] = share.properties.get("SECURE_OBJECTS_ONLY", True)
        if account is context.account and (ADMIN in context.roles or share.owner in context.roles):
            consumers = ", ".join(f"{ORGANIZATION}.{consumer.name}" for consumer in share.accounts)
            yield record | {
                "kind": "OUTBOUND",
                "database_name": share.database.name if share.database else "",
                "to": consumers,
            }
        elif share.reaches(context.account):
            yield record | {"kind": "INBOUND", "database_name": imported.get(share, ""), "to": "", "owner": ""}


def _parameters(context: Context, container: Entity) -> Iterator[Record]:
    if container.kind in ("ACCOUNT", "DATABASE", "SCHEMA", "TABLE"):
        value, level = default_collation(container)
        yield {"key": COLLATION, "value": value, "default": "", "level": level, "description": "", "type": "STRING"}
        if container.kind != "ACCOUNT":
            return
    elif container.kind not in ("USER", "SESSION", "TASK"):
        raise unknown(f"SHOW PARAMETERS in a {container.kind.lower()}")
    account, user = context.account, container.name if container.kind == "USER" else context.session.user
    levels = {"": PARAMETERS, "ACCOUNT": account.settings_for(), "USER": account.settings_for(user)}
    if container.kind == "TASK":  # No user's parameters apply to it.
        levels = {"": PARAMETERS, "ACCOUNT": account.settings_for(), "TASK": tasks.settings(container, context)}
    settings = levels.get(container.kind, context.session.settings)
    for key, value in sorted(settings.items()):
        kind = {bool: "BOOLEAN", int: "NUMBER", str: "STRING"}[type(value)]
        level = next((name for name, inherited in levels.items() if inherited[key] == value), "SESSION")
        yield {"key": key, "value": value, "default": PARAMETERS[key], "level": level, "description": "", "type": kind}


def _transactions(context: Context, container: Entity) -> Iterator[Record]:
    for session in context.account.sessions:
        if (transaction := session.transaction) and (session.user == context.session.user or ADMIN in context.roles):
            yield {"id": transaction.id, "user": session.user, "session": session.id, "name": transaction.name} | {
                "started_on": transaction.started,
                "state": "running",
                "scope": 0,
            }


_KEYS = "created_on:ltz database_name schema_name table_name column_name key_sequence:int constraint_name rely comment"
_ROUTINES = (
    "created_on:ltz name schema_name is_builtin is_aggregate is_ansi min_num_arguments:int max_num_arguments:int "
    "arguments description catalog_name is_table_function "
    "valid_for_clustering is_secure is_external_function language"
)
_STORED = f"{_PLACED} kind comment cluster_by rows:int bytes:int owner retention_time owner_role_type"
_VIEWS = "created_on:ltz name reserved database_name schema_name owner comment text is_secure is_materialized"
LISTINGS: dict[str, tuple[str, Records]] = {
    **{
        plural: (f"{_PLACED} kind owner comment", _of(kind))
        for plural, kind in PLURALS.items()
        if kind != "DATABASE ROLE"
    },
    "DATABASES": (
        "created_on:ltz name is_default is_current origin owner comment options retention_time kind",
        _of("DATABASE", _database),
    ),
    "SCHEMAS": (
        "created_on:ltz name is_default is_current database_name owner comment options retention_time",
        _of("SCHEMA"),
    ),
    "TABLES": (
        f"{_STORED} automatic_clustering change_tracking is_external is_event is_hybrid is_iceberg is_dynamic",
        _of("TABLE,DYNAMIC TABLE,EXTERNAL TABLE", _table),
    ),
    "OBJECTS": (
        f"{_STORED} is_hybrid is_dynamic is_iceberg",
        _of("TABLE,DYNAMIC TABLE,EXTERNAL TABLE,VIEW,MATERIALIZED VIEW", _object),
    ),
    "VIEWS": (_VIEWS, _of("VIEW,MATERIALIZED VIEW", _table)),
    "MATERIALIZED VIEWS": (_VIEWS, _of("MATERIALIZED VIEW", _table)),
    "DYNAMIC TABLES": (
        f"{_PLACED} cluster_by rows:int bytes:int owner target_lag "
        "refresh_mode warehouse comment text scheduling_state immutable_where",
        _of("DYNAMIC TABLE", _table),
    ),
    "STREAMS": (f"{_PLACED} owner comment table_name source_type base_tables type stale mode", _of("STREAM", _stream)),
    "SEQUENCES": (
        "name database_name schema_name next_value:int interval:int created_on:ltz owner comment ordered",
        _of("SEQUENCE", sequence),
    ),
    **{
        f"{user}{kind}S": (_ROUTINES, _of(kind, _routine))
        for kind in ("FUNCTION", "PROCEDURE")
        for user in ("USER ", "")
    },
    "TASKS": (
        f"{_PLACED} owner comment warehouse schedule predecessors state definition condition task_relations",
        _of("TASK", tasks.shown),
    ),
    "STAGES": (
        f"{_PLACED} url has_credentials has_encryption_key owner comment type storage_integration directory_enabled",
        _of("STAGE", stages.shown),
    ),
    "FILE FORMATS": (f"{_PLACED} type owner comment", _of("FILE FORMAT", _file_format)),
    "TAGS": (f"{_PLACED} owner comment allowed_values", _of("TAG", _tag)),
    "ALERTS": (
        f"{_PLACED} owner comment warehouse schedule state condition action",
        lambda *_: (),
    ),  # None can be made.
    "PIPES": (f"{_PLACED} definition owner comment", _of("PIPE")),
    "WAREHOUSES": (
        "name state type size is_default is_current created_on:ltz owner comment",
        _of(
            "WAREHOUSE",
            lambda w, c: {
                "state": "STARTED",
                "type": "STANDARD",
                "size": "X-Small",
                "is_current": "NY"[w.name == c.query.warehouse],
            },
        ),
    ),
    "SHARES": (
        "created_on:ltz kind owner_account name database_name to owner comment listing_global_name secure_objects_only",
        _shares,
    ),
    "COLUMNS": (
        "table_name schema_name column_name data_type null? default "
        "kind expression comment database_name autoincrement",
        columns,
    ),
    "PRIMARY KEYS": (_KEYS, keys("PRIMARY KEY")),
    "UNIQUE KEYS": (_KEYS, keys("UNIQUE")),
    "IMPORTED KEYS": (
        "created_on:ltz pk_database_name pk_schema_name pk_table_name pk_column_name fk_database_name fk_schema_name "
        "fk_table_name fk_column_name key_sequence:int update_rule delete_rule "
        "fk_name pk_name deferrability rely comment",
        keys("FOREIGN KEY"),
    ),
    "PARAMETERS": ("key value default level description type", _parameters),
    "TRANSACTIONS": ("id:int user session:int name started_on:ltz state scope:int", _transactions),
}
