def test_procedure_statements_have_history_rows(sql):
    sql("""CREATE PROCEDURE grow(n INT) RETURNS VARCHAR LANGUAGE SQL AS $$
        DECLARE total INT DEFAULT 0; everyone CURSOR FOR SELECT id FROM people;
        BEGIN
          FOR i IN 1 TO n DO INSERT INTO people (id) VALUES (:i); END FOR;
          FOR person IN everyone DO total := total + person.id; END FOR;
          SELECT COUNT(*) INTO :n FROM people;
          CASE WHEN n > 4 THEN RETURN 'sum ' || total; ELSE RETURN 'few'; END CASE;
        END $$; CREATE SCHEMA elsewhere""")
    assert sql("CALL public.grow(2)") == ["sum 9"]
    children = """SELECT q.query_text, q.schema_name, q.bind_values[0]:value::INT, parent.query_type
        FROM snowflake.account_usage.access_history a JOIN snowflake.account_usage.query_history q USING (query_id)
        JOIN snowflake.account_usage.query_history parent ON parent.query_id = a.parent_query_id
        WHERE q.query_type = 'INSERT' ORDER BY q.start_time"""
    assert sql(children) == [f"INSERT INTO people (id) VALUES (:i)|PUBLIC|{n}|CALL" for n in (1, 2)]


def test_exceptions_and_open_transactions(sql):
    caught = "BEGIN EXECUTE IMMEDIATE 'SELECT 1 / 0'; EXCEPTION WHEN STATEMENT_ERROR THEN RETURN SQLERRM; END"
    assert sql(f"EXECUTE IMMEDIATE $$ {caught} $$") == ["Division by zero"]
    sql("CREATE PROCEDURE p() RETURNS INT AS $$ BEGIN BEGIN TRANSACTION; DELETE FROM people; END $$")
    sql.refuses("CALL p()", "rolled back")
    assert sql("SELECT COUNT(*) FROM people") == ["3"]


def test_tasks(sql):
    sql("""CREATE TASK first WAREHOUSE = compute_wh SCHEDULE = '5 MINUTE' AS DELETE FROM people WHERE id = 1;
        CREATE TASK second WAREHOUSE = compute_wh AFTER first AS DELETE FROM people WHERE id = 2;
        ALTER TASK second RESUME; EXECUTE TASK first""")
    assert sql("SELECT id FROM people") == ["3"]
    users = "SELECT DISTINCT user_name FROM TABLE(information_schema.query_history()) WHERE query_type = 'DELETE'"
    assert sql(users) == ["SYSTEM"]
