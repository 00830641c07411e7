"""Find the inputs that no longer have the rows which a table's statements read, as a staging table loses each batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.source_object import SourceObject, Sources
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.repeats import repeats
from airflow_lineage_migrate.planner.history.slice import Slice, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import changes_rows

_ADDING = ("insert", "insert_many", "load")
_SIGNS = {**dict.fromkeys(_ADDING, 1), "delete": -1}


class Reading(NamedTuple):
    """How a table's SQL uses its inputs."""

    is_sound: bool  # it can run quite as it did
    filters_by_time: bool
    filters: tuple[Name, ...]  # the inputs that give it no values
    behind: Callable[[Name], Set[Name]]  # all that a view or function reads


def lost_batches(chosen: Slice, rows: int, inputs: Sources, changed: Iterable[Name], reading: Reading) -> list[Name]:
    """Only where counts or repeats show it. A full reload of the same rows, as of a dbt seed, loses none."""
    tables = [inputs[name] for name in changed if inputs[name].kind == "table"]
    if not tables:
        return []
    reads = {ran: _reads(chosen, ran, ran) for ran in chosen.parsed}
    for view, reader in chosen.view_reads:
        reads.setdefault(reader, set()).update(_reads(chosen, view.creation, reader, view) if view.creation else ())
    writes = [ran for ran in chosen.ordered if ran in reads and ran.record.rows_changed != 0]
    again = None if reading.filters_by_time else _first_repeated_append(chosen, reads)
    has_outgrown, lost = rows > sum(each.rows for each in inputs.values() if each.kind == "table"), []
    for table in tables:
        names = {table.name, *(name for name in chosen.inputs if table.name in reading.behind(name))}
        readers, events = [ran for ran in writes if not names.isdisjoint(reads[ran])], _events(chosen, table.name)
        is_appended_again = again and events and events[-1].position > again.position
        if is_appended_again or _held_batches(table, events, readers, has_outgrown):
            lost.append(table.name)
    return lost


def has_changed_rows(chosen: Slice, name: Name) -> bool:
    """Whether rows of the input were changed or removed after the table's first statement."""
    since = (ran for ran in _events(chosen, name) if ran.position > chosen.ordered[0].position)
    return any(ran.empties or ran.head.verb not in _ADDING for ran in since)


def _reads(chosen: Slice, ran: Ran, moment: Ran, view: Relation | None = None) -> set[Name]:
    """Inputs, and the table itself."""
    sources = (chosen.source_of(each, moment, view) for each in understand(ran).names if each.role == "read")
    return {name or chosen.name for name, relation in sources if name or relation is chosen.table}


def _events(chosen: Slice, name: Name) -> list[Ran]:
    lives = chosen.timeline.ever_named(name)
    return sorted({ran for life in lives for ran in life.events if changes_rows(ran)}, key=lambda ran: ran.position)


def _first_repeated_append(chosen: Slice, reads: dict[Ran, set[Name]]) -> Ran | None:
    """An INSERT that takes all of its input each time, and of which nothing takes an earlier run's rows out again."""
    removes = any(ran.head.verb in ("delete", "merge") and not ran.empties for ran in chosen.writes)
    is_guarded = any(chosen.name in read and ran.head.verb != "update" for ran, read in reads.items())
    if removes or is_guarded or chosen.reads_a_stream:
        return None
    appends = (ran for ran in repeats(chosen) if ran.head.verb in _ADDING and ran.record.rows_changed != 0)
    return min(appends, key=lambda ran: ran.position, default=None)


def _held_batches(table: SourceObject, events: Sequence[Ran], readers: Sequence[Ran], has_outgrown: bool) -> bool:
    """`has_outgrown` says that the reading table has more rows than all of its inputs together."""
    later = [ran for ran in events if readers and ran.position > readers[0].position]
    if not table.rows or not any(ran.empties for ran in later):
        return bool(later) and not table.rows
    sizes = {ran: size for ran, size in _sizes_when_read(events, readers) if size is not None}
    has_shrunk = any(after < before for before, after in pairwise([*sizes.values(), table.rows]))
    fans_out = any(ran.record.rows_changed is None or ran.record.rows_changed > size for ran, size in sizes.items())
    return has_shrunk or (has_outgrown and len(sizes) > 1 and not fans_out)


def _sizes_when_read(events: Sequence[Ran], readers: Sequence[Ran]) -> Iterator[tuple[Ran, int | None]]:
    """Known from an emptying on, while the history counts the rows that each statement adds or deletes."""
    size: int | None = None
    reading = set(readers)
    for ran in sorted([*events, *readers], key=lambda ran: ran.position):
        if ran in reading:
            yield ran, size
        elif ran.empties and (ran.head.verb in ("truncate", "delete") or not ran.writes_rows):
            size = 0
        elif ran.head.verb != "update":
            size, sign, count = 0 if ran.empties else size, _SIGNS.get(ran.head.verb), ran.record.rows_changed
            size = None if size is None or sign is None or count is None else size + sign * count
