"""What exists in the target account, and when it last changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from airflow_lineage_migrate.client.batching import batches
from airflow_lineage_migrate.client.listings import created, find_objects, signatures
from airflow_lineage_migrate.client.session import (
    RefusedError,
    Row,
    Session,
    WarehouseError,
    each_or_error,
)
from airflow_lineage_migrate.names import MARKED_KINDS, Name, Parts, identifier, literal
from airflow_lineage_migrate.plan.model import digest

# Past this many names, reading their schemas whole is cheaper than listing them.
_MOST_LISTED = 200
_TOKENS_PER_STATEMENT = 1000
_SIZES = ("character_maximum_length", "numeric_precision", "numeric_scale")
_KINDS = {"BASE TABLE": "table"}


@dataclass(frozen=True)
class Entry:
    kind: str
    created: datetime  # of a function, its newest overload's
    altered: datetime | None = None
    rows: int | None = None
    last_ddl: datetime | None = None
    overloads: tuple[str, ...] = ()  # a function's argument types
    step: int | None = None  # a sequence's increment


class Field(NamedTuple):
    name: str
    type: str


def read_entries(session: Session, kind: str, names: Collection[Name]) -> dict[Name, Entry]:
    """Those of `names` that exist. Tables and views share their names. Each other kind has its own."""
    if kind in MARKED_KINDS:
        return {name: Entry(kind, created(rows)) for name, rows in find_objects(session, names).items()}
    if kind == "sequence":
        found = _described(session, "SEQUENCES", kind, 'created, "INCREMENT" AS step', names)
        return {name: Entry(kind, row["created"], step=int(row["step"])) for name, row in found}
    if kind == "function":
        listed: dict[Name, list[Row]] = defaultdict(list)
        for name, row in _described(session, "FUNCTIONS", kind, "created, last_altered, argument_signature", names):
            listed[name].append(row)
        return {
            name: Entry(
                kind,
                max(row["created"] for row in rows),
                max(row["last_altered"] for row in rows),
                overloads=tuple(sorted(signatures(rows))),
            )
            for name, rows in listed.items()
        }
    fields = "table_type, is_dynamic, created, last_altered, row_count, last_ddl"
    return {
        name: Entry(_kind(row), row["created"], row["last_altered"], row["row_count"], row["last_ddl"])
        for name, row in _described(session, "TABLES", "table", fields, names)
        if row["table_type"] != "TEMPORARY TABLE"
    }


def _kind(row: Row) -> str:
    return "dynamic table" if row["is_dynamic"] == "YES" else _KINDS.get(row["table_type"], row["table_type"].lower())


def read_columns(session: Session, names: Collection[Name]) -> dict[Name, tuple[Field, ...]]:
    rows = _described(
        session, "COLUMNS", "table", f"column_name, data_type, ordinal_position, {', '.join(_SIZES)}", names
    )
    found: dict[Name, list[Field]] = defaultdict(list)
    for name, row in sorted(rows, key=lambda at: at[1]["ordinal_position"]):
        size = ",".join(str(row[key]) for key in _SIZES if row[key] is not None)
        found[name].append(Field(row["column_name"], row["data_type"] + (f"({size})" if size else "")))
    return {name: tuple(fields) for name, fields in found.items()}


def _described(
    session: Session, view: str, prefix: str, fields: str, names: Collection[Name]
) -> Iterator[tuple[Name, Row]]:
    by_database: dict[str, set[Name]] = defaultdict(set)
    for name in names:
        by_database[name.database].add(name)
    for database, wanted in by_database.items():
        where = f"{prefix}_schema IN ({_listed({name.schema for name in wanted})})"
        if len(wanted) <= _MOST_LISTED:
            where += f" AND {prefix}_name IN ({_listed({name.name for name in wanted})})"
        source = f"{identifier(database)}.INFORMATION_SCHEMA.{view}"
        try:
            rows = session.rows(
                f"SELECT {prefix}_schema AS s, {prefix}_name AS o, {fields} FROM {source} WHERE {where}"
            )
        except WarehouseError as error:
            if error.too_much_data and len(wanted) > 1:
                ordered, size = sorted(wanted), min(_MOST_LISTED, len(wanted) // 2)
                for start in range(0, len(ordered), size):
                    yield from _described(session, view, prefix, fields, ordered[start : start + size])
            elif not error.not_allowed:  # Otherwise the database is not there yet.
                raise
            continue
        yield from ((name, row) for row in rows if (name := Name(database, row["s"], row["o"])) in wanted)


def _listed(texts: Collection[str]) -> str:
    return ", ".join(map(literal, sorted(texts)))


def read_change_tokens(session: Session, tables: Collection[Name]) -> dict[Name, int]:
    """A number that moves with each commit to the table. Left out where Snowflake gives none."""
    return _read_tokens(session, tables, strict=False)


def read_versions(session: Session, names: Collection[Name]) -> dict[Name, str]:
    """For tables and views of any kind, a text that changes with their rows. Left out where nothing tells."""
    entries = read_entries(session, "table", names)
    tokens = each_or_error(lambda some: _read_tokens(session, some, strict=True), list(entries))
    found = {}
    for name, entry in entries.items():
        if isinstance(token := tokens.get(name), int):
            found[name] = digest(entry.created.timestamp(), token)
        elif entry.kind != "view" and entry.altered:
            found[name] = digest(entry.created.timestamp(), entry.altered.timestamp(), entry.rows)
    return found


def _read_tokens(session: Session, tables: Collection[Name], strict: bool) -> dict[Name, int]:
    found: dict[Name, int] = {}
    remaining = enumerate(tables)
    calls = (f"SYSTEM$LAST_CHANGE_COMMIT_TIME({literal(name.sql)}) AS t{n}" for n, name in enumerate(tables))
    for batch in batches(calls, _TOKENS_PER_STATEMENT):
        names = {f"t{number}": name for number, name in islice(remaining, len(batch))}
        try:
            answers = session.rows("SELECT " + ",\n".join(batch))
        except RefusedError:
            if strict:
                raise
            continue
        found |= {name: int(row[key]) for row in answers for key, name in names.items() if row[key] is not None}
    return found


def read_schemas(session: Session, database: str) -> list[Parts]:
    rows = session.rows(f"SELECT schema_name FROM {identifier(database)}.INFORMATION_SCHEMA.SCHEMATA")
    return [(database, row["schema_name"]) for row in rows]


def marker(name: Name, entry: Entry | None, tokens: Mapping[Name, int]) -> str:
    """A table's change marker. Empty if Snowflake gives no token."""
    if not entry or name not in tokens:
        return ""
    times = [moment.timestamp() for moment in (entry.created, entry.altered) if moment]
    return digest(*name, times, entry.rows, tokens[name])
