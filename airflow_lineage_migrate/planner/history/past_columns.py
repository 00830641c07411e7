"""A table's columns on the day of a statement, and what each is called today."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.history.columns import applied, declared_columns
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import replayed_text
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.head import ColumnChange
from airflow_lineage_migrate.sql.outputs import output_columns

Layout = dict[str, str | None]  # in the order of that day: the name then, and the name now (None once dropped)
_MAX_DEPTH = 20  # A table that is replaced from itself every night has a life for each night.


def shaping(table: Relation) -> list[Ran]:
    """The statements that defined its columns."""
    return [*filter(None, [table.creation]), *column_changes(table)]


def column_changes(relation: Relation) -> list[Ran]:
    return [ran for ran in relation.events if ran.head.changes]


def changes_around(relation: Relation, moment: Ran) -> tuple[list[ColumnChange], list[ColumnChange]]:
    """Those before the statement, and those after it."""
    events = column_changes(relation)
    before = [change for ran in events if ran.position < moment.position for change in ran.head.changes]
    after = [change for ran in events if ran.position > moment.position for change in ran.head.changes]
    return before, after


def layout_then(
    relation: Relation, moment: Ran, today: Sequence[str], is_live: bool, created_with: Sequence[str] | None = None
) -> Layout:
    """`today` are the current columns of `relation`, or of the table that replaced it."""
    before, after = changes_around(relation, moment)
    if is_live and not after:
        return {name: name for name in today}
    declared = created_with or declared_columns(relation.creation)
    then = applied(declared, before) if declared else undone(today, after)
    now = {name: _final_name(name, after) if is_live else name for name in then}
    return {old: new if new in today else None for old, new in now.items()}


def altered(columns: Iterable[Column], changes: Iterable[ColumnChange]) -> list[Column]:
    """A column keeps its first definition under its last name."""
    by_name = {column.name: column for column in columns}
    for old, new in changes:
        if (column := by_name.pop(old, None) if old else new) and new:
            by_name[new.name] = replace(column, name=new.name)
    return list(by_name.values())


def undone(columns: Iterable[str], changes: Sequence[ColumnChange]) -> list[str]:
    result = list(columns)
    for old, new in reversed(changes):
        if new and new.name in result:
            result[result.index(new.name) : result.index(new.name) + 1] = [old] if old else []
        elif old and not new:
            result.append(old)  # Its place is not known. Should that matter, the rows will differ.
    return result


def _final_name(name: str, changes: Iterable[ColumnChange]) -> str | None:
    for old, new in changes:
        if old == name:
            if new is None:
                return None
            name = new.name
    return name


@dataclass
class PastColumns:
    timeline: Timeline
    today: Callable[[Name], Sequence[str]]  # empty where not known
    _created: dict[Relation, Sequence[str] | None] = field(default_factory=dict)

    def created_with(self, relation: Relation, depth: int = 0) -> Sequence[str] | None:
        """None where the history does not show them."""
        if relation not in self._created:
            self._created[relation] = self._read(relation, depth)
        return self._created[relation]

    def _read(self, relation: Relation, depth: int) -> Sequence[str] | None:
        creation = relation.creation
        if creation is None or creation.record.cut or depth > _MAX_DEPTH:
            return None
        schema = relation.names[0][:2] if relation.is_view else None
        try:
            if creation.head.form == "columns":  # With its virtual columns, which `*` takes too.
                return [column.name for column in read_definition(creation.text).columns]
            return declared_columns(creation) or output_columns(
                replayed_text(creation),
                lambda parts: self.as_read(self.timeline.resolve(parts, creation, schema)[1], creation, depth + 1),
            )
        except SqlError:
            return None

    def as_read(self, relation: Relation, reader: Ran, depth: int = 0) -> Sequence[str] | None:
        before, after = changes_around(relation, reader)
        live = self.timeline.live_name(relation)
        today = self.today(live) if live else ()
        if today and not after:
            return today
        created = self.created_with(relation, depth)
        return applied(created, before) if created else undone(today, after) if today else None
