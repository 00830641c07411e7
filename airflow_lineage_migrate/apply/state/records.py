"""What the run log remembers. docs/reliability.md describes the format. Field names are the stored JSON keys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from airflow_lineage_migrate.apply.results import Data, Difference, Outcome
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.plan.model import Edge, ObjectGrant


@dataclass(frozen=True)
class Contents:
    """Equal for two tables with the same columns and the same rows, in any order."""

    count: int
    hash: str
    columns: str  # a digest of their names


class Grant(NamedTuple):
    privilege: str
    grantee: str  # as SQL: ROLE ANALYST
    with_option: bool
    signature: str = ""  # of a function's overload


@dataclass(frozen=True)
class Claim:
    """The object that this migration made: the one of that name created between `since` and `until`."""

    since: datetime
    until: datetime
    signature: str = ""  # of all that only a new object can change; empty when it is not known
    annotations: str = ""  # a digest of its comments and clustering
    clustered: bool = False
    starts: Mapping[str, int] = field(default_factory=dict)  # of its identity columns
    policies: int = 0  # how many the migration attached
    layout: str = ""  # a table's signature without its edges
    types: tuple[str, ...] = ()  # of a table's columns
    definition: str = ""  # a digest of the words that define anything but a table

    @property
    def id(self) -> str:
        return self.since.isoformat()

    def covers(self, created: datetime) -> bool:
        return self.since <= created <= self.until


@dataclass(frozen=True)
class Build:
    """The last good build, and all that it was built from."""

    run_id: str
    at: datetime
    fingerprint: str
    upstream_objects: str  # a digest of which objects it read
    upstream_rows: str  # and of what they held
    data: Data | None = None
    contents: Contents | None = None  # of the table, in every column
    source: Contents | None = None  # of the shared table, in the compared columns
    floor: int | None = None  # a sequence gives nothing before this value
    warnings: tuple[str, ...] = ()
    difference: Difference | None = None
    query_ids: tuple[str, ...] = ()
    provisional: bool = False  # it rests on something that no marker follows, so the next run builds again
    untidy: bool = False  # its work tables may still exist, and lineage bridges them only once they are dropped
    plan_id: str = ""
    repair: bool = False  # it was made because lineage differed, which is tried once
    external: Mapping[str, str] = field(default_factory=dict)  # the marker of each `external` object that it read
    history: tuple[int, str] | None = None  # how many statements its rows account for, and their digest
    hiding: str = ""  # a digest of what was hidden in it
    filled: datetime | None = None  # when it was last filled whole, if this build only wrote what changed
    rows_before: int | None = None
    rows_written: int | None = None
    empty_write: bool = False  # below a filter or mask, one of its statements found no rows to write
    definitions: Mapping[str, str] = field(
        default_factory=dict
    )  # of a procedure, task or the like: digests by signature
    undrained: bool = False  # migrated streams may still show what it wrote
    old_stamps: bool = False  # it has stamps of an earlier load, or may have got some, and others read them
    other_dates: tuple[str, ...] = ()  # stamps of a day or period, and times that SQL reads, that are not the source's

    @property
    def edges_at(self) -> datetime:
        """Its edges, and the keys that it generated, date from then."""
        return self.filled or self.at


@dataclass(frozen=True)
class Replacement:
    """A replacement that has begun and not ended."""

    grants: tuple[Grant, ...] = ()
    newcomer: Claim | None = None


@dataclass(frozen=True)
class State:
    """All that is known of one target name. Only the holder of its lease writes it."""

    revision: int = 0
    intended: datetime | None = None  # when the migration first set out to create it
    claim: Claim | None = None
    build: Build | None = None
    replacing: Replacement | None = None
    disturbed: bool = False  # a later build was rolled back, which may have left its edges
    added: tuple[str, ...] = ()  # columns that an unfinished build may have added in place
    paused: tuple[Name, ...] = ()  # root tasks that an unfinished build may have suspended
    refuted: str = ""  # a digest of SQL whose replay differed although its inputs had not changed


@dataclass(frozen=True)
class Granted:
    """The grants that the migration has made on a database, a schema or an object, and so may revoke."""

    kind: str
    name: Parts
    grants: tuple[ObjectGrant, ...] = ()
    revision: int = 0


@dataclass(frozen=True)
class Seen:
    """What tables held at given change markers, so that a table that has not moved is not read again."""

    contents: Mapping[str, Contents] = field(default_factory=dict)


@dataclass(frozen=True)
class LineageCheck:
    build: datetime  # the `edges_at` of the build that was checked
    expected: str  # a digest of the edges expected
    edges: tuple[Edge, ...] = ()
    differs: bool = False


@dataclass(frozen=True)
class Verdict:
    """An outcome with its lineage proved."""

    outcome: Outcome


@dataclass(frozen=True)
class RunStart:
    selected: tuple[Name, ...] = ()  # empty when the whole plan is


@dataclass(frozen=True)
class RunEnd:
    departed: tuple[Name, ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
