"""A PIVOT, or a CASE for each value, turns values into column names, and names travel where rows do not."""

from __future__ import annotations

import re
from collections.abc import Set

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.history.relation import Relation

_STARTS_A_VALUE = tuple("'-0123456789")
_TEXT = re.compile(r"'([^']*)'")
_NAME = re.compile(r'"([^"]+)"|([\w$]+)')
_NAMED_LIKE_A_VALUE = re.compile(r"""(?:"'(?:[^"]|"")*"|"-?[\d.]+")""")


def values_as_names(reader: Reader) -> set[str]:
    """In upper case, the texts that a CREATE has both as a constant and as a name."""
    found = set[str]()
    for text in {table.creation.text.upper() for table in reader.timeline.written() if table.creation}:
        if constants := set(_TEXT.findall(text)):
            found |= constants.intersection(quoted or bare for quoted, bare in _NAME.findall(_TEXT.sub(" ", text)))
    return found


def without_values(message: str) -> str:
    """Without the quoted names that a PIVOT may have made."""
    return _NAMED_LIKE_A_VALUE.sub('"…"', message)


def namers(reader: Reader, name: Name, values: Set[str]) -> list[Relation]:
    """If a column is named like a value: the table, and all from which its creation can have taken that name."""
    facts = reader.facts.get(name)
    if not (facts and any(it.name.startswith(_STARTS_A_VALUE) or it.name.upper() in values for it in facts.columns)):
        return []
    found = [reader.timeline.current(name)]
    for table in found:
        creation = table.creation
        queries = [reader.statement(creation)] if creation and creation.head.form == "query" else []
        reads = (reader.of(sql, creation) for sql in queries or reader.bodies(table, None))
        inputs = [*(each for one in reads for each in one.tables.values()), reader.model(table)]
        found += [each for each in dict.fromkeys(inputs) if each and each not in found]
    return found
