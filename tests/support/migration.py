"""Drive the command line in this process, against a small shop in the sandbox."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
import tomlkit
import yaml

from airflow_lineage_migrate.cli import main
from airflow_lineage_migrate.config import load_config
from airflow_lineage_migrate.names import Name, parse_parts
from tests.support import plain

SETTINGS = {
    "name": "shop",
    "source": {"connection": "source", "account": "SANDBOX.IMCUST"},
    "target": {"connection": "target", "account": "SANDBOX.IMSDLC"},
    "map": {"PROD": "DEV"},
    "select": ["PROD.MART.*"],
    "lineage_wait": 0,
}
SHOP = """
CREATE DATABASE PROD; CREATE SCHEMA PROD.RAW; CREATE SCHEMA PROD.MART;
CREATE TABLE PROD.RAW.SALES (id NUMBER, buyer_id NUMBER, price NUMBER(8,2), state VARCHAR);
INSERT INTO PROD.RAW.SALES VALUES (1, 7, 4.50, 'sent'), (2, 8, 12.00, 'new'), (3, 7, 30.25, 'sent'),
  (4, 9, NULL, 'new');
CREATE TABLE PROD.RAW.BUYERS (id NUMBER, town VARCHAR);
INSERT INTO PROD.RAW.BUYERS VALUES (7, 'Oslo'), (8, 'Lima'), (9, 'Oslo');
USE SCHEMA PROD.MART;
"""


def full(name):
    """`MART.T` is `PROD.MART.T`."""
    return Name(*("PROD", *parse_parts(name))[-3:])


@dataclass
class Done:
    """A finished command. `done["MART.T"]` is that object's JSON."""

    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def objects(self):
        return {Name.parse(item["name"]): item for item in self.json["objects"]}

    def __getitem__(self, name):
        return self.objects[full(name)]

    def __contains__(self, name):
        return full(name) in self.objects


class _Watched(io.StringIO):
    def __init__(self, on_write):
        super().__init__()
        self._on_write = on_write

    def write(self, text):
        self._on_write(text)
        return super().write(text)


class Migration:
    def __init__(self, accounts, folder, monkeypatch):
        self.accounts, self.folder = accounts, Path(folder)
        self.source, self.target = accounts.source, accounts.target
        self.path = self.folder / "migration.yaml"
        self.settings = {}
        self.configure(**SETTINGS)
        self._monkeypatch = monkeypatch
        self._logins = {side: accounts.parameters(side) for side in ("source", "target")}
        self.login("source")

    def login(self, side, **overrides):
        """Change how commands log in to one side."""
        self._logins[side] |= overrides
        # The connector reads SNOWFLAKE_HOME once, on import, but this variable on each login.
        self._monkeypatch.setenv("SNOWFLAKE_CONNECTIONS", tomlkit.dumps(self._logins))

    @property
    def config(self):
        return load_config(self.path)

    def configure(self, **keys):
        self.settings |= keys
        self.path.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def skip_lineage_waits(self, seconds):
        """Move Snowflake's clock whenever a command says that it waits for lineage. Returns those messages."""
        waits = []

        def skip(text):
            if "Waiting up to" in text:
                waits.append(text)
                self.accounts.advance(seconds)

        self._on_message = skip
        return waits

    def when_it_says(self, words, action):
        """Call `action` once, when a command first prints the words."""
        pending = [action]
        self._on_message = lambda text: words in text and pending and pending.pop()()

    def command(self, verb, *args, status=0):
        """`status=None` accepts any exit status."""
        out, err = io.StringIO(), _Watched(getattr(self, "_on_message", lambda text: None))
        with redirect_stdout(out), redirect_stderr(err):
            done = Done(main([verb, str(self.path), *map(str, args)]), out.getvalue(), err.getvalue())
        assert status in (None, done.status), done.err or done.out
        return done

    def plan(self, *args, status=0):
        return self.command("plan", "--json", *args, status=status)

    def run(self, *args, status=0):
        return self.command("run", "--json", *args, status=status)

    def verify(self, *args, status=0):
        return self.command("verify", "--json", *args, status=status)

    def migrate(self, status=0):
        self.plan()
        return self.run(status=status)

    def assert_same(self, name, upstream=None, left_out=()):
        """By plain queries: equal rows, and the same table and column lineage under the map."""
        name, moved = full(name), self.config.names.target
        with self.accounts.connect("source") as source, self.accounts.connect("target") as target:
            columns, rows = plain.contents(source, name, left_out)
            assert plain.contents(target, moved(name), left_out) == (columns, rows)
            names = [column[0] for column in columns]
            edges = plain.upstream(source, name, names)
            wanted = {(moved(Name(*table)) or table, *rest) for table, *rest in edges}
            assert plain.upstream(target, moved(name), names) == wanted
        assert upstream is None or {table for table, _, _ in edges} == set(map(full, upstream))


@pytest.fixture
def make_shop(make_accounts, tmp_path, monkeypatch):
    """`make_shop(edition="standard")`: a migration whose source holds SHOP, with PROD.MART as the current schema."""

    def make(**options):
        migration = Migration(make_accounts(**options), tmp_path, monkeypatch)
        migration.source(SHOP)
        return migration

    return make


@pytest.fixture(scope="module")
def make_module_shop(make_module_accounts, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        yield lambda **options: Migration(make_module_accounts(**options), tmp_path_factory.mktemp("migration"), patch)


@pytest.fixture(scope="module")
def module_shop(make_module_shop):
    """One migration for a whole module. Its source starts empty."""
    return make_module_shop()


@pytest.fixture
def shop(make_shop):
    return make_shop()
