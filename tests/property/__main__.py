"""Migrate many random warehouses and count the verdicts: python -m tests.property --seeds 1000 --jobs 2"""

import argparse
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby

from tests.property.generator import generate
from tests.property.oracle import BLOCKED, EQUAL, REPORTED, WRONG
from tests.property.trial import SEEDS_PER_SANDBOX, open_bench, options_for, shrink
from tests.support.plain import spell

NEEDLESS, CRASHED = "needless failures", "crashed"
SEEDS_PER_PROGRESS_LINE = 50
WORST_FIRST = (WRONG, BLOCKED, REPORTED, EQUAL)


def try_seeds(seeds):
    """For each seed, its verdicts or else a traceback."""
    results = {}
    with open_bench(options_for(seeds[0])) as bench:
        for seed in seeds:
            try:
                results[seed] = bench.migrate(generate(seed))
            except Exception:
                results[seed] = traceback.format_exc(limit=-4)
    return results


def campaign(seeds, jobs):
    """Counts of warehouses, each under its worst verdict, and of single verdicts."""
    warehouses, objects = Counter(), Counter()
    batches = [list(batch) for _, batch in groupby(seeds, lambda seed: seed // SEEDS_PER_SANDBOX)]
    with ProcessPoolExecutor(jobs) as pool:
        for seed, verdicts in (item for results in pool.map(try_seeds, batches) for item in results.items()):
            tally(seed, verdicts, warehouses, objects)
            if (seed + 1) % SEEDS_PER_PROGRESS_LINE == 0:
                print(f"up to seed {seed}: warehouses {dict(+warehouses)}, objects {dict(+objects)}", flush=True)
    return warehouses, objects


def tally(seed, verdicts, warehouses, objects):
    if isinstance(verdicts, str):
        warehouses[CRASHED] += 1
        print(f"seed {seed}: {verdicts}", flush=True)
        return
    warehouses[min((verdict.kind for verdict in verdicts), key=WORST_FIRST.index)] += 1
    warehouses[NEEDLESS] += any(verdict.needless for verdict in verdicts)
    objects.update(verdict.kind for verdict in verdicts)
    objects[NEEDLESS] += sum(verdict.needless for verdict in verdicts)
    if fault := first_fault(verdicts):
        print(f"seed {seed}: {describe(fault)}", flush=True)


def first_fault(verdicts):
    return min((one for one in verdicts if one.is_fault), key=lambda one: one.kind != WRONG, default=None)


def describe(fault):
    return f"{spell(fault.name)} was {'needlessly ' * fault.needless}{fault.kind}: {fault.why}"


def reproduce(seed):
    with open_bench(options_for(seed)) as bench:
        fault = first_fault(bench.migrate(generate(seed)))
    if fault is None:
        print(f"Seed {seed} shows no fault.")
        return 0
    warehouse, options = shrink(generate(seed), options_for(seed), fault.name)
    print(f"-- {describe(fault)}\n-- sandbox: {options}\n{warehouse.script()}")
    return 1


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.property", description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many warehouses")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--shrink", type=int, metavar="SEED", help="print the smallest script that shows its fault")
    args = parser.parse_args()
    if args.shrink is not None:
        return reproduce(args.shrink)
    start = time.monotonic()
    warehouses, objects = campaign(range(args.first, args.first + args.seeds), args.jobs)
    print(f"\n{'':32}{'warehouses':>12}{'objects':>10}")
    for kind in (*reversed(WORST_FIRST), CRASHED, NEEDLESS):
        print(f"{kind:32}{warehouses[kind]:>12,}{objects[kind]:>10,}")
    print(f"\n{args.seeds:,} seeds in {time.monotonic() - start:.0f} s")
    return int(any(warehouses[kind] for kind in (WRONG, CRASHED, NEEDLESS)))


if __name__ == "__main__":
    sys.exit(main())
