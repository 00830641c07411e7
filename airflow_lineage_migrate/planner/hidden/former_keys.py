"""A filter carries along foreign keys. What it hid stays hidden when a job drops the key, or either table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cache

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan
from airflow_lineage_migrate.planner.discover.catalog import candidates
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran, Taken
from airflow_lineage_migrate.sql.references import referenced_tables

Followed = Mapping[Name, Set[Name]]  # for each table, those whose `where` reached it in an earlier plan
_Table = tuple[Name, ...]  # all its names, so that the many lives of a table that is replaced each night count once


def followed_before(previous: Plan | None, notes: Iterable[Iterable[Taken]]) -> Followed:
    """The notes also know the tables above the plan."""
    followed: dict[Name, set[Name]] = defaultdict(set)
    for name, planned in previous.objects.items() if previous else ():
        followed[name].update(planned.follows)
    for taken in (taken for noted in notes for taken in noted):
        if taken.cause == "where" and taken.through:
            followed[taken.table].add(taken.through)
    return dict(followed)


class FormerKeys:
    """A table has the keys of today, and those that the history or an earlier plan shows under its name."""

    def __init__(self, reader: Reader, resolver: Resolver, replayed: Set[Name], before: Followed) -> None:
        self._reader, self._resolver, self._replayed, self._before = reader, resolver, replayed, before
        self._where = cache(lambda name: resolver.config.settings_for(name).where)
        self._is_replaced = cache(resolver.config.replaces_filter)
        self._declared = cache(self._declared_under)
        self._lost = cache(self._lost_by)
        self._keys: dict[Relation, set[_Table]] = {}

    def filters(self, name: Name) -> set[Name]:
        """The tables whose own `where` reaches a table of that name, or once did."""
        above = _above({tuple(life.names) for life in self._lives(name)}, self._parents)
        return {each for table in above for each in self._filtered(table)}

    def lost(self, table: Relation) -> set[Name]:
        """The tables whose own `where` once reached it, and to which no key of today's leads."""
        return self._lost(tuple(table.names))

    def is_replayed(self, table: Relation) -> bool:
        return self._reader.timeline.live_name(table) in self._replayed

    def tables_above(self, tables: Iterable[Relation]) -> set[Relation]:
        """Those whose definitions and history can show further keys."""
        above = _above({tuple(table.names) for table in tables}, self._parents)
        return {life for table in above for life in self._lives(table[-1])}

    def _lost_by(self, table: _Table) -> set[Name]:
        if table[-1] in self._resolver.config.filtered_by_name:
            return set()
        ever = {name for each in _above([table], self._parents) for name in self._filtered(each)}
        ever = {name for name in ever if not self._is_replaced(table[-1], name)}
        return ever - {each[-1] for each in _above([(name,) for name in table], self._parents_today)}

    def _filtered(self, table: _Table) -> list[Name]:
        names = [name for name in table if name == table[-1] or not self._is_replaced(table[-1], name)]
        return [name for name in names if (self._where(name) or "TRUE").upper() != "TRUE"]

    def _parents(self, table: _Table) -> set[_Table]:
        """A `where` under its full name is the user's answer to a lost key."""
        if table[-1] in self._resolver.config.filtered_by_name:
            return self._parents_today(table)
        remembered = {(parent,) for name in table for parent in self._before.get(name, ())}
        return self._parents_today(table) | self._declared(table[-1]) | remembered

    def _parents_today(self, table: _Table) -> set[_Table]:
        name, facts = table[-1], self._reader.facts.get(table[-1])
        definitions = facts.definitions if facts and name not in self._replayed else ()
        parents = (self._resolver.relation(key.parent, name[:2]) for each in definitions for key in each.foreign_keys)
        return {tuple(self._reader.timeline.current(parent).names) for parent in parents}

    def _declared_under(self, name: Name) -> set[_Table]:
        """A replayed table follows no key, and neither did the earlier ones that its job built."""
        lives = self._lives(name)
        if name in self._replayed:
            lives = [life for life in lives if not self.is_replayed(life) and self._was_loaded(life)]
        return {parent for life in lives for parent in self._keys_of(life)}

    def _was_loaded(self, table: Relation) -> bool:
        return not any(self._reader.of_statement(ran).tables for ran in table.events if ran.writes_rows)

    def _keys_of(self, table: Relation) -> set[_Table]:
        """LIKE and CLONE bring the model's keys."""
        for each, model in self._reader.models(table, until=self._keys):
            self._keys[each] = self._own_keys(each) | self._keys.get(model, self._own_keys(model))
            if facts := self._reader.today(model):
                self._keys[each] |= self._parents_today((facts.name,))
        if table not in self._keys:
            self._keys[table] = self._own_keys(table)
        return self._keys[table]

    def _own_keys(self, table: Relation) -> set[_Table]:
        statements = (*filter(None, [table.creation]), *table.key_ddl)
        return {tuple(parent.names) for ran in statements for parent in self._referenced(ran, table)}

    def _referenced(self, ran: Ran, table: Relation) -> Iterator[Relation]:
        """A short name may mean a table beside the child, or one in the session's schema."""
        head = ran.text[: ran.head.body] if ran.head.form == "query" else ran.text
        schemas = {(ran.record.database, ran.record.schema), *(name[:2] for name in table.names)}
        for parts in referenced_tables(head):
            for name in {candidates(parts, *schema)[0] for schema in schemas}:
                parent = self._reader.timeline.resolve(tuple(name), ran)[1]
                if parent.events or parent.moves or name in self._resolver.catalog.relations:
                    yield parent

    def _lives(self, name: Name) -> list[Relation]:
        timeline = self._reader.timeline
        return list(dict.fromkeys([timeline.current(name), *timeline.ever_named(name)]))


def _above(tables: Iterable[_Table], parents: Callable[[_Table], set[_Table]]) -> set[_Table]:
    above: set[_Table] = set()
    pending = list(tables)
    while pending:
        fresh = parents(pending.pop()) - above
        above |= fresh
        pending += fresh
    return above
