"""Table and column lineage of SQL text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.sql.lineage.naming import Naming, naming_for
from airflow_lineage_migrate.sql.lineage.parsing import parse
from airflow_lineage_migrate.sql.lineage.statements import Analysis, analyse
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.sql.split import split_statements


@dataclass(frozen=True)
class SqlLineage:
    """Dotted names, sorted, in the letter case that the dialect stores."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    columns: tuple[tuple[str, str], ...]  # (source column, written column)
    unread: tuple[str, ...]  # Statements, such as CALL, whose effect their text does not show.


def sql_lineage(
    sql: str,
    dialect: str | None = "snowflake",
    default_database: str | None = None,
    default_schema: str | None = None,
    schema: Mapping[str, Iterable[str]] | None = None,
) -> SqlLineage:
    """What a script reads and writes, and which column feeds which. Invalid SQL raises a ValueError.

    `schema` maps table names to their column names in order. Without it `*` stays `*`, and an INSERT with no
    column list takes the names of its SELECT.
    """
    naming = naming_for(dialect)
    tables = _Tables(naming, default_database, default_schema, schema or {})
    reads: set[str] = set()
    writes: set[str] = set()
    columns: set[tuple[str, str]] = set()
    unread = []
    for piece in split_statements(sql, dialect):
        try:
            tree = parse(piece.text, dialect)
            found = analyse(tree, naming, tables.columns)
        except SqlError as error:
            raise SqlError(f"Line {piece.line}: {error}") from error
        names = tree.find_all(exp.DynamicIdentifier) if "identifier" in piece.text.lower() else ()
        if isinstance(tree, exp.Command | exp.Block | exp.Execute) or any(not name.this.is_string for name in names):
            unread.append(piece.text)
        reads.update(map(tables.name, found.uses.tables))
        for write in found.writes:
            writes.add(target := tables.name(write.table))
            for item in write.fields:
                sources = item.value.sources()
                columns.update((f"{tables.name(table)}.{name}", f"{target}.{item.name}") for table, name in sources)
        tables.learn(tree, found)
    return SqlLineage(tuple(sorted(reads)), tuple(sorted(writes)), tuple(sorted(columns)), tuple(unread))


class _Tables:
    """Full names, and the columns that the caller or an earlier statement gave."""

    def __init__(
        self, naming: Naming, database: str | None, schema: str | None, known: Mapping[str, Iterable[str]]
    ) -> None:
        self.naming = naming
        self.database, self.schema = naming.dotted(database or ""), naming.dotted(schema or "")
        self.known = {
            self._full(naming.dotted(name)).lower(): [".".join(naming.dotted(column)) for column in columns]
            for name, columns in known.items()
        }

    def name(self, table: exp.Table) -> str:
        parts = self.naming.table(table)
        if len(parts) == 2 and table.catalog:  # db..t
            parts = (parts[0], self.naming.word("public"), parts[1])
        return self._full(parts)

    def columns(self, table: exp.Table) -> Sequence[str] | None:
        return self.known.get(self.name(table).lower()) if self.known else None

    def learn(self, tree: exp.Expr, found: Analysis) -> None:
        if isinstance(tree, exp.Use) and isinstance(tree.this, exp.Table):
            parts, kind = self.naming.table(tree.this), tree.text("kind").upper()
            if kind == "SCHEMA" or len(parts) == 2:
                self.database, self.schema = parts[:-1] or self.database, parts[-1:]
            elif kind in ("", "DATABASE"):
                self.database, self.schema = parts, self.naming.dotted("public" * (self.naming.dialect == "snowflake"))
        elif isinstance(tree, exp.Alter):  # A swap exchanges the layouts too.
            for write in found.writes:
                names = [item.name for item in write.fields]
                self.known[self.name(write.table).lower()] = [] if STAR in names else names
        elif isinstance(tree, exp.Create) and found.writes:
            declared = (item for item in tree.this.expressions if isinstance(item, exp.ColumnDef))
            names = [item.name for item in found.writes[-1].fields] or [self.naming.name(item) for item in declared]
            self.known[self.name(found.writes[-1].table).lower()] = [] if STAR in names else names

    def _full(self, parts: tuple[str, ...]) -> str:
        if len(parts) == 1:
            parts = self.schema + parts
        return ".".join(self.database + parts if len(parts) < 3 else parts)
