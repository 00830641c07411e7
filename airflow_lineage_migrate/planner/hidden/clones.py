"""What a rule hides in a table of a cloned schema or database counts for the tables that were cloned along.

After `CREATE DATABASE live CLONE build`, LIVE.MART.T holds what BUILD.MART.T took from BUILD.RAW.X. So a rule for
LIVE.RAW.X reaches it. That rule says nothing of BUILD's own tables, or an excluded backup would block its original.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.ancestry import Ancestry
from airflow_lineage_migrate.planner.hidden.marks import Marks, Origin
from airflow_lineage_migrate.planner.hidden.origins import Origins
from airflow_lineage_migrate.planner.hidden.spread import Spread
from airflow_lineage_migrate.planner.history.past_columns import changes_around
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import STAR


class Route(NamedTuple):
    """From a schema or database to its clone."""

    origin: Parts
    place: Parts


def cloned_along(ancestry: Ancestry) -> dict[Route, list[Relation]]:
    """The clones that the plan's rows can have come from."""
    reader, found = ancestry.reader, defaultdict(list)
    for table in ancestry.relations if reader.timeline.containers.cloned else ():
        name, model = table.names[0], reader.model(table)
        sources = {each for source in filter(None, [model, *ancestry.originals(table)]) for each in source.names}
        for place in (name[:1], name[:2]):
            for origin in sorted(reader.timeline.containers.cloned.get(place, ())):
                if Name(*origin, *name[len(place) :]) in sources:
                    # Schemas that keep their names are a database that was cloned piece by piece.
                    is_whole = origin[1:] == place[1:] and origin != place
                    found[Route(origin[:1], place[:1]) if is_whole else Route(origin, place)].append(table)
    return dict(found)


def counterparts(ancestry: Ancestry, route: Route, table: Relation) -> list[Relation]:
    """The tables that stand for it in the clone. It may have reached the original by a clone or rename itself."""
    timeline, size = ancestry.reader.timeline, len(route.origin)
    later_names = timeline.containers.later_names
    had = () if table.temporary or table.is_variable else table.names
    names = {each for name in had for each in (name, *later_names(name)) if each[:size] == route.origin}
    there = {Name(*route.place, *name[size:]) for name in names}
    there |= {each for name in there for each in later_names(name, cloned=False)}
    lives = (life for name in sorted(there) for life in ancestry.lives(name) if life is not table)
    # Of the clones that are made again each night, one tells all.
    alike = {life if life.policy_ddl or not life.dropped else tuple(life.names): life for life in lives}
    return list(alike.values())


@dataclass(frozen=True, kw_only=True)
class OriginsOfAClone(Origins):
    """As if each table had the rules and policies of its counterparts too."""

    ancestry: Ancestry
    route: Route
    lent: set[Origin] = field(default_factory=set)  # all that came from a counterpart
    _counterparts: dict[Relation, list[Relation]] = field(default_factory=dict)

    def by_name(self, relation: Relation, columns: Sequence[str] | None, moment: Ran | None) -> Marks:
        return super().by_name(relation, columns, moment).add(self.borrowed(relation, columns, moment))

    def borrowed(self, table: Relation, columns: Sequence[str] | None, moment: Ran | None) -> Marks:
        if table not in self._counterparts:
            self._counterparts[table] = counterparts(self.ancestry, self.route, table)
        marks, plain = Marks(), Origins(self.reader, self.is_excluded, self.former, self._from_models)
        for other in self._counterparts[table]:
            marks.add(plain.own(other, other.creation)).add(plain.by_name(other, columns, other.creation))
        for old, new in reversed(changes_around(table, moment)[1]) if marks and moment else ():
            if old and new:
                marks.mark(old, marks.columns.get(new.name, ()))
        self.lent.update(mark.origin for mark in marks.all)
        return marks


@dataclass
class SpreadToClones(Spread):
    first_held: dict[Relation, Marks] = field(default_factory=dict)  # by each clone, when it was made

    def _written(self, ran: Ran, relations: Sequence[Relation]) -> dict[Relation, Marks]:
        written = super()._written(ran, relations)
        self.first_held |= {each: Marks().add(marks) for each, marks in written.items() if ran is each.creation}
        return written


def brought_to(clone: Relation, held: Marks, lent: Set[Origin]) -> Marks:
    """Of what its original `held`, that which the rules in the clone hide. Its own rules act on it as they are."""
    marks = held.mapped(lambda mark: mark if mark.origin in lent else None)
    marks.rows = {mark for mark in marks.rows if mark.origin.table not in clone.names}
    for column, found in marks.columns.items():
        own = (mark for mark in found if mark.origin.table in clone.names)
        found -= {mark for mark in own if column == STAR or mark.origin.column in ("", column)}
    return marks


def tables_in_clones(ancestry: Ancestry) -> Iterator[Relation]:
    """The counterparts whose definitions and history must be read."""
    listed = ancestry.reader.timeline.catalog.relations
    for route in cloned_along(ancestry):
        found = (other for table in ancestry.relations for other in counterparts(ancestry, route, table))
        yield from (other for other in found if other.events or other.names[-1] in listed)
