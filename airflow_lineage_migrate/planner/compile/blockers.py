"""Why an object cannot be migrated, and the config that resolves it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Self

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Blocker, digest

EXPOSING_SQL = "its SQL may hold a hidden value"
EXACT = "`rows: exact` resolves this: it takes the rows from the share, and runs the SQL only for its lineage."


def file_name(name: Name) -> str:
    """A name for the table's SQL file that is safe on any disk, and that no other table gets."""
    plain = ".".join(re.sub(r"[^A-Z0-9_]+", "_", part)[:60] for part in name)
    return plain.lower() + (".sql" if plain == str(name) else f".{digest(*name)[:8]}.sql")


class Blocked(Exception):
    """Stops the planning of one object. `settings` is a fix under its own key. `patch` is a fix elsewhere."""

    if_exact = ""  # what to add where `rows: exact` is allowed

    def __init__(
        self,
        cause: str,
        detail: str,
        settings: Mapping[str, object] | None = None,
        patch: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(detail)
        self.cause, self.detail, self.settings, self.patch = cause, detail, settings, patch

    def unless_exact(self, advice: str = EXACT) -> Self:
        self.if_exact = advice
        return self

    def adding(self, sentence: str) -> Self:
        longer = type(self)(self.cause, f"{self.detail} {sentence}", self.settings, self.patch)
        return longer.unless_exact(self.if_exact)

    def blocker(self, name: Name, kind: str) -> Blocker:
        return Blocker(self.cause, self.detail, self.patch or self._own_patch(name, kind))

    def _own_patch(self, name: Name, kind: str) -> Mapping[str, object]:
        if self.settings is None and kind != "table":  # Only a table can be copied.
            return {"exclude": [str(name)]}
        return {"objects": {str(name): self.settings or {"action": "copy"}}}


class Withheld(Blocked):
    """Copying does not help: the object holds what may not be shared, or cannot be read."""

    def _own_patch(self, name: Name, kind: str) -> Mapping[str, object]:
        return {"exclude": [str(name)]}


class Unresolved(Blocked):
    """The SQL that built a table is missing or cannot be replayed. Another source of SQL, or a copy, fixes that."""

    def blocker(self, name: Name, kind: str) -> Blocker:
        if kind != "table":
            return super().blocker(name, kind)
        return Blocker(
            self.cause,
            f"{self.detail} Save the SQL that builds the table and name it with sql_file, "
            "or set {action: copy}, which brings the rows without their lineage.",
            {"objects": {str(name): {"sql_file": f"sql/{file_name(name)}"}}},
        )


def exposing_sql(name: Name, kind: str, finding: str) -> Blocked:
    """A table's SQL can be replaced by a file. Another object's cannot."""
    detail = f"{finding} The target can read the plan's SQL."
    if kind != "table":
        return Withheld(EXPOSING_SQL, f"{detail} Move the constant into a table, or exclude the object.")
    fix = "Give the table a sql_file that holds only what may be published, or exclude it."
    return Blocked(EXPOSING_SQL, f"{detail} {fix}", {"sql_file": f"sql/{file_name(name)}"})
