"""What earlier plans saw each statement take in. The definitions and records that showed it do not last."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from airflow_lineage_migrate.config import Config
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.marks import REDUCING, UNTRACED, Cause, Mark, Marks, Origin
from airflow_lineage_migrate.planner.hidden.origins import Origins
from airflow_lineage_migrate.planner.history.statements import WELL_INSIDE_THE_HISTORY, Ran, Taken

Took = Mapping[str, frozenset[Taken]]  # by statement


@dataclass
class Memory:
    """While the history can judge a statement, each plan notes what it took. After that, the last note counts."""

    noted: Took
    origins: Origins
    config: Config
    released: Set[Name]  # the tables that the user chose to copy
    now: datetime
    is_noting: bool = True
    _fresh: dict[str, set[Mark]] = field(default_factory=dict)
    _followed: dict[Name, set[Name]] = field(default_factory=dict)

    @property
    def took(self) -> Took:
        """For the next plan."""
        fresh = {where: frozenset(self._stored(marks)) for where, marks in self._fresh.items()}
        return {**self.noted, **fresh}

    def forgotten(self, ran: Ran, seen: Set[Mark]) -> Marks:
        """Take note of what is `seen` to come with the statement. Returns what nothing else shows any more."""
        where = ran.record.where
        is_recent = ran.record.started > self.now - WELL_INSIDE_THE_HISTORY
        if self.is_noting and (is_recent if where in self.noted else seen):
            self._fresh.setdefault(where, set()).update(seen)
        if is_recent:
            return Marks()
        known = {mark.origin for mark in seen}
        marks = (now for each in self.noted.get(where, ()) for now in self._as_today(_restored(each)))
        return Marks(rows={mark for mark in marks if mark.origin not in known}).everywhere()

    def _stored(self, marks: Set[Mark]) -> Iterator[Taken]:
        """A filter that came along foreign keys is noted with the table whose `where` it is."""
        yield from (Taken(*mark.origin, mark.through) for mark in marks)
        for origin in {mark.origin for mark in marks if mark.origin.cause == "where"}:
            yield from (Taken(*origin, parent) for parent in self._filters(origin.table))

    def _filters(self, table: Name) -> set[Name]:
        if table not in self._followed and self.origins.former:
            self._followed[table] = self.origins.former.keys.filters(table)
        return self._followed.get(table, set())

    def _as_today(self, mark: Mark) -> Iterable[Mark]:
        """The user may have lifted or changed what hid it."""
        cause, table, column = mark.origin
        if cause == "excluded" or cause in UNTRACED:
            is_hidden = cause != "excluded" or self.origins.is_excluded(table)
            return [mark] if is_hidden and mark.through not in self.released else []
        if cause == "where" and mark.through:
            is_followed = mark.through in self._filters(table) and not self.config.settings_for(table).where
            return [mark._replace(through=None)] if is_followed else []
        facts, settings = self.origins.reader.facts.get(table), self.config.settings_for(table)
        if facts and facts.columns and column in ("", *(each.name for each in facts.columns)):
            return facts.own_marks.on(column) if column else facts.own_marks.rows
        return [mark] if cause not in REDUCING or settings.where or settings.mask else []


def tables_in(took: Took) -> set[Name]:
    """Those whose policies and rules decide whether a note still counts."""
    return {each.table for noted in took.values() for each in noted if each.cause not in ("excluded", *UNTRACED)}


def _restored(taken: Taken) -> Mark:
    return Mark(Origin(cast(Cause, taken.cause), taken.table, taken.column), through=taken.through)
