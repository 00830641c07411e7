"""A PIVOT turns values into column names, and names travel where rows do not."""

from __future__ import annotations

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.history.relation import Relation

_STARTS_A_VALUE = tuple("'-0123456789")


def namers(reader: Reader, name: Name) -> list[Relation]:
    """If a column is named like a value: the table, and all from which its creation can have taken that name."""
    facts = reader.facts.get(name)
    if not (facts and any(column.name.startswith(_STARTS_A_VALUE) for column in facts.columns)):
        return []
    found = [reader.timeline.current(name)]
    for table in found:
        creation = table.creation
        queries = [reader.statement(creation)] if creation and creation.head.form == "query" else []
        reads = (reader.of(sql, creation) for sql in queries or reader.bodies(table, None))
        inputs = [*(each for one in reads for each in one.tables.values()), reader.model(table)]
        found += [each for each in dict.fromkeys(inputs) if each and each not in found]
    return found
