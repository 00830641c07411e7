"""Decide which of the needed grants a role lacks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from airflow_lineage_migrate.names import Parts
from airflow_lineage_migrate.privileges.held import Holding, Privileges
from airflow_lineage_migrate.privileges.required import CREATE_DATABASE, UNLISTED_KINDS, Grant

_CREATING = replace(CREATE_DATABASE, why="Create source.metadata_database. Or create it yourself, and check again")


@dataclass(frozen=True)
class Audit:
    privileges: Privileges
    # The kinds of the schemas, tables and views that a grant on ALL or FUTURE objects is meant to reach.
    objects: Mapping[Parts, str] = field(default_factory=dict)
    to_create: Collection[str] = ()  # databases that are not there yet: a role that may create one will own it
    # For each schema, the kinds on which it has future grants of its own, which override the database's.
    own_future_grants: Mapping[Parts, Collection[str]] = field(default_factory=dict)
    hidden: Collection[tuple[str, Parts]] = ()  # the kind and name of what exists, and the role's catalog lacks
    managed: Collection[Parts] = ()  # the managed access schemas

    def missing(self, needed: Iterable[Grant]) -> list[Grant]:
        asked = (
            _CREATING if grant.kind == "DATABASE" and grant.name[0] in self.to_create else grant for grant in needed
        )
        return list(
            dict.fromkeys(grant for wanted in asked for grant in self._with_overrides(wanted) if self.lacks(grant))
        )

    def _with_overrides(self, grant: Grant) -> Iterator[Grant]:
        yield grant
        for schema, kinds in self.own_future_grants.items() if grant.reach == "FUTURE" else ():
            if grant.name == schema[:1] and grant.kind in kinds:
                yield replace(grant, name=schema, why="This schema's own future grants override the database's")

    def lacks(self, grant: Grant) -> bool:
        if grant.reach == "ALL" and self._hides(grant):
            return True
        if grant.reach and grant.kind in UNLISTED_KINDS:
            return (grant.optional or self._sees_nothing(grant)) and not self._reaches_any(grant)
        if grant.reach == "ALL":
            return self._sees_nothing(grant) or not all(self._holds(grant, name) for name in self._inside(grant))
        if grant.reach == "FUTURE":
            return self._sees_nothing(grant) or not all(self._outlasts(grant, name) for name in self._inside(grant))
        if grant.kind == "ACCOUNT" and self.privileges.is_administrator:
            return False
        if grant.privilege == "MANAGE GRANTS":
            return not (self._manages(grant.name) or Holding("OWNERSHIP", "SCHEMA", grant.name) in self.privileges.held)
        exact = replace(grant, kind=self.objects.get(grant.name, grant.kind)) if grant.kind == "TABLE" else grant
        return (exact.kind, grant.name) in self.hidden or not self._holds(exact, grant.name)

    def will_hold(self, grant: Grant, schema: Parts) -> bool:
        """Whether the role gets the privilege on a new object there, other than as its future owner."""
        future = Holding(grant.privilege, grant.kind, grant.name, "FUTURE")
        return self._has(grant, schema, [future, *self._inherited(grant, schema)])

    def _hides(self, grant: Grant) -> bool:
        """An inherited grant may not be enough for INFORMATION_SCHEMA, from which the migration learns what exists."""
        return any(kind == grant.kind and name[: len(grant.name)] == grant.name for kind, name in self.hidden)

    def _holds(self, grant: Grant, name: Parts) -> bool:
        if grant.privilege == "USAGE" and grant.kind in ("DATABASE", "SCHEMA") and not grant.grant_option:
            by_primary = self.privileges.resolvable.get(name)  # Any privilege on a container opens it.
            if by_primary or (by_primary is not None and not grant.primary):
                return True
        direct = [Holding.of(privilege, grant.kind, name) for privilege in _sufficient(grant)]
        return self._has(grant, name, direct + self._inherited(grant, name[:-1]))

    def _has(self, grant: Grant, name: Parts, sufficient: list[Holding]) -> bool:
        held = self.privileges.held
        counted = self.privileges.by_primary_role if grant.primary or grant.privilege.startswith("CREATE ") else held
        found = [holding for holding in sufficient if holding in counted]
        # Under managed access no grant option helps, and the right to share is asked for by itself.
        if not found or not grant.grant_option or (len(name) == 3 and name[:2] in self.managed):
            return bool(found)
        return any(held[holding] or holding.privilege == "OWNERSHIP" for holding in found) or self._manages(name)

    @staticmethod
    def _future(grant: Grant, containers: list[Parts]) -> list[Holding]:
        return [Holding(one, grant.kind, place, "FUTURE") for one in _sufficient(grant) for place in containers]

    @staticmethod
    def _inherited(grant: Grant, parent: Parts) -> list[Holding]:
        places = [parent[:length] for length in range(len(parent) + 1)]
        return [Holding(one, grant.kind, place, "INHERITED") for one in _sufficient(grant) for place in places]

    def _manages(self, name: Parts) -> bool:
        places = zip(("ACCOUNT", "DATABASE", "SCHEMA"), ((), name[:1], name[:2]), strict=True)
        managing = any(Holding("MANAGE GRANTS", kind, place) in self.privileges.held for kind, place in places)
        return managing or self.privileges.is_administrator

    def _reaches_any(self, grant: Grant) -> bool:
        """Whether the role owns the database, or holds something on that kind there. A FUTURE grant must last."""
        held = self.privileges.held
        alike = (one for one in held if one.kind == grant.kind and (one.reach or grant.reach != "FUTURE"))
        return Holding("OWNERSHIP", "DATABASE", grant.name[:1]) in held or any(
            one.name[: len(grant.name)] == grant.name[: len(one.name)] for one in alike
        )

    def _inside(self, grant: Grant) -> list[Parts]:
        depth = len(grant.name)
        return [name for name, kind in self.objects.items() if kind == grant.kind and name[:depth] == grant.name]

    def _sees_nothing(self, grant: Grant) -> bool:
        """A role with no grants sees no objects, which must not pass for having them all."""
        return not any(len(name) == 3 and name[: len(grant.name)] == grant.name for name in self.objects)

    def _outlasts(self, grant: Grant, name: Parts) -> bool:
        """Whether the role would keep the privilege if the object were re-created."""
        overridden = len(grant.name) == 2 and grant.kind in self.own_future_grants.get(grant.name, ())
        containers = [grant.name] if overridden else [name[:length] for length in range(1, len(name))]
        lasting = self._future(grant, containers) + self._inherited(grant, name[:-1])
        return self._has(grant, name, lasting) or Holding.of("OWNERSHIP", grant.kind, name) in self.privileges.held


def _sufficient(grant: Grant) -> tuple[str, ...]:
    """The privileges that each do what the grant is for."""
    return ("OWNERSHIP", grant.privilege, *["OPERATE"] * (grant.privilege == "MONITOR"))
