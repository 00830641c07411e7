"""Where schemas and databases came from, and so what else the objects in them have been called."""

from __future__ import annotations

from collections import defaultdict

from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.history.statements import Ran


class ContainerHistory:
    def __init__(self) -> None:
        self.cloned: dict[Parts, set[Parts]] = defaultdict(set)  # the originals of each
        self.restored: set[Parts] = set()  # those that were cloned from an earlier time, or perhaps not
        self.from_backups: dict[Parts, Ran] = {}
        self.moved_from: dict[Parts, set[Parts]] = defaultdict(set)  # by a rename or swap
        self.arrivals: dict[Parts, list[Ran]] = defaultdict(list)  # the renames, swaps and clones behind all these

    def earlier_names(self, name: Name) -> list[Name]:
        """What an object may have been called before its schema or database was renamed, swapped or cloned."""
        found = [name]
        for each in found:
            for place in (each[:1], each[:2]):
                origins = sorted({*self.moved_from.get(place, ()), *self.cloned.get(place, ())})
                found += [old for origin in origins if (old := Name(*origin, *each[len(place) :])) not in found]
        return found[1:]

    def cloned_from(self, name: Name) -> list[Name]:
        """Its names in the schemas and databases of which its own is a clone."""
        places = (origin for place in (name[:1], name[:2]) for origin in sorted(self.cloned.get(place, ())))
        return [Name(*place, *name[len(place) :]) for place in places]

    def later_names(self, name: Name, cloned: bool = True) -> list[Name]:
        """What it may have been called after its schema or database was renamed or swapped, or in a clone of that."""
        moves = (*self.moved_from.items(), *(self.cloned.items() if cloned else ()))
        routes = sorted({(old, new) for new, origins in moves for old in origins})
        found = [name]
        for each in found:
            names = (Name(*new, *each[len(old) :]) for old, new in routes if each[: len(old)] == old)
            found += [later for later in dict.fromkeys(names) if later not in found]
        return found[1:]
