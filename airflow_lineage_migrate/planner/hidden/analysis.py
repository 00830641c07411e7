"""The one answer to what is hidden in each object of the plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from airflow_lineage_migrate.planner.hidden.ancestry import Ancestry
from airflow_lineage_migrate.planner.hidden.batches import Ancestries, Batches, SpreadOfBatches
from airflow_lineage_migrate.planner.hidden.clones import OriginsOfAClone, SpreadToClones, brought_to, cloned_along
from airflow_lineage_migrate.planner.hidden.effect import Exposure, Table
from airflow_lineage_migrate.planner.hidden.facts import Facts
from airflow_lineage_migrate.planner.hidden.former_keys import Followed, FormerKeys
from airflow_lineage_migrate.planner.hidden.former_rules import FormerRules
from airflow_lineage_migrate.planner.hidden.marks import HASHES, MASKS, REDUCING, Marks, Origin
from airflow_lineage_migrate.planner.hidden.memory import Memory, Took
from airflow_lineage_migrate.planner.hidden.origins import Origins
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reductions import Rules
from airflow_lineage_migrate.planner.hidden.row_policies import guarded_alike
from airflow_lineage_migrate.planner.hidden.spread import Spread
from airflow_lineage_migrate.planner.hidden.twins import Twins
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice

Exposures = Mapping[str | Name, Sequence[Exposure]]  # by statement


@dataclass(frozen=True)
class Reached:
    """What has reached one object."""

    marks: Marks = field(default_factory=Marks)  # all of it
    received: Marks = field(default_factory=Marks)  # without what its own policies hide
    own: Marks = field(default_factory=Marks)
    let_out: Set[Origin] = frozenset()  # what no longer counts, since the user chose to copy it
    held_more: bool = False  # before it was emptied
    named_after: Set[str] = frozenset()  # the hidden origins whose values may be among its column names
    guarded_alike: Set[Name] = frozenset()  # the tables above it whose policies on rows it has too
    hints: Set[tuple[str, Origin]] = frozenset()  # open columns that may say something of a hidden one
    when_full: Marks = field(default_factory=Marks)  # what would reach it if no staging table were empty now
    bypassed: Set[Origin] = frozenset()  # the filters and masks that lay on tables which its replay fills again


@dataclass(frozen=True)
class Hidden:
    objects: Mapping[Name, Reached] = field(default_factory=dict)
    exposures: Exposures = field(default_factory=dict)
    rules: Mapping[Name, Rules] = field(default_factory=dict)  # of each filtered or masked table, in the plan or not
    took: Took = field(default_factory=dict)
    lost: Mapping[Name, Set[Name]] = field(default_factory=dict)  # the filters to which a table has no key any more
    fed_by: Callable[[Iterable[Name]], Iterable[tuple[Name, Name]]] = lambda _: ()  # in the plan or not
    facts: Mapping[Name, Facts] = field(default_factory=dict)  # of the objects in the plan and above it

    def is_subset(self, name: Name) -> bool:
        return any(mark.origin.cause == "where" for mark in self.objects.get(name, Reached()).marks.all)

    def is_hashed(self, name: Name, column: str) -> bool:
        marks = self.objects.get(name, Reached()).marks.on(column)
        return any(mark.carried and mark.origin.cause in HASHES for mark in marks)


def find_hidden(
    ancestries: Ancestries,
    replays: Mapping[Name, Slice | None],
    resolver: Resolver,
    took: Took,
    followed: Followed,
    now: datetime,
) -> Hidden:
    """`replays` has each object of the plan, with its statements if it is replayed."""
    ancestry, batches = ancestries
    reader, config = ancestry.reader, resolver.config
    keys = FormerKeys(reader, resolver, {name for name, chosen in replays.items() if chosen}, followed)
    origins = Origins(reader, resolver.is_excluded, FormerRules(config, reader, keys) if config.reduces else None)
    hides_parts = config.reduces or any(facts.own_marks for facts in reader.facts.values())
    hides_parts = hides_parts or any(map(origins.dropped.of, (*ancestry.relations, *ancestry.models)))
    if not (hides_parts or reader.hides):
        return Hidden(took=took)
    published = {where for chosen in replays.values() if chosen and hides_parts for where in _statements(chosen)}
    published |= {ran.record.where for ran, _ in batches.other_targets}  # Such a target may be excluded.
    views = {name for name in replays if hides_parts and name in reader.facts and reader.facts[name].kind != "table"}
    # Only a key that names the table counts: a pattern was not written with this table's rows in mind.
    released = {key.name for key in config.objects if key.name and config.objects[key].action == "copy"}
    scripts = [chosen for chosen in replays.values() if chosen and chosen.timeline.from_files]
    memory, scripted = Memory(took, origins, config, released, now), {chosen.name for chosen in scripts}
    spread = Spread(ancestry, origins, published | views, released, scripted=scripted, memory=memory)
    _bring_to_clones(spread)
    _follow_statements(spread)
    memory.is_noting = False  # What is only assumed may be cleared up tomorrow.
    _follow_assumptions(spread, scripts)
    if hides_parts:
        _hint_at_twins(spread, {reader.timeline.current(name) for name in replays})
    objects = {name: _reached(spread, name) for name in replays}
    for name, chosen in replays.items() if config.reduces else ():
        if chosen and not chosen.timeline.from_files:
            objects[name] = replace(objects[name], bypassed=_bypassed(spread, chosen, objects[name].received))
    if refilled := _refilled(spread):
        objects = {name: replace(it, when_full=_reached(refilled, name).marks) for name, it in objects.items()}
        spread.exposures |= {each for each in refilled.exposures if each.how in ("written", "compared", "bounded")}
    exposures: dict[str | Name, list[Exposure]] = defaultdict(list)
    for each in sorted(spread.exposures | _exposed_elsewhere(batches, origins, released), key=lambda each: each[1:]):
        exposures[each.statement].append(each)
    rules = {name: facts.rules for name, facts in reader.facts.items() if facts.rules}
    lost = {name: keys.lost(reader.timeline.current(name)) for name in replays if config.reduces}
    return Hidden(objects, dict(exposures), rules, memory.took, lost, ancestry.fed_by, reader.facts)


def _bypassed(spread: Spread, chosen: Slice, received: Marks) -> set[Origin]:
    """A rule acts on a copy. After a rename, swap or drop, its table may be rebuilt from inputs that have no rule."""
    named = (spread.origins.by_name(each, spread.layouts.of(each, None), None) for each in (chosen.table, *chosen.work))
    former = {mark.origin for marks in named for mark in marks.all if mark.origin.cause in REDUCING}
    masks = [{mark.origin for mark in marks if mark.origin.cause in MASKS} for marks in received.columns.values()]
    filters = {mark.origin for mark in received.rows if mark.origin.cause == "where"}
    return {origin for found in (*masks, filters) if found <= former for origin in found}


def _hint_at_twins(spread: Spread, planned: Set[Relation]) -> None:
    for table, marks in Twins(spread.ancestry, spread.origins, spread.layouts, planned).find().items():
        spread.hints[table].update((column, mark.origin) for column, each in marks.columns.items() for mark in each)


def _refilled(spread: Spread) -> Spread | None:
    """The same history, had each empty table kept the hidden values that it once held. It judges only text."""
    refilled = Spread(spread.ancestry, spread.origins, spread.published, spread.released, scripted=spread.scripted)
    for today, *earlier in spread.ancestry.emptied.values():
        columns, held = spread.layouts.of(today, None) or (), spread.table(today).marks
        for past in (spread.table(life, None, past=True).marks for life in (today, *earlier)):
            for column in columns:
                if marks := {mark for mark in past.on(column) - held.on(column) if mark.origin.column}:
                    refilled.assumed[today].mark(column, marks)
    if not refilled.assumed:
        return None
    _follow_statements(refilled)
    _follow_assumptions(refilled, ())
    return refilled


def _exposed_elsewhere(batches: Batches, origins: Origins, released: Set[Name]) -> set[Exposure]:
    """Where published constants met something hidden, in statements that no planned object depends on."""
    if not batches.ancestry.reads:
        return set()
    spread = SpreadOfBatches(batches.ancestry, origins, batches.followed, released, other_targets=batches.other_targets)
    _bring_to_clones(spread)
    _follow_statements(spread)
    _follow_assumptions(spread, ())
    published = {ran.record.where for ran in batches.published}
    met = (each for each in spread.exposures if each.how in ("written", "compared", "bounded"))
    return {each for each in met if each.statement in published}


def _follow_statements(spread: Spread) -> None:
    size = -1
    while size != spread.size and (size < 0 or spread.looked_back):
        size = spread.size
        spread.run()


def _follow_assumptions(spread: Spread, scripts: Sequence[Slice]) -> None:
    size = spread.size
    _assume(spread, scripts)
    while size != spread.size:
        size = spread.size
        spread.run()
        _assume(spread, scripts)


def _bring_to_clones(spread: Spread) -> None:
    """Follow the history of each cloned schema or database once more, under the rules of its clone."""
    ancestry, reader, plain = spread.ancestry, spread.reader, spread.origins
    for route, clones in cloned_along(ancestry).items():
        origins = OriginsOfAClone(reader, plain.is_excluded, plain.former, ancestry=ancestry, route=route)
        if not any(origins.borrowed(table, None, None) for table in ancestry.relations):
            continue
        inner = SpreadToClones(ancestry, origins, spread.published, spread.released, scripted=spread.scripted)
        _follow_statements(inner)
        _follow_assumptions(inner, ())
        spread.exposures |= inner.exposures
        for clone in clones:
            if clone.creation and (marks := brought_to(clone, inner.first_held.get(clone, Marks()), origins.lent)):
                spread.brought.setdefault(clone.creation, Marks()).add(marks)
            for original in ancestry.originals(clone):
                held = brought_to(clone, inner.table(original, None, True).marks, origins.lent)
                spread.assume(clone, held.everywhere())


def _statements(chosen: Slice) -> list[str]:
    return [ran.record.where for ran in (*chosen.writes, *(work.creation for work in chosen.work)) if ran]


def _assume(spread: Spread, scripts: Sequence[Slice]) -> None:
    """What tables hold, though no statement in the history shows it."""
    _assume_unexplained(spread)
    _assume_unloaded(spread)
    _assume_unseen(spread)
    for name in (name for name, facts in spread.reader.facts.items() if facts.is_a_stranger):
        spread.assume(spread.reader.timeline.current(name), Marks.of_table("unseen DDL", name))
    for chosen in scripts:
        _assume_script(spread, chosen)


def _assume_unexplained(spread: Spread) -> None:
    """An edge without its SQL does not say what was filtered on, so all that its source ever held counts."""
    for relation, edges in spread.ancestry.unexplained.items():
        for seen in edges:
            if seen.masked:
                spread.assume(relation, Marks.of_table("unseen upstream", relation.names[-1]))
            for life in () if seen.masked else spread.ancestry.lives(seen.edge.source):
                spread.assume(relation, spread.table(life, None, past=True).marks.everywhere())


def _assume_unseen(spread: Spread) -> None:
    """A job that has changed may have taken any column of the tables that it read before."""
    for name in (name for name, facts in spread.reader.facts.items() if facts.has_an_unseen_write):
        table = spread.reader.timeline.current(name)
        for each in spread.ancestry.inputs_of(table) - {table}:
            spread.assume(table, spread.table(each, None, past=True).marks.everywhere())


def _assume_unloaded(spread: Spread) -> None:
    """Lineage does not say which of a stage's files a table loaded."""
    for relation, names in spread.ancestry.unloaded.items():
        for name in names:
            if any(spread.table(life, None, past=True).marks for life in spread.ancestry.lives(name)):
                spread.assume(relation, Marks.of_table("stage", name))


def _assume_script(spread: Spread, chosen: Slice) -> None:
    """SQL from a file fills the target's table, and may be what filled the source's."""
    timeline = spread.reader.timeline

    def outside(relation: Relation) -> Table | None:
        return None if chosen.owns(relation) else spread.table(timeline.current(relation.names[-1]))

    ancestry = Ancestry(Reader(chosen.timeline, spread.reader.facts, (), {}))
    ancestry.walk([chosen.table])
    origins = Origins(ancestry.reader, spread.origins.is_excluded)
    script = Spread(ancestry, origins, spread.published, spread.released, outside)
    script.assumed[chosen.table].add(spread.received(timeline.current(chosen.name)))
    script.run()
    spread.exposures |= script.exposures
    spread.assume(timeline.current(chosen.name), script.received(chosen.table))


def _reached(spread: Spread, name: Name) -> Reached:
    node = spread.ancestry.named(name)
    if not isinstance(node, Relation):
        return Reached(spread.function(name), spread.function(name))
    own = spread.origins.own(node, None)
    marks, received, let_out = spread.table(node).marks, spread.received(node), spread.let_out.get(name, set())
    alike = guarded_alike(node, received, spread.reader)
    return Reached(
        marks, received, own, let_out, spread.held_more(node), _named_after(spread, name), alike, spread.hints[node]
    )


def _named_after(spread: Spread, name: Name) -> set[str]:
    tables = spread.ancestry.namers.get(name, [])
    places = {each.names[-1] for each in tables} | {each.creation.record.where for each in tables if each.creation}
    let_out = {str(origin) for each in tables for origin in spread.let_out.get(each.names[-1], ())}
    pivots = (each for each in (spread.exposures if tables else ()) if each.how == "pivoted")
    fetched = set() if name in spread.released else spread.fetched_names(spread.reader.timeline.current(name))
    return {each.column for each in pivots if each.statement in places} - let_out | set(map(str, fetched))
