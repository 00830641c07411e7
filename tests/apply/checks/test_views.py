def test_only_the_views_that_a_differing_parameter_acts_on_get_its_warning(shop):
    shop.target("ALTER ACCOUNT SET TIMEZONE = 'UTC' WEEK_START = 7 DATE_INPUT_FORMAT = 'DD/MM/YYYY'")
    shop.source("""
        CREATE TABLE raw.visits (id NUMBER, seen TIMESTAMP_LTZ, day DATE, sent TIMESTAMP_TZ, note VARCHAR);
        CREATE TABLE virtual (seen TIMESTAMP_LTZ, d DATE AS (seen::DATE));
        CREATE VIEW early AS SELECT sent < '2020-01-01' AS b FROM raw.visits;
        CREATE VIEW parsed AS SELECT TO_DATE(note) AS d FROM raw.visits;
        CREATE VIEW days AS SELECT seen::DATE AS d FROM raw.visits;
        CREATE VIEW above AS SELECT d FROM days;
        CREATE VIEW starts AS SELECT DATE_TRUNC('week', day) AS d FROM raw.visits;
        CREATE VIEW short AS SELECT DATE_TRUNC(w, day) AS d FROM raw.visits;
        CREATE VIEW ends AS SELECT LAST_DAY(day, w) AS d FROM raw.visits;
        CREATE VIEW listed AS SELECT b::DATE AS d FROM raw.visits AS v (a, b);
        CREATE VIEW placed AS SELECT $2::DATE AS d FROM raw.visits;
        CREATE VIEW zoned AS SELECT CAST(note AS TIMESTAMP WITH TIME ZONE) AS d FROM raw.visits;
        CREATE VIEW ids AS SELECT id FROM raw.visits""")
    said = {name.name: " ".join(item["warnings"]) for name, item in shop.migrate().objects.items()}
    assert {name for name in said if "TIMEZONE is 'UTC'" in said[name]} == {
        "DAYS",
        "ABOVE",
        "EARLY",
        "VIRTUAL",
        "PLACED",
        "LISTED",
        "ZONED",
    }
    assert {name for name in said if "WEEK_START is '7'" in said[name]} == {"STARTS", "SHORT", "ENDS"}
    assert "DATE_INPUT_FORMAT" in said["PARSED"]
    assert not said["IDS"]


def test_run_and_verify_warn_of_a_view_over_an_external_tables_times(shop):
    for side in (shop.source, shop.target):
        side("CREATE DATABASE EXT; CREATE TABLE EXT.PUBLIC.EVENTS (id INT, seen TIMESTAMP_LTZ)")
    shop.target("ALTER ACCOUNT SET TIMEZONE = 'UTC'")
    shop.source("""CREATE VIEW prod.mart.days AS SELECT seen::DATE AS d FROM ext.public.events;
        CREATE VIEW prod.mart.ids AS SELECT id FROM ext.public.events""")
    shop.configure(external=["EXT.*"])
    for done in (shop.migrate(), shop.verify()):
        assert ["TIMEZONE" in str(done[name]["warnings"]) for name in ("MART.DAYS", "MART.IDS")] == [True, False]


def test_a_view_that_uses_time_travel_gets_a_warning(shop):
    shop.accounts.advance(7200)
    shop.source("CREATE VIEW v AS SELECT id FROM raw.sales AT (OFFSET => -3600); CREATE VIEW w AS SELECT * FROM v")
    plan = shop.plan("--dry-run")
    assert all("past" in str(plan[name]["warnings"]) for name in ("MART.V", "MART.W"))


def test_the_time_zone_reaches_a_view_by_a_natural_join(shop):
    shop.target("ALTER ACCOUNT SET TIMEZONE = 'UTC'")
    shop.source("""CREATE TABLE raw.a (id INT, seen TIMESTAMP_LTZ); CREATE TABLE raw.b (seen TIMESTAMP_NTZ);
        CREATE VIEW joined AS SELECT id FROM raw.a NATURAL JOIN raw.b;
        CREATE VIEW casts AS SELECT '2026-01-01'::TIMESTAMP AS t, id FROM raw.sales""")
    done = shop.migrate()
    assert ["TIMEZONE" in str(done[name]["warnings"]) for name in ("MART.JOINED", "MART.CASTS")] == [True, False]
