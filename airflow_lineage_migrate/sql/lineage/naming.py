"""How a dialect spells and finds names."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy
from sqlglot.errors import ErrorLevel

from airflow_lineage_migrate.errors import SqlError

_WITHOUT_LATERAL_ALIASES = (None, "", "postgres", "mysql", "tsql", "oracle", "sqlite", "bigquery", "trino", "presto")
_WITH_DUAL = (None, "", "snowflake", "oracle", "mysql", "teradata", "exasol")


@dataclass(frozen=True)
class Naming:
    dialect: str | None
    upper: bool
    keeps_quoted: bool

    @property
    def sees_aliases(self) -> bool:
        """Whether `SELECT a AS b, b + 1` is allowed."""
        return self.dialect not in _WITHOUT_LATERAL_ALIASES

    @property
    def recurses_unasked(self) -> bool:
        """Whether a CTE may read itself without the word RECURSIVE."""
        return self.dialect in (None, "snowflake", "tsql", "oracle")

    @property
    def is_exact(self) -> bool:
        """Whether "a" and A can be told apart. Elsewhere that may depend on the server's settings."""
        return self.dialect == "snowflake"

    def key(self, name: str) -> str:
        """Equal for the names that mean the same."""
        return name if self.is_exact else name.lower()

    def alias(self, node: exp.Expr) -> str:
        alias = node.args.get("alias")
        alias = alias.this if isinstance(alias, exp.TableAlias) else alias
        return self.name(alias) if self.is_exact and isinstance(alias, exp.Identifier) else node.alias

    def word(self, text: str) -> str:
        return text.upper() if self.upper else text.lower()

    def name(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Column | exp.ColumnDef) and isinstance(node.this, exp.Expr):
            node = node.this
        return node.name if self.keeps_quoted and node.args.get("quoted") else self.word(node.name)

    def output(self, item: exp.Expr) -> str:
        """The name that a SELECT gives to one of its items."""
        if isinstance(item, exp.Alias):
            return self.name(item.args["alias"])
        inner = item
        while isinstance(inner, exp.Cast | exp.Paren):
            inner = inner.this
        inner = self.identified_column(inner) or inner
        if isinstance(inner, exp.Dot):
            inner = inner.expression
        if isinstance(inner, exp.Column | exp.Identifier):
            return self.name(inner)
        if self.dialect == "postgres" and isinstance(inner, exp.Func):
            return self.word(inner.name if isinstance(inner, exp.Anonymous) else inner.sql_name())
        if item.find(exp.Query):  # Writing out each of many nested subqueries would take cubic time.
            return self.word(f"_col{item.index or 0}")
        return self.word(sql_text(item, self.dialect))

    def alias_columns(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        return [self.name(column) for column in alias.columns] if isinstance(alias, exp.TableAlias) else []

    def table(self, node: exp.Table) -> tuple[str, ...]:
        """A table's name as written, also inside `IDENTIFIER('db.s.t')`; empty for a stage or a function."""
        if isinstance(node.this, exp.Identifier | exp.Dot):
            return tuple(self.name(part) for part in node.parts)
        if isinstance(node.this, exp.DynamicIdentifier) and is_text(node.this.this):
            return self.dotted(node.this.this.name)
        return ()

    def is_dual(self, name: tuple[str, ...]) -> bool:
        """DUAL is one constant row, and no table."""
        return self.dialect in _WITH_DUAL and name in ((self.word("dual"),), (self.word("sys"), self.word("dual")))

    def identified_column(self, node: exp.Expr) -> exp.Column | None:
        """The column that `IDENTIFIER('t.a')` or `IDENTIFIER('t').a` names, as a node outside the tree."""
        call = node.this if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier) else node
        if not isinstance(call, exp.DynamicIdentifier) or call.expressions or not is_text(call.this):
            return None
        names = (*self.dotted(call.this.name), *([] if call is node else [self.name(node.expression)]))
        parts = [exp.Identifier(this=name, quoted=True).update_positions(call.this) for name in reversed(names)]
        return exp.Column(**dict(zip(("this", "table", "db", "catalog"), parts, strict=False))) if parts else None

    def dotted(self, text: str) -> tuple[str, ...]:
        """The parts of a name that was given as text."""
        parts = [""]
        for place, run in enumerate(text.split('"')):
            if place % 2:
                parts[-1] += run if self.keeps_quoted else self.word(run)
            else:
                first, *others = self.word(run).split(".")
                parts[-1] += first
                parts += others
        return tuple(part for part in parts if part)


def sql_text(node: exp.Expr, dialect: str | None) -> str:
    """For names and for display. sqlglot would log each thing that the dialect lacks."""
    return dialect_named(dialect).generate(node, comments=False, unsupported_level=ErrorLevel.IGNORE)


def plain_sql(node: exp.Expr) -> str:
    """For telling Snowflake expressions apart. sqlglot's own dialect cannot write an object with a computed key."""
    try:
        return node.sql()
    except ValueError:
        return sql_text(node, "snowflake")


def is_known_function(name: str) -> bool:
    """sqlglot knows most of Snowflake's built-ins, and other dialects' too."""
    return name in dialect_named("snowflake").parser_class.FUNCTIONS


def is_text(node: exp.Expr) -> bool:
    return node.is_string or isinstance(node, exp.RawString)


@cache
def naming_for(dialect: str | None) -> Naming:
    strategy = dialect_named(dialect).normalization_strategy
    upper = strategy in (NormalizationStrategy.UPPERCASE, NormalizationStrategy.CASE_INSENSITIVE_UPPERCASE)
    return Naming(dialect, upper, keeps_quoted=not strategy.name.startswith("CASE_INSENSITIVE"))


@cache
def dialect_named(dialect: str | None) -> Dialect:
    try:
        return Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise SqlError(str(error)) from error
