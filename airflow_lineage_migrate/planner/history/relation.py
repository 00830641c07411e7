"""One life of a table or view, as the history shows it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.history.statements import VARIABLES, Ran

IF_EXISTS = re.compile(r"(?:\w+\s+){1,3}IF\s+EXISTS\b", re.IGNORECASE)


@dataclass(eq=False)
class Relation:
    """One table or view from its creation to its drop, under whatever names."""

    names: list[Name]  # in the order it had them
    creation: Ran | None = None  # None when that is not in the history
    dropped: bool = False
    events: list[Ran] = field(default_factory=list)  # creation, committed writes and changes of columns
    moves: list[Ran] = field(default_factory=list)  # renames, swaps, drops and UNDROP
    void: list[Ran] = field(default_factory=list)
    policy_ddl: list[Ran] = field(default_factory=list)
    key_ddl: list[Ran] = field(default_factory=list)  # each ALTER that added a foreign key
    doubted: list[Ran] = field(default_factory=list)  # each CREATE … IF NOT EXISTS that may have found it gone

    @property
    def temporary(self) -> bool:
        return bool(self.creation and self.creation.head.temporary)

    @property
    def is_variable(self) -> bool:
        return self.names[0].database == VARIABLES

    @property
    def is_view(self) -> bool:
        return bool(self.creation and self.creation.head.kind == "VIEW")

    @property
    def was_seen(self) -> bool:
        """Whether a statement has shown that it exists."""
        own = (ran for ran in (*self.events, *self.moves) if ran.head.kind not in ("SCHEMA", "DATABASE"))
        return any(not IF_EXISTS.match(ran.text) for ran in own)
