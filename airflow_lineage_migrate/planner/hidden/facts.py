"""What is known today of an object in the plan, or above it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.source_object import SeenEdge
from airflow_lineage_migrate.planner.hidden.hashing import is_text
from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks, Masking, Origin
from airflow_lineage_migrate.planner.hidden.reductions import Rules
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.ddl import Definition, Policy
from airflow_lineage_migrate.sql.lineage.values import STAR

ON_ONE_COLUMN = ("masking", "projection")


@dataclass(frozen=True)
class Facts:
    name: Name
    kind: str
    definitions: Sequence[Definition] = ()
    policies: Sequence[Policy] = ()
    edges: Sequence[SeenEdge] | None = ()  # None where the edition has no lineage
    omitted: frozenset[str] = frozenset()
    unloaded: Sequence[Name] = ()  # the tables that were unloaded to a stage from which it was loaded
    rules: Rules | None = None
    is_a_stranger: bool = False  # a statement that the role cannot see yet may have given it this name
    has_an_unseen_write: bool = False  # the role cannot see its statement yet
    omits: bool = False  # the file says `on_policy: omit_columns`

    @property
    def columns(self) -> Sequence[Column]:
        return self.definitions[0].columns if self.definitions else ()

    @property
    def row_policies(self) -> list[Policy]:
        return [policy for policy in self.policies if not (policy.kind in ON_ONE_COLUMN and policy.columns)]

    @property
    def hidden_columns(self) -> set[str]:
        return {mark.origin.column for mark in self.own_marks.all if mark.origin.column}

    @cached_property
    def own_marks(self) -> Marks:
        """What its own policies, filter and masks hide. Each setting that hides part of an object belongs here."""
        marks = Marks()
        rules, columns = self.rules or Rules(), {column.name: column for column in self.columns}
        for name, mask in rules.masks.items():
            cause: Masking = "erase" if mask == "erase" else "sql mask"
            if mask == "hash" and name in columns:
                cause = "text hash" if is_text(columns[name]) else "number hash"
            # A misspelt mask may have been meant for any column.
            marks.mark(name if name in columns else STAR, [Mark(Origin(cause, self.name, name))])
        if rules.conditions:
            chosen = Mark(Origin("where", self.name), carried=False)
            marks.add(Marks({STAR: {chosen}}, {chosen}))
        for policy in self.policies:
            if rules.replaces(policy) and policy.columns[0] not in self.omitted:
                continue
            if policy.kind in ON_ONE_COLUMN and policy.columns:
                column = policy.columns[0]
                marks.mark(column, [Mark(Origin("omitted" if column in self.omitted else "policy", self.name, column))])
            else:
                whole = Mark(Origin("policy", self.name), carried=False)
                marks.add(Marks({STAR: {whole}}, {whole}))
        return marks
