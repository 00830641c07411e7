"""A table's columns as they stood on the day of a statement, and what each is called today."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.plan.blockers import Unresolved
from airflow_lineage_migrate.plan.history.records import Ran
from airflow_lineage_migrate.plan.history.slicing import understand
from airflow_lineage_migrate.plan.history.timeline import Relation
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.head import ColumnChange

Layout = dict[str, str | None]  # in the order of that day: the name then, and the name now (None once dropped)


def column_changes(relation: Relation) -> list[Ran]:
    return [ran for ran in relation.events if ran.head.changes]


def layout_then(relation: Relation, moment: Ran, today: Sequence[str], is_live: bool) -> Layout:
    """`today` are the columns of what stands for `relation` now: itself, or the table that replaced it."""
    events = column_changes(relation)
    before = [change for ran in events if ran.position < moment.position for change in ran.head.changes]
    after = [change for ran in events if ran.position > moment.position for change in ran.head.changes]
    if is_live and not after:
        return {name: name for name in today}
    declared = _declared(relation)
    then = _applied(declared, before) if declared else _undone(today, after)
    now = {name: _final_name(name, after) if is_live else name for name in then}
    return {old: new if new in today else None for old, new in now.items()}


def _declared(relation: Relation) -> list[str] | None:
    """The columns that it was created with, where the statement itself shows them."""
    if relation.creation is None:
        return None
    try:
        if columns := read_definition(relation.creation.text).columns:
            return [column.name for column in columns if not column.expression]
        query = understand(relation.creation).tree
    except (SqlError, Unresolved):
        return None
    outputs = query.selects if isinstance(query, exp.Query) else []
    names = [output.args.get("alias") or output.args.get("this") for output in outputs]
    if not all(isinstance(name, exp.Identifier) for name in names):
        return None
    return [name.name if name.quoted else name.name.upper() for name in names if name]


def _applied(columns: Iterable[str], changes: Iterable[ColumnChange]) -> list[str]:
    result = list(columns)
    for old, new in changes:
        if old in result:
            result[result.index(old) : result.index(old) + 1] = [new.name] if new else []
        elif new and not old and new.name not in result:
            result.append(new.name)
    return result


def _undone(columns: Iterable[str], changes: Sequence[ColumnChange]) -> list[str]:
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
