"""Find the inputs that have surely lost rows which a table's statements read, as a staging table loses each batch."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.source_object import SourceObject, Sources
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.repeats import words_of
from airflow_lineage_migrate.planner.history.slice import Slice, replayed_text, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import changes_rows


def lost_batches(chosen: Slice, inputs: Sources, changed: Iterable[Name], filters_by_time: bool) -> list[Name]:
    """A full reload of the same rows, as of a dbt seed, loses none. So an emptying alone is no evidence."""
    tables = [inputs[name] for name in changed if inputs[name].kind == "table"]
    writes = [ran for ran in chosen.parsed if ran in chosen.writes and ran.record.rows_changed != 0] if tables else []
    reads = {ran: _reads(chosen, ran) for ran in sorted(writes, key=lambda ran: ran.position)}
    lost, takes_all = [], not (filters_by_time or chosen.reads_a_stream)
    for table in tables:
        names = {table.name} if table.name in chosen.inputs else {*chosen.inputs} - _tables_among(inputs)
        readers = [ran for ran, read in reads.items() if not names.isdisjoint(read)]
        events = _events(chosen.timeline.ever_named(table.name))
        appends = [ran for ran in readers if _only_appends(chosen, ran) and None not in reads[ran]]
        if _has_shrunk(table, events, readers) or (takes_all and _is_appended_again(events, appends)):
            lost.append(table.name)
    return lost


def _reads(chosen: Slice, ran: Ran) -> set[Name | None]:
    """None stands for the table itself, or a work table."""
    return {chosen.source_of(each, ran)[0] for each in understand(ran).names if each.role == "read"}


def _tables_among(inputs: Sources) -> set[Name]:
    return {name for name, each in inputs.items() if each.kind == "table"}


def _events(lives: Iterable[Relation]) -> list[Ran]:
    return sorted({ran for life in lives for ran in life.events if changes_rows(ran)}, key=lambda ran: ran.position)


def _only_appends(chosen: Slice, ran: Ran) -> bool:
    return ran.head.verb == "insert" and not ran.empties and chosen.table in chosen.writes[ran]


def _is_appended_again(events: Sequence[Ran], appends: Sequence[Ran]) -> bool:
    """The same INSERT on other rows. A replay gives today's rows each time."""
    positions, first = [ran.position for ran in events], dict[tuple[str, ...], int]()
    changes_before = ((words_of(replayed_text(ran), False), bisect_left(positions, ran.position)) for ran in appends)
    return any(first.setdefault(words, changes) != changes for words, changes in changes_before)


def _has_shrunk(table: SourceObject, events: Sequence[Ran], readers: Sequence[Ran]) -> bool:
    """Whether it was emptied after a read, and has held fewer rows since."""
    if not readers or not any(ran.empties and ran.position > readers[0].position for ran in events):
        return False
    sizes = [size for size in _sizes_when_read(events, readers) if size is not None]
    return not table.rows or any(later < size for size, later in pairwise([*sizes, table.rows]))


def _sizes_when_read(events: Sequence[Ran], readers: Sequence[Ran]) -> Iterator[int | None]:
    """Known while it has only been loaded since it was emptied."""
    size: int | None = None
    reading = set(readers)
    for ran in sorted([*events, *readers], key=lambda ran: ran.position):
        if ran in reading:
            yield size
        elif ran.empties:
            size = 0 if ran.head.verb in ("truncate", "delete") or not ran.writes_rows else None
        else:
            added = ran.record.rows_changed if ran.head.verb in ("insert", "load") else None
            size = None if size is None or added is None else size + added
