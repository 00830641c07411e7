USAGE = "snowflake.account_usage.query_history"
RECENT = "TABLE(information_schema.query_history())"


def test_query_history(sql):
    sql("ALTER SESSION SET QUERY_TAG = 'job'; BEGIN; DELETE FROM people WHERE id = 1; ROLLBACK")
    sql.refuses("SELECT 1 / 0", "Division")
    sql(f"ALTER SESSION UNSET QUERY_TAG; SELECT {' ' * 120_000} 1")
    picked = "query_type, execution_status, rows_deleted, transaction_id = MAX(transaction_id) OVER ()"
    assert sql(f"SELECT {picked} FROM {USAGE} WHERE query_tag = 'job' ORDER BY start_time LIMIT 4") == [
        "BEGIN_TRANSACTION|SUCCESS|0|True",
        "DELETE|SUCCESS|1|True",
        "ROLLBACK|SUCCESS|0|True",
        "SELECT|FAIL|0|False",
    ]
    assert sql(f"SELECT MAX(LENGTH(query_text)), COUNT_IF(execution_status = 'FAILED_WITH_ERROR') FROM {RECENT}") == [
        "100000|1"
    ]
    assert sql("SELECT COUNT(*) FROM TABLE(information_schema.query_history(RESULT_LIMIT => 2))") == ["2"]
    sql.refuses("SELECT 1 FROM TABLE(information_schema.query_history(RESULT_LIMIT => 10001))", "exceeds")
    sql.refuses("SELECT 1 FROM TABLE(information_schema.query_history(CURRENT_DATE - 9))", "7 days")


def test_lag_and_switches(make_sql):
    inserts = "SELECT transaction_id > 0, bind_values FROM {} WHERE query_type = 'INSERT'"
    late = make_sql(history_lag=3600)
    assert (late(inserts.format(USAGE)), late(inserts.format(RECENT))) == ([], ["True|[]"])
    assert make_sql(history_retention=0)(inserts.format(USAGE)) == []
    assert make_sql(omit_bind_values=True, autocommit_has_no_transaction_id=True)(inserts.format(USAGE)) == [
        "False|None"
    ]


def test_other_users_statements_need_monitor(sql, analyst):
    sql("CREATE USER other PASSWORD = 'other'; GRANT ROLE analyst TO USER other")
    other = sql.another(user="OTHER", password="other", role="ANALYST")
    query = f"SELECT COUNT(*) FROM {RECENT} WHERE query_type = 'INSERT'"
    assert other(query) == ["0"]
    sql("GRANT MONITOR ON WAREHOUSE compute_wh TO ROLE analyst")
    assert other(query) == ["1"]


def test_access_history(sql):
    sql("CREATE VIEW v AS SELECT name AS who FROM people; CREATE TABLE t AS SELECT who FROM v")
    found = sql("""SELECT direct_objects_accessed[0]:objectName::TEXT, base_objects_accessed[0]:objectName::TEXT,
          m.value:columns[0]:directSources[0]:columnName::TEXT, m.value:columns[0]:baseSources[0]:columnName::TEXT,
          object_modified_by_ddl:operationType::TEXT
        FROM snowflake.account_usage.access_history, LATERAL FLATTEN(objects_modified) m
        WHERE m.value:objectName = 'D.PUBLIC.T'""")
    assert found == ["D.PUBLIC.V|D.PUBLIC.PEOPLE|WHO|NAME|CREATE"]
