"""Spark's readers and writers, whose place is spread over a chain of calls."""

from __future__ import annotations

from dataclasses import dataclass, replace

from airflow_lineage_migrate.trace.python.interpreter import Interpreter
from airflow_lineage_migrate.trace.python.libraries.files import Files
from airflow_lineage_migrate.trace.python.libraries.sql import Sql
from airflow_lineage_migrate.trace.python.libraries.topics import Topics
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.strings import mapped
from airflow_lineage_migrate.trace.python.values import UNKNOWN, Call, Val, collection, text_of

_SIDES = {"read": True, "readStream": True, "write": False, "writeStream": False}
_ENDINGS = ("load", "save", "start", "csv", "parquet", "json", "orc", "text", "jdbc")
_DELTA_PLACES = {"forName": "table", "forPath": "path"}


@dataclass(frozen=True)
class _Delta:
    """A `DeltaTable`, with its table or path as a reader's options."""

    options: tuple[tuple[str, Val], ...]


class Spark(Library):
    def __init__(self, interpreter: Interpreter, sql: Sql, files: Files, topics: Topics) -> None:
        super().__init__(interpreter)
        self.sql, self.files, self.topics = sql, files, topics

    def call(self, call: Call) -> Val | None:
        side = next((part for part in reversed(call.callee.path[:-1]) if part in _SIDES), None)
        if side is None:
            return self._delta(call)
        if call.name in ("option", "options"):
            given = {call.argument(0).text: call.argument(1)} if call.args else call.keywords
            added = ((key.lower(), value) for key, value in given.items())
            return replace(call.receiver, options=(*call.callee.options, *added))
        if call.name not in _ENDINGS:
            return None
        options = dict(call.callee.options)
        if call.name == "jdbc":
            options["dbtable"] = call.argument(1, "table")
        elif call.args or "path" in call.keywords:
            options["path"] = call.argument(0, "path")
        return self._read(call, options) if _SIDES[side] else self._write(call, options)

    def _delta(self, call: Call) -> Val | None:
        if call.name in _DELTA_PLACES:
            return Val(ref=_Delta(((_DELTA_PLACES[call.name], call.argument(1, "tableOrViewName", "path")),)))
        if not isinstance(table := call.callee.ref, _Delta):
            return None
        if call.name in ("merge", "update", "delete"):
            self._write(replace(call, receiver=call.argument(0, "source")), dict(table.options))
            return Val(ref=table)
        if call.name == "execute":
            return UNKNOWN
        return self._read(call, dict(table.options)) if call.name == "toDF" else None

    def _read(self, call: Call, options: dict[str, Val]) -> Val:
        table = options.get("dbtable") or options.get("table")
        if table and table.text.lstrip().startswith("("):
            return self.sql.run(call, mapped(table, lambda text: f"SELECT * FROM {text}"))
        if table:
            return self.sql.read_table(call, table)
        if query := options.get("query"):
            return self.sql.run(call, query)
        if names := options.get("subscribe"):
            return self.topics.read(call, collection([text_of(name.strip()) for name in names.text.split(",")]))
        return self.files.read(call, options.get("path", UNKNOWN))

    def _write(self, call: Call, options: dict[str, Val]) -> Val:
        if table := options.get("dbtable") or options.get("table"):
            self.sql.write_table(call, table)
        elif topic := options.get("topic"):
            self.topics.write(call, topic)
        elif path := options.get("path"):
            self.files.write(call, path, [call.receiver])
        return UNKNOWN
