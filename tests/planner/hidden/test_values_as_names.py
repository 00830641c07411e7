"""A pivot that is written out with CASE names its columns after values, and those outlive its statement."""

import pytest

from tests.support.target import SHARE

PEOPLE = "CREATE TABLE raw.people (id INT, email VARCHAR, town VARCHAR); INSERT INTO raw.people VALUES (1, 'a', 'b');"
WIDE = """SELECT id, SUM(CASE WHEN {0} = 'ann@b.example' THEN 1 ELSE 0 END) AS "ann@b.example",
    SUM(IFF({0} = 'Oslo', 1, 0)) oslo FROM raw.people GROUP BY 1"""
MASKED = {"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}}


@pytest.mark.parametrize(
    "job",
    [
        "CREATE TABLE t AS {}; TRUNCATE t",
        "CREATE TABLE raw.w AS {}; CREATE TABLE t LIKE raw.w",
        "CREATE TABLE t AS {}; INSERT OVERWRITE INTO t SELECT id, 0, 0 FROM raw.buyers",
        "CREATE TEMP TABLE w AS {}; CREATE TABLE t AS SELECT oslo FROM w; TRUNCATE t",
    ],
)
@pytest.mark.parametrize("column", ["email", "town"])
def test_only_the_names_from_a_hidden_column_block(shop, job, column):
    shop.source(PEOPLE + job.format(WIDE.format(column)))
    shop.configure(objects=MASKED)
    assert (shop.plan("--dry-run", status=None)["MART.T"]["action"] == "blocked") == (column == "email")


@pytest.mark.parametrize("then", ["", "TRUNCATE t"])
def test_a_reason_does_not_spell_a_name_from_a_pivots_alias_list(shop, then):
    pivot = "SELECT * FROM raw.people PIVOT (COUNT(id) FOR email IN ('annsmith')) AS p (town, annsmith)"
    shop.source(f"{PEOPLE} CREATE TABLE t AS {pivot}; {then}".rstrip("; "))
    shop.configure(objects=MASKED | {"PROD.MART.T": {"action": "copy"}})
    assert "ANNSMITH" not in shop.plan("--dry-run", status=1)["MART.T"]["reason"].upper()


@pytest.mark.parametrize(
    ("reader", "change"),
    [
        ("VIEW", "CREATE OR REPLACE TABLE t AS SELECT id FROM raw.buyers"),
        ("TABLE", """ALTER TABLE t DROP COLUMN "'Oslo'" """),
    ],
)
def test_a_blocked_objects_reason_quotes_no_pivoted_value(shop, reader, change):
    shop.source(f"""CREATE TABLE t AS SELECT * FROM raw.buyers PIVOT (COUNT(id) FOR town IN (ANY));
        CREATE {reader} u AS SELECT "'Oslo'" AS n FROM t; {change}""")
    shop.configure(objects={"PROD.RAW.BUYERS": {"mask": {"town": "hash"}}})
    done = shop.plan(status=1)
    assert done["MART.U"]["reason"]
    assert "Oslo" not in done.text


@pytest.mark.parametrize(
    "history",
    [
        """CREATE TABLE raw.wide AS SELECT * FROM raw.buyers PIVOT (SUM(id) FOR town IN (ANY ORDER BY town));
        CREATE TABLE t (a INT, b INT); INSERT INTO t SELECT * FROM raw.wide;
        INSERT OVERWRITE INTO t SELECT MIN(id), MAX(id) FROM raw.buyers""",
        """CREATE TABLE raw.wide AS SELECT SUM(IFF(town = 'Oslo', id, 0)) AS "Oslo, N." FROM raw.buyers;
        CREATE TABLE t AS SELECT id FROM raw.buyers;
        CREATE VIEW v AS SELECT "Oslo, N." AS n FROM raw.wide; DROP TABLE raw.wide""",
    ],
    ids=["superseded lineage", "a broken view"],
)
def test_the_names_of_a_pivot_outside_the_plan_stay_at_the_source(shop, history):
    shop.source(history)
    shop.configure(objects={"PROD.RAW.BUYERS": {"mask": {"town": "hash"}}})
    shop.plan(status=None)
    assert shop.run(status=None)["MART.T"]["data"] == "identical"
    for table in ("VERSIONS", "STEPS"):
        assert "Oslo" not in str(shop.target(f"SELECT * FROM {SHARE}.LINEAGE_MIGRATE.SHOP__{table}"))


@pytest.mark.parametrize(
    "history",
    [
        """CREATE TABLE raw.wide AS SELECT * FROM raw.buyers PIVOT (SUM(id) FOR town IN (ANY));
        CREATE TABLE t AS SELECT "'Oslo'" AS n FROM raw.wide;
        CREATE OR REPLACE TABLE raw.wide AS SELECT town FROM raw.buyers""",
        """CREATE VIEW t AS WITH left_out AS (SELECT * FROM VALUES ('Oslo, Norway'))
        SELECT id, town FROM raw.buyers -- WHERE town NOT IN (SELECT * FROM left_out)
        WHERE id > 0""",
    ],
    ids=["a pivot's former column", "a list that is switched off"],
)
def test_sql_is_blocked_for_a_value_that_no_longer_meets_its_column(shop, history):
    shop.source(history)
    shop.configure(objects={"PROD.RAW.BUYERS": {"mask": {"town": "hash"}}})
    plan = shop.plan("--dry-run", status=1)
    assert plan["MART.T"]["action"] == "blocked" and "Oslo" not in plan.text
