"""The plan: frozen data that the source half writes and the target half reads."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

import networkx as nx

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.table import TableShape

FORMAT = 2

Action = Literal["copy", "replay", "ddl", "blocked"]
Origin = Literal["history", "sql_file", "sql_dirs", "dbt", "tag", "comment", "definition", "generated"]

# The session parameters that change a statement's result. A step may set no others.
SESSION_PARAMETERS = frozenset(
    {"TIMEZONE", "WEEK_START", "WEEK_OF_YEAR_POLICY", "TWO_DIGIT_CENTURY_START", "TIMESTAMP_TYPE_MAPPING"}
    | {"TIMESTAMP_DAY_IS_ALWAYS_24H", "ERROR_ON_NONDETERMINISTIC_MERGE", "ERROR_ON_NONDETERMINISTIC_UPDATE"}
    | {f"{kind}_{way}_FORMAT" for kind in ("DATE", "TIME", "TIMESTAMP", "BINARY") for way in ("INPUT", "OUTPUT")}
    | {f"TIMESTAMP_{kind}_OUTPUT_FORMAT" for kind in ("NTZ", "LTZ", "TZ")}
    | {"DEFAULT_NULL_ORDERING"}
)
# The account parameters that change what a view returns.
ACCOUNT_PARAMETERS = frozenset(
    {"DEFAULT_DDL_COLLATION", *(name for name in SESSION_PARAMETERS if not name.startswith("ERROR_ON_"))}
)


@dataclass(frozen=True)
class Step:
    """One statement for the target. Every name in it is a full target name, so it needs no current schema."""

    sql: str
    origin: Origin = "generated"
    where: str = ""  # the query id, or the file and line
    settings: Mapping[str, str] = field(default_factory=dict)  # session parameters, such as TIMEZONE
    elapsed_ms: int = 0  # at the source


@dataclass(frozen=True)
class Recipe:
    """How an object is made.

    For a replay, the table exists before `setup` (DDL for work tables). It is emptied and `body` (DML) runs in one
    transaction; `teardown` drops the work tables. For `ddl`, `setup` holds the object's CREATE OR REPLACE: one, or
    one for each overload of a function.
    """

    setup: tuple[Step, ...] = ()
    body: tuple[Step, ...] = ()
    teardown: tuple[Step, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.setup, *self.body, *self.teardown)


class Edge(NamedTuple):
    """A direct lineage edge into an object. Both columns are empty for an edge between tables."""

    source: Name
    source_column: str = ""
    column: str = ""


@dataclass(frozen=True)
class SourceLineage:
    """What GET_LINEAGE showed upstream of an object at the source, in source names, without edges to itself."""

    # waived: the user chose a copy. unavailable: the edition lacks lineage, or the source has no record.
    state: Literal["known", "waived", "unavailable"] = "known"
    edges: tuple[Edge, ...] = ()  # the target must show these
    apart: tuple[Edge, ...] = ()  # from superseded statements, stages or `external` objects: no difference either way
    unrecorded: tuple[Name, ...] = ()  # the SQL takes values from these, but the source shows no edge (any more)
    columns_known: bool = True  # False under `lineage: tables`: only the edges between tables were read


@dataclass(frozen=True)
class Freshness:
    """How a replayed table's inputs changed around its statements, which decides between `stale` and `differs`."""

    steady: bool = False  # its history is whole, and no input changed between its first and last statement
    changed_after: tuple[Name, ...] = ()  # inputs, seen through views, that changed after its last statement
    emptied: tuple[Name, ...] = ()  # those of them that have no rows now, while the table has some
    filters: tuple[Name, ...] = ()  # inputs that only choose its rows


@dataclass(frozen=True)
class Losses:
    """What the history shows that a replay lacks. Only for a table that something hidden keeps from a full proof."""

    batches: tuple[Name, ...] = ()  # inputs that surely lost rows which it read, between its statements
    start: bool = False  # its history begins after it was last empty
    columns: tuple[str, ...] = ()  # those that depend on one which `*` took from an input that lost it since
    # Inputs that may have lost such rows, or choose others now. None unless it is known to have rows at the source.
    rewritten: tuple[Name, ...] | None = None


@dataclass(frozen=True)
class Blocker:
    cause: str  # short, and the same for all objects that one fix frees
    detail: str
    patch: Mapping[str, object] = field(default_factory=dict)  # config that resolves it


@dataclass(frozen=True)
class Counter:
    """Where a sequence stood at the source."""

    next_value: int
    step: int


@dataclass(frozen=True)
class Reduction:
    """The filters and masks that have reached an object. Their SQL stays at the source."""

    rules: str  # a digest of them
    subset: bool = False  # a filter is among them
    masks: tuple[str, ...] = ()  # the columns that have a mask of their own


class ObjectGrant(NamedTuple):
    grantee: str  # a role, or a database role with its database, in canonical spelling
    privilege: str
    signature: str = ""  # of one overload of a function or procedure


@dataclass(frozen=True)
class SourceRoles:
    """What it takes, besides each object's grants, to tell what a role may do at the source."""

    usage: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # who may use each database and schema
    inherits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for the roles in the source's file


@dataclass(frozen=True)
class PlannedObject:
    name: Name
    target: Name
    kind: str  # table, view, materialized view, dynamic table, function, sequence, or the name's; any if blocked
    action: Action
    needs: tuple[Name, ...] = ()  # planned objects that must be built first, sorted
    inputs: tuple[Name, ...] = ()  # those needs that its rows come from: not sequences or foreign keys' parents
    cycle_inputs: tuple[Name, ...] = ()  # exact tables that it reads, left out of `needs` to open a cycle
    external: tuple[Name, ...] = ()  # what it reads that is on the target already
    columns: tuple[str, ...] = ()  # of a table or view
    table: TableShape | None = None
    counter: Counter | None = None
    recipe: Recipe = Recipe()
    shortcut: Recipe | None = None  # a shortened history, to try first
    shapes: str = ""  # only under `rows: exact`: a digest of its statements' shapes. The recipe has one of each
    shared: Name | None = None  # the source table or its snapshot, as the source account names it
    as_of: datetime | None = None  # when the source table held the snapshot's rows, if that was before the plan
    rows: int = 0  # when planned
    bytes: int = 0
    ignored_columns: tuple[str, ...] = ()
    stamp_columns: tuple[str, ...] = ()  # the ignored columns that are still compared for NULL
    stamp_constants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # compared, among stamps or keys
    exact_floats: tuple[str, ...] = ()  # FLOAT columns that no sum feeds, so that rounding excuses nothing in them
    borrowed_keys: tuple[Edge, ...] = ()  # ignored columns that hold the keys which a replay generates for another
    key_columns: tuple[str, ...] = ()  # all that carry an input's generated keys, whether compared or not
    linked_keys: tuple[tuple[str, str], ...] = ()  # ignored columns, each with the one whose keys it shares
    counted_keys: tuple[str, ...] = ()  # ignored columns with one counter's keys, in whatever form
    pooled_keys: tuple[str, ...] = ()  # those with the keys of several, which may overlap otherwise than at the source
    hashed_keys: tuple[str, ...] = ()  # those with a hash of the clock and a row's data, such as dbt_scd_id
    hashed_data: tuple[str, ...] = ()  # those of them with data that no compared column has
    read_stamps: tuple[str, ...] = ()  # the stamps on whose values another object's rows or data depend
    reads_stamps_of: tuple[Name, ...] = ()  # the tables through which such stamps come to this object
    period_stamps: tuple[str, ...] = ()  # those that should be exact: periods such as 2026-03, and times read as text
    stamp_forms: str = ""  # a digest of the constants that its stamps are joined to or formatted by, and of their SQL
    masked: bool = False  # something hidden can have reached it, in these columns or in its choice of rows:
    hidden_columns: tuple[str, ...] = ()
    hidden_rows: bool = False
    reduction: Reduction | None = None  # in a copy it hides nothing from the comparison, which is with its snapshot
    follows: tuple[Name, ...] = ()  # the tables whose `where` reaches it along foreign keys
    lineage: SourceLineage = SourceLineage()
    freshness: Freshness = Freshness()
    losses: Losses = Losses()
    likely_causes: tuple[str, ...] = ()  # why its rows might differ, most likely first
    warnings: tuple[str, ...] = ()
    reads_the_clock: bool = False  # of a dynamic table: a refresh may change it although its inputs are the same
    broken: str = ""  # of a view: the error with which the source refuses to read it
    blocker: Blocker | None = None
    streams: tuple[Name, ...] = ()  # the planned streams that show this table's changes
    waits_on: tuple[Name, ...] = ()  # blocked objects above it; then it has no recipe and is not shared
    grants: tuple[ObjectGrant, ...] = ()  # at the source

    @property
    def buildable(self) -> bool:
        return self.action != "blocked" and not self.waits_on

    def warned(self, *warnings: str) -> PlannedObject:
        return replace(self, warnings=tuple(dict.fromkeys((*self.warnings, *warnings))))

    @property
    def has_telling_stamps(self) -> bool:
        """Whether it matters which row got which stamp or key, although no hash shows that."""
        return bool(self.borrowed_keys or self.linked_keys or self.read_stamps)

    @cached_property
    def fingerprint(self) -> str:
        """Changes when what is built changes, and not when the same SQL merely ran again at the source."""
        steps = self.shapes or [(step.sql, sorted(step.settings.items())) for step in self.recipe.steps]
        table = self.table.create_statement(self.target) if self.table else ""
        return digest(self.action, self.kind, str(self.target), table, steps, self.ignored_columns, self.masked)


@dataclass(frozen=True)
class Plan:
    plan_id: str
    migration: str
    created_at: datetime
    source_account: str
    objects: Mapping[Name, PlannedObject]  # each after all that it needs: a blocked cycle is cut open
    shared_databases: tuple[str, ...] = ()  # source databases with a share to import
    departed: tuple[Name, ...] = ()  # in the plan before, and not in this one
    warnings: tuple[str, ...] = ()
    target_account: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)  # the source account's, of ACCOUNT_PARAMETERS
    hiding: tuple[str, ...] | None = None  # a digest of each rule and policy that hides something, if recorded
    roles: SourceRoles | None = None  # None if the source's grants were not read

    @cached_property
    def graph(self) -> nx.DiGraph[Name]:
        return needs_graph(self.objects.values())


def needs_graph(objects: Iterable[PlannedObject]) -> nx.DiGraph[Name]:
    """An edge from each need to the object that needs it."""
    graph: nx.DiGraph[Name] = nx.DiGraph()
    for planned in objects:
        graph.add_node(planned.name)
        graph.add_edges_from((need, planned.name) for need in planned.needs)
    return graph


def digest(*values: object) -> str:
    """A short, lasting hash of plain values."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
