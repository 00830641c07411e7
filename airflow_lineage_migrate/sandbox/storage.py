"""Rows in DuckDB, under transactions that are the sandbox's own.

DuckDB's transactions differ from Snowflake's, so none outlasts a statement. Instead each row carries the transaction
that wrote it (`born`) and the one that removed it (`died`), and a snapshot is a filter on those two. That gives
READ COMMITTED, time travel and streams alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count

import duckdb
from duckdb.func import FunctionNullHandling

from .clock import now

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "max_expression_depth": 20_000,
}
Cursor = duckdb.DuckDBPyConnection


@dataclass(frozen=True)
class Snapshot:
    """The work of the transactions up to `horizon`, less the `hidden` ones."""

    horizon: int = 0
    hidden: frozenset[int] = frozenset()
    moment: int = 0  # Set by time travel.

    def includes(self, column: str) -> str:
        hidden = f" AND {column} NOT IN ({','.join(map(str, self.hidden))})" if self.hidden else ""
        return f"({column} <= {self.horizon}{hidden})"

    @property
    def filter(self) -> str:
        return f"({self.includes('born')} AND (died IS NULL OR NOT {self.includes('died')}))"


@dataclass(eq=False)
class Heap:
    """One DuckDB table of row versions."""

    name: str
    row_count: int = 0
    touched: int = field(default_factory=now)  # The start of the last committed DML.
    commits: list[tuple[int, int]] = field(default_factory=list)  # (time, transaction)
    holder: Transaction | None = None


@dataclass(eq=False)
class Transaction:
    id: int
    implicit: bool
    name: str = ""
    started: int = field(default_factory=now)
    scope: str = ""  # The id of the CALL in which it began.
    growth: dict[Heap, int] = field(default_factory=dict)
    touched: dict[Heap, int] = field(default_factory=dict)
    locks: list[Heap] = field(default_factory=list)
    stream_ends: dict[int, Snapshot] = field(default_factory=dict)
    on_commit: list[Callable[[], None]] = field(default_factory=list)
    on_rollback: list[Callable[[], None]] = field(default_factory=list)
    waiting_for: Heap | None = None

    def would_deadlock(self, wanted: Heap) -> bool:
        holder = None if wanted.holder is self else wanted.holder
        while holder and holder is not self:
            holder = (
                holder.waiting_for.holder if holder.waiting_for and holder.waiting_for.holder is not holder else None
            )
        return holder is self


class Store:
    def __init__(self, call_python: Callable[[str, list[str | None]], str | None]) -> None:
        self._database = duckdb.connect(config=_SETTINGS)
        self._database.execute("CREATE SEQUENCE row_ids")
        for name in ("python", "python_volatile"):
            self._database.create_function(
                name,
                call_python,
                [duckdb.sqltype("VARCHAR"), duckdb.sqltype("VARCHAR[]")],
                duckdb.sqltype("VARCHAR"),
                null_handling=FunctionNullHandling.SPECIAL,
                side_effects=name == "python_volatile",
            )
        self._idle: dict[str, list[Cursor]] = {}
        self._names = count(1)
        self._horizon = 0
        self.open: dict[int, Transaction] = {}

    def close(self) -> None:
        self._database.close()

    def execute(self, sql: str) -> None:
        """Run a short statement that cannot fail."""
        self._database.execute(sql)

    def borrow(self, zone: str) -> Cursor:
        if idle := self._idle.get(zone):
            return idle.pop()
        cursor = self._database.cursor()
        cursor.execute(f"SET TimeZone = '{zone}'")
        return cursor

    def give_back(self, zone: str, cursor: Cursor) -> None:
        self._idle.setdefault(zone, []).append(cursor)

    def new_name(self) -> str:
        return f"t{next(self._names)}"

    def new_heap(self, columns: Iterable[tuple[str, str]]) -> Heap:
        heap = Heap(self.new_name())
        slots = "".join(f", {slot} {physical}" for slot, physical in columns)
        self.execute(f"CREATE TABLE {heap.name} (row_id BIGINT, born BIGINT, died BIGINT{slots})")
        return heap

    def snapshot(self, own: Transaction | None = None) -> Snapshot:
        return Snapshot(self._horizon, frozenset(t.id for t in self.open.values() if t is not own))

    def snapshot_at(self, heap: Heap, moment: int) -> Snapshot:
        later = {transaction for time, transaction in heap.commits if time > moment}
        return Snapshot(self._horizon, frozenset(later | set(self.open)), moment)

    def begin(self, name: str = "", *, implicit: bool = False) -> Transaction:
        self._horizon += 1
        transaction = self.open[self._horizon] = Transaction(self._horizon, implicit, name)
        return transaction

    def commit(self, transaction: Transaction) -> None:
        moment = now()
        for heap, growth in transaction.growth.items():
            heap.row_count += growth
            heap.touched = max(heap.touched + 1, transaction.touched[heap])
            heap.commits.append((moment, transaction.id))
        self._end(transaction, transaction.on_commit)

    def roll_back(self, transaction: Transaction) -> None:
        for heap in transaction.growth:
            self.execute(f"DELETE FROM {heap.name} WHERE born = {transaction.id}")
            self.execute(f"UPDATE {heap.name} SET died = NULL WHERE died = {transaction.id}")
        self._end(transaction, transaction.on_rollback)

    def _end(self, transaction: Transaction, actions: list[Callable[[], None]]) -> None:
        self.open.pop(transaction.id, None)
        for heap in transaction.locks:
            heap.holder = None
        for action in actions:
            action()
