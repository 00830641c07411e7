"""Which tables a CREATE or ALTER TABLE declares foreign keys to."""

from __future__ import annotations

import re
from contextlib import suppress

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Parts
from airflow_lineage_migrate.sql.tokens import Tokens

_WORD = re.compile(r"(?i)\bREFERENCES\b")
_ALTER = re.compile(r"(?i)ALTER\s+(?:\w+\s+)?TABLE\b\s*(?:IF\s+EXISTS\b)?")


def referenced_tables(text: str) -> list[Parts]:
    """
    >>> referenced_tables("CREATE TABLE t (a INT REFERENCES s.p, b INT, FOREIGN KEY (b) REFERENCES q (id))")
    [('S', 'P'), ('Q',)]
    """
    found: list[Parts] = []
    if _WORD.search(text):
        with suppress(SqlError):
            tokens = Tokens(text)
            while not tokens.done:
                if tokens.take().key == "REFERENCES":
                    with suppress(SqlError):  # It may be a column's name.
                        found.append(tokens.name())
    return found


def table_given_a_key(text: str) -> Parts | None:
    """
    >>> table_given_a_key("ALTER TABLE IF EXISTS s.t ADD FOREIGN KEY (b) REFERENCES q")
    ('S', 'T')
    """
    if (found := _ALTER.match(text)) and referenced_tables(text):
        with suppress(SqlError):
            return Tokens(text[found.end() :]).name()
    return None
