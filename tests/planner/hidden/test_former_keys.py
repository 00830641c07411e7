"""A filter that came along a foreign key keeps hiding what was built from the child, whatever becomes of the key."""

import pytest

from tests.support.migration import SHOP

YEAR = 400 * 86_400
KEY = "REFERENCES raw.parent_{0} (id)"
TABLES = """
CREATE TABLE raw.parent_{0} (id NUMBER PRIMARY KEY); INSERT INTO raw.parent_{0} VALUES (1), (5);
CREATE TABLE raw.child_{0} (id NUMBER {1}, s VARCHAR); INSERT INTO raw.child_{0} VALUES (5, 'SECRET');
"""
MART = "CREATE TABLE mart.t_{0} AS SELECT * FROM raw.child_{0};"
JOBS = {
    "dropped": "DROP TABLE raw.child_{0}",
    "replaced": "CREATE OR REPLACE TABLE raw.child_{0} (id NUMBER, s VARCHAR)",
    "renamed": "ALTER TABLE raw.child_{0} RENAME TO raw.old_{0}; DROP TABLE raw.old_{0}",
    "unkeyed": "ALTER TABLE raw.child_{0} DROP FOREIGN KEY (id)",
    "orphaned": "CREATE OR REPLACE TABLE raw.parent_{0} (id NUMBER PRIMARY KEY)",
    "swapped": "CREATE TABLE raw.new_{0} (id NUMBER PRIMARY KEY); ALTER TABLE raw.parent_{0} SWAP WITH raw.new_{0}",
}
RULES = {"PROD.RAW.PARENT_*": {"where": "id < 2"}, "PROD.MART.T_*": {"action": "copy"}}


def each_case(shop, sql):
    for name in JOBS:
        shop.source(sql.format(name, KEY.format(name)))


def run_jobs(shop):
    for name, sql in JOBS.items():
        shop.source(sql.format(name))


def wait_a_year(shop):
    shop.accounts.advance(YEAR)
    shop.accounts.expire_sessions(renewable=False)
    shop.source("USE SCHEMA PROD.MART")


def actions(plan):
    return {plan[f"MART.T_{name}"]["action"] for name in JOBS}


@pytest.fixture(scope="module")
def first_plan(module_shop):
    module_shop.source(SHOP)
    each_case(module_shop, TABLES + MART)
    run_jobs(module_shop)
    module_shop.source(
        TABLES.format("added", "")
        + f"ALTER TABLE raw.child_added ADD FOREIGN KEY (id) {KEY.format('added')};"
        + "CREATE TABLE raw.child_like LIKE raw.child_added; INSERT INTO raw.child_like VALUES (5, 'SECRET');"
        + TABLES.format("free", "")
        + "".join(f"{MART.format(name)} DROP TABLE raw.child_{name};" for name in ("added", "like", "free"))
    )
    module_shop.accounts.advance(3 * 86_400)
    module_shop.configure(select=["PROD.*.*"], objects=RULES)
    return module_shop.plan("--dry-run", status=1)


@pytest.mark.parametrize("name", [*JOBS, "added", "like"])
def test_the_history_shows_the_key_to_the_first_plan(first_plan, name):
    assert "which `where` or `mask` hides" in first_plan[f"MART.T_{name}"]["reason"]


def test_the_child_is_blocked_too(first_plan):
    assert "followed the filter of PROD.RAW.PARENT_UNKEYED" in first_plan["RAW.CHILD_UNKEYED"]["reason"]


def test_a_table_that_had_no_key_goes_on(first_plan):
    assert first_plan["MART.T_FREE"]["action"] == "copy"


@pytest.mark.parametrize("select", ["PROD.*.*", "PROD.MART.*"])
def test_an_earlier_plan_shows_a_key_that_is_older_than_the_history(shop, select):
    each_case(shop, TABLES)
    wait_a_year(shop)
    each_case(shop, MART)
    shop.configure(select=[select], objects=RULES)
    shop.plan(status=1)
    run_jobs(shop)
    assert actions(shop.plan(status=1)) == {"blocked"}
    wait_a_year(shop)
    assert actions(shop.plan(status=1)) == {"blocked"}
    shop.configure(objects=RULES | {"PROD.RAW.CHILD_UNKEYED": {"where": "TRUE"}})
    assert shop.plan("--dry-run", status=1)["MART.T_UNKEYED"]["action"] == "copy"
    shop.configure(objects=RULES | {"PROD.RAW.PARENT_*": {"where": "TRUE"}})
    assert shop.plan("--dry-run", status=None)["MART.T_ORPHANED"]["action"] == "copy"


def test_a_dropped_childs_rows_are_not_published_as_sql(shop):
    shop.source((TABLES + MART + JOBS["dropped"]).format("x", KEY.format("x")))
    shop.configure(objects={"PROD.RAW.PARENT_X": {"where": "id < 2"}})
    assert shop.plan(status=1)["MART.T_X"]["action"] == "blocked"
