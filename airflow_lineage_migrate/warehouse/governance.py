"""Read the policies and tags on source objects."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from airflow_lineage_migrate.names import Name, identifier, literal
from airflow_lineage_migrate.sql.ddl import Policy
from airflow_lineage_migrate.warehouse.session import Row, Session, WarehouseError, batches

_POLICY_COLUMNS = (
    "policy_db, policy_schema, policy_name, policy_kind, ref_database_name, ref_schema_name, ref_entity_name, "
    "ref_column_name, ref_arg_column_names"
)
_KINDS = ("masking", "row access", "projection", "aggregation", "join")
_CALLS_PER_STATEMENT = 500


def read_policies(session: Session, kinds: Mapping[Name, str]) -> dict[Name, list[Policy]]:
    """Those through tags too. The view sees all but lags; the function has no lag but needs APPLY to see any."""
    databases = ", ".join(literal(database) for database in sorted({name.database for name in kinds}))
    view = f"SELECT {_POLICY_COLUMNS} FROM SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES"
    calls = (
        f"SELECT {_POLICY_COLUMNS} FROM TABLE({identifier(name.database)}.INFORMATION_SCHEMA.POLICY_REFERENCES("
        f"REF_ENTITY_NAME => {literal(name.sql)}, REF_ENTITY_DOMAIN => '{'VIEW' if 'view' in kind else 'TABLE'}'))"
        for name, kind in kinds.items()
    )
    found: dict[Name, list[Policy]] = defaultdict(list)
    recorded = _rows_if_supported(session, f"{view} WHERE ref_database_name IN ({databases})") if kinds else []
    for row in [*recorded, *_rows_if_allowed(session, calls)]:
        name = Name(row["ref_database_name"], row["ref_schema_name"], row["ref_entity_name"])
        policy = _policy(row)
        if name in kinds and policy.kind in _KINDS and policy not in found[name]:
            found[name].append(policy)
    return found


def _policy(row: Row) -> Policy:
    columns = [row["ref_column_name"]] if row["ref_column_name"] else []
    columns += [name for name in json.loads(row["ref_arg_column_names"] or "[]") if name not in columns]
    kind = row["policy_kind"].lower().removesuffix("_policy").replace("_", " ")
    return Policy(kind, Name(row["policy_db"], row["policy_schema"], row["policy_name"]), tuple(columns))


def read_tag(session: Session, tables: Iterable[Name], tag: str) -> dict[Name, str]:
    """The value of the tag with that name, wherever it is defined, on each table that has it."""
    asked = list(tables)
    calls = (
        f"SELECT {number} AS n, tag_value FROM TABLE({identifier(name.database)}.INFORMATION_SCHEMA.TAG_REFERENCES("
        f"{literal(name.sql)}, 'TABLE')) WHERE tag_name = {literal(tag)} AND level = 'TABLE'"
        for number, name in enumerate(asked)
    )
    return {asked[row["n"]]: row["tag_value"] for row in _rows_if_allowed(session, calls)}


def _rows_if_supported(session: Session, sql: str) -> list[Row]:
    try:
        return session.rows(sql)
    except WarehouseError as error:
        if not error.unsupported:  # Standard Edition has no policies.
            raise
        return []


def _rows_if_allowed(session: Session, selects: Iterable[str]) -> Iterator[Row]:
    for batch in batches(selects, _CALLS_PER_STATEMENT):
        try:
            yield from _rows_if_supported(session, "\nUNION ALL ".join(batch))
        except WarehouseError as error:
            if not error.not_allowed:
                raise
