"""A column that is left out of the hash hides no difference that the clock, chance or a sequence cannot have made."""

import pytest

from tests.support.migration import SHOP

SETUP = """
CREATE SEQUENCE q;
CREATE TABLE raw.input AS SELECT id, town, id = 7 AS sent FROM raw.buyers;
CREATE TABLE raw.still AS SELECT id, town, id = 7 AS sent FROM raw.buyers;
CREATE FUNCTION raw.uuid() RETURNS NUMBER AS '1';
CREATE FUNCTION raw.random(x VARCHAR) RETURNS VARCHAR AS 'UPPER(x)';
CREATE FUNCTION raw.pick() RETURNS VARCHAR AS 'UUID_STRING()';
CREATE FUNCTION raw.pick(x VARCHAR) RETURNS VARCHAR AS 'LOWER(x)';
CREATE TABLE towns (sk NUMBER AUTOINCREMENT, u VARCHAR DEFAULT UUID_STRING(), h VARCHAR, town VARCHAR);
INSERT INTO towns (h, town) SELECT MD5(town || SYSDATE()::VARCHAR), town FROM raw.buyers GROUP BY town;
CREATE VIEW places AS SELECT sk AS place, town AS name FROM towns;
CREATE TABLE relay AS SELECT sk AS relayed, town AS called FROM towns;
"""
CHANGE = "UPDATE raw.input SET sent = NOT sent, town = IFF(town = 'Oslo', 'Lima', 'Oslo')"
JOINED = "FROM {input} i JOIN towns USING (town)"
# After CHANGE, each gives other values in V alone.
VALUES = {
    "date": "IFF(sent, CURRENT_DATE, '2020-01-01') v FROM {input}",
    "time": "IFF(sent, CURRENT_TIMESTAMP(), '2020-01-01 10:00'::TIMESTAMP_LTZ) v FROM {input}",
    "text": "IFF(sent, SYSDATE()::VARCHAR, 'never') v FROM {input}",
    "number": "IFF(sent, q.NEXTVAL, -1) v FROM {input}",
    "two_constants": "CASE WHEN id = 9 THEN CURRENT_DATE WHEN sent THEN TO_DATE('2020-01-01') "
    "ELSE TO_DATE('2021-01-01') END v FROM {input}",
    "computed_constant": "IFF(sent, CURRENT_DATE, DATE_FROM_PARTS(2020, 1, 1)) v FROM {input}",
    "formatted": "TO_CHAR(IFF(sent, CURRENT_DATE, '2020-01-01'::DATE), 'YYYYMMDD') v FROM {input}",
    "tenths": "IFF(sent, SYSDATE(), '2020-01-01 10:00:00.987'::TIMESTAMP_NTZ)::TIMESTAMP_NTZ(1) v FROM {input}",
    "cast_number": "IFF(sent, q.NEXTVAL, -1::INT) v FROM {input}",
    "hashed_constant": "IFF(sent, MD5(SYSDATE()::VARCHAR), MD5('-1')) v FROM {input}",
    "uuid_or_text": "IFF(sent, UUID_STRING(), 'none') v FROM {input}",
    "flag": "IFF(sent, q.NEXTVAL, 0)::BOOLEAN v FROM {input}",
    "among_keys": f"IFF(u IN (SELECT u FROM towns), sent, NULL) v {JOINED}",
    "hashed_data": "MD5(COALESCE(town, SYSDATE()::VARCHAR)) v FROM {input}",
    "own_function": "raw.random(town) v FROM {input}",
    "own_uuid": "raw.uuid() + sent::INT v FROM {input}",
    "overload": "raw.pick(town) v FROM {input}",
    "comment": "IFF(sent, 1 /* clock */, 2) v FROM {input}",
    "key_is_null": f"IFF(u IS NULL, NULL, sent) v {JOINED}",
    "keys_counted": f"COUNT(IFF(sent, u, NULL)) v {JOINED} GROUP BY id",
    "by_key": f"MAX(sent::INT) OVER (PARTITION BY u) v {JOINED}",
    "decoded_key": f"DECODE(u, NULL, NULL, sent) v {JOINED}",
    "key_in_case": f"CASE u WHEN 'none' THEN NULL ELSE sent END v {JOINED}",
    "any_key": f"IFF(u = ANY (SELECT u FROM towns), sent, NULL) v {JOINED}",
    "unpivoted": "v FROM (SELECT id, IFF(sent, SYSDATE(), NULL) x, IFF(sent, NULL, SYSDATE()) y FROM {input}) "
    "UNPIVOT (stamp FOR v IN (x, y))",
    "near_date": "IFF(sent, CURRENT_DATE, DATEADD(day, 43831, '1899-12-30'::DATE)) v FROM {input}",
    "day_like_a_year": "IFF(sent, CURRENT_DATE, TO_DATE('0101-2020', 'MMDD-YYYY')) v FROM {input}",
    "day_elsewhere": "CONVERT_TIMEZONE('UTC', 'America/Lima', IFF(sent, SYSDATE(), '2020-01-01'::TIMESTAMP_NTZ))::DATE "
    "v FROM {input}",
    "far_date_as_text": "IFF(sent, SYSDATE()::VARCHAR, DATE_FROM_PARTS(1900, 1, 1)::VARCHAR) v FROM {input}",
    "time_as_text": "IFF(sent, SYSDATE(), '2020-01-01'::TIMESTAMP_NTZ)::VARCHAR v FROM {input}",
    "time_cut_off": "IFF(sent, SYSDATE(), '2020-01-01 10:11:12'::TIMESTAMP_NTZ)::DATE::TIMESTAMP_NTZ v FROM {input}",
    "number_as_text": "IFF(sent, q.NEXTVAL, -1)::NUMBER(20, 2)::VARCHAR v FROM {input}",
    "time_of_day": "IFF(sent, SYSDATE()::DATE::TIMESTAMP_NTZ, '2020-01-01 10:00'::TIMESTAMP_NTZ)::TIME v FROM {input}",
    "binary": "IFF(sent, MD5_BINARY(SYSDATE()::VARCHAR), 'ffff'::BINARY) v FROM {input}",
    "rounded_number": "IFF(sent, q.NEXTVAL, -1.26)::NUMBER(20, 1) v FROM {input}",
    "float_beside_a_sum": "(1e14 + sent::INT)::FLOAT v, SUM(id) OVER () n FROM {input}",
    "identity": f"sk v {JOINED}",
    "uuid": f"u v {JOINED}",
    "hash": f"h v {JOINED}",
    "unknown_member": "COALESCE(sk, -1) v FROM {input} i LEFT JOIN towns t ON t.town = i.town AND sent",
    "through_a_view": "place v FROM {input} JOIN places ON name = town",
    "through_a_table": "relayed v FROM {input} JOIN relay ON called = town",
}


@pytest.fixture(scope="module")
def done(module_shop):
    module_shop.source(SHOP + SETUP)
    for name, sql in VALUES.items():
        for table in ("input", "still"):
            module_shop.source(f"CREATE TABLE {table}_{name} AS SELECT id, {sql.format(input=f'raw.{table}')}")
    module_shop.source(CHANGE)
    module_shop.configure(lineage="tables")
    return module_shop.migrate(status=None)


@pytest.mark.parametrize("name", VALUES)
def test_only_the_table_whose_input_changed_differs(done, name):
    found = [done[f"MART.{table}_{name}"] for table in ("STILL", "INPUT")]
    assert [each["data"] for each in found] == ["identical", "stale"], [each["error"] for each in found]


def test_a_key_points_to_the_sources_row_night_after_night(shop):
    load = f"INSERT OVERWRITE INTO fact SELECT id, sk {JOINED.format(input='raw.input')}"
    towns = "SELECT id, town FROM {0}.MART.FACT JOIN {0}.MART.TOWNS USING (sk) ORDER BY id"

    def night(sql):
        shop.source(sql)
        data = shop.migrate()["MART.FACT"]["data"]
        return data, shop.target(towns.format("DEV")) == shop.source(towns.format("PROD"))

    shop.configure(select=["PROD.MART.FACT"])
    assert night(f"{SETUP} CREATE TABLE fact (id NUMBER, sk NUMBER); {load}") == ("identical", True)
    assert night(CHANGE) == ("identical", True)  # The rows are kept.
    assert night(load) == ("identical", True)
    assert night(f"{CHANGE}; {load}; UPDATE raw.input SET town = 'Oslo'") == ("stale", False)
    assert night(load) == ("identical", True)
    shop.target("UPDATE DEV.MART.FACT SET sk = (SELECT sk FROM DEV.MART.TOWNS WHERE town = 'Lima')")
    assert shop.verify(status=1)["MART.FACT"]["difference"]["columns"] == ["SK"]
    shop.target("DROP TABLE DEV.MART.TOWNS")
    assert "cannot be compared" in shop.verify(status=1)["MART.FACT"]["error"]


def test_a_key_that_is_random_in_only_some_rows_gets_a_warning(shop):
    shop.source("CREATE TABLE t AS SELECT id, COALESCE(price::VARCHAR, UUID_STRING()) AS sale_key FROM raw.sales")
    done = shop.migrate()["MART.T"]
    assert (done["data"], done["ignored_columns"]) == ("identical", ["SALE_KEY"])
    assert "SALE_KEY is not compared" in " ".join(done["warnings"])


def test_a_row_that_differs_in_the_dimension_is_no_fault_of_the_fact(shop):
    shop.source(
        """CREATE TABLE dim AS SELECT UUID_STRING() AS k, id, town FROM raw.buyers;
        CREATE TABLE fact AS SELECT s.id, k FROM raw.sales s JOIN dim d ON d.id = buyer_id;
        UPDATE raw.buyers SET town = 'Rome' WHERE id = 7"""
    )
    done = shop.migrate()
    assert [done[f"MART.{name}"]["data"] for name in ("DIM", "FACT")] == ["stale", "identical"]


def test_a_constant_among_stamps_is_followed_when_only_its_digits_change(shop):
    load = "CREATE OR REPLACE TABLE t AS SELECT id, IFF(town = 'Oslo', CURRENT_DATE, '{}') v FROM raw.buyers"
    for day in ("2020-01-01", "2021-02-02"):
        shop.source(load.format(day))
        shop.migrate()
    assert shop.target("SELECT v::VARCHAR FROM DEV.MART.T WHERE id = 8") == [("2021-02-02",)]
    shop.target("UPDATE DEV.MART.T SET v = CURRENT_DATE")
    assert shop.verify(status=1)["MART.T"]["data"] == "differs"


def test_a_shortened_history_may_not_lose_the_constants_among_stamps(shop):
    merge = """MERGE INTO t USING raw.buyers b ON t.id = b.id AND b.id = {0}
        WHEN MATCHED THEN UPDATE SET v = '2020-01-{0:02}';"""
    shop.source(
        "CREATE TABLE t AS SELECT id, CURRENT_DATE v FROM raw.buyers;" + "".join(map(merge.format, range(7, 20)))
    )
    assert shop.migrate()["MART.T"]["data"] == "identical"
    shop.assert_same("MART.T")


def test_an_edit_is_not_excused_in_a_column_that_is_not_compared(shop):
    shop.source(
        """CREATE TABLE weights AS SELECT id, price * UNIFORM(1, 9, RANDOM()) AS v FROM raw.sales;
        CREATE TABLE virtual (id NUMBER, v NUMBER AS (id + 1)); INSERT INTO virtual (id) SELECT id FROM raw.sales"""
    )
    shop.migrate()
    shop.target(
        """UPDATE DEV.MART.WEIGHTS SET v = 0;
        ALTER TABLE DEV.MART.VIRTUAL DROP COLUMN v; ALTER TABLE DEV.MART.VIRTUAL ADD COLUMN v NUMBER AS (id + 2)"""
    )
    checked = shop.verify(status=1)
    assert [checked[f"MART.{name}"]["data"] for name in ("WEIGHTS", "VIRTUAL")] == ["differs", "differs"]
    shop.run()
    assert shop.target("SELECT SUM(v) FROM DEV.MART.VIRTUAL") == [(14,)]


def test_a_table_functions_column_is_not_taken_for_a_stamp_of_its_name(shop):
    shop.source("""CREATE FUNCTION days() RETURNS TABLE (day DATE) AS $$ SELECT '2020-01-01'::DATE $$;
        CREATE TABLE t AS SELECT CURRENT_DATE AS day, day AS sold FROM TABLE(days())""")
    assert shop.migrate()["MART.T"]["ignored_columns"] == ["DAY"]


def test_a_files_stamp_is_compared_where_the_history_wrote_a_constant(shop):
    select = "SELECT id, SYSDATE() AS created, SYSDATE() AS loaded FROM PROD.RAW.BUYERS"
    shop.source(f"CREATE TABLE t AS {select}; UPDATE t SET created = '2015-03-03'")
    shop.configure(objects={"PROD.MART.T": {"sql_file": str(shop.write("t.sql", select))}})
    assert shop.plan()["MART.T"]["ignored_columns"] == ["LOADED"]
    assert shop.run(status=1)["MART.T"]["data"] == "differs"


def test_a_stamp_gets_a_warning_where_a_write_that_the_replay_lacks_may_have_filled_it(shop):
    shop.source("CREATE TABLE old (id INT, created DATE); INSERT INTO old VALUES (7, '2015-03-03')")
    shop.accounts.advance(400 * 86_400)
    shop.source("""
        MERGE INTO old USING raw.buyers b ON b.id = old.id WHEN NOT MATCHED THEN INSERT VALUES (b.id, CURRENT_DATE);
        CREATE TABLE t AS SELECT id, SYSDATE() AS closed, SYSDATE() AS loaded FROM raw.buyers;
        CREATE TABLE raw.jobs AS SELECT 'T' AS name; SET t = (SELECT MAX(name) FROM raw.jobs);
        UPDATE IDENTIFIER($t) SET closed = '2020-05-05' WHERE id = 7""")
    done = shop.migrate()
    assert "CREATED is taken for a stamp" in str(done["MART.OLD"]["warnings"])
    assert any(each.startswith("CLOSED is taken for a stamp") for each in done["MART.T"]["warnings"])


@pytest.mark.parametrize("columns", ["(id INT, twice INT AS (id * 2), price NUMBER(8,2), at DATE)", "LIKE raw.model"])
def test_a_work_tables_virtual_column_does_not_shift_a_stamp_onto_its_neighbour(shop, columns):
    shop.source(f"""CREATE TABLE raw.model (id INT, twice INT AS (id * 2), price NUMBER(8,2), at DATE);
        CREATE TEMPORARY TABLE w {columns}; INSERT INTO w SELECT id, price, CURRENT_DATE FROM raw.sales;
        CREATE TABLE t (id INT, twice INT, price NUMBER(8,2), loaded DATE); INSERT INTO t SELECT * FROM w""")
    assert shop.migrate()["MART.T"]["ignored_columns"] == ["LOADED"]


def test_a_merge_reads_the_virtual_column_of_its_target(shop):
    shop.source("""CREATE TABLE t (id INT, day DATE AS (at::DATE), at TIMESTAMP_LTZ, seen DATE);
        INSERT INTO t SELECT id, CURRENT_TIMESTAMP(), NULL FROM raw.sales;
        MERGE INTO t USING raw.sales s ON s.id = t.id WHEN MATCHED THEN UPDATE SET seen = day""")
    assert "SEEN" in shop.migrate()["MART.T"]["ignored_columns"]


def test_a_hashdiff_follows_the_data_that_no_other_column_shows(shop):
    job = """CREATE OR REPLACE TABLE s AS SELECT id, price, IFF(state = 'gone', SYSDATE(), NULL) AS gone FROM raw.sales;
        CREATE OR REPLACE TABLE h AS SELECT id, MD5(id || NVL(price, 0) || NVL(gone::VARCHAR, '')) AS diff FROM s"""
    shop.source(job)
    assert "No other column proves the PRICE" in str(shop.migrate()["MART.H"]["warnings"])
    shop.source(f"UPDATE raw.sales SET price = price + 1; {job}")
    shop.migrate()
    assert sorted(shop.target("SELECT * FROM DEV.MART.H")) == sorted(shop.source("SELECT * FROM PROD.MART.H"))
