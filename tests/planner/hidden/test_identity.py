"""A name may not mean the table that a statement seems to have given it. What that table holds stays hidden."""

import pytest

from tests.support.migration import SHOP

SETUP = "CREATE TABLE raw.people (id NUMBER, email VARCHAR); INSERT INTO raw.people VALUES (1, 'SECRET');"
MASKED = {"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}}
FILLED = "CREATE TABLE {0} AS SELECT * FROM prod.raw.people; "
PUBLISH = "ALTER TABLE IF EXISTS raw.{t} SWAP WITH {t}; DROP TABLE IF EXISTS raw.{t}; "
IN_A_CLONE = (
    "CREATE SCHEMA a{t}; CREATE TABLE w (id NUMBER, email VARCHAR); {0}; CREATE SCHEMA b{t} CLONE a{t}; "
    "INSERT INTO b{t}.w SELECT * FROM raw.people; CREATE TABLE mart.{t} AS {1}; DROP SCHEMA b{t}; USE SCHEMA mart"
)
IN_A_BLOCK = (
    "EXECUTE IMMEDIATE $$ DECLARE m VARCHAR; BEGIN SELECT MAX(email) INTO :m FROM raw.people; EXECUTE IMMEDIATE {0}; "
    "END $$"
)
HISTORIES = {
    "retried_swap": "CREATE TABLE {t} LIKE raw.people; " + FILLED.format("raw.{t}") + PUBLISH * 2,
    "emptied_if_it_exists": FILLED.format("{t}") + "TRUNCATE TABLE IF EXISTS raw.{t}; " + PUBLISH,
    "first_night": FILLED.format("raw.{t}")
    + "ALTER TABLE IF EXISTS {t} SWAP WITH raw.{t}; ALTER TABLE raw.{t} RENAME TO mart.{t}",
    "nothing_to_rename": FILLED.format("{t}") + "ALTER TABLE IF EXISTS old{t} RENAME TO {t}",
    "retried_schema_swap": "CREATE SCHEMA a{t}; CREATE SCHEMA b{t}; "
    + FILLED.format("x")
    + "ALTER SCHEMA IF EXISTS b{t} SWAP WITH a{t}; DROP SCHEMA IF EXISTS b{t}; " * 2
    + "USE SCHEMA mart; CREATE TABLE {t} AS SELECT * FROM a{t}.x",
    "no_schema_to_swap": "CREATE SCHEMA a{t}; "
    + FILLED.format("x")
    + "ALTER SCHEMA IF EXISTS b{t} SWAP WITH a{t}; USE SCHEMA mart; CREATE TABLE {t} AS SELECT * FROM a{t}.x",
    "cloned_view": IN_A_CLONE.format("CREATE VIEW v AS SELECT * FROM w", "SELECT * FROM b{t}.v", t="{t}"),
    "cloned_function": IN_A_CLONE.format(
        "CREATE FUNCTION f() RETURNS VARCHAR AS 'SELECT MAX(email) FROM w'", "SELECT b{t}.f() AS s", t="{t}"
    ),
    "cloned_stream": IN_A_CLONE.format("CREATE STREAM s ON TABLE w", "SELECT email FROM b{t}.s", t="{t}"),
    "cloned_dynamic_table": IN_A_CLONE.format(
        "CREATE DYNAMIC TABLE d TARGET_LAG = '1 minute' WAREHOUSE = COMPUTE_WH AS SELECT * FROM w",
        "SELECT * FROM b{t}.d",
        t="{t}",
    ),
    "alias_from_a_variable": IN_A_BLOCK.format("'CREATE TABLE {t} AS SELECT id AS ' || m || ' FROM raw.buyers'"),
    "column_from_a_variable": "CREATE TABLE {t} (id NUMBER); "
    + IN_A_BLOCK.format("""'ALTER TABLE {t} ADD COLUMN "' || m || '" NUMBER'"""),
}


@pytest.fixture(scope="module")
def planned(make_module_shop):
    shop = make_module_shop(edition="standard")  # No lineage and no ACCESS_HISTORY come to its aid.
    shop.source(SHOP + SETUP)
    for name, history in HISTORIES.items():
        shop.source(history.format(t=name))
    shop.source(FILLED.format("raw.open").replace("people", "buyers") + "CREATE TABLE open LIKE raw.buyers")
    shop.source(PUBLISH.format(t="open") * 2)
    shop.accounts.advance(4 * 3600)
    shop.configure(objects=MASKED | {"PROD.MART.*": {"action": "copy"}})
    return shop.plan("--dry-run", status=1)


@pytest.mark.parametrize("name", HISTORIES)
def test_a_copy_is_blocked(planned, name):
    assert planned[f"MART.{name}"]["action"] == "blocked"


def test_an_open_table_is_not_and_no_value_is_shown(planned):
    assert planned["MART.OPEN"]["action"] == "copy"
    assert "SECRET" not in planned.text


def test_a_retried_swap_leaves_the_table_its_history(shop):
    shop.source("CREATE TABLE t LIKE raw.buyers; CREATE TABLE raw.t AS SELECT * FROM raw.buyers")
    shop.source(PUBLISH.format(t="t") * 2)
    assert shop.migrate()["MART.T"]["rows_from"] == "replay"
    shop.assert_same("MART.T", ["RAW.BUYERS"])


def test_a_policy_on_a_copy_does_not_stand_in_for_a_mask(shop):
    shop.source(f"""{SETUP}{FILLED.format("t")} CREATE MASKING POLICY p AS (v VARCHAR) RETURNS VARCHAR -> v;
        ALTER TABLE t MODIFY COLUMN email SET MASKING POLICY p""")
    shop.configure(objects=MASKED | {"PROD.MART.T": {"action": "copy", "on_policy": "accept_masked"}})
    assert "same kind of rule" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


@pytest.mark.parametrize("rule", [{"on_policy": "accept_masked"}, {"action": "copy", "mask": {"EMAIL": "hash"}}])
def test_an_open_column_that_feeds_a_hidden_one_gets_a_warning(shop, rule):
    shop.source(SETUP + FILLED.format("t"))
    if "on_policy" in rule:
        shop.source("""CREATE MASKING POLICY p AS (v VARCHAR) RETURNS VARCHAR -> '*';
            ALTER TABLE t MODIFY COLUMN email SET MASKING POLICY p""")
    shop.configure(select=["PROD.MART.T", "PROD.RAW.PEOPLE"], objects={"PROD.MART.T": rule})
    expected = "EMAIL leaves in the clear, and feeds the hidden PROD.MART.T.EMAIL. Hide both."
    assert shop.plan("--dry-run")["RAW.PEOPLE"]["warnings"] == [expected]
