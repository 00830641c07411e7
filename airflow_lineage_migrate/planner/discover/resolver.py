"""From a name as SQL writes it to the source object that it means, and on to that object's name on the target."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from airflow_lineage_migrate.config import Config
from airflow_lineage_migrate.names import Name, Parts, spell
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Withheld
from airflow_lineage_migrate.planner.discover.catalog import Catalog, Entry, candidates
from airflow_lineage_migrate.sql.places import Reference


@dataclass
class Resolver:
    config: Config
    catalog: Catalog
    renamed_from_excluded: set[Name] = field(default_factory=set)
    allows_missing: bool = False  # for a broken view, whose SQL is never run

    def relation(self, parts: Parts, schema: Parts) -> Name:
        return _first_in(self.catalog.relations, parts, schema) or candidates(parts, *schema)[0]

    def routines(self, references: Iterable[Reference], schema: Parts) -> Iterator[tuple[Reference, Name]]:
        """The functions and sequences that a statement uses, leaving out Snowflake's own."""
        for reference in references:
            if reference.role not in ("function", "sequence"):
                continue
            known = self.catalog.functions if reference.role == "function" else self.catalog.sequences
            name = _first_in(known, reference.parts, schema)
            if name and self.catalog.get(name) is not known[name]:
                raise Blocked(
                    "two objects share a name",
                    f"It uses the {reference.role} {name}, and another kind of object has that name. Rename one.",
                )
            if name or reference.role == "sequence" or len(reference.parts) > 1:
                yield reference, name or candidates(reference.parts, *schema)[0]

    def is_external(self, name: Name) -> bool:
        """It is on the target already. So are the functions of the SNOWFLAKE database."""
        return self.config.is_external(name) or (name.database == "SNOWFLAKE" and "USAGE" not in name.schema)

    def is_excluded(self, name: Name) -> bool:
        return self.config.is_excluded(name) or name in self.renamed_from_excluded

    def is_missing(self, name: Name) -> bool:
        """It is inside the map, but was dropped or is hidden from the role."""
        return bool(self.config.names.target(name)) and not (self.catalog.get(name) or self.is_external(name))

    def can_move(self, name: Name) -> bool:
        return not self.is_external(name) and self.obstacle(name) is None

    def target(self, name: Name) -> Name:
        if self.is_external(name):
            return name
        if obstacle := self.obstacle(name):
            raise obstacle
        return self.config.names.target(name) or name

    def obstacle(self, name: Name) -> Blocked | None:
        """What stops an object that needs `name`."""
        if self.is_excluded(name):
            return excluded(name)
        if self.config.names.target(name) is None:
            return Blocked(
                f"{spell(*name[:2])} is outside the map",
                f"It needs {name}, which is outside the map. Add that schema to map; or list it under external "
                "if the target has it under the same name; or set {action: copy} on the table that reads it.",
                patch={"external": [f"{spell(*name[:2])}.*"]},
            )
        if self.is_missing(name) and not self.allows_missing:
            return Blocked(
                f"{name} cannot be found",
                f"It needs {name}, which does not exist or which the source role may not see. Grant the role "
                "access to it, or set {action: copy} on the table that reads it.",
            )
        return None


def excluded(name: Name) -> Blocked:
    return Withheld(
        f"{name} is excluded",
        f"It needs {name}, which is excluded. Take that out of exclude, or set {{action: copy}} on the table "
        "that reads it: its own rows then leave the account, without their lineage.",
    )


def _first_in(known: dict[Name, Entry], parts: Parts, schema: Parts) -> Name | None:
    return next((name for name in candidates(parts, *schema) if name in known), None)
