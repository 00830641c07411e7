import pytest

from airflow_lineage_migrate.errors import UsageError
from tests.support.tracing import down, hard, labels, read, unseen, up

ORDERS = "CREATE TABLE orders (id int PRIMARY KEY, cust int, total numeric, note text);"


def test_a_view_follows_renames_and_the_old_names_are_gone():
    repository = read(
        {
            "V1__start.sql": ORDERS,
            "V2__view.sql": "CREATE VIEW buyers AS SELECT cust FROM orders;",
            "V9__column.sql": "ALTER TABLE orders RENAME COLUMN cust TO customer_id;",
            "V10__table.sql": "ALTER TABLE orders RENAME TO sales; CREATE VIEW late AS SELECT customer_id FROM sales",
        },
        "postgres",
    )
    assert hard(repository, "sales.customer_id") == {"buyers.cust", "late.customer_id"}
    with pytest.raises(UsageError, match="renamed to customer_id"):
        repository.trace("sales.cust")
    with pytest.raises(UsageError, match="renamed to sales"):
        repository.trace("orders")


def test_a_name_that_is_used_again_is_a_new_column():
    sql = """CREATE VIEW old_reader AS SELECT note FROM orders;
        ALTER TABLE orders RENAME note TO remark; ALTER TABLE orders ADD note text;
        CREATE VIEW new_reader AS SELECT note FROM orders;"""
    repository = read({"a.sql": ORDERS + sql}, "postgres")
    assert down(repository, "orders.remark") == {"old_reader.note"}
    assert down(repository, "orders.note") == {"new_reader.note"}


def test_a_star_means_the_columns_of_its_day():
    sql = "CREATE VIEW everything AS SELECT * FROM orders; ALTER TABLE orders ADD COLUMN extra int, ADD more int;"
    repository = read({"a.sql": ORDERS + sql}, "postgres")
    assert down(repository, "orders.total") == {"everything.total"}
    assert down(repository, "orders.more") == set()


def test_cascade_takes_views_triggers_and_keys():
    repository = read(
        {
            "1.sql": ORDERS
            + """CREATE TABLE lines (order_id int REFERENCES orders);
            CREATE VIEW a AS SELECT id, note FROM orders; CREATE VIEW b AS SELECT id FROM a;
            CREATE VIEW kept AS SELECT id FROM orders;
            CREATE TRIGGER t AFTER UPDATE OF note ON orders FOR EACH ROW EXECUTE FUNCTION f();""",
            "2.sql": "ALTER TABLE orders DROP COLUMN note CASCADE; DROP TABLE lines;",
        },
        "postgres",
    )
    assert down(repository, "orders") == {"kept"}
    with pytest.raises(UsageError, match="dropped"):
        repository.trace("orders.note")


def test_a_replaced_view_has_only_its_last_definition_and_keeps_its_readers():
    repository = read(
        {
            "1.sql": ORDERS + "CREATE VIEW v AS SELECT note AS x FROM orders; CREATE VIEW w AS SELECT x FROM v;",
            "2.sql": "CREATE OR REPLACE VIEW v AS SELECT total AS x FROM orders;",
        }
    )
    assert down(repository, "orders.note") == set()
    assert down(repository, "orders.total") == {"v.x", "w.x"}


@pytest.mark.parametrize(
    "files",
    [
        {"2_v.up.sql": "CREATE VIEW v AS SELECT id FROM orders;", "2_v.z.down.sql": "DROP VIEW v;"},
        {"2.sql": "-- +goose Up\nCREATE VIEW v AS SELECT id FROM orders;\n-- +goose Down\nDROP VIEW v;"},
        {"R__v.sql": "CREATE VIEW v AS SELECT id FROM orders;", "V3__tidy.sql": "DROP VIEW IF EXISTS v;"},
        {"0_views.sql": "CREATE VIEW v AS SELECT id FROM orders JOIN other ON true;"},
        {"2.sql": "DO $$ BEGIN IF NOT EXISTS (SELECT 1) THEN CREATE VIEW v AS SELECT id FROM orders; END IF; END $$"},
    ],
    ids=["down file", "down section", "repeatable", "view before table", "conditional"],
)
def test_migration_conventions(files):
    assert down(read({"1.sql": ORDERS, **files}, "postgres"), "orders.id") == {"v.id"}


def test_the_same_name_in_two_schemas():
    repository = read(
        {
            "a.sql": """CREATE TABLE raw.orders (id int); CREATE TABLE mart.orders (id int);
            CREATE VIEW r AS SELECT id FROM raw.orders; USE SCHEMA mart; CREATE VIEW m AS SELECT id FROM orders;"""
        }
    )
    assert down(repository, "raw.orders.id") == {"r.id"}
    assert down(repository, "MART.ORDERS.ID") == {"mart.m.id"}
    with pytest.raises(UsageError, match=r"ambiguous.*mart\.orders.*raw\.orders"):
        repository.trace("orders")


def test_a_view_may_share_its_name_with_its_source():
    repository = read({"a.sql": "CREATE VIEW orders AS SELECT id FROM raw.orders;"})
    assert down(repository, "raw.orders.id") == {"orders.id"}


def test_data_passes_through_work_tables():
    repository = read(
        {
            "a.sql": ORDERS + "CREATE TABLE report (amount int, remark text);",
            "job.sql": """CREATE TEMP TABLE a AS SELECT total, note FROM orders; CREATE TABLE b AS SELECT * FROM a;
            INSERT INTO report SELECT * FROM b; DROP TABLE b;""",
        }
    )
    assert hard(repository, "orders.total") == {"job.sql", "report.amount"}
    assert up(repository, "report.remark") == {"job.sql", "orders.note"}


def test_a_job_that_filled_a_dropped_table_is_history():
    repository = read(
        {
            "1.sql": ORDERS + "CREATE TABLE old (t int); INSERT INTO old SELECT total FROM orders;",
            "2.sql": "DROP TABLE old; INSERT INTO orders (id, total) VALUES (1, 2);",
        }
    )
    assert repository.trace("orders.total").risk == "Low"


def test_generated_columns_keys_and_indexes():
    repository = read(
        {
            "a.sql": """CREATE TABLE items (id int, price numeric CHECK (price > 0), n int, key text,
              amount numeric GENERATED ALWAYS AS (price * n) STORED, CONSTRAINT pk PRIMARY KEY (id));
            CREATE INDEX by_price ON items (price); CREATE VIEW sums AS SELECT sum(amount) AS s FROM items;
            CREATE TABLE notes (item int, other int);
            ALTER TABLE ONLY notes ADD CONSTRAINT notes_item FOREIGN KEY (item) REFERENCES items (id);
            ALTER TABLE notes ADD FOREIGN KEY (other) REFERENCES items;
            ALTER TABLE notes DROP CONSTRAINT notes_other_fkey;"""
        },
        "postgres",
    )
    assert hard(repository, "items.price") == {"items.amount", "sums.s"}
    assert repository.trace("items.amount").definition == "Computed from items.price, items.n as price * n."
    assert repository.trace("items.key").definition == "Physical."
    assert repository.trace("items.price").changes["drop"][-1].endswith("check, index by_price.")
    assert hard(repository, "items.id") == {"notes_item on notes.item"}


def test_postgres_views_fall_whole_and_snowflake_views_are_only_interrupted():
    files = {"a.sql": ORDERS + "CREATE VIEW a AS SELECT id, note FROM orders; CREATE VIEW b AS SELECT id FROM a;"}
    assert {item.name for item in read(files, "postgres").trace("orders.note").downstream} == {"a", "b"}
    trace = read(files, "snowflake").trace("orders.note")
    assert (labels(trace.downstream), labels(trace.interrupted)) == ({"a.note"}, {"b"})


def test_snowflake_objects():
    repository = read(
        {
            "a.sql": """
            USE DATABASE prod; USE SCHEMA raw;
            create or replace transient TABLE events cluster by (day) (id NUMBER(38,0), day DATE, payload VARIANT,
              kind VARCHAR AS (payload:kind::varchar)) COMMENT = 'as it came';
            CREATE PIPE ingest AUTO_INGEST = TRUE AS COPY INTO events (id, payload) FROM @landing/events/;
            CREATE STREAM fresh ON TABLE events APPEND_ONLY = TRUE;
            CREATE OR REPLACE SECURE VIEW mart.tags (tag COMMENT 'x') COPY GRANTS AS
              SELECT f.value::string FROM raw.events e, LATERAL FLATTEN(input => e.payload:tags) f;
            CREATE DYNAMIC TABLE mart.days TARGET_LAG = '1 hour' WAREHOUSE = w AS SELECT day FROM raw.events;
            CREATE TABLE backup CLONE events;
            """
        }
    )
    assert hard(repository, "events.day") == {"prod.raw.fresh.day", "prod.mart.days.day", "prod.raw.backup.day"}
    assert up(repository, "mart.tags.tag") == {"prod.raw.events.payload", "prod.raw.ingest", "@landing/events"}
    assert unseen(repository, "events") == []


def test_a_star_over_an_unknown_table_hands_each_name_on():
    repository = read(
        {
            "a.sql": """CREATE VIEW a AS SELECT * EXCLUDE (ssn) FROM people; CREATE VIEW b AS SELECT * FROM a;
            CREATE VIEW names AS SELECT name FROM b; CREATE VIEW ages AS SELECT age FROM b;
            CREATE VIEW secret AS SELECT ssn FROM people;"""
        }
    )
    assert down(repository, "people.name") == {"a.name", "b.name", "names.name"}
    assert down(repository, "people.ssn") == {"secret.ssn", "a"}
    assert up(repository, "ages.age") == {"b.age", "a.age", "people.age"}


def test_a_chain_of_views_needs_no_recursion():
    views = "".join(f"CREATE VIEW v{n} AS SELECT id FROM v{n - 1};" for n in range(1200, 0, -1))
    assert len(down(read({"a.sql": views}), "v0.id")) == 1200


def test_a_dump_larger_than_any_query_is_still_a_source():
    rows = "INSERT INTO orders (id, note) VALUES " + f"(1, '{'x' * 1000}'), " * 2500 + "(2, '')"
    repository = read({"1.sql": ORDERS, "rows.sql": rows})
    assert (up(repository, "orders.note"), unseen(repository, "orders.note")) == ({"rows.sql"}, [])


@pytest.mark.parametrize(("dialect", "read_table"), [("snowflake", "a"), ("postgres", "old")])
def test_a_view_after_another_table_took_the_name(dialect, read_table):
    script = """
        CREATE TABLE a (x int); CREATE TABLE b (x int); CREATE VIEW v AS SELECT x FROM a;
        ALTER TABLE a RENAME TO old; ALTER TABLE b RENAME TO a;
        """
    assert up(read({"a.sql": script}, dialect), "v.x") == {f"{read_table}.x"}


def test_a_snowflake_view_reads_whichever_column_has_taken_the_name():
    sql = """CREATE VIEW v AS SELECT note FROM orders; ALTER TABLE orders ADD COLUMN wider text;
        ALTER TABLE orders DROP COLUMN note; ALTER TABLE orders RENAME COLUMN wider TO note;"""
    assert hard(read({"a.sql": ORDERS + sql}, "snowflake"), "orders.note") == {"v.note"}
