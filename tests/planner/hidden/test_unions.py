"""A union in a CTE is a union like any other."""

import pytest

from tests.support.migration import SHOP

PEOPLE = "CREATE TABLE raw.people (id INT, email VARCHAR, town VARCHAR); INSERT INTO raw.people VALUES (1, 'a', 'b');"
BY_NAME = "WITH u AS (SELECT {} FROM raw.buyers UNION ALL BY NAME SELECT * FROM raw.people) SELECT * FROM u"
SHARED_IN_PART = {
    "extra": BY_NAME.format("id, town"),
    "reordered": BY_NAME.format("id, town, NULL::VARCHAR AS email"),
}
WITH_A_ROW = "WITH p AS (SELECT * FROM raw.people UNION ALL SELECT 3, 'ann@b.example', 'Rome') "
BLOCKED = {
    "hashed": WITH_A_ROW + "SELECT id, MD5(email) AS k FROM p",
    "counted": WITH_A_ROW + "SELECT COUNT(DISTINCT email) AS n FROM p",
    "ranked": WITH_A_ROW + "SELECT id FROM p QUALIFY ROW_NUMBER() OVER (PARTITION BY email ORDER BY id) = 1",
    "left_out": WITH_A_ROW + "SELECT * EXCLUDE email FROM p",
}
DISTINCT = "WITH u AS (SELECT town, email FROM raw.people UNION SELECT town, town FROM raw.buyers) SELECT town FROM u"


@pytest.fixture(scope="module")
def planned(module_shop):
    jobs = SHARED_IN_PART | BLOCKED | {"deduplicated": DISTINCT}
    module_shop.source(SHOP + PEOPLE + "".join(f"CREATE TABLE {name} AS {query};" for name, query in jobs.items()))
    module_shop.configure(objects={"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}})
    return module_shop.plan("--dry-run", status=1)


@pytest.mark.parametrize("name", SHARED_IN_PART)
def test_columns_are_matched_by_name(planned, name):
    assert (
        "Not shared and not compared, because of PROD.RAW.PEOPLE.EMAIL: EMAIL." in planned[f"MART.{name}"]["warnings"]
    )


@pytest.mark.parametrize("name", BLOCKED)
def test_a_row_that_is_united_with_hidden_ones_blocks_whatever_is_made_of_it(planned, name):
    assert "writes a constant" in planned[f"MART.{name}"]["reason"]


def test_a_hidden_column_decides_which_rows_are_duplicates(planned):
    assert "Its rows depend on PROD.RAW.PEOPLE.EMAIL" in str(planned["MART.DEDUPLICATED"]["warnings"])
