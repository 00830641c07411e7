"""A throwaway PostgreSQL server on 127.0.0.1."""

import glob
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from airflow_lineage_migrate.demo.processes import free_port

PASSWORD = "s3cret-Pw"


class Postgres:
    def __init__(self, port):
        self.port = port
        self._numbers = count(1)

    def url(self, database="postgres", password=PASSWORD):
        return f"postgresql://tester:{password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, sql):
        """The URL of a fresh database in which `sql` has run."""
        name = f"db{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(self.url(name), autocommit=True) as connection:
            connection.execute(sql)
        return self.url(name)


def program(name):
    """A PostgreSQL program's path. Without one the test is skipped, except in CI, where it fails."""
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))  # noqa: PTH207
    if path := found[-1] if found else shutil.which(name):
        return path
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"PostgreSQL's {name} is not installed")


@contextmanager
def running_postgres():
    initdb, pg_ctl = program("initdb"), program("pg_ctl")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        data, secret = Path(folder, "data"), Path(folder, "password")
        secret.write_text(PASSWORD)
        for path in (folder, secret) if user else ():
            shutil.chown(path, user)

        def run(*command):
            subprocess.run(command, check=True, capture_output=True, user=user, cwd=folder)

        port = free_port()
        run(
            initdb, data, "-U", "tester", f"--pwfile={secret}", "-A", "scram-sha-256", "-N", "-E", "UTF8", "--no-locale"
        )
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run(pg_ctl, "start", "-w", "-D", data, "-l", Path(folder, "log"), "-o", options)
        try:
            yield Postgres(port)
        finally:
            run(pg_ctl, "stop", "-w", "-D", data, "-m", "immediate")
