"""`payload:email` reads what the column EMAIL of the payload's table holds, even if no row shows that any more."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks
from airflow_lineage_migrate.sql.lineage.carried import Part, Resolved

_BY_PATH = (exp.JSONExtract, exp.JSONExtractScalar)
_BY_KEY = (exp.Bracket, exp.GetExtract, exp.GetIgnoreCase, exp.XMLGet, exp.Dot)


def field_marks(lookup: Part, resolved: Resolved, marks_of: Callable[[exp.Table], Marks]) -> set[Mark]:
    """The hidden values in the columns that are or were named like a field which the node takes from their table."""
    if not isinstance(lookup.node, _BY_PATH + _BY_KEY) or not (keys := _keys(lookup.node)):
        return set()
    leaves = resolved.carried(Part(lookup.value, lookup.node.this), lambda node: list(node.iter_expressions()))
    tables = (marks_of(leaf.value.source[0]) for leaf in leaves if leaf.node is None and leaf.value.source)
    held = ((column, mark) for table in tables for column, marks in table.columns.items() for mark in marks)
    hidden = ((column, mark) for column, mark in held if mark.carried and mark.origin.column)
    return {mark for column, mark in hidden if keys & {column.upper(), mark.origin.column.upper()}}


def _keys(node: exp.Expr) -> set[str]:
    if isinstance(node, _BY_PATH):
        return {key.name.upper() for key in node.expression.find_all(exp.JSONPathKey)}
    arguments = list(node.iter_expressions())[1:]
    return {each.name.upper() for each in arguments if each.is_string or isinstance(each, exp.Identifier)}
