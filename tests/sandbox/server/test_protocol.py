from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal

import pytest
from snowflake.connector.errors import DatabaseError


def test_logins(accounts):
    assert accounts.target("SELECT CURRENT_ORGANIZATION_NAME(), CURRENT_ACCOUNT_NAME()") == [("SANDBOX", "IMSDLC")]
    for wrong, message in (({"password": "wrong"}, "Incorrect username"), ({"role": "NOBODY"}, "not granted")):
        with pytest.raises(DatabaseError, match=message):
            accounts.connect("source", **wrong)


def test_several_statements_in_one_request(sql):
    cursor = sql.connection.cursor()
    with pytest.raises(DatabaseError, match="statement count 2"):
        cursor.execute("SELECT 1; SELECT 2")
    cursor.execute("SELECT 1; SELECT ';'", num_statements=2, _statement_params={"QUERY_TAG": "batch"})
    assert (cursor.fetchall(), cursor.nextset().fetchall()) == ([(1,)], [(";",)])
    tagged = "SELECT query_type FROM snowflake.account_usage.query_history WHERE query_tag = 'batch' ORDER BY end_time"
    assert sql(tagged) == ["SELECT", "SELECT", "MULTI_STATEMENT"]
    with pytest.raises(DatabaseError, match="Division by zero"):
        cursor.execute("DELETE FROM people WHERE id = 1; SELECT 1 / 0; DELETE FROM people", num_statements=0)
    assert sql("SELECT COUNT(*) FROM people") == ["2"]


def test_binds(sql):
    cursor = sql.another(paramstyle="qmark").connection.cursor()
    values = (1, Decimal("2.5"), 0.5, "it's ?", True, None, date(2026, 1, 2), datetime(2026, 1, 2, 3, 4, 5, 6), b"\0")
    assert cursor.execute("SELECT " + ", ".join("?" * len(values)), values).fetchall() == [values]
    kept = sql(f"SELECT type, value FROM TABLE(information_schema.bind_values('{cursor.sfqid}')) ORDER BY position")
    assert (kept[3], kept[6], kept[7]) == ("TEXT|it's ?", "DATE|2026-01-02", "TIMESTAMP_NTZ|2026-01-02 03:04:05.000006")
    cursor.executemany("INSERT INTO people (id, name) VALUES (?, ?)", [(4, "Di"), (5, None)])
    assert sql("SELECT COUNT(*), COUNT(name) FROM people") == ["5|4"]


def test_large_results_and_statements(reader):
    cursor = reader.connection.cursor().execute("SELECT SEQ4() FROM TABLE(GENERATOR(ROWCOUNT => 12000)) ORDER BY 1")
    assert len(cursor.get_result_batches()) == 3
    assert [number for (number,) in cursor] == list(range(12000))
    with pytest.raises(DatabaseError, match="larger than the limit"):
        cursor.execute(f"SELECT '{'x' * 2**20}'")


@pytest.mark.parametrize("slow", ["SYSTEM$WAIT(60)", "MAX(HASH(SEQ8())) FROM TABLE(GENERATOR(ROWCOUNT => 1e10))"])
def test_timeouts(reader, slow):
    with pytest.raises(DatabaseError, match="timeout of 1 second"):
        reader.connection.cursor().execute(f"SELECT {slow}", _statement_params={"STATEMENT_TIMEOUT_IN_SECONDS": 1})


def test_cancelling(sql):
    (session,) = sql("SELECT CURRENT_SESSION()")
    held = sql.accounts.inject("hold_before", pattern="^DELETE")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(sql.refuses, "DELETE FROM people", "canceled")
        held.wait()
        sql.another()(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({session})")
        assert waiting.result().errno == 604
    with pytest.raises(DatabaseError, match="cancel"):
        sql.connection.cursor().execute("SELECT SYSTEM$WAIT(60)", timeout=0.2)
    assert sql("SELECT COUNT(*) FROM people") == ["3"]


def test_expired_sessions(sql):
    sql.accounts.expire_sessions()
    assert sql("SELECT COUNT(*) FROM people") == ["3"]
    sql.accounts.expire_sessions(renewable=False)
    sql.refuses("SELECT 1", "no longer exists")
