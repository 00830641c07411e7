"""A job can drop the foreign key that carries a filter, as by replacing a table. All its rows would then leave."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Withheld
from airflow_lineage_migrate.planner.compile.context import Context
from airflow_lineage_migrate.planner.hidden.reductions import Rules


def block_lost_filters(context: Context) -> Context:
    reasons: dict[Name, Blocked | None] = {}
    for name, compiled in context.compiled.items():
        if compiled.planned.action == "copy" and (lost := _lost(name, context)):
            reasons[name] = Withheld(
                "it no longer follows a filter",
                f"It followed the filter of {listing(lost)}, and no foreign key leads there any more, so more of its "
                'rows would leave. Declare the key again, or set a `where` under its full name: "TRUE" lets all rows '
                "leave.",
            )
    return context.block(reasons, override=False)


def note_followed_filters(context: Context) -> Context:
    """For the next plan. A table that is not built remembers those that it has lost."""
    objects = dict(context.objects)
    for name, planned in context.objects.items():
        if followed := _followed(name, context.hidden.rules).union(() if planned.buildable else _lost(name, context)):
            objects[name] = replace(planned, follows=tuple(sorted(followed)))
    return replace(context, objects=objects)


def _lost(name: Name, context: Context) -> list[Name]:
    return sorted(context.hidden.lost.get(name, ()))


def _followed(name: Name, rules: Mapping[Name, Rules]) -> set[Name]:
    """The tables whose own `where` reaches it along foreign keys."""
    above: set[Name] = set()
    pending = [name] if name in rules else []
    while pending:
        parents = {link.parent for link in rules[pending.pop()].follows} - above
        above |= parents
        pending += parents
    return {parent for parent in above if rules[parent].where}
