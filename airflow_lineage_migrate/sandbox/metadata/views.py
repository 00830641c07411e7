"""The shapes of Snowflake's own views and table functions. A `spec` lists columns as `datatypes.heading` reads them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ..catalog import Entity
from ..context import Context
from ..results import Record

Wanted = Mapping[str, set[str]]


class View(NamedTuple):
    """`records` gets the view's database. It may leave out rows that are not `Wanted`."""

    spec: str
    records: Callable[[Context, Entity, Wanted], Iterable[Record]]


class Journal(NamedTuple):
    """`since` gives the records after the first so many, each with the time from which its lag counts."""

    spec: str
    since: Callable[[Context, int], list[tuple[int, Record]]]


class TableFunction(NamedTuple):
    schema: str
    parameters: str
    spec: str
    records: Callable[[Context, Mapping[str, str]], Iterable[Record]]


def document(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def yes(flag: object) -> str:
    return "YES" if flag else "NO"
