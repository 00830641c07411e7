"""Code can meet a hidden column without naming its table."""

import pytest

PEOPLE = "CREATE TABLE raw.people (id INT, email VARCHAR); CREATE TABLE t AS SELECT * FROM raw.people;"
PROCEDURE = """CREATE PROCEDURE code(tbl VARCHAR) RETURNS INT LANGUAGE SQL AS $$
    BEGIN DELETE FROM IDENTIFIER(:tbl) WHERE {0} = 'ann@b.example'; RETURN 1; END $$"""
FUNCTION = "CREATE FUNCTION code({0} VARCHAR) RETURNS BOOLEAN AS $$ {0} IN ('ann@b.example') $$"


@pytest.mark.parametrize("code", [PROCEDURE, FUNCTION], ids=["procedure", "function"])
@pytest.mark.parametrize("column", ["email", "other"])
def test_a_constant_beside_a_hidden_columns_name_blocks_and_any_other_warns(shop, code, column):
    shop.source(PEOPLE + code.format(column))
    shop.configure(also=["procedures", "functions"], objects={"PROD.RAW.PEOPLE": {"mask": {"EMAIL": "hash"}}})
    (planned,) = (it for name, it in shop.plan("--dry-run", status=None).objects.items() if "CODE" in name.name)
    is_warned = "Its constants are published" in str(planned["warnings"])
    assert (planned["action"], is_warned) == (("blocked", False) if column == "email" else ("ddl", True))
