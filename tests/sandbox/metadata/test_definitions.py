import pytest

DEFINITIONS = {
    "TABLE:T": (
        "CREATE TABLE t (a INT PRIMARY KEY IDENTITY, \"b\" TEXT(3) DEFAULT 'x' COMMENT 'it''s') "
        "CLUSTER BY (a) COMMENT = 'c'",
        "create or replace TABLE T cluster by (a)(\n"
        "\tA NUMBER(38,0) NOT NULL autoincrement start 1 increment 1 noorder,\n"
        "\t\"b\" VARCHAR(3) DEFAULT 'x' COMMENT 'it''s',\n\tprimary key (A)\n)COMMENT='c'\n;",
    ),
    "TABLE:V": (
        "CREATE SECURE VIEW v AS select id from people /* all */",
        "create or replace secure view V(\n\tID\n) as select id from people /* all */;",
    ),
    "SEQUENCE:S": ("CREATE SEQUENCE s START 3", "create or replace sequence S start with 3 increment by 1 noorder;"),
    "FUNCTION:F(VARCHAR)": (
        "CREATE FUNCTION f(x TEXT(2)) RETURNS BOOLEAN AS $$x = 'a'$$",
        "CREATE OR REPLACE FUNCTION \"F\"(\"X\" VARCHAR(2))\nRETURNS BOOLEAN\nLANGUAGE SQL\nAS 'x = ''a''';",
    ),
}


@pytest.mark.parametrize("key", DEFINITIONS)
def test_get_ddl_makes_the_object_again(sql, key):
    statement, expected = DEFINITIONS[key]
    ask = "SELECT GET_DDL('{}', '{}')".format(*key.split(":"))
    assert sql(f"{statement}; {ask}") == [expected]
    assert sql(expected + ask) == [expected]


def test_a_policy_that_the_role_cannot_see(sql, analyst):
    sql("""CREATE MASKING POLICY m AS (v TEXT) RETURNS TEXT -> '*'; ALTER TABLE people MODIFY name SET MASKING POLICY m;
        GRANT SELECT ON people TO ROLE analyst""")
    ask = "SELECT GET_DDL('TABLE', 'people')"
    assert "WITH MASKING POLICY D.PUBLIC.M" in sql(ask)[0]
    assert "WITH MASKING POLICY #UNKNOWN_POLICY" in analyst(ask)[0]
