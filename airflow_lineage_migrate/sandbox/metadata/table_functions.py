"""The table functions of INFORMATION_SCHEMA and SNOWFLAKE.CORE. A parameter marked `!` is required."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from ..catalog import INFORMATION_SCHEMA
from ..context import Context
from ..lexer import spell
from ..results import Record
from . import get_lineage, history, references
from .views import TableFunction

_RANGE = "END_TIME_RANGE_START:ltz END_TIME_RANGE_END:ltz RESULT_LIMIT:int INCLUDE_CLIENT_GENERATED_STATEMENT:bool"


def _history_by(parameter: str, default: Callable[[Context], str]) -> TableFunction:
    def records(context: Context, given: Mapping[str, str]) -> Iterable[Record]:
        return history.recent_queries(context, {parameter: default(context), **given})

    return TableFunction(INFORMATION_SCHEMA, f"{parameter} {_RANGE}", history.QUERIES, records)


def _bind_values(context: Context, given: Mapping[str, str]) -> Iterable[Record]:
    query = next((query for query in reversed(context.account.history) if query.id == given["QUERY_ID"]), None)
    binds = (history.bind_records(query, context) if query else None) or []
    return [{key.upper(): value for key, value in bind.items()} | {"QUERY_ID": given["QUERY_ID"]} for bind in binds]


_OBJECT = "OBJECT_NAME! OBJECT_DOMAIN!"
_TAGS = f"{references.TAGS} LEVEL"
FUNCTIONS = {
    "GET_LINEAGE": TableFunction(
        "CORE", f"{_OBJECT} DIRECTION! MAX_DISTANCE:int", get_lineage.SPEC, get_lineage.get_lineage
    ),
    "QUERY_HISTORY": TableFunction(INFORMATION_SCHEMA, _RANGE, history.QUERIES, history.recent_queries),
    "QUERY_HISTORY_BY_SESSION": _history_by("SESSION_ID", lambda context: str(context.session.id)),
    "QUERY_HISTORY_BY_USER": _history_by("USER_NAME", lambda context: spell(context.session.user)),
    "QUERY_HISTORY_BY_WAREHOUSE": _history_by("WAREHOUSE_NAME", lambda context: spell(context.query.warehouse or "")),
    "BIND_VALUES": TableFunction(
        INFORMATION_SCHEMA, "QUERY_ID!", "QUERY_ID POSITION:int NAME TYPE VALUE", _bind_values
    ),
    "POLICY_REFERENCES": TableFunction(
        INFORMATION_SCHEMA,
        "POLICY_NAME REF_ENTITY_NAME REF_ENTITY_DOMAIN",
        references.POLICIES,
        references.policy_references,
    ),
    "TAG_REFERENCES": TableFunction(INFORMATION_SCHEMA, _OBJECT, _TAGS, references.tag_references),
    "TAG_REFERENCES_ALL_COLUMNS": TableFunction(INFORMATION_SCHEMA, _OBJECT, _TAGS, references.column_tag_references),
}
