import pytest

VALUES = {
    "10.001 * .001": "0.010001",
    "2 / 7": "0.285714",
    "10.1 / 2.1": "4.8095238",
    "-2 / 3": "-0.666667",
    "12345678901234567891 % 2.5, 1 + 0.25": "1.0|1.25",
    "LENGTH(RANDSTR(40, RANDOM())), ABS(NORMAL(0, 1, RANDOM())) < 10, UNIFORM(2, 2, RANDOM())": "40|True|2",
    "TIME_SLICE('2026-05-09'::DATE, 3, 'MONTH', 'END'), ROUND(HAVERSINE(0, 0, 0, 1))": "2026-07-01|111.0",
    "1e2 / 8": "12.5",
    "'3' + 1": "4",
    "2.5::INT, (-2.5)::INT, 1.255::NUMBER(4,2)": "3|-3|1.26",
    "ROUND(-1.255, 2), CEIL(1.21, 1), FLOOR(-1.5), TRUNC(15.7, -1)": "-1.26|1.3|-2|10",
    "DIV0(1, 0), MOD(-5, 2), GREATEST(1, NULL), IFF(TRUE, 1, 2.5)": "0.000000|-1|None|1.0",
    "DECODE(NULL, NULL, 'a', 'b'), NULLIF(1, 1), EQUAL_NULL(NULL, NULL)": "a|None|True",
    "TRY_CAST('x' AS INT), TRY_TO_NUMBER('1.25', 10, 1), 'on'::BOOLEAN": "None|1.3|True",
    "1::FLOAT::VARCHAR, 1.5::NUMBER(4,2)::VARCHAR, TO_CHAR(1.5, 'FM990.00')": "1|1.50|1.50",
    "SUBSTR('abc', 0, 2), SPLIT_PART('a.b', '.', -1), 'a' || NULL, LPAD(1, 3, '0')": "ab|b|None|001",
    "'a' ILIKE ANY ('A%', 'b'), 'a_' LIKE 'a!_' ESCAPE '!', 'ab' RLIKE 'a'": "True|True|False",
    "REGEXP_SUBSTR('ab12', '([a-z]+)([0-9]+)', 1, 1, 'e', 2), REGEXP_REPLACE('aXb', 'x', '-', 1, 0, 'i')": "12|a-b",
    "'a' COLLATE 'en-ci' = 'A', 'a' = 'A'": "True|False",
    "TO_BINARY('a', 'UTF-8')::VARCHAR, LENGTH(UUID_STRING())": "61|36",
    "DATEADD(month, 1, '2026-01-31'::DATE), DATEADD(hour, 1, '2026-01-31'::DATE)": "2026-02-28|2026-01-31 01:00:00",
    "DATEDIFF(year, '2025-12-31', '2026-01-01'), DATE_TRUNC(week, '2026-01-02'::DATE)": "1|2025-12-29",
    "ADD_MONTHS('2026-02-28'::DATE, 1), NEXT_DAY('2026-01-05', 'mo')": "2026-03-31|2026-01-12",
    "TO_CHAR(TO_DATE('02/01/2026', 'DD/MM/YYYY'), 'Mon DD'), TO_TIMESTAMP(86400)": "Jan 02|1970-01-02 00:00:00",
    "'2026-01-02 03:04:05'::TIMESTAMP_LTZ": "2026-01-02 03:04:05-08:00",
    "'2026-01-02 03:04:05 +0530'::TIMESTAMP_TZ + INTERVAL '1 day, 1 hour'": "2026-01-03 04:04:05+05:30",
    "'2026-01-02 01:00 +01:00'::TIMESTAMP_TZ = '2026-01-02 00:00Z'::TIMESTAMP_TZ": "True",
    "CONVERT_TIMEZONE('UTC', 'Asia/Tokyo', '2026-01-01'), '10:11:12.5'::TIME": "2026-01-01 09:00:00|10:11:12.500000",
    """PARSE_JSON('{"a": [{"b": 2.5}]}'):a[0].b::FLOAT, PARSE_JSON('"x"'), PARSE_JSON('null')::TEXT""": '2.5|"x"|None',
    "TO_JSON(OBJECT_CONSTRUCT('b', 1.50, 'a', [1, 'x'], 'c', NULL))": '{"a":[1,"x"],"b":1.5}',
    "TO_VARIANT('2026-01-02 00:00:00.000001'::TIMESTAMP)::TIMESTAMP": "2026-01-02 00:00:00.000001",
    "'10:00:00.9'::TIME(0), '2026-01-02 00:00:00.9Z'::TIMESTAMP_TZ(0)": "10:00:00|2026-01-02 00:00:00+00:00",
    "{'a': 1}": '{\n  "a": 1\n}',
    "ST_ASWKT(TO_GEOGRAPHY('point (1.0 2)')), ST_X(ST_MAKEPOINT(3, 4))": "POINT(1 2)|3.0",
    "HEX_ENCODE(ST_ASWKB(TO_GEOGRAPHY('POINT(0 0)')))": "0101000000" + "0" * 32,
    "(1, 2) IN ((1, 2), (3, 4)), 4 IN (SELECT id FROM people), 4 > ALL (SELECT id FROM people)": "True|False|True",
}
REFUSALS = {
    "1 / 0": "Division by zero",
    "1e0 / 0": "Division by zero",
    "'seven'::NUMBER": "Numeric value 'seven' is not recognized",
    "100::NUMBER(2)": "out of range",
    "'abc'::VARCHAR(2)": "String 'abc' is too long",
    "'x'::DATE": "Date 'x' is not recognized",
    "PARSE_JSON('{')": "Error parsing JSON",
    "TRY_CAST(1 AS VARCHAR)": "TRY_CAST cannot be used",
    "STRING_AGG('a', ',')": "Unknown function STRING_AGG",
    "UPPER('a', 'b')": "too many arguments",
    "TO_NUMBER('1', 1.5, 0)": "needs to be an integer",
    "1 AS rows": "syntax error",
    "(SELECT id FROM people)": "more than one row",
    "FILTER([1], x -> x > 1)": "does not support",
}


@pytest.mark.parametrize("expression", VALUES)
def test_values(reader, expression):
    assert reader(f"SELECT {expression}") == [VALUES[expression]]


@pytest.mark.parametrize("expression", REFUSALS)
def test_refusals(reader, expression):
    reader.refuses(f"SELECT {expression}", REFUSALS[expression])


def test_result_metadata(reader):
    cursor = reader.connection.cursor().execute("SELECT pay * 2, pay / 3 AS third, name FROM people")
    described = [(column.name, column.precision, column.scale, column.internal_size) for column in cursor.description]
    assert described == [("PAY * 2", 7, 2, None), ("THIRD", 12, 8, None), ("NAME", None, None, 5)]


def test_hash_agg(reader):
    def total(rows):
        return reader(f"SELECT HASH_AGG(*) FROM VALUES {rows}")

    assert total("(1, 'a'), (2, NULL)") == total("(2.00::NUMBER(9,2), NULL), (1, 'a')")
    different = ["(1, 2)", "(2, 1)", "(1, 2), (1, 2)", "(1, 2), (1, 2), (1, 2)", "(1, NULL)", "(NULL, 1)", "(1, '')"]
    assert len({total(rows)[0] for rows in different}) == len(different)
    assert reader("SELECT HASH_AGG(id) FROM people WHERE FALSE") == ["0"]
    reader.refuses("SELECT HASH_AGG(TO_GEOGRAPHY('POINT(0 0)'))", "GEOGRAPHY")


def test_session_time_zone_and_week_start(sql):
    sql("ALTER SESSION SET TIMEZONE = 'Asia/Tokyo', WEEK_START = 7")
    found = sql("SELECT '2026-01-01 20:00Z'::TIMESTAMP_LTZ::DATE, DATE_TRUNC(week, '2026-01-02'::DATE)")
    assert found == ["2026-01-02|2025-12-28"]
    sql.refuses("ALTER SESSION SET TIMEZONE = 'Mars'", "invalid value")


def test_sessions_inherit_parameters_from_the_account(sql):
    sql("ALTER ACCOUNT SET TIMEZONE = 'UTC'; ALTER SESSION SET TIMEZONE = 'Asia/Tokyo'")
    show = "SHOW PARAMETERS LIKE 'timezone'"
    assert (sql.column(show, "value"), sql.column(f"{show} IN ACCOUNT", "value")) == (["Asia/Tokyo"], ["UTC"])
    assert sql.another().column(show, "level") == ["ACCOUNT"]


def test_a_long_sum(reader):
    assert reader(f"SELECT {' + '.join(['id'] * 400)} AS n FROM people WHERE id = 2") == ["800"]


def test_input_formats(sql):
    assert sql("ALTER SESSION SET DATE_INPUT_FORMAT = 'DD/MM/YYYY'; SELECT '02/01/2026'::DATE") == ["2026-01-02"]
    assert sql("ALTER SESSION UNSET DATE_INPUT_FORMAT; SELECT '02/01/2026'::DATE") == ["2026-02-01"]
