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
    shop.configure(objects=FILTERED, on_drift="warn")
    assert "no rows at all, perhaps because PROD.RAW.MARK changed" in str(shop.migrate()["MART.T"]["warnings"])


@pytest.mark.parametrize(
    ("kind", "definition", "read"),
    [
        ("VIEW", "{0}.MART.F AS SELECT {1} AS n", "(SELECT n FROM f)"),
        ("FUNCTION", "{0}.MART.F() RETURNS NUMBER AS '{1}'", "mart.f()"),
    ],
)
def test_so_does_a_view_or_function(shop, kind, definition, read):
    shop.source(f"CREATE {kind} {definition.format('PROD', 2)}; CREATE TABLE t AS SELECT {read} AS n FROM raw.sales")
    shop.configure(objects=FILTERED, threads=1)
    shop.when_it_says(
        "built  PROD.MART.F", lambda: shop.target(f"CREATE OR REPLACE {kind} {definition.format('DEV', 9)}")
    )
    assert "was edited on the target" in shop.migrate(status=1)["MART.T"]["error"]
    shop.migrate()
    assert shop.target("SELECT DISTINCT n FROM DEV.MART.T") == [(2,)]


def test_a_policy_that_is_attached_during_the_run_does_not_pass_for_the_rows(shop):
    shop.source("CREATE MASKING POLICY p AS (v VARCHAR) RETURNS VARCHAR -> '***'")
    shop.configure(select=["PROD.RAW.*"], threads=1)
    attach = "ALTER TABLE raw.sales MODIFY COLUMN state SET MASKING POLICY p"
    shop.when_it_says("built  PROD.RAW.BUYERS", lambda: shop.source(attach))
    assert shop.migrate(status=1)["RAW.SALES"]["data"] == "unavailable"


def test_a_table_that_the_source_writes_during_the_run_is_not_stale(shop):
    shop.source("CREATE TABLE t AS SELECT * FROM raw.sales; INSERT INTO raw.sales (id) VALUES (5)")
    shop.when_it_says("built  PROD.RAW.SALES", lambda: shop.source("UPDATE t SET price = 0"))
    assert "written after the plan" in shop.migrate(status=1)["MART.T"]["error"]


def test_stale_does_not_excuse_a_purge_by_a_column_that_defaults_to_the_clock(shop):
    load = "INSERT INTO t (id) SELECT id FROM raw.sales;"
    shop.source(f"CREATE TABLE t (id INT, loaded TIMESTAMP_LTZ DEFAULT CURRENT_TIMESTAMP()); {load}")
    shop.accounts.advance(10 * 86_400)
    shop.source(f"{load} DELETE FROM t WHERE loaded < CURRENT_DATE - 7; INSERT INTO raw.sales (id) VALUES (5)")
    assert shop.migrate(status=1)["MART.T"]["data"] == "differs"


def test_one_late_row_does_not_excuse_a_replay_that_has_none_of_the_sources(shop):
    shop.source("""CREATE TABLE raw.mark (id INT); INSERT INTO raw.mark VALUES (0);
        CREATE TABLE t AS SELECT * FROM raw.sales WHERE id > (SELECT id FROM raw.mark); UPDATE raw.mark SET id = 4;
        INSERT INTO raw.sales (id) VALUES (5)""")
    assert "none of the source's" in shop.migrate(status=1)["MART.T"]["error"]


STAR = """CREATE OR REPLACE TABLE d AS SELECT UUID_STRING() AS k, id, town FROM raw.buyers;
    CREATE OR REPLACE TABLE f AS SELECT s.id, k FROM raw.sales s JOIN d ON d.id = buyer_id;
    CREATE OR REPLACE {} j AS SELECT f.id, town FROM f LEFT JOIN d USING (k);"""
MOVED = "UPDATE raw.buyers SET town = 'Rome' WHERE id = 7;"


def test_a_table_is_not_built_from_a_fact_that_is_older_than_its_dimensions_keys(shop):
    shop.source(STAR.format("TABLE"))
    shop.configure(objects=FILTERED)
    shop.migrate()
    shop.source(MOVED + STAR.format("TABLE"))
    shop.plan()
    done = shop.run("--only", "PROD.RAW.*", "--only", "PROD.MART.D", "--only", "PROD.MART.J", status=1)
    assert "PROD.MART.F, which it reads, is behind" in done["MART.J"]["error"]
    assert shop.target("SELECT COUNT(town) FROM DEV.MART.J") == [(4,)]


def test_a_kept_fact_and_its_views_are_warned_of_new_keys(shop):
    shop.source(STAR.format("VIEW"))
    shop.configure(on_target_edit="keep")
    shop.migrate()
    shop.target("INSERT INTO DEV.MART.F (id) VALUES (99)")
    shop.source(MOVED + STAR.format("VIEW"))
    done = shop.migrate()
    assert all("older than the keys of PROD.MART.D" in str(done[name]["warnings"]) for name in ("MART.F", "MART.J"))


def test_verify_fails_a_stale_table_that_is_behind_its_input(shop):
    shop.source("CREATE TABLE t AS SELECT * FROM raw.sales; UPDATE raw.sales SET price = 1")
    shop.migrate()
    shop.verify()
    shop.source("UPDATE raw.sales SET price = 2")
    shop.plan()
    shop.run("--only", "PROD.RAW.SALES")
    assert "what it reads has changed" in shop.verify(status=1)["MART.T"]["error"]


def test_a_view_is_warned_of_one_above_it_that_asks_about_the_session(shop):
    shop.source(
        "CREATE VIEW a AS SELECT CURRENT_DATABASE() AS db; CREATE VIEW v AS SELECT 1 n FROM a WHERE db = 'PROD'"
    )
    assert "It reads PROD.MART.A" in shop.plan("--dry-run")["MART.V"]["warnings"][0]


def test_a_late_row_does_not_excuse_a_default_that_asks_about_the_session(shop):
    shop.source("""CREATE TABLE t (id NUMBER, place VARCHAR DEFAULT CURRENT_DATABASE());
        INSERT INTO t (id) SELECT id FROM raw.buyers; INSERT INTO raw.buyers VALUES (10, 'Rome')""")
    outcome = shop.migrate(status=1)["MART.T"]
    assert outcome["data"] == "differs" and "CURRENT_DATABASE()" in outcome["error"]


@pytest.mark.parametrize("holder", ["ACCOUNT", "USER DEMO"])
def test_a_replay_does_not_take_the_targets_parameters(shop, holder):
    shop.target(f"ALTER {holder} SET WEEK_START = 7 DATE_INPUT_FORMAT = 'DD/MM/YYYY'")
    shop.source("""CREATE TABLE raw.visits (note VARCHAR); INSERT INTO raw.visits VALUES ('03/01/2026');
        CREATE TABLE t AS SELECT DATE_TRUNC(week, TO_DATE(note)) AS d FROM raw.visits""")
    shop.configure(objects={"PROD.RAW.VISITS": {"where": "note <> ''"}})
    shop.migrate()
    shop.assert_same("MART.T")


def test_a_load_that_found_no_files_excuses_nothing(shop):
    shop.source("CREATE TABLE raw.visits (seen TIMESTAMP_LTZ); INSERT INTO raw.visits VALUES ('2026-03-01 20:00')")
    with shop.accounts.connect("source", session_parameters={"TIMEZONE": "Asia/Tokyo"}) as job:
        job.cursor().execute("CREATE TABLE prod.mart.t AS SELECT seen::DATE AS d FROM prod.raw.visits")
    shop.source("CREATE STAGE raw.inbox; COPY INTO raw.visits FROM @raw.inbox")
    assert shop.migrate(status=1)["MART.T"]["data"] == "differs"


@pytest.mark.parametrize(
    "batch",
    [
        "DELETE FROM raw.buyers WHERE id > 0; INSERT INTO raw.buyers VALUES (10, 'Rome')",
        "INSERT OVERWRITE INTO raw.buyers SELECT id, 'Rome' FROM raw.sales",
        "DELETE FROM raw.buyers WHERE id > 7",
    ],
)
def test_the_next_batch_does_not_pass_for_a_table_unless_forced(shop, batch):
    shop.source(f"CREATE TABLE t AS SELECT b.town, s.id FROM raw.buyers b, raw.sales s; {batch}")
    assert "lacks most of the source's rows" in shop.migrate(status=1)["MART.T"]["error"]
    assert shop.run("--force")["MART.T"]["data"] == "stale"
