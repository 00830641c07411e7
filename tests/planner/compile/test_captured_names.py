"""A table's new name may be one by which the SQL already means something else."""

import pytest

INCOMING = "CREATE TABLE raw.incoming (id INT); INSERT INTO raw.incoming VALUES (1), (50);"
UNSOLD = "NOT EXISTS (SELECT 1 FROM raw.sales orders WHERE orders.id = incoming.id)"


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT id FROM raw.incoming WHERE {UNSOLD}",
        f"SELECT id FROM raw.incoming WHERE {UNSOLD.replace('incoming', 'raw.incoming')}",
        "SELECT id FROM raw.sales orders WHERE EXISTS (SELECT 1 FROM raw.incoming WHERE id = orders.id)",
    ],
)
def test_a_name_from_the_map_captures_none_in_a_view(shop, query):
    shop.source(f"{INCOMING} CREATE VIEW v AS {query}")
    shop.configure(map={"PROD": "DEV", "PROD.RAW.INCOMING": "DEV.RAW.ORDERS"})
    shop.migrate()
    assert shop.target("SELECT * FROM dev.mart.v") == shop.source("SELECT * FROM v")


def test_the_name_that_a_table_has_today_captures_none_in_its_history(shop):
    shop.source(f"""{INCOMING} CREATE TABLE incoming AS SELECT id FROM raw.incoming WHERE {UNSOLD} OR id = 1;
        DELETE FROM incoming WHERE NOT {UNSOLD};
        ALTER TABLE raw.incoming RENAME TO raw.orders; ALTER TABLE incoming RENAME TO orders""")
    shop.migrate()
    assert shop.target("SELECT * FROM dev.mart.orders") == [(50,)]


def test_an_alias_list_does_not_shift_over_an_omitted_column(shop):
    shop.source("""CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> '*';
        CREATE TABLE raw.p (id INT, email VARCHAR WITH MASKING POLICY raw.hide, town VARCHAR, zip VARCHAR);
        CREATE VIEW v AS SELECT a FROM raw.p AS x (a, b, c) WHERE c = 'Oslo'""")
    shop.configure(objects={"PROD.RAW.P": {"on_policy": "omit_columns"}})
    assert shop.plan("--dry-run", status=1)["MART.V"]["action"] == "blocked"
