"""A seeded warehouse of any size: layers of tables and views, loaded in the ways that real jobs load them."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

DATABASE = "PROD_DB"
LAYERS = 10
_COLUMNS = "id NUMBER, parent_id NUMBER, amount NUMBER(18,2), label VARCHAR, day DATE"
_KINDS = {"reloaded": 40, "replaced": 35, "view": 15, "merged": 5, "staged": 5}


@dataclass
class Warehouse:
    setup: list[str] = field(default_factory=list)
    night: list[str] = field(default_factory=list)  # one night's jobs, upstream first

    @property
    def statements(self) -> list[str]:
        return [*self.setup, *self.night]


def generate(objects: int, seed: int = 1) -> Warehouse:
    """Two layers of ten are base tables. Each other object joins one of the layer above to any earlier one."""
    chance = random.Random(seed)
    warehouse = Warehouse([f"CREATE DATABASE {DATABASE}", *(f"CREATE SCHEMA {DATABASE}.L{n}" for n in range(LAYERS))])
    layers: list[list[str]] = [[] for _ in range(LAYERS)]
    for number in range(objects):
        layer = number * LAYERS // objects
        name = f"{DATABASE}.L{layer}.T{number:05}"
        if layer < 2:
            rows = ", ".join(f"({n}, {chance.randint(1, 5)}, {n}.5, 'row {n}', '2026-01-0{n}')" for n in range(1, 6))
            warehouse.setup.append(f"CREATE TABLE {name} ({_COLUMNS})")
            warehouse.night.append(f"INSERT OVERWRITE INTO {name} VALUES {rows}")
        else:
            query = _query(chance.choice(layers[layer - 1]), chance.choice(layers[chance.randrange(layer)]))
            _add_derived(warehouse, name, chance.choices(list(_KINDS), list(_KINDS.values()))[0], query)
        layers[layer].append(name)
    return warehouse


def _query(main: str, other: str) -> str:
    return (
        "SELECT a.id, a.parent_id, CAST(a.amount + COALESCE(b.amount, 0) AS NUMBER(18,2)) AS amount, "
        "CASE WHEN a.amount > 3 THEN UPPER(a.label) ELSE b.label END AS label, a.day "
        f"FROM {main} a LEFT JOIN {other} b ON b.id = a.parent_id WHERE a.day >= '2026-01-01'"
    )


def _add_derived(warehouse: Warehouse, name: str, kind: str, query: str) -> None:
    if kind in ("reloaded", "merged", "staged"):
        warehouse.setup.append(f"CREATE TABLE {name} ({_COLUMNS})")
    warehouse.night += {
        "view": [f"CREATE OR REPLACE VIEW {name} AS {query}"],
        "replaced": [f"CREATE OR REPLACE TABLE {name} AS {query}"],
        "reloaded": [f"TRUNCATE TABLE {name}", f"INSERT INTO {name} {query}"],
        "merged": [
            f"MERGE INTO {name} t USING ({query}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET amount = s.amount "
            "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.parent_id, s.amount, s.label, s.day)"
        ],
        "staged": [
            f"CREATE OR REPLACE TEMPORARY TABLE {name}_WORK AS {query}",
            f"INSERT OVERWRITE INTO {name} SELECT * FROM {name}_WORK",
            f"DROP TABLE {name}_WORK",
        ],
    }[kind]
