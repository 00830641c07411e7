"""The steps that dropping, renaming or retyping the target would need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.trace.answer import Item
from airflow_lineage_migrate.trace.database.catalog import Table
from airflow_lineage_migrate.trace.graph import DATA, HARD, VIEWS, Kind, Node

_MOST_NAMED = 8


def change_steps(target: Node, ordered: Sequence[Item], dependents: Sequence[Item]) -> dict[str, tuple[str, ...]]:
    """`ordered` has each dependent after those that it depends on."""
    name = target.full_name
    views = [item for item in ordered if item.kind in VIEWS and item.kind != Kind.DBT_MODEL]
    keys = [item for item in ordered if item.kind == Kind.FOREIGN_KEY]
    filled = [item for item in ordered if item.kind in DATA and item.kind not in HARD]
    placed = {*views, *keys, *filled}
    code = [item for item in ordered if item.hard and item not in placed]
    soft = [item for item in ordered if not item.hard and item not in placed]
    unread = _step("Read by eye what could not be read", (item for item in dependents if item.kind == Kind.UNREAD))
    ask = "Ask the owners of any consumer outside this repository."
    lost = f", which also removes its {listing(extras)}" if (extras := _extras(target)) else ""
    changes = {
        "drop": (
            unread,
            ask,
            _step("Stop using it, and deploy", reversed(soft)),
            _step("Rewrite or remove", reversed(code)),
            _step("Find another source for", filled),
            _step("Rewrite or drop, in this order", reversed(views)),
            _step("Drop", keys),
            f"Drop {name}{lost}.",
        ),
        "rename": (
            unread,
            ask,
            f"Add the new name beside {name}, and keep both working." if dependents else f"Rename {name}.",
            _step("Move to the new name", (item for item in (*keys, *views, *filled, *code, *soft) if item.depth == 1)),
            _step("Check, in case the name is handed on", (item for item in ordered if item.depth > 1)),
            f"Remove the old name, {name}." if dependents else "",
        ),
    }
    if target.is_column:
        changes["type change"] = (
            unread,
            ask,
            _step("Drop for the time being, in this order", (*keys, *reversed(views))),
            f"Check that every value converts, then change the type of {name}.",
            _step("Check the types that are handed on to", filled),
            _step("Create again, in this order", (*views, *keys)),
            _step("Check casts, comparisons and declared types in", (*code, *soft)),
        )
    return {change: tuple(filter(None, steps)) for change, steps in changes.items()}


def _step(action: str, items: Iterable[Item]) -> str:
    names = dict.fromkeys(f"{item.kind} {item.label if item.kind == Kind.TABLE else item.name}" for item in items)
    return f"{action}: {listing(names, _MOST_NAMED)}." if names else ""


def _extras(target: Node) -> list[str]:
    """The indexes and constraints that go with a column without complaint."""
    table = target.owner
    return [label for label, used in table.extras.values() if target in used] if isinstance(table, Table) else []
