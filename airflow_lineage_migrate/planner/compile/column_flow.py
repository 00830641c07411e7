"""Follow values through an object's SQL: which input columns feed each column, and which cannot come out the same."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

from sqlglot import exp

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import Recipe
from airflow_lineage_migrate.planner.compile.column_uses import UseReader, carried
from airflow_lineage_migrate.planner.compile.feeds import NEW_KEYS, Feed, Followed, InputColumn
from airflow_lineage_migrate.planner.compile.key_births import births, is_made_once
from airflow_lineage_migrate.planner.compile.stamps import (
    NEW,
    ValueReader,
    Values,
    some_constant,
    the_constant,
    zones_in,
)
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.head import Head, read_head
from airflow_lineage_migrate.sql.lineage import ColumnFlow
from airflow_lineage_migrate.sql.lineage.carried import Part, Resolved
from airflow_lineage_migrate.sql.lineage.flows import flows_of
from airflow_lineage_migrate.sql.lineage.values import STAR, Value
from airflow_lineage_migrate.sql.memo import with_zeros
from airflow_lineage_migrate.sql.statement import Statement, analyse
from airflow_lineage_migrate.sql.tokens import without_leading_comments, words_in
from airflow_lineage_migrate.sql.volatility import (
    Volatility,
    adds_up,
    called_name,
    cuts_to_a_period,
    gives_a_date,
    is_hash,
    unpinned,
    volatility_of,
)

RESULT = ""  # The one "column" of a function.
_OWN = Name("", "", "OWN")
MOST_CONSTANTS = 100  # among a column's stamps. More are data.
ITS_READER = "*"  # As a maker of keys: a view generates them again for whichever statement reads it.


@dataclass
class Flows:
    """What is known of the objects compiled so far, by target name."""

    columns: dict[Name, Sequence[str]] = field(default_factory=dict)
    stored: dict[Name, Sequence[Column]] = field(default_factory=dict)  # of tables
    keys_on_read: set[tuple[Name, str]] = field(default_factory=set)  # columns of views
    followed: dict[Name, Followed] = field(default_factory=dict)
    generated_since: dict[tuple[Name, str], datetime] = field(default_factory=dict)  # columns that may have held data

    def read(self, name: Name, column: str) -> Feed:
        """An input's column. A view reads the clock each time, while a table holds an earlier reading."""
        feed = self._feed_of(name, column)
        volatile: set[Volatility] = {"time" if k == "clock" and name in self.stored else k for k in feed.volatile}
        values = Values(set(feed.values.content) or {"data"})
        if feed.is_generated:
            values.merge(feed.values)
        made = {spell(*name, column)} if (name, column) in self.keys_on_read else set()
        has_keys = feed.has_input_keys or bool(feed.values.origins - {NEW} and not made)
        return Feed({(name, column)}, volatile, set(), values, {(name, column)}, has_keys, made)

    def feeding(self, feeds: Iterable[Feed]) -> set[Name]:
        """The inputs whose values reach these feeds, and the tables behind the views among them."""
        reached: set[InputColumn] = set()
        pending = [column for feed in feeds for column in feed.inputs]
        while pending:
            if (column := pending.pop()) not in reached:
                reached.add(column)
                pending += () if column[0] in self.stored else self._feed_of(*column).inputs
        return {name for name, _ in reached}

    def _feed_of(self, name: Name, column: str) -> Feed:
        return self.followed.get(name, Followed()).feeds.get(column, Feed())

    def of_expression(self, nodes: Iterable[exp.Expr]) -> set[Volatility]:
        found: set[Volatility] = set()
        for node in nodes:
            if kind := volatility_of(node):
                found.add(kind)
            elif function := called_name(node):
                found |= self.read(function, RESULT).volatile
            elif adds_up(node):
                found.add("sum")
        return found

    def of_query(self, body: str, own: Mapping[str, Feed] | None = None, uses: Followed | None = None) -> Feed:
        """A function's body, or a column's default or expression. That may name columns of its `own` table."""
        statement = analyse(body)
        query = body if isinstance(statement.tree, exp.Query) else f"SELECT {body}\n{'FROM OWN' if own else ''}"
        follower = _Follower(self, _OWN, {_OWN: [Column(name, "") for name in own or ()]})
        follower.feeds(_OWN).update(own or {})
        feed = Feed(volatile=self.of_expression(statement.tree.walk()))
        outputs = [each for _, each in follower.outputs(analyse(f"CREATE TABLE RESULT AS {query}"))]
        for each in outputs:
            kinds = each.volatile - {"batch"}  # A function or default is worked out for each row.
            feed.add(Feed(volatile=kinds, values=each.values, inputs=each.inputs, has_input_keys=each.has_input_keys))
        if any(each.values.content != feed.values.content for each in outputs):
            feed.values = Values({"data"})  # A reader of a table function may mean any of its columns.
            follower.result.tested.update(*(each.inputs for each in outputs if each.dates_a_load))
            keys = [each.inputs for each in outputs if each.values.origins and not each.dates_a_load]
            follower.result.tested.update(*keys)
            follower.result.by_value.update(*keys)
        if uses:
            uses.tested |= follower.result.tested
            uses.by_value |= follower.result.by_value
            uses.matched |= follower.result.matched
            uses.cut |= follower.result.cut
            uses.joined |= follower.result.joined
        feed.volatile |= follower.result.deciding
        if "random" in follower.result.deciding:
            feed.values = Values({"random"})
        return feed

    def of_statement(self, sql: str, target: Name) -> list[tuple[str, Feed]]:
        """What one statement writes to each column of an object that was followed, were it run today."""
        follower = _Follower(self, target, {})
        return [(flow.column, feed) for flow, feed in follower.outputs(analyse(sql))]

    def of_default(self, column: Column) -> Feed:
        if column.identity:
            return Feed(volatile={"sequence"}, values=Values({"stamp"}, origins={NEW}))
        return self.of_query(column.default) if column.default else Feed()


def form_of(sql: str, exact: bool) -> str:
    """Statements of one form feed their columns alike. The digits of constants count only if it is `exact`."""
    return (unpinned if exact else with_zeros)(without_leading_comments(sql))


def follow(recipe: Recipe, target: Name, columns: Sequence[Column], flows: Flows, exact: bool = False) -> Followed:
    """Unless `exact`, the result only says which columns have constants, and not what they are."""
    follower = _Follower(flows, target, {target: list(columns)}, exact)
    for step in recipe.setup:
        follower.define(step.sql, read_head(step.sql))
    for step in recipe.body:
        # Other origins have labels that the SQL of two tables can share by chance.
        where = step.where if step.origin in ("history", "sql_dirs") else ""
        follower.result.written[step.where] = follower.write_unless_repeated(without_leading_comments(step.sql), where)
    feeds = follower.feeds(target, ITS_READER)
    for feed in feeds.values():
        if len(feed.values.constants) > MOST_CONSTANTS:
            feed.values.content.add("data")
        if not feed.is_generated:
            feed.values = Values(feed.values.content or ({"data"} if feed.values.constants else set()))
    return replace(follower.result, feeds=feeds)


@dataclass
class _Follower:
    flows: Flows
    target: Name
    own: dict[Name, list[Column]]  # the object and its work tables
    exact: bool = True
    result: Followed = field(default_factory=Followed)
    _feeds: dict[Name, dict[str, Feed]] = field(default_factory=dict)
    _views: dict[Name, Statement] = field(default_factory=dict)
    _lasting: set[Name] = field(default_factory=set)  # work tables that are not temporary: lineage ends at them
    _settled: dict[tuple[str, bool], set[str]] = field(default_factory=dict)  # statements that add nothing any more

    def feeds(self, name: Name, reader: str = "") -> dict[str, Feed]:
        if name in self._views:  # A view shows what its tables hold by now.
            return {flow.column: feed for flow, feed in self.outputs(self._views[name], reader)}
        return self._feeds.setdefault(name, {})

    def define(self, sql: str, head: Head) -> None:
        name = Name(*head.names[0])
        if head.verb == "create" and not head.temporary:
            self._lasting.add(name)
        if head.verb == "columns":
            for old, new in head.changes:
                if new and new.name == old:  # Widened: it keeps its default.
                    continue
                place = next((i for i, c in enumerate(self.own[name]) if c.name == old), len(self.own[name]))
                self.own[name][place : place + 1] = [new] if new else []
        elif head.form == "columns":
            self.own[name] = read_definition(sql).columns
        elif head.form == "like":
            model = next(Name(*r.parts) for r in analyse(sql).references if r.role == "read")
            known = self.own.get(model) or self.flows.stored.get(model)
            self.own[name] = list(known or (Column(c, "") for c in self.flows.columns.get(model, ())))
        else:
            statement = analyse(sql)
            flows = flows_of(self._resolve(statement).analysis)
            self.own[name] = [Column(flow.column, "") for flow in flows]
            if head.kind == "VIEW" or "DYNAMIC" in sql[: sql.index(name.sql)].upper():
                self._views[name] = statement

    def write_unless_repeated(self, sql: str, where: str) -> set[str]:
        """A daily load runs thousands of times. Once a run adds nothing, nor will the next, until others have."""
        form = form_of(sql, self.exact), bool(where)
        if form in self._settled:
            return self._settled[form]
        before, written = self._size(), self.write(analyse(sql), where)
        self._settled = self._settled | {form: written} if self._size() == before else {}
        return written

    def _size(self) -> int:
        """Feeds only grow."""
        return sum(1 + feed.size for table in self._feeds.values() for feed in table.values())

    def _store(self, table: Name, column: str, feed: Feed) -> None:
        if table == self.target and NEW in feed.values.origins:
            feed.values.origins = feed.values.origins - {NEW} | {(table, column)}
        elif table != self.target and NEW in feed.values.origins and not feed.births:
            feed.births = {spell(*table, column)}
        stored = self.feeds(table).setdefault(column, Feed())
        stored.add(feed)
        if feed.is_stamp and any(it.name == column and it.type.upper() == "DATE" for it in self.own.get(table, ())):
            stored.volatile.add("day")

    def write(self, statement: Statement, where: str) -> set[str]:
        """Returns the columns that it writes, by itself or through their defaults."""
        resolved = self._resolve(statement)
        written = [(_name(flow.table), flow, feed) for flow, feed in self._outputs(resolved, where)]
        columns = {flow.column for _, flow, _ in written}
        for table, flow, feed in written:
            self._store(table, flow.column, feed)
            # BY NAME, an input whose columns are not known may fill any of them.
            for each in self.own.get(table, ()) if flow.column == STAR else ():
                self._store(table, each.name, Feed(values=Values({"data"})))
        inserts = statement.tree.find(exp.Insert) is not None
        for table in {table for table, _, _ in written}:
            defaults = {flow.column: _asks_for_default(flow) for name, flow, _ in written if name == table}
            for column in self.own.get(table, ()):
                if defaults.get(column.name, inserts):
                    feed = self.flows.of_default(column)
                    feed.key_makers = {where} if where and feed.volatile & NEW_KEYS and table != self.target else set()
                    self._store(table, column.name, feed)
                    columns.update([column.name] if column.default or column.identity else ())
        self._note_uses(resolved, [(flow, feed) for _, flow, feed in written])
        return columns

    def outputs(self, statement: Statement, where: str = "") -> list[tuple[ColumnFlow, Feed]]:
        resolved = self._resolve(statement)
        self._note_uses(resolved, found := self._outputs(resolved, where))
        return found

    def _outputs(self, resolved: Resolved, where: str) -> list[tuple[ColumnFlow, Feed]]:
        self._note_filters(resolved)
        return [(flow, self._feed(resolved, flow, where)) for flow in flows_of(resolved.analysis)]

    def _note_uses(self, resolved: Resolved, outputs: list[tuple[ColumnFlow, Feed]]) -> None:
        @cache
        def column(name: Name, column: str) -> Feed:
            feed = self._read(name, column)
            return replace(feed, inputs={(name, column)}) if name == self.target else feed

        def read(leaf: Part) -> Feed | None:
            if leaf.node:
                return column(function, RESULT) if (function := called_name(leaf.node)) else None
            return column(_name(leaf.value.source[0]), leaf.value.source[1]) if leaf.value.source else None

        data, generated = (
            [flow.value for flow, feed in outputs if feed.is_generated == kind] for kind in (False, True)
        )
        UseReader(self.result, resolved, read).note(data, generated)

    def _note_filters(self, resolved: Resolved) -> None:
        """A filter on a table's stamps or random keys is no sign of anything: the rows are whatever they were."""
        deciding, uses = self.result.deciding, resolved.analysis.uses
        for step in Value(uses.filters).steps():
            deciding |= self.flows.of_expression(step.nodes)
            if not step.source:
                continue
            feed = self._read(name := _name(step.source[0]), step.source[1])
            if feed.is_drawn and name != self.target:
                self.result.tested |= feed.inputs
                self.result.by_value |= feed.inputs
            if name == self.target or name not in self.flows.stored:
                deciding |= feed.volatile & {"clock"}
        for name in map(_name, uses.tables):
            if name in self._views and name != self.target:
                self.feeds(name)
            elif name in self.flows.followed and name not in self.flows.stored:
                deciding |= self.flows.followed[name].deciding

    def _resolve(self, statement: Statement) -> Resolved:
        return Resolved.of(statement.tree, self._columns_of, self._virtual_of)

    def _columns_of(self, table: exp.Table) -> Sequence[str] | None:
        name = _name(table)
        return [column.name for column in self.own.get(name, ())] or self.flows.columns.get(name) or None

    def _virtual_of(self, table: exp.Table) -> set[str]:
        return {column.name for column in self.own.get(_name(table), ()) if column.expression}

    def _read(self, name: Name, column: str, where: str = "") -> Feed:
        if name not in self.own:
            return self.flows.read(name, column)
        inner = self.feeds(name, where).get(column, Feed())
        if virtual := next((each.expression for each in self.own[name] if each.name == column), None):
            named = {each.name for each in self.own[name]} & words_in(virtual) - {column}
            inner = self.flows.of_query(virtual, {each: self._read(name, each) for each in sorted(named)})
        return replace(inner, sources=set()) if name in self._lasting else inner

    def _feed(self, resolved: Resolved, flow: ColumnFlow, where: str) -> Feed:
        feed = Feed(volatile=self.flows.of_expression(flow.expressions))
        feed.volatile.update(["batch"] if feed.volatile and is_made_once(flow) else ())
        if where and self._makes_keys(flow, feed.volatile):
            feed.key_makers.add(where)
        read = {(_name(table), column): self._read(_name(table), column, where) for table, column in flow.sources}
        for inner in read.values():
            feed.add(inner)
        leaves = resolved.carried(Part(flow.value), carried) if feed.has_input_keys else ()
        sources = (leaf.value.source for leaf in leaves if leaf.node is None and leaf.value.source)
        feed.has_input_keys = any(read[_name(table), column].has_input_keys for table, column in sources)
        for called in (self.flows.read(name, RESULT) for name in filter(None, map(called_name, flow.expressions))):
            feed.add(Feed(inputs=called.inputs, has_input_keys=called.has_input_keys and called.is_generated))
        feed.births.update(births(flow) if feed.volatile & NEW_KEYS else ())

        def known(part: Part) -> Values:
            if part.node is None and (source := part.value.source):
                return read[_name(source[0]), source[1]].values
            function = called_name(part.node) if part.node else None
            return self.flows.read(function, RESULT).values if function else Values({"data"})

        constant = the_constant if self.exact else some_constant
        feed.values = ValueReader(resolved, known, "random" in feed.volatile, constant).read(Part(flow.value))
        if not resolved.analysis.uses.doubted.isdisjoint(map(id, flow.expressions)):
            feed.values.content.add("data")  # An input's column wins over an alias of its name.
        if feed.is_stamp and any(gives_a_date(each) or cuts_to_a_period(each) for each in flow.expressions):
            feed.volatile.add("day")
        feed.values.forms.update(zones_in(flow.expressions) if feed.is_stamp else ())
        return feed

    def _makes_keys(self, flow: ColumnFlow, kinds: Set[Volatility]) -> bool:
        if any((_name(table), column) in self.flows.keys_on_read for table, column in flow.sources):
            return True
        # What one INTO clause generates goes to its table alone.
        common = [node for node in flow.expressions if kinds and not node.find_ancestor(exp.ConditionalInsert)]
        made = self.flows.of_expression(common)
        return bool(made & NEW_KEYS) or (bool(made & {"clock", "time"}) and any(map(is_hash, common)))


def _name(table: exp.Table) -> Name:
    return Name(*(["", "", ""] + [part.name for part in table.parts])[-3:])


def _asks_for_default(flow: ColumnFlow) -> bool:
    return any(isinstance(node, exp.Var | exp.Column) and node.name.upper() == "DEFAULT" for node in flow.expressions)
