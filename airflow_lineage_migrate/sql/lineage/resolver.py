"""What the reader of FROM clauses needs from the resolver of queries. Each calls the other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.naming import Naming
from airflow_lineage_migrate.sql.lineage.scope import Scope
from airflow_lineage_migrate.sql.lineage.values import Relation, Value

ColumnsOf = Callable[[exp.Table], Sequence[str] | None]


@dataclass
class Uses:
    """All that a statement touches, whether or not it reaches an output column."""

    tables: list[exp.Table] = field(default_factory=list)
    named: list[Value] = field(default_factory=list)  # Every column that is spelled out.
    spelled: list[tuple[exp.Expr, Value]] = field(default_factory=list)  # The same, each with its name's node.
    excluded: list[tuple[exp.Expr, Value]] = field(default_factory=list)  # Every column after EXCLUDE.
    starred: list[Value] = field(default_factory=list)  # Every column that a * expands to.
    computed: list[Value] = field(default_factory=list)  # Every column of every query, used or not.
    filters: list[Value] = field(default_factory=list)  # What decides which rows there are.
    paired: list[Value] = field(default_factory=list)  # Each has columns that USING, INTERSECT or EXCEPT matches.
    ranked: list[Value] = field(default_factory=list)  # The filters that ORDER BY gives by their places.
    doubted: set[int] = field(default_factory=set)  # The ids of names taken for aliases, beside unknown columns.
    has_unknown_width: bool = False  # A * stands for columns that are not known, such as a table function's.


class Resolver(Protocol):
    naming: Naming
    columns_of: ColumnsOf
    uses: Uses

    def query(self, node: exp.Expr, outer: Scope) -> Relation: ...

    def value(self, root: exp.Expr, scope: Scope) -> Value: ...

    def filter(self, node: exp.Expr | None, scope: Scope) -> None: ...

    def projection(self, items: Sequence[exp.Expr], scope: Scope) -> Relation: ...
