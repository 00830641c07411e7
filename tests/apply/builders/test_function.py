def test_an_overload_that_the_source_dropped_may_not_take_the_calls_of_another(shop):
    shop.source("""
        CREATE FUNCTION f(n NUMBER) RETURNS NUMBER AS '1'; CREATE FUNCTION f(n VARCHAR) RETURNS NUMBER AS '2';
        CREATE FUNCTION f(a NUMBER, b NUMBER) RETURNS NUMBER AS '3'; CREATE VIEW v AS SELECT f(7) AS n""")
    shop.migrate()
    shop.source("DROP FUNCTION f(NUMBER); DROP FUNCTION f(NUMBER, NUMBER)")
    assert "DROP FUNCTION DEV.MART.F(NUMBER);" in shop.migrate(status=1)["MART.F"]["error"]
    shop.target("DROP FUNCTION DEV.MART.F(NUMBER)")
    shop.run()
    assert shop.target("SELECT n FROM DEV.MART.V") == shop.source("SELECT n FROM v") == [(2,)]
    shop.target("CREATE FUNCTION DEV.MART.F(n NUMBER) RETURNS NUMBER AS '4'")  # Nor may one that someone added.
    assert shop.verify(status=1)["MART.F"]["error"]
    assert "DROP FUNCTION DEV.MART.F(NUMBER);" in shop.run(status=1)["MART.F"]["error"]
    shop.target("DROP FUNCTION DEV.MART.F(NUMBER)")
    shop.run()


def test_an_old_overload_may_not_take_the_calls_of_one_with_an_optional_argument(shop):
    shop.source("CREATE FUNCTION f(x NUMBER) RETURNS FLOAT AS 'x::FLOAT'; CREATE VIEW v AS SELECT f(1) AS n")
    shop.migrate()
    shop.source("DROP FUNCTION f(NUMBER); CREATE FUNCTION f(x FLOAT, rate FLOAT DEFAULT 3) RETURNS FLOAT AS 'x * rate'")
    assert "DROP FUNCTION DEV.MART.F(NUMBER);" in shop.migrate(status=1)["MART.F"]["error"]


def test_functions_that_swap_their_names_count_as_edited(make_shop):
    shop = make_shop(latency_ms=100)  # So each one's creation time lies within the other's claim.
    shop.source("""CREATE FUNCTION net(p NUMBER) RETURNS NUMBER AS 'p';
        CREATE FUNCTION gross(p NUMBER) RETURNS NUMBER AS 'p * 2';
        CREATE VIEW v AS SELECT net(id) AS n, gross(id) AS g FROM raw.sales""")
    shop.migrate()
    shop.accounts.advance(60)
    shop.target("ALTER FUNCTION DEV.MART.net(NUMBER) SET COMMENT = 'no edit'")
    assert shop.run()["MART.NET"]["status"] == "unchanged"
    shop.target("""USE SCHEMA DEV.MART; ALTER FUNCTION net(NUMBER) RENAME TO spare;
        ALTER FUNCTION gross(NUMBER) RENAME TO net; ALTER FUNCTION spare(NUMBER) RENAME TO gross""")
    shop.verify(status=1)
    assert "DEV.MART.NET was given another definition" in shop.run().text
    shop.assert_same("MART.V")
