"""Build a generated warehouse in the sandbox, migrate it, and shrink it when a verdict is at fault."""

import random
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace

import pytest
from snowflake.connector.errors import ProgrammingError

from airflow_lineage_migrate.sandbox.options import Options
from tests.property.model import truths
from tests.property.oracle import Oracle
from tests.support.accounts import Accounts
from tests.support.migration import Migration
from tests.support.plain import spell

SEEDS_PER_SANDBOX = 5
SWITCHES = [field.name for field in fields(Options) if field.default is False]


def options_for(seed):
    """Neighbouring seeds share a sandbox, and so its switches."""
    rng = random.Random(f"switches {seed // SEEDS_PER_SANDBOX}")
    options = {name: True for name in SWITCHES if rng.random() < 0.3}
    return options | ({"history_lag": 3600} if rng.random() < 0.2 else {})


@dataclass
class Bench:
    migration: Migration
    options: dict

    def migrate(self, warehouse, tamper=None):
        """The verdicts after each round. `tamper(accounts)` acts between the run and its judging."""
        accounts, verdicts, jobs = self.migration.accounts, [], []
        with accounts.connect("source", paramstyle="qmark") as source, accounts.connect("target") as target:
            accounts.run("source", ";".join(warehouse.setup), source)
            for fresh in warehouse.rounds:
                jobs += fresh
                for statement in (statement for job in fresh for statement in job.statements):
                    _execute(source, statement)
                known = truths(jobs)
                self._configure(warehouse, known)
                planned, ran = self._objects("plan"), self._objects("run")
                if tamper:
                    tamper(accounts)
                oracle = Oracle(warehouse, known, source, target, self.options)
                verdicts += oracle.judge(planned, ran)
        return verdicts

    def _configure(self, warehouse, known):
        self.migration.configure(
            name=warehouse.name,
            map={spell(old): spell(new) for old, new in warehouse.rules.items()},
            select=[spell(name) for name in known],
            objects={key: value for truth in known.values() for key, value in truth.job.settings.items()},
            snapshot=warehouse.snapshot,
            threads=2,
        )

    def _objects(self, verb):
        done = self.migration.command(verb, "--json", status=None)
        assert done.status in (0, 1) and done.out, done.err
        return done.objects


def _execute(connection, statement):
    if statement.fails:
        with pytest.raises(ProgrammingError):
            connection.cursor().execute(statement.sql)
    else:
        connection.cursor().execute(statement.sql, statement.binds or None)


@contextmanager
def open_bench(options):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        accounts = Accounts(folder, **options)
        try:
            for name, value in accounts.env.items():
                patch.setenv(name, value)
            yield Bench(Migration(accounts, folder, patch), options)
        finally:
            accounts.close()


def shrink(warehouse, options, name):
    """The fewest jobs and switches under which the verdict on `name` is still at fault."""

    def faulty(candidate, switches):
        with open_bench(switches) as bench:
            return any(verdict.name == name and verdict.is_fault for verdict in bench.migrate(candidate))

    for job in reversed([job for jobs in warehouse.rounds for job in jobs]):
        rounds = [[other for other in jobs if other is not job] for jobs in warehouse.rounds]
        needed = {name}.union(*(other.mentions for jobs in rounds for other in jobs))
        smaller = replace(warehouse, rounds=list(filter(None, rounds)))
        if not needed & (job.makes.keys() - job.changes) and faulty(smaller, options):
            warehouse = smaller
    for switch in list(options):
        fewer = {key: value for key, value in options.items() if key != switch}
        options = fewer if faulty(warehouse, fewer) else options
    return warehouse, options
