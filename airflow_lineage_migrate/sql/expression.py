"""Check the SQL of `where` and `mask` before it becomes part of a query."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from airflow_lineage_migrate.config import Config, SqlMask
from airflow_lineage_migrate.errors import SqlError, UsageError
from airflow_lineage_migrate.names import Pattern, spell
from airflow_lineage_migrate.sql.split import scan
from airflow_lineage_migrate.sql.statement import Statement, analyse
from airflow_lineage_migrate.sql.volatility import volatility_of


def enclosed(text: str) -> str:
    """The line break ends a comment."""
    return f"({text.strip()}\n)"


def conjuncts(condition: str) -> set[exp.Expr]:
    """The parts that AND joins, without TRUE. Letter case and spacing do not tell two apart."""
    tree = normalize_identifiers(analyse(f"SELECT {enclosed(condition)}").tree.expressions[0].copy(), "snowflake")
    parts = tree.walk(prune=lambda node: not isinstance(node, exp.And | exp.Paren))
    return {node for node in parts if not isinstance(node, exp.And | exp.Paren)} - {exp.true()}


def read_expressions(config: Config) -> list[tuple[Pattern, Statement]]:
    """Each `where` and `sql` mask, with its key under `objects`. Raises UsageError for a bad one."""
    found = []
    for pattern, settings in config.objects.items():
        texts = {"where": settings.where} if settings.where else {}
        texts |= {f"mask > {spell(name)}": it.sql for name, it in settings.mask.items() if isinstance(it, SqlMask)}
        for key, text in texts.items():
            try:
                found.append((pattern, _read(text, repeatable=key == "where")))
            except SqlError as error:
                what = "condition, as it would stand after WHERE" if key == "where" else "expression"
                message = f"objects > {pattern} > {key}: give one {what}. {error} Nothing was changed."
                raise UsageError(message) from None
    return found


def _read(text: str, repeatable: bool) -> Statement:
    """A SELECT of it. Raises SqlError unless it is one expression that only reads. No message repeats the text."""
    depth, keys = 0, [token.key for token in scan(text)]
    for key in keys:
        depth += (key == "(") - (key == ")")
        if depth < 0 or key == ";":
            raise SqlError("It goes on after a closing parenthesis or a semicolon.")
    if keys[:1] in (["SELECT"], ["WITH"]):
        raise SqlError("It is a query. Put a subquery in parentheses.")
    try:
        statement = analyse(f"SELECT {enclosed(text)}")
    except SqlError:
        raise SqlError("It is not understood as Snowflake SQL.") from None
    value = statement.tree.expressions[0].this
    if not keys or isinstance(statement.tree.expressions[0], exp.Tuple) or isinstance(value, exp.Alias | exp.Star):
        raise SqlError("It is empty, a list, or has an alias.")
    if statement.has_binds or statement.variables:
        raise SqlError("It uses a bind or a session variable, which has no value here.")
    if any(each.role in ("write", "sequence", "stage") for each in statement.references) or any(
        call.parts[0].startswith("SYSTEM$") for call in statement.bare_calls
    ):
        raise SqlError("It may only read tables: no sequence, stage or SYSTEM$ function.")
    if repeatable and any(map(_chooses_freely, statement.tree.walk())):
        raise SqlError(
            "Random values, SAMPLE or a LIMIT without ORDER BY would choose other rows each time. "
            "For a steady tenth of the rows, write MOD(ABS(HASH(id)), 10) = 0."
        )
    return statement


def _chooses_freely(node: exp.Expr) -> bool:
    if isinstance(node, exp.Limit | exp.Fetch):
        return not (node.parent and node.parent.args.get("order"))
    return isinstance(node, exp.TableSample) or volatility_of(node) == "random"
