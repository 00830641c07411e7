"""A table's shape, and the DDL that makes it."""

from __future__ import annotations

from dataclasses import dataclass

from airflow_lineage_migrate.names import Name, literal
from airflow_lineage_migrate.sql.column import Column


@dataclass(frozen=True)
class ForeignKey:
    """Not part of the CREATE: it is added once both tables stand, since two tables may refer to each other."""

    columns: tuple[str, ...]
    parent: Name  # the source name
    parent_columns: tuple[str, ...]
    name: str | None = None


@dataclass(frozen=True)
class PolicyAttachment:
    """A policy on the target that must be attached before any row is loaded."""

    kind: str  # "masking" or "row access"
    policy: Name  # the target name
    columns: tuple[str, ...]  # for masking: the masked column, then the policy's other arguments


@dataclass(frozen=True)
class TableShape:
    columns: tuple[Column, ...]
    constraints: tuple[str, ...] = ()  # primary, unique and check constraints, as SQL
    foreign_keys: tuple[ForeignKey, ...] = ()
    cluster_by: str | None = None  # with its parentheses
    comment: str | None = None
    transient: bool = False
    policies: tuple[PolicyAttachment, ...] = ()

    @property
    def stored_columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if not column.expression)

    def create_statement(self, name: Name) -> str:
        """CREATE TABLE, without foreign keys and policies. `AS SELECT …` may follow it."""
        elements = ",\n  ".join([*(column.sql for column in self.columns), *self.constraints])
        words = [f"CREATE {'TRANSIENT ' if self.transient else ''}TABLE {name.sql} (\n  {elements}\n)"]
        if self.cluster_by:
            words.append(f"CLUSTER BY {self.cluster_by}")
        if self.comment is not None:
            words.append(f"COMMENT = {literal(self.comment)}")
        return " ".join(words)
