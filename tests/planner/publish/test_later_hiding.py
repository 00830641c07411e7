"""The shares must not hold a value whose origin today's plan no longer reads, or that the next job will bring."""

import pytest

from tests.support.roles import use_new_roles

PEOPLE = "CREATE TABLE raw.people (id INT, email VARCHAR); INSERT INTO raw.people VALUES (1, 'SECRET'), (2, 'open');"
POLICY = """CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> '*';
    ALTER TABLE raw.people MODIFY COLUMN email SET MASKING POLICY raw.hide;"""
MASKED = {"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}}
CORRECTED = "CREATE OR REPLACE TABLE t AS SELECT id, town AS email FROM raw.buyers;"


def is_shared(shop):
    shop.target("CREATE DATABASE IF NOT EXISTS seen FROM SHARE SANDBOX.IMCUST.LINEAGE_MIGRATE_SHOP__PROD")
    listing = "SELECT table_schema, table_name FROM seen.information_schema.tables WHERE table_type = 'BASE TABLE'"
    return any("SECRET" in str(shop.target(f"SELECT * FROM seen.{each[0]}.{each[1]}")) for each in shop.target(listing))


@pytest.mark.parametrize("settings", [{}, {"PROD.MART.T": {"action": "copy"}}], ids=["replay", "copy"])
def test_the_last_snapshot_goes_when_its_origin_becomes_hidden(shop, settings):
    shop.source(PEOPLE + "CREATE TABLE t AS SELECT * FROM raw.people")
    shop.configure(snapshot=True, objects=settings)
    shop.plan()
    assert is_shared(shop)
    shop.source(CORRECTED)
    shop.configure(objects=settings | MASKED)
    shop.plan()
    assert not is_shared(shop)


def test_old_sql_goes_when_a_table_that_left_the_plan_gets_a_policy(shop):
    shop.source(PEOPLE + "CREATE TABLE t AS SELECT id FROM raw.people WHERE email <> 'SECRET'")
    shop.plan()
    assert is_shared(shop)
    shop.source(CORRECTED + POLICY)
    shop.plan()
    assert not is_shared(shop)


def test_an_emptied_staging_table_is_not_shared_live(shop):
    job = "INSERT INTO stg SELECT * FROM raw.people;"
    shop.source(f"{PEOPLE} CREATE TABLE stg LIKE raw.people; {job} TRUNCATE stg")
    shop.configure(objects=MASKED)
    shop.plan()
    shop.source(job)
    assert not is_shared(shop)


@pytest.mark.parametrize(
    "job",
    [
        "ALTER TABLE raw.people RENAME TO raw.t; CREATE TABLE raw.people LIKE raw.t",
        "CREATE TABLE raw.t AS SELECT * FROM raw.people",
        "ALTER TABLE raw.people ADD PRIMARY KEY (id); CREATE TABLE raw.t (id INT REFERENCES raw.people (id)); "
        "CREATE OR REPLACE TABLE raw.t (id INT)",
    ],
    ids=["renamed", "copied", "lost key"],
)
def test_only_a_where_under_its_full_name_replaces_another_tables(shop, job):
    shop.source(PEOPLE + job)
    rules = {"PROD.RAW.*": {"where": "id < 1000", "action": "copy"}, "PROD.RAW.PEOPLE": {"where": "id > 1"}}
    shop.configure(select=["PROD.RAW.T"], objects=rules)
    assert "full name" in shop.plan("--dry-run", status=1)["RAW.T"]["reason"]
    shop.configure(objects=rules | {"PROD.RAW.T": {"where": "id > 1"}})
    shop.plan()
    assert not is_shared(shop)


def test_the_advice_for_a_masked_table_names_the_setting_in_force(shop):
    shop.source(PEOPLE + "CREATE TABLE t AS SELECT * FROM raw.people; INSERT INTO raw.people VALUES (3, 'late')")
    shop.configure(on_stale="reconcile", objects=MASKED)
    assert "Set {on_stale: warn}" in shop.migrate(status=1)["MART.T"]["error"]


@pytest.mark.parametrize("emptying", ["TRUNCATE stg", "CREATE OR REPLACE TABLE stg LIKE raw.people"])
def test_emptying_a_staging_table_does_not_free_the_constants_of_its_readers(shop, emptying):
    reader = "SELECT id FROM stg WHERE email <> 'SECRET'"
    shop.source(f"""{PEOPLE} CREATE TABLE stg AS SELECT * FROM raw.people; {emptying};
        CREATE VIEW v AS {reader}; CREATE TABLE t AS {reader}""")
    shop.configure(objects=MASKED)
    shop.plan()
    assert not is_shared(shop)


YEAR = 370 * 86_400
LATER = {
    "undropped": ("DROP TABLE t; UNDROP TABLE t", "", {}),
    "moved out and read again": (
        "ALTER TABLE t RENAME TO raw.archived",
        "CREATE TABLE prod.mart.report AS SELECT * FROM prod.raw.archived",
        {},
    ),
    "new metadata database": ("", "", {"metadata_database": "META"}),
}


@pytest.mark.parametrize(("soon", "later", "source"), LATER.values(), ids=LATER)
def test_what_an_earlier_plan_saw_stays_hidden_after_a_year(make_shop, soon, later, source):
    shop = make_shop(edition="standard")
    shop.source(f"{PEOPLE} CREATE TABLE t AS SELECT * FROM raw.people; CREATE TABLE other (id INT)")
    shop.configure(objects=MASKED)
    shop.plan()
    shop.source(soon or "SELECT 1")
    shop.plan()
    shop.accounts.advance(YEAR)
    shop.source(later or "SELECT 1")
    shop.configure(source=shop.settings["source"] | source)
    for _ in range(2):
        shop.plan(status=None)
        assert not is_shared(shop)


def test_old_sql_goes_when_a_table_with_a_policy_leaves_the_plan_and_gets_a_mask(shop):
    shop.source(PEOPLE + POLICY + "ALTER TABLE raw.people ADD COLUMN note VARCHAR")
    shop.source("CREATE TABLE t AS SELECT id FROM raw.people WHERE note <> 'SECRET'")
    accepted = {"on_policy": "accept_masked"}
    shop.configure(objects={"PROD.RAW.PEOPLE": accepted})
    shop.plan()
    assert is_shared(shop)
    shop.source(CORRECTED)
    shop.configure(objects={"PROD.RAW.PEOPLE": accepted | {"mask": {"NOTE": "erase"}}})
    shop.plan()
    assert not is_shared(shop)


WITH_A_CONSTANT = """CREATE TABLE raw.people (id INT, email VARCHAR, phone VARCHAR);
    CREATE TABLE t AS SELECT id FROM raw.people WHERE email <> 'SECRET@x.example';"""
ROW_POLICY = """CREATE ROW ACCESS POLICY raw.visible AS (i INT) RETURNS BOOLEAN -> i > 0;
    ALTER TABLE raw.people ADD ROW ACCESS POLICY raw.visible ON (id)"""
ACCEPTED = {"objects": {"PROD.RAW.PEOPLE": {"on_policy": "accept_masked"}}}
RENAME = "ALTER TABLE raw.people RENAME TO raw.persons; CREATE OR REPLACE TABLE t AS SELECT id FROM raw.persons"


def erased(table, *columns):
    return {"objects": {f"PROD.RAW.{table}": {"mask": dict.fromkeys(columns, "erase")}}}


NIGHTS = {
    "a second policy": [
        (WITH_A_CONSTANT + ROW_POLICY, ACCEPTED),
        (POLICY + "CREATE OR REPLACE TABLE t AS SELECT id FROM raw.people", {}),
    ],
    "a second mask": [(WITH_A_CONSTANT, erased("PEOPLE", "PHONE")), (CORRECTED, erased("PEOPLE", "PHONE", "EMAIL"))],
    "a mask after a rename": [(WITH_A_CONSTANT, {}), (RENAME, {}), ("SELECT 1", erased("PERSONS", "EMAIL"))],
    "excluded after a rename": [(WITH_A_CONSTANT, {}), (RENAME, {}), (CORRECTED, {"exclude": ["PROD.RAW.PERSONS"]})],
    "a copy that is replayed now": [
        (
            PEOPLE + "CREATE TABLE t AS SELECT * FROM raw.people",
            {"snapshot": True, "objects": {"PROD.MART.T": {"action": "copy"}}},
        ),
        (CORRECTED, {"objects": MASKED}),
    ],
}


@pytest.mark.parametrize("nights", NIGHTS.values(), ids=NIGHTS)
def test_a_new_rule_withdraws_every_earlier_plan(shop, nights):
    shown = []
    for job, settings in nights:
        shop.source(job)
        shop.configure(**settings)
        said = shop.plan().err
        shown.append(is_shared(shop))
    assert shown == [True] * (len(nights) - 1) + [False] and "every earlier plan is withdrawn" in said
    assert "withdrawn" not in shop.plan().err


@pytest.mark.parametrize("rows", ["replay", "exact"])
def test_a_write_that_the_role_cannot_see_yet_may_have_taken_any_column(make_shop, rows):
    shop = make_shop(history_lag=2700)
    shop.source(PEOPLE + "CREATE TABLE t AS SELECT id, 'none' AS x FROM raw.people")
    shop.configure(snapshot=True, rows=rows, objects=MASKED)
    use_new_roles(shop)
    shop.source("REVOKE MONITOR ON WAREHOUSE COMPUTE_WH FROM ROLE MIGRATOR")
    shop.accounts.advance(4 * 3600)
    shop.source("CREATE TEMP TABLE w AS SELECT * FROM raw.people; INSERT INTO t SELECT * FROM w; DROP TABLE w")
    shop.accounts.advance(300)
    assert "Wait until" in str(shop.plan(status=1)["MART.T"]["reason"]) and not is_shared(shop)


@pytest.mark.parametrize(
    ("pattern", "warns"), [("PROD.HR.*", True), ("PROD.HR.PAY (stage)", True), ("PROD.HR.STAFF", False)]
)
def test_a_load_from_an_excluded_stage_gets_a_warning(shop, pattern, warns):
    shop.source("""CREATE SCHEMA hr; CREATE STAGE pay; COPY INTO @pay FROM (SELECT 1);
        CREATE TABLE mart.t (id INT); COPY INTO mart.t FROM @hr.pay""")
    shop.configure(exclude=[pattern])
    assert ("loaded from the stage PROD.HR.PAY" in shop.plan("--dry-run").err) == warns


@pytest.mark.parametrize(
    ("settings", "job"),
    [
        ({"exclude": ["PROD.HR.*"]}, "ALTER TABLE raw.people RENAME TO hr.people;"),
        (erased("PII_*", "EMAIL"), "ALTER TABLE raw.people RENAME TO raw.pii_people;"),
        ({}, POLICY + "ALTER TABLE raw.people RENAME TO raw.retired;"),
    ],
    ids=["exclude", "mask", "policy"],
)
def test_old_sql_goes_when_a_table_is_renamed_to_hide_it(shop, settings, job):
    shop.source(f"CREATE SCHEMA hr; USE SCHEMA mart; CREATE TABLE raw.pii_staff (email VARCHAR); {WITH_A_CONSTANT}")
    shop.configure(**settings)
    shop.plan()
    assert is_shared(shop)
    shop.source(job + CORRECTED)
    assert "No run builds PROD.RAW.PEOPLE any more" in shop.plan().err and not is_shared(shop)


def test_a_skipped_table_says_that_it_may_hold_hidden_values(shop):
    shop.source(PEOPLE + "CREATE TABLE t AS SELECT * FROM raw.people; CREATE TABLE u AS SELECT * FROM t")
    shop.migrate()
    shop.source("INSERT INTO raw.people VALUES (3, 'late')")
    shop.configure(objects=MASKED, on_stale="fail")
    skipped = shop.migrate(status=1)["MART.U"]
    assert skipped["status"] == "skipped" and "may hold values that are hidden now" in skipped["error"]
