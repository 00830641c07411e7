"""Open columns that hold the values of a hidden one: a foreign key to it, and the column that it was filled from."""

from __future__ import annotations

from dataclasses import replace

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.compile.context import Compiled, Context
from airflow_lineage_migrate.planner.hidden.analysis import Reached
from airflow_lineage_migrate.planner.hidden.effect import columns_in
from airflow_lineage_migrate.planner.hidden.reductions import links_of


def warn_of_open_keys(context: Context) -> Context:
    """A key to a hashed column has a warning of its own, about the rows that will vanish."""
    compiled, hidden = dict(context.compiled), context.hidden
    for name, each in context.compiled.items() if hidden.objects else ():
        warnings = [
            f"Its foreign key gives {spell(column)} the values of {spell(*link.parent, theirs)}, which is hidden. "
            "They leave in the clear here. Hide both."
            for link in links_of(context.sources[name], context.resolver)
            for column, theirs in zip(link.columns, link.parent_columns, strict=False)
            if theirs in context.hidden_values(link.parent) and not hidden.is_hashed(link.parent, theirs)
            if column not in context.hidden_values(name)
        ]
        if warnings:
            compiled[name] = replace(each, planned=replace(each.planned, warnings=(*each.planned.warnings, *warnings)))
    return replace(context, compiled=compiled)


def warn_of_open_origins(context: Context) -> Context:
    compiled = dict(context.compiled)
    for name, each in context.compiled.items():
        own = context.hidden.objects.get(name, Reached()).own
        for column in (column for column in each.planned.columns if own and columns_in(own.on(column))):
            for origin, theirs in _origins(each, column, context):
                planned = compiled[origin].planned
                if origin != name and theirs in planned.columns and theirs not in context.hidden_values(origin):
                    text = (
                        f"{spell(theirs)} leaves in the clear, and feeds the hidden {spell(*name, column)}. Hide both."
                    )
                    compiled[origin] = replace(
                        compiled[origin], planned=replace(planned, warnings=(*planned.warnings, text))
                    )
    return replace(context, compiled=compiled)


def _origins(filled: Compiled, column: str, context: Context) -> list[tuple[Name, str]]:
    """A copy's SQL is not followed, so there a column of the same name upstream counts."""
    if feed := filled.feeds.get(column):
        found = {(context.by_target.get(target, target), theirs) for target, theirs in feed.inputs}
    else:
        found = {(seen.edge.source, column) for seen in context.sources[filled.planned.name].edges or ()}
    return sorted(each for each in found if each[0] in context.compiled)
