"""Read what a source database holds, and the definitions of its objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.names import Name, identifier, literal
from airflow_lineage_migrate.plan.catalog import Catalog, Entry
from airflow_lineage_migrate.plan.model import SESSION_PARAMETERS, Counter
from airflow_lineage_migrate.sql.tokens import Tokens
from airflow_lineage_migrate.warehouse.session import Row, Session, WarehouseError, batches

T = TypeVar("T")
_CALLS_PER_STATEMENT = 250
_DDL_TYPES = {"function": "FUNCTION", "dynamic table": "DYNAMIC_TABLE", "table": "TABLE"}


def read_relations(session: Session, database: str, schema: str | None = None) -> dict[Name, Entry]:
    wanted = f"= {literal(schema)}" if schema else "<> 'INFORMATION_SCHEMA'"
    query = f"SELECT * FROM {identifier(database)}.INFORMATION_SCHEMA.TABLES WHERE table_schema {wanted}"
    return {
        Name(database, row["table_schema"], row["table_name"]): _relation(row)
        for row in session.stream(query)
        if "TEMPORARY" not in row["table_type"]
    }


def add_database(catalog: Catalog, session: Session, database: str) -> None:
    views = f"{identifier(database)}.INFORMATION_SCHEMA"
    catalog.relations |= read_relations(session, database)
    for row in session.rows(f"SHOW STREAMS IN DATABASE {identifier(database)}"):
        catalog.relations[Name(database, row["schema_name"], row["name"])] = Entry("stream", base=_followed_table(row))
    for row in session.rows(f"SELECT * FROM {views}.SEQUENCES"):
        counter = Counter(int(row["next_value"]), int(row["increment"]))
        catalog.sequences[Name(database, row["sequence_schema"], row["sequence_name"])] = Entry(
            "sequence", counter=counter
        )
    for row in session.rows(f"SELECT * FROM {views}.FUNCTIONS ORDER BY argument_signature"):
        name = Name(database, row["function_schema"], row["function_name"])
        entry = catalog.functions.get(name, Entry("function"))
        language = (row["function_language"] or "SQL").lower()
        catalog.functions[name] = replace(
            entry,
            kind=entry.kind if language == "sql" else f"{language} function",
            signatures=(*entry.signatures, _argument_types(row["argument_signature"])),
        )


def _relation(row: Row) -> Entry:
    special = [kind for kind in ("dynamic", "iceberg", "hybrid") if row.get(f"is_{kind}") == "YES"]
    return Entry(
        kind=f"{special[-1]} table" if special else row["table_type"].lower().removeprefix("base "),
        created=row["created"],
        altered=row["last_altered"],
        redefined=row.get("last_ddl"),
        rows=row["row_count"] or 0,
        bytes=row["bytes"] or 0,
        comment=row["comment"] or "",
        transient=row["is_transient"] == "YES",
        time_travel=row.get("retention_time") != 0,
    )


def _followed_table(stream: Row) -> Name | None:
    with suppress(UsageError):  # Once the table is dropped, a sentence stands in its place.
        return Name.parse(stream["table_name"] or "")
    return None


def _argument_types(signature: str) -> str:
    """`(X NUMBER, Y VARCHAR)` gives `(NUMBER, VARCHAR)`."""
    tokens = Tokens(signature)
    tokens.accept("(")
    types = []
    while not tokens.done and not tokens.accept(")"):
        tokens.take()
        types.append(tokens.until({",", "DEFAULT"}))
        tokens.until({","})
        tokens.accept(",")
    return f"({', '.join(types)})"


def read_definitions(session: Session, entries: Mapping[Name, Entry]) -> dict[Name, list[str]]:
    """GET_DDL of each object and overload. One that the role may not read has none."""
    calls = [
        (name, f"GET_DDL('{_DDL_TYPES.get(entry.kind, 'VIEW')}', {literal(name.sql + signature)})")
        for name, entry in entries.items()
        for signature in entry.signatures or ("",)
    ]

    def ask(some: Sequence[str]) -> list[Row]:
        return session.rows("\nUNION ALL ".join(some))

    selects = (f"SELECT {number} AS n, {call} AS ddl" for number, (_, call) in enumerate(calls))
    found: dict[Name, list[str]] = {name: [] for name in entries}
    for batch in batches(selects, _CALLS_PER_STATEMENT):
        for row in sorted(_all_that_answer(batch, ask), key=lambda row: row["n"]):
            found[calls[row["n"]][0]].append(row["ddl"])
    return found


def _all_that_answer(questions: Sequence[str], ask: Callable[[Sequence[str]], list[T]]) -> list[T]:
    """One refusal fails the whole batch, so a refused batch is asked again in halves."""
    try:
        return ask(questions)
    except WarehouseError as error:
        if not error.not_allowed:
            raise
    if len(questions) == 1:
        return []
    half = len(questions) // 2
    return _all_that_answer(questions[:half], ask) + _all_that_answer(questions[half:], ask)


def read_session_defaults(session: Session) -> dict[str, str]:
    """The account's time zone, and what else it changed of the parameters that shape a result."""
    rows: Iterable[Row] = session.rows("SHOW PARAMETERS IN ACCOUNT")
    return {
        row["key"]: row["value"]
        for row in rows
        if row["key"] in SESSION_PARAMETERS and row["value"] and (row["key"] == "TIMEZONE" or row["level"])
    }
