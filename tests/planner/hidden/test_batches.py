"""A replay publishes its constants, so they are judged by every table that they went to."""

import pytest

BUILT, BLOCKED = False, True
SETUP = "CREATE SCHEMA PROD.HR; USE SCHEMA PROD.MART;"
POLICIES = """
CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '***');
CREATE ROW ACCESS POLICY raw.few AS (n NUMBER) RETURNS BOOLEAN -> CURRENT_ROLE() = 'ACCOUNTADMIN' OR n < 2;
"""
COLUMNS = " (id NUMBER, s VARCHAR); "
BATCH = "CREATE TEMP TABLE w{t}" + COLUMNS + "INSERT INTO w{t} VALUES (7, 'SECRET'); "
MART = "CREATE TABLE {t} AS SELECT id, town FROM w{t} JOIN raw.buyers USING (id); "
LOAD = "INSERT INTO {h} SELECT * FROM w{t}; "
BOTH = "CREATE TABLE {t} (id NUMBER); INSERT ALL INTO {t} VALUES (id) "
LISTED = "SELECT id, e FROM raw.buyers JOIN (VALUES (7, 'SECRET')) v (id, e) USING (id); "

# How the table {h} is made, and its settings.
HIDDEN = {
    "excluded": ("CREATE TABLE {h}" + COLUMNS, None),
    "masked": ("CREATE TABLE {h}" + COLUMNS, {"mask": {"s": "hash"}}),
    "filtered": ("CREATE TABLE {h}" + COLUMNS, {"where": "FALSE"}),
    "policy": ("CREATE TABLE {h} (id NUMBER, s VARCHAR MASKING POLICY raw.hide); ", None),
    "row_policy": ("CREATE TABLE {h} (id NUMBER, s VARCHAR) ROW ACCESS POLICY raw.few ON (id); ", None),
}
WAYS = {
    "before": (BATCH + LOAD + MART, BLOCKED),
    "after": (BATCH + MART + LOAD, BLOCKED),
    "emptied": (BATCH + LOAD + MART + "TRUNCATE {h}", BLOCKED),
    "rolled_back": (BATCH + MART + "BEGIN; " + LOAD + "ROLLBACK", BLOCKED),
    "dropped": (BATCH.replace("TEMP", "TRANSIENT") + LOAD + MART + "DROP TABLE w{t}", BLOCKED),
    "merged": (
        BATCH + MART + "MERGE INTO {h} h USING w{t} w ON h.id = w.id WHEN NOT MATCHED THEN INSERT VALUES (w.id, w.s)",
        BLOCKED,
    ),
    "second_table": (
        BATCH + MART + "CREATE TEMP TABLE x{t} AS SELECT * FROM w{t}; INSERT INTO {h} SELECT * FROM x{t}",
        BLOCKED,
    ),
    "view": (BATCH + MART + "CREATE TEMP VIEW x{t} AS SELECT * FROM w{t}; INSERT INTO {h} SELECT * FROM x{t}", BLOCKED),
    "insert_all": (BOTH + "INTO {h} VALUES (id, e) " + LISTED, BLOCKED),
    "insert_all_to_work": (
        "CREATE TEMP TABLE w{t}" + COLUMNS + BOTH + "INTO w{t} VALUES (id, e) " + LISTED + LOAD,
        BLOCKED,
    ),
    "own_into_clause": (BOTH + "INTO {h} VALUES (id, 'SECRET') SELECT id FROM raw.buyers", BUILT),
    "other_batch": (BATCH + LOAD + "TRUNCATE w{t}; INSERT INTO w{t} VALUES (2, 'open'); " + MART, BUILT),
    "open_target": (BATCH.replace("SECRET", "open") + MART + "CREATE TABLE raw.o{t} AS SELECT * FROM w{t}", BUILT),
    "no_constant": (
        "CREATE TEMP TABLE w{t} AS SELECT id, town AS s FROM raw.buyers WHERE id > 2; "
        + LOAD
        + "CREATE TABLE {t} AS SELECT id FROM w{t}",
        BUILT,
    ),
}
COMPARED = {
    "erase_list": (BATCH + MART + "DELETE FROM {h} WHERE s IN (SELECT s FROM w{t})", BLOCKED),
    "joined": (BATCH + MART + "CREATE TABLE raw.o{t} AS SELECT h.id FROM {h} h JOIN w{t} USING (s)", BLOCKED),
    "trimmed": (BATCH + MART + "DELETE FROM w{t} WHERE s IN (SELECT s FROM {h})", BLOCKED),
    "pasted_rows": (BATCH + MART + "DELETE FROM {h} WHERE id IN (SELECT id FROM w{t})", BLOCKED),
    "open_column": (
        BATCH.replace("SECRET", "open").replace("s VARCHAR", "note VARCHAR")
        + MART
        + "DELETE FROM {h} WHERE id IN (SELECT id FROM w{t})",
        BUILT,
    ),
}


@pytest.mark.parametrize("how", HIDDEN)
def test_a_batch_is_judged_by_each_table_that_took_it(shop, how):
    creation, settings = HIDDEN[how]
    cases = WAYS | (COMPARED if how in ("masked", "policy") else {})
    shop.source(SETUP + (POLICIES if "policy" in how else ""))
    for name, (history, _) in cases.items():
        shop.source(("USE SCHEMA PROD.MART; " + creation + history).format(t=f"t_{name}", h=f"hr.h_{name}"))
    shop.configure(exclude=["PROD.HR.*"] if how == "excluded" else [], objects={"PROD.HR.*": settings or {}})
    plan = shop.plan(status=1)
    found = {
        name: "may be a value of" in (why := plan[f"MART.T_{name}"]["reason"] or "") or "compares" in why or why
        for name in cases
    }
    assert found == {name: is_blocked or "" for name, (_, is_blocked) in cases.items()}
    assert "SECRET" not in plan.text
