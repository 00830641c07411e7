"""SQL and rows outlive the columns that they came from."""

import pytest

PEOPLE = "CREATE TABLE raw.people AS SELECT 7 AS id, 'SECRET' AS email;"
FILTER = "SELECT id FROM prod.raw.people WHERE email <> 'SECRET'"
RENAME = "ALTER TABLE raw.people RENAME COLUMN email TO contact"


@pytest.mark.parametrize(
    "history",
    [
        f"CREATE VIEW v AS {FILTER}; {RENAME}",
        f"CREATE VIEW v AS {FILTER}; ALTER TABLE raw.people ADD contact VARCHAR; ALTER TABLE raw.people DROP email",
        f"CREATE FUNCTION f() RETURNS NUMBER AS $$ {FILTER} $$; CREATE VIEW v AS SELECT mart.f() AS n; {RENAME}",
    ],
    ids=["renamed", "dropped", "in a function"],
)
def test_a_broken_definition_keeps_its_constants_at_the_source(shop, history):
    shop.source(PEOPLE + history)
    shop.configure(objects={"PROD.RAW.PEOPLE": {"mask": {"CONTACT": {"sql": "LEFT(contact, 1)"}}}})
    assert "SECRET" not in shop.plan("--dry-run", status=1).text


def test_a_mask_covers_the_column_that_its_own_replaced(shop):
    shop.source(f"""{PEOPLE} CREATE TABLE t AS SELECT * FROM raw.people; ALTER TABLE raw.people ADD contact VARCHAR;
        UPDATE raw.people SET contact = email; ALTER TABLE raw.people DROP COLUMN email""")
    shop.configure(objects={"PROD.RAW.PEOPLE": {"mask": {"CONTACT": "erase"}}, "PROD.MART.*": {"action": "copy"}})
    assert "bypass" in shop.plan("--dry-run", status=1).text


@pytest.mark.parametrize(
    ("value", "is_blocked"),
    [
        ("REGEXP_REPLACE(email, '[^a-zA-Z0-9]', '')", False),
        ("REGEXP_REPLACE(email, '[[:space:]]', '')", False),
        ("REGEXP_LIKE(email, '[A-Za-z0-9._]+@[A-Za-z0-9.]+[.][A-Za-z]{2,}')", False),
        ("LENGTH(email) = 10", False),
        ("NULLIF(email, 'N/A')", False),
        ("CASE WHEN email IS NULL THEN 'Unknown' ELSE email END", False),
        ("REGEXP_LIKE(email, 'SECRET[0-9]*')", True),
        ("REGEXP_LIKE(email, '[Ss][Ee][Cc][Rr][Ee][Tt]')", True),
    ],
)
def test_everyday_cleaning_holds_no_hidden_value(shop, value, is_blocked):
    shop.source(f"""{PEOPLE} CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> '*';
        ALTER TABLE raw.people MODIFY COLUMN email SET MASKING POLICY raw.hide;
        CREATE VIEW v AS SELECT {value} AS v FROM prod.raw.people""")
    shop.configure(objects={"PROD.RAW.PEOPLE": {"on_policy": "accept_masked"}})
    shop.plan("--dry-run", status=int(is_blocked))


def test_an_omitted_column_stays_out_when_a_job_rebuilds_its_table(shop):
    shop.source("""CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> v;
        CREATE TABLE t (id NUMBER, email VARCHAR MASKING POLICY raw.hide); INSERT INTO t VALUES (1, 'SECRET')""")
    shop.configure(objects={"PROD.MART.T": {"on_policy": "omit_columns"}})
    shop.migrate()
    shop.source("CREATE OR REPLACE TABLE t AS SELECT DISTINCT * FROM t")
    for _ in range(2):
        assert "PROD.MART.T.EMAIL" in shop.plan(status=1)["MART.T"]["reason"]


@pytest.mark.parametrize(
    ("staged", "is_blocked"),
    [("COALESCE(email, 'SECRET2')", True), ("COALESCE(email, id::VARCHAR)", True), ("LOWER(email)", False)],
)
def test_no_stand_in_changes_what_open_values_match(shop, staged, is_blocked):
    shop.source(f"""{PEOPLE} CREATE TABLE staged AS SELECT {staged} AS contact FROM raw.people;
        CREATE TABLE t AS SELECT COUNT_IF(contact = 'SECRET2') AS n FROM staged""")
    shop.configure(objects={"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "erase"}}})
    assert bool(shop.plan("--dry-run", status=int(is_blocked))["MART.T"]["reason"]) == is_blocked


@pytest.mark.parametrize("value", ["{'SECRET': 1}[email]::INT", "GET({'SECRET': 1}, email)"])
def test_the_keys_of_a_constant_object_are_constants(shop, value):
    shop.source(f"{PEOPLE} CREATE TABLE t AS SELECT id, {value} AS v FROM raw.people")
    shop.configure(objects={"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "erase"}}})
    assert "SECRET" not in shop.plan("--dry-run", status=1).text
