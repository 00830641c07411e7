"""Jobs rename, drop and replace what `where` and `mask` name, after the rules have worked for a night."""

import pytest

from tests.support.migration import SHOP

HASHED = {"mask": {"EMAIL": "hash"}}
RULES = {
    "PROD.PII.*": HASHED,
    "PROD.EU.*": {"where": "id = 1"},
    "PROD.RAW.VERSIONED": HASHED,
    "PROD.RAW.PARENT": {"where": "id = 1"},
}
TABLES = ("pii.kept", "pii.relabelled", "pii.moved", "pii.gone", "pii.thinned", "eu.moved", "raw.versioned")
SETUP = """
CREATE TABLE pii.quoted (id NUMBER, "email" VARCHAR); INSERT INTO pii.quoted VALUES (2, 'SECRET');
CREATE TABLE raw.parent (id NUMBER PRIMARY KEY); INSERT INTO raw.parent VALUES (1), (2);
CREATE TABLE raw.child (id NUMBER PRIMARY KEY REFERENCES raw.parent (id)); INSERT INTO raw.child VALUES (1), (2);
CREATE TABLE raw.grandchild (id NUMBER REFERENCES raw.child (id), s VARCHAR);
INSERT INTO raw.grandchild VALUES (1, 'a'), (2, 'SECRET');
CREATE TABLE mart.of_gone AS SELECT email AS address FROM pii.gone;
CREATE TABLE mart.of_thinned AS SELECT email AS address FROM pii.thinned;
CREATE TABLE mart.of_versioned AS SELECT email AS address FROM raw.versioned;
CREATE TABLE mart.ids AS SELECT id FROM pii.gone;
"""
CHANGES = """
ALTER TABLE pii.relabelled RENAME COLUMN email TO mail; ALTER TABLE pii.relabelled RENAME COLUMN mail TO address;
ALTER TABLE raw.versioned RENAME COLUMN email TO old_email; ALTER TABLE raw.versioned ADD COLUMN email VARCHAR;
ALTER TABLE pii.moved RENAME TO raw.was_masked; ALTER TABLE eu.moved RENAME TO raw.was_filtered;
DROP TABLE pii.gone; ALTER TABLE pii.thinned DROP COLUMN email;
ALTER TABLE raw.child DROP FOREIGN KEY (id); ALTER TABLE raw.grandchild RENAME TO raw.renamed;
"""
BLOCKED = {
    "PII.QUOTED": "PROD.PII.QUOTED.EMAIL",
    "PII.RELABELLED": "ADDRESS was filled from PROD.PII.RELABELLED.EMAIL",
    "RAW.VERSIONED": "OLD_EMAIL was filled from PROD.RAW.VERSIONED.EMAIL",
    "RAW.WAS_MASKED": "PROD.PII.MOVED.EMAIL",
    "RAW.WAS_FILTERED": "PROD.EU.MOVED",
    "MART.OF_GONE": "PROD.PII.GONE.EMAIL",
    "RAW.CHILD": "followed the filter of PROD.RAW.PARENT",
    "RAW.RENAMED": "followed the filter of PROD.RAW.PARENT",
}


@pytest.fixture(scope="module")
def changed(module_shop):
    module_shop.source(f"{SHOP} CREATE SCHEMA PROD.PII; CREATE SCHEMA PROD.EU;")
    for table in (*TABLES, "eu.kept"):
        module_shop.source(f"CREATE TABLE {table} (id NUMBER, email VARCHAR); INSERT INTO {table} VALUES (2, 'SECRET')")
    module_shop.source(SETUP)
    module_shop.configure(select=["PROD.*.*"], on_unresolved="copy", objects=RULES, shared_databases={"PROD": "SEEN"})
    module_shop.plan(status=1)
    module_shop.source(CHANGES)
    module_shop.plan(status=1)
    return module_shop, module_shop.plan(status=1)  # The second one reads a plan in which they are blocked already.


@pytest.mark.parametrize("name", BLOCKED)
def test_what_escaped_its_rule_is_blocked(changed, name):
    assert changed[1][name]["action"] == "blocked"
    assert BLOCKED[name] in changed[1][name]["reason"]


def test_what_held_nothing_hidden_goes_on(changed):
    assert {changed[1][name]["action"] for name in ("MART.IDS", "PII.THINNED", "PII.KEPT", "EU.KEPT")} == {"copy"}


def test_no_hidden_value_leaves(changed):
    shop, _ = changed
    shop.run(status=1)
    listing = "SELECT table_schema || '.' || table_name FROM SEEN.INFORMATION_SCHEMA.TABLES"
    shared = [name for (name,) in shop.target(listing) if "INFORMATION_SCHEMA" not in name]
    assert "MART.IDS" in shared
    assert [name for name in shared if "SECRET" in str(shop.target(f"SELECT * FROM SEEN.{name}"))] == []


def test_a_rule_under_the_new_name_frees_it(changed):
    shop, _ = changed
    freed = {
        "PII.RELABELLED": {"mask": {"ADDRESS": "hash"}},
        "RAW.WAS_MASKED": HASHED,
        "RAW.WAS_FILTERED": {"where": "TRUE"},
        "RAW.CHILD": {"where": "TRUE"},
    }
    shop.configure(objects=RULES | {f"PROD.{name}": rule for name, rule in freed.items()})
    plan = shop.plan("--dry-run", status=1)
    assert {name: plan[name]["action"] for name in freed} == dict.fromkeys(freed, "copy")


LANDING = "CREATE TABLE raw.landing (id INT, email VARCHAR); INSERT INTO raw.landing VALUES (2, 'SECRET');"


@pytest.mark.parametrize("rule", [HASHED, {"where": "id = 1"}], ids=["mask", "where"])
def test_a_copy_that_is_swapped_out_is_not_replayed_without_its_rule(shop, rule):
    shop.source(f"""{LANDING} CREATE TABLE raw.people AS SELECT * FROM raw.landing;
        CREATE TABLE t AS SELECT * FROM raw.people; CREATE TABLE raw.next AS SELECT * FROM raw.landing;
        ALTER TABLE raw.people SWAP WITH raw.next""")
    shop.configure(objects={"PROD.RAW.PEOPLE": {"action": "copy", **rule}})
    plan = shop.plan(status=1)
    assert "a replay would fill it again without the rule" in plan["RAW.NEXT"]["reason"]
    assert "RAW.LANDING" not in plan


def test_a_schemas_mask_covers_its_dropped_and_temporary_tables(shop):
    shop.source(f"""{LANDING} CREATE SCHEMA pii; CREATE TABLE people (id INT, email VARCHAR); USE SCHEMA mart;
        CREATE TABLE pii.a AS SELECT * FROM raw.landing; CREATE TABLE of_open AS SELECT * FROM pii.a;
        CREATE TABLE pii.b AS SELECT * FROM pii.people; CREATE TABLE of_masked AS SELECT * FROM pii.b;
        CREATE TEMP TABLE pii.c LIKE pii.people; INSERT INTO pii.c VALUES (2, 'SECRET');
        CREATE TABLE of_a_batch AS SELECT * FROM pii.c; DROP TABLE pii.a; DROP TABLE pii.b; DROP TABLE pii.c""")
    shop.configure(objects={"PROD.PII.*": HASHED})
    plan = shop.plan(status=1)
    actions = [plan[f"MART.OF_{name}"]["action"] for name in ("OPEN", "MASKED", "A_BATCH")]
    assert actions == ["blocked", "replay", "blocked"]
