import pytest

STAR = "CREATE OR REPLACE {} d AS SELECT * FROM raw.buyers;"
WIDER = "ALTER TABLE raw.buyers ADD COLUMN n NUMBER;"
CLONE = "CREATE OR REPLACE TABLE d CLONE raw.buyers;"
MODEL = "CREATE OR REPLACE TABLE d AS (WITH final AS (SELECT {} FROM raw.buyers) SELECT * FROM final);"
LIVES = {
    "table": (STAR.format("TABLE"), WIDER + STAR.format("TABLE")),
    "view": (STAR.format("VIEW"), WIDER + STAR.format("VIEW")),
    "clone": (CLONE, WIDER + CLONE),
    "star over a CTE": (MODEL.format("id, town"), MODEL.format("town, 0 n, id")),
}


@pytest.mark.parametrize("title", LIVES)
def test_a_star_takes_the_columns_that_a_replaced_input_had(shop, title):
    then, now = LIVES[title]
    shop.source(f"{then} CREATE TABLE t AS SELECT * FROM d; {now}")
    assert shop.migrate()["MART.T"]["data"] == "identical"
    assert shop.target("SELECT * FROM DEV.MART.T ORDER BY id") == [(7, "Oslo"), (8, "Lima"), (9, "Oslo")]


def test_rows_are_carried_to_new_columns_without_the_virtual_ones(shop):
    shop.source("""CREATE TABLE t (id INT, twice INT AS (id * 2), buyer INT, spare INT);
        INSERT INTO t SELECT id, buyer_id, 1 FROM raw.sales; ALTER TABLE t ADD COLUMN next INT AS (id + 1);
        INSERT INTO t SELECT id, buyer_id, 2 FROM raw.sales; ALTER TABLE t DROP COLUMN spare;
        INSERT INTO t SELECT id, buyer_id FROM raw.sales""")
    assert shop.migrate()["MART.T"]["data"] == "identical"
    shop.assert_same("MART.T")


def test_a_table_that_like_made_is_replayed_from_its_model_after_it_lost_a_column_or_default(shop):
    changes = {"bare": "ALTER COLUMN s DROP DEFAULT", "narrow": "DROP COLUMN s"}
    shop.source("CREATE TABLE raw.model (id INT, s VARCHAR DEFAULT 'a')")
    for name, change in changes.items():
        shop.source(f"""CREATE TABLE {name} LIKE raw.model; INSERT INTO {name} (id) SELECT id FROM raw.sales;
            ALTER TABLE {name} {change}""")
    done = shop.migrate()
    assert [done[name]["data"] for name in ("MART.BARE", "MART.NARROW")] == ["identical", "identical"]


@pytest.mark.parametrize("how", ["LIKE", "CLONE"])
def test_a_work_table_keeps_the_defaults_of_a_model_that_has_changed(shop, how):
    shop.source(
        f"""CREATE TABLE raw.model (id INT, channel VARCHAR DEFAULT 'web'); CREATE TEMP TABLE w {how} raw.model;
        INSERT INTO w (id) SELECT id FROM raw.sales; CREATE TABLE t AS SELECT * FROM w; DROP TABLE w;
        ALTER TABLE raw.model ADD COLUMN note VARCHAR; ALTER TABLE raw.model RENAME COLUMN channel TO shop"""
    )
    shop.migrate()
    shop.assert_same("MART.T")
