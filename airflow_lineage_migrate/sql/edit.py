"""The one applier of changes to SQL text. What no edit covers stays byte for byte."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from airflow_lineage_migrate.errors import SqlError


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    reason: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """An edit that lies wholly inside another goes with the text that the outer one replaces."""
    pieces = []
    position = 0
    # At one spot, an insertion comes first, then the widest replacement.
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.start != edit.end, -edit.end)):
        if edit.start >= position:
            pieces += [text[position : edit.start], edit.text]
            position = edit.end
        elif edit.end > position:
            raise SqlError(f"Two changes to the statement overlap ({edit.reason}).")
    return "".join([*pieces, text[position:]])
