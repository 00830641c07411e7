"""Migrate a view, a materialized view or a dynamic table: run its definition."""

from __future__ import annotations

from airflow_lineage_migrate.apply.builders import swap
from airflow_lineage_migrate.apply.builders.base import Builder, was_rewritten
from airflow_lineage_migrate.apply.builders.defined import opening_with
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.diff.definitions import view_digests
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Upstream
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.sql.ddl import read_definition


class DefinitionBuilder(Builder):
    def build(self, work: Transaction) -> list[str]:
        planned = work.planned
        # If the name was free when the run began, and someone has taken it since, the statement must fail.
        steps = (
            planned.recipe.setup
            if work.state.entry
            else tuple(opening_with("CREATE", step) for step in planned.recipe.setup)
        )
        policies = sum(len(read_definition(step.sql).policies) for step in steps)

        def finish() -> list[str]:
            work.commit(definitions=self.prove(work))
            return []

        return swap.put_in_place(work, lambda: work.create(steps, policies=policies), finish, self.overloads(planned))

    def prove(self, work: Transaction) -> dict[str, str]:
        """What the log keeps of it. Raises BuildError if it is not as planned."""
        return view_digests(work.planned, work.planned.recipe.setup[0].sql)


class DynamicTableBuilder(DefinitionBuilder):
    def why_refresh(self, state: ObjectState, upstream: Upstream, build: Build) -> str | None:
        if reason := super().why_refresh(state, upstream, build):
            return reason
        if was_rewritten(upstream, build):
            return "what it reads was written again"
        return "it reads the clock" if state.planned.reads_the_clock else None

    def build(self, work: Transaction) -> list[str]:
        if work.change.verb != "reload":
            return super().build(work)
        work.session.execute(f"ALTER DYNAMIC TABLE {work.planned.target.sql} REFRESH")
        work.commit(definitions=self.prove(work))
        return []
