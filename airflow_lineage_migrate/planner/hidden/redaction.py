"""Take a constant out of SQL that compares it with a hashed or erased column. On the target it matches nothing."""

from __future__ import annotations

import re
from collections.abc import Set
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.plan.model import PlannedObject, Recipe, Step
from airflow_lineage_migrate.planner.compile.context import Compiled, Rewritten
from airflow_lineage_migrate.planner.hidden.analysis import Exposures
from airflow_lineage_migrate.planner.hidden.constants import SAY_NOTHING, is_long, literals_in
from airflow_lineage_migrate.sql.edit import Edit, apply_edits
from airflow_lineage_migrate.sql.statement import analyse

_REASON = "hidden constant"
# The first that fits. Each can be cast as the constant could, and equals no hash.
_STAND_INS = ((r"\d{4}-\d\d-\d\d([ T].*)?", "'0001-01-01'"), (r"-?\d+(\.\d+)?", "'-1'"), (r"(?s).*", "'(hidden)'"))


def without_constants(compiled: Compiled, exposures: Exposures) -> Compiled:
    """A function's body is a string, which is not edited. What stays in the SQL blocks the object later."""
    planned = compiled.planned

    def constants(step: Step) -> set[str]:
        return replaced_in(step, planned, exposures)

    def of_step(step: Step) -> Step:
        return replace(step, sql=_redacted(step.sql, constants(step)) or step.sql) if constants(step) else step

    def of_recipe(recipe: Recipe) -> Recipe:
        return Recipe(*(tuple(map(of_step, part)) for part in (recipe.setup, recipe.body, recipe.teardown)))

    def of_shown(shown: Rewritten) -> Rewritten:
        if (step := of_step(shown.step)) == shown.step:
            return shown
        return Rewritten(step, _redacted(shown.original, constants(step)) or "", (*shown.reasons, _REASON))

    if planned.kind == "function" or not any(map(constants, planned.recipe.steps if exposures else ())):
        return compiled
    shortcut = planned.shortcut and of_recipe(planned.shortcut)
    warning = "A constant that it compares with a masked column may be a hidden value, so a stand-in takes its place."
    planned = replace(planned, recipe=of_recipe(planned.recipe), shortcut=shortcut).warned(warning)
    return replace(compiled, planned=planned, shown=list(map(of_shown, compiled.shown)))


def replaced_in(step: Step, planned: PlannedObject, exposures: Exposures) -> set[str]:
    found = exposures.get(planned.name if planned.action == "ddl" else step.where, ())
    return {each.constant for each in found if each.constant and step.origin != "sql_file"}


def spells(text: str, constant: str) -> bool:
    """In any letter case and with any punctuation. A short value counts only as a word of its own.

    >>> spells("SUM(n) AS Ann_Lee_total", "%ann.lee%"), spells("SUM(n) AS m_total", "M"), spells("SUM(n)", "M")
    (True, True, False)
    """
    words = re.findall(r"[^\W_]+", constant.casefold())
    if "".join(words) in SAY_NOTHING:
        return False
    pattern = r"[\W_]*".join(words)
    return bool(re.search(pattern if is_long(constant) else rf"(?<![^\W_]){pattern}(?![^\W_])", text.casefold()))


def holds(sql: str, constant: str) -> bool:
    with suppress(SqlError):
        return any(each.name == constant for each in literals_in(analyse(sql).tree))
    return True


def _redacted(sql: str, constants: Set[str]) -> str | None:
    """None if the SQL is not understood."""
    with suppress(SqlError, KeyError):
        found = [each for each in literals_in(analyse(sql).tree) if each.name in constants]
        return apply_edits(
            sql, [Edit(each.meta["start"], each.meta["end"] + 1, _stand_in(each), _REASON) for each in found]
        )
    return None


def _stand_in(constant: exp.Expr) -> str:
    if constant.is_number:
        return "(-1)"
    return next(text for form, text in _STAND_INS if re.fullmatch(form, constant.name))
