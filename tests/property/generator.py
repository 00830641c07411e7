"""Turn a seed into a warehouse."""

import random
from itertools import count

from tests.property import patterns
from tests.property.author import Author
from tests.property.model import Warehouse
from tests.support.plain import spell


def generate(seed):
    rng = random.Random(seed)
    prod, ref = f"PROD{seed}", f"REF{seed}"
    schemas = [(prod, "RAW"), (prod, "MART")]
    rules = {(prod,): (f"DEV{seed}",)}
    if rng.random() < 0.4:
        rules[prod, "RAW"] = (f"DEV{seed}", rng.choice(("LANDING", "landing zone")))
    if rng.random() < 0.3:
        schemas.append((ref, "PUBLIC"))
        rules[ref,] = (f"DEV_REF{seed}",)
    setup = [f"CREATE DATABASE {database}" for database in dict.fromkeys(schema[0] for schema in schemas)]
    setup += [f"CREATE SCHEMA IF NOT EXISTS {spell(schema)}" for schema in schemas]
    pool, numbers = [], count(1)

    def job(pattern):
        author = Author(rng, pattern.__name__, schemas, pool, numbers)
        pattern(author)
        pool.extend(author.made)
        return author.job

    def some(most, share_of_changes):
        groups = (patterns.CHANGES if rng.random() < share_of_changes else patterns.DERIVED for _ in range(most))
        return [job(rng.choice(group)) for group in groups]

    rounds = [[job(patterns.bases.literal_rows), job(rng.choice(patterns.BASES)), *some(rng.randint(4, 7), 0.1)]]
    if rng.random() < 0.3:
        rounds.append(some(rng.randint(1, 3), 0.7))
    return Warehouse(f"random{seed}", setup, rules, rounds, snapshot=rng.random() < 0.5)
