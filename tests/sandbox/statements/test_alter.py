def test_columns(sql):
    sql("""ALTER TABLE people ADD COLUMN team VARCHAR(1) DEFAULT 'a', more INT;
        ALTER TABLE people DROP COLUMN pay, more;
        ALTER TABLE people RENAME COLUMN name TO who; ALTER TABLE people ALTER team SET DATA TYPE VARCHAR(9)""")
    assert sql("SELECT * FROM people WHERE who = 'Bo'") == ["2|Bo|a"]
    sql.refuses("ALTER TABLE people ALTER team SET DATA TYPE NUMBER", "cannot change column")
    sql.refuses("ALTER TABLE people ADD COLUMN fine INT, who INT", "duplicate column")
    assert sql.column("DESCRIBE TABLE people", "type") == ["NUMBER(38,0)", "VARCHAR(5)", "VARCHAR(9)"]


def test_rename_swap_and_undrop(sql):
    sql("CREATE TABLE one AS SELECT 1 AS id; CREATE SCHEMA other; ALTER TABLE public.one RENAME TO moved")
    assert sql("ALTER TABLE other.moved SWAP WITH public.people; SELECT COUNT(*) FROM public.people") == ["1"]
    sql.refuses("DROP TABLE moved; SELECT * FROM moved", "does not exist")
    assert sql("UNDROP TABLE moved; SELECT COUNT(*) FROM moved") == ["3"]
    sql.refuses("DROP VIEW moved", "not specified type 'VIEW'")


def test_clones(sql):
    sql("CREATE VIEW v AS SELECT id FROM people; CREATE SCHEMA twin CLONE public; DELETE FROM public.people")
    assert sql("SELECT COUNT(*) FROM twin.v") == ["3"]
    assert sql("ALTER SCHEMA twin SWAP WITH public; SELECT COUNT(*) FROM public.people") == ["3"]
    sql.refuses("CREATE TRANSIENT TABLE t (a INT); CREATE TABLE u CLONE t", "Transient object cannot be cloned")


def test_a_cloned_stream_follows_the_cloned_table_from_then_on(sql):
    sql("CREATE TABLE t (a INT); CREATE STREAM s ON TABLE t; INSERT INTO t VALUES (1); CREATE SCHEMA twin CLONE public")
    sql("INSERT INTO twin.t VALUES (2); INSERT INTO public.t VALUES (3)")
    assert sql("SELECT a FROM twin.s") == ["2"]
    assert sql("SELECT a FROM public.s ORDER BY a") == ["1", "3"]


def test_a_failed_replace_keeps_the_old_table(sql):
    sql.refuses("CREATE OR REPLACE TABLE people AS SELECT name::INT AS n FROM people", "not recognized")
    sql.refuses("CREATE OR REPLACE TABLE people AS SELECT id + 1 FROM people", "Missing column specification")
    assert sql("CREATE TABLE IF NOT EXISTS people (a INT); SELECT COUNT(name) FROM people") == ["3"]


def test_what_is_not_known_is_refused(reader):
    for statement in ("CREATE HYBRID TABLE t (a INT)", "CREATE TABLE t (a INT) COLOUR = 1", "SHOW LOCKS"):
        reader.refuses(statement, "does not support")
    for statement in ("VACUUM", "ALTER TABLE people FROB", "DROP TABLE people PLEASE", "CREATE TABLE t (start INT)"):
        reader.refuses(statement, "syntax error")


def test_a_column_in_use_stays(sql):
    sql("CREATE TABLE t (a INT, b INT, c INT, d INT GENERATED ALWAYS AS (b + 1) VIRTUAL) CLUSTER BY (c, ABS(a))")
    sql.refuses("ALTER TABLE t DROP COLUMN a", "belongs to a clustering key")
    sql.refuses("ALTER TABLE t RENAME COLUMN a TO z", "belongs to a clustering key")
    sql.refuses("ALTER TABLE t DROP COLUMN b", "virtual column D depends on it")
    sql("ALTER TABLE t DROP CLUSTERING KEY; ALTER TABLE t DROP COLUMN d; ALTER TABLE t DROP COLUMN a, b")
    assert sql.column("DESCRIBE TABLE t", "name") == ["C"]


def test_check_constraints(sql):
    sql("CREATE TABLE t (a INT CHECK (a > 0), b INT, c INT, CONSTRAINT ordered CHECK (b < c))")
    sql("INSERT INTO t VALUES (1, NULL, 2)")
    sql.refuses("INSERT INTO t VALUES (1, 1, 2), (0, 1, 2)", "requires that a > 0")
    sql.refuses("UPDATE t SET b = 2", "CHECK constraint ORDERED")
    sql.refuses("ALTER TABLE t ADD CHECK (c > 5)", "not supported with ENABLE VALIDATE")
    assert "check (a > 0),\n\tconstraint ORDERED check (b < c)" in sql("SELECT GET_DDL('TABLE', 't')")[0]
    sql.refuses("ALTER TABLE t DROP COLUMN b", "uses it with another column")
    sql("ALTER TABLE t DROP COLUMN a; ALTER TABLE t DROP COLUMN b CASCADE; INSERT INTO t VALUES (0)")
    sql("ALTER TABLE t ADD CHECK (c > 5) ENABLE NOVALIDATE")
    assert sql("SELECT c FROM t ORDER BY c") == ["0", "2"]


def test_what_streams_stages_and_materialized_views_refuse(sql):
    sql("CREATE TAG unit; CREATE MATERIALIZED VIEW ids AS SELECT id FROM people; ALTER VIEW ids SET TAG unit = 'a'")
    sql.refuses("ALTER MATERIALIZED VIEW ids SET TAG unit = 'b'", "syntax error")
    assert sql("SELECT level FROM TABLE(INFORMATION_SCHEMA.TAG_REFERENCES('ids', 'TABLE'))") == ["TABLE"]
    sql.refuses("CREATE STAGE google URL = 'gcs://bucket/'", "forbidden for GCS stages")
    sql("CREATE STREAM feed ON TABLE people; GRANT SELECT ON STREAM feed TO ROLE PUBLIC")
    sql("CREATE OR REPLACE STREAM feed COPY GRANTS ON TABLE people")
    assert sql.column("SHOW GRANTS ON STREAM feed", "privilege") == ["OWNERSHIP"]


def test_create_or_alter_keeps_the_rows(sql):
    sql("CREATE OR ALTER TABLE people (id NUMBER, name VARCHAR(9), team VARCHAR DEFAULT 'a')")
    assert sql("SELECT * FROM people WHERE id = 1") == ["1|Ada|a"]
    sql.refuses("CREATE OR ALTER TABLE people (name VARCHAR(9), id NUMBER)", "reorder")
    assert sql("CREATE OR ALTER TABLE new (a INT); SELECT COUNT(team) FROM people, new") == ["0"]


def test_create_or_alter_keeps_a_views_creation_time(sql):
    created = "SELECT created FROM INFORMATION_SCHEMA.TABLES WHERE table_name = 'V'"
    sql("CREATE VIEW v AS SELECT 1 AS n")
    before = sql(created)
    sql("CREATE OR ALTER VIEW v AS SELECT 2 AS n")
    assert (sql(created), sql("SELECT n FROM v")) == (before, ["2"])
