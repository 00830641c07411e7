"""Bring what a FROM clause names into scope: tables, subqueries, table functions, joins and pivots."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import cycle

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.resolver import Resolver
from airflow_lineage_migrate.sql.lineage.scope import Scope
from airflow_lineage_migrate.sql.lineage.values import STAR, Field, Relation, Value

_FLATTEN_COLUMNS = ("seq", "key", "path", "index", "value", "this")
_NAMES_AND_JOINS = frozenset({"this", "db", "catalog", "alias", "joins", "pivots", "laterals", "hints", "indexed"})


class SourceReader:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.naming, self.uses = resolver, resolver.naming, resolver.uses

    def add(self, node: exp.Expr, scope: Scope) -> None:
        start = len(scope.row)
        if isinstance(node, exp.Subquery) and not node.alias and _is_join_group(node):
            self.add(node.this, scope)
        else:
            name, relation = self._read(node, scope)
            relation = relation.renamed(self.naming.alias_columns(node))
            name = (self.naming.alias(node),) if node.alias else name
            for pivot in node.args.get("pivots") or ():
                relation = self._pivot(pivot, name, relation, scope).renamed(self.naming.alias_columns(pivot))
                name = (pivot.alias,) if pivot.alias else name
            scope.add(name, relation)
            for clause in node.iter_expressions() if isinstance(node, exp.Table) else ():
                if clause.arg_key not in _NAMES_AND_JOINS and clause.find(exp.Query):  # AT(TIMESTAMP => (SELECT …))
                    self.resolver.filter(clause, scope)
        self.add_joins(node, scope, start)

    def add_joins(self, node: exp.Expr, scope: Scope, start: int = 0) -> None:
        """`start` is the place in the row at which the first join's left side begins."""
        for join in node.args.get("joins") or ():
            before = len(scope.row)
            if is_comma(join) and self.naming.dialect != "snowflake":  # It binds less tightly than JOIN.
                start = before
            self.add(join.this, scope)
            if matches_by_name(join):
                self._share_columns(join, scope, start, before)
            elif join.kind in ("SEMI", "ANTI"):
                del scope.row[before:]
            self.resolver.filter(join.args.get("on"), scope)
            self.resolver.filter(join.args.get("match_condition"), scope)
            for pivot in join.args.get("pivots") or ():  # After the condition, it pivots the joined rows.
                rows = self._pivot(pivot, (), Relation(scope.row[start:]), scope)
                scope.row[start:] = rows.renamed(self.naming.alias_columns(pivot)).fields
                scope.sources.insert(0, ((pivot.alias,), Relation(scope.row[start:])))

    def stored(self, table: exp.Table) -> Relation:
        """A real table's columns."""
        names = self.resolver.columns_of(table) or (STAR,)
        return Relation(Field(name, Value(source=(table, name))) for name in names)

    def argument(self, node: exp.Table | exp.TableFromRows, scope: Scope) -> Value | None:
        """The whole row of a table that stands inside an expression, as in `f(TABLE(orders))`."""
        if isinstance(node.this, exp.Column):
            node = _table_named([self.naming.name(part) for part in node.this.parts])
        is_named = self.naming.table(node) if isinstance(node, exp.Table) else node.this.is_string
        return self._read(node, scope)[1].whole_row() if is_named else None

    def _read(self, node: exp.Expr, scope: Scope) -> tuple[tuple[str, ...], Relation]:
        if isinstance(node, exp.TableFromRows) and node.this.is_string:  # TABLE('db.s.t')
            node = _table_named(self.naming.dotted(node.this.name))
        if isinstance(node, exp.Table) and (name := self.naming.table(node)):
            if len(name) == 1 and self.naming.key(name[0]) in scope.ctes:
                return name, scope.ctes[self.naming.key(name[0])]
            if self.naming.is_dual(name):
                return name, Relation([Field(self.naming.word("dummy"), Value())])
            self.uses.tables.append(node)
            return name, self.stored(node)
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            return (node.this.alias,), self.resolver.query(node.this, scope)
        if isinstance(node, exp.Query):  # Without LATERAL it cannot see its neighbours.
            return (), self.resolver.query(node, Scope(scope.ctes, scope.outer))
        if isinstance(node, exp.Values):
            return (), self.resolver.query(node, scope)
        if isinstance(node, exp.MatchRecognize):
            inner = Scope(scope.ctes, scope.outer)
            self.add(node.this, inner)
            return inner.sources[0][0], self.match_recognize(node, inner)
        if isinstance(node, exp.Pivot) and node.this:  # DuckDB's PIVOT t ON a USING sum(b)
            name, relation = self._read(node.this, scope)
            return (), self._pivot_statement(node, name, relation, scope)
        return (), self._function(node, scope)

    def _function(self, node: exp.Expr, scope: Scope) -> Relation:
        """Every column of a table function comes from all of its arguments, and so does the number of rows."""
        calls = node.expressions if isinstance(node, exp.Unnest) else [node.this or node]
        values = [self.resolver.value(call, scope) for call in calls if isinstance(call, exp.Expr)]
        names = self.naming.alias_columns(node)
        every = Value(values)
        self.uses.filters.append(every)
        if isinstance(offset := node.args.get("offset"), exp.Identifier):
            names.append(self.naming.name(offset))
        if not names and isinstance(node.this, exp.Explode) and self.naming.dialect == "snowflake":
            names = [self.naming.word(name) for name in _FLATTEN_COLUMNS]
        if len(names) == len(values):
            return Relation(map(Field, names, values))
        if names:
            return Relation(Field(name, every) for name in names)
        if isinstance(node, exp.Unnest) and node.alias:
            return Relation([Field(self.naming.word(node.alias), every)])
        return Relation([Field(STAR, every)])

    def _share_columns(self, join: exp.Join, scope: Scope, start: int, before: int) -> None:
        """USING and NATURAL make one column out of two, and put it first."""
        left, right = Relation(scope.row[start:before]), Relation(scope.row[before:])
        names = [self.naming.name(name) for name in join.args.get("using") or ()] or [
            item.name for item in left.fields if item.name != STAR and right.known(item.name)
        ]
        for name in names:
            scope.shared[name] = Value([value for side in (left, right) if (value := side.find(name))])
            self.uses.named.append(scope.shared[name])
            self.uses.filters.append(scope.shared[name])
            self.uses.paired.append(scope.shared[name])
        self.uses.spelled += ((node, scope.shared[self.naming.name(node)]) for node in join.args.get("using") or ())
        shared = [Field(name, scope.shared[name]) for name in names]
        others = [item for side in (left, right) for item in _without_first(side.fields, names)]
        scope.row = [*scope.row[:start], *shared, *others]

    def _pivot(self, pivot: exp.Pivot, name: tuple[str, ...], relation: Relation, outer: Scope) -> Relation:
        scope = Scope(outer.ctes, outer.outer)
        scope.add(name, relation)
        choices = [choice for choice in pivot.args.get("fields") or () if isinstance(choice, exp.In)]
        if pivot.args.get("unpivot"):
            used = [column for choice in choices for column in choice.expressions]
            made = [item for choice in choices for item in self._unpivoted(pivot, choice, scope)]
            kept = self._without(relation, used)
            if not pivot.args.get("include_nulls"):  # Otherwise a NULL leaves its row out.
                self.uses.filters += (item.value for item in made)
        else:
            made = self._pivoted(pivot, choices, scope)
            kept = self._without(relation, [*pivot.expressions, *(choice.this for choice in choices)])
            self.uses.filters += (item.value for item in kept)  # It groups by them.
        return Relation([*kept, *made])

    def _unpivoted(self, pivot: exp.Pivot, choice: exp.In, scope: Scope) -> list[Field]:
        """In `(lo, hi) FOR m IN ((a, b), (c, d))`, `lo` comes from `a` and `c`."""
        names = [self.naming.name(part) for item in pivot.expressions for part in item.find_all(exp.Identifier)]
        groups = [item.this if isinstance(item, exp.PivotAlias) else item for item in choice.expressions]
        members = [group.expressions if isinstance(group, exp.Tuple) else [group] for group in groups]
        rows = [[self.resolver.value(member, scope) for member in group] for group in members]
        every = Value([value for row in rows for value in row])
        is_paired = all(len(row) == len(names) for row in rows)
        label = Value(every.inputs, is_label=True)
        return [Field(self.naming.name(part), label) for part in choice.this.find_all(exp.Identifier)] + [
            Field(name, Value([row[place] for row in rows]) if is_paired else every) for place, name in enumerate(names)
        ]

    def _pivoted(self, pivot: exp.Pivot, choices: list[exp.In], scope: Scope) -> list[Field]:
        """One column for each listed value and aggregate. Where a query lists the values, the names are not known."""
        keys = [self.resolver.value(choice.this, scope) for choice in choices]
        if isinstance(default := pivot.args.get("default_on_null"), exp.Expr):
            keys.append(self.resolver.value(default, scope))
        lists = [item for choice in choices for item in choice.iter_expressions() if item is not choice.this]
        dynamic = [item for item in lists if isinstance(item, exp.Query | exp.PivotAny)]
        for item in dynamic:
            self.resolver.filter(item, scope)
        values = [Value([self.resolver.value(item, scope), *keys]) for item in pivot.expressions]
        names = [self.naming.name(column) for column in pivot.args.get("columns") or ()]
        if dynamic or not (names and values):
            return [Field(STAR, Value([*values, *keys]))]
        if len(names) != len(values) * math.prod(len(choice.expressions) for choice in choices):
            values = [Value(values)]
        return list(map(Field, names, cycle(values)))

    def _pivot_statement(self, pivot: exp.Pivot, name: tuple[str, ...], relation: Relation, outer: Scope) -> Relation:
        scope = Scope(outer.ctes, outer.outer)
        scope.add(name, relation)
        used = [*pivot.expressions, *(pivot.args.get("using") or ())]
        group = pivot.args.get("group")
        kept = self.resolver.projection(group.expressions, scope).fields if group else self._without(relation, used)
        self.uses.filters += () if pivot.args.get("unpivot") else (item.value for item in kept)
        return Relation([*kept, Field(STAR, Value([self.resolver.value(item, scope) for item in used]))])

    def _without(self, relation: Relation, used: Iterable[exp.Expr]) -> list[Field]:
        gone = frozenset(self.naming.name(column) for item in used for column in item.find_all(exp.Column))
        return [Field(item.name, item.value, item.hidden | gone) for item in relation.fields if item.name not in gone]

    def match_recognize(self, node: exp.MatchRecognize, source: Scope) -> Relation:
        """`source` holds the rows that are matched."""
        scope = Scope(source.ctes, source.outer, list(source.sources), source.row)
        row = Relation(scope.row)
        for definition in node.args.get("define") or ():  # A pattern's symbol qualifies the input's columns.
            scope.sources.append(((definition.alias.lower(),), row))
        for condition in (node.args.get("order"), *(node.args.get("define") or ())):
            self.resolver.filter(condition, scope)
        keys = self.resolver.projection(node.args.get("partition_by") or (), scope)
        self.uses.filters.append(keys.whole_row())
        measures = self.resolver.projection([item.this for item in node.args.get("measures") or ()], scope)
        every_row = node.text("rows").upper().startswith("ALL")
        return Relation([*(row if every_row else keys).fields, *measures.fields])


def is_comma(join: exp.Join) -> bool:
    return not any(value for key, value in join.args.items() if key != "this")


def matches_by_name(join: exp.Join) -> bool:
    return bool(join.args.get("using")) or join.method == "NATURAL"


def _without_first(fields: Sequence[Field], names: Sequence[str]) -> list[Field]:
    """Snowflake lets a side of USING have a name twice, and matches only the first."""
    spelled = [item.name for item in fields]
    matched = {spelled.index(name) for name in names if name in spelled}
    return [item for place, item in enumerate(fields) if place not in matched]


def _table_named(name: Sequence[str]) -> exp.Table:
    parts = [exp.to_identifier(part, quoted=True) for part in name]
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))


def _is_join_group(node: exp.Subquery) -> bool:
    """`(a JOIN b ON …)` only groups: its tables stay visible."""
    inner = node.this
    return isinstance(inner, exp.Table) or (
        isinstance(inner, exp.Subquery) and bool(inner.alias or inner.args.get("joins") or _is_join_group(inner))
    )
