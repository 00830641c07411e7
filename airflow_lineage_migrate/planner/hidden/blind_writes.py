"""Which tables a statement may have changed, where its text computes the name of its target."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property

from airflow_lineage_migrate.planner.discover.catalog import Entry
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.versions import ROUNDING
from airflow_lineage_migrate.sql.tokens import words_in

_MOVES_A_PLACE = re.compile(r"ALTER\s+(?:SCHEMA|DATABASE)\s", re.IGNORECASE)
_COMPUTED = re.compile(r"\bIDENTIFIER\s*\(\s*[^'\s]", re.IGNORECASE)
_REARRANGES = re.compile(r"(?i)(?:UPDATE|MERGE)\b")
_READS_ANY_COLUMN = re.compile(r"(?is)\$\d|\bSET\b.*\bIDENTIFIER\b")


@dataclass(frozen=True)
class BlindWrites:
    reader: Reader
    _into: dict[Relation, list[Ran]] = field(default_factory=dict)

    def into(self, table: Relation, moment: Ran | None) -> list[Ran]:
        timeline = self.reader.timeline
        if table.is_variable or not (timeline.blind_writes or timeline.blind_ddl):
            return []
        if table not in self._into:
            blind = (*timeline.blind_writes, *timeline.blind_ddl)
            self._into[table] = [ran for ran in blind if self._may_have_changed(ran, table)]
        return [ran for ran in self._into[table] if not moment or ran.position < moment.position]

    def within(self, table: Relation, moment: Ran | None) -> Iterator[Ran]:
        """Those that may have moved values between its columns, or hidden one. Lineage shows neither."""
        for ran in () if table.is_variable or self.reader.is_defined(table) else self._rearranging:
            is_earlier = not moment or ran.position < moment.position
            # A later ALTER counts too, since today's policies are matched to the columns of that day.
            if (is_earlier or ran.head.verb != "blind_write") and self._is_in_reach(ran, table):
                access, entry = self.reader.access(ran), self._entry(table)
                changed = entry and (entry.altered if ran.head.verb == "blind_write" else entry.redefined)
                is_untouched = changed and changed < ran.record.started - ROUNDING
                if self.is_known_target(ran, table) if access and access.written else not is_untouched:
                    yield ran

    @cached_property
    def _rearranging(self) -> list[Ran]:
        timeline = self.reader.timeline
        return [*timeline.blind_alters, *(ran for ran in timeline.blind_writes if _REARRANGES.match(ran.text))]

    def is_known_target(self, ran: Ran, table: Relation) -> bool:
        access = self.reader.accesses.get(ran.record.query_id)
        return bool(access and access.written.intersection(table.names))

    def _entry(self, table: Relation) -> Entry | None:
        return self.reader.timeline.catalog.relations.get(table.names[-1]) if self.reader.today(table) else None

    def _is_in_reach(self, ran: Ran, table: Relation) -> bool:
        creation, entry = table.creation, self._entry(table)
        is_out_of_reach = creation and table.temporary and creation.record.session != ran.record.session
        if is_out_of_reach or (creation and creation.position > ran.position):
            return False
        return not (entry and entry.created and entry.created > ran.record.ended + ROUNDING)

    def _may_have_changed(self, ran: Ran, table: Relation) -> bool:
        reader, creation, entry = self.reader, table.creation, self._entry(table)
        if not self._is_in_reach(ran, table):
            return False
        if is_move(ran):
            is_new_here = not creation and entry and entry.created and entry.created >= reader.history_begins
            named = {name for each in reader.named_in(ran).tables.values() for name in each.names}
            places = words_in(ran.text) if _MOVES_A_PLACE.match(ran.text) else set()
            is_inside = any(places.intersection(name[:2]) for name in table.names)
            if is_new_here or is_inside or named.intersection(table.names):
                return True
            if len(_COMPUTED.findall(ran.text)) < 2 or "SWAP" not in words_in(ran.text):
                return False
        if (access := reader.access(ran)) and access.written and not _MOVES_A_PLACE.match(ran.text):
            return self.is_known_target(ran, table)
        if ran.head.verb != "blind_write" and not is_move(ran):  # A CREATE. The catalog tells which table it made.
            return bool(entry and entry.created and entry.created >= ran.record.started - ROUNDING) or not entry
        if reader.is_defined(table) or (entry and entry.altered and entry.altered < ran.record.started - ROUNDING):
            return False
        if is_move(ran):
            return True
        # Lineage shows a write from one table of today's to another.
        reads = reader.named_in(ran)
        is_plain = not (reads.functions or reads.unloaded or reads.query_result or reads.incomplete or reads.unknown)
        ends = (table, *reads.tables.values())
        return not (is_plain and all(reader.has_lineage(each) and not reader.is_defined(each) for each in ends))


def may_move_one_of(columns: Set[str], ran: Ran) -> bool:
    """An ALTER need not name a column to change its place."""
    is_any = ran.record.cut or ran.head.verb != "blind_write" or _READS_ANY_COLUMN.search(ran.text)
    return bool(columns and (is_any or {*columns, "*"} & words_in(ran.text)))


def sets_a_policy(ran: Ran) -> bool:
    return (
        ran.head.verb != "blind_write" and "POLICY" in (words := words_in(ran.text)) and not {"UNSET", "DROP"} & words
    )


def is_move(ran: Ran) -> bool:
    """A rename or swap brings in the rows of a table that it does not name."""
    return ran.text[:5].upper() == "ALTER"
