"""Code is published whole, so refuse code that spells out a secret or a value of a hidden column."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.also.statements import met_by_constants
from airflow_lineage_migrate.planner.compile.blockers import Withheld
from airflow_lineage_migrate.planner.hidden.plain_text import compared_under_any_name, inserted_in_text

_SECRET = re.compile(
    r"""(AWS_SECRET_KEY|AWS_SECRET_ACCESS_KEY|AWS_TOKEN|AZURE_SAS_TOKEN|MASTER_KEY|PASSWORD|SECRET_STRING)
    (?:\s+\w+)?['"]?\s*(?::=|=|:|\sDEFAULT)\s*(?:(?:\\?'|\\?")++|\$\$)
    (?![\s;,)]|$|\|\||\$?\{[\w.]*\}|%s\b|%\(|\+\s*[\w.]+\s*\+\s*\\?['"])  # It is empty, or a variable takes its place.
    """,
    re.IGNORECASE | re.VERBOSE,
)


def refuse_secrets(code: str) -> None:
    if found := _SECRET.search(code):
        raise Withheld(
            "its code holds a secret",
            f"Its code gives {found[1].upper()} a value, and the target can read the plan's SQL. Move the value into "
            "a secret or an integration, or exclude the object.",
        )


def refuse_hidden_values(code: str, table: Name, columns: Sequence[str], hidden: Collection[str], writes: bool) -> None:
    """`columns` are all of the table's, in order."""
    exposed = [
        *compared_under_any_name(code, hidden),
        *(name for name in inserted_in_text(code, table, columns) if writes and name in hidden),
        *met_by_constants(code, table, columns, hidden),
    ]
    if exposed:
        raise Withheld(
            "its SQL may hold a hidden value",
            f"Its code holds a constant that may be a value of {spell(*table, exposed[0])}, which is hidden. "
            "The target can read the plan's SQL. Move the constant into a table, or exclude the object.",
        )
