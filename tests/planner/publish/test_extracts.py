import re

import pytest

from airflow_lineage_migrate.planner import pipeline

DAY = 86_400
PEOPLE = """
CREATE TABLE raw.people (id NUMBER PRIMARY KEY, email VARCHAR, day DATE);
INSERT INTO raw.people SELECT n, 'secret' || n, CURRENT_DATE - n
  FROM (SELECT ROW_NUMBER() OVER (ORDER BY 1) AS n FROM TABLE(GENERATOR(ROWCOUNT => 20)));
CREATE TABLE raw.calls (person NUMBER REFERENCES raw.people (id), email VARCHAR);
INSERT INTO raw.calls VALUES (1, 'secret1'), (2, 'secret2'), (3, 'secret3'), (10, 'secret10'), (15, 'secret15');
CREATE TABLE t AS SELECT p.id, c.email FROM raw.people p JOIN raw.calls c USING (email)
"""
RECENT = {"PROD.RAW.PEOPLE": {"where": "day >= CURRENT_DATE - 10"}}
RULES = RECENT | {"PROD.RAW.*": {"mask": {"EMAIL": "hash"}}}


@pytest.fixture
def people(shop):
    shop.source(PEOPLE)
    shop.configure(shared_databases={"PROD": "SEEN"})
    return shop


def shared_text(shop):
    tables = shop.target(
        "SELECT table_schema || '.' || table_name FROM SEEN.INFORMATION_SCHEMA.TABLES WHERE table_type = 'BASE TABLE'"
    )
    return str([shop.target(f"SELECT * FROM SEEN.{name}") for (name,) in tables])


def ids(shop):
    return [number for (number,) in shop.target("SELECT id FROM DEV.MART.T ORDER BY 1")]


def written(shop, since):
    return [sql for sql in shop.accounts.statements("source", since) if re.match(r"CREATE.* AS (SELECT|WITH)", sql)]


@pytest.mark.parametrize("snapshot", [False, True])
def test_new_rules_withdraw_the_clear_rows_and_later_nights_write_what_changed(people, snapshot):
    people.configure(snapshot=snapshot)
    people.migrate()
    people.configure(objects=RULES)
    assert "this file masks it" in people.run(status=1)["RAW.CALLS"]["error"]
    assert people.migrate()["MART.T"]["data"] == "subset"
    assert ids(people) == [1, 2, 3, 10]
    assert "secret" not in shared_text(people) + str(people.target("SELECT * FROM DEV.MART.T, DEV.RAW.PEOPLE"))

    since = people.accounts.counts("source")["statements"]
    assert {each["status"] for each in people.migrate().objects.values()} == {"unchanged"}
    assert written(people, since) == []

    people.accounts.advance(DAY)
    people.source("INSERT INTO raw.people VALUES (0, 'secret0', CURRENT_DATE)")
    night = people.migrate()
    assert [night[f"RAW.{name}"]["rows_written"] for name in ("PEOPLE", "CALLS")] == [2, 1]
    assert ids(people) == [1, 2, 3]
    assert len(people.target("SHOW TABLES LIKE '%SNAPSHOT%' IN DATABASE SEEN")) == 2
    people.verify()
    people.target("UPDATE DEV.RAW.CALLS SET email = 'other' WHERE person = 1")
    assert people.verify(status=1)["RAW.CALLS"]["data"] == "differs"


def test_a_mart_without_rows_passes_where_an_empty_write_leaves_no_edge(make_shop):
    shop = make_shop(empty_write_leaves_no_edge=True)
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")
    shop.configure(objects={"PROD.RAW.SALES": {"where": "FALSE"}})
    assert shop.migrate()["MART.T"]["lineage"] == "unavailable"
    assert shop.run()["MART.T"]["status"] == "unchanged"
    shop.configure(objects={"PROD.RAW.SALES": {"where": "id = 1"}})
    assert shop.migrate()["MART.T"]["lineage"] == "equal"


def test_a_masked_mart_follows_its_inputs_though_the_sources_has_not(shop):
    shop.source("CREATE TABLE t AS SELECT id, town FROM raw.buyers")
    shop.configure(objects={"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}})
    assert shop.migrate()["RAW.BUYERS"]["warnings"] == []
    shop.source("DELETE FROM raw.buyers WHERE id = 7")
    assert shop.migrate()["MART.T"]["data"] == "stale"
    assert ids(shop) == [8, 9]


def test_a_lost_key_changes_the_hashes_of_unchanged_tables_too(people):
    people.configure(objects=RULES)
    people.migrate()
    before = people.target("SELECT email FROM DEV.MART.T WHERE id = 1")
    people.source("DROP TABLE PROD.LINEAGE_MIGRATE.SHOP__HASH_KEY; INSERT INTO raw.calls VALUES (4, 'secret4')")
    people.migrate()
    assert ids(people) == [1, 2, 3, 4, 10]
    assert people.target("SELECT email FROM DEV.MART.T WHERE id = 1") != before


def test_an_administrators_script_filters_the_versions_that_were_read(people):
    people.source("UPDATE raw.people SET day = '2001-01-01' WHERE id = 1; INSERT INTO raw.calls VALUES (4, 'secret4')")
    people.configure(snapshot="as_read", objects=RULES)
    people.plan("--emit-sql", people.folder / "publish.sql")
    assert people.source("SHOW SHARES") == []
    people.source((people.folder / "publish.sql").read_text())
    people.run()
    assert ids(people) == [1, 2, 3, 10]
    assert "secret" not in shared_text(people)


def test_an_approved_filter_or_mask_cannot_be_lifted(people):
    people.configure(objects=RULES)
    people.plan("--manifest", people.folder / "manifest.yaml")
    people.configure(approved="manifest.yaml")
    people.plan("--dry-run")
    people.configure(objects=RULES | {"PROD.RAW.PEOPLE": {"where": "day > '2001-01-01'"}})
    assert "without the approved filter" in people.plan("--dry-run", status=1)["RAW.CALLS"]["reason"]
    people.configure(objects=RECENT)
    assert "EMAIL without the approved mask" in people.plan("--dry-run", status=1)["RAW.PEOPLE"]["reason"]


def test_a_rule_for_a_misspelt_table_stops_the_plan(people):
    people.configure(objects={"PROD.RAW.PEOPEL": {"mask": {"EMAIL": "hash"}}}, snapshot=True)
    assert "Did you mean PROD.RAW.PEOPLE" in people.plan(status=2).err
    assert people.source("SHOW SCHEMAS LIKE 'LINEAGE_MIGRATE' IN DATABASE PROD") == []


def test_a_job_that_replaces_a_filtered_table_during_the_plan_does_not_restart_it(people, monkeypatch):
    def replacing(*args, real=pipeline.run_passes):
        people.source("CREATE OR REPLACE TABLE raw.buyers (id NUMBER, town VARCHAR)")
        return real(*args)

    monkeypatch.setattr(pipeline, "run_passes", replacing)
    people.configure(snapshot=True, select=["PROD.RAW.BUYERS"], objects={"PROD.RAW.BUYERS": {"where": "id > 7"}})
    assert "Planning again" not in people.plan().err
    people.run()
    assert people.target("SELECT id FROM DEV.RAW.BUYERS ORDER BY 1") == [(8,), (9,)]


def test_a_filter_is_applied_again_under_a_new_time_zone(shop):
    shop.source("CREATE TABLE t (id INT, seen TIMESTAMP_LTZ); INSERT INTO t VALUES (1, '2020-01-05 02:00:00 +00:00')")
    shop.configure(objects={"PROD.MART.T": {"where": "seen::DATE >= '2020-01-05'"}})
    assert shop.migrate()["MART.T"]["rows"] == 0
    shop.source("ALTER ACCOUNT SET TIMEZONE = 'UTC'")
    assert shop.migrate()["MART.T"]["rows"] == 1
