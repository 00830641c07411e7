"""Values that are not hidden where they are shared, though the file or a policy is about them."""

import pytest

PEOPLE = "CREATE TABLE raw.people (id INT, email VARCHAR); INSERT INTO raw.people VALUES (7, 'a@b.example');"


@pytest.mark.parametrize("kind", ["VIEW", "TABLE"])
def test_the_origin_of_a_column_whose_policy_awaits_a_decision_gets_its_warning(shop, kind):
    shop.source(f"""{PEOPLE} CREATE {kind} contacts AS SELECT id, email AS address FROM raw.people;
        CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> '*';
        ALTER {kind} contacts MODIFY COLUMN address SET MASKING POLICY raw.hide""")
    warnings = shop.plan(status=1)["RAW.PEOPLE"]["warnings"]
    assert "EMAIL leaves in the clear, and feeds the hidden PROD.MART.CONTACTS.ADDRESS. Hide both." in warnings


def test_a_column_that_a_loader_adds_under_a_patterns_mask_is_not_shared(shop):
    shop.source(PEOPLE)
    shop.configure(select=["PROD.RAW.*"], objects={"PROD.RAW.*": {"mask": {"EMAIL": "hash"}}})
    shop.migrate()
    shop.source("ALTER TABLE raw.buyers ADD email VARCHAR; UPDATE raw.buyers SET email = 'a@b.example'")
    columns = "LINEAGE_MIGRATE_SHOP__PROD.information_schema.columns"
    assert shop.target(f"SELECT COUNT(*) FROM {columns} WHERE column_name = 'EMAIL'") == [(1,)]
