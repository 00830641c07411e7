"""A call may mean another function on the target than it did at the source."""


def test_a_bare_call_that_a_built_in_may_take_gets_a_warning(shop):
    shop.source("""CREATE FUNCTION zeroifnull(n NUMBER) RETURNS NUMBER AS '7';
        CREATE VIEW bare AS SELECT ZEROIFNULL(id) AS n FROM raw.sales;
        CREATE VIEW qualified AS SELECT mart.zeroifnull(id) AS n FROM raw.sales""")
    plan = shop.plan()
    assert "ZEROIFNULL() calls PROD.MART.ZEROIFNULL" in str(plan["MART.BARE"]["warnings"])
    assert plan["MART.QUALIFIED"]["warnings"] == []
