"""What is hidden, and the marks that it leaves on the columns and rows that it reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import STAR

Masking = Literal["text hash", "number hash", "erase", "sql mask"]
Untraced = Literal["unseen upstream", "stage", "call", "query result", "unknown input", "unknown object", "unseen DDL"]
Cause = Literal["excluded", "omitted", "policy", "where", Masking, Untraced]
HASHES = frozenset({"text hash", "number hash"})
BLANKING = HASHES | {"erase"}  # No constant from the source equals what these give.
MASKS = BLANKING | {"sql mask"}
REDUCING = MASKS | {"where"}
# Rows came by a way that cannot be followed, and something hidden may lie at its other end.
_UNTRACED_WAYS: dict[Cause, str] = {
    "unseen upstream": "an upstream of {} that the source role may not see (MASKED)",
    "stage": "a stage to which {} was unloaded",
    "call": "a procedure that had read {} into its variables",
    "query result": "another query's result or text, which {} took in",
    "unknown input": "an input of {} that the history does not name",
    "unknown object": "{} at a time for which nothing shows what it was",
    "unseen DDL": "whichever table became {} by a statement that the source role sees only after 45 minutes",
}
UNTRACED = frozenset(_UNTRACED_WAYS)
UNNAMED = Name("", "", "")
RELEASED_BY_A_COPY = UNTRACED | {"excluded"}


class Origin(NamedTuple):
    """One hidden thing: a column, or without `column` a table's rows."""

    cause: Cause
    table: Name
    column: str = ""

    @property
    def table_label(self) -> str:
        return "an unnamed table or result" if self.table == UNNAMED else str(self.table)

    def __str__(self) -> str:
        if self.cause in UNTRACED:
            return _UNTRACED_WAYS[self.cause].format(self.table_label)
        return spell(*self.table, self.column) if self.column else str(self.table)


class Mark(NamedTuple):
    origin: Origin
    carried: bool = True  # the values themselves arrive, and not only something that they decided
    through: Name | None = None  # the first table of today's that took it in
    mixed: bool = False  # its column holds open values too, as after `COALESCE(email, kind)`


class Constant(NamedTuple):
    """A value that a statement spells out. It becomes a secret when it meets a hidden column."""

    statement: str | Name  # the query id or the file and line, or the object whose definition it is
    whole: bool = True  # False for a piece of a longer text, and for what stands in for NULL
    hashed: bool = False  # as in MD5('a@b.example'): it is a secret beside the hashes of a hidden column too
    in_a_row: bool = False  # it stands in a row that no table gave, so it is a secret where rows are hidden
    is_text: bool = True  # long, and no number or time, so that it tells something as a bound or an argument too
    fields: frozenset[str] = frozenset()  # the keys of a JSON batch, in upper case


@dataclass
class Marks:
    """What has reached a table. Marks under STAR are on every column."""

    columns: dict[str, set[Mark]] = field(default_factory=dict)
    rows: set[Mark] = field(default_factory=set)
    constants: dict[str, set[Constant]] = field(default_factory=dict)
    statements: set[Ran] = field(default_factory=set)  # those that brought the marks

    @classmethod
    def of_table(cls, cause: Cause, table: Name) -> Marks:
        return cls({STAR: {Mark(Origin(cause, table))}}).everywhere()

    def __bool__(self) -> bool:
        return bool(self.rows) or any(self.columns.values())

    @property
    def all(self) -> set[Mark]:
        return self.rows.union(*self.columns.values())

    def on(self, column: str) -> set[Mark]:
        if column == STAR:
            return set().union(*self.columns.values())
        return self.columns.get(column, set()) | self.columns.get(STAR, set())

    def constants_in(self, column: str) -> set[Constant]:
        return set().union(
            *(found for name, found in self.constants.items() if STAR in (name, column) or name == column)
        )

    def mark(self, column: str, marks: Iterable[Mark]) -> None:
        if found := set(marks):
            self.columns.setdefault(column, set()).update(found)

    def add(self, other: Marks) -> Marks:
        for column, marks in other.columns.items():
            self.mark(column, marks)
        for column, constants in other.constants.items():
            self.constants.setdefault(column, set()).update(constants)
        self.rows |= other.rows
        self.statements |= other.statements
        return self

    def mapped(self, change: Callable[[Mark], Mark | None]) -> Marks:
        """With each mark changed, or left out where `change` gives None. Constants are left out."""
        changed = Marks(rows=set(filter(None, map(change, self.rows))))
        for column, marks in self.columns.items():
            changed.mark(column, filter(None, map(change, marks)))
        changed.statements = set(self.statements) if changed else set()
        return changed

    def rename(self, old: str, new: str | None) -> None:
        """Without `new`, the column is dropped."""
        marks, constants = self.columns.pop(old, ()), self.constants.pop(old, None)
        if new:
            self.mark(new, marks)
        if new and constants:
            self.constants.setdefault(new, set()).update(constants)

    def fitted(self, columns: Sequence[str] | None) -> Marks:
        """A mark on a column that the table does not have cannot be placed, so it goes on all."""
        for name in self.columns.keys() - {STAR, *columns} if columns else ():
            self.rename(name, STAR)
        return self

    def everywhere(self) -> Marks:
        """What a read that cannot be resolved to columns takes from this table."""
        return Marks({STAR: self.all} if self else {}, decided(self.all), statements=set(self.statements))


def decided(marks: Iterable[Mark]) -> set[Mark]:
    return {mark._replace(carried=False) for mark in marks}


def unresolved(inputs: Iterable[Marks]) -> Marks:
    """SQL that cannot be resolved to columns reads them all, and writes them all."""
    marks = Marks()
    for each in inputs:
        marks.add(each.everywhere())
    return marks
