"""Which of a table's columns are compared with the source's, and how."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from airflow_lineage_migrate.apply.checks.rows import base_type
from airflow_lineage_migrate.apply.diff.catalog import Field
from airflow_lineage_migrate.plan.model import PlannedObject


def is_replayed(planned: PlannedObject) -> bool:
    """Whether its rows come from its own SQL. Under `rows: exact` only its lineage does."""
    return planned.action == "replay" and not planned.shapes


def has_hidden_rows(planned: PlannedObject) -> bool:
    """A plan of format 1 says only that a table is masked, and not where."""
    return planned.hidden_rows or (planned.masked and not planned.hidden_columns)


@dataclass(frozen=True)
class TableColumns:
    all: tuple[Field, ...] = ()
    stored: tuple[Field, ...] = ()  # all but the virtual ones
    shared: tuple[Field, ...] = ()  # the stored ones that the share has
    hidden: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    stamps: tuple[str, ...] = ()  # the ignored ones that are still compared for NULL
    constants: tuple[tuple[str, str], ...] = ()  # each with the ignored column in which it is compared
    periods: tuple[str, ...] = ()  # the stamps besides dates that should be exactly the source's

    @classmethod
    def of(cls, planned: PlannedObject) -> Self:
        if not (shape := planned.table):
            return cls()
        every = tuple(Field(column.name, column.type) for column in shape.columns)
        stored = tuple(each for each, column in zip(every, shape.columns, strict=True) if not column.expression)
        if not is_replayed(planned):
            unlocated = planned.masked and not (planned.hidden_columns or planned.hidden_rows)
            return cls(every, stored, stored, shape.stored_columns if unlocated else planned.hidden_columns)
        hidden = shape.stored_columns if has_hidden_rows(planned) else planned.hidden_columns
        shared = tuple(column for column in stored if column.name not in hidden)
        stamps = tuple(column.name for column in shared if column.name in planned.stamp_columns)
        constants = tuple((each.name, text) for each in shared for text in planned.stamp_constants.get(each.name, ()))
        return cls(every, stored, shared, hidden, planned.ignored_columns, stamps, constants, planned.period_stamps)

    @cached_property
    def compared(self) -> tuple[Field, ...]:
        return tuple(column for column in self.shared if column.name not in self.ignored)

    @cached_property
    def none_ignored(self) -> Self:
        return replace(self, ignored=(), stamps=(), constants=())

    @property
    def days(self) -> list[Field]:
        """The stamps of a day or period."""
        stamps = (column for column in self.shared if column.name in self.stamps)
        return [column for column in stamps if base_type(column) == "DATE" or column.name in self.periods]

    @property
    def ignored_keys(self) -> list[str]:
        """The ignored columns that could be keys: all but dates and times."""
        ignored = (column for column in self.stored if column.name in self.ignored)
        return [column.name for column in ignored if not base_type(column).startswith(("DATE", "TIME"))]
