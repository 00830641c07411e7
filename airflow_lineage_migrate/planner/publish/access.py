"""Keep other roles out of the migration's schema, whose snapshots and plans hold what they may not read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from airflow_lineage_migrate.client.session import RefusedError, Row, Session
from airflow_lineage_migrate.errors import UsageError, listing
from airflow_lineage_migrate.names import Parts, identifier, parse_parts, spell
from airflow_lineage_migrate.plan.naming import SCHEMA, Places


class Grantee(NamedTuple):
    kind: str
    name: Parts

    def __str__(self) -> str:
        return f"{self.kind.lower()} {spell(*self.name)}"


class _Grant(NamedTuple):
    privilege: str
    on: str
    to: Grantee
    inherited: bool
    grantable: bool


@dataclass(frozen=True)
class Access:
    """The grants that others hold, or are about to get. `role` is the migration's own."""

    session: Session
    places: Places
    role: str

    @property
    def _schema(self) -> str:
        return identifier(self.places.source_database, SCHEMA)

    def expected(self) -> tuple[set[Grantee], set[Grantee]]:
        """Who will have grants on the schema, and on its tables. Raises for grants that cannot be taken away."""
        database = identifier(self.places.source_database)
        in_database = self._show(f"FUTURE GRANTS IN DATABASE {database}")
        in_schema = self._show(f"FUTURE GRANTS IN SCHEMA {self._schema}")
        on_schema, on_table = self._held()
        self._refuse_other_shares(on_table)
        # A schema's own future grants on tables replace the database's.
        future = _on("TABLE", in_schema) or _on("TABLE", in_database)
        new_schema = [] if on_schema else _on("SCHEMA", in_database)
        if owners := self._others(grant for grant in (*future, *new_schema) if grant.privilege == "OWNERSHIP"):
            raise self._refusal(f"A future grant of OWNERSHIP would hand them to {listing(sorted(owners))}")
        places = [f"SCHEMA {self._schema}", f"DATABASE {database}", *["ACCOUNT"] * self._is_among_the_data]
        inherited = [grant for place in places for grant in self._show(f"INHERITED GRANTS IN {place}")]
        if readers := self._others(grant for grant in _on("TABLE", inherited) if grant.privilege == "SELECT"):
            raise self._refusal(f"An inherited grant lets {listing(sorted(readers))} read every table there")
        by_future = self._others(_on("SCHEMA", in_database))
        kept_out = self._others(new_schema) | self._kept_out(on_schema, by_future)
        inside = self._others(grant for grant in on_schema if grant.inherited or grant.to not in kept_out)
        inside |= self._others(grant for grant in _on("SCHEMA", inherited) if grant.privilege == "USAGE")
        if readers := self._readers(inside, self._others(grant for grant in future if grant.privilege == "SELECT")):
            raise self._refusal(
                f"A future grant would let {listing(sorted(readers))}, which may use that schema, read each new table"
            )
        return kept_out, self._others(grant for grant in (*future, *on_table) if _can_be_revoked(grant))

    def foresee(self, may_revoke: bool) -> None:
        """Raise what `expected` or `confirm` would, and change nothing. `may_revoke` is about grants on the schema."""
        on_schema, _ = self.expected()
        if on_schema and not may_revoke:
            raise self._cannot_revoke(on_schema)

    def revoke_statements(self, on_schema: set[Grantee], on_tables: set[Grantee]) -> Iterator[str]:
        for what, grantees in (("SCHEMA", on_schema), ("ALL TABLES IN SCHEMA", on_tables)):
            for kind, name in sorted(grantees):
                yield f"REVOKE ALL PRIVILEGES ON {what} {self._schema} FROM {kind} {identifier(*name)}"

    def confirm(self) -> None:
        """Look at what the schema really has. A role may not see every future grant, and a REVOKE may do nothing."""
        for attempt in range(2):
            on_schema, on_table = self._held()
            left = self._kept_out(on_schema, set())
            readers = self._others(grant for grant in on_table if grant.privilege == "SELECT")
            resolving = self._others(grant for grant in on_schema if grant.inherited)
            if not (left or (readers and resolving and self._is_among_the_data)):
                return
            if not attempt:
                with suppress(RefusedError):
                    self.session.execute_all(list(self.revoke_statements(left, readers)))
        raise self._cannot_revoke(left | readers)

    def _refuse_other_shares(self, on_table: list[_Grant]) -> None:
        """Such a share may be in use, or another role's, so its grants are left for its owner to revoke."""
        shares = {grant.to.name[-1].rpartition(".")[2] for grant in on_table if grant.to.kind == "SHARE"}
        if other := min((name for name in shares if not name.startswith(self.places.share_prefix)), default=""):
            raise UsageError(
                f"The share {spell(other)} has tables of {self._schema}, which holds the migration's snapshots, its "
                f"source history and its hash key. No plan was published. Run REVOKE SELECT ON ALL TABLES IN SCHEMA "
                f"{self._schema} FROM SHARE {identifier(other)}; and plan again."
            )

    def _cannot_revoke(self, grantees: set[Grantee]) -> UsageError:
        return self._refusal(f"The source role cannot revoke the grants that {listing(sorted(grantees))} has there")

    @property
    def _is_among_the_data(self) -> bool:
        """In a database of its own, a grant on the whole account opens nothing without USAGE on that database."""
        return self.places.source_database in self.places.config.names.source_databases

    def _held(self) -> tuple[list[_Grant], list[_Grant]]:
        plans = self.places.source_table("PLANS").sql
        return self._show(f"GRANTS ON SCHEMA {self._schema}"), self._show(f"GRANTS ON TABLE {plans}")

    def _kept_out(self, on_schema: list[_Grant], by_future: set[Grantee]) -> set[Grantee]:
        """A role that may create tables there and share them runs another migration. It keeps its grants."""
        partners = {grant.to for grant in on_schema if grant.privilege == "CREATE TABLE"}
        partners &= {grant.to for grant in on_schema if _lets_share(grant)}
        owners = {grant.to for grant in on_schema if grant.privilege == "OWNERSHIP"}
        return self._others(filter(_can_be_revoked, on_schema)) - (partners - by_future) - owners

    def _readers(self, inside: set[Grantee], of_new_tables: set[Grantee]) -> set[Grantee]:
        """Those who could read a clone before its grants are revoked. Whoever has our role reads its table anyway."""
        held = {each: self._roles_of(each) for each in inside} if of_new_tables else {}
        return {each for each, roles in held.items() if roles & of_new_tables and ("ROLE", (self.role,)) not in roles}

    def _roles_of(self, grantee: Grantee) -> set[Grantee]:
        """With itself, as far as the source role may see."""
        found = list(dict.fromkeys([grantee, Grantee("ROLE", ("PUBLIC",))]))
        for kind, name in found:
            with suppress(RefusedError):
                for row in self.session.rows(f"SHOW GRANTS TO {kind} {identifier(*name)}"):
                    on = str(row.get("granted_on")).replace("_", " ")
                    if on.endswith("ROLE") and row["privilege"] == "USAGE":
                        role = _grantee(on, row["name"], self.places.source_database)
                        found += [role] * (role not in found)
        return set(found)

    def _others(self, grants: Iterable[_Grant]) -> set[Grantee]:
        return {grant.to for grant in grants if grant.to.kind != "SHARE" and grant.to != ("ROLE", (self.role,))}

    def _show(self, what: str) -> list[_Grant]:
        with suppress(RefusedError):  # It does not exist yet, or the account has no inherited grants.
            return [_grant(row, self.places.source_database) for row in self.session.rows(f"SHOW {what}")]
        return []

    def _refusal(self, reason: str) -> UsageError:
        return UsageError(
            f"The plans and snapshots in {self._schema} would be open to other roles. {reason}. No rows were cloned "
            "and no plan was published. Set source.metadata_database to a database without such grants."
        )


def _grantee(kind: str, name: str, database: str) -> Grantee:
    parts: Parts = (name,)
    if name.startswith('"') or kind in ("DATABASE ROLE", "APPLICATION ROLE"):
        with suppress(UsageError):
            parts = parse_parts(name)
    return Grantee(kind, (database, *parts)[-2:] if kind == "DATABASE ROLE" else parts)


def _grant(row: Row, database: str) -> _Grant:
    return _Grant(
        row["privilege"],
        row.get("granted_on") or row["grant_on"],
        _grantee((row.get("granted_to") or row["grant_to"]).replace("_", " "), row["grantee_name"], database),
        str(row.get("is_inherited")).lower() == "true",
        str(row.get("grant_option")).lower() == "true",
    )


def _on(kind: str, grants: Iterable[_Grant]) -> list[_Grant]:
    return [grant for grant in grants if grant.on == kind]


def _lets_share(grant: _Grant) -> bool:
    return grant.privilege == "MANAGE GRANTS" or (grant.privilege == "USAGE" and grant.grantable)


def _can_be_revoked(grant: _Grant) -> bool:
    return not grant.inherited and grant.privilege != "OWNERSHIP"
