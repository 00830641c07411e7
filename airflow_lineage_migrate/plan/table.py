"""A table's shape, and the DDL that makes it."""

from __future__ import annotations

from dataclasses import dataclass

from airflow_lineage_migrate.names import Name, identifier, literal


@dataclass(frozen=True)
class Identity:
    start: int
    step: int
    ordered: bool


@dataclass(frozen=True)
class Column:
    """`type`, `default` and `expression` are SQL as the source wrote it; in a plan, with target names."""

    name: str
    type: str  # with its COLLATE, if any
    nullable: bool = True
    default: str | None = None
    identity: Identity | None = None
    expression: str | None = None  # of a virtual column, which cannot be written
    comment: str | None = None

    @property
    def sql(self) -> str:
        words = [identifier(self.name), self.type]
        if self.expression:
            words.append(f"AS {self.expression}")
        if not self.nullable:
            words.append("NOT NULL")
        if self.default:
            words.append(f"DEFAULT {self.default}")
        if self.identity:
            order = "ORDER" if self.identity.ordered else "NOORDER"
            words.append(f"AUTOINCREMENT START {self.identity.start} INCREMENT {self.identity.step} {order}")
        if self.comment is not None:
            words.append(f"COMMENT {literal(self.comment)}")
        return " ".join(words)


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
