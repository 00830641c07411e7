"""A table's own jobs can put what its hidden column says into an open one."""

import pytest

PATIENTS = """CREATE TABLE raw.patients (id INT, code VARCHAR, label VARCHAR);
    INSERT INTO raw.patients VALUES (1, 'B20', NULL);
    CREATE TEMP TABLE codes (code VARCHAR, name VARCHAR); INSERT INTO codes VALUES ('B20', 'HIV');"""
LOOKUP = "UPDATE raw.patients p SET label = c.{} FROM codes c WHERE c.code = p.code"


def planned(shop, job, status=0):
    shop.source(PATIENTS + job)
    shop.configure(select=["PROD.RAW.PATIENTS"], objects={"PROD.RAW.PATIENTS": {"mask": {"CODE": "erase"}}})
    return shop.plan("--dry-run", status=status)["RAW.PATIENTS"]


@pytest.mark.parametrize(
    ("job", "warns"),
    [
        ("UPDATE raw.patients SET label = 'HIV' WHERE code = 'B20'", True),
        (LOOKUP.format("name"), True),
        ("INSERT INTO raw.patients SELECT 2, code, LOWER(code) FROM codes", True),
        ("INSERT INTO raw.patients SELECT 2, code, name FROM codes", False),
        ("UPDATE raw.patients SET label = 'seen' WHERE id = 1", False),
    ],
)
def test_an_open_column_that_may_tell_of_a_hidden_one_gets_a_warning(shop, job, warns):
    assert ("LABEL leaves in the clear" in str(planned(shop, job)["warnings"])) == warns


HIDDEN_ONE = "INSERT INTO raw.patients SELECT 2, code, NULL FROM {};"
OPEN_ONE = "CREATE TABLE log AS SELECT {} AS said FROM {};"
PASSED_ON = "CREATE TEMP TABLE tidy AS SELECT TRIM(code) AS code FROM codes;"


@pytest.mark.parametrize(
    ("job", "warns"),
    [
        (HIDDEN_ONE.format("codes") + OPEN_ONE.format("code", "codes"), True),
        (OPEN_ONE.format("LOWER(code)", "codes") + HIDDEN_ONE.format("codes"), True),
        (PASSED_ON + HIDDEN_ONE.format("tidy") + OPEN_ONE.format("code", "codes"), True),
        (PASSED_ON + HIDDEN_ONE.format("codes") + OPEN_ONE.format("code", "tidy"), True),
        (
            "CREATE TABLE log (said VARCHAR); INSERT ALL INTO raw.patients (code) VALUES (code) INTO log VALUES (code) "
            "SELECT code FROM codes",
            True,
        ),
        (HIDDEN_ONE.format("codes") + OPEN_ONE.format("name", "codes"), False),
        (OPEN_ONE.format("code", "codes"), False),
    ],
)
def test_an_open_column_that_a_work_table_filled_along_with_a_hidden_one_gets_a_warning(shop, job, warns):
    shop.source(PATIENTS + job)
    rules = {"PROD.RAW.PATIENTS": {"mask": {"CODE": "erase"}}, "PROD.MART.LOG": {"action": "copy"}}
    shop.configure(select=list(rules), objects=rules)
    warnings = str(shop.plan("--dry-run")["MART.LOG"]["warnings"])
    assert ("SAID leaves in the clear, and may tell of PROD.RAW.PATIENTS.CODE" in warnings) == warns


def test_a_value_that_a_join_copies_from_the_hidden_column_is_hidden(shop):
    assert "LABEL was filled from PROD.RAW.PATIENTS.CODE" in planned(shop, LOOKUP.format("code"), status=1)["reason"]


@pytest.mark.parametrize("fix", ["INSERT INTO t VALUES (9, 'Bergen')", "UPDATE t SET town = 'Bergen' WHERE id = 9"])
def test_a_correction_in_a_mart_below_a_filter_gets_a_warning(shop, fix):
    shop.source(f"CREATE TABLE t AS SELECT * FROM raw.buyers; {fix}")
    shop.configure(objects={"PROD.RAW.BUYERS": {"where": "id < 9"}})
    assert "That constant is published" in str(shop.plan("--dry-run")["MART.T"]["warnings"])
