"""Find what a user's function would show of a hidden value that is passed to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.code_constants import holds_data
from airflow_lineage_migrate.planner.hidden.comparisons import Comparisons
from airflow_lineage_migrate.planner.hidden.effect import Effect, Testers
from airflow_lineage_migrate.planner.hidden.marks import UNNAMED, Mark, Origin
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.sql.lineage.carried import Part

_ARGUMENT = Origin("policy", UNNAMED, "an argument")


def argument_testers(
    name: Name, is_clear: bool, reader: Reader, effect_of: Callable[[Sql], Effect], of_callee: Testers
) -> set[str | Name]:
    """The definitions whose constants meet its arguments. A body in SQL is judged as any statement is.

    Without `is_clear` it gets only what hidden values decided, such as their hashes.
    """
    functions = reader.functions
    found: set[str | Name] = set()
    if is_clear and (functions.has_constant_defaults(name) or functions.has_data_in_code(name)):
        found.add(name)
    for body in functions.bodies(name, None):
        try:
            found |= _met(replace(effect_of(body), arguments={Mark(_ARGUMENT, is_clear)}))
        except SqlError:  # A body that was not understood from the start is an earlier one, which is not published.
            found.update([name] if is_clear and body.understood and holds_data(body, "SQL") else ())
            found.update(*(of_callee(each, is_clear) for each in reader.of(body, None).functions))
    return found


def _met(body: Effect) -> set[str | Name]:
    shown = (each for each in Comparisons(body).exposures() if each.how in ("compared", "written", "pivoted"))
    found = {each.statement for each in shown if each.column == str(_ARGUMENT)}
    for marks, constants in (body.carried(Part(item.value)) for item in body.result):
        found.update(each.statement for each in constants if each.whole and Mark(_ARGUMENT) in marks)
    return found
