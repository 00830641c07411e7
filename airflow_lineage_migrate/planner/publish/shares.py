"""What gets shared with the target account, and the grants that share it."""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from airflow_lineage_migrate.client.session import RefusedError, Session, WarehouseError
from airflow_lineage_migrate.errors import MigrateError
from airflow_lineage_migrate.names import Name, Parts, identifier, literal, parse_parts
from airflow_lineage_migrate.plan.model import Plan, PlannedObject
from airflow_lineage_migrate.plan.naming import Places
from airflow_lineage_migrate.plan.store import shared_tables
from airflow_lineage_migrate.planner.discover.read_catalog import read_relations
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.hidden.analysis import Hidden
from airflow_lineage_migrate.planner.publish.extracts import Extracts
from airflow_lineage_migrate.planner.publish.snapshots import shared_as, shared_columns, with_snapshot

SHOW_LIMIT = 10_000
_KINDS = {1: "DATABASE", 2: "SCHEMA", 3: "TABLE"}


@dataclass
class ShareChanges:
    first: list[str] = field(default_factory=list)  # what must be gone even if publishing fails
    grants: list[str] = field(default_factory=list)  # before the plan is recorded
    last: list[str] = field(default_factory=list)  # after that


def with_shared(planned: PlannedObject, extracts: Extracts, places: Places, hidden: Hidden) -> PlannedObject:
    """A table is shared, itself or as a snapshot, to be copied or to be compared."""
    if not shared_columns(planned):
        return planned
    source = extracts.sources[planned.name]
    if planned.name in extracts.rules:
        return shared_as(planned, source, extracts.snapshot(planned.name))
    may_get_more = _may_get_hidden_values(source, hidden)
    return with_snapshot(replace(planned, shared=planned.name), source, places, extracts.instant, may_get_more)


def _may_get_hidden_values(source: SourceObject, hidden: Hidden) -> bool:
    """A loader may add the column that a pattern masks, and the next job fills a staging table that is empty now."""
    if source.settings.mask:
        return True
    if not (reached := hidden.objects.get(source.name)):
        return False
    return reached.held_more or bool(not source.rows and source.history and source.history.ever_read_a_table)


def shared_by(plan: Plan | None) -> set[Name]:
    return {planned.shared for planned in plan.objects.values() if planned.shared} if plan else set()


def tables_to_share(plan: Plan, kept: Plan | None, existing: Set[Name], places: Places) -> set[Name]:
    """The snapshots of the `kept` plan stay for a run in flight, unless they hold something no longer shared."""
    tables = shared_by(plan) | shared_tables(places.source_table, existing)
    for name, before in kept.objects.items() if kept else ():
        now = plan.objects.get(name)
        allowed = now and now.shared and {*shared_columns(before)} <= {*shared_columns(now)}
        # A snapshot keeps the policy that its table had then, and the rows that its filter no longer keeps.
        may_hide_less = (before.masked or before.reduction) and before.action == "copy"
        if allowed and not may_hide_less and before.shared and before.shared in existing:
            tables.add(before.shared)
    return tables


def share_statements(
    session: Session, tables: set[Name], published: set[Name], previous: Plan | None, places: Places, withdraws: bool
) -> ShareChanges:
    """The grants and the revokes that leave exactly `tables` in the shares. There is one share for each database."""
    account, restricted = places.config.target.account, places.config.source.share_restrictions
    is_known = previous is not None and previous.target_account == account
    remade = {table for table in tables if table.name.startswith(places.snapshot_prefix)} - published
    is_new_account = previous is not None and previous.target_account not in ("", account)
    earlier = {*(previous.shared_databases if previous else ()), *shared_databases(session, places)}
    changes = ShareChanges()
    for database in sorted({*places.shareable_databases, *earlier}):
        share = places.share(database)
        wanted: set[Parts] = {table[:length] for table in tables if table.database == database for length in _KINDS}
        held = read_shared(session, share)
        has_moved = any(name[0] != database for name in held)  # A share follows its database through a swap.
        # SET takes no SHARE_RESTRICTIONS, so start with no accounts. And neither of two accounts may see the other's.
        if has_moved or is_new_account or (wanted and not (is_known or restricted)):
            changes.first += [f"DROP SHARE {identifier(share)}"] if held else []
            held = set()
        if wanted:
            grants = changes.last if is_new_account else changes.grants
            grants += _grant_statements(share, wanted - (held - remade), account, is_known, restricted)
        if len(held) >= SHOW_LIMIT:  # SHOW stopped short, so the last plan must say what else is there.
            held |= shared_by(previous) & read_relations(session, database).keys()
        # The new plan does not name a share that it has left, so no later plan could finish emptying it.
        revokes = changes.first if withdraws or database not in places.shareable_databases else changes.last
        revokes += _revoke_statements(share, held - wanted)
    return changes


def shared_databases(session: Session, places: Places) -> Iterator[str]:
    """Those that the target has a share of, as far as the role sees. A former `metadata_database` is among them."""
    for row in session.rows_if_allowed(f"SHOW SHARES LIKE {literal(places.share_prefix + '%')}"):
        is_own = row["kind"] == "OUTBOUND" and row["name"].startswith(places.share_prefix)
        if is_own and places.config.target.account in (row["to"] or "").upper().replace(",", " ").split():
            yield row["name"].removeprefix(places.share_prefix)


def read_shared(session: Session, share: str) -> set[Parts]:
    """The database, schemas and tables granted to a share, as far as SHOW lists them. Empty for a missing share."""
    show = f"SHOW GRANTS TO SHARE {identifier(share)}"
    try:
        rows = session.rows_if_allowed(show)
    except WarehouseError as error:
        if not error.too_many_rows:
            raise
        rows = session.rows(f"{show} LIMIT {SHOW_LIMIT}")
    return {parse_parts(row["name"]) for row in rows if row["granted_on"] in _KINDS.values()}


@contextmanager
def restrictions_explained() -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        if "SHARE_RESTRICTIONS" not in str(error):
            raise
        raise MigrateError(
            "Snowflake does not share from a Business Critical or HIPAA account to one with less protection. No plan "
            "was published. If your security rules allow it, set source.share_restrictions: false, and grant the "
            f"source role OVERRIDE SHARE RESTRICTIONS. Snowflake said: {error}"
        ) from error


def _grant_statements(share: str, wanted: Set[Parts], account: str, is_known: bool, restricted: bool) -> Iterator[str]:
    """SET takes any other account out. ADD leaves a known one as an administrator may have set it up."""
    yield f"CREATE SHARE IF NOT EXISTS {identifier(share)}"
    for name in sorted(wanted, key=lambda name: (len(name), name)):
        yield f"GRANT {_privilege(name)} TO SHARE {identifier(share)}"
    if restricted:
        yield f"ALTER SHARE {identifier(share)} {'ADD' if is_known else 'SET'} ACCOUNTS = {account}"
    else:
        yield f"ALTER SHARE {identifier(share)} ADD ACCOUNTS = {account} SHARE_RESTRICTIONS = FALSE"


def _revoke_statements(share: str, unwanted: Set[Parts]) -> Iterator[str]:
    """The database stays in the share, since taking it out would break the target's import for good."""
    for name in sorted(unwanted, key=lambda name: (-len(name), name)):
        if len(name) > 1:
            yield f"REVOKE {_privilege(name)} FROM SHARE {identifier(share)}"


def _privilege(name: Parts) -> str:
    return f"{'SELECT' if len(name) == 3 else 'USAGE'} ON {_KINDS[len(name)]} {identifier(*name)}"
