"""A run dies at each of its statements in turn. Its sessions and locks stay behind, as after kill -9."""

import itertools

import pytest

from airflow_lineage_migrate.apply import account
from tests.support.sweeps import STRIDE
from tests.support.target import LEASES, created, scratch_tables, sent

ROWS = "SELECT COUNT(*), SUM(id) FROM {}"


@pytest.fixture(autouse=True)
def no_second_chance(monkeypatch):
    monkeypatch.setattr(account, "RETRY_SECONDS", ())


def rows(shop, table):
    found = shop.target(f"SELECT 1 FROM DEV.INFORMATION_SCHEMA.TABLES WHERE table_name = '{table}'")
    return shop.target(ROWS.format(f"DEV.MART.{table}"))[0] if found else None


def kill(shop, pattern, nth=1, *args):
    """Run until the nth statement that matches, and send nothing from there on. Says whether it came to that."""
    fault = shop.accounts.inject("drop_before", "target", tag="run_id", pattern=pattern, nth=nth, times=0, orphan=True)
    shop.run(*args, status=None)
    struck = fault.struck
    fault.release()
    shop.target(f"UPDATE {LEASES} SET seconds = 0")  # As half a minute would.
    return bool(struck)


def kill_everywhere(shop, prepare, allowed, *args):
    """Returns how many deaths it tried. They lie between the lease and the lineage proof."""
    prepare(0)
    with sent(shop) as statements:
        shop.run(*args)
    tagged = [text for text in statements if "\n;\n" not in text]
    first = next(n for n, text in enumerate(tagged) if "'claim'" in text)
    last = next(n for n, text in enumerate(tagged) if "'release')" in text)
    places = range(last + 1, first, -STRIDE)[::-1]
    for number in places:
        prepare(number)
        old, new = rows(shop, "T"), shop.source(ROWS.format("t"))[0]
        assert kill(shop, "", number, *args)
        assert allowed(old, new), tagged[number - 1]
        assert all(item["lineage"] == "equal" for item in shop.run(*args).objects.values()), tagged[number - 1]
        assert rows(shop, "T") == new and scratch_tables(shop) == [], tagged[number - 1]
    shop.accounts.expire_sessions("target", renewable=False)  # Their temporary tables go with them.
    shop.assert_same("MART.T")
    return len(places)


def test_a_first_build(shop, record_property):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    shop.configure(threads=1)
    shop.migrate()

    def prepare(_):
        shop.target("DROP DATABASE DEV; CREATE DATABASE DEV")

    record_property("deaths", kill_everywhere(shop, prepare, lambda _, new: rows(shop, "T") in (None, (0, None), new)))


def test_a_reload_through_a_work_table(shop, record_property):
    load = """
        CREATE TEMPORARY TABLE step AS SELECT id FROM raw.sales; DELETE FROM t;
        INSERT INTO t SELECT id FROM step WHERE id < 3; INSERT INTO t SELECT id FROM step WHERE id >= 3;
        DROP TABLE step"""
    shop.source(f"CREATE TABLE t (id NUMBER); {load}")
    shop.configure(threads=1)
    shop.migrate()

    def prepare(number):
        shop.source(f"INSERT INTO raw.sales (id) VALUES ({number + 5}); INSERT INTO t VALUES ({number + 5})")

    record_property("deaths", kill_everywhere(shop, prepare, lambda old, new: rows(shop, "T") in (old, new)))


@pytest.mark.parametrize(
    ("rows_from", "night"),
    [
        ("replay", "INSERT INTO t (id) SELECT id + {0}00 FROM raw.sales"),
        ("exact", "UPDATE t SET id = {0}00 WHERE id = (SELECT MAX(id) FROM t)"),
        ("exact", "ALTER TABLE t ADD COLUMN c{0} NUMBER; UPDATE t SET c{0} = 1, id = id + 1 WHERE id > 3"),
    ],
    ids=["new statements", "differing rows", "a new column and shape"],
)
def test_a_refresh_that_writes_what_changed(shop, record_property, rows_from, night):
    shop.source(f"CREATE TABLE t AS SELECT id FROM raw.sales; {night.format(999)}")
    shop.configure(threads=1, rows=rows_from, on_target_edit="fail")
    shop.migrate()
    first = created(shop, "T")

    def prepare(number):
        shop.source(night.format(number + 1))
        shop.plan()

    record_property("deaths", kill_everywhere(shop, prepare, lambda old, new: rows(shop, "T") in (old, new)))
    assert created(shop, "T") == first


def test_a_replacement(shop, record_property):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    shop.configure(threads=1)
    shop.migrate()
    shop.target("CREATE ROLE analyst; GRANT SELECT ON TABLE DEV.MART.T TO ROLE analyst")
    edits = itertools.count(10)

    def prepare(_):
        shop.target(f"ALTER TABLE DEV.MART.T ADD COLUMN mine NUMBER; UPDATE DEV.MART.T SET id = {next(edits)}")

    def allowed(old, new):
        return rows(shop, "T") in (old, new) or [rows(shop, name) for name in scratch_tables(shop)] == [old]

    record_property("deaths", kill_everywhere(shop, prepare, allowed, "--only", "PROD.MART.T"))
    assert "ANALYST" in [row[5] for row in shop.target("SHOW GRANTS ON TABLE DEV.MART.T")]


def test_a_view_that_was_replaced_gets_its_grants_from_the_next_run(shop):
    shop.source("CREATE VIEW v AS SELECT id FROM raw.sales")
    shop.migrate()
    shop.target("CREATE ROLE analyst; GRANT SELECT ON VIEW DEV.MART.V TO ROLE analyst")
    for pattern in ("^GRANT", "newcomer"):
        assert kill(shop, f"{pattern}|^SHOW TRANSACTIONS", 1, "--force", "--only", "PROD.MART.V")
        shop.run()
        assert "ANALYST" in [row[5] for row in shop.target("SHOW GRANTS ON VIEW DEV.MART.V")]


def test_a_table_made_by_someone_else_after_the_intent_is_not_taken(shop):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    shop.plan()
    assert kill(shop, "^CREATE TABLE DEV.MART.T")
    shop.target("CREATE TABLE DEV.MART.T AS SELECT 99 AS id")
    assert "did not create it" in shop.run(status=1)["MART.T"]["error"]
    assert rows(shop, "T") == (1, 99)
