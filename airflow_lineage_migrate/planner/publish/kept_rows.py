"""Try each filter and mask at the source before anything is published, and count the rows that it keeps."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from airflow_lineage_migrate.client.batching import batches
from airflow_lineage_migrate.client.session import Session, WarehouseError, each_or_error
from airflow_lineage_migrate.config import SqlMask
from airflow_lineage_migrate.errors import SqlError, listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import Plan
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Withheld
from airflow_lineage_migrate.planner.discover.source_object import Sources
from airflow_lineage_migrate.planner.hidden.reductions import Rules, in_a_cycle
from airflow_lineage_migrate.planner.publish.extracts import Extracts
from airflow_lineage_migrate.sql.column import Column

_TABLES_PER_QUERY = 50
_NO_TIME_TRAVEL = 707
# These errors are about names and types. Any other may quote a value, and a blocked table's reason is published.
_QUOTABLE = frozenset({904, 1044, 2003, 2043, 2140, 2141, 3001})
_AS_A_VALUE = re.compile(r'(?:[=<>,]|\bIN\s*\(|\bI?LIKE\b)\s*"?([\w$]+)')
_UNHASHABLE = ("GEO", "VECTOR", "MAP", "ARRAY(", "OBJECT(")


def count_kept_rows(
    session: Session, extracts: Extracts, previous: Plan | None, sources: Sources, tables: Sequence[Name]
) -> dict[Name, int | Blocked]:
    extracts = replace(extracts, sources=sources)
    found: dict[Name, int | Blocked] = {}
    for name in tables:
        try:
            snapshot, before = extracts.snapshot(name), previous.objects.get(name) if previous else None
        except Blocked as blocked:
            found[name] = blocked
        except SqlError as error:
            found[name] = Withheld("its where or mask is not understood", f"In its where or mask: {error}")
        else:
            if not (extracts.rules[name].conditions or _computed(extracts, name)):
                found[name] = sources[name].rows
            elif before and before.shared == snapshot and not extracts.rules[name].in_cycle:
                found[name] = before.rows
    counted = _count(session, extracts, [name for name in tables if name not in found])
    # A job has replaced a table since the instant. Publication has its early clone, or plans again.
    moved = [name for name, it in counted.items() if isinstance(it, WarehouseError) and it.errno == _NO_TIME_TRAVEL]
    counted |= _count(session, replace(extracts, time_travel=False), moved)
    return found | {
        name: _failed(it, extracts.rules[name]) if isinstance(it, WarehouseError) else it
        for name, it in counted.items()
    }


def _computed(extracts: Extracts, name: Name) -> list[Column]:
    masks = extracts.rules[name].masks
    return [
        column
        for column in extracts.sources[name].definitions[0].columns
        if isinstance(masks.get(column.name), SqlMask)
    ]


def _count(session: Session, extracts: Extracts, tables: list[Name]) -> dict[Name, int | Blocked | WarehouseError]:
    def count(names: list[Name]) -> dict[Name, int | Blocked]:
        queries = (_query(extracts, name, place) for place, name in enumerate(names))
        rows = (
            row for batch in batches(queries, _TABLES_PER_QUERY) for row in session.rows("\nUNION ALL ".join(batch))
        )
        return {names[row["place"]]: _judged(extracts, names[row["place"]], row) for row in rows}

    return each_or_error(count, tables)


def _query(extracts: Extracts, name: Name, place: int) -> str:
    """The hash is never read. It makes Snowflake compute each mask, so that one which fails does so now."""
    masks = {f'"mask {number}"': column for number, column in enumerate(_computed(extracts, name))}
    values = ", ".join(f"{extracts.value(name, column)} AS {alias}" for alias, column in masks.items())
    nulls = " OR ".join(f"{alias} IS NULL" for alias, column in masks.items() if not column.nullable)
    hashed = ", ".join(alias for alias, column in masks.items() if not column.type.upper().startswith(_UNHASHABLE))
    links = (*extracts.rules[name].in_cycle, *extracts.doubtful_links(name))
    lost = " + ".join(f"(SELECT COUNT(*) FROM ({extracts.lost_parents(link)}))" for link in links)
    counts = (
        f"SELECT COUNT(*) AS kept, COUNT_IF({nulls or 'FALSE'}) AS nulls, {f'HASH_AGG({hashed})' if hashed else 0} "
        f"AS tried FROM ({extracts.kept(name, values or '1 AS one')})"
    )
    return f"SELECT {place} AS place, kept, nulls, tried, {lost or 0} AS lost FROM ({counts})"


def _judged(extracts: Extracts, name: Name, row: Mapping[str, int]) -> int | Blocked:
    if row["lost"] and not extracts.rules[name].in_cycle:
        parents = listing(sorted({link.parent for link in extracts.doubtful_links(name)}))
        return Withheld(
            "a filter that it follows is not repeatable",
            f"The filter on {parents} gave other rows when it ran twice, so this table would refer to rows that are "
            "left out. It reads a view or function. Take random values, SAMPLE or LIMIT out of that, or store the "
            "chosen keys in a table.",
        )
    if row["lost"]:
        tables = {table for link in extracts.rules[name].in_cycle for table in (link.child, link.parent)}
        return in_a_cycle(tables, "and its kept rows refer to rows that are left out")
    if row["nulls"]:
        required = listing(spell(column.name) for column in _computed(extracts, name) if not column.nullable)
        detail = f"The mask of {required} gives NULL, and the column is NOT NULL. Make it give a value for every row."
        return Withheld("a mask does not fit its column", detail)
    return int(row["kept"])


def _failed(error: WarehouseError, rules: Rules) -> Blocked:
    # A value without its single quotes is taken for a name.
    written = " ".join([*rules.conditions, *rules.described_masks.values()]).upper()
    may_be_a_value = '"' in str(error) or any(f"'{word}'" in str(error) for word in _AS_A_VALUE.findall(written))
    said = (
        f"{str(error).rstrip('.')}."
        if error.errno in _QUOTABLE and not may_be_a_value
        else f"error {error.errno:06}. The message may hold a value, so read it under query {error.query_id}."
    )
    fix = "`lineage-migrate doctor` prints the grants that it needs." if error.not_allowed else ""
    return Withheld(
        "its where or mask fails at the source",
        f"Snowflake refused its where, its mask or a filter that it follows: {said} A where must be a condition "
        f"on the table's columns, and a mask must fit its column's type and length. {fix}".rstrip(),
    )
