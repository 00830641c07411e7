"""Find the inputs that no longer have the rows which a table's statements read, as a staging table loses each batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.source_object import SourceObject, Sources
from airflow_lineage_migrate.planner.history.repeats import repeats
from airflow_lineage_migrate.planner.history.slice import Slice, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import changes_rows

_ADDING = ("insert", "insert_many", "load")


def lost_batches(chosen: Slice, inputs: Sources, changed: Iterable[Name], filters_by_time: bool) -> list[Name]:
    """Only where that is sure. A full reload of the same rows, as of a dbt seed, loses none."""
    tables = [inputs[name] for name in changed if inputs[name].kind == "table"]
    if not tables:
        return []
    reads = {ran: _reads(chosen, ran) for ran in chosen.parsed}
    writes = [ran for ran in chosen.ordered if ran in reads and ran.record.rows_changed != 0]
    again = None if filters_by_time else _first_repeated_append(chosen, reads)
    views = {name for name in chosen.inputs if name not in inputs or inputs[name].kind != "table"}
    lost = []
    for table in tables:
        names = {table.name} if table.name in chosen.inputs else views
        readers, events = [ran for ran in writes if not names.isdisjoint(reads[ran])], _events(chosen, table.name)
        if _has_shrunk(table, events, readers) or (again and events and events[-1].position > again.position):
            lost.append(table.name)
    return lost


def has_changed_rows(chosen: Slice, name: Name) -> bool:
    """Whether rows of the input were changed or removed after the table's first statement."""
    since = (ran for ran in _events(chosen, name) if ran.position > chosen.ordered[0].position)
    return any(ran.empties or ran.head.verb not in _ADDING for ran in since)


def _reads(chosen: Slice, ran: Ran) -> set[Name]:
    """Inputs, and the table itself."""
    sources = (chosen.source_of(each, ran) for each in understand(ran).names if each.role == "read")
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


def _has_shrunk(table: SourceObject, events: Sequence[Ran], readers: Sequence[Ran]) -> bool:
    """Whether it has lost all rows since a read, or was emptied after one and has held fewer since."""
    later = [ran for ran in events if readers and ran.position > readers[0].position]
    if not table.rows or not any(ran.empties for ran in later):
        return bool(later) and not table.rows
    sizes = [size for size in _sizes_when_read(events, readers) if size is not None]
    return any(after < before for before, after in pairwise([*sizes, table.rows]))


def _sizes_when_read(events: Sequence[Ran], readers: Sequence[Ran]) -> Iterator[int | None]:
    """Known while it has only been loaded since it was emptied."""
    size: int | None = None
    reading = set(readers)
    for ran in sorted([*events, *readers], key=lambda ran: ran.position):
        if ran in reading:
            yield size
            continue
        size = 0 if ran.empties else size
        if ran.head.verb in _ADDING and size is not None and ran.record.rows_changed is not None:
            size += ran.record.rows_changed
        elif ran.writes_rows and not (ran.empties and ran.head.verb in ("truncate", "delete")):
            size = None
