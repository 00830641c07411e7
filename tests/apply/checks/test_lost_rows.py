import pytest

from tests.support.migration import SHOP

KEEP_ALL = {"where": "id > 0"}
FIX = """CREATE TABLE raw.fix AS SELECT 1 AS id, 99 AS price; CREATE VIEW raw.fixes AS SELECT * FROM raw.fix;
    CREATE TABLE t AS SELECT id, price FROM raw.sales"""
MERGE = "MERGE INTO t USING raw.{} f ON f.id = t.id WHEN MATCHED THEN UPDATE SET price = f.price"


@pytest.mark.parametrize(
    ("edition", "objects", "jobs"),
    [
        ("standard", {}, f"{MERGE.format('fix')}; TRUNCATE raw.fix"),
        ("enterprise", {}, "DELETE FROM t WHERE id IN (SELECT id FROM raw.fixes); TRUNCATE raw.fix"),
        ("enterprise", {"PROD.RAW.SALES": KEEP_ALL}, f"{MERGE.format('fixes')}; TRUNCATE raw.fix"),
        ("enterprise", {"PROD.RAW.FIX": KEEP_ALL}, f"{MERGE.format('fix')}; TRUNCATE raw.fix"),
    ],
)
def test_nothing_excuses_the_corrections_of_an_emptied_staging_table(make_shop, edition, objects, jobs):
    shop = make_shop(edition=edition)
    shop.configure(objects=objects)
    shop.source(f"{FIX}; {jobs}")
    assert "PROD.RAW.FIX gave it before that was emptied" in shop.migrate(status=1)["MART.T"]["error"]
    shop.configure(on_stale="reconcile", on_drift="warn")
    assert shop.run()["MART.T"]["data"] == ("subset" if objects else "reconciled")
    if objects:
        shop.configure(on_drift="fail")
        assert "was emptied" in shop.run(status=1)["MART.T"]["error"]


APPEND = "INSERT INTO {t} SELECT id, qty FROM raw.{t} JOIN raw.sales USING (id)"
UPSERT = """MERGE INTO {t} t USING (SELECT id, qty FROM raw.v{t} JOIN raw.sales USING (id)) s ON s.id = t.id
    WHEN NOT MATCHED THEN INSERT VALUES (id, qty)"""
ONE, TWO = (f"TRUNCATE raw.{{t}}; INSERT INTO raw.{{t}} VALUES {rows}" for rows in ("(3, 1)", "(1, 1), (2, 1)"))
COPIED = "TRUNCATE raw.{t}; COPY INTO raw.{t} FROM @raw.files/two FORCE = TRUE"
WATERMARK = "INSERT INTO {t} SELECT id, 1 FROM raw.sales WHERE id > (SELECT MAX(qty) FROM raw.{t})"
STAGED = """CREATE OR REPLACE TEMP TABLE w{t} AS SELECT id, qty FROM raw.{t} JOIN raw.sales USING (id);
    INSERT INTO {t} SELECT * FROM w{t}"""
VIEWED = UPSERT.replace("raw.v{t}", "w{t}")
OWN = UPSERT.replace(" JOIN raw.sales USING (id)", "")
HISTORIES = {
    "appended": ([ONE, APPEND, TWO, APPEND], "no longer has"),
    "shrunk": ([TWO, UPSERT, ONE, UPSERT, TWO, UPSERT], "no longer has"),
    "copied": ([COPIED, UPSERT, ONE, UPSERT], "no longer has"),
    "emptied": ([ONE, UPSERT, "TRUNCATE raw.{t}", "UPDATE {t} SET qty = 2"], "no longer has"),
    "watermark": ([ONE, WATERMARK, "UPDATE raw.{t} SET qty = 4", "UPDATE {t} SET qty = 2"], "its replay gives none"),
    "flagged": ([ONE, f"{APPEND} WHERE qty = 1", "UPDATE raw.{t} SET qty = 2"], "its replay gives none"),
    "drained": ([TWO, UPSERT, "DELETE FROM raw.{t} WHERE id < 9", UPSERT], "no longer has"),
    "overwritten": ([TWO, UPSERT, "INSERT OVERWRITE INTO raw.{t} VALUES (3, 1)", UPSERT], "no longer has"),
    "cleaned": ([TWO, "UPDATE raw.{t} SET qty = 3", UPSERT, ONE, UPSERT], "no longer has"),
    "by_a_work_view": (["CREATE TEMP VIEW w{t} AS SELECT * FROM raw.{t}", TWO, VIEWED, ONE, VIEWED], "no longer has"),
    "outgrown": ([ONE, OWN, TWO, OWN], "no longer has"),
    "grown": ([ONE, OWN, f"{TWO}, (3, 1)", OWN], None),
    "by_a_work_table": ([ONE, STAGED, TWO, STAGED], "no longer has"),
    "replaced": ([TWO, swap := f"DELETE FROM {{t}} WHERE id < 9; {APPEND}", TWO, swap], None),
    "seed": ([TWO, UPSERT, TWO, UPSERT], None),
    "unread": ([TWO, "INSERT INTO {t} SELECT id, 0 FROM raw.sales", ONE, UPSERT], None),
    "by_day": ([TWO, day := f"{APPEND} WHERE qty < YEAR(CURRENT_DATE)", TWO, day], None),
    "guarded": ([TWO, new := f"{APPEND} WHERE id NOT IN (SELECT id FROM {{t}})", TWO, new], None),
}


@pytest.fixture(scope="module")
def below_a_filter(make_module_shop):
    shop = make_module_shop()
    shop.source(SHOP)
    shop.source("CREATE STAGE raw.files; COPY INTO @raw.files/two FROM (SELECT id, 1 FROM raw.sales WHERE id < 3)")
    tables = """CREATE TABLE raw.{t} (id INT, qty INT); CREATE VIEW raw.v{t} AS SELECT * FROM raw.{t};
        CREATE TABLE {t} (id INT, qty INT)"""
    for name, (jobs, _) in HISTORIES.items():
        shop.source("; ".join([tables, *jobs]).format(t=name))
    filtered = {f"PROD.RAW.{name}": KEEP_ALL for name in ("SALES", "GROWN", "OUTGROWN")}
    shop.configure(objects=filtered | {"PROD.RAW.COPIED": {"action": "copy"}})
    return shop, shop.migrate(status=1)


@pytest.mark.parametrize("name", HISTORIES)
def test_a_filtered_table_passes_only_if_its_inputs_still_have_its_rows(below_a_filter, name):
    shop, done = below_a_filter
    found, error = done[f"MART.{name.upper()}"], HISTORIES[name][1]
    if error:
        assert error in found["error"]
    else:
        assert found["data"] == "subset"
        assert sorted(shop.target(f"SELECT * FROM DEV.MART.{name}")) == sorted(shop.source(f"SELECT * FROM {name}"))


def test_a_watermark_that_moves_after_the_plan_is_no_late_row(shop):
    shop.source("CREATE TABLE raw.t AS SELECT 0 AS qty; CREATE TABLE t (id INT, qty INT); " + WATERMARK.format(t="t"))
    shop.plan()
    shop.accounts.advance(60)
    shop.source("UPDATE raw.t SET qty = 4; INSERT INTO raw.sales VALUES (5, 7, 1, 'new')")
    assert "moves a watermark" in shop.run(status=1)["MART.T"]["error"]


def test_an_uncompared_table_is_in_doubt_below_a_stale_input_and_a_column_that_took_anothers_name(shop):
    shop.source("""CREATE TABLE m AS SELECT * FROM raw.buyers; CREATE VIEW v AS SELECT id, price FROM raw.sales;
        CREATE TABLE t AS SELECT town FROM m JOIN raw.sales s ON s.buyer_id = m.id; CREATE TABLE u AS SELECT * FROM v;
        UPDATE raw.buyers SET town = 'Rome';
        ALTER TABLE raw.sales DROP price; ALTER TABLE raw.sales ADD price NUMBER(8,2)""")
    shop.configure(objects={"PROD.RAW.SALES": KEEP_ALL})
    done = shop.migrate(status=None)
    assert "PROD.MART.M, which it reads, is stale" in str(done["MART.T"]["warnings"])
    assert "may be incomplete or wrong: PROD.RAW.SALES changed" in str(done["MART.U"]["warnings"])


def test_an_uncompared_table_that_is_older_than_the_history_fails(shop):
    shop.source("CREATE TABLE t AS SELECT * FROM raw.sales")
    shop.accounts.advance(400 * 86_400)
    shop.source("INSERT INTO t SELECT * FROM raw.sales WHERE id > 3")
    shop.configure(objects={"PROD.RAW.SALES": KEEP_ALL})
    assert "is older than its history" in shop.migrate(status=1)["MART.T"]["error"]
    shop.configure(objects={"PROD.RAW.SALES": KEEP_ALL, "PROD.MART.T": {"action": "copy", **KEEP_ALL}})
    assert shop.migrate()["MART.T"]["rows"] == 5
