import pytest

DIMENSION = """CREATE TABLE towns (town_key NUMBER AUTOINCREMENT PRIMARY KEY, town VARCHAR);
INSERT INTO towns (town) SELECT DISTINCT town FROM raw.buyers;"""
REFERRERS = {
    "a foreign key": "CREATE TABLE visits (place NUMBER REFERENCES towns (town_key))",
    "its name": "CREATE TABLE visits (town_key NUMBER)",
    "its lineage": "CREATE TABLE visits AS SELECT town_key AS place FROM towns",
    "joined in": """CREATE TABLE visits (place NUMBER);
        CREATE VIEW v AS SELECT t.town FROM visits x JOIN towns t ON t.town_key = x.place""",
}


@pytest.mark.parametrize("evidence", REFERRERS)
def test_new_keys_under_a_copied_table_are_refused(shop, evidence):
    shop.source(DIMENSION + REFERRERS[evidence])
    shop.configure(objects={"PROD.MART.VISITS": {"action": "copy"}})
    assert evidence in shop.plan(status=1)["MART.TOWNS"]["reason"]
    shop.configure(objects={"PROD.MART.*": {"action": "copy"}})
    assert shop.migrate()["MART.TOWNS"]["ignored_columns"] == []


def test_new_keys_under_a_replayed_table_are_fine(shop):
    shop.source(DIMENSION + "CREATE TABLE facts AS SELECT b.id, town_key FROM raw.buyers b JOIN towns USING (town)")
    assert shop.migrate()["MART.FACTS"]["ignored_columns"] == ["TOWN_KEY"]
