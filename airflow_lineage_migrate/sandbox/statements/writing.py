"""Writes rows inside a transaction, and notes where they came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from ..catalog import Column, Entity, Stream, Table
from ..clock import now
from ..context import Context
from ..datatypes import BOOLEAN
from ..errors import Refusal, cancelled, invalid
from ..lineage import Source
from ..query.casts import assign, convert
from ..query.compiler import Compiler
from ..query.tables import next_value
from ..query.values import NULL_VALUE, Value, failure
from ..storage import Heap, Transaction

Assignments = Mapping[Column, Value]


@contextmanager
def writing(compiler: Compiler, *, alone: bool = False) -> Iterator[Writer]:
    """In the session's transaction, or else in one that ends with the statement. DDL writes `alone`."""
    context = compiler.context
    query, store = context.query, context.store
    if query.transaction is None and not alone and not query.settings["AUTOCOMMIT"]:
        query.transaction = context.session.transaction = store.begin()
    own = query.transaction is None or alone
    transaction = query.transaction = (
        store.begin(implicit=True) if own or query.transaction is None else query.transaction
    )
    try:
        yield Writer(compiler, transaction)
        if transaction.id not in store.open:  # Another thread of the session ended it meanwhile.
            own = True
            raise cancelled()
    except BaseException:
        if own:
            store.roll_back(transaction)
        raise
    else:
        _consume_streams(context, transaction)
        if own:
            store.commit(transaction)
    finally:
        context.organization.lock.notify_all()


def _consume_streams(context: Context, transaction: Transaction) -> None:
    for read in context.query.reads:
        if isinstance(read.entity, Stream):
            transaction.on_commit.append(
                partial(setattr, read.entity, "offset", transaction.stream_ends[read.entity.id])
            )


def heap_of(table: Table) -> Heap:
    if table.heap is None or table.kind != "TABLE":
        raise invalid(f"{table.kind.capitalize()} '{table.name}' cannot be changed by DML.", 2012, "42809")
    return table.heap


class Writer:
    def __init__(self, compiler: Compiler, transaction: Transaction) -> None:
        self.compiler, self.context, self.transaction = compiler, compiler.context, transaction

    def lock(self, table: Table) -> None:
        """Wait for other UPDATEs, DELETEs and MERGEs. This comes before the statement reads anything."""
        heap, query, transaction = heap_of(table), self.context.query, self.transaction
        if transaction.would_deadlock(heap):
            raise Refusal(f"Statement aborted: waiting for table '{table.name}' would be a deadlock.", 625, "57014")
        transaction.waiting_for = heap
        try:
            free = self.context.wait(lambda: heap.holder in (None, transaction), query.settings["LOCK_TIMEOUT"])
        finally:
            transaction.waiting_for = None
        if not free and heap.holder:
            held = f"Transaction {heap.holder.id} has locked table '{table.name}'"
            raise Refusal(f"{held} and this lock has not yet been released. Your statement was aborted.", 625, "57014")
        heap.holder = transaction
        transaction.locks.append(heap)

    def default(self, table: Table, column: Column) -> Value:
        if column.sequence:
            if not column.sequence.alive:
                raise invalid(f"Sequence used as a default value in table '{table.name}' was not found.", 2241, "02000")
            return next_value(column.sequence, self.context)
        if column.default is None:
            return NULL_VALUE
        return self.compiler.within(self.context.inside(table)).expression(column.default)

    def new_row(self, table: Table, values: Assignments) -> list[str]:
        return [assign(values.get(column) or self.default(table, column), column) for column in table.stored]

    def append(self, table: Table, values: Assignments, source: str) -> int:
        """Insert `values` for each row of the FROM item `source`."""
        select = (
            f"SELECT nextval('row_ids'), {self.transaction.id}, {', '.join(self.new_row(table, values))} FROM {source}"
        )
        count: int = self.context.compute(self._insert(table, select))[0][0]
        self.touch(table, count)
        self.trace(table, {column: value.sources for column, value in values.items()}, count)
        return count

    def remove(self, table: Table, condition: str = "true") -> int:
        visible = self.context.store.snapshot(self.transaction).filter
        sql = f"UPDATE {heap_of(table).name} SET died = {self.transaction.id} WHERE {visible} AND {condition}"
        count: int = self.context.compute(sql)[0][0]
        self.touch(table, -count)
        return count

    def revise(self, table: Table, staged: str) -> None:
        """Apply staged rows of `row_id`, `verb` and each stored column's new value."""
        slots = ", ".join(column.slot for column in table.stored)
        with self.atomic():
            self.remove(table, f"row_id IN (SELECT row_id FROM {staged})")
            kept = f"{staged} WHERE verb <> 'deleted'"
            kept += " QUALIFY row_id IS NULL OR row_number() OVER (PARTITION BY row_id) = 1"
            select = f"SELECT coalesce(row_id, nextval('row_ids')), {self.transaction.id}, {slots} FROM {kept}"
            self.touch(table, self.context.run(self._insert(table, select))[0][0])

    def _insert(self, table: Table, select: str) -> str:
        """It fails on a row that makes a CHECK constraint false."""
        slots = f"row_id, born, {', '.join(column.slot for column in table.stored)}"
        for check in (each for each in table.constraints if each.condition):
            values = [(column.name, Value(column.slot, column.type)) for column in check.columns]
            met = convert(self.compiler.expression(check.condition, values), BOOLEAN).sql
            message = f"CHECK constraint {check.label}, which requires that {check.condition}, was violated"
            refuse = failure(1185, "23514", f"Operation on table {table.name} failed because {message}")
            select = (
                f"SELECT * FROM ({select}) AS fresh({slots}) WHERE CASE WHEN NOT ({met}) THEN {refuse} ELSE true END"
            )
        heap = heap_of(table).name
        if heap in select and "UNION" in select:  # DuckDB would let a later branch see an earlier one's rows.
            select = f"SELECT * FROM ({select}) ORDER BY 1"
        return f"INSERT INTO {heap} ({slots}) {select}"

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Several writes of one statement: all or none."""
        transaction = self.transaction
        before = dict(transaction.growth), list(transaction.on_commit), list(transaction.on_rollback)
        self.context.run("BEGIN")
        try:
            yield
        except BaseException:
            self.context.run("ROLLBACK")
            transaction.growth, transaction.on_commit, transaction.on_rollback = before
            raise
        self.context.run("COMMIT")

    def touch(self, table: Table, growth: int) -> None:
        heap = heap_of(table)
        self.transaction.growth[heap] = self.transaction.growth.get(heap, 0) + growth
        self.transaction.touched[heap] = self.context.query.started
        self.context.query.writes.setdefault(table, {})

    def trace(self, target: Entity, columns: Mapping[Column, frozenset[Source]], rows: int) -> None:
        context = self.context
        written = context.query.writes.setdefault(target, {})
        written.update({column: written.get(column, sources) | sources for column, sources in columns.items()})
        if not rows and context.options.empty_write_leaves_no_edge:
            return
        lineage, query_id = context.account.lineage, context.query.id

        def record() -> None:
            lineage.record(target, columns, query_id, now())

        self.transaction.on_commit.append(record)
        if context.options.rollback_leaves_edge:
            self.transaction.on_rollback.append(record)

    def forget_edges(self, table: Table) -> None:
        self.transaction.on_commit.append(partial(self.context.account.lineage.forget, table))
