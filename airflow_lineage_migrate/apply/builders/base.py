"""What every kind of object must say about itself."""

from __future__ import annotations

from abc import ABC, abstractmethod

from airflow_lineage_migrate.apply.builders import ddl
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Upstream
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.plan.model import Action, PlannedObject
from airflow_lineage_migrate.sql.ddl import read_definition


def was_rewritten(upstream: Upstream, build: Build) -> bool:
    """An input may have got its old rows or definition back, after this object took in someone's edit."""
    return any(
        above.build and above.build.at > build.at for above in upstream.through_views if not above.planned.counter
    )


class Builder(ABC):
    actions: tuple[Action, ...] = ("ddl",)
    namespace = "table"  # kinds with the same namespace cannot share a name
    reloadable = False  # a new definition does not need a new object
    replaceable = True
    has_lineage = True

    def is_described(self, planned: PlannedObject) -> bool:
        """Whether the plan holds what this kind needs, and nothing that belongs to another kind."""
        return not (planned.table or planned.counter or planned.shared)

    def overloads(self, planned: PlannedObject) -> list[str]:
        """What follows the object's name in a GRANT, for each of its definitions."""
        return [""]

    def find_damage(self, session: Session, state: ObjectState) -> str | None:
        """What the migration's own object has lost of its definition."""
        if not (state.entry and state.claim and state.claim.policies):
            return None
        attached = read_definition(ddl.read_ddl(session, state.entry.kind, state.planned.target)).policies
        return "a policy of it is not attached" if len(attached) < state.claim.policies else None

    def describe_redefinition(self, state: ObjectState, build: Build) -> str:
        """Why its fingerprint is not that of its last build."""
        return "its definition changed"

    def why_refresh(self, state: ObjectState, upstream: Upstream, build: Build) -> str | None:
        """Why an object with an unchanged definition needs work."""
        if build.upstream_rows != fingerprints.upstream_rows(state, upstream):
            return "what it reads has changed"
        # A table that equals the source's can only get worse from an input that changed on the target alone.
        if build.data != "identical" and build.external != fingerprints.external_versions(state, upstream):
            return "an external table that it reads has changed"
        return None

    def reconsider(self, work: Transaction) -> None:  # noqa: B027
        """Revise `work.change` by what can be read only once its dependencies are built."""

    @abstractmethod
    def build(self, work: Transaction) -> list[str]:
        """Make `work.change`, and commit it. Returns warnings."""
