from concurrent.futures import ThreadPoolExecutor

import pytest

COUNT = "SELECT COUNT(*) FROM people"


@pytest.mark.parametrize(("action", "hang_up", "left"), [("drop_before", False, "3"), ("drop_after", True, "0")])
def test_a_drop_at_commit(sql, action, hang_up, left):
    fault = sql.accounts.inject(action, "source", pattern="^COMMIT", hang_up=hang_up)
    sql.refuses("BEGIN; DELETE FROM people; COMMIT", "no longer exists")
    assert fault.struck == ["COMMIT"]
    assert sql.another()(COUNT) == [left]


def test_an_orphaned_session_keeps_its_locks(sql):
    other = sql.another(session_parameters={"LOCK_TIMEOUT": 0})
    sql.accounts.inject("drop_after", pattern="^DELETE", orphan=True)
    sql.refuses("BEGIN NAME job; DELETE FROM people", "no longer exists")
    other.refuses("TRUNCATE people", "has locked")
    (transaction,) = other.column("SHOW TRANSACTIONS", "id")
    assert other(f"SELECT SYSTEM$ABORT_TRANSACTION({transaction}); DELETE FROM people") == ["3"]


def test_errors_and_holds(sql):
    sql.accounts.inject("error", nth=2, code=1234, message="try later")
    assert sql.refuses("SELECT 1; DELETE FROM people", "try later").errno == 1234
    held = sql.accounts.inject("hold_before", pattern="^DELETE")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(sql, "DELETE FROM people")
        held.wait()
        assert sql.another()(COUNT) == ["3"]
        held.release()
        assert waiting.result() == ["3"]


def test_counters_need_the_password(accounts):
    accounts.source("SELECT 1; SELECT 2")
    assert accounts.counts("source") == {"logins": 1, "requests": 2, "statements": 2}
    assert accounts.statements("source", after=1) == ["SELECT 2"]
    accounts._logins["source"]["password"] = "wrong"
    assert accounts.control("counts")["success"] is False
