"""The names of a table's or view's columns at a moment, as far as they are known."""

from __future__ import annotations

import math
from collections.abc import Sequence

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reads import STREAM_COLUMNS, Sql
from airflow_lineage_migrate.planner.history.past_columns import PastColumns, changes_around, column_changes, undone
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import STAR


class Layouts:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._past = reader, PastColumns(reader.timeline, self._today)

    def _today(self, name: Name) -> list[str]:
        facts = self._reader.facts.get(name)
        return [column.name for column in facts.columns] if facts else []

    def of(self, relation: Relation, moment: Ran | None) -> Sequence[str] | None:
        if followed := self._followed_by(relation, moment):
            return self._of_a_stream(followed, moment)
        today = self._today(relation.names[-1]) if self._reader.today(relation) else []
        if moment is None or (today and not self._reader.was_altered(relation)):
            return today or None
        changes = changes_around(relation, moment)[1]
        if not today or (changes and relation.creation):
            return self._past.as_read(relation, moment)
        return None if any(not new for _, new in changes) else undone(today, changes)

    def _followed_by(self, stream: Relation, moment: Ran | None) -> list[Relation]:
        is_a_stream = not (stream.creation or self._reader.is_defined(stream) or self._today(stream.names[-1]))
        return [sql.follows for sql in self._reader.bodies(stream, moment) if sql.follows] if is_a_stream else []

    def _of_a_stream(self, followed: Sequence[Relation], moment: Ran | None) -> Sequence[str] | None:
        """Known only if it has followed one table, whose columns are all stored and never changed."""
        table, *others = followed
        is_newer = bool(moment and table.creation and table.creation.position > moment.position)
        is_the_one = self._reader.is_intact(table) and not (others or is_newer)
        columns = self._reader.declared(table, None) if is_the_one else ()
        if not columns or self._reader.is_defined(table) or any(column.expression for column in columns):
            return None
        return [*(column.name for column in columns), *STREAM_COLUMNS]

    def of_result(self, view: Relation, sql: Sql, moment: Ran | None) -> Sequence[str] | None:
        """A view keeps the names that `*` gave at its creation, and matches them by place to what it gives later."""
        if self._followed_by(view, moment):  # A stream takes its table's columns by name.
            return None
        names = [column.name for column in self._reader.declared(view, moment)] or self.of(view, moment)
        if names or not view.creation:
            return names
        inputs = self._reader.of(sql, moment).tables.values()
        changes = (ran for table in inputs for ran in (table.creation, *table.moves, *column_changes(table)) if ran)
        until = moment.position if moment else math.inf
        return [STAR] if any(view.creation.position < ran.position < until for ran in changes) else None
