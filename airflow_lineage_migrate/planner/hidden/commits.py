"""Which writes may have reached a table, and which statements surely removed all that came before them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.planner.history.versions import committed
from airflow_lineage_migrate.sql.tokens import GAP

_ROW_POLICY = re.compile(f"ROW{GAP}ACCESS{GAP}POLICY", re.IGNORECASE)
_TEMPORARY = re.compile(r"CREATE\s+(?:\w+\s+){0,3}?(?:TEMP|TEMPORARY|VOLATILE)\s", re.IGNORECASE)
_PIVOT = re.compile(r"\bPIVOT\b", re.IGNORECASE)


@dataclass(frozen=True)
class Commits:
    """A statement whose outcome is in doubt adds what it carries, and removes nothing."""

    timeline: Timeline
    instant: datetime | None  # Clones show the tables as they were then.
    _sure: dict[Relation, set[Ran]] = field(default_factory=dict)

    def changes(self, table: Relation) -> list[Ran]:
        doubted = [*table.doubted, *(ran for ran in table.void if ran.in_doubt)]
        return sorted([*table.events, *doubted], key=lambda ran: ran.position) if doubted else table.events

    def empties(self, ran: Ran, table: Relation) -> bool:
        if not ran.empties or ran.head.verb == "create":
            return ran.empties and ran not in table.doubted
        if table not in self._sure:
            self._sure[table] = set(self._sure_emptyings(table))
        return ran in self._sure[table]

    def _sure_emptyings(self, table: Relation) -> Iterator[Ran]:
        changes = self.changes(table)
        last = next((ran for ran in reversed(changes) if ran.empties), None)
        # An INSERT takes no lock, so its rows can outlast a DELETE that ran before its COMMIT.
        unsettled: list[Ran] = []
        for ran in changes:
            if ran.empties:
                unsettled = [each for each in unsettled if committed(each) > ran.record.started]
                is_alone = not any(overlaps(each, ran) for each in unsettled)
                is_doubted = ran.in_doubt or ran in table.doubted or _may_spare_rows(ran, table) or _is_pivoted(table)
                is_doubted = is_doubted or self._may_be_shadowed(ran) or self._is_late(ran)
                if is_alone and not is_doubted and not (ran is last and self._has_older_rows(table, ran)):
                    yield ran
            unsettled.append(ran)

    def _is_late(self, ran: Ran) -> bool:
        return self.instant is not None and committed(ran) > self.instant

    def _may_be_shadowed(self, ran: Ran) -> bool:
        """Its session made a temporary table under a computed name, and it may have emptied that one instead."""
        return self._first_shadows.get(ran.record.session, ran.position) < ran.position

    @cached_property
    def _first_shadows(self) -> dict[int, int]:
        made = (ran for ran in reversed(self.timeline.blind_ddl) if _TEMPORARY.match(ran.text))
        return {ran.record.session: ran.position for ran in made}

    def _has_older_rows(self, table: Relation, emptying: Ran) -> bool:
        """A client that logs in with autocommit off and never commits leaves no other trace."""
        name = self.timeline.live_name(table)
        if emptying.settled or not name:
            return False
        since = (ran for ran in table.events if ran.position >= emptying.position and ran.writes_rows)
        counts = [ran.record.rows_changed for ran in since if ran.head.verb not in ("truncate", "delete", "update")]
        return None not in counts and self.timeline.catalog.relations[name].rows > sum(filter(None, counts))


def _may_spare_rows(ran: Ran, table: Relation) -> bool:
    """A DELETE removes only the rows that a row access policy shows to it."""
    earlier = (each for each in (table.creation, *table.policy_ddl) if each and each.position < ran.position)
    return ran.head.verb == "delete" and any(_ROW_POLICY.search(each.text) for each in earlier)


def _is_pivoted(table: Relation) -> bool:
    """Its column names are values too, and they stay when its rows go."""
    return bool(table.creation and _PIVOT.search(table.creation.text))


def overlaps(change: Ran, reader: Ran) -> bool:
    """Whether the reader began before another session's earlier change was committed."""
    if change.record.session == reader.record.session or change.position >= reader.position:
        return False
    return committed(change) > reader.record.started
