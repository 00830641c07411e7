"""Rules are written for a cloned schema or database, whose marts were built in the original."""

import pytest

BUILD = """
CREATE DATABASE build; CREATE SCHEMA build.raw; CREATE SCHEMA build.mart; USE SCHEMA build.raw;
CREATE TABLE people (id NUMBER, email VARCHAR); INSERT INTO people VALUES (1, 'SECRET');
CREATE TABLE orders LIKE people; INSERT INTO orders VALUES (5, 'SECRET');
CREATE TABLE pay LIKE people; INSERT INTO pay VALUES (1, 'SECRET');
CREATE TABLE cards LIKE people; INSERT INTO cards VALUES (1, 'SECRET');
CREATE TABLE {0}.of_people AS SELECT email FROM people; CREATE TABLE {0}.of_orders AS SELECT id FROM orders;
CREATE TABLE {0}.of_pay AS SELECT id FROM pay; CREATE TABLE {0}.of_cards AS SELECT email FROM cards;
CREATE TABLE {0}.ids AS SELECT id FROM people; CREATE TABLE {0}.refilled AS SELECT email FROM people;
"""
LATER = """;
CREATE MASKING POLICY prod.raw.hide AS (v VARCHAR) RETURNS VARCHAR -> '***';
ALTER TABLE live.raw.cards MODIFY COLUMN email SET MASKING POLICY prod.raw.hide;
INSERT OVERWRITE INTO live.{0}.refilled VALUES ('open')
"""
SCHEMA = "CREATE SCHEMA live.{0} CLONE build.{0}"
WAYS = {
    "database": "CREATE DATABASE live CLONE build",
    "dropped": "CREATE DATABASE live CLONE build; DROP DATABASE build",
    "twice": "CREATE DATABASE b CLONE build; CREATE DATABASE c CLONE b; ALTER DATABASE c RENAME TO live",
    "schemas": f"CREATE DATABASE live; {SCHEMA.format('raw')}; {SCHEMA.format('mart')}",
    "schema": "ALTER SCHEMA build.raw RENAME TO build.x; CREATE DATABASE live; CREATE SCHEMA live.raw CLONE build.x",
}
RULES = {
    "LIVE.*.*": {"action": "copy"},
    "LIVE.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}},
    "LIVE.RAW.ORDERS": {"where": "id < 2"},
    "LIVE.RAW.CARDS": {"on_policy": "accept_masked"},
}
MARTS = ("OF_PEOPLE", "OF_ORDERS", "OF_PAY", "OF_CARDS")


def blocked(plan):
    return {name.name for name, each in plan.objects.items() if each["action"] == "blocked"}


@pytest.mark.parametrize("way", WAYS)
def test_the_rules_reach_the_marts_that_were_cloned_along(shop, way):
    marts = "raw" if way == "schema" else "mart"
    shop.source(BUILD.format(marts) + WAYS[way] + LATER.format(marts))
    select = ["LIVE.MART.*"] if way == "twice" else ["LIVE.*.*"]
    shop.configure(map={"LIVE": "DEV"}, select=select, exclude=["LIVE.RAW.PAY"], objects=RULES)
    assert blocked(shop.plan("--dry-run", status=1)) == {*MARTS}


def test_they_outlive_the_history(shop):
    shop.source(BUILD.format("mart") + WAYS["dropped"] + LATER.format("mart"))
    shop.configure(map={"LIVE": "DEV"}, select=["LIVE.*.*"], exclude=["LIVE.RAW.PAY"], objects=RULES)
    shop.plan(status=1)
    shop.accounts.advance(400 * 86_400)
    shop.accounts.expire_sessions(renewable=False)
    assert blocked(shop.plan("--dry-run", status=1)) == {*MARTS}


def test_they_say_nothing_of_the_original(shop):
    shop.source(BUILD.format("mart") + WAYS["database"])
    objects = {"*.*.*": {"action": "copy"}}
    names = {"LIVE": "DEV", "BUILD": "DEV2"}
    shop.configure(map=names, select=["*.MART.*"], exclude=["LIVE.RAW.*"], objects=objects)
    plan = shop.plan("--dry-run", status=1)
    assert {(name.database, each["action"]) for name, each in plan.objects.items()} == {
        ("BUILD", "copy"),
        ("LIVE", "blocked"),
    }
