"""Where no hash proves a table, its inputs and its statements must be right."""

import pytest

TOTALS = "SELECT state, SUM(price) AS total FROM {} GROUP BY 1"
FILTERED = {"PROD.RAW.SALES": {"where": "id > 0"}}


@pytest.mark.parametrize("objects", [FILTERED, {}], ids=["subset", "stale"])
def test_an_input_that_is_edited_during_the_run_fails_the_table_until_it_is_restored(shop, objects):
    shop.source(f"CREATE TABLE t AS {TOTALS.format('raw.sales')}; INSERT INTO raw.sales VALUES (5, 7, 1, 'new')")
    shop.configure(objects=objects)
    shop.when_it_says("built  PROD.RAW.SALES", lambda: shop.target("UPDATE DEV.RAW.SALES SET price = 999"))
    assert "was edited on the target" in shop.migrate(status=1)["MART.T"]["error"]
    shop.migrate()
    assert sorted(shop.target("SELECT * FROM DEV.MART.T")) == sorted(shop.source(TOTALS.format("raw.sales")))
    assert shop.run()["MART.T"]["status"] == "unchanged"


def test_a_work_tables_dropped_default_stays_dropped(shop):
    shop.source("""CREATE TEMP TABLE w (id INT, n INT DEFAULT 4); ALTER TABLE w ALTER COLUMN n DROP DEFAULT;
        INSERT INTO w (id) SELECT id FROM raw.sales; CREATE TABLE t AS SELECT * FROM w""")
    shop.configure(objects=FILTERED)
    shop.migrate()
    assert shop.target("SELECT DISTINCT n FROM DEV.MART.T") == [(None,)]


def test_an_uncompared_replay_says_that_it_gave_no_rows(shop):
    shop.source("""CREATE TABLE raw.mark (id INT); INSERT INTO raw.mark VALUES (0);
        CREATE TABLE t AS SELECT * FROM raw.sales WHERE id > (SELECT id FROM raw.mark); UPDATE raw.mark SET id = 4""")
    shop.configure(objects=FILTERED)
    assert "no rows at all, perhaps because PROD.RAW.MARK changed" in str(shop.migrate()["MART.T"]["warnings"])
