import pytest

from tests.support.tracing import down, hard, read, soft, unseen, up

TABLES = "CREATE TABLE orders (id int, total numeric, note text); CREATE TABLE report (amount numeric, remark text);\n"


def plpgsql(body):
    return read({"a.sql": f"{TABLES}CREATE FUNCTION f(p int) RETURNS int AS $f$ {body} $f$ LANGUAGE plpgsql;"})


@pytest.mark.parametrize(
    "body",
    [
        "DECLARE v numeric; BEGIN SELECT total INTO STRICT v FROM orders; INSERT INTO report VALUES (v, 'x'); END",
        "DECLARE v numeric := (SELECT max(total) FROM orders); BEGIN UPDATE report SET amount = v; END",
        """DECLARE r record; BEGIN FOR r IN SELECT id, total FROM orders LOOP
           INSERT INTO report (amount) VALUES (r.total); END LOOP; END""",
        """DECLARE c CURSOR FOR SELECT total FROM orders; v int;
           BEGIN OPEN c; FETCH c INTO v; CLOSE c; INSERT INTO report (amount) VALUES (v); END""",
        """<<outer>> BEGIN IF CASE WHEN p > 1 THEN true END THEN NULL; ELSIF p < 0 THEN RAISE EXCEPTION 'no %', p;
           ELSE INSERT INTO report (amount) SELECT total FROM orders; END IF;
           EXCEPTION WHEN unique_violation THEN RETURN 0; END outer""",
        "BEGIN EXECUTE 'INSERT INTO report (amount) ' || 'SELECT total FROM orders WHERE id = ' || p; END",
        "BEGIN EXECUTE format('INSERT INTO %I (amount) SELECT total FROM orders WHERE id = %L', 'report', p); END",
        """BEGIN CREATE TEMP TABLE work ON COMMIT DROP AS SELECT total FROM orders;
           FOR i IN 1..3 LOOP INSERT INTO report (amount) SELECT total FROM work; END LOOP; DROP TABLE work; END""",
        """DECLARE v int; BEGIN WITH gone AS (DELETE FROM orders RETURNING total)
           INSERT INTO report (amount) SELECT total FROM gone RETURNING amount INTO v; END""",
    ],
)
def test_plpgsql_moves_a_column(body):
    repository = plpgsql(body)
    assert hard(repository, "orders.total") == {"f", "report.amount"}
    assert down(repository, "orders.note") == set()
    assert unseen(repository, "orders") == []


@pytest.mark.parametrize(
    "body",
    [
        "DECLARE v orders.total%TYPE; BEGIN RETURN 1; END",
        "BEGIN PERFORM 1 FROM orders WHERE total > 0; END",
        "BEGIN IF EXISTS (SELECT 1 FROM orders WHERE total > 0) THEN RETURN 1; END IF; END",
        "BEGIN RETURN QUERY SELECT id FROM orders ORDER BY total; END",
        "BEGIN UPDATE orders SET total = 0 WHERE id = p; END",
    ],
)
def test_plpgsql_names_a_column(body):
    assert hard(plpgsql(body), "orders.total") == {"f"}


def test_dynamic_sql_that_mentions_the_target_is_not_low():
    repository = plpgsql("BEGIN EXECUTE 'SELECT note FROM ' || p; END")
    assert repository.trace("orders.note").risk == "Medium"
    assert "Dynamic SQL" in unseen(repository, "orders.note")[0]
    assert repository.trace("orders.total").risk == "Low"


def test_a_shared_trigger_function_keeps_its_tables_apart():
    repository = read(
        {
            "a.sql": """CREATE TABLE a (x int, stamp date); CREATE TABLE b (x int, stamp date);
            CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.stamp := now(); RETURN NEW; END';
            CREATE TRIGGER on_a BEFORE UPDATE ON a FOR EACH ROW EXECUTE PROCEDURE touch();
            CREATE TRIGGER on_b BEFORE UPDATE ON b FOR EACH ROW WHEN (OLD.x <> NEW.x) EXECUTE FUNCTION touch();
            CREATE TRIGGER retired AFTER UPDATE OF x ON a EXECUTE FUNCTION touch(); DROP TRIGGER retired ON a;"""
        }
    )
    assert hard(repository, "a.stamp") == up(repository, "a.stamp") == {"touch", "on_a"}
    assert down(repository, "a.x") == set()
    assert down(repository, "b.x") == {"on_b"}


def test_functions_in_views_policies_and_rules():
    repository = read(
        {
            "a.sql": TABLES
            + """CREATE FUNCTION revenue() RETURNS numeric LANGUAGE sql AS $$ SELECT sum(total) FROM orders $$;
            CREATE FUNCTION revenue(n int) RETURNS text BEGIN ATOMIC SELECT note FROM orders; END;
            DROP FUNCTION revenue(integer);
            CREATE VIEW kpi AS SELECT public.revenue() AS r;
            CREATE POLICY mine ON orders FOR SELECT USING (id = 1);
            CREATE RULE log AS ON INSERT TO orders DO ALSO (INSERT INTO report (remark) VALUES (NEW.note); NOTIFY x);"""
        },
        "postgres",
    )
    assert hard(repository, "orders.total") == {"revenue", "kpi.r"}
    assert hard(repository, "orders.id") == {"mine"}
    assert hard(repository, "orders.note") == {"log", "report.remark"}


@pytest.mark.parametrize(
    "body",
    [
        "LANGUAGE SQL EXECUTE AS CALLER AS BEGIN INSERT INTO report (amount) SELECT total FROM orders; RETURN 1; END",
        """AS DECLARE v NUMBER DEFAULT 0; BEGIN SELECT max(total) INTO :v FROM orders;
           BEGIN TRANSACTION; INSERT INTO report (amount) VALUES (:v); COMMIT; END""",
        """AS $$ BEGIN LET q VARCHAR := 'INSERT INTO report (amount) SELECT total FROM orders';
           EXECUTE IMMEDIATE :q; END $$""",
        """AS $$ DECLARE rs RESULTSET DEFAULT (SELECT total FROM orders); BEGIN
           FOR r IN rs DO LET v := r.total; UPDATE report SET amount = :v; END FOR; RETURN TABLE(rs); END $$""",
        """LANGUAGE JAVASCRIPT AS $$ snowflake.execute({sqlText: "INSERT INTO report (amount) " +
           `SELECT total FROM orders`}); $$""",
    ],
)
def test_snowflake_procedures_and_the_tasks_that_call_them(body):
    repository = read(
        {
            "a.sql": f"""{TABLES} CREATE PROCEDURE fill() RETURNS INT {body};
            CREATE TASK nightly WAREHOUSE = w SCHEDULE = 'USING CRON 0 2 * * * UTC' AS CALL fill();
            CREATE TASK after_it AFTER nightly AS SELECT 1; CREATE TASK other AS DELETE FROM orders WHERE id = 1;
            ALTER TASK nightly RESUME;"""
        },
        "snowflake",
    )
    assert hard(repository, "orders.total") == {"fill", "report.amount", "nightly", "after_it"}
    assert up(repository, "report.amount") == {"fill", "nightly", "orders.total"}
    assert down(repository, "orders.note") == set()


def test_jobs_and_queries():
    repository = read(
        {
            "a.sql": TABLES + "CREATE VIEW remarks AS SELECT remark FROM report;",
            "merge.sql": """MERGE INTO report r USING (SELECT id, total FROM orders) o ON r.amount = o.id
                WHEN MATCHED THEN UPDATE SET amount = o.total WHEN NOT MATCHED THEN INSERT (amount) VALUES (total)""",
            "ask.sql": "SELECT note FROM orders WHERE day = '{{ ds }}' LIMIT {{ params.n }}",
        }
    )
    assert hard(repository, "orders.total") == {"merge.sql", "report.amount"}
    assert hard(repository, "orders.id") == {"merge.sql", "report"}
    assert soft(repository, "orders.note") == {"ask.sql"}
    assert unseen(repository, "orders") == []


def test_a_snowflake_policy_depends_on_its_mapping_table():
    script = """
        CREATE TABLE grants (who text, region text, note text);
        CREATE ROW ACCESS POLICY own AS (r text) RETURNS BOOLEAN ->
            EXISTS (SELECT 1 FROM grants WHERE region = r) COMMENT = 'x';
        CREATE MASKING POLICY hide AS (v text) RETURNS text -> (SELECT max(note) FROM grants);
        ALTER MASKING POLICY hide SET BODY -> (SELECT max(who) FROM grants);
        CREATE MASKING POLICY old AS (v text) RETURNS text -> (SELECT max(note) FROM grants);
        DROP MASKING POLICY old;
        """
    repository = read({"a.sql": script}, "snowflake")
    assert [hard(repository, f"grants.{name}") for name in ("region", "who", "note")] == [{"own"}, {"hide"}, set()]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE FUNCTION f(o t) RETURNS text LANGUAGE sql AS $$ SELECT o.note $$", {"f"}),
        (
            """CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN INSERT INTO log (n) SELECT note FROM fresh; END $$;
            CREATE TRIGGER g AFTER INSERT ON t REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION f()""",
            {"f", "g", "log.n"},
        ),
        ("CREATE PROCEDURE p() AS $$ BEGIN ALTER TABLE t ALTER note SET NOT NULL; END $$", {"p"}),
        ("CREATE PROCEDURE p() AS $$ BEGIN CREATE INDEX i ON t (note); END $$", {"p"}),
        ("CREATE VIEW v AS SELECT * FROM crosstab('SELECT note, 1 FROM t') AS c (a int)", {"v"}),
        ("SELECT cron.schedule('0 0 * * *', $$DELETE FROM t WHERE note = ''$$)", {"a.sql"}),
        ("CREATE VIEW v AS SELECT 1 AS one FROM t WHERE EXISTS (SELECT 1 FROM elsewhere WHERE k = note)", {"v"}),
        ("CREATE VIEW v AS SELECT 1 AS one FROM t, LATERAL (SELECT 1 FROM elsewhere WHERE k = note) x", {"v"}),
        ("CREATE POLICY p ON t USING (true); ALTER POLICY p ON t USING (note = current_user)", {"p"}),
        ("CREATE VIEW v AS SELECT other FROM t; ALTER VIEW v AS SELECT note FROM t", {"v.note"}),
        ("SET latest = (SELECT max(note) FROM t)", {"a.sql"}),
        (
            """CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN NEW.note := 1; END $$;
            DO $$ BEGIN EXECUTE format('CREATE TRIGGER g BEFORE UPDATE ON %I EXECUTE FUNCTION f()', x); END $$""",
            {"g"},
        ),
        ("CREATE PUBLICATION feed FOR TABLE t (note)", {"a.sql"}),
    ],
)
def test_a_column_that_is_named_out_of_plain_sight(sql, expected):
    repository = read({"a.sql": f"CREATE TABLE t (note text, other int); {sql}"}, "postgres")
    assert {item.label for item in repository.trace("t.note").downstream} == expected
    assert repository.trace("t.other").risk == "Low"


@pytest.mark.parametrize("kind", ["t%ROWTYPE", "t", "public.t[]"])
def test_a_variable_of_a_tables_row_type(kind):
    sql = f"CREATE TABLE t (note text); CREATE FUNCTION f() AS $$ DECLARE n int; r {kind}; BEGIN r.note := 1; END $$"
    repository = read({"a.sql": sql}, "postgres")
    assert hard(repository, "t.note") == {"f"}
    assert not repository.search("int")
