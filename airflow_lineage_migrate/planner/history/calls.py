"""Which call of a procedure or block a statement ran in. The history shows that only by session and time."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from airflow_lineage_migrate.planner.history.statements import Record


class Calls:
    def __init__(self, records: Iterable[Record]) -> None:
        self.by_session: dict[int, list[Record]] = defaultdict(list)  # the outermost ones, in order
        calls = sorted((each for each in records if each.is_a_call), key=lambda each: each.ended, reverse=True)
        for call in sorted(calls, key=lambda each: each.started):
            if not self.around(call):
                self.by_session[call.session].append(call)

    def around(self, record: Record) -> Record | None:
        calls = self.by_session.get(record.session, [])
        begun = bisect_right(calls, record.started, key=lambda call: call.started)
        return calls[begun - 1] if begun and record.ended <= calls[begun - 1].ended else None
