import pytest

from tests.support.tracing import down, read, unseen

SCHEMA = {
    "db/a.sql": """CREATE TABLE s.orders (id int, note text); CREATE VIEW s.v AS SELECT note FROM s.orders;
        CREATE FUNCTION s.f() RETURNS text AS 'SELECT note FROM s.orders';"""
}
DROPS = "DROP VIEW s.v; DROP FUNCTION s.f();"


@pytest.mark.parametrize("path", ["db/b.sql", "next/002_tidy.sql", "next/20240101_tidy/up.sql", "migrations/tidy.sql"])
def test_a_migration_drops(path):
    assert down(read(SCHEMA | {path: DROPS}), "orders.note") == set()


@pytest.mark.parametrize("sql", [DROPS, "DROP SCHEMA s CASCADE"])
def test_a_script_elsewhere_does_not(sql):
    repository = read(SCHEMA | {"scripts/reset.sql": sql})
    assert down(repository, "orders.note") == {"s.v.note", "s.f"}
    assert [text.partition(",")[0] for text in unseen(repository, "orders")] == [
        "scripts/reset.sql: It is no migration"
    ]


def test_a_revert_folder_is_skipped():
    assert down(read(SCHEMA | {"revert/001.sql": DROPS}), "orders.note") == {"s.v.note", "s.f"}


def test_a_rival_definition_is_searched():
    rivals = (
        "CREATE OR REPLACE VIEW s.v AS SELECT id FROM s.orders; CREATE OR REPLACE FUNCTION s.f() RETURNS int AS '1'"
    )
    repository = read(SCHEMA | {"prod/a.sql": rivals})
    assert repository.trace("orders.note").risk == "Medium"
    assert len(unseen(repository, "orders.note")) == 2
