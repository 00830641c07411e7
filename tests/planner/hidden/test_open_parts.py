"""A mask or filter takes no more than it must from the comparison and from the plan."""

import pytest

ARRIVALS = """CREATE TABLE raw.people (id NUMBER, name VARCHAR, plan VARCHAR);
    CREATE STREAM raw.arrivals ON TABLE raw.people APPEND_ONLY = TRUE;
    INSERT INTO raw.people VALUES (1, ' ann ', 'G');"""
HASHED = {"PROD.RAW.PEOPLE": {"mask": {"NAME": "hash"}}, "PROD.MART.T": {"on_stream": "replay_as_inserts"}}
TOWN_HASHED = {"PROD.RAW.BUYERS": {"mask": {"TOWN": "hash"}}}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, TRIM(name) AS name, IFF(plan = 'G', 'Gold', 'Basic') FROM raw.arrivals",
        "SELECT * EXCLUDE (METADATA$ACTION, METADATA$ISUPDATE, METADATA$ROW_ID) FROM raw.arrivals",
        "SELECT $1, $2, $3 FROM raw.arrivals",
    ],
)
def test_a_streams_open_columns_stay_open(shop, query):
    shop.source(f"{ARRIVALS} CREATE TABLE t (id NUMBER, name VARCHAR, plan VARCHAR); INSERT INTO t {query}")
    shop.configure(objects=HASHED)
    assert "Something hidden feeds NAME. Its other columns equal" in str(shop.migrate()["MART.T"]["warnings"])


@pytest.mark.parametrize("count", ["COUNT_IF(state = 'sent')", "APPROX_COUNT_DISTINCT(state)"])
def test_a_procedure_may_log_any_count_of_filtered_rows(shop, count):
    shop.source(f"""CREATE TABLE t (n NUMBER); EXECUTE IMMEDIATE $$ DECLARE n NUMBER; BEGIN
        SELECT {count} + 40 INTO :n FROM raw.sales; INSERT INTO t VALUES (:n); END $$""")
    shop.configure(objects={"PROD.RAW.SALES": {"where": "id < 3"}})
    assert shop.plan("--dry-run")["MART.T"]["action"] == "copy"


@pytest.mark.parametrize(("column", "warns"), [("town", False), ("note", True)])
def test_a_merge_may_compare_a_hashed_column_with_its_own_copy(shop, column, warns):
    shop.source(f"""CREATE TABLE t (id NUMBER, town VARCHAR, note VARCHAR);
        MERGE INTO t USING raw.buyers b ON t.id = b.id
        WHEN MATCHED AND t.{column} != b.town THEN UPDATE SET town = b.town
        WHEN NOT MATCHED THEN INSERT VALUES (b.id, b.town, NULL)""")
    shop.configure(objects=TOWN_HASHED)
    assert ("Hash both" in str(shop.plan("--dry-run")["MART.T"]["warnings"])) == warns


def test_an_exact_fact_below_a_masked_dimension_is_told_to_replay(shop):
    shop.source("""CREATE TABLE dim (sk NUMBER AUTOINCREMENT, id NUMBER, town VARCHAR);
        INSERT INTO dim (id, town) SELECT id, town FROM raw.buyers;
        CREATE TABLE fact AS SELECT s.id, d.sk FROM raw.sales s JOIN dim d ON d.id = s.buyer_id""")
    shop.configure(rows="exact", objects=TOWN_HASHED)
    assert "Set rows: replay for PROD.MART.FACT" in shop.plan("--dry-run", status=1)["MART.FACT"]["reason"]
    shop.configure(objects=TOWN_HASHED | {"PROD.MART.FACT": {"rows": "replay"}})
    assert shop.migrate()["MART.FACT"]["data"] == "identical"


@pytest.mark.parametrize(
    ("bound", "status"),
    [("'987-65-4321'", 1), ("'4111111111111111'", 1), ("'2026-03-01 10:00:00'", 0), ("'20260301'", 0), ("'1.50'", 0)],
)
def test_only_a_number_or_a_time_may_bound_a_masked_column(shop, bound, status):
    shop.source(f"CREATE TABLE t AS SELECT id FROM raw.buyers WHERE town > {bound}")
    shop.configure(objects=TOWN_HASHED)
    assert (shop.plan("--dry-run", status=status)["MART.T"]["action"] == "blocked") == bool(status)


@pytest.mark.parametrize(("mask", "warns"), [("COALESCE(state, price::VARCHAR)", True), ("LEFT(state, 1)", False)])
def test_a_mask_that_reads_another_hidden_column_gets_a_warning(shop, mask, warns):
    shop.configure(
        select=["PROD.RAW.SALES"], objects={"PROD.RAW.SALES": {"mask": {"PRICE": "erase", "STATE": {"sql": mask}}}}
    )
    assert ("reads the hidden PRICE in the clear" in shop.plan("--dry-run").err) == warns
