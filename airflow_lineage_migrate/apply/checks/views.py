"""What is computed when it is read is not compared. Warn if the target account's parameters will make it differ."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.diff.catalog import Field, read_columns
from airflow_lineage_migrate.client.login import read_account_parameters
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import ACCOUNT_PARAMETERS, PlannedObject
from airflow_lineage_migrate.plan.upstream import upstream_through_views

# For each parameter: the SQL, and the types of column, that it acts on.
_WEEK = r"WEEK|\b(WK|WOY|WY)\b|'W'|[(,]\s*W\s*([,)]|FROM\b)"
_UNNAMED_COLUMN = re.compile(r"\*|\$\d|\bNATURAL\b|\w\s+AS\s+\w+\s*\([\w\s,]+\)")
_SENSITIVE: dict[str, tuple[str, str | None]] = {
    **{key: ("DATE|TIME", "DATE|TIME") for key in sorted(ACCOUNT_PARAMETERS) if re.match("DATE_|TIME|TWO_DIGIT", key)},
    **{key: ("BINARY", "BINARY") for key in sorted(ACCOUNT_PARAMETERS) if key.startswith("BINARY")},
    "TIMEZONE": (
        r"LTZ|TIMESTAMP_?TZ|TIME\s+ZONE|CURRENT_(DATE|TIME)|LOCALTIME|GETDATE|SYSTIMESTAMP|CONVERT_TIMEZONE",
        "TIMESTAMP_L?TZ",
    ),
    "WEEK_START": (rf"{_WEEK}|\b(DOW|DW)\b", None),
    "WEEK_OF_YEAR_POLICY": (_WEEK, None),
    "DEFAULT_NULL_ORDERING": (r"ORDER\s+BY", None),
}


def parameter_warnings(target: Target, names: Collection[Name]) -> dict[Name, list[str]]:
    """For views, dynamic tables, functions and tables with virtual columns, the parameters that make them differ."""
    plan = target.plan
    computed = [planned for name in names if _computing_sql(planned := plan.objects[name])]
    if not (computed and plan.parameters):
        return {}
    ours = target.retrying(lambda session: read_account_parameters(session, _SENSITIVE))
    if not (differing := {key: value for key, value in ours.items() if plan.parameters.get(key, value) != value}):
        return {}
    outside = {name for each in plan.objects.values() for name in each.external if target.config.is_external(name)}
    external = target.retrying(lambda session: read_columns(session, outside))
    sensitive = _sensitive(plan.parameters)
    return {
        planned.name: [
            f"It may give other rows on the target: {key} is {value!r} in this account, and "
            f"{plan.parameters[key]!r} at the source. Set it alike for the account, or for the users who read it."
            for key, value in differing.items()
            if _depends_on(planned, plan.objects, external, *sensitive[key])
        ]
        for planned in computed
    }


def _sensitive(parameters: Mapping[str, str]) -> dict[str, tuple[str, str | None]]:
    if parameters.get("TIMESTAMP_TYPE_MAPPING", "TIMESTAMP_NTZ").upper() == "TIMESTAMP_NTZ":
        return _SENSITIVE
    words, types = _SENSITIVE["TIMEZONE"]
    return _SENSITIVE | {"TIMEZONE": (rf"{words}|TIMESTAMP(\b|_?FROM)", types)}


def _computing_sql(planned: PlannedObject) -> list[str]:
    """The SQL that runs when it is read."""
    if planned.table:
        return [column.expression for column in planned.table.columns if column.expression]
    return [] if planned.name.kind else [step.sql for step in planned.recipe.steps]


def _depends_on(
    planned: PlannedObject,
    objects: Mapping[Name, PlannedObject],
    external: Mapping[Name, Sequence[Field]],
    words: str,
    types: str | None,
) -> bool:
    above = () if planned.table else upstream_through_views(planned, objects, lambda each: each.needs)
    involved = [planned, *map(objects.__getitem__, above)]
    sql = " ".join(text for each in involved for text in _computing_sql(each)).upper()
    columns = [Field(column.name, column.type) for each in involved if each.table for column in each.table.columns]
    columns += (it for each in involved if not each.table for name in each.external for it in external.get(name, ()))
    typed = (column.name for column in columns if types and re.match(types, column.type))
    return bool(re.search(words, sql)) or any(_UNNAMED_COLUMN.search(sql) or name.upper() in sql for name in typed)
