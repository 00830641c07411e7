"""What `also` moves, and what a plan says is left behind."""

import yaml

SOURCE = """
CREATE TABLE totals AS SELECT SUM(price) AS total FROM raw.sales;
CREATE STREAM feed ON TABLE raw.buyers;
CREATE SEQUENCE idle; CREATE FUNCTION one() RETURNS NUMBER AS '1';
CREATE TASK nightly AS SELECT COUNT(*) FROM feed;
CREATE SCHEMA ops;
CREATE STAGE inbox; CREATE PIPE arrivals AS COPY INTO raw.sales FROM @inbox;
CREATE TABLE audit (n NUMBER);
CREATE PROCEDURE total() RETURNS NUMBER AS $$
  BEGIN INSERT INTO mart.totals SELECT n FROM audit; CALL again(); END $$;
CREATE PROCEDURE again() RETURNS NUMBER AS 'BEGIN CALL total(); END';
CREATE PROCEDURE only_reads() RETURNS NUMBER AS 'BEGIN SELECT 1 FROM mart.totals; END';
CREATE TASK root AS SELECT 1; CREATE TASK loads AFTER root AS CALL total(); CREATE TASK unrelated AS SELECT 1;
CREATE DATABASE elsewhere;
CREATE PROCEDURE push() RETURNS FLOAT LANGUAGE JAVASCRIPT AS $$ run("DELETE FROM PROD.MART.TOTALS") $$;
CREATE TASK pushes AS CALL push();
USE SCHEMA PROD.MART
"""


def left_behind(plan):
    return {f"{each['kind']} {each['name']}": each["reason"] for each in plan.json["left_behind"]}


def test_the_plan_lists_what_stays_and_also_moves_it(shop):
    shop.source(SOURCE)
    never = {"pipe PROD.OPS.ARRIVALS", "procedure ELSEWHERE.PUBLIC.PUSH", "task ELSEWHERE.PUBLIC.PUSHES"}
    never |= {"sequence PROD.MART.IDLE", "stage PROD.OPS.INBOX"}
    movable = {"stream PROD.MART.FEED", "function PROD.MART.ONE", "task PROD.MART.NIGHTLY", "task PROD.OPS.ROOT"}
    movable |= {"task PROD.OPS.LOADS", "procedure PROD.OPS.TOTAL", "procedure PROD.OPS.AGAIN"}
    plan = shop.plan("--dry-run")
    assert left_behind(plan).keys() == never | movable
    assert "task PROD.MART.NIGHTLY: `also` does not list tasks" in plan.err

    shop.configure(also=["streams", "functions", "tasks", "procedures"])
    plan = shop.plan("--dry-run")
    assert left_behind(plan).keys() == never
    tables = {"table PROD.MART.TOTALS", "table PROD.RAW.SALES", "table PROD.RAW.BUYERS"}
    assert {f"{each['kind']} {each['name']}" for each in plan.json["objects"]} == movable | tables
    assert plan["OPS.TOTAL"]["warnings"] == ["Its code names PROD.OPS.AUDIT, which the plan does not hold."]
    assert plan["OPS.LOADS"]["needs"] == ["PROD.OPS.ROOT", "PROD.OPS.TOTAL"]


def test_nothing_excluded_or_unapproved_is_published(shop):
    shop.source("""CREATE TABLE t AS SELECT id FROM raw.sales; CREATE TASK t AS SELECT 'TASK-TEXT';
        CREATE PROCEDURE towns() RETURNS NUMBER AS $$ BEGIN DELETE FROM raw.buyers WHERE town = 'TOWN-TEXT'; END $$;
        CREATE TASK caller AS CALL towns()""")
    shop.configure(also=["tasks", "procedures"])
    shop.plan("--manifest", shop.folder / "approved.yaml")
    leaving = yaml.safe_load((shop.folder / "approved.yaml").read_text())["objects"]
    assert "TASK-TEXT" in leaving["PROD.MART.T (task)"]["sql"][0] and leaving["PROD.MART.T"]["rows"]
    shop.configure(approved="approved.yaml")
    shop.plan("--emit-sql", shop.folder / "publish.sql")
    shop.source((shop.folder / "publish.sql").read_text())
    shop.run()
    assert [row[1] for row in shop.target("SHOW TASKS IN DATABASE DEV")] == ["CALLER", "T"]

    shop.source("USE SCHEMA PROD.MART; ALTER TASK t MODIFY AS SELECT 'NEW-TEXT'")
    shop.configure(exclude=["PROD.RAW.BUYERS"])
    plan = shop.plan(status=1)
    reasons = {each["name"]: each["reason"] for each in plan.json["objects"]}
    assert "does not cover changed SQL" in reasons["PROD.MART.T (task)"] and reasons["PROD.MART.T"] is None
    assert "PROD.RAW.BUYERS, which is excluded" in reasons["PROD.MART.TOWNS"] and "waits" in reasons["PROD.MART.CALLER"]
    assert "-TEXT" not in str(shop.source("SELECT * FROM PROD.LINEAGE_MIGRATE.SHOP__STEPS"))

    shop.configure(exclude=["PROD.MART.T (task)", "PROD.MART.TOWNS", "PROD.MART.CALLER"])
    plan = shop.plan("--dry-run")
    assert set(left_behind(plan).values()) == {"it is excluded"} and plan["MART.T"]["kind"] == "table"


def test_code_may_not_spell_out_a_masked_value(shop):
    shop.source("""CREATE STREAM arrivals ON TABLE raw.buyers; CREATE TABLE seen (town VARCHAR);
        CREATE TASK clean AS INSERT INTO seen SELECT town FROM arrivals WHERE id > 100;
        CREATE TASK telling AS INSERT INTO seen SELECT town FROM arrivals WHERE town = 'Lima'""")
    shop.configure(also=["tasks", "streams"], objects={"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}})
    plan = shop.plan("--dry-run", status=1)
    assert "may be a value of PROD.RAW.BUYERS.TOWN" in plan["MART.TELLING"]["reason"] and "Lima" not in plan.text
    assert "in which something is hidden" in plan["MART.CLEAN"]["warnings"][0]


CODE = {
    "own_schema": "USE SCHEMA prod.raw; DELETE FROM buyers WHERE town = 'Lima'",
    "computed": "EXECUTE IMMEDIATE 'DELETE FROM ' || db || '.raw.buyers WHERE town = ''Lima' || CHR(39)",
    "listed": "DELETE FROM raw.buyers WHERE town IN (-- asked for\n '', 'Lima')",
    "fallback": "DELETE FROM raw.buyers WHERE COALESCE(town, '') = 'Lima'",
    "by_cast": "DELETE FROM raw.buyers WHERE CAST(town AS VARCHAR(9)) = 'Lima'",
    "by_path": "DELETE FROM raw.buyers WHERE town:name::VARCHAR(9) = 'Lima'",
    "nested": "DELETE FROM raw.buyers WHERE " + "TRIM(" * 7 + "town" + ")" * 7 + " = 'Lima'",
    "by_case": "DELETE FROM raw.buyers WHERE CASE town WHEN 'Lima' THEN TRUE END",
    "matched": "DELETE FROM raw.buyers WHERE REGEXP_LIKE(town, 'Lima')",
}


def test_a_masked_value_counts_however_code_names_its_table_or_wraps_its_column(shop):
    for name, sql in CODE.items():
        shop.source(f"CREATE PROCEDURE {name}(db VARCHAR) RETURNS DATE EXECUTE AS CALLER AS $$ BEGIN {sql}; END $$")
    shop.source("CREATE TABLE t AS SELECT * FROM raw.buyers")
    shop.configure(also=["procedures"], objects={"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}})
    plan = shop.plan("--dry-run", status=1)
    assert [name for name in CODE if "BUYERS.TOWN" not in (plan[f"MART.{name}"]["reason"] or "")] == []


def test_values_beside_the_code_and_tables_outside_the_plan_count_too(shop):
    shop.source("""CREATE TABLE t AS SELECT id FROM raw.sales; CREATE TABLE raw.far (email VARCHAR);
        CREATE PROCEDURE forget(t VARCHAR) RETURNS DATE AS $$ BEGIN DELETE FROM raw.buyers WHERE town = :t; END $$;
        CREATE TASK caller AS CALL forget('Bonn');
        CREATE PROCEDURE by_default(t VARCHAR DEFAULT 'Lima') RETURNS DATE AS $$
          BEGIN DELETE FROM raw.buyers WHERE town = :t; END $$;
        CREATE PROCEDURE log_in(password VARCHAR DEFAULT 'Lima') RETURNS DATE AS 'BEGIN SELECT 1; END';
        CREATE TASK configured CONFIG = '{"password": "Lima"}' AS SELECT 1;
        CREATE TASK raw.loads AS INSERT INTO sales (id) SELECT 1 FROM far WHERE email = 'Lima'""")
    masks = {"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}, "PROD.RAW.FAR": {"mask": {"EMAIL": "erase"}}}
    shop.configure(also=["tasks", "procedures"], objects=masks)
    plan = shop.plan("--dry-run", status=1)
    blocked = {name.name for name, each in plan.objects.items() if each["action"] == "blocked"}
    assert blocked == {"BY_DEFAULT", "LOG_IN", "CONFIGURED", "LOADS"} and "Lima" not in plan.text
    assert "It calls code that names PROD.RAW.BUYERS" in plan["MART.CALLER"]["warnings"][0]
