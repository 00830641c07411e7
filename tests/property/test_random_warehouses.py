"""A few random warehouses, and proof that the oracle can fail. `python -m tests.property` tries thousands."""

import pytest

from tests.property import patterns
from tests.property.generator import generate
from tests.property.model import Job, Statement, Warehouse, truths
from tests.property.oracle import EQUAL, REPORTED, WRONG, Oracle
from tests.property.trial import open_bench, options_for

BASE, DERIVED = ("P", "PUBLIC", "A"), ("P", "PUBLIC", "T")


@pytest.mark.parametrize("seed", range(0, 30, 5))
def test_a_random_warehouse_is_never_wrongly_passed_nor_needlessly_failed(seed):
    with open_bench(options_for(seed)) as bench:
        verdicts = bench.migrate(generate(seed))
    assert [verdict for verdict in verdicts if verdict.is_fault] == [], f"python -m tests.property --shrink {seed}"
    assert EQUAL in {verdict.kind for verdict in verdicts}


def test_a_hundred_seeds_draw_on_every_pattern_and_repeat_exactly():
    drawn = {job.pattern for seed in range(100) for jobs in generate(seed).rounds for job in jobs}
    assert drawn == {pattern.__name__ for pattern in (*patterns.BASES, *patterns.DERIVED, *patterns.CHANGES)}
    assert generate(7).script() == generate(7).script()


def two_tables():
    base = Job("base", [Statement("CREATE TABLE a AS SELECT 1 AS x, 1 AS y")], {BASE: set()})
    derived = Job("derived", [Statement("CREATE TABLE t AS SELECT x, y FROM a")], {DERIVED: {BASE}})
    return Warehouse("two", ["CREATE DATABASE P"], {("P",): ("D",)}, [[base, derived]], snapshot=False)


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        ("INSERT INTO D..T VALUES (1, 1)", "the rows differ"),
        ("CREATE OR REPLACE TABLE D..T AS SELECT 1 AS x, 1 AS y", "lacks {"),
        ("INSERT OVERWRITE INTO D..T SELECT y, x FROM D..A", "adds {"),
    ],
)
def test_the_oracle_catches_a_table_damaged_after_its_proof(damage, why):
    with open_bench({}) as bench:
        base, derived = bench.migrate(two_tables(), tamper=lambda accounts: accounts.target(damage))
    assert (base.kind, derived.kind) == (EQUAL, WRONG)
    assert why in derived.why


def test_the_oracle_catches_false_claims():
    warehouse = two_tables()
    with open_bench({}) as bench:
        bench.migrate(warehouse)
        connections = map(bench.migration.accounts.connect, ("source", "target"))
        oracle = Oracle(warehouse, truths(warehouse.rounds[0]), *connections, options={})
        planned = {BASE: {"action": "copy"}, DERIVED: {"action": "replay"}}
        good = {"status": "built", "error": None, "data": "identical", "lineage": "equal"}

        def judged(claim):
            verdict = oracle.judge(planned, {BASE: good, DERIVED: claim})[1]
            return verdict.kind, verdict.needless

        assert judged(good) == (EQUAL, False)
        assert judged(good | {"data": "stale"}) == (WRONG, False)
        assert judged(good | {"lineage": "unavailable"}) == (REPORTED, True)
        assert judged(None) == (WRONG, False)
        assert judged(good | {"status": "failed"}) == (REPORTED, True)
