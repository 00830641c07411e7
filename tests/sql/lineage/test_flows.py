import pytest
from sqlglot import exp, parse_one

from airflow_lineage_migrate.sql.lineage import column_flows

SQL = """INSERT INTO t WITH c AS (SELECT id, RANDOM() AS r, r + 1 AS s FROM src WHERE day < CURRENT_DATE)
SELECT id, s, seq.NEXTVAL FROM c UNION ALL SELECT 1, 2, CURRENT_TIMESTAMP"""


def test_flows_show_the_sources_and_expressions_of_each_column_and_leave_the_tree_alone():
    tree = parse_one(SQL, dialect="snowflake")
    before = repr(tree)
    flows = column_flows(tree, lambda table: ["K", "noise", "N"] if table.name == "t" else None)
    unstable = (exp.Rand, exp.CurrentDate, exp.CurrentTimestamp)
    assert [(flow.column, {(table.name, name) for table, name in flow.sources}) for flow in flows] == [
        ("K", {("src", "ID")}),
        ("noise", set()),
        ("N", set()),
    ]
    assert [{type(node) for node in flow.expressions if isinstance(node, unstable)} for flow in flows] == [
        set(),
        {exp.Rand},
        {exp.CurrentTimestamp},
    ]
    assert "seq.NEXTVAL" in [node.sql() for node in flows[2].expressions]
    assert flows[0].table is tree.this
    assert repr(tree) == before


@pytest.mark.parametrize("kind", ["SEMI", "ANTI"])
def test_a_star_takes_no_column_from_the_right_of_a_semi_join(kind):
    tree = parse_one(f"CREATE TABLE t AS SELECT * FROM a {kind} JOIN b ON a.x = b.y", dialect="duckdb")
    flows = column_flows(tree, lambda table: {"a": ["X"], "b": ["Y"]}.get(table.name))
    assert [flow.column for flow in flows] == ["X"]
