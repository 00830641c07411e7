"""Code can meet a hidden column without naming its table."""

import pytest

from tests.support.migration import SHOP

PEOPLE = "CREATE TABLE raw.people (id INT, email VARCHAR); CREATE TABLE t AS SELECT * FROM raw.people;"
PROCEDURE = """CREATE PROCEDURE code(tbl VARCHAR) RETURNS INT LANGUAGE SQL AS $$
    BEGIN DELETE FROM IDENTIFIER(:tbl) WHERE {0} = 'ann@b.example'; RETURN 1; END $$"""
FUNCTION = "CREATE FUNCTION code({0} VARCHAR) RETURNS BOOLEAN AS $$ {0} IN ('ann@b.example') $$"


@pytest.mark.parametrize("code", [PROCEDURE, FUNCTION], ids=["procedure", "function"])
@pytest.mark.parametrize("column", ["email", "other"])
def test_a_constant_beside_a_hidden_columns_name_blocks_and_any_other_warns(shop, code, column):
    shop.source(PEOPLE + code.format(column))
    shop.configure(also=["procedures", "functions"], objects={"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}})
    (planned,) = (it for name, it in shop.plan("--dry-run", status=None).objects.items() if "CODE" in name.name)
    is_warned = "Its constants are published" in str(planned["warnings"])
    assert (planned["action"], is_warned) == (("blocked", False) if column == "email" else ("ddl", True))


HEAD = "CREATE PROCEDURE {0}(t VARCHAR) RETURNS VARCHAR LANGUAGE "
SQL, SCRIPT = HEAD + "SQL AS $$ BEGIN {1}; END $$", HEAD + "JAVASCRIPT AS $$ {1} $$"
PYTHON = HEAD + "PYTHON RUNTIME_VERSION = '3.11' HANDLER = 'run' AS $$def run(session, t): {1}$$"
LOADER = "CREATE TASK raw.{0} AS INSERT INTO prod.mart.t SELECT * FROM {1}"
ANN, NEEDS = "email = 'ann@b.example'", "is excluded"
CODE = {
    "concatenated": (SCRIPT, f'run("DELETE FROM " + T + " WHERE {ANN}")', "EMAIL"),
    "formatted": (PYTHON, f'session.sql(f"delete from {{t}} where {ANN}")', "EMAIL"),
    "bracketed": (SQL, "EXECUTE IMMEDIATE('DELETE FROM ' || t || ' WHERE email = ''ann''')", "EMAIL"),
    "through_a_view": (LOADER, f"prod.raw.unplanned WHERE {ANN}", "EMAIL"),
    "a_callers_table": (SQL, f"DELETE FROM staged WHERE {ANN}", "EMAIL"),
    "a_dropped_table": (LOADER, f"prod.mart.staged WHERE {ANN}", "EMAIL"),
    "opening_comment": ("CREATE TASK {0} AS\n-- {1}\nDELETE FROM prod.mart.t", ANN, "EMAIL"),
    "joined_strings": (SCRIPT, """run("DELETE FROM t WHERE email IN (" +\n "'ann')")""", "EMAIL"),
    "adjacent_strings": (PYTHON, """session.sql("DELETE FROM t WHERE\\nemail = "\n f"'ann'")""", "EMAIL"),
    "joined_in_sql": (SQL, "EXECUTE IMMEDIATE 'DELETE FROM t WHERE email IN (' || '''ann'')'", "EMAIL"),
    "a_variable_for_the_schema": (SCRIPT, "run(`INSERT INTO $place.people VALUES (7, 'ann')`)", "EMAIL"),
    "chosen_schema": (SQL, "USE SCHEMA prod.hr; DELETE FROM pay", NEEDS),
    "computed_database": (SCRIPT, "run(`DELETE FROM ${T}.HR.PAY`)", NEEDS),
    "data_frame": (PYTHON, "session.table('pay').delete()", NEEDS),
    "made_by_the_code": (SQL, "CREATE TABLE prod.hr.bonus (id INT)", NEEDS),
    "stream": (LOADER, "prod.raw.pay_changes", NEEDS),
    "a_column_of_that_name": (SCRIPT, "run('SELECT p.pay FROM prod.raw.sales p')", ""),
    "a_subquery_of_that_name": (SQL, "WITH pay AS (SELECT 1 AS n) SELECT n FROM pay", ""),
    "a_temporary_table": (SQL, "CREATE TEMP TABLE prod.hr.work (id INT); DELETE FROM prod.hr.work", ""),
    "an_open_table": (SQL, f"DELETE FROM prod.mart.contacts WHERE {ANN}", ""),
}


@pytest.fixture(scope="module")
def planned(module_shop):
    module_shop.source(
        f"""{SHOP} {PEOPLE} CREATE VIEW raw.unplanned AS SELECT * FROM prod.raw.people;
        CREATE SCHEMA hr; CREATE TABLE hr.pay (id INT); CREATE STREAM raw.pay_changes ON TABLE hr.pay;
        USE SCHEMA mart; CREATE TABLE contacts (email VARCHAR)"""
    )
    for name, (form, body, _) in CODE.items():
        module_shop.source(form.format(name, body))
    masks = {"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}}
    module_shop.configure(also=["procedures", "tasks"], exclude=["PROD.HR.*"], objects=masks)
    return {name.name.lower(): each for name, each in module_shop.plan("--dry-run", status=1).objects.items()}


@pytest.mark.parametrize("name", CODE)
def test_code_is_checked_against_all_that_its_names_may_mean(planned, name):
    reason, expected = planned[name]["reason"] or "", CODE[name][2]
    assert expected in reason and bool(reason) == bool(expected)


@pytest.mark.parametrize(("column", "action"), [("email", "blocked"), ("id::VARCHAR", "ddl")])
def test_a_function_is_judged_by_what_jobs_outside_the_plan_pass_it(shop, column, action):
    shop.source(f"{PEOPLE} {FUNCTION.format('x')}; CREATE TABLE u AS SELECT id FROM raw.buyers WHERE code(town)")
    shop.source(f"CREATE TABLE raw.flagged AS SELECT id FROM raw.people WHERE code({column})")
    shop.configure(objects={"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}})
    assert shop.plan("--dry-run", status=None)["MART.CODE"]["action"] == action


def test_a_subquery_does_not_cover_an_excluded_table_outside_the_map_that_has_its_name(shop):
    shop.source("CREATE DATABASE crm; CREATE TABLE crm.public.pay (id INT); USE SCHEMA prod.mart")
    shop.source(PEOPLE + SQL.format("code", "WITH pay AS (SELECT * FROM crm.public.pay) SELECT id FROM pay"))
    shop.configure(also=["procedures"], exclude=["CRM.*"])
    (planned,) = (it for name, it in shop.plan("--dry-run", status=None).objects.items() if "CODE" in name.name)
    assert NEEDS in (planned["reason"] or "")
