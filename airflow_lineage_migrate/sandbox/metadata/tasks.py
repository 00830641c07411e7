"""A task's place in its graph."""

from __future__ import annotations

import json
from typing import Any

from ..catalog import Entity
from ..context import Context
from ..results import Record
from ..sessions import PARAMETERS


def predecessors(task: Entity) -> list[Entity]:
    """A link goes with the task that it leads to, also when that is replaced."""
    return [other for other in task.properties.get("AFTER", []) if other.alive]


def finalized(task: Entity) -> Entity | None:
    root: Entity | None = task.properties.get("FINALIZE")
    return root if root and root.alive else None


def ancestors(task: Entity) -> list[Entity]:
    found = [task]
    for each in found:
        found += [other for other in (*predecessors(each), finalized(each)) if other and other not in found]
    return found[1:]


def settings(task: Entity, context: Context) -> dict[str, Any]:
    """The parameters of its sessions."""
    return context.account.settings_for() | {key: value for key, value in task.properties.items() if key in PARAMETERS}


def shown(task: Entity, context: Context) -> Record:
    names = [other.full_name for other in predecessors(task)]
    finalizer = next((other for other in task.ancestry[2].members("TASK") if finalized(other) is task), None)
    links = {"FinalizerTask": finalizer, "FinalizedRootTask": finalized(task)}
    relations = {"Predecessors": names, **{key: other.full_name for key, other in links.items() if other}}
    return {
        "predecessors": json.dumps(names, indent=2),
        "condition": task.properties.get("WHEN"),
        "task_relations": json.dumps(relations, separators=(",", ":")),
    }
