"""Migrate a function, with all its overloads."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from airflow_lineage_migrate.apply.builders import ddl, defined, edits
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.builders.view import DefinitionBuilder
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.apply.results import BuildError
from airflow_lineage_migrate.client.listings import read_ddl
from airflow_lineage_migrate.client.session import RefusedError, Session
from airflow_lineage_migrate.plan.model import PlannedObject, digest
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.signature import argument_types, count_arguments, count_optional


class FunctionBuilder(DefinitionBuilder):
    namespace = "function"
    has_lineage = False

    def find_damage(self, session: Session, state: ObjectState) -> str | None:
        if rival := _rival(state, self.overloads(state.planned)):
            return f"it has an overload {rival} that the source lacks"
        lacks_one = state.entry and len(state.entry.overloads) < len(state.planned.recipe.setup)
        return "it lacks an overload" if lacks_one else None

    def build(self, work: Transaction) -> list[str]:
        """An overload that is new in the plan may take the place of one that someone added on the target."""
        name, state = work.planned.target, work.state
        built = state.build.definitions if state.build and not state.edited else {}
        if rival := _rival(state, self.overloads(work.planned)):
            raise BuildError(
                f"{work.planned.name} has no overload {rival} at the source. On the target, that one would take calls "
                f"from the others. It is untouched. Run DROP FUNCTION {name.sql}{rival}; on the target, and run again."
            )
        texts = []
        for signature in (each for each in self.overloads(work.planned) if built and each not in built):
            with suppress(RefusedError):
                texts.append(ddl.read_ddl(work.session, "function", name, signature))
        if not texts:
            return super().build(work)
        kept = work.target.places.kept_edit(name, digest(*texts))
        edits.keep_texts(work.session, texts, kept)
        warning = f"Someone had added an overload that the plan now has. {kept} keeps theirs, until `cleanup`."
        return [*super().build(work), warning]

    def prove(self, work: Transaction) -> dict[str, str]:
        if work.target.config.also_moves("function"):
            texts = read_ddl(work.session, [(work.planned.target, each) for each in self.overloads(work.planned)])
            defined.prove(work, {signature: text for (_, signature), text in texts.items()})
        return dict.fromkeys(self.overloads(work.planned), "")

    def overloads(self, planned: PlannedObject) -> list[str]:
        return list(map(argument_types, _after_their_names(planned)))


def _after_their_names(function: PlannedObject) -> list[str]:
    return [step.sql[read_definition(step.sql).name_span[1] :] for step in function.recipe.setup]


def _rival(state: ObjectState, planned: list[str]) -> str | None:
    """An overload that could take the plan's calls: the source dropped it, or someone added it. No run drops it."""
    present, built = state.entry.overloads if state.entry else (), state.build.definitions if state.build else {}
    counts = Counter(map(count_arguments, planned))
    crowded = Counter(map(count_arguments, present)) - counts
    lengths = zip(map(count_arguments, planned), map(count_optional, _after_their_names(state.planned)), strict=True)
    callable_with = {count for most, optional in lengths for count in range(most - optional, most + 1)}
    others = (each for each in present if each not in planned and count_arguments(each) in callable_with)
    return next((each for each in others if each in built or count_arguments(each) in crowded), None)
