import pytest

from tests.support.tracing import hard, read

TABLE = "CREATE TABLE t (a int, region text);"
DROPS = "ALTER TABLE t DROP ROW ACCESS POLICY p"
UNSETS = "ALTER TABLE t MODIFY COLUMN a UNSET MASKING POLICY"


@pytest.mark.parametrize(
    ("attach", "detach"),
    [
        (TABLE + "ALTER TABLE t ADD ROW ACCESS POLICY p ON (region)", DROPS),
        (
            "CREATE TABLE t (a int, region text) WITH ROW ACCESS POLICY p ON (region)",
            "ALTER TABLE t DROP ALL ROW ACCESS POLICIES",
        ),
        (TABLE + "ALTER TABLE t ALTER COLUMN a SET MASKING POLICY p USING (a, region)", UNSETS),
        ("CREATE TABLE t (a int WITH MASKING POLICY p USING (a, region), region text)", UNSETS),
    ],
)
@pytest.mark.parametrize("policy", ["", "CREATE ROW ACCESS POLICY p AS (r text) RETURNS boolean -> r = 'EU';"])
def test_a_policy_needs_the_columns_that_it_is_given(policy, attach, detach):
    repository = read({"a.sql": policy + attach})
    assert (hard(repository, "t.region"), hard(repository, "t.a")) == ({"p"}, set())
    assert hard(read({"a.sql": f"{policy}{attach}; {detach}"}), "t.region") == set()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE TABLE t (a int, region text) PARTITION BY LIST (region)", {"of t"}),
        ("CREATE TABLE t (a int, region text) CLUSTER BY (upper(region))", {"of t"}),
        (TABLE + "ALTER TABLE t CLUSTER BY (region)", {"of t"}),
        (TABLE + "ALTER TABLE t CLUSTER BY (region); ALTER TABLE t DROP CLUSTERING KEY", set()),
    ],
)
def test_partition_and_clustering_keys(sql, expected):
    repository = read({"a.sql": sql})
    assert (hard(repository, "t.region"), hard(repository, "t.a")) == (expected, set())
