"""Where the history does not show what a statement read or whether it was committed, its table is not let out."""

import pytest
from snowflake.connector import ProgrammingError

from airflow_lineage_migrate.planner.history.rows import record_of
from tests.support.migration import SHOP
from tests.support.roles import ROLE, use_new_roles

DAY = 86_400
# Made before the history begins.
OLD = """
CREATE SCHEMA PROD.HR; USE SCHEMA PROD.MART;
CREATE TABLE hr.pay (id NUMBER, s VARCHAR); INSERT INTO hr.pay VALUES (1, 'SECRET');
CREATE VIEW raw.replaced AS SELECT * FROM hr.pay;
CREATE VIEW raw.open_view AS SELECT * FROM raw.buyers;
CREATE FUNCTION public.old() RETURNS VARCHAR AS 'SELECT MAX(s) FROM prod.hr.pay';
CREATE TABLE raw.gone AS SELECT * FROM hr.pay;
CREATE TABLE raw.reloaded AS SELECT * FROM raw.buyers;
CREATE STREAM raw.changes ON TABLE hr.pay SHOW_INITIAL_ROWS = TRUE;
CREATE STAGE raw.files; CREATE TABLE raw.piped LIKE hr.pay;
CREATE PIPE raw.pipe AS COPY INTO raw.piped FROM @raw.files;
CREATE DATABASE FAR; CREATE FUNCTION pay() RETURNS VARCHAR AS 'SELECT MAX(s) FROM prod.hr.pay';
CREATE FUNCTION next(n NUMBER) RETURNS NUMBER AS 'n + 1';
"""
JOBS = """
CREATE TABLE by_old_view AS SELECT * FROM raw.replaced;
CREATE OR REPLACE VIEW raw.replaced AS SELECT * FROM raw.buyers;
CREATE TABLE by_open_view AS SELECT * FROM raw.open_view; DROP VIEW raw.open_view;
CREATE TABLE by_old_function AS SELECT old() AS s;
CREATE TABLE by_new_function AS SELECT new() AS s;
CREATE TABLE by_gone_table AS SELECT * FROM raw.gone; DROP TABLE raw.gone;
CREATE TABLE by_reloaded_table AS SELECT * FROM raw.reloaded; CREATE OR REPLACE TABLE raw.reloaded LIKE raw.buyers;
CREATE TABLE lone_delete AS SELECT * FROM hr.pay;
CREATE TABLE open_reload AS SELECT * FROM hr.pay;
CREATE TABLE committed_reload AS SELECT * FROM hr.pay;
CREATE TABLE late_commit LIKE hr.pay;
CREATE TABLE open_insert LIKE hr.pay;
CREATE TABLE swapped LIKE hr.pay; CREATE TABLE raw.next AS SELECT * FROM hr.pay WHERE id IN (SELECT id FROM hr.pay);
SET n = (SELECT 'raw.' || 'next'); ALTER TABLE swapped SWAP WITH IDENTIFIER($n);
CREATE TABLE by_far_function AS SELECT far.public.pay() AS s;
CREATE TABLE by_open_far_function AS SELECT far.public.next(id) AS n FROM raw.buyers;
CREATE TEMP TABLE changed AS SELECT id, s FROM raw.changes; CREATE OR REPLACE STREAM raw.changes ON TABLE raw.buyers;
CREATE TABLE by_old_stream AS SELECT * FROM changed;
COPY INTO @raw.files FROM hr.pay; ALTER PIPE raw.pipe REFRESH;
CREATE TABLE by_old_pipe AS SELECT * FROM raw.piped; CREATE OR REPLACE TABLE raw.piped LIKE raw.buyers;
CREATE TABLE raw.work LIKE hr.pay; SET n = (SELECT 'raw.' || 'work'); DROP TABLE IDENTIFIER($n);
CREATE TABLE IF NOT EXISTS raw.work AS SELECT * FROM hr.pay;
CREATE TABLE after_a_computed_drop AS SELECT * FROM raw.work; DROP TABLE raw.work;
CREATE TABLE failed_ddl LIKE hr.pay;
CREATE TABLE swapped_blindly LIKE hr.pay; CREATE TABLE raw.via AS SELECT * FROM hr.pay;
CREATE TABLE raw.new AS SELECT * FROM raw.via; DROP TABLE raw.via;
SET (a, b) = (SELECT 'swapped_' || 'blindly', 'raw.' || 'new'); ALTER TABLE IDENTIFIER($a) SWAP WITH IDENTIFIER($b);
CREATE TABLE raw.cards (id NUMBER, pin VARCHAR); INSERT INTO raw.cards SELECT id, 'SECRET' FROM raw.buyers;
CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '*');
ALTER TABLE raw.cards MODIFY COLUMN pin SET MASKING POLICY raw.hide; ALTER TABLE raw.cards DROP COLUMN pin;
CREATE TABLE raw.restored CLONE raw.cards AT (OFFSET => 0);
CREATE TABLE by_clone_at_a_time AS SELECT * FROM raw.restored;
"""
RELOAD = "DELETE FROM {0}; INSERT INTO {0} VALUES (2, 'open')"
LET_OUT = {
    "by_old_view": False,
    "by_open_view": True,
    "by_old_function": False,
    "by_new_function": False,
    "by_gone_table": False,
    "by_reloaded_table": True,
    "cut_and_open": True,
    "lone_delete": False,
    "open_reload": False,
    "committed_reload": True,
    "late_commit": False,
    "open_insert": False,
    "swapped": False,
    "by_far_function": False,
    "by_open_far_function": True,
    "by_old_stream": False,
    "by_old_pipe": False,
    "after_a_computed_drop": False,
    "failed_ddl": False,
    "swapped_blindly": False,
    "by_clone_at_a_time": False,  # It may be from before the column was dropped.
    "by_cut_variable": False,
}


@pytest.fixture(scope="module")
def planned(module_shop):
    accounts = module_shop.accounts

    def job(sql, **parameters):
        session = accounts.connect("source", database="PROD", schema="MART", **parameters)
        session.execute_string(sql)
        return session

    module_shop.source(SHOP + OLD)
    accounts.advance(400 * DAY)
    job("CREATE FUNCTION public.new() RETURNS VARCHAR AS 'SELECT MAX(s) FROM prod.hr.pay'").close()
    job(JOBS).close()
    job("CREATE TABLE cut_and_open AS SELECT * FROM raw.buyers" + " " * 100_000 + "WHERE id > 0").close()
    job("DROP FUNCTION public.old(); DROP FUNCTION public.new()").close()
    cut = f"SET v = (SELECT MAX(s) FROM hr.pay WHERE s <> '{'x' * 100_000}')"
    job(f"{cut}; CREATE TABLE by_cut_variable AS SELECT $v AS s").close()
    with job("BEGIN; INSERT INTO failed_ddl SELECT MAX(id), MAX(far.public.pay()) FROM raw.buyers") as failing:
        with pytest.raises(ProgrammingError):
            failing.execute_string("CREATE TABLE raw.buyers (id NUMBER)")
        failing.rollback()
    crashed = [
        job("DELETE FROM lone_delete", autocommit=False),
        job(RELOAD.format("open_reload"), autocommit=False),
    ]
    for session in crashed:
        accounts.source(f"SELECT SYSTEM$ABORT_SESSION({session.session_id})")
    job(RELOAD.format("committed_reload") + "; COMMIT", autocommit=False).close()
    with job("BEGIN; INSERT INTO late_commit SELECT * FROM hr.pay") as late:
        job("DELETE FROM late_commit; INSERT INTO late_commit SELECT * FROM raw.buyers WHERE FALSE").close()
        late.commit()
    with job("BEGIN; INSERT INTO open_insert SELECT * FROM hr.pay"):
        module_shop.configure(exclude=["PROD.HR.*"], objects={"PROD.MART.*": {"action": "copy"}})
        return module_shop.plan("--dry-run", status=1)


@pytest.mark.parametrize("name", LET_OUT)
def test_only_what_is_accounted_for_is_let_out(planned, name):
    reason = planned[f"MART.{name}"]["reason"]
    assert (not reason) == LET_OUT[name], reason


def test_without_access_history_a_cut_statement_may_have_read_anything(make_shop):
    shop = make_shop(edition="standard")
    shop.source("CREATE TABLE t AS SELECT * FROM raw.buyers" + " " * 100_000 + "WHERE id > 0")
    shop.configure(exclude=["PROD.RAW.SALES"], objects={"PROD.MART.*": {"action": "copy"}})
    assert "the full name of PROD.MART.T" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]
    shop.write("t.sql", "SELECT * FROM raw.buyers WHERE id > 0")
    shop.configure(objects={"PROD.MART.T": {"sql_file": "t.sql"}})
    assert not shop.plan("--dry-run")["MART.T"]["hidden_rows"]


def test_a_policy_counts_although_only_files_lead_to_it(shop):
    shop.source("""
        CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '*');
        ALTER TABLE raw.buyers MODIFY COLUMN town SET MASKING POLICY raw.hide;
        CREATE STAGE raw.out; COPY INTO @raw.out FROM raw.buyers;
        CREATE TABLE t (id NUMBER, town VARCHAR); COPY INTO t FROM @raw.out""")
    assert "PROD.RAW.BUYERS was unloaded" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


def test_a_rename_or_swap_that_the_role_cannot_see_yet_may_bring_any_table(make_shop):
    shop = make_shop(history_lag=2700)
    shop.source("CREATE SCHEMA hr; CREATE TABLE a AS SELECT 'SECRET' s; CREATE TABLE b AS SELECT 'SECRET' s")
    shop.accounts.advance(600)
    shop.source("USE SCHEMA mart; CREATE TABLE swapped (s VARCHAR); CREATE TABLE widened (s VARCHAR)")
    shop.source("CREATE SCHEMA blue; CREATE TABLE t (s VARCHAR); CREATE SCHEMA green; USE SCHEMA mart")
    shop.accounts.advance(600)
    shop.source("CREATE TABLE via AS SELECT * FROM hr.a; CREATE TABLE green.t AS SELECT * FROM via; DROP TABLE via")
    use_new_roles(shop)
    shop.source(f"REVOKE MONITOR ON WAREHOUSE COMPUTE_WH FROM ROLE {ROLE}")
    shop.accounts.advance(3600)
    shop.source(
        "ALTER TABLE hr.a RENAME TO mart.moved; ALTER TABLE swapped SWAP WITH hr.b; ALTER TABLE widened ADD n INT"
    )
    shop.source("ALTER SCHEMA blue SWAP WITH green")
    shop.configure(select=["PROD.MART.*", "PROD.BLUE.*"], exclude=["PROD.HR.*"])
    plan = shop.plan("--dry-run", status=1)
    assert all("only after 45 minutes" in plan[name]["reason"] for name in ("MART.MOVED", "MART.SWAPPED", "BLUE.T"))
    assert plan["MART.WIDENED"]["action"] == "copy"


def test_an_earlier_version_that_held_something_hidden_is_not_shared(make_shop):
    shop = make_shop(edition="standard")
    shop.source("""
        CREATE STAGE raw.out; COPY INTO @raw.out FROM raw.buyers; CREATE TABLE raw.landed LIKE raw.buyers;
        COPY INTO raw.landed FROM @raw.out; CREATE TABLE t AS SELECT * FROM raw.landed""")
    shop.accounts.advance(600)
    shop.source("TRUNCATE raw.landed")
    shop.configure(snapshot="as_read", exclude=["PROD.RAW.BUYERS"], shared_databases={"PROD": "SEEN"})
    shop.migrate(status=None)
    assert shop.target("SELECT * FROM DEV.RAW.LANDED") == []


def as_if_it_ran(monkeypatch, texts):
    """Have the history show SQL that the sandbox cannot run, in place of SQL that it can."""

    def rewritten(row):
        return record_of({**row, "query_text": texts.get(row["query_text"], row["query_text"])})

    monkeypatch.setattr("airflow_lineage_migrate.planner.history.fetch.record_of", rewritten)


@pytest.mark.parametrize(
    ("ran", "shown"),
    [
        ("CREATE TABLE copy.t (s VARCHAR)", "CREATE TABLE copy.t FROM BACKUP SET nightly IDENTIFIER 'a1'"),
        ("CREATE TABLE copy.t (s VARCHAR)", "CREATE TABLE copy.t FROM ARCHIVE OF raw.sales AS s WHERE s.id > 0"),
        ("CREATE SCHEMA copy", "CREATE SCHEMA copy FROM BACKUP SET nightly IDENTIFIER 'a1'"),
    ],
)
def test_a_backup_may_hold_anything(shop, monkeypatch, ran, shown):
    for sql in ("CREATE SCHEMA copy", "USE SCHEMA mart", "CREATE TABLE copy.t (s VARCHAR)"):
        shop.source(sql)
    as_if_it_ran(monkeypatch, {"CREATE TABLE copy.t (s VARCHAR)": "SELECT 1", ran: shown})
    shop.configure(select=["PROD.COPY.*"], exclude=["PROD.RAW.SALES"], objects={"PROD.COPY.*": {"action": "copy"}})
    assert shop.plan("--dry-run", status=1)["COPY.T"]["reason"]


def test_a_search_path_may_lead_to_any_function_of_the_name(shop, monkeypatch):
    shop.source("CREATE FUNCTION raw.latest() RETURNS VARCHAR AS 'SELECT MAX(state) FROM prod.raw.sales'")
    shop.source(ran := "CREATE TABLE t AS SELECT 'sent' AS s")
    as_if_it_ran(monkeypatch, {ran: "CREATE TABLE t AS SELECT latest() AS s"})
    shop.configure(exclude=["PROD.RAW.SALES"], objects={"PROD.MART.*": {"action": "copy"}})
    assert "PROD.RAW.SALES" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


def test_a_default_may_take_a_masked_column(shop, monkeypatch):
    shop.source("""
        CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '*');
        ALTER TABLE raw.buyers MODIFY COLUMN town SET MASKING POLICY raw.hide""")
    shop.source(ran := "CREATE TEMP TABLE w (town VARCHAR, place VARCHAR DEFAULT NULL)")
    shop.source("INSERT INTO w (town) SELECT town FROM raw.buyers; CREATE TABLE t AS SELECT place FROM w")
    as_if_it_ran(monkeypatch, {ran: ran.replace("NULL", "LOWER(town)")})
    shop.configure(objects={"PROD.MART.*": {"action": "copy"}})
    assert "PLACE was filled from PROD.RAW.BUYERS.TOWN" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]


def test_a_tasks_return_value_may_be_anything(shop, monkeypatch):
    shop.source(ran := "CREATE TABLE t AS SELECT 'sent' AS s")
    as_if_it_ran(monkeypatch, {ran: "CREATE TABLE t AS SELECT SYSTEM$GET_PREDECESSOR_RETURN_VALUE() AS s"})
    shop.configure(exclude=["PROD.RAW.SALES"], objects={"PROD.MART.*": {"action": "copy"}})
    assert "another query's result" in shop.plan("--dry-run", status=1)["MART.T"]["reason"]
