"""Parse one statement, turning every way in which that fails into SqlError."""

from __future__ import annotations

import logging
import re
from contextvars import ContextVar
from functools import reduce
from importlib.metadata import version

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError

from airflow_lineage_migrate.errors import MigrateError, SqlError, UsageError
from airflow_lineage_migrate.sql.lineage.naming import dialect_named
from airflow_lineage_migrate.sql.split import scan

MAX_STATEMENT_CHARACTERS = 2_000_000
_SPARE_NODES = 20_000
_REPLACE = re.compile(r"REPLACE\s+(?:(?:LOW_PRIORITY|DELAYED)\s+)?(?:INTO\b)?", re.IGNORECASE)
_NAME = r"""(?:"[^"]*+"|[\w$.]|IDENTIFIER\s*\([^()]*\))++"""
_LATE_IF_NOT_EXISTS = re.compile(rf"CREATE\s+(?:\w+\s+){{0,5}}?TABLE\s+{_NAME}\s+(IF\s+NOT\s+EXISTS)\b", re.IGNORECASE)
_CLUSTERING = re.compile(r"\bCLUSTER\s+BY\s*(LINEAR|)\s*\(", re.IGNORECASE)

# sqlglot logs each statement that it keeps as a Command. Callers see the Command and report it themselves.
_parsing = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _parsing.get())


class PastLimitError(SqlError):
    """Too long or too deeply nested, in any dialect."""


TOO_DEEP = "The statement is nested too deeply. Move its inner queries into CTEs."


def check_length(text: str) -> None:
    if len(text) > MAX_STATEMENT_CHARACTERS:
        raise PastLimitError(f"The statement is longer than {MAX_STATEMENT_CHARACTERS:,} characters. Split it.")


def parse(text: str, dialect: str | None) -> exp.Expr:
    check_length(text)
    reader = dialect_named(dialect)
    if dialect != "snowflake" and (verb := _REPLACE.match(text)):  # sqlglot lacks it, and it flows as an INSERT does.
        text = f"INSERT INTO {text[verb.end() :]}"
    first = next(scan(text), None) if dialect == "snowflake" else None
    late_condition = first and _LATE_IF_NOT_EXISTS.match(text, first.start)
    if late_condition:
        text = _blanked(text, late_condition)
    if first and first.key in ("CREATE", "ALTER") and _CLUSTERING.search(text):
        clauses = (_CLUSTERING.match(text, token.start) for token in scan(text) if token.key == "CLUSTER")
        text = reduce(_as_a_property if first.key == "CREATE" else _blanked, filter(None, list(clauses)), text)
    token = _parsing.set(True)
    try:
        # sqlglot backtracks exponentially over some nestings. Discarded nodes count too, so this ends it.
        trees = reader.parse(text, max_nodes=_SPARE_NODES + 2 * len(text))
    except ParseError as error:
        if str(error).startswith("Maximum "):
            raise PastLimitError(TOO_DEEP) from None
        near = error.errors[0].get("highlight") if error.errors else None
        raise SqlError(_not_understood(dialect, near)) from error
    except RecursionError:
        raise PastLimitError(TOO_DEEP) from None
    except SqlglotError as error:
        raise SqlError(_not_understood(dialect, None)) from error
    except Exception as error:  # sqlglot raises IndexError, TypeError and the like on some input, valid or not.
        raise _parser_fault(reader, error) from error
    finally:
        _parsing.reset(token)
    if not trees or trees[0] is None:
        raise SqlError(_not_understood(dialect, None))
    if late_condition and isinstance(trees[0], exp.Create):
        trees[0].set("exists", True)
    return trees[0]


def _parser_fault(reader: Dialect, error: Exception) -> MigrateError:
    parser, kind = f"sqlglot {version('sqlglot')}", type(error).__name__
    try:
        reader.parse("SELECT 1", max_nodes=_SPARE_NODES)
    except Exception:
        return UsageError(
            f"The installed {parser} fails on every statement ({kind}). Your SQL is not the cause. "
            "Install airflow-provider-lineage-migrate again, so that it gets a version of sqlglot that it supports."
        )
    return SqlError(
        f"The statement is not understood: {parser} failed on it ({kind}). If it is valid SQL, that is a parser bug."
    )


def _blanked(text: str, found: re.Match[str]) -> str:
    """Without words that sqlglot lacks. Every other word keeps its place, since SQL is edited by places."""
    return text[: found.start(1)] + re.sub(r"\S", " ", found[1]) + text[found.end(1) :]


def _as_a_property(text: str, clause: re.Match[str]) -> str:
    """sqlglot takes no operator in a clustering key, and any expression as the value of a property that it lacks."""
    start, end = clause.start(), clause.end() - 1
    return text[:start] + "CLUSTERS=" + re.sub(r"\S", " ", text[start + len("CLUSTERS=") : end]) + text[end:]


def _not_understood(dialect: str | None, near: str | None) -> str:
    # Only a bare word is quoted back: a string may hold a password.
    place = f" near {near[:40]}" if near and near.isidentifier() else ""
    return f"The statement is not understood as {dialect or 'standard'} SQL{place}. Check it, and the dialect."
