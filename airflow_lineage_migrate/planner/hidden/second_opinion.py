"""Where SQL read an object whose definition of that day is not certain, Snowflake's own record is asked too."""

from __future__ import annotations

from typing import Protocol

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.functions import Functions
from airflow_lineage_migrate.planner.hidden.reads import Reads, Sql
from airflow_lineage_migrate.planner.history.accesses import Access
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.planner.history.versions import ROUNDING


class _Reader(Protocol):
    timeline: Timeline
    functions: Functions

    def bodies(self, relation: Relation, moment: Ran | None) -> list[Sql]: ...
    def of(self, sql: Sql, moment: Ran | None) -> Reads: ...
    def access(self, ran: Ran) -> Access | None: ...


def unforeseen(reader: _Reader, reads: Reads, ran: Ran) -> Reads:
    """The tables that ACCESS_HISTORY lists for the statement, and to which no known definition leads."""
    reached = list(dict.fromkeys(reads.objects))
    seen = set(reached)
    for node in reached:
        bodies = reader.bodies(node, ran) if isinstance(node, Relation) else reader.functions.bodies(node, ran)
        reached += (more := {each for sql in bodies for each in reader.of(sql, ran).objects} - seen)
        seen |= more
    if all(_is_certain(reader, node, ran) for node in reached) or not (access := reader.access(ran)):
        return Reads()
    known = {name for node in reached for name in (node.names if isinstance(node, Relation) else [node])}
    others = sorted(access.base - known - access.written - access.stages)
    tables = (name for name in others if not reader.functions.has(name))
    return Reads({tuple(name): reader.timeline.resolve(tuple(name), ran)[1] for name in tables})


def _is_certain(reader: _Reader, node: Relation | Name, ran: Ran) -> bool:
    catalog = reader.timeline.catalog
    if not isinstance(node, Relation):
        entry, since = catalog.functions.get(node), reader.functions.changed(node)
        return bool(entry and entry.kind == "function" and not (since and since > ran.record.started))
    if node.creation and not (node.is_view and node.creation.head.if_missing):
        return True
    if not (name := reader.timeline.live_name(node)):
        return False
    created, streams = catalog.relations[name].created, reader.timeline.streams.get(name, ())
    is_older = bool(created and created <= ran.record.ended + ROUNDING)
    return is_older or any(made.position < ran.position for made, _ in streams)
