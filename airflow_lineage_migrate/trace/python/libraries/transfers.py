"""The queries, tables and files that an Airflow operator's arguments name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from airflow_lineage_migrate.trace.database.text import looks_like_sql
from airflow_lineage_migrate.trace.python.libraries.files import Files
from airflow_lineage_migrate.trace.python.libraries.sql import Sql
from airflow_lineage_migrate.trace.python.strings import mapped, templated
from airflow_lineage_migrate.trace.python.values import Call, Val, collection, concatenated, text_of

_TRANSFER = re.compile(r"(\w+)To([A-Z]\w*)Operator")
_INCLUDE = re.compile(r"\A\s*\{%-?\s*include\s+['\"](.+?)['\"]\s*-?%\}\s*\Z")
_QUERY_KEYWORDS = ("query", "select_query", "sql_query", "hql", "configuration", "preoperator")
_TABLE_KEYWORDS = ("table", "table_name", "destination_project_dataset_table", "source_project_dataset_table")
_DATABASES = ("Snowflake", "Redshift", "Sql", "MySql", "BigQuery")
_STORES = {
    "S3": ("s3://", ("s3_bucket", "dest_bucket"), ("s3_key", "dest_key")),
    "GCS": ("gs://", ("bucket",), ("source_objects", "filename", "dst")),
}


def queries_of(call: Call) -> list[Val]:
    """`sql` is always SQL. Other arguments are only where they look like it."""
    sure = call.keywords["sql"].each() if "sql" in call.keywords else ()
    others = _queries_in(call.argument(None, name) for name in _QUERY_KEYWORDS)
    queries = (mapped(query, lambda text: _INCLUDE.sub(r"\1", text)) for query in (*sure, *others))
    return [templated(query, call.argument(None, "params").entries) for query in queries]


def transfer(call: Call, rows: list[Val], sql: Sql, files: Files) -> None:
    """`SqlToS3Operator` and its kin move data from one end to the other. `rows` are those of their queries."""
    ends = _TRANSFER.fullmatch(call.name)
    if not ends:
        return
    has_table = any(name in call.keywords for name in _TABLE_KEYWORDS)
    table = call.argument(None, *_TABLE_KEYWORDS)
    if path := _stored_at(ends[1], call):
        rows = [files.read(call, path)]
    elif ends[1] in _DATABASES and has_table and not rows:
        rows = [sql.read_table(call, sql.qualified(call, table))]
    if path := _stored_at(ends[2], call):
        files.write(call, path, rows)
    elif ends[2] in _DATABASES and has_table:
        sql.write_table(replace(call, receiver=collection(rows)), sql.qualified(call, table))


def _queries_in(values: Iterable[Val]) -> Iterator[Val]:
    for value in values:
        if any(looks_like_sql(text) or text.endswith(".sql") or _INCLUDE.match(text) for text in value.texts):
            yield value
        yield from _queries_in(value.items or ())


def _stored_at(store: str, call: Call) -> Val | None:
    scheme, buckets, keys = _STORES.get(store, ("", (), ()))
    if not any(name in call.keywords for name in keys):
        return None
    start = [text_of(scheme), call.argument(None, *buckets), text_of("/")]
    paths = (key if "://" in key.text else concatenated([*start, key]) for key in call.argument(None, *keys).each())
    return collection([templated(path, call.argument(None, "params").entries) for path in paths])
