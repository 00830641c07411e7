"""The ways of filling a table, from the cheapest to the surest. Each commits only rows that the verdict allows."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from airflow_lineage_migrate.apply.builders.proof import commit_if_equal, measure_new_rows, prove_and_commit
from airflow_lineage_migrate.apply.builders.share_rows import bring_all, bring_difference, empty_statement
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.checks.verdict import has_outdated_keys
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.columns import is_replayed
from airflow_lineage_migrate.apply.results import BuildError
from airflow_lineage_migrate.client.session import RefusedError, WarehouseError
from airflow_lineage_migrate.plan.model import Recipe, Step


class Loader(ABC):
    @abstractmethod
    def applies(self, work: Transaction) -> bool: ...

    @abstractmethod
    def load(self, work: Transaction) -> list[str] | None:
        """Returns warnings, or None if it rolled back and leaves the table to the next loader."""


class CreatedWithRows(Loader):
    """A new copy without defaults or policies got its rows from CREATE TABLE … AS SELECT."""

    def applies(self, work: Transaction) -> bool:
        shape = work.planned.table
        plain = shape and not shape.policies and not any(c.default or c.identity or c.expression for c in shape.columns)
        return work.planned.action == "copy" and work.change.verb != "reload" and bool(plain)

    def load(self, work: Transaction) -> list[str]:
        evidence = measure_new_rows(work)
        work.rows_written = evidence.comparison.whole.count
        prove_and_commit(work, evidence)
        return []


class DifferingRows(Loader):
    """A copied or exact table gets only the rows in which it differs from the share."""

    def applies(self, work: Transaction) -> bool:
        masks_on_target = work.planned.table and work.planned.table.policies  # Then this role may see other values.
        return work.change.incremental and not is_replayed(work.planned) and not masks_on_target

    def load(self, work: Transaction) -> list[str] | None:
        shared, ours = work.state.shared, work.rows_before or 0
        theirs = shared.entry.rows if shared and shared.entry else None
        with work.begin():
            if not bring_difference(work, ours, ours if theirs is None else theirs):
                return None
            return [] if commit_if_equal(work, partial_write=True) else None


class AllRows(Loader):
    """All rows come from the share."""

    def applies(self, work: Transaction) -> bool:
        has_lineage = bool(work.planned.shapes) and (work.change.incremental or work.change.seed)
        return work.planned.action == "copy" or has_lineage

    def load(self, work: Transaction) -> list[str]:
        with work.begin():
            bring_all(work)
            prove_and_commit(work, measure_new_rows(work), partial_write=work.change.incremental)
        return []


class ShapesThenShare(Loader):
    """Under `rows: exact`, one statement of each shape gives the lineage. Then the share gives the rows."""

    def applies(self, work: Transaction) -> bool:
        return bool(work.planned.shapes)

    def load(self, work: Transaction) -> list[str] | None:
        recipe, warnings = work.planned.recipe, []

        def fill() -> bool:
            for step in recipe.body:
                try:
                    work.run([step])
                except (
                    RefusedError
                ) as error:  # The rows do not depend on it, and the proof of lineage has the last word.
                    work.failed_step = None
                    warnings.append(f"The statement from {step.origin} {step.where} failed on today's inputs: {error}")
            if not commit_if_equal(work, untidy=bool(recipe.teardown)):
                bring_all(work)
                prove_and_commit(work, measure_new_rows(work), untidy=bool(recipe.teardown))
            return True

        dropping = _with_work_tables(work, recipe, fill, emptied=True)
        return warnings + (dropping or [])


class NewStatements(Loader):
    """A proved table whose history has only grown runs just the statements that are new."""

    def applies(self, work: Transaction) -> bool:
        state = work.state
        proved = (
            state.build
            and state.build.data in ("identical", "reconciled")
            and not state.build.old_stamps
            and not state.edited
        )
        return work.change.incremental and bool(proved) and not has_outdated_keys(state, work.upstream)

    def load(self, work: Transaction) -> list[str] | None:
        assert work.state.build
        if not (body := fingerprints.new_steps(work.planned, work.state.build)):
            return None
        return _try(work, _with_its_work_tables(work, body), "The new statements alone", emptied=False)


class ShortenedReplay(Loader):
    """The history without its repeats."""

    def applies(self, work: Transaction) -> bool:
        return bool(work.planned.shortcut and not work.change.repair and work.state.shared)

    def load(self, work: Transaction) -> list[str] | None:
        assert work.planned.shortcut
        return _try(work, work.planned.shortcut, "The shortened history", emptied=True)


class Replay(Loader):
    """The table is emptied, and its whole history runs again."""

    def applies(self, work: Transaction) -> bool:
        return is_replayed(work.planned)

    def load(self, work: Transaction) -> list[str] | None:
        recipe = work.planned.recipe

        def fill() -> bool:
            work.run(recipe.body)
            prove_and_commit(work, measure_new_rows(work), untidy=bool(recipe.teardown))
            return True

        return _with_work_tables(work, recipe, fill, emptied=True)


# In the order in which they are tried.
LOADERS = (
    CreatedWithRows(),
    DifferingRows(),
    AllRows(),
    ShapesThenShare(),
    NewStatements(),
    ShortenedReplay(),
    Replay(),
)


def _try(work: Transaction, recipe: Recipe, what: str, emptied: bool) -> list[str] | None:
    """Run a part of the history. Only rows that equal the source's can vouch for it."""

    def fill() -> bool:
        work.run(recipe.body)
        return commit_if_equal(work, untidy=bool(recipe.teardown), partial_write=not emptied)

    if not work.state.columns.compared:
        return None
    try:
        warnings = _with_work_tables(work, recipe, fill, emptied)
    except RefusedError:
        if not work.failed_step:
            raise
        work.failed_step, warnings = None, None
    if warnings is None:
        work.target.tell(f"{what} gave other rows. Replaying more of the history.", work.planned.name)
    return warnings


def _with_work_tables(work: Transaction, recipe: Recipe, fill: Callable[[], bool], emptied: bool) -> list[str] | None:
    """Call `fill` in a transaction, between the recipe's set-up and tear-down. `fill` says whether it committed."""
    teardown, emptying = [step.sql for step in recipe.teardown], emptied and work.change.verb == "reload"
    try:
        work.run(recipe.setup)
        with work.begin(*([empty_statement(work.state)] if emptying else [])):
            work.rows_written += (work.rows_before or 0) if emptying else 0
            committed = fill()
    except BaseException:
        with suppress(WarehouseError, BuildError):
            work.drop_scratch(teardown)
        raise
    warnings = work.drop_scratch(teardown)
    if committed and teardown and not warnings and work.state.build:
        work.note(build=replace(work.state.build, untidy=False))
    return warnings if committed else None


def _with_its_work_tables(work: Transaction, body: tuple[Step, ...]) -> Recipe:
    """`body`, with the set-up and tear-down of only those work tables that it uses."""
    recipe = work.planned.recipe
    named = re.compile(re.escape(work.target.places.work_prefix(work.planned.target)) + r"\d+").findall
    used = {name for step in body for name in named(step.sql)}
    for step in reversed(recipe.setup):  # A work table may be defined over earlier ones.
        if used.intersection(named(step.sql)[:1]):
            used.update(named(step.sql))
    setup, teardown = (
        tuple(step for step in part if used.intersection(named(step.sql)[:1]))
        for part in (recipe.setup, recipe.teardown)
    )
    return Recipe(setup, body, teardown)
