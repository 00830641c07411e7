"""Resolve a query's columns in one pass over its tree, which is left unchanged."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.naming import Naming
from airflow_lineage_migrate.sql.lineage.resolver import ColumnsOf, Uses
from airflow_lineage_migrate.sql.lineage.rows import at_place, rank_keys, removes_duplicates, row_keys
from airflow_lineage_migrate.sql.lineage.scope import Scope
from airflow_lineage_migrate.sql.lineage.sources import SourceReader
from airflow_lineage_migrate.sql.lineage.values import STAR, Field, Relation, Value, add_branch, union, union_by_name
from airflow_lineage_migrate.sql.split import POSTGRES_FAMILY

# Every other clause of a query counts as a filter, so that one which is not known here loses no source.
_READ_APART = frozenset(
    {"this", "expression", "expressions", "with_", "from_", "joins", "laterals", "windows", "where", "order", "into"}
    | {"alias", "pivots", "locks", "hint", "match"}
)
_MAY_NAME = (exp.DynamicIdentifier, exp.Dot, exp.Table, exp.TableFromRows)
_SEQUENCE_WORDS = ("nextval", "currval")


class QueryResolver:
    """Turns queries into relations, and expressions into values."""

    def __init__(self, naming: Naming, columns_of: ColumnsOf) -> None:
        self.naming, self.columns_of = naming, columns_of
        self.uses = Uses()
        self.sources = SourceReader(self)

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        scope = self.enter(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, scope)
        if isinstance(node, exp.Subquery | exp.Paren):
            result = self.query(node.this, scope)
            self._filter_result(node, result, scope)
            return result
        if isinstance(node, exp.Values):
            return union([self.row(row, scope) for row in node.expressions] or [Relation()])
        self.sources.add(node, scope)
        return Relation(scope.row)

    def row(self, node: exp.Expr, scope: Scope) -> Relation:
        """One row of VALUES."""
        items = node.expressions if isinstance(node, exp.Tuple) else [node]
        names = (self.naming.word(f"column{place}") for place in range(1, len(items) + 1))
        return Relation(Field(name, self.value(item, scope)) for name, item in zip(names, items, strict=True))

    def enter(self, node: exp.Expr, outer: Scope) -> Scope:
        """A scope inside `outer` that also sees the CTEs of `node`."""
        clause = node.args.get("with_")
        if not clause:
            return Scope(outer.ctes, outer)
        ctes = dict(outer.ctes)
        for cte in clause.expressions:
            name, names = self.naming.key(self.naming.alias(cte)), self.naming.alias_columns(cte)
            body = cte.this.unnest()
            may_recurse = clause.args.get("recursive") or self.naming.recurses_unasked
            if may_recurse and isinstance(body, exp.Union) and self._reads_itself(body, name):
                anchor, *others = _branches(body)
                inner = self.enter(body, Scope(ctes, outer))
                relation = union([self.query(anchor, inner).renamed(names)])
                inner.ctes = {**inner.ctes, name: relation}
                ctes[name] = self._recursion(body, relation, [self.query(branch, inner) for branch in others], inner)
            else:
                ctes[name] = self.query(cte.this, Scope(ctes, outer)).renamed(names)
        return Scope(ctes, outer)

    def _reads_itself(self, body: exp.Union, name: str) -> bool:
        _, *later = _branches(body)
        tables = (self.naming.table(each) for branch in later for each in branch.find_all(exp.Table))
        return any(len(parts) == 1 and self.naming.key(parts[0]) == name for parts in tables)

    def _recursion(self, body: exp.Expr, anchor: Relation, branches: list[Relation], scope: Scope) -> Relation:
        """The branches have read the anchor's fields, so those take in what the branches give."""
        for branch in branches:
            named = (Field(item.name, branch.find(item.name) or Value()) for item in anchor.fields)
            add_branch(anchor.fields, Relation(named) if body.args.get("by_name") else branch)
        self.uses.computed += (item.value for item in anchor.fields)
        self._filter_result(body, anchor, scope)
        return anchor

    def value(self, root: exp.Expr, scope: Scope) -> Value:
        inputs: list[Value] = []
        nodes: list[exp.Expr] = []
        pending = [root]
        while pending:
            node = pending.pop()
            nodes.append(node)
            if isinstance(node, exp.Column):
                inputs.append(self._column(node, scope))
            elif isinstance(node, exp.Query):
                inputs.append(self._subquery(node, scope))
            elif isinstance(node, _MAY_NAME) and (named := self._named_otherwise(node, scope)):
                inputs.append(named)
            elif isinstance(node, exp.Parameter) and self.naming.dialect == "snowflake":
                inputs += _by_number(node, Relation(scope.nearest_row))
            elif isinstance(node, exp.Star):
                if _reads_the_row(node):
                    inputs += (item.value for item in self._star(node, scope.nearest_row, scope))
            elif scope.inserted and isinstance(node, exp.Anonymous) and node.name.upper() == "VALUES":
                inputs += filter(None, map(scope.inserted.find, map(self.naming.name, node.expressions)))
            elif not isinstance(node, exp.DataType | exp.Identifier):
                if isinstance(node, exp.Window) and (window := scope.windows.get(node.alias.lower())):
                    inputs.append(window)
                pending += node.iter_expressions()
        return Value(inputs, nodes)

    def filter(self, node: exp.Expr | None, scope: Scope) -> None:
        if node:
            self.uses.filters.append(self.value(node, scope))

    def projection(self, items: Sequence[exp.Expr], scope: Scope) -> Relation:
        fields: list[Field] = []
        for item in items:
            if isinstance(item, exp.Star):
                fields += self._star(item, scope.row, scope)
            elif isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
                relation = scope.relation([self.naming.name(part) for part in item.parts[:-1]])
                fields += self._star(item.this, relation.fields if relation else [], scope)
            elif isinstance(item, exp.Dot) and isinstance(item.expression, exp.Star):  # The fields of a struct.
                fields.append(Field(STAR, self.value(item.this, scope)))
            else:
                fields.append(Field(self.naming.output(item), self.value(item, scope)))
                if isinstance(item, exp.Alias) and self.naming.sees_aliases:
                    _offer_alias(fields[-1], scope)
        self.uses.computed += (item.value for item in fields)
        return Relation(fields)

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        if source := node.args.get("from_"):
            self.sources.add(source.this, scope)
        for lateral in node.args.get("laterals") or ():
            self.sources.add(lateral, scope)
        self.sources.add_joins(node, scope)
        if pattern := node.args.get("match"):
            scope.row = self.sources.match_recognize(pattern, scope).fields
            scope.sources = [((pattern.alias.lower(),), Relation(scope.row)), *scope.sources]
        for window in node.args.get("windows") or ():
            scope.windows[window.name.lower()] = self.value(window, scope)
        result = self.projection(node.expressions, scope)
        self.filter(node.args.get("where"), scope)
        scope.aliases.update((item.name, item.value) for item in result.fields if item.name != STAR)
        for clause in _other_clauses(node):
            self.filter(clause, scope)
        self.uses.filters += row_keys(node, result)
        self._rank(node, result)
        for order in _orderings(node):
            scope.shared.update(scope.aliases)  # Here an output's name wins over a table's column.
            self.filter(order, scope)
        return result

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        branches = [self.query(branch, scope) for branch in _branches(node)]
        if not isinstance(node, exp.Union) or removes_duplicates(node):
            self.uses.filters += (branch.whole_row() for branch in branches)
        if not node.args.get("by_name"):
            self._note_matched_stars(node, branches)
        result = union_by_name(branches) if node.args.get("by_name") else union(branches)
        self.uses.computed += (item.value for item in result.fields)
        self.uses.paired += () if isinstance(node, exp.Union) else (item.value for item in result.fields)
        self._filter_result(node, result, scope)
        return result

    def _note_matched_stars(self, node: exp.SetOperation, branches: list[Relation]) -> None:
        """Columns are matched by place, so one that a `*` takes from only some of the branches cannot go."""
        selects = [branch.unnest() for branch in _branches(node)]
        stars = [next((item for item in select.expressions if item.is_star), None) for select in selects]
        if not any(stars):
            return
        taken = [
            {(self.naming.table(step.source[0]), step.source[1]): step for step in steps if step.source}
            for steps in (branch.whole_row().steps(stop_at=lambda step: step.nodes) for branch in branches)
        ]
        common = set.intersection(*map(set, taken))
        for star, own in zip(stars, taken, strict=True):
            if star and (values := [value for key, value in own.items() if key not in common]):
                self.uses.named.append(needed := Value(values))
                self.uses.spelled.append((star.find(exp.Star) or star, needed))

    def _filter_result(self, node: exp.Expr, result: Relation, outer: Scope) -> None:
        """The clauses that follow a set operation or parentheses, such as ORDER BY and LIMIT."""
        self._rank(node, result)
        clauses = _other_clauses(node)
        if not isinstance(node.unnest(), exp.Select):
            clauses += filter(None, [node.args.get("order")])
        if clauses:
            scope = Scope(outer.ctes, outer)
            scope.add((), result)
            self.uses.filters += (self.value(clause, scope) for clause in clauses)

    def _rank(self, query: exp.Expr, result: Relation) -> None:
        self.uses.ranked += (keys := rank_keys(query, result))
        self.uses.filters += keys

    def _named_otherwise(self, node: exp.Expr, scope: Scope) -> Value | None:
        """A column named through IDENTIFIER(), or a table that is passed to a function."""
        if isinstance(node, exp.Table | exp.TableFromRows):
            return self.sources.argument(node, scope)
        if column := self.naming.identified_column(node):
            return self._column(column, scope)
        if isinstance(node, exp.DynamicIdentifier) and not node.expressions and node.arg_key != "db":
            is_column = not isinstance(node.parent, exp.Table)
            return Value([item.value for item in scope.nearest_row], is_guess=True) if is_column else None
        return None

    def _subquery(self, node: exp.Query, scope: Scope) -> Value:
        """EXISTS takes its value from the subquery's conditions, any other subquery from its columns."""
        earlier = len(self.uses.filters)
        result = self.query(node, scope)
        return Value(self.uses.filters[earlier:]) if isinstance(node.parent, exp.Exists) else result.whole_row()

    def _column(self, node: exp.Column, scope: Scope) -> Value:
        value = self._lookup(node, scope) or Value(unresolved=node)
        self.uses.named.append(value)
        self.uses.spelled.append((node.this, value))
        return value

    def _lookup(self, node: exp.Column, scope: Scope) -> Value | None:
        parts = [self.naming.name(part) for part in node.parts]
        if len(parts) == 1 and isinstance(node.this, exp.Identifier):
            if scope.outer and scope.outer.outer and (shadowed := scope.shadowed(parts[0])):
                self.uses.named.append(shadowed)
                self.uses.filters.append(shadowed)
            value = (scope.column(parts[0], exact=True) if self.naming.is_exact else None) or scope.column(parts[0])
            if value and value is scope.aliases.get(parts[0]) and any(each.stars for _, each in scope.sources):
                self.uses.doubted.add(id(node))
            whole = scope.relation(parts)
            if whole and not (value and self._is_surely_column(node, parts[0], scope)):  # to_json(orders)
                return whole.whole_row()
            return value
        if not isinstance(node.this, exp.Identifier):  # t.* or t.$1
            qualifier = [node.table] if node.table else []
            relation = scope.relation(qualifier)
            if relation and isinstance(node.this, exp.Parameter):
                return Value(_by_number(node.this, relation))
            return relation.whole_row() if relation else None
        for cut in range(len(parts) - 1, 0, -1):  # What follows the column is a field of a struct.
            if relation := scope.relation(parts[:cut]):
                return relation.find(parts[cut])
        if parts[-1].lower() in _SEQUENCE_WORDS:
            return None
        return next((found for _, relation in scope.sources if (found := relation.known(parts[0]))), None)

    def _is_surely_column(self, node: exp.Column, name: str, scope: Scope) -> bool:
        """For a name that a table in scope bears too."""
        if name in scope.aliases or any(relation.known(name) for _, relation in scope.sources):
            return True
        return self.naming.dialect != "bigquery" and not (
            self.naming.dialect in POSTGRES_FAMILY and isinstance(node.parent, exp.Func)
        )

    def _star(self, star: exp.Star, fields: Sequence[Field], scope: Scope) -> list[Field]:
        """`* EXCLUDE a REPLACE (b + 1 AS b) RENAME c AS d`"""
        whole, name = Relation(fields), self.naming.name
        excluded = {name(column.this): column for column in star.args.get("except_") or () if column.this}
        self.uses.excluded += ((column, found) for key, column in excluded.items() if (found := whole.find(key)))
        changed = {
            name(item.args["alias"]): Field(name(item.args["alias"]), self.value(item, scope))
            for item in star.args.get("replace") or ()
            if isinstance(item, exp.Alias)
        }
        for item in star.args.get("rename") or ():
            if isinstance(item, exp.Alias):
                old = self.naming.output(item.this)
                value = changed[old].value if old in changed else whole.find(old) or Value()
                self.uses.named.append(value)
                self.uses.spelled.append((item.this.find(exp.Identifier) or item, value))
                changed[old] = Field(name(item.args["alias"]), value)
        gone = frozenset((*excluded, *changed))
        kept = [
            Field(STAR, item.value, item.hidden | gone) if item.name == STAR else changed.pop(item.name, item)
            for item in fields
            if item.name not in excluded and _is_like(item.name, star.args.get("ilike"))
        ]
        self.uses.starred += (item.value for item in kept)
        unknown = [item for item in kept if item.name == STAR]
        self.uses.has_unknown_width |= bool(unknown)
        # A changed column of an unknown table has no known place, so it stands between two stars.
        return [*kept, *changed.values(), *(unknown[-1:] if changed else ())]


def _reads_the_row(star: exp.Star) -> bool:
    """A plain COUNT(*) does not, nor does the spread `** a`, which sqlglot takes for a product."""
    return any(star.args.values()) or not isinstance(star.parent, exp.Count | exp.Mul)


def _other_clauses(node: exp.Expr) -> list[exp.Expr]:
    return [child for child in node.iter_expressions() if child.arg_key not in _READ_APART]


def _by_number(node: exp.Parameter, relation: Relation) -> list[Value]:
    """`$2` is the second column; `$name` is a variable."""
    return at_place(int(node.name[:9]), relation) if node.name.isdecimal() else []


def _orderings(node: exp.Expr) -> Iterator[exp.Expr]:
    """In `(SELECT a FROM t) ORDER BY b`, the ORDER BY is the SELECT's own."""
    if order := node.args.get("order"):
        yield order
    if isinstance(node.parent, exp.Subquery) and node.arg_key == "this":
        yield from _orderings(node.parent)


def _offer_alias(item: Field, scope: Scope) -> None:
    """Later items may use an alias, but `SELECT a + 1 AS a, a` shows that the table has its own `a`."""
    if not any(isinstance(node, exp.Column) and node.name.lower() == item.name.lower() for node in item.value.nodes):
        scope.aliases[item.name] = item.value


def _branches(node: exp.SetOperation) -> Iterator[exp.Expr]:
    """The operands of a chain of one operator, without recursion: chains run to thousands."""
    later: list[exp.Expr] = [node.expression]
    left = node.this
    while type(left) is type(node) and left.args.get("by_name") == node.args.get("by_name"):
        if left.args.get("with_"):
            break
        later.append(left.expression)
        left = left.this
    yield left
    yield from reversed(later)


def _is_like(name: str, pattern: exp.Expr | None) -> bool:
    if pattern is None or name == STAR:
        return True
    expression = re.escape(pattern.name).replace("%", ".*").replace("_", ".")
    return re.fullmatch(expression, name, re.IGNORECASE) is not None
