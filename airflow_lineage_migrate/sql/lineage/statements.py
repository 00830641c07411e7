"""Match what a statement computes with the columns that it writes."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.sql.lineage.naming import Naming
from airflow_lineage_migrate.sql.lineage.parsing import TOO_DEEP, PastLimitError
from airflow_lineage_migrate.sql.lineage.queries import QueryResolver
from airflow_lineage_migrate.sql.lineage.resolver import ColumnsOf, Uses
from airflow_lineage_migrate.sql.lineage.scope import Scope
from airflow_lineage_migrate.sql.lineage.values import STAR, Field, Relation, Value

VirtualOf = Callable[[exp.Table], Container[str]]  # the columns that can be read and not written

_CLIENT_STREAMS = ("STDIN", "PSTDIN", "PROGRAM")
_COLUMN_CHANGES = (exp.ColumnDef, exp.Schema, exp.Drop, exp.RenameColumn, exp.AlterColumn)


@dataclass(frozen=True)
class Write:
    """One write to one table. A DELETE has no fields; `spelled_out` tells whether the SQL names them."""

    table: exp.Table
    fields: Sequence[Field]
    spelled_out: bool = False


@dataclass(frozen=True)
class Analysis:
    writes: list[Write]
    result: Relation  # The rows that the statement returns.
    uses: Uses


def analyse(tree: exp.Expr, naming: Naming, columns_of: ColumnsOf, virtual_of: VirtualOf | None = None) -> Analysis:
    resolver = _StatementResolver(naming, columns_of, virtual_of or (lambda _: ()))
    try:
        result = resolver.statement(tree, Scope())
    except RecursionError:
        raise PastLimitError(TOO_DEEP) from None
    except (AttributeError, KeyError, TypeError) as error:  # sqlglot accepts some malformed SQL, with parts missing.
        raise SqlError("The statement is incomplete. Check it, and the dialect.") from error
    return Analysis(resolver.writes, result, resolver.uses)


class _StatementResolver(QueryResolver):
    def __init__(self, naming: Naming, columns_of: ColumnsOf, virtual_of: VirtualOf) -> None:
        super().__init__(naming, columns_of)
        self._virtual_of = virtual_of
        self.writes: list[Write] = []

    def statement(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Query | exp.Values | exp.Insert | exp.Update | exp.Delete | exp.Merge):
            result = self.query(node, scope)
            into = _first_select(node).args.get("into")
            if into and isinstance(into.this, exp.Table):
                self._write(into.this, result.fields)
            return result
        if isinstance(node, exp.Create) and node.kind in ("TABLE", "VIEW"):
            self._create(node, self.enter(node, scope))
        elif isinstance(node, exp.MultitableInserts):
            self._insert_many(node, scope)
        elif isinstance(node, exp.Copy):
            return self._copy(node, scope)
        elif isinstance(node, exp.TruncateTable):
            for table in node.expressions:
                self._write(table, ())
        elif isinstance(node, exp.Alter) and (swap := node.find(exp.SwapTable)):
            for source, target in ((node.this, swap.this), (swap.this, node.this)):
                self._write(target, self.query(source, scope).fields)
        elif isinstance(node, exp.Alter):
            self._alter(node, scope)
        elif isinstance(node, exp.Set | exp.Declare):
            for query in node.walk(prune=lambda inner: isinstance(inner, exp.Query)):
                self.filter(query if isinstance(query, exp.Query) else None, scope)
        return Relation()

    def _alter(self, node: exp.Alter, scope: Scope) -> None:
        for action in node.args.get("actions") or ():
            if isinstance(action, exp.Query):  # ALTER VIEW v AS SELECT …
                self._write(node.this, self.query(action, scope).fields)
            elif isinstance(action, exp.AlterRename):
                self._write(action.this, self.query(node.this, scope).fields)
            elif isinstance(action, _COLUMN_CHANGES) and action.args.get("kind") != "CONSTRAINT":
                self._write(node.this, ())

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        """DML counts as a query too, since it can stand in a CTE and return rows."""
        if not isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            return super().query(node, outer)
        scope = self.enter(node, outer)
        if isinstance(node, exp.Insert):
            self._insert(node, scope)
        elif isinstance(node, exp.Merge):
            self._merge(node, scope)
        else:
            self._change(node, scope)
        returning = node.args.get("returning")
        return self.projection(returning.expressions, scope) if returning else Relation()

    def _write(self, table: exp.Expr, fields: Sequence[Field], spelled_out: bool = False) -> None:
        if isinstance(table, exp.Table) and self.naming.table(table):
            self.writes.append(Write(table, fields, spelled_out))

    def _target(self, node: exp.Expr) -> tuple[exp.Expr, list[str]]:
        """`t (a, b)` as its table and its column names."""
        if not isinstance(node, exp.Schema):
            return node, self.naming.alias_columns(node)
        columns = (item for item in node.expressions if isinstance(item, exp.Identifier | exp.ColumnDef | exp.Column))
        return node.this, [self.naming.name(column) for column in columns]

    def _fill(self, table: exp.Expr, listed: Sequence[str], rows: Relation, named: bool = True) -> None:
        """Write rows by position. Into an unknown table they keep their own names, if they have any."""
        if names := listed or self._fillable(table):
            self._write(table, list(map(Field, names, rows.by_position(len(names)))), bool(listed))
        else:
            self._write(table, rows.fields if named else [Field(STAR, rows.whole_row())])

    def _fillable(self, table: exp.Expr) -> list[str]:
        if not isinstance(table, exp.Table):
            return []
        virtual = self._virtual_of(table)
        return [name for name in self.columns_of(table) or () if name not in virtual]

    def _show_target(self, table: exp.Expr, scope: Scope) -> None:
        if isinstance(table, exp.Table):
            scope.add((table.alias,) if table.alias else self.naming.table(table), self.sources.stored(table))

    def _create(self, node: exp.Create, scope: Scope) -> None:
        table, names = self._target(node.this)
        model = node.args.get("clone") or node.find(exp.LikeProperty)
        if node.expression:
            rows = self.query(node.expression, scope)
            fields = rows.renamed(names).fields
            self._write(table, fields[: len(names)] if names and rows.stars else fields)
        elif model:
            rows = self.query(model.this, scope)
            self._write(table, rows.fields if isinstance(model, exp.Clone) else ())
        else:
            self._write(table, ())

    def _insert(self, node: exp.Insert, scope: Scope) -> None:
        table, names = self._target(node.this)
        source = node.expression or node.args.get("source")
        if isinstance(source, exp.Select):
            rows = self._select(source, selecting := self.enter(source, scope))
        else:
            rows, selecting = self.query(source, scope) if source else Relation(), Scope()
        if node.args.get("by_name"):
            self._write(table, rows.fields)
        else:
            self._fill(table, names, rows, named=not isinstance(source, exp.Values))
        inserted = self.writes[-1].fields if self.writes else ()
        self._show_target(table, scope)
        if conflict := node.args.get("conflict"):
            scope.sources.append((("excluded",), Relation(inserted)))
            if conflict.args.get("duplicate"):
                scope = self._duplicate_key_scope(source, Relation(inserted), scope, selecting)
            for condition in (*(conflict.args.get("conflict_keys") or ()), conflict.args.get("where")):
                self.filter(condition, scope)
            self._assign(table, conflict.expressions, scope)

    def _duplicate_key_scope(self, source: exp.Expr | None, row: Relation, target: Scope, selecting: Scope) -> Scope:
        """ON DUPLICATE KEY UPDATE sees the old row, the tables of the SELECT, and the new row under its alias."""
        known = [(name, relation) for name, relation in selecting.sources if not relation.stars]
        scope = Scope(target.ctes, selecting, [*target.sources[:1], *known], inserted=row)
        if isinstance(source, exp.Values) and source.alias:
            scope.add((source.alias,), row.renamed(self.naming.alias_columns(source)))
        return scope

    def _insert_many(self, node: exp.MultitableInserts, outer: Scope) -> None:
        rows = self.query(node.args["source"], outer)
        scope = Scope()
        scope.add((), rows)
        for branch in node.expressions:
            self.filter(branch.expression, scope)
            table, names = self._target(branch.this.this)
            values = branch.this.expression
            self._fill(table, names, self.query(values, scope) if values else rows, named=not values)

    def _change(self, node: exp.Update | exp.Delete, scope: Scope) -> None:
        table = node.this
        others = [clause.this] if (clause := node.args.get("from_")) else node.args.get("using") or []
        items = (found for other in others for found in other.walk(prune=lambda inner: isinstance(inner, exp.Select)))
        aliased = (found for found in items if isinstance(found, exp.Table) and found.alias)
        # UPDATE t SET … FROM orders t, as T-SQL has it.
        if same := next((found for found in aliased if table and not table.alias and found.alias == table.name), None):
            table = same
        elif table:
            self._show_target(table, scope)
            self.sources.add_joins(table, scope)
        for other in others:
            self.sources.add(other, scope)
        for clause in ("where", "order", "limit"):
            self.filter(node.args.get(clause), scope)
        joined = {join.this.alias_or_name.lower(): join.this for join in (table and table.args.get("joins")) or ()}
        owners = [joined.get(_qualifier(item), table) for item in node.expressions]  # UPDATE a JOIN b SET b.x = …
        for owner in {id(owner): owner for owner in owners or [table]}.values():
            self._assign(
                owner, [item for item, its in zip(node.expressions, owners, strict=True) if its is owner], scope
            )

    def _assign(self, table: exp.Expr, assignments: Sequence[exp.Expr], scope: Scope) -> None:
        fields: list[Field] = []
        for assignment in assignments:
            if not isinstance(assignment, exp.EQ):
                continue
            left, right = assignment.this, assignment.expression
            if isinstance(left, exp.Tuple):  # SET (a, b) = (SELECT …)
                rows = self.query(right, scope) if isinstance(right, exp.Query) else self.row(right, scope)
                fields += map(Field, map(self.naming.name, left.expressions), rows.by_position(len(left.expressions)))
            elif column := self.naming.identified_column(left) or left.find(exp.Column, exp.Identifier):
                fields.append(Field(self.naming.name(column), self.value(right, scope)))
        self._write(table, fields, spelled_out=True)

    def _merge(self, node: exp.Merge, scope: Scope) -> None:
        table = node.this
        self.sources.add(node.args["using"], scope)
        incoming = Scope(scope.ctes, scope.outer, list(scope.sources), list(scope.row))
        self._show_target(table, scope)
        self.filter(node.args.get("on"), scope)
        self._write(table, ())
        for when in node.args["whens"].expressions:
            action = when.args["then"]
            self.filter(when.args.get("condition"), incoming if isinstance(action, exp.Insert) else scope)
            if any(isinstance(part, exp.Star) for part in (action.this, *action.expressions)):  # ALL BY NAME
                self._write(table, incoming.row)
            elif isinstance(action, exp.Update):
                self._assign(table, action.expressions, scope)
            elif isinstance(action, exp.Insert) and action.expression:
                names = [self.naming.name(column) for column in action.this.expressions] if action.this else []
                self._fill(table, names, self.row(action.expression, incoming), named=False)
            elif isinstance(action, exp.Insert) and action.name.upper() == "ROW":  # BigQuery's INSERT ROW
                self._fill(table, (), Relation(incoming.row))

    def _copy(self, node: exp.Copy, scope: Scope) -> Relation:
        """A load writes its table; an unload returns the rows that go to the file."""
        table, names = self._target(node.this)
        if not node.args.get("kind"):
            rows = self.query(table, scope)
            return Relation(Field(name, rows.find(name) or Value()) for name in names) if names else rows
        files = [item for item in node.args.get("files") or () if isinstance(item, exp.Query | exp.Table)]
        files = [item for item in files if item.text("db") or item.name.upper() not in _CLIENT_STREAMS]
        rows = self.query(files[0], scope) if files else Relation([Field(STAR, Value())])
        if isinstance(table, exp.Table) and self.naming.table(table):
            self._fill(table, names, rows, named=False)
            return Relation()
        return rows


def _qualifier(assignment: exp.Expr) -> str:
    return assignment.this.table.lower() if isinstance(assignment.this, exp.Column) else ""


def _first_select(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.SetOperation | exp.Subquery):
        node = node.this
    return node
