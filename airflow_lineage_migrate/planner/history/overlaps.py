"""A replay runs a table's statements one after another. At the source, one may not have seen another's rows."""

from __future__ import annotations

from airflow_lineage_migrate.planner.history.slice import Slice
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import ADDING, changes_rows, committed


def overlapping_writes(chosen: Slice) -> tuple[Ran, Ran] | None:
    """A write that was not committed yet, and another session's statement that then read or changed the table."""
    open_writes: dict[tuple[int, bool], Ran] = {}
    for ran in chosen.table.events:
        if ran in chosen.writes and (_locks(ran) or chosen.name in chosen.reads.get(ran, ())):
            open_writes = {key: each for key, each in open_writes.items() if committed(each) > ran.record.started}
            for (session, is_locking), unseen in open_writes.items():
                if session != ran.record.session and not (is_locking and _locks(ran)):  # Then it waited.
                    return unseen, ran
        if ran.writes_rows and changes_rows(ran):
            open_writes[ran.record.session, _locks(ran)] = ran
    return None


def _locks(ran: Ran) -> bool:
    return ran.empties or ran.head.verb not in ADDING
