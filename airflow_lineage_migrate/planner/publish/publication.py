"""The statements that publish a plan. The same list is run, or written out for an administrator."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from airflow_lineage_migrate.client.login import read_login
from airflow_lineage_migrate.client.session import RefusedError, Session, WarehouseError, if_allowed
from airflow_lineage_migrate.errors import MigrateError
from airflow_lineage_migrate.names import Name, identifier
from airflow_lineage_migrate.plan import store
from airflow_lineage_migrate.plan.model import Plan
from airflow_lineage_migrate.plan.naming import SCHEMA, Places
from airflow_lineage_migrate.planner import cache
from airflow_lineage_migrate.planner.discover.read_catalog import read_relations
from airflow_lineage_migrate.planner.draft import Draft
from airflow_lineage_migrate.planner.hidden.hashing import KEY_TABLE, key_statement
from airflow_lineage_migrate.planner.history import archive
from airflow_lineage_migrate.planner.history.past_columns import column_changes
from airflow_lineage_migrate.planner.history.slice import Slice
from airflow_lineage_migrate.planner.history.statements import Ran, Record
from airflow_lineage_migrate.planner.publish import shares
from airflow_lineage_migrate.planner.publish.access import Access
from airflow_lineage_migrate.planner.publish.races import refuse_unjudged
from airflow_lineage_migrate.planner.publish.snapshots import (
    clone_statement,
    loses_its_comment,
    shared_columns,
    trim_statements,
)
from airflow_lineage_migrate.planner.publish.withdrawal import (
    has_a_new_rule,
    may_have_held_more,
    newly_hidden,
    withdrawal_statements,
)
from airflow_lineage_migrate.sql.column import NO_DEFAULT_COLLATION


@dataclass
class Publication:
    """Stopped at any point, it leaves the last plan whole unless that is withdrawn. The next one finishes the work."""

    access: Access
    existing: set[Name] = field(default_factory=set)  # the tables in the migration's schema
    has_key: bool = False  # for `hash`
    close_tables: list[str] = field(default_factory=list)  # the grants that other roles get on a new table there
    create: list[str] = field(default_factory=list)  # the schema and its empty tables
    close: list[str] = field(default_factory=list)  # the grants that other roles got on those
    prepare: list[str] = field(default_factory=list)  # snapshots, and what must leave the shares first
    confirm: Callable[[Session], None] = lambda _: None  # that the new snapshots may be shared
    grants: list[str] = field(default_factory=list)
    record: list[str] = field(default_factory=list)  # the plan's rows, in one transaction
    narrow: list[str] = field(default_factory=list)  # what only earlier plans needed
    cache: Callable[[], Iterable[str]] = tuple  # left out of the script: no administrator could review it

    def open(self, session: Session) -> None:
        """Make the schema, and keep other roles out of it."""
        session.execute_all(self.create)
        with suppress(RefusedError):  # `confirm` says what is left, and what to do about it.
            session.execute_all(self.close)
        if self.create or self.close:
            self.access.confirm()

    def run(self, session: Session) -> None:
        self.open(session)
        try:
            session.execute_all(self.prepare)
            self.confirm(session)
            with shares.restrictions_explained():
                session.execute_all(self.grants)
        except MigrateError:
            with suppress(WarehouseError):  # A half-made snapshot stays until the next plan.
                session.execute_all(self.close_tables)
            raise
        with session.transaction():
            session.execute_all(chain(self.record, self.cache()))
        with shares.restrictions_explained():
            session.execute_all(self.narrow)

    @property
    def script(self) -> str:
        statements = (*self.create, *self.close, *self.prepare, *self.grants)
        statements += ("BEGIN", *self.record, "COMMIT", *self.narrow)
        return "".join(f"{sql};\n" for sql in statements)


def read_stored(session: Session, places: Places) -> tuple[Plan | None, archive.Archive]:
    """The last plan, and the statements kept so far."""
    kept = None
    with if_allowed():
        kept = archive.read_archive(session, places.source_table(archive.TABLE))
    if kept is None:
        return None, {}
    try:
        return store.read_plan(session, places.source_table), kept
    except store.DamagedPlanError:  # The new plan replaces it.
        return None, kept


def read_former_archive(session: Session, places: Places) -> archive.Archive:
    """After `source.metadata_database` has changed, only this may still show what holds something hidden."""
    found: dict[Name, Mapping[str, Record]] = {}
    for database in sorted(set(shares.shared_databases(session, places)) - {places.source_database}):
        with if_allowed():
            found |= archive.read_archive(session, places.source_table(archive.TABLE)._replace(database=database))
    return found


def start_publication(session: Session, places: Places) -> Publication:
    """With only what `open` runs."""
    access = Access(session, places, read_login(session).role)
    publication, own_tables = Publication(access), None
    on_schema, on_tables = access.expected()
    with if_allowed():
        own_tables = read_relations(session, places.source_database, SCHEMA)
    if own_tables is None:
        publication.create.append(f"CREATE DATABASE IF NOT EXISTS {identifier(places.source_database)}")
    publication.existing = set(own_tables or ())
    key = own_tables.get(places.source_table(KEY_TABLE)) if own_tables else None
    publication.has_key = bool(key and key.rows)
    cache_table, history_table = places.source_table(cache.CACHE_TABLE), places.source_table(archive.TABLE)
    if not {*map(places.source_table, store.TABLES), cache_table, history_table} <= publication.existing:
        publication.create.append(
            f"CREATE SCHEMA IF NOT EXISTS {identifier(places.source_database, SCHEMA)} {NO_DEFAULT_COLLATION}"
        )
        publication.create += store.create_statements(places.source_table)
        publication.create += [cache.create_statement(cache_table), archive.create_statement(history_table)]
    publication.close += access.revoke_statements(on_schema, on_tables)
    publication.close_tables += access.revoke_statements(set(), on_tables)
    return publication


def prepare_publication(
    session: Session, draft: Draft, places: Places, early: Mapping[Name, Name] | None = None
) -> Publication:
    """`early` has the clones that were taken at the plan's instant, by their tables."""
    publication = start_publication(session, places)
    existing = publication.existing
    published = shares.shared_by(draft.previous) & existing
    published -= _make_key(publication, draft, published)
    # A clone that no published plan names may be half made, so it is made again.
    due = {name: each.shared for name, each in draft.plan.objects.items() if each.shared and each.shared != name}
    due = {name: snapshot for name, snapshot in due.items() if snapshot not in published}
    ready = {
        name: clone
        for name, clone in (early or {}).items()
        if name in due and clone in existing and due[name] not in existing and not draft.plan.objects[name].as_of
        if name not in draft.hidden.rules
    }
    # These come first, since they read early clones that are renamed below.
    extracts = replace(
        draft.extracts, early={name: clone for name, clone in (early or {}).items() if clone in existing}
    )
    for name in (name for name in due if name in extracts.rules):
        publication.prepare += extracts.statements(name, due[name])
    if due:
        clones = {name: snapshot for name, snapshot in due.items() if name not in extracts.rules}
        publication.prepare += [*_snapshot_statements(draft, clones, ready), *_uncomment(draft, due)]
        publication.prepare += publication.close_tables
    withdrawn = newly_hidden(draft)
    withdraws = bool(withdrawn) or has_a_new_rule(draft)
    # An older snapshot may hold hidden values that its table has lost since, so none is kept.
    kept = None if withdraws or may_have_held_more(draft) else draft.previous
    wanted = shares.tables_to_share(draft.plan, kept, existing, places)
    changes = shares.share_statements(session, wanted, published, draft.previous, places, withdraws)
    publication.prepare, publication.grants = [*changes.first, *publication.prepare], changes.grants
    from_early = {*ready, *filter(extracts.reads_the_early_clone, extracts.rules)}
    publication.confirm = partial(refuse_unjudged, draft=draft, cloned=due.keys() - from_early)
    publication.narrow += changes.last
    archived = {} if draft.moves_the_archive else draft.archive
    worth_keeping = {**draft.archive, **_worth_keeping(draft)}
    publication.record += archive.update_statements(places.source_table(archive.TABLE), archived, worth_keeping)
    previous = draft.previous if places.source_table("VERSIONS") in existing else None
    stored = store.stored_ids(session, places.source_table, previous.plan_id) if previous else set()
    publication.record += store.insert_statements(draft.plan, places.source_table, stored)
    # After the new plan's rows, since the rows that it shares with a withdrawn plan must stay.
    publication.record += withdrawal_statements(session, draft, withdrawn, places, existing)
    publication.cache = partial(draft.cache_statements, places.source_table(cache.CACHE_TABLE))
    snapshots = {name for name in existing if name.name.startswith(places.snapshot_prefix)} - {*ready.values()}
    publication.narrow += [f"DROP TABLE IF EXISTS {name.sql}" for name in sorted(snapshots - wanted)]
    return publication


def _make_key(publication: Publication, draft: Draft, published: set[Name]) -> set[Name]:
    """Returns the snapshots that a lost key made. They go first, since their hashes would join to no new ones."""
    rules, key = draft.hidden.rules, draft.extracts.key_table
    hashed = {
        each.shared
        for name, each in draft.plan.objects.items()
        if name in rules and "hash" in rules[name].masks.values()
    }
    if publication.has_key or not any(hashed):
        return set()
    outdated = {name for name in published if name in hashed}
    publication.prepare += [f"DROP TABLE IF EXISTS {name.sql}" for name in sorted(outdated)]
    publication.prepare += [key_statement(key, replace=key in publication.existing), *publication.close_tables]
    return outdated


def _snapshot_statements(draft: Draft, due: Mapping[Name, Name], ready: Mapping[Name, Name]) -> Iterator[str]:
    for name, snapshot in due.items():
        planned, source = draft.plan.objects[name], draft.sources[name]
        if name in ready:
            yield f"ALTER TABLE {ready[name].sql} RENAME TO {snapshot.sql}"
        else:
            instant = draft.plan.created_at if source.entry.time_travel else None
            yield clone_statement(name, snapshot, planned.as_of or instant)
        yield from trim_statements(snapshot, source.definitions[0], shared_columns(planned))


def _uncomment(draft: Draft, due: Mapping[Name, Name]) -> Iterator[str]:
    for name, snapshot in due.items():
        if loses_its_comment(draft.plan.objects[name], draft.sources[name]):
            yield f"ALTER TABLE {snapshot.sql} UNSET COMMENT"


def _worth_keeping(draft: Draft) -> archive.Archive:
    """For each table, the records that its replay depends on, and its renames, by which `exclude` knows it."""
    kept: dict[Name, dict[str, Record]] = {}
    for name, decision in draft.decisions.items():
        if decision.replay and not decision.blocked and decision.replay is draft.sources[name].history:
            kept[name] = _records(_statements_behind(decision.replay))
        elif not (decision.blocked or decision.replay or decision.waived):  # Those keep the records that they had.
            kept[name] = {}
    for name, moves in draft.renames.items():
        kept[name] = {**kept.get(name, draft.archive.get(name, {})), **_records(moves)}
    # What shows that a table holds something hidden must outlive Snowflake's history too.
    stored = {where for records in kept.values() for where in records}
    for name, reached in draft.hidden.objects.items():
        if evidence := _records([ran for ran in reached.received.statements if ran.record.where not in stored]):
            kept[name] = {**kept.get(name, draft.archive.get(name, {})), **evidence}
            stored |= evidence.keys()
    took = draft.hidden.took
    return {
        name: {where: replace(record, took=took.get(where) or None) for where, record in records.items()}
        for name, records in kept.items()
    }


def _statements_behind(history: Slice) -> list[Ran]:
    own = [history.table, *history.work]
    inputs = [history.timeline.current(name) for name in history.inputs]
    statements = [*history.writes, *(relation.creation for relation in own if relation.creation)]
    return statements + [ran for relation in (*own, *inputs) for ran in (*relation.moves, *column_changes(relation))]


def _records(statements: list[Ran]) -> dict[str, Record]:
    return {
        ran.record.where: replace(
            ran.record, text=ran.leading_comments + ran.text, binds=None, settings=dict(ran.settings)
        )
        for ran in statements
    }
