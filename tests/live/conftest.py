"""Two accounts for the end-to-end tests: the sandbox's, or under `-m live` two real ones."""

import io
import os
import secrets
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.support import plain
from tests.support.migration import Migration

VARIABLES = {"source": "LINEAGE_MIGRATE_LIVE_SOURCE", "target": "LINEAGE_MIGRATE_LIVE_TARGET"}


@dataclass
class Scratch:
    """A migration between two databases that no one else uses. Names are relative to them, as in MART.T."""

    connections: dict
    databases: dict
    path: Path
    wait: float

    def sql(self, side, script):
        from snowflake.connector.util_text import split_statements

        cursor = self.connections[side].cursor()
        for statement, _ in split_statements(io.StringIO(f"USE DATABASE {self.databases[side]}; {script}")):
            cursor.execute(statement)
        return cursor.fetchall()

    command = Migration.command

    def migrate(self, status=0):
        """Each object's outcome."""
        self.command("plan")
        objects = self.command("run", "--json", status=status).objects
        return {".".join(name[1:]): outcome for name, outcome in objects.items()}

    def assert_same(self, name, upstream):
        """By plain queries: equal rows, these direct upstreams, and the same column lineage."""
        names = {side: (database, *name.split(".")) for side, database in self.databases.items()}
        columns, rows = plain.contents(self.connections["source"], names["source"])
        assert plain.contents(self.connections["target"], names["target"]) == (columns, rows)

        def edges(side):
            found = plain.upstream(self.connections[side], names[side], [column[0] for column in columns])
            return {(".".join(table).removeprefix(f"{self.databases[side]}."), *rest) for table, *rest in found}

        deadline = time.monotonic() + self.wait
        while (found := edges("target")) != edges("source") and time.monotonic() < deadline:
            time.sleep(5)
        assert found == edges("source")
        assert {table for table, _, _ in found} == set(upstream)


@pytest.fixture(params=["sandbox", pytest.param("live", marks=pytest.mark.live)])
def logins(request):
    """The connection name for each side, and the seconds to wait for lineage."""
    if request.param == "sandbox":
        request.getfixturevalue("make_shop")()
        return {"source": "source", "target": "target"}, 0.0
    if request.config.getoption("markexpr") != "live":  # Real accounts cost credits, so they are never a side effect.
        pytest.skip("runs only under `pytest -m live`")
    if not all(map(os.environ.get, VARIABLES.values())):
        pytest.skip(f"set {' and '.join(VARIABLES.values())}")
    names = {side: os.environ[variable] for side, variable in VARIABLES.items()}
    return names, float(os.environ.get("LINEAGE_MIGRATE_LIVE_WAIT", "300"))


@pytest.fixture
def scratch(logins, tmp_path):
    import snowflake.connector

    names, wait = logins
    token = secrets.token_hex(5).upper()
    databases = {side: f"LINEAGE_MIGRATE_TEST_{token}_{side.upper()}" for side in names}
    settings = {
        "name": f"test{token}",
        "map": {databases["source"]: databases["target"]},
        "select": [f"{databases['source']}.MART.*"],
        "snapshot": True,
        "lineage_wait": wait,
    }
    with ExitStack() as stack:
        scratch = Scratch({}, databases, tmp_path / "migration.yaml", wait)
        for side, name in names.items():
            scratch.connections[side] = stack.enter_context(snowflake.connector.connect(connection_name=name))
            cursor = scratch.connections[side].cursor()
            account = cursor.execute("SELECT CURRENT_ORGANIZATION_NAME(), CURRENT_ACCOUNT_NAME()").fetchone()
            settings[side] = {"connection": name, "account": ".".join(account)}
            cursor.execute(f"CREATE DATABASE {databases[side]}")
            stack.callback(cursor.execute, f"DROP DATABASE {databases[side]}")
        scratch.path.write_text(yaml.safe_dump(settings))
        stack.callback(scratch.command, "cleanup", "--all", "--yes")
        yield scratch
