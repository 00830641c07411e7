"""Turn a row of the query history into a record."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from airflow_lineage_migrate.names import literal
from airflow_lineage_migrate.planner.history.statements import Record
from airflow_lineage_migrate.sql.scripting import is_a_call

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def record_of(row: Mapping[str, Any]) -> Record:
    return Record(
        where=row["query_id"],
        text=sys.intern(row["query_text"] or ""),  # Jobs repeat their statements.
        session=row["session_id"],
        database=sys.intern(row["database_name"] or ""),
        schema=sys.intern(row["schema_name"] or ""),
        started=row["start_time"].astimezone(UTC),  # Times of one zone compare much faster.
        ended=row["end_time"].astimezone(UTC),
        failed=row["execution_status"].upper() != "SUCCESS",
        transaction=row["transaction_id"] or 0,
        user=sys.intern(row["user_name"] or ""),
        role=sys.intern(row["role_name"] or ""),
        rows_changed=_rows_changed(row),
        binds=_binds(row["bind_values"]),
        is_a_call=is_a_call(row["query_text"] or ""),
    )


def _rows_changed(row: Mapping[str, Any]) -> int | None:
    if row["query_type"] == "MULTI_TABLE_INSERT":  # Only "none" holds for each of several tables.
        return 0 if row["rows_inserted"] == 0 else None
    if row["query_type"] in ("COPY", "INSERT"):  # without the rows that OVERWRITE removes
        return None if row["rows_inserted"] is None else int(row["rows_inserted"])
    if row["query_type"] not in ("MERGE", "UPDATE", "DELETE") or "rows_updated" not in row:
        return None
    return sum(row[column] or 0 for column in ("rows_inserted", "rows_updated", "rows_deleted"))


def _binds(serialized: str | None) -> dict[str, str] | None:
    """Each value as SQL. A form that is not recognised gives none, which blocks the table."""
    if not serialized or serialized == "[]":
        return None
    try:
        binds = [{key.lower(): value for key, value in bind.items()} for bind in json.loads(serialized)]
        return {
            str(bind.get("name") or bind.get("position") or place).upper(): _constant(bind["type"], bind["value"])
            for place, bind in enumerate(binds, 1)
        }
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
        return None


def _constant(kind: str, value: object) -> str:
    if isinstance(value, list | dict):
        raise TypeError("an array bind")
    text = str(value)
    if value is None or kind == "TEXT":
        return "NULL" if value is None else literal(text)
    if kind == "FIXED":
        return f"({Decimal(text):f})" if text.startswith("-") else f"{Decimal(text):f}"
    if re.fullmatch(r"-?\d+", text) and kind in ("DATE", "TIME", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ"):
        # Drivers send dates as milliseconds since 1970, and times as nanoseconds.
        moment = _EPOCH + timedelta(microseconds=int(text) * 1000 if kind == "DATE" else int(text) // 1000)
        day, time = f"{moment:%Y-%m-%d}", f"{moment:%H:%M:%S.%f}"
        text = {"DATE": day, "TIME": time, "TIMESTAMP_NTZ": f"{day} {time}"}.get(kind, f"{day} {time} +00:00")
    if kind in ("ARRAY", "OBJECT", "VARIANT"):
        json.loads(text)  # Any other form is not recognised.
        return f"CAST(PARSE_JSON({literal(text)}) AS {kind})"
    if not re.fullmatch(r"[A-Z_]+", kind):
        raise ValueError("not a type")
    return f"CAST({literal(text)} AS {kind})"
