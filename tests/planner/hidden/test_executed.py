"""Change one input column, run the SQL again, and see what differs. The analysis must have said that it could."""

import os
import random
from collections import Counter

import pytest
from snowflake.connector.errors import DatabaseError

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.effect import Effect, Habits, Table, by_position
from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks, Origin
from airflow_lineage_migrate.planner.hidden.reads import Sql
from tests.planner.hidden.random_sql import TABLES, RandomSql

SEEDS = range(int(os.environ.get("RANDOM_STATEMENTS", "60")))
INPUTS = [(table, column) for table, columns in TABLES.items() if table != "OUT" for column in columns]


@pytest.fixture(scope="module")
def cursor(make_module_accounts):
    """The schema SAME has the tables. In T_A they are the same but for T.A, and so on."""
    cursor, numbers = make_module_accounts().connect("source").cursor(), random.Random(0)
    cursor.execute("CREATE DATABASE d")
    cursor.execute("CREATE SCHEMA same")
    for table, columns in TABLES.items():
        cursor.execute(f"CREATE TABLE {table} ({', '.join(f'{name} INT' for name in columns)})")
        rows = zip(*(numbers.sample([1, 1, 2, 3], 4) for _ in columns), strict=True)
        cursor.execute(f"INSERT INTO {table} VALUES {', '.join(map(str, rows))}")
    for table, column in INPUTS:
        cursor.execute(f"CREATE SCHEMA {table}_{column} CLONE same")
        cursor.execute(f"UPDATE {table}_{column}.{table} SET {column} = DECODE({column}, 1, 3, 2, NULL, 7)")
    return cursor


def executed(cursor, schema, statement):
    """The names and rows of a query, or those of the table OUT after a write."""
    cursor.execute(f"USE SCHEMA {schema}")
    if not statement.startswith(("INSERT", "UPDATE", "MERGE")):
        return [each.name for each in cursor.execute(statement).description], cursor.fetchall()
    cursor.execute("BEGIN")
    try:
        cursor.execute(statement)
        return TABLES["OUT"], cursor.execute("SELECT * FROM out").fetchall()
    finally:
        cursor.execute("ROLLBACK")


def said_to_be_open(statement, names, hidden, has_layouts):
    """The places of the columns that would be shared, or None if the rows would not be."""
    marks = Marks({hidden[1]: {Mark(Origin("policy", Name("D", "S", hidden[0]), hidden[1]))}})

    def table_named(parts):
        columns = TABLES.get(parts[-1]) if has_layouts or parts[-1] == "OUT" else None
        return Table(marks if parts[-1] == hidden[0] else Marks(), columns)

    try:
        effect = Effect(Sql(statement, ("D", "S")), "statement", table_named, {}, lambda *_: (), Habits())
    except SqlError:
        return None
    reached = Marks()
    written = [(item.name, item.value) for _, write in effect.writes for item in write.fields]
    for name, value in written or by_position(effect.result, None):
        reached.mark(name, effect.marks(value))
    reached.fitted(names)
    return None if effect.decisions() else tuple(place for place, name in enumerate(names) if not reached.on(name))


def kept(rows, places):
    return Counter(tuple(row[place] for place in places) for row in rows)


def test_what_would_be_shared_does_not_change_with_a_hidden_column(cursor):
    faults, counts = [], Counter()
    for seed in SEEDS:
        statement = RandomSql(seed).statement()
        try:
            names, rows = executed(cursor, "same", statement)
        except DatabaseError:
            continue
        counts["statements"] += 1
        for hidden in (each for each in INPUTS if each[0] in statement.replace("(", " ").replace(")", " ").split()):
            claims = {known: said_to_be_open(statement, names, hidden, known) for known in (True, False)}
            if claims := {known: places for known, places in claims.items() if places is not None}:
                changed = executed(cursor, "_".join(hidden), statement)[1]
                counts["claims"] += len(claims)
                counts["that differ elsewhere"] += len(claims) * (Counter(rows) != Counter(changed))
                faults += (
                    f"seed {seed}, {'.'.join(hidden)}, {'with' if known else 'without'} layouts: {statement}"
                    for known, places in claims.items()
                    if kept(rows, places) != kept(changed, places)
                )
    print(dict(counts))
    assert not faults, "\n".join(sorted(faults, key=len)[:20])
    # Hiding everything would pass too, and so would statements that never run.
    assert counts["statements"] > len(SEEDS) / 2
    assert counts["that differ elsewhere"] > len(SEEDS) / 2


@pytest.mark.parametrize(
    ("query", "shared"),
    [
        # sqlglot knows these functions from other dialects, with fewer arguments.
        ("SELECT k, normalize(a, b) AS a, 0 AS c FROM t", None),
        ('SELECT k, hex(a, t."B") AS a, 0 AS c FROM t', None),
        ("SELECT k, normalize(b, a) AS a, 0 AS c FROM t", (0, 2)),
        ("SELECT k, a:x.y AS a, COALESCE(a, t.b) AS c FROM t", (0, 1)),
        # A field counts as the column of its name in its own table only.
        ("SELECT k, NVL(a:x.b, a:b) AS a, v.d:b AS c FROM t, v", (0, 2)),
        # The sandbox does not run these.
        ("INSERT INTO out SELECT * FROM v JOIN t ON TRUE PIVOT (SUM(a) FOR d IN (1))", None),
        ("INSERT INTO out SELECT x.k, d, p FROM v JOIN t ON TRUE PIVOT (SUM(b) FOR a IN (1 AS p)) x", (0, 1)),
        ("INSERT INTO out SELECT * FROM v, TABLE(f(d)) UNION ALL SELECT k, b, a FROM t", None),
        ("INSERT INTO out SELECT k, a, b FROM t ORDER BY (3) LIMIT 1", None),
        ("INSERT INTO out SELECT k, a, b FROM t GROUP BY (1), (2), (3)", None),
        ("INSERT INTO out SELECT d, d, d FROM v, t NATURAL JOIN (SELECT 1 AS d)", None),
    ],
)
def test_statements_that_are_not_generated(query, shared):
    assert said_to_be_open(query, TABLES["OUT"], ("T", "B"), has_layouts=True) == shared
