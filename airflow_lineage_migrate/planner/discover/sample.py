"""What the planner asks of a table's rows about its hidden and open columns, and what it learns."""

from __future__ import annotations

from datetime import datetime
from itertools import product
from typing import NamedTuple

from airflow_lineage_migrate.names import Name


class Sample(NamedTuple):
    """Some rows in which one of the `others` is not NULL."""

    table: Name
    moment: datetime | None  # of the version that is shared, if that is an earlier one
    hidden: tuple[str, ...]
    others: tuple[str, ...]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(product(self.hidden, self.others))


class Overlap(NamedTuple):
    table: Name
    hidden: str
    other: str
    values: int = 0  # the hidden column's, that are long enough to tell
    repeated: int = 0  # those of them that stand in the other column of their row
    named: int = 0  # the rows in which the other column has a key of the hidden one's name

    @property
    def is_repeated(self) -> bool:
        return 2 * self.repeated > self.values
