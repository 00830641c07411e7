"""Run the same random jobs in two databases that differ only in what is hidden.

What is shared must be the same in both, and what a run calls right must equal the source's.
"""

import os
from collections import Counter
from contextlib import suppress

import pytest
from snowflake.connector.errors import DatabaseError

from tests.planner.hidden.random_jobs import DERIVED, VIEWS, RandomJobs

FIRST, BATCHES = (int(os.environ.get(name, given)) for name, given in (("FIRST_BATCH", 0), ("RANDOM_BATCHES", 2)))
HISTORIES, JOBS_EACH_NIGHT, MOST_ROWS = 4, (10, 4), 24
WORLDS = {
    "PROD": "(1, 1, 3), (2, 2, 1), (3, 2, 2), (1, 3, 1)",
    "OTHER": "(1, 1, 7), (2, 2, 3), (3, 2, NULL), (1, 3, 2)",
}
OPEN = [
    "CREATE TABLE u (c INT, b INT, k INT)",
    "INSERT INTO u VALUES (2, 1, 1), (1, 3, 2), (3, 3, 3)",
    "CREATE TABLE v (k INT, d INT)",
    "INSERT INTO v VALUES (1, 2), (2, 1), (3, 3)",
]
SHARE = "LINEAGE_MIGRATE_SHOP__PROD"
POLICY = "CREATE MASKING POLICY p AS (n INT) RETURNS INT -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', n, NULL)"
HIDING = [{"mask": {"B": "erase"}}, {"on_policy": "accept_masked"}, {"mask": {"B": "erase"}}, {"where": "k = 0"}]


def succeeds(cursor, statements):
    try:
        for statement in statements:
            cursor.execute(statement)
    except DatabaseError:
        cursor.execute("ROLLBACK")
        return False
    return True


class History:
    """One schema in each world."""

    def __init__(self, cursors, seed, has_policy):
        self.cursors, self.schema, self.jobs, self.script = cursors, f"S{seed}", RandomJobs(seed), []
        self.has_forked = False  # A job failed in one world alone.
        table = f"CREATE TABLE t (a INT, k INT, b INT {'MASKING POLICY p' * has_policy})"
        for (database, rows), cursor in zip(WORLDS.items(), cursors, strict=True):
            setup = [f"CREATE SCHEMA {database}.{self.schema}", POLICY, table, f"INSERT INTO t VALUES {rows}", *OPEN]
            assert succeeds(cursor, setup)

    def run_jobs(self, count):
        for database, cursor in zip(WORLDS, self.cursors, strict=True):
            cursor.execute(f"USE SCHEMA {database}.{self.schema}")
        for _ in range(count):
            statements = self.jobs.job()
            results = {succeeds(cursor, statements) for cursor in self.cursors}
            self.has_forked |= len(results) > 1
            self.script += [*statements, *["-- that job failed"] * (False in results)]
            self._read_columns(self.cursors[0])
        for name in DERIVED:  # A clone keeps the comment, so the share shows which table each one is.
            self.cursors[0].execute(f"COMMENT IF EXISTS ON TABLE {name} IS '{self.schema}.{name}'")
        self.script.append("-- plan and run")

    def _read_columns(self, cursor):
        for name in (*DERIVED, *VIEWS):
            self.jobs.tables.pop(name, None)
            with suppress(DatabaseError):
                if len(cursor.execute(f"SELECT * FROM {name} LIMIT {MOST_ROWS}").fetchall()) < MOST_ROWS:
                    self.jobs.tables[name] = [column.name for column in cursor.description]


def compare_shared(shop, histories):
    """For each shared table: its name, and whether the other world has the same in the shared columns."""
    listing = f"SELECT table_schema, table_name, comment FROM {SHARE}.information_schema.tables"
    reader = shop.accounts.connect("target").cursor()
    for schema, table, name in shop.target(f"{listing} WHERE comment LIKE 'S%.D_'"):
        rows = reader.execute(f"SELECT * FROM {SHARE}.{schema}.{table}").fetchall()
        columns = ", ".join(column.name for column in reader.description)
        if not histories[name.partition(".")[0]].has_forked:
            yield name, Counter(rows) == Counter(shop.source(f"SELECT {columns} FROM other.{name}"))


def compare_passed(shop, run):
    """For each table that was called equal: its name, and whether it is."""
    for (_, *path), outcome in run.objects.items():
        if outcome["data"] in ("identical", "reconciled") and outcome["status"] in ("built", "unchanged"):
            name = ".".join(path[:2])
            ours, theirs = shop.target(f"SELECT * FROM dev.{name}"), shop.source(f"SELECT * FROM prod.{name}")
            yield name, Counter(ours) == Counter(theirs)


@pytest.mark.parametrize("batch", range(FIRST, FIRST + BATCHES))
def test_nothing_hidden_is_shared_and_nothing_wrong_is_passed(shop, batch):
    shop.source("CREATE DATABASE other")
    cursors, hiding = [shop.accounts.connect("source").cursor() for _ in WORLDS], HIDING[batch % len(HIDING)]
    seeds = range(batch * HISTORIES, (batch + 1) * HISTORIES)
    histories = {f"S{seed}": History(cursors, seed, "on_policy" in hiding) for seed in seeds}
    shop.configure(
        select=[f"PROD.{schema}.*" for schema in histories],
        objects={"PROD.*.T": hiding, "PROD.*.D*": {"on_policy": "accept_masked"}},
        rows=["replay", "exact", "replay"][batch % 3],
        on_unresolved=["fail", "copy"][batch // 4 % 2],
    )
    checked = Counter()
    for count in JOBS_EACH_NIGHT:
        for history in histories.values():
            history.run_jobs(count)
        assert shop.plan(status=None).status in (0, 1)
        run = shop.run(status=None)
        for fault, found in (("leaked", compare_shared(shop, histories)), ("wrong", compare_passed(shop, run))):
            for name, is_equal in found:
                assert is_equal, "\n".join([f"{name} is {fault}:", *histories[name.partition(".")[0]].script])
                checked[fault] += 1
    print(f"{checked['leaked']} shared tables, {checked['wrong']} passed tables")
    assert batch > 1 or min(checked["leaked"], checked["wrong"]) > 0  # Blocking everything would pass too.
