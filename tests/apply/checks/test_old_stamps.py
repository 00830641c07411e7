"""A table that equals the source's is kept, with yesterday's stamps. Nothing below it may pass silently on those."""

import pytest

DAY = 86_400
TABLES = "CREATE TABLE t (id INT, day DATE); CREATE TABLE relay LIKE t; CREATE TABLE m (id INT, price NUMBER(8, 2));"
STAMPED = "INSERT OVERWRITE INTO t SELECT id, CURRENT_DATE FROM raw.buyers;"
JOB = f"""{STAMPED} INSERT OVERWRITE INTO relay SELECT * FROM t; INSERT OVERWRITE INTO m
    SELECT s.id, IFF(day = CURRENT_DATE, price, 0) FROM raw.sales s JOIN relay r ON r.id = buyer_id;"""
LATE = "INSERT INTO raw.buyers VALUES (10, 'Rome');"
TOTAL = "SELECT SUM(price) FROM {}.MART.M"


@pytest.mark.parametrize("rule", [{"where": "id < 100"}, {"mask": {"PRICE": {"sql": "price"}}}], ids=str)
def test_an_uncompared_table_is_not_built_from_them(shop, rule):
    shop.source(TABLES + JOB)
    shop.configure(objects={"PROD.RAW.SALES": rule})
    shop.migrate()
    shop.accounts.advance(DAY)
    shop.source(JOB + LATE)
    assert "stamps of an earlier load" in shop.migrate(status=1)["MART.M"]["error"]
    assert shop.target(TOTAL.format("DEV")) == shop.source(TOTAL.format("PROD"))
    shop.verify(status=1)
    shop.accounts.advance(DAY)
    shop.source(JOB)
    assert "earlier load" not in shop.migrate().text


def test_stale_does_not_excuse_them_two_tables_below(shop):
    shop.source(TABLES + JOB)
    shop.migrate()
    shop.accounts.advance(DAY)
    shop.source(f"INSERT INTO raw.sales VALUES (5, 7, 1, 'new'); {JOB}{LATE} DELETE FROM raw.sales WHERE id = 4")
    assert shop.migrate(status=1)["MART.M"]["data"] == "differs"


def test_a_view_is_warned_of_stamps_that_only_the_run_had_to_keep(shop):
    shop.source(f"{TABLES}{STAMPED} CREATE VIEW v AS SELECT id FROM t WHERE day = CURRENT_DATE")
    shop.configure(select=["PROD.MART.V"])
    assert not shop.migrate()["MART.V"]["warnings"]
    shop.accounts.advance(DAY)
    shop.source(STAMPED)
    shop.plan()
    shop.source(LATE)
    for done in (shop.run(), shop.verify()):
        assert "stamps of another load" in done["MART.V"]["warnings"][0]


def test_a_kept_day_gets_a_warning_until_the_table_is_written(shop):
    load = "CREATE OR REPLACE TABLE t AS SELECT id, CURRENT_DATE AS day, SYSDATE() AS at FROM raw.buyers;"
    for wait, change, warns in ((0, "", False), (0, "", False), (DAY, "", True), (DAY, LATE, False)):
        shop.accounts.advance(wait)
        shop.source(change + load)
        expected = [
            "Its dates in DAY are those of another load or time zone. `rows: exact` brings the source's."
        ] * warns
        assert shop.migrate()["MART.T"]["warnings"] == shop.verify()["MART.T"]["warnings"] == expected


@pytest.mark.parametrize(
    "period", ["TO_CHAR(SYSDATE(), 'YYYY-MM')", "'R-' || CURRENT_DATE", "TO_DATE(SYSDATE())::TEXT"]
)
def test_a_kept_period_gets_the_warning_too(shop, period):
    load = f"CREATE OR REPLACE TABLE t AS SELECT id, {period} AS period FROM raw.buyers"
    for wait in (0, 40 * DAY):
        shop.accounts.advance(wait)
        shop.source(load)
        assert ("dates in PERIOD" in shop.migrate().text) == bool(wait)


@pytest.mark.parametrize("before", ["'2020-01-01'::DATE", "IFF(id = 0, '2020-01-01', '2020-01-02')::DATE"])
def test_old_data_does_not_pass_for_a_stamp(shop, before):
    job = "INSERT OVERWRITE INTO t SELECT id, {} FROM raw.buyers; INSERT OVERWRITE INTO relay SELECT * FROM t"
    shop.source(TABLES + job.format(before))
    shop.migrate()
    shop.source(job.format("CURRENT_DATE"))
    shop.plan()
    assert "older plan" in shop.verify(status=1)["MART.RELAY"]["error"]
    shop.run()
    assert shop.target("SELECT COUNT(*) FROM DEV.MART.RELAY WHERE YEAR(day) = 2020") == [(0,)]


def test_stamps_that_the_source_has_moved_on_from_do_not_pass_silently(shop):
    shop.source(f"{TABLES}{STAMPED} CREATE VIEW v AS SELECT id FROM t WHERE day = CURRENT_DATE")
    shop.plan()
    shop.accounts.advance(DAY)
    shop.source(STAMPED)
    assert "written since the plan" in shop.run()["MART.V"]["warnings"][0]
    shop.plan()
    assert "stamps of an older plan" in shop.verify(status=1)["MART.T"]["error"]
    assert not shop.run()["MART.V"]["warnings"]
    shop.verify()


def test_days_that_a_replay_gives_to_other_rows_get_a_warning(shop):
    shop.source(TABLES + "CREATE VIEW cohorts AS SELECT id, DATE_TRUNC(month, day) AS month FROM t")
    for night in range(3):
        shop.source(f"""INSERT INTO raw.buyers (id) VALUES ({night}); MERGE INTO t USING raw.buyers b ON t.id = b.id
            WHEN NOT MATCHED THEN INSERT VALUES (b.id, CURRENT_DATE); INSERT OVERWRITE INTO relay SELECT * FROM t""")
        shop.accounts.advance(40 * DAY)
    done = shop.migrate()
    assert all("Its dates in DAY" in str(done[name]["warnings"]) for name in ("MART.T", "MART.RELAY"))
    assert "stamps of another load" in str(done["MART.COHORTS"]["warnings"])


def test_a_day_that_the_same_sql_gives_again_gets_the_warning_too(shop):
    job = "INSERT OVERWRITE INTO t (id) SELECT id FROM raw.buyers"
    shop.source(f"CREATE TABLE t (id INT, day DATE DEFAULT CURRENT_DATE); {job}")
    shop.migrate()
    shop.accounts.advance(DAY)
    shop.source(job)
    shop.plan()
    assert all("dates in DAY" in done.text for done in (shop.verify(), shop.run(), shop.run()))


def test_a_view_that_shows_a_stamps_day_is_warned_until_its_table_is_refilled(shop):
    load = "CREATE OR REPLACE TABLE t AS SELECT id, SYSDATE() AS at FROM raw.buyers;"
    shop.source(load)
    shop.migrate()
    shop.accounts.advance(3 * DAY)
    shop.source(load + "CREATE VIEW v AS SELECT MAX(at)::DATE AS day FROM t")
    shop.plan()
    assert "stamps of another load" in str(shop.run("--only", "PROD.MART.V")["MART.V"]["warnings"])
    assert not shop.run()["MART.V"]["warnings"]
    assert shop.target("SELECT day FROM DEV.MART.V") == shop.source("SELECT day FROM v")


@pytest.mark.parametrize(
    ("side", "job"), [("source", "INSERT OVERWRITE INTO t {}"), ("target", "CREATE OR REPLACE TABLE dev.mart.t AS {}")]
)
def test_a_run_warns_of_days_that_moved_without_a_new_plan(shop, side, job):
    query = "SELECT id, CURRENT_DATE AS d FROM {}.raw.sales"
    shop.source(f"CREATE TABLE t AS {query.format('prod')}")
    shop.migrate()
    shop.accounts.advance(3 * 86_400)
    getattr(shop, side)(job.format(query.format("prod" if side == "source" else "dev")))
    assert "Its dates in D are those of another load" in str(shop.run()["MART.T"]["warnings"])


@pytest.mark.parametrize(("zone", "warns"), [("UTC", True), ("America/Los_Angeles", False)])
def test_a_time_that_is_read_and_was_replayed_in_another_zone_gets_a_warning(shop, zone, warns):
    load = "CREATE TABLE prod.mart.t (id INT, since TIMESTAMP_NTZ); INSERT INTO prod.mart.t"
    with shop.accounts.connect("source", timezone=zone) as job:
        shop.accounts.run("source", f"{load} SELECT id, CURRENT_TIMESTAMP() FROM prod.raw.buyers", job)
    shop.source("CREATE VIEW v AS SELECT id FROM t WHERE since < SYSDATE()")
    for done in (shop.migrate(), shop.verify()):
        assert [bool(done[name]["warnings"]) for name in ("MART.T", "MART.V")] == [warns] * 2


@pytest.mark.parametrize(
    ("kind", "stamp"),
    [
        ("TIMESTAMP_TZ", "CURRENT_TIMESTAMP()"),
        ("VARCHAR", "TO_CHAR(CURRENT_TIMESTAMP(), 'YYYY-MM-DD HH24:MI:SS')"),
        ("NUMBER", "TO_NUMBER(TO_CHAR(CURRENT_TIMESTAMP(), 'YYYYMMDDHH24MISS'))"),
        ("TIME", "CURRENT_TIME()"),
    ],
)
def test_a_time_of_any_type_that_was_replayed_in_another_zone_warns_its_view(shop, kind, stamp):
    load = f"CREATE TABLE prod.mart.t (id INT, seen {kind}); INSERT INTO prod.mart.t SELECT id, {stamp}"
    with shop.accounts.connect("source", timezone="UTC") as job:
        shop.accounts.run("source", f"{load} FROM prod.raw.buyers", job)
    shop.source("CREATE VIEW v AS SELECT LEFT(seen::VARCHAR, 13) AS hour FROM t")
    assert "stamps of PROD.MART.T" in str(shop.migrate()["MART.V"]["warnings"])


def test_a_view_that_joins_a_reconciled_time_to_a_replayed_one_gets_a_warning(shop):
    shop.source("""CREATE TABLE dim AS SELECT id, town, CURRENT_TIMESTAMP() AS since FROM raw.buyers;
        CREATE TABLE f AS SELECT s.id, s.buyer_id, since FROM raw.sales s JOIN dim ON dim.id = buyer_id;
        CREATE VIEW v AS SELECT f.id, town FROM f JOIN dim ON dim.id = buyer_id AND dim.since = f.since""")
    shop.configure(on_stale="reconcile")
    shop.plan()
    shop.source("INSERT INTO raw.sales VALUES (5, 7, 1, 'new')")
    assert "PROD.MART.F, which has the source's, beside replayed ones" in str(shop.run()["MART.V"]["warnings"])


@pytest.mark.parametrize("day", ["day::TIMESTAMP", "TO_CHAR(DATE_TRUNC(month, SYSDATE()), 'YYYY-MM-DD HH24:MI')"])
def test_a_day_stays_a_day_in_the_form_of_a_time(shop, day):
    for night in range(2):
        shop.source(f"""CREATE OR REPLACE TABLE w (id INT, day DATE); INSERT INTO w SELECT id, SYSDATE() FROM raw.sales;
            CREATE OR REPLACE TABLE t AS SELECT id, {day} AS as_of FROM w""")
        assert ("Its dates in AS_OF" in str(shop.migrate()["MART.T"]["warnings"])) == bool(night)
        shop.accounts.advance(40 * 86_400)


@pytest.mark.parametrize(
    ("stamp", "shown"),
    [
        ("CONVERT_TIMEZONE('{0}', CURRENT_TIMESTAMP()) AS s FROM raw.buyers", "TO_CHAR(s, 'TZH')"),
        (
            "'{0}' || SYSDATE() AS s FROM raw.buyers UNION ALL SELECT id, '{1}' || SYSDATE() FROM raw.sales",
            "LEFT(s, 3)",
        ),
    ],
)
def test_a_stamps_constants_follow_the_job(shop, stamp, shown):
    for zones in (("UTC", "Asia/Tokyo"), ("Asia/Tokyo", "UTC")):
        shop.source(f"CREATE OR REPLACE TABLE t AS SELECT id, {stamp.format(*zones)}")
        shop.migrate()
    query = f"SELECT id, {shown} FROM {{}}.mart.t ORDER BY 1"
    assert shop.target(query.format("dev")) == shop.source(query.format("prod"))
