"""A job runs while `plan` does. The share must get the version of a table that the analysis judged."""

from concurrent.futures import ThreadPoolExecutor

import pytest

PEOPLE = "CREATE TABLE raw.people (id NUMBER, email VARCHAR); INSERT INTO raw.people VALUES (1, 'SECRET');"
STAGING = "CREATE TABLE t (id NUMBER, x VARCHAR); INSERT INTO t SELECT * FROM raw.people;"
OPEN = "CREATE TABLE t {} AS SELECT id, town AS x FROM raw.buyers;"
# No lineage leads from this table back to the hidden one.
PREBUILT = """CREATE SCHEMA build; CREATE TRANSIENT TABLE w AS SELECT id, email AS x FROM raw.people;
    CREATE TABLE t AS SELECT * FROM w; DROP TABLE w; USE SCHEMA mart;"""
HASHED = {"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}}
CATALOG, HISTORY, CLONE = r"(?is)INFORMATION_SCHEMA\.TABLES", "QUERY_HISTORY", r"(?is)^CREATE.*\bCLONE\b"


def plan_around(shop, before, job):
    """The job runs just before the plan's first statement that matches."""
    fault = shop.accounts.inject("hold_before", "source", pattern=before)
    with ThreadPoolExecutor() as pool:
        planning = pool.submit(shop.plan, status=None)
        fault.wait(60)
        shop.source(job)
        fault.release()
        return planning.result()


def shared(shop):
    granted = shop.source("SHOW GRANTS TO SHARE LINEAGE_MIGRATE_SHOP__PROD")
    return str([shop.source(f"SELECT * FROM {row[3]}") for row in granted if row[2] == "TABLE"])


@pytest.mark.parametrize("settings", [{"exclude": ["PROD.RAW.PEOPLE"]}, {"objects": HASHED}], ids=str)
def test_a_table_that_is_emptied_meanwhile_counts_as_full(shop, settings):
    shop.source(PEOPLE + STAGING)
    shop.configure(**settings)
    plan_around(shop, CATALOG, "TRUNCATE TABLE t")
    assert "SECRET" not in shared(shop)


def test_a_filtered_copy_that_is_refilled_meanwhile_counts_with_its_old_rows(shop):
    shop.source(PEOPLE + STAGING)
    shop.configure(objects=HASHED | {"PROD.MART.T": {"action": "copy", "where": "id > 0"}})
    done = plan_around(shop, HISTORY, "INSERT OVERWRITE INTO t SELECT id, town FROM raw.buyers")
    assert done["MART.T"]["action"] == "blocked"


@pytest.mark.parametrize(("snapshot", "before"), [(True, CATALOG), (True, CLONE), (False, "^CREATE.*SNAPSHOT")])
@pytest.mark.parametrize(
    "job",
    [
        "ALTER TABLE build.t SWAP WITH mart.t",
        "ALTER TABLE mart.t RENAME TO build.old; ALTER TABLE build.t RENAME TO mart.t",
        "ALTER SCHEMA prod.build SWAP WITH prod.mart",
    ],
)
def test_a_table_that_is_swapped_in_meanwhile_is_planned_again(shop, snapshot, before, job):
    shop.source(PEOPLE + OPEN.format("") + PREBUILT)
    own = {"action": "copy"} | ({} if snapshot else {"where": "id > 0"})
    shop.configure(snapshot=snapshot, objects=HASHED | {"PROD.MART.T": own})
    done = plan_around(shop, before, job)
    assert "Planning again" in done.err and done["MART.T"]["action"] == "blocked"
    assert "SECRET" not in shared(shop)


def test_a_derived_table_without_time_travel_that_is_written_meanwhile_is_planned_again(shop):
    shop.source(PEOPLE + OPEN.format("DATA_RETENTION_TIME_IN_DAYS = 0"))
    shop.configure(snapshot=True, rows="exact", objects=HASHED)
    job = "CREATE TRANSIENT TABLE w AS SELECT * FROM raw.people; INSERT INTO t SELECT * FROM w; DROP TABLE w"
    assert "Planning again" in plan_around(shop, CLONE, job).err
    assert "SECRET" not in shared(shop)


@pytest.mark.parametrize(
    ("before", "job"),
    [
        (CLONE, "INSERT INTO raw.buyers VALUES (10, 'Rome'); INSERT INTO t SELECT * FROM raw.people"),
        (HISTORY, "ALTER TABLE build.t SWAP WITH mart.t"),
    ],
)
def test_loaders_and_a_swap_after_the_early_clone_do_not_disturb_the_plan(shop, before, job):
    shop.source(PEOPLE + OPEN.format("") + PREBUILT + "ALTER TABLE raw.buyers SET DATA_RETENTION_TIME_IN_DAYS = 0")
    shop.configure(snapshot=True, objects=HASHED | {"PROD.MART.T": {"action": "copy"}})
    shop.configure(select=["PROD.MART.T", "PROD.RAW.BUYERS"])
    done = plan_around(shop, before, job)
    assert "Planning again" not in done.err and "SECRET" not in shared(shop)


def test_a_staging_table_without_time_travel_that_is_filled_meanwhile_is_planned_again(shop):
    job = "INSERT INTO t SELECT * FROM raw.people;"
    shop.source(f"{PEOPLE} CREATE TABLE t (id INT, x VARCHAR) DATA_RETENTION_TIME_IN_DAYS = 0; {job} TRUNCATE t")
    shop.configure(objects=HASHED)
    assert "Planning again" in plan_around(shop, CLONE, job).err and "SECRET" not in shared(shop)
