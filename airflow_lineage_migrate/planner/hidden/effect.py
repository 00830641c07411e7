"""Follow marks through one piece of SQL, from the tables that it reads to the columns that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, NamedTuple

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.constants import (
    can_be_data,
    fields_spelled_out,
    is_hashed,
    is_in_a_row,
    is_text,
    is_whole,
    long_texts,
    operands,
)
from airflow_lineage_migrate.planner.hidden.fields import field_marks
from airflow_lineage_migrate.planner.hidden.guesses import is_a_guess
from airflow_lineage_migrate.planner.hidden.marks import BLANKING, Constant, Mark, Marks, Origin, decided
from airflow_lineage_migrate.planner.hidden.reads import STREAM_COLUMNS, Sql
from airflow_lineage_migrate.sql.lineage.carried import Operands, Part, Resolved, alternatives, reads_a_column
from airflow_lineage_migrate.sql.lineage.naming import naming_for, plain_sql
from airflow_lineage_migrate.sql.lineage.resolver import Uses
from airflow_lineage_migrate.sql.lineage.statements import Write
from airflow_lineage_migrate.sql.lineage.values import STAR, Field, Value
from airflow_lineage_migrate.sql.places import Reference
from airflow_lineage_migrate.sql.statement import analyse
from airflow_lineage_migrate.sql.volatility import is_hash, volatility_of

_NOT_COLUMNS = frozenset({"DEFAULT", "LEVEL", *STREAM_COLUMNS})
# For a function, and whether it gets hidden values in the clear: the definitions whose constants meet them.
Testers = Callable[[Name, bool], Iterable[str | Name]]
LOSING_ROWS = ("tested", "joined", "recomputed")  # the exposures that show nothing, but lose rows to a mask
Salt = str | tuple[str, str]  # a text, or a table and its column


class Exposure(NamedTuple):
    """SQL that would show something of a hidden column if it were published, or that loses rows to its mask."""

    statement: str | Name
    column: str
    how: Literal["written", "compared", "pivoted", "fetched", "bounded", "picked", "tested", "joined", "recomputed"]
    constant: str = ""  # the compared value, where it can be taken out of the SQL


@dataclass(frozen=True)
class Table:
    """A table as the SQL saw it."""

    marks: Marks
    columns: Sequence[str] | None  # None where they are not known
    virtual: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Habits:
    """What the SQL so far has done with hidden values. It tells what a constant means in later SQL."""

    salts: set[Salt] = field(default_factory=set)  # hashed along with them
    keys: set[Origin] = field(default_factory=set)  # the columns whose values became the keys of objects


@dataclass
class Effect:
    """Raises SqlError where the SQL is not understood."""

    sql: Sql
    label: str | Name
    table_named: Callable[[Parts], Table]
    functions: Mapping[Name, Marks]
    argument_testers: Testers
    habits: Habits
    is_blurred: bool = False  # every column stands for all that it reads, so a wrong guess loses nothing
    arguments: Set[Mark] = frozenset()  # what a function's body gets in its parameters

    def __post_init__(self) -> None:
        self._tables: dict[int, Table] = {}
        self.tree = analyse(self.sql.text).tree
        self.read = {each.parts: self.table_named(each.parts) for each in self._references("read")}
        self._written = {id(each.node): each.parts for each in self._references("write")}
        self._named = {id(each.node): each.parts for each in self._references("read")} | self._written
        # A function's body may be a bare expression.
        is_statement = isinstance(self.tree, exp.Query | exp.DML | exp.Merge | exp.MultitableInserts | exp.Create)
        query = self.tree if is_statement else exp.select(self.tree.copy())
        self._resolved = Resolved.of(query, lambda it: self._table(it).columns, lambda it: self._table(it).virtual)
        tables = (*self.read.values(), *self._tables.values())
        marked = {column for table in tables for column in table.marks.columns}
        has_layouts = all(table.columns for table in tables)
        self._has_marked_columns = bool(marked)
        is_checked = is_statement and marked and not self.is_blurred
        if is_checked and is_a_guess(analyse(self.sql.text), self._resolved.analysis, marked, has_layouts):
            raise SqlError("Its columns cannot all be resolved.")
        self.calls: dict[str, Marks] = {}
        for name, marks in self.functions.items():
            self.calls.setdefault(name.name.upper(), Marks()).add(marks)

    @property
    def result(self) -> Sequence[Field]:
        analysis = self._resolved.analysis
        return analysis.writes[0].fields if isinstance(self.tree, exp.Create) else analysis.result.fields

    @property
    def uses(self) -> Uses:
        return self._resolved.analysis.uses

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

    def assuming(self, more: Mapping[Parts, Marks]) -> Effect:
        """The same SQL, had its tables held that too."""

        def table_named(parts: Parts) -> Table:
            table = self.table_named(parts)
            return replace(table, marks=Marks().add(table.marks).add(more.get(parts, Marks())))

        return replace(self, table_named=table_named)

    def decisions(self) -> set[Mark]:
        """What decides which rows it gives or changes."""
        analysis = self._resolved.analysis
        found = self.marks(Value(analysis.uses.filters)).union(*(table.marks.rows for table in self.read.values()))
        called = {call_name(node) for node in self.tree.find_all(exp.Func)} if self.calls else set()
        return decided(found.union(*(marks.all for name, marks in self.calls.items() if name not in called)))

    def marks(self, value: Value) -> set[Mark]:
        reached: set[Mark] = set()
        for step in value.steps():
            if step.source:
                reached |= self._table(step.source[0]).marks.on(step.source[1])
            elif step.unresolved and self._may_be_a_column(step.unresolved):
                reached.update(*(table.marks.all for table in (*self.read.values(), *self._tables.values())))
            for node in step.nodes if self.calls else ():
                reached |= self.calls.get(call_name(node), Marks()).all
            for node in step.nodes if self._has_marked_columns else ():
                reached |= self._field_marks(Part(step, node))
        if not reached:
            return reached
        carried = self.carried(Part(value))[0]
        blanked = {mark for mark in carried if mark.origin.cause in BLANKING}
        if blanked and self._has_open_values(value):
            carried |= {mark._replace(mixed=True) for mark in blanked}
        return decided(reached) | carried

    def _has_open_values(self, value: Value) -> bool:
        leaves = self._resolved.carried(Part(value), alternatives)
        return any(not isinstance(leaf.node, exp.Null) and not columns_in(self.behind(leaf)) for leaf in leaves)

    def is_computed(self, part: Part) -> bool:
        """Whether a function changes a hidden value on its way into it."""
        leaves = self._resolved.carried(part, alternatives)
        return any(leaf.node and columns_in(self.carried(leaf)[0]) for leaf in leaves)

    def constants(self, value: Value) -> set[Constant]:
        return self.carried(Part(value))[1]

    def selected_constants(self, value: Value) -> set[Constant]:
        """Those that the query gives it, without those of its own INTO clause."""
        selected = (s for s in value.steps() if s.source or (s.nodes and s.nodes[0].find_ancestor(exp.Query)))
        return set().union(*map(self.constants, selected))

    def sources(self, part: Part) -> Iterator[tuple[Parts, str]]:
        """The tables' columns whose values arrive in it."""
        for leaf in self._resolved.carried(part, operands):
            if leaf.node is None and leaf.value.source:
                yield self._name_of(leaf.value.source[0]), leaf.value.source[1]

    def carried(self, part: Part, as_a_piece: bool = False) -> tuple[set[Mark], set[Constant]]:
        """The hidden values and the constants that arrive in it."""
        found: set[Constant] = set()
        leaves, calls, marks = self._leaves(part, operands)
        for leaf in leaves:
            marks |= self._marks_of(leaf)
            found |= self._hashed(leaf) if _hashes_columns(leaf.node) else self._constants_of(leaf, as_a_piece)
        marks = {mark for mark in marks if mark.carried}
        for call, node in calls:
            called = self.calls[call_name(node)]
            # What a function returns for a hidden value is a label.
            if called.constants and not (columns_in(marks) and columns_in(self.behind(call) | called.all)):
                found.update(one._replace(whole=one.whole and is_whole(node)) for one in called.constants_in(STAR))
        return marks, found

    def _leaves(self, part: Part, inner: Operands) -> tuple[list[Part], list[tuple[Part, exp.Expr]], set[Mark]]:
        """Where the walk ends. And on the way, the calls of users' functions and the marks of payloads' fields."""
        calls, fields = [], []

        def ends(each: Part) -> bool:
            if each.node and call_name(each.node) in self.calls:
                calls.append((each, each.node))
                return bool(self.calls[call_name(each.node)]) or inner(each.node) is None
            fields.append(self._field_marks(each))
            return inner is operands and _hashes_columns(each.node)

        def carried_by(node: exp.Expr) -> Sequence[exp.Expr] | None:
            return (inner(node) or []) if call_name(node) in self.calls else inner(node)

        leaves = list(self._resolved.carried(part, carried_by, ends))
        return leaves, calls, set[Mark]().union(*fields)

    def _field_marks(self, part: Part) -> set[Mark]:
        return field_marks(part, self._resolved, lambda table: self._table(table).marks)

    def _marks_of(self, leaf: Part) -> set[Mark]:
        if leaf.node is None and leaf.value.source:
            table, name = leaf.value.source
            marks = self._table(table).marks.on(name)
        elif isinstance(leaf.node, exp.Column):
            name, marks = leaf.node.name, set()
            # A function's body stays as it was when its table's column is renamed.
            for read in self.read.values() if self._may_be_a_column(leaf.node) else ():
                marks |= read.marks.on(STAR)
        else:
            return self.calls.get(call_name(leaf.node), Marks()).all if leaf.node else set()
        return marks.union(self.arguments) if self.arguments and name.upper() in self.sql.parameters else marks

    def _constants_of(self, leaf: Part, as_a_piece: bool) -> set[Constant]:
        if leaf.node is None:
            source = leaf.value.source
            return self._table(source[0]).marks.constants_in(source[1]) if source else set()
        # In a statement, though not in a definition, the user's name is filled in.
        is_filled_in = isinstance(self.label, str) and leaf.node.find(exp.CurrentUser)
        if self.calls.get(call_name(leaf.node)) or not (is_filled_in or can_be_data(leaf.node, as_a_piece)):
            return set()
        constant = Constant(self.label, is_whole(leaf.node), False, is_in_a_row(leaf.node), is_text(leaf.node))
        constant = constant._replace(fields=frozenset(fields_spelled_out(leaf.node)))
        return {constant, constant._replace(hashed=is_hashed(leaf.node))}

    def _hashed(self, call: Part) -> set[Constant]:
        """The constants in a hash. Beside a hidden value they are salts. Beside an open one they may be either."""
        leaves, calls, fields = self._leaves(call, _through_hashes)
        if fields or columns_in(mark for leaf in leaves for mark in self._marks_of(leaf) if mark.carried):
            self.habits.salts.update(salt for leaf in leaves for salt in self._as_salts(leaf))
            return set()
        found = [(leaf, self._constants_of(leaf, as_a_piece=True)) for leaf in leaves]
        found += ((each, self.calls[call_name(node)].constants_in(STAR)) for each, node in calls)
        is_alone = all(constants or leaf.node for leaf, constants in found)
        return {
            each._replace(hashed=True, whole=each.whole and is_alone)
            for leaf, constants in found
            for each in constants
            if (each.whole and is_alone) or not self._as_salts(leaf) <= self.habits.salts
        }

    def _as_salts(self, leaf: Part) -> set[Salt]:
        if leaf.node is None and leaf.value.source:
            return {(self._name_of(leaf.value.source[0])[-1], leaf.value.source[1])}
        return {*(long_texts(leaf.node) or [plain_sql(leaf.node)])} if leaf.node else set()

    def behind(self, part: Part) -> set[Mark]:
        """All that reaches it, also through a hash."""
        return set().union(*self.columns_behind(part))

    def columns_behind(self, part: Part) -> list[set[Mark]]:
        leaves = self._resolved.carried(part, lambda node: list(node.iter_expressions()))
        return [self._marks_of(leaf) for leaf in leaves if leaf.node is None or self._marks_of(leaf)]

    def _may_be_a_column(self, node: exp.Column) -> bool:
        name = naming_for("snowflake").name(node)
        return name not in _NOT_COLUMNS and name not in self.sql.parameters and not volatility_of(node)

    def _references(self, role: str) -> Iterator[Reference]:
        return (each for each in analyse(self.sql.text).references if each.role == role)

    def _name_of(self, node: exp.Table) -> Parts:
        return self._named.get(id(node)) or _parts(node)

    def _table(self, node: exp.Table) -> Table:
        if id(node) not in self._tables:
            parts = self._name_of(node)
            table = self.read.get(parts) or self.table_named(parts)
            if parts not in self._named.values():  # Its name was read in two ways, so it may be any of the inputs.
                inputs = (each.marks.everywhere() for each in self.read.values())
                table = replace(table, marks=reduce(Marks.add, inputs, Marks().add(table.marks)))
            self._tables[id(node)] = table
        return self._tables[id(node)]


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


def _hashes_columns(node: exp.Expr | None) -> bool:
    return node is not None and is_hash(node) and reads_a_column(node)


def _through_hashes(node: exp.Expr) -> Sequence[exp.Expr] | None:
    return list(node.iter_expressions()) if _hashes_columns(node) else operands(node)


def call_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Dot):
        node = node.expression
    return node.name.upper() if isinstance(node, exp.Anonymous) else ""


def columns_in(marks: Iterable[Mark]) -> set[Origin]:
    return {mark.origin for mark in marks if mark.origin.column}
