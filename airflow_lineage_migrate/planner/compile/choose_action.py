"""Decide whether a table is copied or replayed, and from which SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from airflow_lineage_migrate.errors import SqlError, listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Unresolved
from airflow_lineage_migrate.planner.compile.decision import Decision
from airflow_lineage_migrate.planner.compile.dependencies import decide_from_definition, statements_of
from airflow_lineage_migrate.planner.compile.expected_lineage import edges_without_a_read, unexplained_edges
from airflow_lineage_migrate.planner.compile.rewrite import refuse_what_is_gone
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.discover.sql_files import named_file
from airflow_lineage_migrate.planner.history.filters import only_filters
from airflow_lineage_migrate.planner.history.from_files import Script
from airflow_lineage_migrate.planner.history.shapes import Sample, one_of_each_shape
from airflow_lineage_migrate.planner.history.slice import Slice, may_read, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.unseen import Unseen
from airflow_lineage_migrate.sql.ddl import read_definition

MAX_STATEMENTS = 10_000
_HISTORY_KEPT = timedelta(days=365)
INCREMENTAL = (
    "That model is incremental, so its conditions on its own table are left out. "
    "If the rows differ, write the manifest with `dbt compile --full-refresh`."
)
SliceOf = Callable[[Name, list[Script]], Slice]


class SqlMissing(NamedTuple):
    """The history does not explain the table's rows, so other sources of SQL are tried."""

    decision: Decision
    problem: Unresolved | None = None  # None when the history shows no write at all


def choose_action(source: SourceObject, resolver: Resolver, slice_of: SliceOf) -> Decision | SqlMissing:
    """Decide from the object's definition, its `sql_file` and the history."""
    decision = decide_from_definition(source, resolver)
    history, settings = source.history, source.settings
    if decision.blocked or history is None:
        return decision
    if settings.action == "copy":
        return replace(decision, waived=bool(history.inputs or history.problems or source.edges))
    try:
        if settings.sql_file:
            script = named_file(settings.sql_file)
            return _replay_file(source, decision, slice_of(source.name, [script]), script.label, resolver)
        _refuse_if_just_built(source, resolver)
        if not _is_base(source, history, resolver):
            replayed = _replay(source, decision, history, resolver)
            return replayed.warn(f"Its rows may differ. {source.unseen.advice}") if source.unseen else replayed
    except Blocked as blocked:
        if isinstance(blocked, Unresolved) and not settings.sql_file:
            return SqlMissing(decision, blocked)
        return give_up(source, decision, blocked)
    lasting = {str(work.names[-1]) for work in history.work if not (work.temporary or work.is_variable)}
    if gone := sorted(lasting - {str(source.name)}):
        return decision.warn(f"Copied as a base table: it was filled from {listing(gone)}, now gone.")
    return SqlMissing(decision) if not history.writes and source.entry.rows > 0 else decision


def choose_other_sql(
    source: SourceObject, missing: SqlMissing, groups: Iterable[list[Script]], resolver: Resolver, slice_of: SliceOf
) -> Decision:
    """Replay the first group of scripts that builds the table."""
    decision, problem = missing
    failures = []
    for group in groups:
        try:
            chosen = slice_of(source.name, group)
            if chosen.inputs or chosen.problems:
                warning = f"The history lacks its SQL, so it is replayed from {group[0].label}."
                warning += f" {INCREMENTAL}" if group[0].incremental else ""
                return _replay(source, decision, chosen, resolver).warn(warning)
        except Blocked as blocked:
            failures.append(blocked.detail)
    if problem:
        return give_up(source, decision, problem.adding(" ".join(failures)) if failures else problem)
    if source.history and not source.history.table.events:
        advice = f" {source.unseen.advice}" if source.unseen else ""
        return decision.warn(f"It has neither lineage nor history, so it is copied as it is.{advice}", *failures)
    if source.history and source.history.table.void:
        return decision.warn("It has rows, but no write to it is seen to commit, so it is copied as it is.", *failures)
    return decision


def _replay_file(source: SourceObject, decision: Decision, chosen: Slice, label: str, resolver: Resolver) -> Decision:
    if not chosen.writes:
        raise Unresolved("the sql_file does not build it", f"No statement in {label} writes its rows.")
    decision = _replay(source, decision, chosen, resolver)
    others = sorted(
        f"{relation.names[-1]} ({writes[0].record.label})"
        for relation, writes in chosen.timeline.written().items()
        if writes and source.name not in relation.names
        if not (chosen.owns(relation) or relation.temporary or relation.is_variable)
    )
    warning = (
        f"What its sql_file writes to {listing(others)} is left out, since a replay writes only its own "
        "table. To change rows on their way, put them in a temporary table."
    )
    return decision.warn(warning) if others else decision


def _refuse_if_just_built(source: SourceObject, resolver: Resolver) -> None:
    """Only lineage that has had time to appear can show that an unseen statement read no table."""
    unseen = source.unseen
    if not (unseen and unseen.created and source.entry.rows > 0):
        return
    if source.edges is None or source.edges or unseen.age.total_seconds() < resolver.config.lineage_wait:
        raise _not_visible_yet(unseen)


def _not_visible_yet(unseen: Unseen) -> Unresolved:
    return Unresolved("its statements are not visible yet", f"{unseen.advice} Then plan again. Otherwise:")


def _is_base(source: SourceObject, history: Slice, resolver: Resolver) -> bool:
    """Whether its history shows that its rows came from no table. Raises Unresolved where it cannot be told."""
    if history.problems and not history.reads_rows:
        _refuse_unknown_statements(source, history, resolver)
    if history.reads_rows and not _is_loaded_and_filtered(source, history, resolver):
        return False
    if not history.loads and any(_reads_indirectly(ran, resolver) for ran in history.parsed):
        return False
    if edges := unexplained_edges(source, history, resolver):
        if any(seen.masked for seen in edges):
            raise _masked_lineage()
        if source.unseen and source.unseen.age < _HISTORY_KEPT:
            raise _not_visible_yet(source.unseen)
        raise Unresolved(
            "its statements are not in the history",
            f"GET_LINEAGE shows that it was built from {listing(seen.edge.source for seen in edges)}, but the "
            "statements are not in the history: they are older than a year, or hidden from this role."
            + (f" {source.unseen.advice}" if source.unseen else ""),
        )
    if hidden := edges_without_a_read(source, history, resolver):
        raise Unresolved(
            "its SQL does not show what it read",
            f"GET_LINEAGE shows that its statements took rows from {listing(hidden)}, but the SQL that read them is "
            "not in the history: it is too old, or hidden from this role.",
        )
    return True


def _is_loaded_and_filtered(source: SourceObject, history: Slice, resolver: Resolver) -> bool:
    """No SQL can bring its rows again, and the tables that it read left no edge, so a copy loses nothing."""
    adds_rows = any(ran.head.verb not in ("delete", "update", "truncate") for ran in history.writes)
    if history.problems or not (history.loads or source.fed_by_a_stage or (source.entry.rows and not adds_rows)):
        return False
    kept = {ran.record.where for ran in history.writes}
    return (
        not any(seen.query_id in kept and seen.edge.source in history.inputs for seen in source.edges or ())
        and not any(_reads_indirectly(ran, resolver) for ran in history.parsed)
        and only_filters(history, source.columns)
    )


def _refuse_unknown_statements(source: SourceObject, history: Slice, resolver: Resolver) -> None:
    """A loader's longest statements are cut. Its others, and an empty lineage, show that it reads no table."""
    problem = history.problems[0]
    usable = {ran.head.verb for ran in history.parsed}
    unknown = {ran.head.verb for ran in history.writes.keys() - set(history.parsed) if may_read(ran)}
    if source.edges is None or source.edges or resolver.config.exclude or not unknown <= usable:
        raise problem
    if source.settings.rows != "exact":
        raise problem.unless_exact()


def _reads_indirectly(ran: Ran, resolver: Resolver) -> bool:
    """A user's function may read any table, and RESULT_SCAN and TO_QUERY any query."""
    names = understand(ran).names
    called = resolver.routines(names, (ran.record.database, ran.record.schema))
    return any(name.parts in (("RESULT_SCAN",), ("TO_QUERY",)) for name in names) or any(
        reference.role == "function" and not resolver.is_external(name) for reference, name in called
    )


def _used_by_defaults(chosen: Slice, resolver: Resolver) -> Iterator[Name]:
    """The sequences and functions in the defaults of work tables' columns."""
    for work in chosen.work:
        if (creation := work.creation) and creation.head.form == "columns":
            try:
                statements = list(statements_of(read_definition(creation.text), "table"))
            except SqlError as error:
                raise Unresolved("the SQL is not understood", f"In {creation.record.label}: {error}") from error
            schema = (creation.record.database, creation.record.schema)
            yield from (name for statement in statements for _, name in resolver.routines(statement.names, schema))


def _masked_lineage() -> Unresolved:
    return Unresolved(
        "its lineage is MASKED",
        "GET_LINEAGE shows an upstream that the source role may not see (MASKED). Grant the role access to it.",
    )


def _replay(source: SourceObject, decision: Decision, chosen: Slice, resolver: Resolver) -> Decision:
    """Take `chosen` as the table's statements, or raise why they cannot be replayed."""
    if source.settings.rows == "exact":
        sample = _sample(source, chosen, resolver)
        return replace(_with_reads(source, decision, chosen, sample.statements, resolver), exact=sample)
    try:
        _refuse_unrepeatable(source, chosen, resolver)
    except Blocked as blocked:
        raise _advised(blocked, source, chosen, resolver) from None
    return _with_reads(source, decision, chosen, chosen, resolver)


def replay_whole(source: SourceObject, decision: Decision, resolver: Resolver) -> Decision:
    """An exact table's decision as it would be under `rows: replay`."""
    chosen, decision = decision.replay, replace(decision, exact=None)
    source = replace(source, settings=source.settings.model_copy(update={"rows": "replay"}))
    try:
        return _replay(source, decision, chosen, resolver) if chosen else decision
    except Blocked as blocked:
        return give_up(source, decision, blocked)


def _refuse_unrepeatable(source: SourceObject, chosen: Slice, resolver: Resolver) -> None:
    if chosen.problems:
        raise chosen.problems[0]
    if chosen.loads:
        raise Unresolved(
            "rows came from tables and from loads",
            f"Its rows came from tables, and also from {listing(dict.fromkeys(chosen.loads), 2)}.",
        )
    if len(chosen.writes) > MAX_STATEMENTS:
        raise _too_many(chosen)
    for name in chosen.inputs if source.settings.on_stream == "block" else ():
        if (entry := resolver.catalog.relations.get(name)) and entry.kind == "stream":
            raise _fed_from_a_stream(name, entry.base)


def _too_many(chosen: Slice) -> Unresolved:
    return Unresolved(
        "too many statements", f"It took {len(chosen.writes):,} statements, and the limit is {MAX_STATEMENTS:,}."
    )


def _sample(source: SourceObject, chosen: Slice, resolver: Resolver) -> Sample:
    """Raises where the statements that can run leave out a table that the lineage shows."""
    sample = one_of_each_shape(chosen, partial(_refuse_unusable, resolver=resolver))
    if len(sample.statements.writes) > MAX_STATEMENTS:
        raise _too_many(sample.statements)
    if sample.unusable:
        unused = {ran.record.where for ran in sample.unusable}
        shown = {seen.edge.source for seen in source.edges or () if seen.query_id in unused} - {source.name}
        read = {_through_stream(name, resolver) for name in sample.statements.inputs}
        if not read or not read >= shown & resolver.catalog.relations.keys():
            raise next(iter(sample.unusable.values()))
    if not sample.shapes:
        raise Unresolved("its SQL cannot run", f"Its rows came from {listing(dict.fromkeys(chosen.loads), 2)}.")
    return sample


def _refuse_unusable(ran: Ran, inputs: Iterable[Name], resolver: Resolver) -> None:
    statement = understand(ran)
    refuse_what_is_gone(statement, ran)
    if any(reference.role == "stage" for reference in statement.references):
        raise Unresolved("it read a stage", f"In {ran.record.label}, rows came from a stage, which is not migrated.")
    routines = resolver.routines(statement.names, (ran.record.database, ran.record.schema))
    for name in (*(_through_stream(name, resolver) for name in inputs), *(name for _, name in routines)):
        is_gone = resolver.config.names.target(name) and not (resolver.catalog.get(name) or resolver.is_external(name))
        if is_gone and (obstacle := resolver.obstacle(name)):
            raise obstacle


def with_advice(blocked: Blocked, source: SourceObject, decision: Decision, resolver: Resolver) -> Blocked:
    """For a reason that was found in compiling. `rows: exact` can help where that lies in one statement."""
    if (chosen := decision.replay) and not decision.exact:
        try:
            for ran in chosen.writes:
                _refuse_unusable(ran, chosen.inputs, resolver)
        except Blocked as unusable:
            return _advised(blocked, source, chosen, resolver) if unusable.cause == blocked.cause else blocked
    return blocked


def _advised(blocked: Blocked, source: SourceObject, chosen: Slice, resolver: Resolver) -> Blocked:
    """Try `rows: exact`, to say whether it would help."""
    with suppress(Blocked):
        if _sample(source, chosen, resolver).unusable:
            return blocked.unless_exact("`rows: exact` resolves this if its other statements give all of its lineage.")
        return blocked.unless_exact()
    return blocked


def _with_reads(source: SourceObject, decision: Decision, whole: Slice, chosen: Slice, resolver: Resolver) -> Decision:
    """`chosen` are the statements that will run."""
    inputs = {_through_stream(name, resolver) for name in chosen.inputs}
    uses: set[Name] = set()
    creations = [(r.creation, r) for r in chosen.work if r.creation and r.creation.head.form != "columns"]
    for ran, work in [*((ran, None) for ran in chosen.writes), *creations]:
        schema = work.names[0][:2] if work and work.is_view else (ran.record.database, ran.record.schema)
        for reference, name in resolver.routines(understand(ran).names, schema):
            (uses if reference.role == "sequence" else inputs).add(name)
    uses |= set(_used_by_defaults(chosen, resolver))
    if whole is source.history and (edges := unexplained_edges(source, whole, resolver)):
        if any(seen.masked for seen in edges):
            raise _masked_lineage()
        inputs |= {seen.edge.source for seen in edges}
    inputs.discard(source.name)  # It may read a stream on itself.
    return replace(decision, replay=whole, inputs=decision.inputs | inputs, uses=decision.uses | uses)


def _through_stream(name: Name, resolver: Resolver) -> Name:
    entry = resolver.catalog.relations.get(name)
    if entry is None or entry.kind != "stream":
        return name
    if entry.base is None:
        raise _fed_from_a_stream(name, None)
    return entry.base


def _fed_from_a_stream(name: Name, base: Name | None) -> Blocked:
    return Blocked(
        "it is fed from a stream",
        f"It is fed from the stream {name}, whose past contents are gone. With {{on_stream: replay_as_inserts}} "
        f"its statements run once, seeing each row of {base or 'its table'} as an insert, and the rows are then "
        "compared. {action: copy} brings the rows without their lineage.",
        {"on_stream": "replay_as_inserts"},
    )


def give_up(source: SourceObject, decision: Decision, blocked: Blocked) -> Decision:
    """Block the object, or copy it where the user allowed that for SQL that cannot be found."""
    if not (isinstance(blocked, Unresolved) and source.kind == "table" and source.settings.on_unresolved == "copy"):
        return replace(decision, replay=None, exact=None, blocked=blocked)
    copied = replace(decision, replay=None, exact=None, waived=True, inputs=frozenset())
    return copied.warn(f"Copied without its lineage, as on_unresolved allows. {blocked.detail}")
