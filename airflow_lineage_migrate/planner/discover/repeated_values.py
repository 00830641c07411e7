"""Ask a table's rows whether an open column repeats a hidden one. No history shows what a pipe or a client loads."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from airflow_lineage_migrate.client.batching import batches
from airflow_lineage_migrate.client.session import Session, each_or_error
from airflow_lineage_migrate.names import Name, identifier

Pair = tuple[str, str]  # a hidden column, and an open one
_TABLES_PER_QUERY = 20
_SAMPLED_ROWS = 1000
_SHORTEST_VALUE = 6  # A shorter one stands in other texts by chance.


def find_repeated_values(session: Session, wanted: Mapping[Name, Sequence[Pair]]) -> dict[Name, list[Pair]]:
    """The pairs in which most hidden values stand in the open column of their own row. No value is fetched."""

    def find(tables: list[Name]) -> dict[Name, list[Pair]]:
        queries = (_query(table, wanted[table], place) for place, table in enumerate(tables))
        rows = (row for batch in batches(queries, _TABLES_PER_QUERY) for row in session.rows(" UNION ALL ".join(batch)))
        found = {tables[row["place"]]: json.loads(row["pairs"]) for row in rows}
        return {table: [wanted[table][number] for number in numbers] for table, numbers in found.items()}

    # A policy may refuse the query. Such a table is shared with that policy.
    return {table: pairs for table, pairs in each_or_error(find, sorted(wanted)).items() if isinstance(pairs, list)}


def _query(table: Name, pairs: Sequence[Pair], place: int) -> str:
    columns = dict.fromkeys(identifier(column) for pair in pairs for column in pair)
    texts = ", ".join(f"COLLATE(LOWER(TO_VARCHAR({column})), '') AS {column}" for column in columns)
    numbers = ", ".join(f"IFF({_is_repeated(*map(identifier, pair))}, {n}, NULL)" for n, pair in enumerate(pairs))
    sample = f"SELECT {texts} FROM {table.sql} LIMIT {_SAMPLED_ROWS}"
    return f"SELECT {place} AS place, ARRAY_CONSTRUCT_COMPACT({numbers}) AS pairs FROM ({sample})"


def _is_repeated(hidden: str, other: str) -> str:
    """Each value counts once, so that a placeholder in both columns decides nothing."""
    telling = f"LENGTH({hidden}) >= {_SHORTEST_VALUE} AND {other} IS NOT NULL"
    repeated = f"COUNT(DISTINCT IFF({telling} AND CONTAINS({other}, {hidden}), {hidden}, NULL))"
    return f"2 * {repeated} > COUNT(DISTINCT IFF({telling}, {hidden}, NULL))"
