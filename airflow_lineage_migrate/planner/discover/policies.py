"""Read the policies and tags on source objects. Where Snowflake cannot say yet, assume a policy."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from airflow_lineage_migrate.client.batching import batches
from airflow_lineage_migrate.client.session import RefusedError, Row, Session, WarehouseError
from airflow_lineage_migrate.names import Name, Parts, identifier, literal
from airflow_lineage_migrate.planner.discover.source_object import SourceObject, Sources
from airflow_lineage_migrate.sql.ddl import Policy
from airflow_lineage_migrate.sql.tokens import words_in

_LISTING_LAG = timedelta(hours=2)  # of ACCOUNT_USAGE.POLICY_REFERENCES
_POLICY_COLUMNS = (
    "policy_db, policy_schema, policy_name, policy_kind, ref_database_name, ref_schema_name, ref_entity_name, "
    "ref_entity_domain, ref_column_name, ref_arg_column_names, tag_database, tag_schema, tag_name"
)
_KINDS = ("masking", "row access", "projection", "aggregation", "join", "privacy")
_CALLS_PER_STATEMENT = 500


def with_policies(session: Session, sources: Sources, now: datetime) -> Sources:
    listing = read_policies(session, {name: source.kind for name, source in sources.items() if _can_have_one(source)})
    return {name: replace(source, policies=_policies_on(source, listing, now)) for name, source in sources.items()}


def _can_have_one(source: SourceObject) -> bool:
    return source.kind.endswith(("table", "view"))


def _policies_on(source: SourceObject, listing: PolicyListing, now: datetime) -> tuple[Policy, ...]:
    own = [policy for definition in source.definitions for policy, _ in definition.policies]
    listed = {_place(policy): policy for policy in listing.on_objects.get(source.name, ())}
    inherited = [policy for place, policy in listed.items() if place not in map(_place, own)]
    is_young = (source.entry.redefined or source.entry.created or now) > now - _LISTING_LAG
    if not inherited and source.columns and is_young and _may_inherit_one(source, listing):
        inherited = [Policy("masking", None)]
    # The DDL is current, but hides a policy's name from most roles, and shows none that comes through a tag.
    return (*(policy if policy.name else listed.get(_place(policy), policy) for policy in own), *inherited)


def _place(policy: Policy) -> tuple[str, tuple[str, ...]]:
    return policy.kind, policy.columns[:1]


def _may_inherit_one(source: SourceObject, listing: PolicyListing) -> bool:
    """A table that a job re-creates each night is always too young for the listing, so its tags must tell."""
    clauses = [d.text[tag.start : tag.end] for d in source.definitions for tag in d.tags] if listing.tags else []
    names = {"UNKNOWN_TAG", *(tag.name for tag in listing.tags)}
    return bool({source.name[:1], source.name[:2]} & listing.tagged) or any(words_in(text) & names for text in clauses)


@dataclass
class PolicyListing:
    on_objects: dict[Name, list[Policy]] = field(default_factory=dict)  # those through tags too
    # Only when the role may not see policies as they are now:
    tags: set[Name] = field(default_factory=set)  # the tags that carry a policy
    tagged: set[Parts] = field(default_factory=set)  # the databases and schemas that have such a tag


def read_policies(session: Session, kinds: Mapping[Name, str]) -> PolicyListing:
    """The view sees all but lags; the function has no lag, but needs APPLY to see any."""
    listing = PolicyListing()
    if not kinds:
        return listing
    databases = ", ".join(literal(database) for database in sorted({name.database for name in kinds}))
    recorded = _rows_if_supported(
        session,
        f"SELECT {_POLICY_COLUMNS} FROM SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES "
        f"WHERE ref_database_name IN ({databases}) OR ref_entity_domain = 'TAG' OR tag_name IS NOT NULL",
    )
    current = list(_rows_if_allowed(session, (_policy_call(name, kind) for name, kind in kinds.items())))
    sees_through_tags = any(row["tag_name"] and row["policy_kind"] == "MASKING_POLICY" for row in current)
    for row in [*recorded, *current]:
        name, policy = Name(row["ref_database_name"], row["ref_schema_name"], row["ref_entity_name"]), _policy(row)
        on_a_tag = row["ref_entity_domain"] == "TAG"
        if not sees_through_tags and (on_a_tag or row["tag_name"]):
            listing.tags.add(name if on_a_tag else Name(row["tag_database"], row["tag_schema"], row["tag_name"]))
        if not on_a_tag and name in kinds and policy.kind in _KINDS:
            listing.on_objects.setdefault(name, []).append(policy)
    if listing.tags:
        listing.tagged = _tagged_containers(session, listing.tags)
    return listing


def has_policies(session: Session) -> bool:
    """Whether any table or view of the account has one. Rows may have come from there by a way that leaves no edge."""
    return bool(_rows_if_supported(session, f"SELECT 1 {_in_the_account()} LIMIT 1"))


def tables_with_policies(session: Session) -> set[Name]:
    """And views, as far as ACCOUNT_USAGE shows them yet."""
    columns = ("ref_database_name", "ref_schema_name", "ref_entity_name")
    rows = _rows_if_supported(session, f"SELECT DISTINCT {', '.join(columns)} {_in_the_account()}")
    return {Name(*(row[column] for column in columns)) for row in rows}


def _in_the_account() -> str:
    kinds = ", ".join(literal(f"{kind} policy".upper().replace(" ", "_")) for kind in _KINDS)
    return f"FROM SNOWFLAKE.ACCOUNT_USAGE.POLICY_REFERENCES WHERE policy_kind IN ({kinds})"


def _policy_call(name: Name, kind: str) -> str:
    return (
        f"SELECT {_POLICY_COLUMNS} FROM TABLE({identifier(name.database)}.INFORMATION_SCHEMA.POLICY_REFERENCES("
        f"REF_ENTITY_NAME => {literal(name.sql)}, REF_ENTITY_DOMAIN => '{'VIEW' if 'view' in kind else 'TABLE'}'))"
    )


def _tagged_containers(session: Session, tags: set[Name]) -> set[Parts]:
    rows = session.rows(
        "SELECT tag_database, tag_schema, tag_name, object_database, object_name, domain "
        "FROM SNOWFLAKE.ACCOUNT_USAGE.TAG_REFERENCES WHERE domain IN ('DATABASE', 'SCHEMA') AND object_deleted IS NULL"
    )
    return {
        (row["object_database"], row["object_name"]) if row["domain"] == "SCHEMA" else (row["object_name"],)
        for row in rows
        if (row["tag_database"], row["tag_schema"], row["tag_name"]) in tags
    }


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
        if not any(word in error.missing_feature for word in ("POLIC", "TAG")):  # As on Standard Edition.
            raise
        return []


def _rows_if_allowed(session: Session, selects: Iterable[str]) -> Iterator[Row]:
    for batch in batches(selects, _CALLS_PER_STATEMENT):
        with suppress(RefusedError):  # The docs give no number for the refusal.
            yield from _rows_if_supported(session, "\nUNION ALL ".join(batch))
