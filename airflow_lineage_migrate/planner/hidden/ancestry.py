"""Walk back from the plan's objects to every statement and object that their rows can have come from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import networkx as nx

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.catalog import VIEW_KINDS
from airflow_lineage_migrate.planner.discover.source_object import SeenEdge
from airflow_lineage_migrate.planner.hidden.blind_writes import BlindWrites
from airflow_lineage_migrate.planner.hidden.column_names import namers, values_as_names
from airflow_lineage_migrate.planner.hidden.commits import Commits, overlaps
from airflow_lineage_migrate.planner.hidden.procedures import Call
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reads import Reads, Sql
from airflow_lineage_migrate.planner.history.past_columns import shaping
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran

_EARLIER_LIVES = 7  # for a job that replaces or swaps its staging table, and has nights without a batch
Node = Relation | Name  # a name stands for a function
_Visit = tuple[Node, Ran | None, bool]  # what was read, by which statement, and whether its past counts too


@dataclass
class Ancestry:
    """Unlike a slice, it does not stop at an input: it goes on to what that input held when it was read."""

    reader: Reader
    instant: datetime | None = None  # the plan's
    events: dict[Ran, set[Relation]] = field(default_factory=lambda: defaultdict(set))  # with what each changed
    reads: dict[Node, set[Node]] = field(default_factory=dict)
    first_read: dict[Node, Ran] = field(default_factory=dict)
    unexplained: dict[Relation, list[SeenEdge]] = field(default_factory=dict)  # edges that no known SQL made
    unloaded: dict[Relation, Sequence[Name]] = field(default_factory=dict)  # by the table loaded from their stage
    stages: set[Name] = field(default_factory=set)  # those that were read
    models: set[Relation] = field(default_factory=set)  # not read, but their policies, rules or keys count for others
    namers: dict[Name, list[Relation]] = field(default_factory=dict)  # what a table's columns may be named by
    emptied: dict[Name, list[Relation]] = field(default_factory=dict)  # each empty table, and its last lives
    _modelled: set[Relation] = field(default_factory=set)
    _visited: set[_Visit] = field(default_factory=set)
    _whole: set[Relation] = field(default_factory=set)
    _checked: set[Relation] = field(default_factory=set)
    _calls: set[Call] = field(default_factory=set)
    _queries: list[tuple[Sql, Ran]] = field(default_factory=list)  # of calls, still to be followed

    def __post_init__(self) -> None:
        self.commits, self.blind_writes = Commits(self.reader.timeline, self.instant), BlindWrites(self.reader)

    @property
    def relations(self) -> list[Relation]:
        return [node for node in self.reads if isinstance(node, Relation)]

    @cached_property
    def _readers(self) -> nx.DiGraph[Node]:
        return nx.DiGraph([(read, reader) for reader, reads in self.reads.items() for read in reads])

    def fed_by(self, names: Iterable[Name]) -> Iterator[tuple[Name, Name]]:
        """Each table that was built from one of these, with that one. For use after the last walk."""
        graph = self._readers
        for name in names:
            lives = (node for node in graph if isinstance(node, Relation) and name in node.names)
            below = set[Node]().union(*(nx.descendants(graph, life) for life in lives))
            fed = {node.names[-1] for node in below if isinstance(node, Relation)} - {name}
            yield from ((each, name) for each in fed)

    def walk(self, roots: Iterable[Node], past: bool = False) -> None:
        self._walk([(root, None, past) for root in roots])

    def _walk(self, pending: list[_Visit]) -> None:
        while pending or self._queries:
            while pending or self._queries:
                if self._queries:  # Lineage has no edge for what they read, so that is no table's input.
                    sql, moment = self._queries.pop()
                    pending += self._visits(self.reader.of(sql, moment), moment, True)
                elif (visit := pending.pop()) not in self._visited:
                    self._visited.add(visit)
                    pending += self._visit(*visit)
            for relation in [each for each in self.relations if each not in self._checked]:
                self._checked.add(relation)
                if (facts := self.reader.today(relation)) and facts.unloaded:
                    self.unloaded[relation] = facts.unloaded
                    pending += ((life, None, True) for name in facts.unloaded for life in self.lives(name))
                if edges := self._unexplained(relation):
                    self.unexplained[relation] = edges
                    sources = (life for seen in edges if not seen.masked for life in self.lives(seen.edge.source))
                    pending += self._note(relation, [(life, None, True) for life in sources])

    def include_creations(self, tables: Iterable[Relation]) -> None:
        """A work table's creation is published, even if no row of it was left when the table was read."""
        for table in tables:
            if (ran := table.creation) and table.is_view and table not in self.reads:
                self.events[ran].add(table)
                self._walk([(table, ran, False)])
            elif ran and ran.writes_rows and table not in self.events[ran]:
                self.reads.setdefault(table, set())
                self.events[ran].add(table)
                self._walk(self._visits(self.reader.of_statement(ran), ran, False))

    def include_write(self, ran: Ran, table: Relation) -> None:
        """With the table's whole life, which shows what its columns held and what they came to be called."""
        self.walk([table], past=True)
        if table not in self.events[ran]:
            self.events[ran].add(table)
            self._walk(self._visits(self.reader.of_statement(ran), ran, False))

    def include_namers(self, names: Collection[Name]) -> None:
        """A table keeps the names that a PIVOT gave its columns, also when it is emptied or copied without rows."""
        values = values_as_names(self.reader) if names else set()
        for name in names:
            self.namers[name] = namers(self.reader, name, values)
            for table in self.namers[name]:
                self.reads.setdefault(table, set())
            self.include_creations(self.namers[name])

    def include_past(self, tables: Iterable[Name]) -> None:
        """An empty staging table shows only by its past what its columns are for."""
        for name in tables:
            today, *earlier = self.lives(name)
            self.emptied[name] = [today, *earlier[-_EARLIER_LIVES:]]
            self.walk(self.emptied[name], past=True)

    def named(self, name: Name) -> Node:
        catalog = self.reader.timeline.catalog
        return name if name not in catalog.relations and catalog.get(name) else self.reader.timeline.current(name)

    def lives(self, name: Name) -> list[Relation]:
        timeline = self.reader.timeline
        return list(
            dict.fromkeys([timeline.current(name), *(each for each in timeline.ever_named(name) if each.events)])
        )

    def stand_ins(self, relation: Relation, moment: Ran | None) -> Iterator[Relation]:
        """Other tables of the same name, which the reader may have seen instead."""
        name, creation, timeline = relation.names[-1], relation.creation, self.reader.timeline
        if relation.temporary or relation.is_variable:
            yield from timeline.shadowed(relation, moment) if moment and relation.temporary else ()
            return
        stayed = (each for one in relation.names if not creation for each in timeline.unmoved.get(one, ()))
        yield from (each for each in stayed if each is not relation)
        today = timeline.current(name)
        if today is not relation and name in timeline.catalog.relations and not (creation and relation.dropped):
            yield today  # The history lacks the creation of one of the two.
        arrivals = [ran for ran in (creation, *relation.moves) if ran and moment and overlaps(ran, moment)]
        earlier = {timeline.resolve(each, ran)[1] for ran in arrivals for each in relation.names}
        yield from (each for each in earlier if each is not relation and each.events)

    def originals(self, relation: Relation) -> list[Relation]:
        """What a table or view was cloned from with its schema, where nothing else tells what it held."""
        name, timeline, creation = relation.names[0], self.reader.timeline, relation.creation
        origins = timeline.containers.cloned_from(name)
        # At an earlier time, the name may have meant another table.
        may_be_cloned = not creation or creation.head.form == "clone" or creation.head.if_missing
        is_restored = timeline.containers.restored & {name[:1], name[:2]} and may_be_cloned
        if not origins or ((creation or self.reader.today(relation)) and not is_restored):
            return []
        return [life for origin in origins for life in self.lives(origin)]

    def _visit(self, node: Node, moment: Ran | None, past: bool) -> list[_Visit]:
        self.reads.setdefault(node, set())
        if moment and moment.position < self.first_read.setdefault(node, moment).position:
            self.first_read[node] = moment
        reader = self.reader
        if not isinstance(node, Relation):
            for reads in reader.put_into(node).values():
                self._note_side_ways(reads)
            bodies = reader.functions.bodies(node, moment, past)
            return self._note(node, [v for sql in bodies for v in self._visits(reader.of(sql, moment), moment, past)])
        visits = [v for sql in reader.bodies(node, moment) for v in self._visits(reader.of(sql, moment), moment, past)]
        for table, model in () if reader.is_intact(node) else reader.models(node, until=self._modelled):
            self._modelled.add(table)
            self.models.add(model)
        for _, sql in reader.defaults(node, moment):
            visits += self._visits(reader.of(sql, moment), moment, True)
        reader.unclear.update(self.blind_writes.within(node, moment))
        for ran in self.blind_writes.into(node, moment):
            reads = reader.named_in(ran)
            self._note_side_ways(reads)
            visits += ((*seen, True) for seen in (*reader.as_seen(reads, ran), *reads.unloaded))
        visits += ((other, None, True) for other in (*self.stand_ins(node, moment), *self.originals(node)))
        for ran in shaping(node):
            self._note_side_ways(reader.of_calls(ran))
        if not reader.is_defined(node):
            visits += self._statements(node, moment, past)
            visits += self._visits(reader.of_pipes(node, moment), moment, past)
        return self._note(node, visits)

    def _statements(self, table: Relation, moment: Ran | None, past: bool) -> Iterator[_Visit]:
        """Back to when the table was last empty, as the reader saw it."""
        if table in self._whole:
            return
        if past:
            self._whole.add(table)
        for ran in reversed(self.commits.changes(table)):
            if moment and not past and ran.position >= moment.position:
                continue
            is_hidden_from_reader = past or (moment is not None and overlaps(ran, moment))
            if table in self.events[ran] and not is_hidden_from_reader:
                return
            if table not in self.events[ran]:
                self.events[ran].add(table)
                yield from self._visits(self.reader.of_statement(ran), ran, False) if ran.writes_rows else ()
                for _, sql in self.reader.defaults(table, ran):
                    yield from self._visits(self.reader.of(sql, ran), ran, True)
            if not is_hidden_from_reader and self.commits.empties(ran, table):
                return

    def _visits(self, reads: Reads, moment: Ran | None, past: bool) -> list[_Visit]:
        self._note_side_ways(reads)
        direct: list[_Visit] = [(node, moment, past or reads.past) for node in reads.objects]
        return direct + [(*seen, True) for seen in reads.unloaded]

    def _note_side_ways(self, reads: Reads) -> None:
        self.stages |= reads.stages
        for call, ran in reads.calls.items():
            self._queries += self.reader.expressions_of(call, ran)
            self._queries += () if call in self._calls else self.reader.queries_of(call)
            self._calls.add(call)

    def _note(self, node: Node, visits: list[_Visit]) -> list[_Visit]:
        self.reads[node].update(read for read, _, _ in visits)
        return visits

    def _unexplained(self, relation: Relation) -> list[SeenEdge]:
        facts = self.reader.today(relation)
        edges = [seen for seen in facts.edges or () if seen.edge.source != facts.name] if facts else []
        if not edges:
            return []
        lives = {life for name in relation.names for life in self.reader.timeline.ever_named(name)} | {relation}
        own = {ran.record.query_id: ran for life in lives for ran in (*life.events, *life.void)}
        direct = {name for node in self.reads[relation] if isinstance(node, Relation) for name in node.names}
        found = []
        for seen in edges:
            ran = own.get(seen.query_id)
            if ran and relation not in self.events.get(ran, ()):
                continue  # Its rows were removed, or rolled back, before anything here read them.
            if seen.masked:
                is_known = self.reader.of_statement(ran).understood if ran else bool(self.reader.bodies(relation, None))
            elif ran or not seen.query_id:
                is_known = seen.edge.source in direct or self._reaches(relation, seen.edge.source)
            else:  # The query may be one that filled a temporary table on the way.
                is_known = self._reaches(relation, seen.edge.source, by=seen.query_id)
            found += [] if is_known else [seen]
        return found

    def _reaches(self, start: Relation, source: Name, by: str = "") -> bool:
        relations = self.inputs_of(start)
        has_query = not by or any(ran.record.query_id == by for each in relations for ran in each.events)
        return has_query and any(source in each.names for each in relations)

    def inputs_of(self, start: Relation) -> set[Relation]:
        """Itself and what it read, also through views, streams, functions and tables that are gone."""
        seen: set[Node] = {start}
        pending: list[Node] = [start]
        while pending:
            for node in self.reads.get(pending.pop(), set()) - seen:
                seen.add(node)
                facts = self.reader.today(node) if isinstance(node, Relation) else None
                if not facts or facts.kind in (*VIEW_KINDS, "stream"):
                    pending.append(node)
        return {node for node in seen if isinstance(node, Relation)}
