"""Follow marks through one piece of SQL, from the tables that it reads to the columns that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, NamedTuple

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.constants import (
    Test,
    can_be_data,
    is_a_match,
    is_hashed,
    is_in_a_row,
    is_whole,
    literals_in,
    operands,
    tests,
)
from airflow_lineage_migrate.planner.hidden.guesses import is_a_guess
from airflow_lineage_migrate.planner.hidden.marks import BLANKING, MASKS, Constant, Mark, Marks, Origin, decided
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.sql.lineage.carried import Part, Resolved, reads_a_column
from airflow_lineage_migrate.sql.lineage.naming import naming_for
from airflow_lineage_migrate.sql.lineage.statements import Write
from airflow_lineage_migrate.sql.lineage.values import STAR, Field, Value
from airflow_lineage_migrate.sql.statement import Reference, analyse
from airflow_lineage_migrate.sql.volatility import volatility_of

_NOT_COLUMNS = frozenset({"DEFAULT", "LEVEL", "METADATA$ACTION", "METADATA$ISUPDATE", "METADATA$ROW_ID"})


class Exposure(NamedTuple):
    """SQL that would show something of a hidden column if it were published, or that loses rows to its mask."""

    statement: str | Name
    column: str
    how: Literal["written", "compared", "pivoted", "fetched", "bounded", "tested", "joined"]
    constant: str = ""  # the compared value, where it can be taken out of the SQL


@dataclass(frozen=True)
class Table:
    """A table as the SQL saw it."""

    marks: Marks
    columns: Sequence[str] | None  # None where they are not known
    virtual: frozenset[str] = frozenset()


@dataclass
class Effect:
    """Raises SqlError where the SQL is not understood."""

    sql: Sql
    label: str | Name
    table_named: Callable[[Parts], Table]
    functions: Mapping[Name, Marks]
    argument_testers: Callable[[Name], Iterable[Name]]
    is_blurred: bool = False  # every column stands for all that it reads, so a wrong guess loses nothing
    _tables: dict[int, Table] = field(default_factory=dict)
    _removable: set[int] = field(default_factory=set)  # the ids of literals that only meet hashed or erased columns

    def __post_init__(self) -> None:
        self.tree = analyse(self.sql.text).tree
        self._read = {each.parts: self.table_named(each.parts) for each in self._references("read")}
        self._written = {id(each.node): each.parts for each in self._references("write")}
        self._named = {id(each.node): each.parts for each in self._references("read")} | self._written
        # A function's body may be a bare expression.
        is_statement = isinstance(self.tree, exp.Query | exp.DML | exp.Merge | exp.MultitableInserts | exp.Create)
        self._resolved = Resolved.of(self.tree if is_statement else exp.select(self.tree.copy()), self._columns_of)
        tables = (*self._read.values(), *self._tables.values())
        marked = {column for table in tables for column in table.marks.columns}
        has_layouts = all(table.columns for table in tables)
        is_checked = is_statement and marked and not self.is_blurred
        if is_checked and is_a_guess(analyse(self.sql.text), self._resolved.analysis, marked, has_layouts):
            raise SqlError("Its columns cannot all be resolved.")
        self._calls: dict[str, Marks] = {}
        for name, marks in self.functions.items():
            self._calls.setdefault(name.name.upper(), Marks()).add(marks)

    @property
    def result(self) -> Sequence[Field]:
        analysis = self._resolved.analysis
        return analysis.writes[0].fields if isinstance(self.tree, exp.Create) else analysis.result.fields

    @property
    def writes(self) -> Iterator[tuple[Parts, Write]]:
        writes = self._resolved.analysis.writes
        return ((self._written.get(id(each.table)) or _parts(each.table), each) for each in writes)

    @property
    def only_updates(self) -> bool:
        """Whether the table keeps exactly the rows that it had."""
        if isinstance(self.tree, exp.Merge):
            return all(isinstance(when.args["then"], exp.Update) for when in self.tree.find_all(exp.When))
        return isinstance(self.tree, exp.Update)

    def decisions(self) -> set[Mark]:
        """What decides which rows it gives or changes."""
        analysis = self._resolved.analysis
        found = self.marks(Value(analysis.uses.filters)).union(*(table.marks.rows for table in self._read.values()))
        called = {_call(node) for node in self.tree.find_all(exp.Func)} if self._calls else set()
        return decided(found.union(*(marks.all for name, marks in self._calls.items() if name not in called)))

    def marks(self, value: Value) -> set[Mark]:
        reached: set[Mark] = set()
        for step in value.steps():
            if step.source:
                reached |= self._table(step.source[0]).marks.on(step.source[1])
            elif step.unresolved and self._may_be_a_column(step.unresolved):
                reached.update(*(table.marks.all for table in (*self._read.values(), *self._tables.values())))
            for node in step.nodes if self._calls else ():
                reached |= self._calls.get(_call(node), Marks()).all
        return decided(reached) | self._carried(Part(value))[0] if reached else reached

    def constants(self, value: Value) -> set[Constant]:
        return self._carried(Part(value))[1]

    def selected_constants(self, write: Write) -> set[Constant]:
        """Those that the query gives it, without those of its own INTO clause."""
        steps = (step for item in write.fields for step in item.value.steps())
        return set().union(*(self.constants(s) for s in steps if s.nodes and s.nodes[0].find_ancestor(exp.Query)))

    def exposures(self) -> Iterator[Exposure]:
        """Where it compares a hidden column with a constant, or a masked one with anything unlike it."""
        found = list(self._comparisons())
        # A value that also stands elsewhere in the statement must stay there.
        others = literals_in(self.tree) if self._removable else []
        needed = {each.name for each in others if id(each) not in self._removable}
        return (each._replace(constant="") if each.constant in needed else each for each in found)

    def _comparisons(self) -> Iterator[Exposure]:
        uses = self._resolved.analysis.uses
        written = [item.value for _, write in self.writes for item in write.fields]
        used = Value([*uses.filters, *written, *(item.value for item in self.result)])
        for value in set(uses.computed).difference(used.steps()):  # Nothing reads it, but its SQL is published.
            marks, found = self._carried(Part(value))
            mixed = ((each, origin) for each in found if each.whole for origin in _columns(marks))
            yield from (Exposure(each.statement, str(origin), "written") for each, origin in mixed)
        for step in Value([used, *uses.computed]).steps():
            for node in step.nodes:
                for test, sides in tests(node):
                    yield from self._compared([Part(step, side) for side in sides], test, is_a_match(node))
                if isinstance(node, exp.Anonymous) and _call(node) in self._calls:  # It may compare its arguments.
                    yield from self._compared([Part(step, side) for side in (node, *node.expressions)], "search")
                    yield from self._compared_in_bodies(step, node)
                    yield from self._passed_to(step, node)
            yield from self._pivoted(step)
        for shared in set(uses.named) & set(uses.filters):  # JOIN … USING
            yield from self._compared([Part(side) for side in shared.inputs], "equality", is_match=True)

    def _compared(self, sides: list[Part], test: Test, is_match: bool = False) -> Iterator[Exposure]:
        carried = [self._carried(side, as_a_piece=test == "search") for side in sides]
        for place, (marks, _) in enumerate(carried):
            side, masks = sides[place], {origin for origin in _columns(marks) if origin.cause in MASKS}
            for other, (other_marks, found) in zip(sides, carried, strict=True):
                if other is side:
                    continue
                # A fallback or a piece counts too, unless it only stands beside hidden values.
                takes_pieces = test == "search" or not _columns(other_marks)
                for constant in (each for each in found if each.whole or takes_pieces):
                    origins = _columns(self._behind(side) if constant.hashed else marks)
                    value = self._removed(side, other) if origins and is_match else ""
                    how: Literal["bounded", "compared"] = "bounded" if test == "range" else "compared"
                    yield from (Exposure(constant.statement, str(origin), how, value) for origin in origins)
                if masks and is_match:
                    yield from self._losses(masks, other, other_marks)

    def _compared_in_bodies(self, step: Value, call: exp.Anonymous) -> Iterator[Exposure]:
        called = (name for name in self.functions if name.name.upper() == _call(call))
        for tester in (tester for name in called for tester in self.argument_testers(name)):
            passed = (origin for each in call.expressions for origin in _columns(self._carried(Part(step, each))[0]))
            yield from (Exposure(tester, str(origin), "compared") for origin in passed)

    def _passed_to(self, step: Value, call: exp.Anonymous) -> Iterator[Exposure]:
        """A body that reads a hidden column may look its arguments up there."""
        origins = _columns(self._calls[_call(call)].all)
        for argument in call.expressions if origins else ():
            found = self._carried(Part(step, argument), as_a_piece=True)[1]
            yield from (Exposure(each.statement, str(origin), "compared") for each in found for origin in origins)

    def _removed(self, side: Part, other: Part) -> str:
        """The one constant in `other`, if all that `side` shows is hashed or erased."""
        found = literals_in(other.node) if other.node and not reads_a_column(other.node) else []
        columns = [{origin.cause for origin in _columns(marks)} for marks in self._columns_behind(side)]
        if (
            len(found) != 1
            or isinstance(found[0], exp.HexString)
            or not columns
            or not all(causes and causes <= BLANKING for causes in columns)
        ):
            return ""
        self._removable.add(id(found[0]))
        return found[0].name

    def _losses(self, masks: set[Origin], other: Part, other_marks: set[Mark]) -> Iterator[Exposure]:
        """Masked values match only values that were masked in the same way. Erased ones match nothing."""
        if self._columns_behind(other):
            alike = {origin.cause for origin in _columns(other_marks)} - {"erase"}
            yield from (Exposure(self.label, str(each), "joined") for each in masks if each.cause not in alike)
        elif not other.node or any(each.name for each in literals_in(other.node)):
            yield from (Exposure(self.label, str(each), "tested") for each in masks if each.cause in BLANKING)

    def _pivoted(self, step: Value) -> Iterator[Exposure]:
        """A PIVOT names its columns after the values of its key."""
        choice = step.nodes[0].parent if step.nodes and step.nodes[0].arg_key == "this" else None
        if isinstance(choice, exp.In) and isinstance(choice.parent, exp.Pivot):
            origins = {mark.origin for mark in self._carried(Part(step))[0]}
            if choice.find(exp.PivotAny, exp.Query):  # It finds the names in the rows, the hidden ones too.
                for marks in (table.marks for table in self._read.values()):
                    origins |= {mark.origin for mark in (marks.all if choice.find(exp.Query) else marks.rows)}
            yield from (Exposure(self.label, str(each), "pivoted") for each in origins)

    def _carried(self, part: Part, as_a_piece: bool = False) -> tuple[set[Mark], set[Constant]]:
        marks: set[Mark] = set()
        found: set[Constant] = set()
        returned: set[Constant] = set()  # by functions' bodies. What one returns for a hidden value is a label.

        def carried_by(node: exp.Expr) -> Sequence[exp.Expr] | None:
            if (called := self._calls.get(_call(node))) is not None:
                returned.update(called.constants_in(STAR))
            return None if called else operands(node)

        for leaf in self._resolved.carried(part, carried_by):
            if leaf.node is None and leaf.value.source:
                table, column = self._table(leaf.value.source[0]).marks, leaf.value.source[1]
                marks |= table.on(column)
                found |= table.constants_in(column)
            elif leaf.node:
                called = self._calls.get(_call(leaf.node), Marks())
                marks |= called.all
                # In a statement, though not in a definition, the user's name is filled in.
                is_filled_in = isinstance(self.label, str) and leaf.node.find(exp.CurrentUser)
                if not called and (is_filled_in or can_be_data(leaf.node, as_a_piece)):
                    found.add(Constant(self.label, is_whole(leaf.node), is_hashed(leaf.node), is_in_a_row(leaf.node)))
        return {mark for mark in marks if mark.carried}, found if _columns(marks) else found | returned

    def _behind(self, part: Part) -> set[Mark]:
        """All that reaches it, also through a hash."""
        return set().union(*self._columns_behind(part))

    def _columns_behind(self, part: Part) -> list[set[Mark]]:
        leaves = self._resolved.carried(part, lambda node: list(node.iter_expressions()))
        sources = (leaf.value.source for leaf in leaves if leaf.node is None and leaf.value.source)
        return [self._table(table).marks.on(column) for table, column in sources]

    def _may_be_a_column(self, node: exp.Column) -> bool:
        name = naming_for("snowflake").name(node)
        return name not in _NOT_COLUMNS and name not in self.sql.parameters and not volatility_of(node)

    def _references(self, role: str) -> Iterator[Reference]:
        return (each for each in analyse(self.sql.text).references if each.role == role)

    def _table(self, node: exp.Table) -> Table:
        if id(node) not in self._tables:
            parts = self._named.get(id(node)) or _parts(node)
            table = self._read.get(parts) or self.table_named(parts)
            if parts not in self._named.values():  # Its name was read in two ways, so it may be any of the inputs.
                inputs = (each.marks.everywhere() for each in self._read.values())
                table = replace(table, marks=reduce(Marks.add, inputs, Marks().add(table.marks)))
            self._tables[id(node)] = table
        return self._tables[id(node)]

    def _columns_of(self, node: exp.Table) -> Sequence[str] | None:
        table = self._table(node)
        is_inserted_into = id(node) in self._written and not isinstance(self.tree, exp.Update | exp.Delete)
        return table.columns and [name for name in table.columns if not (is_inserted_into and name in table.virtual)]


def by_position(fields: Sequence[Field], names: Sequence[str] | None) -> Iterator[tuple[str, Value]]:
    """A query's outputs under the names of the table or view that it defines."""
    if not names:
        yield from ((item.name, item.value) for item in fields)
    elif len(names) == len(fields) and all(item.name != STAR for item in fields):
        yield from zip(names, (item.value for item in fields), strict=True)
    else:
        yield from ((STAR, item.value) for item in fields)


def _parts(table: exp.Table) -> Parts:
    parts = naming_for("snowflake").table(table)
    return (parts[0], "PUBLIC", parts[1]) if len(parts) == 2 and table.catalog else parts


def _call(node: exp.Expr) -> str:
    if isinstance(node, exp.Dot):
        node = node.expression
    return node.name.upper() if isinstance(node, exp.Anonymous) else ""


def _columns(marks: Iterable[Mark]) -> set[Origin]:
    return {mark.origin for mark in marks if mark.origin.column}
