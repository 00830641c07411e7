"""An input's column turns into a stamp after a table has taken data from it."""

import pytest

from tests.support.migration import SHOP

DATA, STAMP = "DATEADD(day, id, '2020-01-01')::TIMESTAMP_NTZ", "CURRENT_TIMESTAMP()::TIMESTAMP_NTZ"
BUILD = "CREATE OR REPLACE TABLE {t} AS SELECT * FROM s{t};"
APPEND = "INSERT INTO {t} SELECT * FROM s{t} WHERE id = 1;"
MIDDLE = "CREATE OR REPLACE TABLE m{t} AS SELECT * FROM s{t};"


def staged(value, kind="TABLE", more=""):
    return f"CREATE OR REPLACE {kind} s{{t}} AS SELECT id, {value} AS u{more} FROM raw.sales;"


def refilled(value):
    return f"TRUNCATE TABLE s{{t}}; INSERT INTO s{{t}} SELECT id, {value} FROM raw.sales;"


def function(value):
    return f"CREATE OR REPLACE FUNCTION f{{t}}(id NUMBER) RETURNS TIMESTAMP_NTZ AS $${value}$$;"


COMPARED = {
    "view": staged(DATA, "VIEW") + BUILD + staged(STAMP, "VIEW"),
    "table": staged(DATA) + BUILD + staged(STAMP),
    "between_its_statements": staged(DATA, "VIEW") + BUILD + staged(STAMP, "VIEW") + APPEND,
    "to_a_uuid": staged("'S-' || id", "VIEW") + BUILD + staged("UUID_STRING()", "VIEW") + APPEND,
    "further_up": staged(DATA) + MIDDLE + "CREATE TABLE {t} AS SELECT * FROM m{t};" + staged(STAMP) + MIDDLE,
    "by_position": staged(STAMP) + refilled(DATA) + BUILD + refilled(STAMP),
    "beside_a_constant": staged(f"IFF(id = 1, {STAMP}, '2020-01-01')") + BUILD + staged(STAMP),
    "function": function(DATA) + "CREATE TABLE {t} AS SELECT id, f{t}(id) AS u FROM raw.sales;" + function(STAMP),
}
IGNORED = {
    "built_again": staged(DATA) + BUILD + staged(STAMP) + BUILD,
    "same_again": staged(STAMP) + BUILD + staged(STAMP) + APPEND,
    "another_clock": staged("SYSDATE()", "VIEW") + BUILD + staged(STAMP, "VIEW") + APPEND,
    "another_column": staged(STAMP) + BUILD + staged(STAMP, more=", price"),
    "same_function": function(STAMP) + "CREATE TABLE {t} AS SELECT id, f{t}(id) AS u FROM raw.sales;" + function(STAMP),
}


@pytest.fixture(scope="module")
def planned(module_shop):
    module_shop.source(SHOP + "".join(jobs.format(t=f"t_{name}") for name, jobs in (COMPARED | IGNORED).items()))
    return module_shop.plan("--dry-run")


@pytest.mark.parametrize("name", COMPARED | IGNORED)
def test_it_is_ignored_only_if_it_was_a_stamp_then(planned, name):
    assert planned[f"MART.T_{name}"]["ignored_columns"] == ["U"] * (name in IGNORED)


def test_the_targets_data_is_kept(shop):
    shop.source((staged(DATA, "VIEW") + BUILD).format(t="t"))
    shop.migrate()
    shop.source(staged(STAMP, "VIEW").format(t="t"))
    shop.migrate()
    assert sorted(shop.target("SELECT * FROM DEV.MART.T")) == sorted(shop.source("SELECT * FROM t"))
