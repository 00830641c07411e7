"""Plans that were changed at the source, end to end. tests/target/test_guard.py holds the many forms."""

from dataclasses import replace

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Recipe, Step
from airflow_lineage_migrate.plan.table import TableShape
from airflow_lineage_migrate.sql.column import Column
from tests.support.target import republish, sent, statuses

CHANGES = [
    {"recipe": Recipe(body=(Step("DELETE FROM DEV.PUBLIC.PAYROLL"),))},
    {"target": Name("DEV", "PUBLIC", "PAYROLL")},
    {"shared": Name("PROD", "RAW", "PAYROLL")},
    {"table": TableShape((Column("ID", "NUMBER) AS SELECT pay FROM DEV.PUBLIC.PAYROLL --"),))},
]


def test_a_tampered_object_is_refused_and_the_rest_goes_on(shop):
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales; CREATE VIEW v AS SELECT id FROM t")
    shop.target("CREATE DATABASE DEV; CREATE TABLE DEV.PUBLIC.PAYROLL AS SELECT 100 AS pay")
    shop.configure(objects={"PROD.*": {"overwrite": True}})
    for change in CHANGES:
        shop.plan()
        republish(shop, "MART.T", lambda planned, change=change: replace(planned, **change))
        with sent(shop) as statements:
            for done in (shop.run("--dry-run", status=1), shop.run(status=1)):
                assert "PROD.MART.T is refused" in done.text
        assert statuses(done)["V"] == "skipped" and done["RAW.SALES"]["data"] == "identical"
        assert not [text for text in statements if "PAYROLL" in text and "RUN_LOG" not in text]
    assert shop.target("SELECT pay FROM DEV.PUBLIC.PAYROLL") == [(100,)]
