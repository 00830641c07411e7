"""What both readers of a dbt project yield."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Model:
    """A model, snapshot, seed or source. Names are as dbt has them: unquoted, in the case they were typed in."""

    id: str
    kind: str
    name: str
    database: str | None
    schema: str | None
    alias: str  # The table's own name.
    path: Path
    line: int = 1
    relation_name: str | None = None  # The full name as dbt writes it in SQL, with any quotes.
    materialization: str = ""
    compiled_sql: str | None = None
    depends_on: tuple[str, ...] = ()
    problem: str | None = None  # Why the SQL is missing or may be incomplete.


@dataclass(frozen=True)
class Exposure:
    name: str
    kind: str
    path: Path
    line: int
    depends_on: tuple[str, ...]


@dataclass
class Project:
    models: list[Model] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)
    adapter: str | None = None
    problems: list[tuple[Path, str]] = field(default_factory=list)
