"""Read rows and lineage by plain queries. Nothing here uses the product, so it can judge the product."""

import re
from collections import Counter


def spell(name):
    return ".".join(p if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", p) else '"' + p.replace('"', '""') + '"' for p in name)


def contents(connection, name, left_out=()):
    """The columns' names and types, and how often each row occurs."""
    cursor = connection.cursor().execute(f"SELECT * FROM {spell(name)}")
    columns = [(column.name, column.type_code, column.precision, column.scale) for column in cursor.description]
    kept = [index for index, column in enumerate(columns) if column[0] not in left_out]
    return columns, Counter(tuple(row[index] for index in kept) for row in cursor)


def upstream(connection, name, columns):
    """The direct edges into a table, as (source table, its column, column). Both columns are None between tables."""
    calls = []
    for number, subject in enumerate([name, *((*name, column) for column in columns)]):
        text = spell(subject).replace("\\", "\\\\").replace("'", "''")
        calls.append(
            f"SELECT {number}, source_object_database, source_object_schema, source_object_name, source_column_name "
            f"FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE('{text}', '{'COLUMN' if number else 'TABLE'}', 'UPSTREAM', 1))"
        )
    rows = connection.cursor().execute(" UNION ALL ".join(calls))
    return {(tuple(row[1:4]), row[4], [None, *columns][row[0]]) for row in rows}
