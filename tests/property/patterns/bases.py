"""Tables that read no table."""

from tests.property.patterns.common import BASES, among, literal_table, merge
from tests.support.plain import spell


@among(BASES)
def literal_rows(a):
    a.done(literal_table(a))


@among(BASES)
def loaded_from_a_stage(a):
    table, stage = a.create(), f"{spell(a.schema)}.STAGE{next(a.numbers)}"
    a.run(
        f"CREATE STAGE {stage}",
        f"COPY INTO @{stage}/day1 FROM (SELECT 1, 2, 3.5, 'staged' UNION ALL SELECT 4, 1, 40, 'too')",
        f"COPY INTO {a.ref(table)} FROM @{stage}",
    )
    a.done(table)


@among(BASES)
def merged_by_a_loader(a):
    table = a.create()
    for _ in range(2):
        staging = literal_table(a, a.rng.choice(("TEMPORARY TABLE", "TRANSIENT TABLE")))
        a.run(merge(a, table, staging), f"DROP TABLE {a.ref(staging)}")
    a.done(table)
