import json
import subprocess

import psycopg
import pytest

from airflow_lineage_migrate import Repository
from airflow_lineage_migrate.cli import main
from airflow_lineage_migrate.trace.live.postgres import read_catalog
from airflow_lineage_migrate.trace.reading import read_paths
from tests.support.postgres import PASSWORD, program, running_postgres
from tests.support.tracing import read

SCHEMA = """
CREATE SCHEMA mart;
CREATE TABLE people (id serial PRIMARY KEY, name text, tags text[], doc jsonb, born date, unused int);
CREATE TABLE orders (id int PRIMARY KEY, who int CONSTRAINT orders_who REFERENCES people, price numeric, n int,
  amount numeric GENERATED ALWAYS AS (price * n) STORED, state text, "Mixed Case" int, spare int);
CREATE TABLE audit (who int, state text);
CREATE VIEW plain AS SELECT id, who, amount FROM orders;
CREATE VIEW second AS SELECT id FROM plain;
CREATE MATERIALIZED VIEW mart.filtered AS SELECT id FROM orders WHERE state = 'x' WITH NO DATA;
CREATE VIEW starred AS WITH a AS (SELECT * FROM audit) SELECT who FROM a;
CREATE VIEW joined AS SELECT name FROM people JOIN orders USING (id);
CREATE VIEW nested AS SELECT (SELECT max(o.n) FROM orders o WHERE o.who = p.id) AS most FROM people p;
CREATE VIEW spread AS SELECT t, doc ->> 'k' AS k FROM people, unnest(tags) t;
CREATE VIEW unioned AS SELECT price AS x FROM orders UNION SELECT "Mixed Case" FROM orders ORDER BY 1;
CREATE VIEW windowed AS SELECT DISTINCT ON (name) rank() OVER w FROM people WINDOW w AS (ORDER BY born);
CREATE VIEW walked AS WITH RECURSIVE r (i) AS (SELECT id FROM people UNION SELECT who FROM orders, r WHERE i = id)
  SELECT i FROM r;
CREATE FUNCTION years() RETURNS date BEGIN ATOMIC SELECT min(born) FROM people; END;
CREATE VIEW called AS SELECT years();
CREATE VIEW above_called AS SELECT 1 AS one FROM called;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit (who) VALUES (NEW.who); END $$;
CREATE TRIGGER on_state AFTER UPDATE OF state ON orders FOR EACH ROW WHEN (NEW.n > 0) EXECUTE FUNCTION note();
CREATE POLICY own ON orders USING (who = 1);
ALTER TABLE orders RENAME n TO quantity;
ALTER TABLE people RENAME born TO birthday;
ALTER VIEW second RENAME TO renamed;
"""
OBJECTS = """
SELECT relname::text FROM pg_class WHERE relkind IN ('v', 'm')
UNION SELECT tgname FROM pg_trigger WHERE NOT tgisinternal
UNION SELECT conname FROM pg_constraint WHERE contype = 'f' UNION SELECT polname FROM pg_policy
UNION SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
UNION SELECT attname FROM pg_attribute WHERE attgenerated <> '' AND NOT attisdropped"""
COLUMNS = """SELECT table_name, column_name FROM information_schema.columns
WHERE table_name IN ('people', 'orders', 'audit')"""


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database(SCHEMA)


@pytest.fixture(scope="module")
def cascades(url):
    """For each column, what PostgreSQL drops with it."""
    lost = {}
    with psycopg.connect(url) as connection:
        before = {name for (name,) in connection.execute(OBJECTS)}
        for table, column in connection.execute(COLUMNS).fetchall():
            connection.execute(f'ALTER TABLE {table} DROP COLUMN "{column}" CASCADE')
            lost[f"{table}.{column}"] = before - {name for (name,) in connection.execute(OBJECTS)} - {column}
            connection.rollback()
    return lost


def from_files(url):
    return read({"schema.sql": SCHEMA}, "postgres")


def from_dump(url):
    return read({"dump.sql": subprocess.run([program("pg_dump"), url], check=True, capture_output=True).stdout})


def from_catalog(url):
    return Repository(read_paths([], None, read_catalog(url)).graph)


@pytest.mark.parametrize("source", [from_files, from_dump, from_catalog])
def test_what_cascade_drops_is_among_the_hard_dependents(source, url, cascades):
    repository = source(url)
    assert cascades["orders.price"] == {"amount", "plain", "renamed", "unioned"}
    for column, lost in cascades.items():
        trace = repository.trace(column)
        found = [item for item in trace.downstream if item.hard]
        names = {name for item in found for name in (item.name.split()[0].rpartition(".")[2], *item.columns)}
        assert lost <= names, column
        assert trace.unseen == ()
        assert lost or trace.risk == "Low", column


def test_live_adds_to_the_files_and_keeps_their_places(url, capsys):
    read({"v.sql": "CREATE VIEW plain AS SELECT who FROM orders", "a.py": "db.execute('SELECT amount FROM plain')"})
    assert main(["trace", "orders.amount", "--live", url, "--format", "markdown", "--write"]) == 0
    output = capsys.readouterr()
    entities = [item["entity"] for item in json.loads(output.out.split("```")[-2][4:])["downstream"]]
    assert {"view plain.amount (v.sql:1)", "script a.py (a.py:1)"} <= set(entities)
    assert PASSWORD not in output.out + output.err


@pytest.mark.parametrize("password", ["wrongsecret", "wrong@secret", "wrong/secret", "wrong%secret", "wrong?a=secret"])
def test_a_failed_login_never_shows_the_password(postgres, password, capsys):
    assert main(["trace", "orders", "--live", postgres.url(password=password)]) == 2
    output = capsys.readouterr()
    assert "secret" not in output.out + output.err
    assert "wrong" not in output.out + output.err
