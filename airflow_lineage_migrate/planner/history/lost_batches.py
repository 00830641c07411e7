"""Find the inputs that no longer have the rows which a table's statements read, as a staging table loses each batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import pairwise

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Losses
from airflow_lineage_migrate.planner.discover.source_object import SourceObject, Sources
from airflow_lineage_migrate.planner.history.slice import Slice
from airflow_lineage_migrate.planner.history.staleness import Staleness
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import ADDING, changes_rows

_Behind = Callable[[Name], Set[Name]]  # all that a view or function reads
_SIGNS = {**dict.fromkeys(ADDING, 1), "delete": -1}


def find_losses(
    source: SourceObject, chosen: Slice, inputs: Sources, stale: Staleness, repeated: Set[Ran], behind: _Behind
) -> Losses:
    """`repeated` are the statements that ran again, unless the clock chose other rows for them each time."""
    losses = Losses(start=chosen is source.history and chosen.start is None)
    if not source.entry.rows:
        return losses
    if chosen is not source.history:
        return replace(losses, rewritten=tuple(name for name in sorted(inputs) if inputs[name].is_empty))
    has_outgrown = source.entry.rows > sum(each.rows for each in inputs.values() if each.kind == "table")
    batches = _lost_batches(chosen, (inputs[name] for name in stale.between), behind, repeated, has_outgrown)
    changed = sorted({*stale.between, *stale.freshness.changed_after})
    rewritten = (name for name in changed if name in stale.freshness.filters or _has_changed_rows(chosen, name))
    return replace(losses, batches=tuple(batches), rewritten=tuple(rewritten))


def _lost_batches(
    chosen: Slice, changed: Iterable[SourceObject], behind: _Behind, repeated: Set[Ran], has_outgrown: bool
) -> Iterator[Name]:
    """Only where counts or repeats show it. A full reload of the same rows, as of a dbt seed, loses none.

    `has_outgrown` says that the table has more rows than all of its inputs together.
    """
    writes = [ran for ran in chosen.ordered if ran in chosen.reads and ran.record.rows_changed != 0]
    again = _first_repeated_append(chosen, repeated)
    for table in (each for each in changed if each.kind == "table"):
        names = {table.name, *(name for name in chosen.inputs if table.name in behind(name))}
        readers = [ran for ran in writes if not names.isdisjoint(chosen.reads[ran])]
        events = _events(chosen, table.name)
        is_appended_again = again and any(ran.position > again.position for ran in events)
        if is_appended_again or _held_batches(table, events, readers, has_outgrown):
            yield table.name


def _has_changed_rows(chosen: Slice, name: Name) -> bool:
    """Whether rows of the input were changed or removed after the table's first statement."""
    first = min(ran.position for ran in chosen.writes)
    return any(ran.empties or ran.head.verb not in ADDING for ran in _events(chosen, name) if ran.position > first)


def _events(chosen: Slice, name: Name) -> set[Ran]:
    return {ran for life in chosen.timeline.ever_named(name) for ran in life.events if changes_rows(ran)}


def _first_repeated_append(chosen: Slice, repeated: Set[Ran]) -> Ran | None:
    """An INSERT that takes all of its input each time, and of which nothing takes an earlier run's rows out again."""
    removes = any(ran.head.verb in ("delete", "merge") and not ran.empties for ran in chosen.writes)
    is_guarded = any(chosen.name in read and ran.head.verb != "update" for ran, read in chosen.reads.items())
    if removes or is_guarded or chosen.reads_a_stream:
        return None
    appends = (ran for ran in repeated if ran.head.verb in ADDING and ran.record.rows_changed != 0)
    return min(appends, key=lambda ran: ran.position, default=None)


def _held_batches(table: SourceObject, events: Set[Ran], readers: Sequence[Ran], has_outgrown: bool) -> bool:
    later = [ran for ran in events if readers and ran.position > readers[0].position]
    if not table.rows or not any(ran.empties for ran in later):
        return bool(later) and not table.rows
    sizes = {ran: size for ran, size in _sizes_when_read(events, readers) if size is not None}
    has_shrunk = any(after < before for before, after in pairwise([*sizes.values(), table.rows]))
    fans_out = any(ran.record.rows_changed is None or ran.record.rows_changed > size for ran, size in sizes.items())
    return has_shrunk or (has_outgrown and len(sizes) > 1 and not fans_out)


def _sizes_when_read(events: Set[Ran], readers: Sequence[Ran]) -> Iterator[tuple[Ran, int | None]]:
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
