"""What is known of each planned object on the target."""

from __future__ import annotations

import threading
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from airflow_lineage_migrate.apply.checks.edges import Expectation
from airflow_lineage_migrate.apply.checks.rows import ROUNDED, Probe, Probes
from airflow_lineage_migrate.apply.diff.catalog import Entry
from airflow_lineage_migrate.apply.diff.columns import TableColumns, is_replayed
from airflow_lineage_migrate.apply.results import Outcome, Status
from airflow_lineage_migrate.apply.state.records import Build, Claim, Contents, Grant, LineageCheck, Seen, State
from airflow_lineage_migrate.config import ObjectSettings
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan, PlannedObject, digest
from airflow_lineage_migrate.plan.upstream import upstream_through_views

PROVED = ("identical", "reconciled", "masked", "subset")  # the verdicts under which the compared columns were equal


@dataclass(frozen=True)
class SharedTable:
    """The source's table, as the share shows it."""

    name: Name  # as the target names it
    entry: Entry | None = None  # None if it is not in the share
    marker: str = ""
    columns: tuple[str, ...] | None = None
    moved_after_plan: bool = False
    altered_after_plan: bool = False  # by DDL, which may have attached a policy that the share does not reveal


@dataclass(frozen=True)
class Rows:
    """What reading a table and its source showed."""

    contents: Contents | None  # None if the table has no proved build
    source: Contents | None = None  # not read if its row count already shows a change
    compared: Contents | None = None  # the table in the compared columns; not read unless it may equal `source`
    touched: bool = False  # no run has seen its change marker before
    retyped: bool = False  # a column has another type than the source's
    misdirected: bool = False  # a generated key stands for another row than at the source; not read unless it matters


class EdgeFaults(NamedTuple):
    stray: bool  # it has edges that the source lacks
    lacking: bool


@dataclass(frozen=True)
class ObjectState:
    """`rows` and `edges` are None until they are read. A change marker is empty if Snowflake gives none."""

    planned: PlannedObject
    settings: ObjectSettings
    expected: Expectation
    columns: TableColumns
    problem: str | None = None  # why it cannot be built
    # From the run log.
    log: State = field(default_factory=State)
    seen: Seen = field(default_factory=Seen)
    lineage: LineageCheck | None = None
    inherited_grants: tuple[Grant, ...] = ()  # of an object that an interrupted run replaced
    # From the catalog.
    entry: Entry | None = None
    claim: Claim | None = None  # set when `entry` is the migration's own, or has taken the place of that
    recreated: bool = False  # someone made `entry` in place of the claimed object, which counts as an edit
    adopted: bool = False  # it was re-created as it was built. `log` has a claim on it that is not written yet
    aside: Entry | None = None
    marker: str = ""
    token: int | None = None  # moves with each commit to the table
    shared: SharedTable | None = None
    external: Mapping[Name, str] = field(default_factory=dict)  # the marker of each `external` object that it names
    redefined: bool = False  # it was altered in place, and has a definition that the migration did not give it
    damage: str | None = None  # what it has lost of its definition
    # From its rows and edges.
    rows: Rows | None = None
    reach: Mapping[str, int] = field(default_factory=dict)  # the source's furthest key in each generated column
    edges: EdgeFaults | None = None

    @property
    def build(self) -> Build | None:
        """The last good build, if the existing object is still the one that it made."""
        return self.log.build if self.claim and self.claim == self.log.claim else None

    @property
    def lineage_differed(self) -> bool:
        """The last check of this build found a difference, and no repair has been tried."""
        return bool(self.last_check and self.last_check.differs and self.build and not self.build.repair)

    @property
    def last_check(self) -> LineageCheck | None:
        """The last check of its lineage, if that was of the edges which it has now."""
        return self.lineage if self.lineage and self.build and self.lineage.build == self.build.edges_at else None

    @property
    def built_contents(self) -> Contents | None:
        """None unless it was built as a table, whatever its kind in this plan."""
        return self.build.contents if self.build else None

    @property
    def contents(self) -> Contents | None:
        return self.rows.contents if self.rows else None

    @property
    def edited(self) -> bool:
        has_other_rows = bool(self.built_contents and self.contents and self.contents != self.built_contents)
        return self.recreated or self.redefined or has_other_rows

    @property
    def kept(self) -> bool:
        return self.edited and self.settings.on_target_edit == "keep"

    @property
    def filled_by_others(self) -> bool:
        """A replay's rows are committed with its record, so rows without a record are someone else's."""
        has_rows = bool(self.entry and self.entry.kind == "table" and self.entry.rows)
        return self.planned.action == "replay" and not self.build and has_rows

    @property
    def reshaped(self) -> bool:
        built = self.built_contents
        renamed = bool(built and self.contents and self.contents.columns != built.columns)
        return renamed or bool(self.rows and self.rows.retyped and self.edited)

    @property
    def source_changed(self) -> bool:
        """Since the last build."""
        read = self.rows
        return bool(self.shared and read and not (self.build and read.source and read.source == self.build.source))

    @property
    def moved_after_plan(self) -> bool:
        return bool(self.shared and self.shared.moved_after_plan)

    @property
    def equals_source(self) -> bool:
        """In the compared columns, and with the rows that the migration put there."""
        read, build = self.rows, self.build
        if not (read and read.source and build and self.held.compared) or self.edited or read.misdirected:
            return False
        # A replay's proof may have rounded its floats. A table that takes the share's rows has no such excuse.
        excused = build.data in PROVED and (is_replayed(self.planned) or ROUNDED not in build.warnings)
        return read.compared == read.source or (read.source == build.source and excused)

    @property
    def edited_to_match(self) -> bool:
        """Whether someone's edit has left it with the source's rows, in every column."""
        read, in_full = self.rows, self.held.compared == self.held.all
        as_defined = not (self.recreated or self.redefined or self.reshaped)
        return bool(read and read.source and read.contents == read.source and self.edited and in_full and as_defined)

    @property
    def follows_inputs(self) -> bool:
        """Whether it stores rows that are computed from its inputs."""
        return is_replayed(self.planned) or self.planned.kind == "dynamic table"

    @property
    def changed_source_columns(self) -> list[str]:
        """Columns that the source's table has gained or lost since the plan."""
        if not (self.shared and self.shared.columns):
            return []
        gained = set(self.shared.columns) - {column.name for column in self.columns.all}
        return sorted(gained | ({column.name for column in self.columns.shared} - set(self.shared.columns)))

    @property
    def held(self) -> TableColumns:
        """What its last build promises. A reconciled table has the source's values in every column."""
        reconciled = self.build and self.build.data == "reconciled" and not self.planned.masked
        return self.columns.none_ignored if reconciled else self.columns

    def probes(self, columns: TableColumns) -> Probes:
        in_part = {*columns.stamps, *(column for column, _ in columns.constants)}
        stamps = tuple(column for column in columns.shared if column.name in in_part)
        target = Probe(self.planned.target, columns.compared, stamps, constants=columns.constants)
        source = target._replace(table=self.shared.name) if self.shared else None
        return Probes(Probe(target.table, columns.all), target, source)

    def source_key(self, columns: TableColumns) -> str:
        """Names the source's contents in `seen`. Empty if no change marker follows them."""
        if self.planned.masked and self.planned.action == "copy":  # A policy can change while its table does not.
            return ""
        marker, probes = self.shared.marker if self.shared else "", self.probes(columns)
        return marker and digest(marker, probes.whole.names, probes.target.values)

    def outcome(self, status: Status, error: str | None = None, **more: Any) -> Outcome:
        planned = self.planned
        facts: dict[str, Any] = {
            "ignored_columns": self.held.ignored,
            "hidden_columns": self.columns.hidden,
            "warnings": planned.warnings if planned.buildable else (),
            "built_from_plan": self.build.plan_id if self.build else "",
        }
        return Outcome(planned.name, planned.target, status, error=error, **facts | more)

    def as_built(self, status: Status) -> Outcome:
        """The verdict of its last good build."""
        build = self.build
        assert build
        outcome = self.outcome(status, data=build.data, difference=build.difference, query_ids=build.query_ids)
        if build.contents:
            count = build.contents.count
            before, written = (build.rows_before, build.rows_written) if status == "built" else (count, 0)
            replayed = is_replayed(self.planned) and build.data != "reconciled"
            outcome = replace(
                outcome,
                rows=count,
                rows_before=before,
                rows_written=written,
                rows_from="replay" if replayed else "share",
            )
        return outcome.warned(*build.warnings)


@dataclass(frozen=True)
class Upstream:
    """The states of the other objects that one object's build depends on."""

    direct: tuple[ObjectState, ...] = ()  # its dependencies, without the parents of its foreign keys
    through_views: tuple[ObjectState, ...] = ()  # all that its rows come from, as far as the nearest tables
    drawing_tables: tuple[ObjectState, ...] = ()  # for a sequence: the tables whose keys it must stay ahead of

    @property
    def tables(self) -> list[ObjectState]:
        return [state for state in self.through_views if state.planned.table]

    @property
    def newer(self) -> list[Name]:
        """The tables that are stale, or have changed since the plan."""
        return [it.planned.name for it in self.tables if it.moved_after_plan or (it.build and it.build.data == "stale")]


class TargetState(Mapping[Name, ObjectState]):
    """The state of each observed object, by source name. Builds keep it up to date as they go."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._states: dict[Name, ObjectState] = {}
        self._lock = threading.Lock()

    def __getitem__(self, name: Name) -> ObjectState:
        return self._states[name]

    def __iter__(self) -> Iterator[Name]:
        return iter(list(self._states))

    def __len__(self) -> int:
        return len(self._states)

    def update(self, *states: ObjectState, **changes: Any) -> None:
        """Store `states`, each with `changes`."""
        with self._lock:
            self._states |= {state.planned.name: replace(state, **changes) if changes else state for state in states}

    def prerequisites(self, planned: PlannedObject) -> list[Name]:
        """Its dependencies, without the tables that only its foreign keys refer to."""
        objects = self._plan.objects
        return [n for n in planned.needs if n in objects and (n in planned.inputs or objects[n].kind != "table")]

    def waits_for(self, planned: PlannedObject, chosen: Container[Name]) -> list[Name]:
        """Its prerequisites, and then what lies behind those views among them that are not `chosen`."""

        def reads(each: PlannedObject) -> list[Name]:
            return self.prerequisites(each) if each is planned or each.name not in chosen else []

        behind = upstream_through_views(planned, self._plan.objects, reads) - {planned.name}
        return list(dict.fromkeys([*reads(planned), *sorted(behind)]))

    def related(self, name: Name) -> list[list[Name]]:
        """The names for each field of its Upstream."""
        objects = self._plan.objects
        above = upstream_through_views(objects[name], objects, self.prerequisites)
        drawing = self._plan.graph.successors(name) if objects[name].counter else ()
        in_cycle = (other for other in objects[name].cycle_inputs if other in objects)
        return [[*self.prerequisites(objects[name]), *in_cycle], sorted(above), list(drawing)]

    def upstream(self, name: Name) -> Upstream:
        return Upstream(*(tuple(self[other] for other in names) for names in self.related(name)))
