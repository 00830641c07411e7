import pytest

from airflow_lineage_migrate.sql.tokens import without_constants


def test_statements_that_differ_in_constants_and_comments_have_one_form():
    monday = "SELECT a, 1 AS n /* it's run 1 */ FROM t WHERE day = '2026-01-05' AND s = $$a$$ -- 'x"
    tuesday = "SELECT a, 22 AS n /* run 2 */ FROM t WHERE day = 'it''s \\' late' AND s = $$'$$ -- y"
    assert without_constants(monday) == without_constants(tuesday)


@pytest.mark.parametrize("name", ["c{}", '"{}"', "\"it's {} o'clock\"", "${}", "a$${}$$", '"a -- {}"'])
def test_names_are_no_constants(name):
    assert without_constants(f"SELECT {name.format(1)} FROM t") != without_constants(f"SELECT {name.format(2)} FROM t")
