"""Warn of the columns that are classified as personal, and that nothing hides."""

from __future__ import annotations

from collections.abc import Mapping, Set

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject
from airflow_lineage_migrate.planner.hidden.analysis import Hidden, Reached


def with_personal_columns(
    objects: Mapping[Name, PlannedObject], personal: Mapping[Name, Mapping[str, Set[str]]], hidden: Hidden
) -> dict[Name, PlannedObject]:
    """`personal` has the categories of each classified column."""
    return {
        name: _with_personal(each, personal[name], hidden) if name in personal else each
        for name, each in objects.items()
    }


def _with_personal(planned: PlannedObject, personal: Mapping[str, Set[str]], hidden: Hidden) -> PlannedObject:
    marks = hidden.objects.get(planned.name, Reached()).marks
    clear = [
        f"{spell(name)} ({', '.join(sorted(personal[name]))})"
        for name in planned.columns
        if name in personal and not any(mark.origin.column for mark in marks.on(name))
    ]
    fix = "them" if planned.action == "copy" else "the base columns that feed them"
    warning = f"Classified as personal, and leaving in the clear: {', '.join(clear)}. Set a mask on {fix}."
    return planned.warned(warning) if clear else planned
