from tests.support.target import databases, statuses

CHAIN = """
    CREATE TABLE a AS SELECT id FROM raw.sales;
    CREATE TABLE b AS SELECT id FROM a;
    CREATE VIEW c AS SELECT id FROM raw.buyers;
"""


def test_a_selection_that_cannot_be_built_changes_nothing(shop):
    shop.source(CHAIN)
    shop.plan()
    before = databases(shop)
    assert "Did you mean PROD.MART." in shop.run("--only", "PROD.MRAT.A", status=2).err
    assert "needs PROD.MART.A, which this migration never built" in shop.run("--only", "PROD.MART.B", status=2).err
    shop.configure(objects={"PROD.MART.B": {"warehouse": "HUGE"}})
    assert "warehouse HUGE" in shop.run(status=2).err
    shop.configure(objects={}, budget={"statements": 4})
    assert "5 statements" in shop.run(status=2).err
    assert databases(shop) == before
    assert statuses(shop.run("--only", "prod.mart.b", "--upstream")) == dict.fromkeys(("SALES", "A", "B"), "built")
    shop.run()
    shop.configure(budget={"statements": 0, "gigabytes": 0})
    shop.run()


def test_a_dry_run_lists_what_would_happen_and_leaves_no_trace(shop):
    shop.source(CHAIN)
    shop.target("CREATE DATABASE DEV; CREATE SCHEMA DEV.MART; CREATE TABLE DEV.MART.A (id NUMBER)")
    shop.plan()
    before = databases(shop), shop.target("SHOW SCHEMAS IN DATABASE DEV")

    def would(status):
        return {name.name: item["would"] for name, item in shop.run("--dry-run", status=status).objects.items()}

    assert would(1) == {"SALES": "create", "BUYERS": "create", "A": "fail", "B": "skip", "C": "create"}
    shop.configure(objects={"PROD.MART.*": {"overwrite": True}})
    assert "overwrite  DEV.MART.A" in shop.command("run", "--dry-run").out
    assert (databases(shop), shop.target("SHOW SCHEMAS IN DATABASE DEV")) == before
    shop.run()
    shop.source("DELETE FROM raw.sales WHERE id = 1")
    assert would(0) == {"SALES": "reload", "BUYERS": "keep", "A": "reload", "B": "reload", "C": "keep"}
