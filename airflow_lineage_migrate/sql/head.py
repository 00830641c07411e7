"""What a statement does and to which object, from its first words.

A history has too many statements to parse each, and one that is cut short or does not parse still has a head.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Parts
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.ddl import Definition, at_constraint, read_column
from airflow_lineage_migrate.sql.stages import is_unload
from airflow_lineage_migrate.sql.tokens import GAP, Tokens

Verb = Literal[
    "insert", "insert_many", "merge", "update", "delete", "truncate", "load", "blind_write",
    "create", "drop", "undrop", "rename", "swap", "columns", "other_ddl",
    "begin", "commit", "rollback", "set", "unset", "alter_session", "use", "select", "other",
]  # fmt: skip
WRITES = frozenset({"insert", "insert_many", "merge", "update", "delete", "truncate", "load", "blind_write"})
DDL = frozenset({"create", "drop", "undrop", "rename", "swap", "columns", "other_ddl"})

_PARTIAL_OVERWRITE = re.compile(r"DELETING\s+WHERE", re.IGNORECASE)
_MAKES_OR_MOVES = re.compile(
    r"(?is)(?:CREATE|ALTER(?=.*\b(?:RENAME\s+TO|SWAP\s+WITH)\b))\s+(?:\w+\s+){0,5}?(?:TABLE|VIEW)\s"
    r"|ALTER\s+(?:SCHEMA|DATABASE)\s.*\bSWAP\s+WITH\b"
)
_REMOVES = re.compile(r"(?is)DROP\s|ALTER\s.*\bRENAME\s+TO\b|CREATE\s+OR\s+REPLACE\s+(?:\w+\s+)?(?:SCHEMA|DATABASE)\s")
_RESHAPES = re.compile(r"(?is)ALTER\s+(?:\w+\s+)?TABLE\s.*\b(?:ADD|DROP|RENAME\s+COLUMN|POLICY)\b")
_RESTORES = re.compile(rf"(?i)\bFROM{GAP}(?:(?:BACKUP|SNAPSHOT){GAP}SET|ARCHIVE{GAP}OF)\b")
_KINDS = frozenset({"TABLE", "VIEW", "SCHEMA", "DATABASE"})
_TEMPORARY = frozenset({"TEMP", "TEMPORARY", "VOLATILE"})
_MODIFIERS = _TEMPORARY | {
    *("LOCAL", "GLOBAL", "SCOPED", "READ", "ONLY", "TRANSIENT", "SECURE", "RECURSIVE", "MATERIALIZED"),
    *("DYNAMIC", "EXTERNAL", "ICEBERG", "HYBRID", "EVENT"),
}
_SIZED_TYPES = frozenset(
    {"VARCHAR", "CHAR", "STRING", "TEXT", "NUMBER", "DECIMAL", "NUMERIC", "INT", "INTEGER", "BIGINT"}
)
_NOT_A_COLUMN = (("ROW",), ("ALL",), ("SEARCH", "OPTIMIZATION"), ("DATA", "METRIC"), ("STORAGE", "LIFECYCLE"))


class ColumnChange(NamedTuple):
    """A column added (no `old`), dropped (no `new`), renamed, or kept with a new type or stricter rules."""

    old: str | None
    new: Column | None

    @property
    def alters_rules(self) -> bool:
        """Whether it keeps its name and type, as under DROP DEFAULT or SET NOT NULL."""
        return self.new is not None and self.old == self.new.name and not self.new.type


class Into(NamedTuple):
    """One INTO clause of an INSERT."""

    name: Parts
    start: int
    name_end: int
    columns: tuple[str, ...]
    columns_end: int
    end: int


@dataclass(frozen=True, slots=True)
class Head:
    verb: Verb
    names: tuple[Parts, ...] = ()  # what it acts on; for rename and swap, both names
    kind: str = "TABLE"
    empties: bool = False  # no row from before is left
    literal: bool = False  # INSERT … VALUES with no query in it
    intos: tuple[Into, ...] = ()
    changes: tuple[ColumnChange, ...] = ()
    form: Literal["columns", "query", "like", "clone"] = "columns"  # of a CREATE
    body: int = 0  # where a CREATE's query, or the name that it copies, starts
    temporary: bool = False
    if_missing: bool = False


def read_head(text: str) -> Head:
    """Never raises. A head that cannot be read is `other`, or `blind_write` if it began as a write."""
    tokens, first = Tokens(text), ""
    try:
        first = tokens.take().key
        return _READERS[first](tokens) if first in _READERS else Head(_PLAIN_VERBS.get(first, "other"))
    except SqlError:
        is_write = first.lower() in WRITES or (first == "COPY" and not is_unload(text))
        return Head("blind_write" if is_write else "other")


def restores_a_backup(head: Head, text: str) -> bool:
    """Whether it makes a table, schema or database from rows that Snowflake kept, and does not say whose they were."""
    return head.verb == "create" and bool(_RESTORES.search(text, 0, head.body))


def is_blind_ddl(head: Head, text: str) -> bool:
    """Whether it makes or moves a table or view whose name cannot be read."""
    return head.verb == "other" and bool(_MAKES_OR_MOVES.match(text))


def is_blind_removal(head: Head, text: str) -> bool:
    """Whether it may leave a name without its table, and which name cannot be read."""
    return head.verb == "other" and bool(_REMOVES.match(text))


def is_blind_alter(head: Head, text: str) -> bool:
    """Whether it changes the columns or policies of a table whose name cannot be read."""
    return head.verb == "other" and bool(_RESHAPES.match(text)) and "IDENTIFIER" in text.upper()


def _insert(tokens: Tokens) -> Head:
    overwrite = tokens.accept("OVERWRITE")
    if tokens.accept("ALL") or tokens.accept("FIRST"):
        intos = []
        while tokens.key == "INTO" or tokens.key in ("WHEN", "ELSE"):
            tokens.until({"INTO"})
            intos.append(_into(tokens, with_values=True))
        return Head("insert_many", tuple(into.name for into in intos), empties=overwrite, intos=tuple(intos))
    into = _into(tokens, with_values=False)
    overwrite = overwrite and not _PARTIAL_OVERWRITE.search(tokens.text)
    literal = tokens.key == "VALUES" and not _holds_a_query(tokens)
    return Head("insert", (into.name,), empties=overwrite, literal=literal, intos=(into,))


def _into(tokens: Tokens, with_values: bool) -> Into:
    start = tokens.peek().start
    tokens.accept("INTO")
    name, name_end = tokens.name(), tokens.end
    has_list = tokens.key == "(" and tokens.peek(1).key not in ("SELECT", "WITH", "(")
    columns = tokens.word_list() if has_list else ()
    columns_end = tokens.end
    if with_values and tokens.accept("VALUES"):
        tokens.item()
    return Into(name, start, name_end, columns, columns_end, tokens.end)


def _holds_a_query(tokens: Tokens) -> bool:
    if "SELECT" not in tokens.text.upper():
        return False
    try:
        while tokens.key and tokens.key != "SELECT":
            tokens.take()
    except SqlError:  # The text was cut inside a string.
        return False
    return bool(tokens.key)


def _delete(tokens: Tokens) -> Head:
    tokens.accept("FROM")
    name = tokens.name()
    tokens.until({"WHERE", "USING"})
    _ = tokens.accept("WHERE", "TRUE") or tokens.accept("WHERE", "1", "=", "1")
    return Head("delete", (name,), empties=tokens.done)


def _truncate(tokens: Tokens) -> Head:
    tokens.accept("TABLE")
    tokens.accept("IF", "EXISTS")
    return Head("truncate", (tokens.name(),), empties=True)


def _copy(tokens: Tokens) -> Head:
    return Head("load", (tokens.name(),)) if tokens.accept("INTO") else Head("other")


def _merge(tokens: Tokens) -> Head:
    tokens.accept("INTO")
    return Head("merge", (tokens.name(),))


def _kind(tokens: Tokens) -> tuple[str, set[str]]:
    modifiers = set()
    while tokens.key in _MODIFIERS:
        modifiers.add(tokens.take().key)
    return tokens.take().key, modifiers


def _create(tokens: Tokens) -> Head:
    tokens.accept("OR", "REPLACE")
    or_alter = tokens.accept("OR", "ALTER")
    kind, modifiers = _kind(tokens)
    if kind not in _KINDS:
        return Head("other_ddl")
    if_missing = tokens.accept("IF", "NOT", "EXISTS") or (or_alter and kind == "TABLE" and "DYNAMIC" not in modifiers)
    name = tokens.name()
    if_missing = tokens.accept("IF", "NOT", "EXISTS") or if_missing  # Snowpark writes it after the name.
    tokens.until({"AS", "LIKE", "CLONE"})
    return Head(
        "create",
        (name,),
        kind,
        empties=True,
        form=_FORMS.get(tokens.take().key, "columns"),
        body=tokens.peek().start,
        temporary=bool(modifiers & _TEMPORARY),
        if_missing=if_missing,
    )


def _drop(tokens: Tokens, verb: Verb = "drop") -> Head:
    kind, _ = _kind(tokens)
    tokens.accept("IF", "EXISTS")
    return Head(verb, (tokens.name(),), kind) if kind in _KINDS else Head("other_ddl")


def _alter(tokens: Tokens) -> Head:
    kind, _ = _kind(tokens)
    if kind not in _KINDS:
        return Head("alter_session" if kind == "SESSION" else "other_ddl")
    tokens.accept("IF", "EXISTS")
    name = tokens.name()
    if tokens.accept("RENAME", "TO"):
        return Head("rename", (name, tokens.name()), kind)
    if tokens.accept("SWAP", "WITH"):
        return Head("swap", (name, tokens.name()), kind)
    changes = _column_changes(tokens) if kind == "TABLE" else []
    return Head("columns", (name,), changes=tuple(changes)) if changes else Head("other_ddl")


def _column_changes(tokens: Tokens) -> list[ColumnChange]:
    action = tokens.take().key
    if action in ("ALTER", "MODIFY"):
        return _altered_columns(tokens)
    if action not in ("ADD", "DROP", "RENAME"):
        return []
    if not tokens.accept("COLUMN") and (
        at_constraint(tokens) or tokens.peek(1).key == "POLICY" or any(tokens.at(*words) for words in _NOT_A_COLUMN)
    ):
        return []
    if action == "RENAME":
        old, _, new = tokens.word(), tokens.take(), tokens.word()
        return [ColumnChange(old, Column(new, ""))]
    tokens.accept("(")
    changes: list[ColumnChange] = []
    while not changes or tokens.accept(","):
        tokens.accept("COLUMN")
        _ = tokens.accept("IF", "EXISTS") or tokens.accept("IF", "NOT", "EXISTS")
        column = read_column(tokens, Definition(tokens.text))
        changes.append(ColumnChange(None, column) if action == "ADD" else ColumnChange(column.name, None))
    return changes


def _altered_columns(tokens: Tokens) -> list[ColumnChange]:
    """Those that lost a default or became NOT NULL, which earlier statements may not survive, and those widened."""
    changes: list[ColumnChange] = []
    tokens.accept("(")
    while not tokens.done and tokens.key != ")":
        tokens.accept("COLUMN")
        name = tokens.word()
        if tokens.accept("SET", "DATA", "TYPE") or tokens.accept("TYPE") or tokens.key in _SIZED_TYPES:
            changes.append(ColumnChange(name, Column(name, tokens.until({",", "NOT", "NULL", "COMMENT"}))))
        if tokens.at("SET", "NOT", "NULL") or tokens.at("NOT", "NULL") or tokens.at("DROP", "DEFAULT"):
            changes.append(ColumnChange(name, Column(name, "", nullable=tokens.at("DROP"))))
        tokens.until({","})
        tokens.accept(",")
    return changes


def _begin(tokens: Tokens) -> Head:
    # BEGIN also opens a block of Snowflake Scripting.
    return Head("begin" if tokens.done or tokens.key in ("TRANSACTION", "WORK", "NAME") else "other")


_FORMS: dict[str, Literal["query", "like", "clone"]] = {"AS": "query", "LIKE": "like", "CLONE": "clone"}
_PLAIN_VERBS: dict[str, Verb] = {
    "START": "begin",
    "COMMIT": "commit",
    "ROLLBACK": "rollback",
    "SET": "set",
    "UNSET": "unset",
    "USE": "use",
    "COMMENT": "other_ddl",
    "SELECT": "select",
    "WITH": "select",
    "(": "select",
}
_READERS: dict[str, Callable[[Tokens], Head]] = {
    "INSERT": _insert,
    "MERGE": _merge,
    "UPDATE": lambda tokens: Head("update", (tokens.name(),)),
    "DELETE": _delete,
    "TRUNCATE": _truncate,
    "COPY": _copy,
    "CREATE": _create,
    "DROP": _drop,
    "UNDROP": lambda tokens: _drop(tokens, "undrop"),
    "ALTER": _alter,
    "BEGIN": _begin,
}
