"""Turn queries and DML into edges."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.repo.markers import HOLE, PACKAGE_MACRO
from airflow_lineage_migrate.sql.lineage.statements import Write
from airflow_lineage_migrate.sql.lineage.values import STAR, Field, Relation, Value
from airflow_lineage_migrate.trace.database.binding import Binding, written_name
from airflow_lineage_migrate.trace.database.catalog import Catalog, Context, Definition, Table
from airflow_lineage_migrate.trace.database.text import looks_like_sql, parse_leniently
from airflow_lineage_migrate.trace.graph import VIEWS, Gap, Link, Node, connect
from airflow_lineage_migrate.trace.paths import DataFiles

DYNAMIC_SQL = "Dynamic SQL: part of the statement is only known at run time."
_VALUE_PLACES = (exp.Predicate, exp.Limit, exp.Offset, exp.Tuple, exp.Interval, exp.Cast, exp.Add, exp.Sub, exp.Mul)
_FORMULA_LENGTH = 200


@dataclass
class Effects:
    """The ports through which a statement's rows come out, and through which its parameters go in."""

    results: list[tuple[str, Node]] = field(default_factory=list)
    writes: list[Node] = field(default_factory=list)

    def add(self, other: Effects) -> None:
        self.results += other.results
        self.writes += other.writes


class Linker:
    def __init__(self, catalog: Catalog, files: DataFiles) -> None:
        self.catalog, self.files, self.graph = catalog, files, catalog.graph

    def settle(self, table: Table) -> None:
        """Read a table's defining query, after those of the tables that it reads. Chains need no recursion."""
        pending: list[tuple[Table, Definition, exp.Expr]] = []
        self._open(table, pending)
        while pending:
            subject, definition, tree = pending[-1]
            if waiting := next(iter(self._unsettled(tree, definition.context)), None):
                self._open(waiting, pending)
                continue
            pending.pop()
            try:
                self._define(subject, definition, tree)
            except SqlError as error:
                self._give_up(subject, definition, error)

    def bind(self, tree: exp.Expr, context: Context) -> Binding:
        for table in self._unsettled(tree, context):
            self.settle(table)
        return Binding(self.catalog, tree, context)

    def run(self, sql: str, frame: Node, context: Context) -> Effects:
        """Link one query or DML statement that runs in `frame`."""
        tree = parse_leniently(sql, context.dialect)
        binding = self.bind(tree, context)
        self._note_dynamic(sql, tree, context, frame.whole)
        statement = frame.step(context.location)
        self._link_uses(binding, tree, statement)
        filters = binding.inputs(binding.analysis.uses.filters) + binding.read_tables()
        effects = Effects()
        for write in binding.analysis.writes:
            for table in binding.tables(write.table):
                effects.writes += self._write(binding, write, table, statement, filters)
        for item in binding.analysis.result.fields:
            port = self._port(binding, item, statement)
            _connect_all(filters, port, Link.FILTERS)
            effects.results.append((item.name, port))
        self._link_files(tree, effects, context)
        return effects

    def _open(self, table: Table, pending: list[tuple[Table, Definition, exp.Expr]]) -> None:
        definition, table.definition = table.definition, None
        if definition:
            try:
                pending.append((table, definition, _query(definition)))
            except SqlError as error:
                self._give_up(table, definition, error)

    def _give_up(self, table: Table, definition: Definition, error: SqlError) -> None:
        self.graph.gaps.append(Gap(definition.context.location, str(error), definition.sql, owner=table))
        for name in definition.column_names:
            table.column(name)

    def _unsettled(self, tree: exp.Expr, context: Context) -> list[Table]:
        names = (written_name(node, context.dialect) for node in tree.find_all(exp.Table))
        return [table for name in names if name for table in self.catalog.find(name, context) if table.definition]

    def _define(self, table: Table, definition: Definition, tree: exp.Expr) -> None:
        binding = Binding(self.catalog, tree, definition.context, table)
        self._note_dynamic(definition.sql, tree, definition.context, table)
        names = [name.lower() for name in definition.column_names]
        rows = binding.analysis.result.renamed(names)
        if names and len(binding.analysis.result.fields) <= len(names):
            rows = Relation(rows.fields[: len(names)])
        frame = table.ports[0] if table.ports else table.port()
        is_complete = True
        for item in rows.fields:
            is_unnamed = HOLE in item.name or item.name.startswith(PACKAGE_MACRO)  # It may be many columns.
            column = table.column(STAR if is_unnamed else item.name)
            is_complete = is_complete and column.name != STAR
            connect(frame, column, Link.CALLS)
            column.formula = _formula(item.value, definition.context.dialect) if table.kind in VIEWS else ""
            entry = table.port() if is_unnamed else column  # Past a port, a column may bear any name.
            connect(entry, column)
            for source in binding.inputs([item.value]):
                connect(source, entry, unless=item.hidden)
        table.complete = table.complete or is_complete
        self._link_uses(binding, tree, frame)
        uses = binding.analysis.uses
        own = table.parts()  # An incremental model filters on itself.
        for source in binding.inputs(uses.filters) + binding.read_tables():
            if source not in own:
                connect(source, table, Link.FILTERS)
        if table.falls_whole:
            _connect_all(binding.inputs(uses.starred), frame, Link.BREAKS)
        self._link_files(tree, Effects(writes=[table.star]), definition.context)

    def _link_uses(self, binding: Binding, tree: exp.Expr, frame: Node) -> None:
        """A column that is named breaks the statement, even if its value goes nowhere."""
        _connect_all(binding.inputs(binding.analysis.uses.named) + binding.read_tables(), frame, Link.BREAKS)
        for call in tree.find_all(exp.Func):
            for routine in binding.called(call):
                connect(frame, routine.frame, Link.CALLS)
            if isinstance(call, exp.Anonymous):
                self._run_arguments(call, frame, binding.context)

    def _run_arguments(self, call: exp.Anonymous, frame: Node, context: Context) -> None:
        """`crosstab`, `dblink` and `cron.schedule` take a statement as a string."""
        strings = (node for node in call.expressions if node.is_string or isinstance(node, exp.Heredoc | exp.RawString))
        for sql in filter(looks_like_sql, (node.name for node in strings)):
            try:
                results = self.run(sql, frame, context).results
            except SqlError as error:
                self.graph.gaps.append(Gap(context.location, str(error), sql, owner=frame.whole))
            else:
                _connect_all((port for _, port in results), frame.whole, Link.FILTERS)

    def _port(self, binding: Binding, item: Field, statement: Node) -> Node:
        port = statement.step(statement.location, STAR if item.name == STAR else "")
        for source in binding.inputs([item.value]):
            connect(source, port, unless=item.hidden)
        return port

    def _write(self, binding: Binding, write: Write, table: Table, statement: Node, filters: list[Node]) -> list[Node]:
        # `UPDATE t SET a = 1 WHERE b` must not make everything that reads a depend on b.
        outside = [source for source in filters if source.whole is not table]
        rows = statement.step(statement.location)
        connect(table, statement, Link.NAMES)
        _connect_all(outside, rows, Link.FILTERS)
        if not write.fields and not any(other.fields for other in binding.analysis.writes):
            connect(rows, table, Link.FILTERS)
        ports = []
        for item in write.fields:
            # `INSERT INTO t SELECT sum(a)` may fill any column of a table whose layout is not known.
            is_unnamed = HOLE in item.name or (not (write.spelled_out or table.complete) and "(" in item.name)
            if column := table.find_column(STAR if is_unnamed else item.name, binding.context.moment):
                ports.append(port := self._port(binding, item, statement))
                connect(port, column)
                connect(rows, column, Link.FILTERS)
                if write.spelled_out or table.complete:
                    connect(column, statement, Link.NAMES)
        return ports

    def _link_files(self, tree: exp.Expr, effects: Effects, context: Context) -> None:
        """The files that COPY loads or unloads, and the stages that a query reads."""
        places = [*(tree.args.get("files") or ()), *tree.find_all(exp.Table)]
        for place in dict.fromkeys(places):
            path = place.this if isinstance(place, exp.Table) else place
            is_read = isinstance(path, exp.Func) and _function_name(path).startswith("read_")
            if path and is_read:  # DuckDB's read_csv('a.csv')
                path = path.find(exp.Literal)
            if not (path and (path.is_string or (isinstance(path, exp.Var) and path.name.startswith("@")))):
                continue
            if isinstance(tree, exp.Copy) and not effects.writes and not is_read:
                if file := self.files.written(path.name, context.location):
                    _connect_all((port for _, port in effects.results), file, Link.FEEDS)
            elif file := self.files.read(path.name, context.location):
                for port in effects.writes or [port for _, port in effects.results]:
                    connect(file, port)

    def _note_dynamic(self, sql: str, tree: exp.Expr, context: Context, owner: Node) -> None:
        if _hides_names(sql, tree):
            self.graph.gaps.append(Gap(context.location, DYNAMIC_SQL, f"{sql} {HOLE}", owner=owner))


def _function_name(node: exp.Func) -> str:
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()


def _query(definition: Definition) -> exp.Expr:
    tree = parse_leniently(definition.sql, definition.context.dialect)
    if not isinstance(tree, exp.Query | exp.Values):
        raise SqlError("Its definition is not a query. Check it, and the dialect.")
    for cte in list(tree.find_all(exp.CTE)):  # dbt pastes ephemeral models in; they have nodes of their own.
        if cte.alias.startswith("__dbt__cte__") and (cte.alias.lower(),) in definition.context.local:
            cte.pop()
    return tree


def _hides_names(sql: str, tree: exp.Expr) -> bool:
    """Whether a table, a column or a clause is unknown. An unknown value or schema hides nothing."""
    if "identifier" in sql.lower() and any(not node.this.is_string for node in tree.find_all(exp.DynamicIdentifier)):
        return True
    if any(isinstance(table.this, exp.Placeholder | exp.Parameter) for table in tree.find_all(exp.Table)):
        return True
    holes = sql.count(HOLE)
    for node in tree.find_all(exp.Identifier, exp.Literal, exp.Var) if holes else ():
        is_value = isinstance(node.parent, exp.Column) and isinstance(node.parent.parent, _VALUE_PLACES)
        if is_value or not isinstance(node, exp.Identifier) or node.arg_key in ("db", "catalog", "alias"):
            holes -= node.name.lower().count(HOLE)
    return holes > 0


def _formula(value: Value, dialect: str | None) -> str:
    """The first expression on the way to the sources that is more than a column's name."""
    for step in value.steps():
        if step.nodes and not isinstance(expression := step.nodes[0].unalias(), exp.Column):
            return expression.sql(dialect, comments=False)[:_FORMULA_LENGTH]
    return ""


def _connect_all(starts: Iterable[Node], end: Node, link: Link) -> None:
    for start in starts:
        connect(start, end, link)
