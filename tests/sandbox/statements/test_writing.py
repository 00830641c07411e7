import time
from concurrent.futures import ThreadPoolExecutor

COUNT = "SELECT COUNT(*) FROM people"


def until_blocked(sql):
    history = "SELECT 1 FROM TABLE(information_schema.query_history()) WHERE execution_status = 'BLOCKED'"
    deadline = time.monotonic() + 10
    while not sql(history):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_read_committed(sql):
    other = sql.another()
    assert sql(f"BEGIN; TRUNCATE TABLE people; {COUNT}") == ["0"]
    assert other(f"INSERT INTO people (id) VALUES (4); {COUNT}") == ["4"]
    assert sql(COUNT) == ["1"]
    assert sql(f"ROLLBACK; {COUNT}") == ["4"]


def test_ddl_commits_and_a_failure_does_not_end_the_transaction(sql):
    sql.refuses("BEGIN; DELETE FROM people WHERE id = 1; SELECT 1 / 0", "Division")
    assert sql(f"ROLLBACK; {COUNT}") == ["3"]
    assert sql(f"BEGIN; DELETE FROM people WHERE id = 1; CREATE TEMP TABLE t (a INT); ROLLBACK; {COUNT}") == ["2"]


def test_an_ended_session_rolls_back(sql):
    other = sql.another(autocommit=False)
    (session,) = other("DELETE FROM people; SELECT CURRENT_SESSION()")
    assert sql(f"SELECT SYSTEM$ABORT_SESSION({session}); DELETE FROM people WHERE id = 1; {COUNT}") == ["2"]
    other.refuses("COMMIT", "no longer exists")


def test_updates_wait_for_the_lock(sql):
    sql("BEGIN; UPDATE people SET id = id + 10")
    sql.another().refuses("ALTER SESSION SET LOCK_TIMEOUT = 0; DELETE FROM people", "has locked table")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(sql.another(), "UPDATE people SET id = id * 2")
        until_blocked(sql)
        sql("COMMIT")
        waiting.result()
    assert sql("SELECT MIN(id) FROM people") == ["22"]


def test_the_last_statement_of_a_deadlock_fails(sql):
    other = sql.another()
    sql("CREATE TABLE t (a INT); BEGIN; DELETE FROM t")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(other, "BEGIN; DELETE FROM people; DELETE FROM t")
        until_blocked(sql)
        sql.refuses("DELETE FROM people", "deadlock")
        sql("ROLLBACK")
        waiting.result()


def test_parallel_transactions_share_a_log(sql):
    sql("CREATE TABLE log (n INT); CREATE TABLE counter AS SELECT 0 AS n")

    def build(number):
        session = sql.another()
        session(f"CREATE TABLE t{number} LIKE people")
        for end in ("COMMIT", "ROLLBACK", "COMMIT"):
            session(f"""BEGIN; INSERT OVERWRITE INTO t{number} SELECT * FROM people; INSERT INTO log VALUES ({number});
                UPDATE counter SET n = n + 1; {end}""")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(build, range(6)))
    assert sql("SELECT COUNT(*), MAX(counter.n) FROM log, counter") == ["12|12"]
