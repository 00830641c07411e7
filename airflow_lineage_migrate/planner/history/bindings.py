"""The relations that each name has meant, by position in the history."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.discover.catalog import Catalog
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran

PERMANENT = -1
Key = tuple[int, Name]  # the session of a temporary table, or PERMANENT


class Bindings:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._holders: dict[Key, list[tuple[int, Relation | None]]] = {}
        self._by_database: dict[str, list[Key]] = defaultdict(list)
        self.dropped_containers: dict[Parts, int] = {}  # where each schema or database was last dropped or replaced

    def __contains__(self, key: Key) -> bool:
        return key in self._holders

    def relations(self) -> Iterator[Relation]:
        return (relation for holders in self._holders.values() for _, relation in holders if relation)

    def holders(self, key: Key) -> list[tuple[int, Relation | None]]:
        """Each relation that the name meant, with the position from which it did."""
        if key not in self._holders:
            session, name = key
            # Before the history begins, any permanent name may have meant something.
            unknown = Relation([name]) if session == PERMANENT else None
            self._holders[key] = [(-1, unknown)]
            self._by_database[name.database].append(key)
            drops = [
                self.dropped_containers[place] for place in (name[:1], name[:2]) if place in self.dropped_containers
            ]
            if unknown and drops and name not in self._catalog.relations:
                unknown.dropped = True
                self._holders[key].append((max(drops), None))
        return self._holders[key]

    def at(self, key: Key, position: int) -> Relation | None:
        holders = self.holders(key)
        return holders[bisect_left(holders, position, key=lambda holder: holder[0]) - 1][1]

    def bind(self, key: Key, ran: Ran, relation: Relation | None) -> None:
        self.holders(key).append((ran.position, relation))
        if relation and relation.names[-1] != key[1]:
            relation.names.append(key[1])
            relation.moves.append(ran)

    def inside(self, place: Parts, ran: Ran) -> list[tuple[Key, Relation]]:
        keys = [key for key in self._by_database[place[0]] if key[1][: len(place)] == place]
        return [(key, relation) for key in keys if (relation := self.at(key, ran.position))]
