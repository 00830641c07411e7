"""Migrate a stream, and keep the migration's own writes out of it."""

from __future__ import annotations

from dataclasses import replace

from airflow_lineage_migrate.apply.builders import ddl
from airflow_lineage_migrate.apply.builders.defined import DefinedBuilder, replace_with_grants
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.diff.catalog import read_change_tokens
from airflow_lineage_migrate.apply.diff.definitions import Definitions
from airflow_lineage_migrate.apply.state.records import State
from airflow_lineage_migrate.client.listings import find_objects, followed_by, is_broken
from airflow_lineage_migrate.client.session import RefusedError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import PlannedObject, digest
from airflow_lineage_migrate.sql.creates import FOLLOWS


class StreamBuilder(DefinedBuilder):
    namespace = "stream"
    clauses = frozenset({*FOLLOWS, "APPEND_ONLY", "COMMENT"})

    def update(self, work: Transaction, present: Definitions) -> list[str]:
        tables = [state.planned for state in work.upstream.tables]
        warnings = _keep_changes(work, work.planned.target, tables) if present else []
        return warnings + replace_with_grants(work)


def before_writing(work: Transaction) -> list[str]:
    """Call it before a table is built. It keeps what the table's migrated streams hold, and returns warnings."""
    streams = _migrated_streams(work) if work.state.entry and work.change.verb != "check" else []
    work.fills_streams = bool(streams) and work.change.verb == "reload"
    return [warning for stream in streams for warning in _keep_changes(work, stream, [work.planned])]


def drain(work: Transaction, interrupted: bool = False) -> list[str]:
    """Move the table's streams past its last build. After an interruption they may hold others' changes too."""
    build, warnings = work.state.build, []
    if not (build and build.undrained):
        return []
    with work.tidying():
        for stream in _migrated_streams(work):
            warnings += _keep_changes(work, stream, [work.planned]) if interrupted else []
            scratch = work.target.places.work_table(stream, 0).sql
            # Any write that reads a stream moves its offset, whatever rows it takes.
            reading = (
                f"CREATE OR REPLACE TEMPORARY TABLE {scratch} AS SELECT 1 AS nothing FROM {stream.sql} WHERE FALSE"
            )
            try:
                work.session.execute_all([reading, f"DROP TABLE {scratch}"])
            except RefusedError as error:
                warnings.append(f"{stream} could not be emptied, so it may show the rows that this run wrote: {error}")
        work.write(build=replace(build, undrained=False))
    return warnings


def _migrated_streams(work: Transaction) -> list[Name]:
    """Those that this side's file moves, that the migration made, and that can be read."""
    config, session = work.target.config, work.session
    wanted = (name for name in work.planned.streams if name.kind == "stream" and not config.is_excluded(name))
    names = [target for name in wanted if config.also_moves("stream") and (target := config.names.target(name))]
    logged = work.target.run_log.read(session, [State], names).records(State) if names else {}
    found = find_objects(session, [name for name in names if name in logged and logged[name].claim])
    return [name for name, (row,) in found.items() if not is_broken(row)]


def _keep_changes(work: Transaction, stream: Name, tables: list[PlannedObject]) -> list[str]:
    """Copy what the stream holds to a table, without consuming it. Returns a warning if it holds anything."""
    session = work.session
    try:
        (held,) = session.rows(f"SELECT COUNT(*) AS n, HASH_AGG(METADATA$ROW_ID) AS ids FROM {stream.sql}")
    except RefusedError as error:  # Beneath a view, a table was replaced.
        return [f"{stream} cannot be read, so any changes that it held are not kept: {error}"]
    if not held["n"]:
        return []
    # The same changes get the same name, so a build that fails night after night keeps them only once.
    version = (
        sorted(read_change_tokens(session, [table.target for table in tables]).values()) or work.target.options.run_id
    )
    kept = work.target.places.kept_edit(stream, digest(held["n"], held["ids"], version))
    changes = session.store_result(f"SELECT * FROM {stream.sql}")
    session.execute(f"CREATE OR REPLACE TRANSIENT TABLE {kept.sql} AS SELECT * FROM {changes} LIMIT 0")
    _guard(work, kept, stream, tables)
    session.execute(f"INSERT INTO {kept.sql} SELECT * FROM {changes}")
    count = f"{held['n']:,} change{'s' * (held['n'] > 1)}"
    return [f"{stream} held {count} that nothing had consumed. It is empty now, and {kept} keeps that until `cleanup`."]


def _guard(work: Transaction, kept: Name, stream: Name, tables: list[PlannedObject]) -> None:
    """It gets its table's policies. A view may rename or compute columns, so there it loses its future grants."""
    session = work.session
    followed = {followed_by(row) for rows in find_objects(session, [stream]).values() for row in rows}
    if shape := next((each.table for each in tables if each.target in followed), None):
        ddl.attach_policies(session, kept, shape.policies)
    else:
        grants = ddl.read_grants(session, "table", kept, work.target.login.role)
        session.execute_all(f"REVOKE {each.privilege} ON TABLE {kept.sql} FROM {each.grantee}" for each in grants)
