COUNT = "SELECT COUNT(*) FROM sh.public.people"


def test_a_consumer_only_reads_what_is_granted(sql, consumer):
    sql("CREATE TABLE secret (a INT); INSERT INTO people (id) VALUES (4)")
    assert consumer("SELECT table_name, row_count FROM sh.information_schema.tables") == ["PEOPLE|4"]
    for statement, message in {
        "SELECT * FROM sh.public.secret": "does not exist",
        "DELETE FROM sh.public.people": "not allowed",
        "CREATE TABLE sh.public.t (a INT)": "not allowed",
        "CREATE TABLE t CLONE sh.public.people": "Cannot clone",
        f"{COUNT} AT(OFFSET => -1)": "Time travel is not allowed",
        "SELECT GET_DDL('TABLE', 'sh.public.people')": "not supported on shared",
        "CREATE DATABASE again FROM SHARE sandbox.imcust.s": "more than once",
    }.items():
        consumer.refuses(statement, message)


def test_what_a_share_may_hold(sql, consumer):
    sql.refuses("CREATE VIEW v AS SELECT id FROM people; GRANT SELECT ON VIEW v TO SHARE s", "Non-secure")
    sql("ALTER VIEW v SET SECURE; GRANT SELECT ON VIEW v TO SHARE s; REVOKE SELECT ON TABLE people FROM SHARE s")
    assert consumer("SELECT COUNT(*) FROM sh.public.v") == ["3"]
    assert sql.column("SHOW GRANTS TO SHARE s", "name") == ["D", "D.PUBLIC", "D.PUBLIC.V"]
    sql.refuses("CREATE DATABASE e; GRANT USAGE ON DATABASE e TO SHARE s", "does not belong")


def test_replacing_a_table_drops_its_grant(sql, consumer):
    sql("CREATE OR REPLACE TABLE people COPY GRANTS AS SELECT 1 AS id")
    assert consumer(COUNT) == ["1"]
    sql("CREATE OR REPLACE TABLE people AS SELECT 1 AS id")
    consumer.refuses(COUNT, "does not exist")


def test_a_removed_account_must_import_again(sql, consumer):
    sql("ALTER SHARE s REMOVE ACCOUNTS = sandbox.imsdlc; ALTER SHARE s ADD ACCOUNTS = sandbox.imsdlc")
    consumer.refuses(COUNT, "no longer available")
    assert consumer(f"CREATE OR REPLACE DATABASE sh FROM SHARE sandbox.imcust.s; {COUNT}") == ["3"]
    assert consumer.column("SHOW SHARES", "database_name") == ["SH"]
