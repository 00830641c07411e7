"""Build many objects under one lease: independent ones in parallel, and none below a failure."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue
from time import monotonic

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.builders.attempt import Worker
from airflow_lineage_migrate.apply.diff.change_set import skipped
from airflow_lineage_migrate.apply.diff.object_state import TargetState
from airflow_lineage_migrate.apply.results import Event, Outcome
from airflow_lineage_migrate.apply.state.lease import Lease
from airflow_lineage_migrate.client.session import WarehouseError
from airflow_lineage_migrate.names import Name

_FLUSH_SECONDS = 5.0


def declare_intent(target: Target, states: TargetState, names: Iterable[Name]) -> None:
    """One INSERT says which objects this run may create. The caller holds their lease."""
    now = target.clock.earliest()
    new = [state for name in names if not ((state := states[name]).entry or state.log.intended or state.problem)]
    for state in new:
        log = replace(state.log, revision=state.log.revision + 1, intended=now)
        states.update(state, log=log)
        target.run_log.note(state.planned.target, log)
    if new:
        target.retrying(target.run_log.flush)


class Scheduler:
    def __init__(
        self, target: Target, states: TargetState, lease: Lease, forced: Collection[Name], seeds: Collection[Name] = ()
    ) -> None:
        self._seeds = seeds
        self._target, self._states, self._lease, self._forced = target, states, lease, forced
        self._workers: dict[int, Worker] = {}
        self._outcomes: dict[Name, Outcome] = {}
        self._chosen = frozenset[Name]()

    def build(self, names: Sequence[Name]) -> dict[Name, Outcome]:
        """`names` are in the plan's order."""
        self._chosen = frozenset(names)
        declare_intent(self._target, self._states, names)
        try:
            if min(len(names), self._target.config.threads) > 1:
                self._in_parallel(names)
            else:
                self._in_turn(names)
        finally:
            for worker in self._workers.values():
                worker.close()
        return self._outcomes

    def _in_turn(self, names: Sequence[Name]) -> None:
        worker = self._workers[0] = Worker(self._target, self._states, self._lease, self._target.session)
        for name in names:
            self._finish(self._skip(name) or worker.build(name, name in self._forced, name in self._seeds))

    def _in_parallel(self, names: Sequence[Name]) -> None:
        order: TopologicalSorter[Name] = TopologicalSorter()
        earlier: set[Name] = set()
        for name in names:  # Only dependencies that come earlier count, so that no plan can make this wait for ever.
            order.add(name, *earlier.intersection(self._needs(name)))
            earlier.add(name)
        order.prepare()
        with ThreadPoolExecutor(self._target.config.threads, "build") as pool:
            try:
                self._drive(order, pool)
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self._target.cancel()
                raise

    def _drive(self, order: TopologicalSorter[Name], pool: ThreadPoolExecutor) -> None:
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        flushed = monotonic()
        while order.is_active():
            for name in order.get_ready():
                pool.submit(self._build_on_thread, name).add_done_callback(finished.put)
            if monotonic() - flushed > _FLUSH_SECONDS:
                self._flush()
                flushed = monotonic()
            with suppress(Empty):
                order.done(finished.get(timeout=_FLUSH_SECONDS).result().name)

    def _build_on_thread(self, name: Name) -> Outcome:
        thread = threading.get_ident()
        if thread not in self._workers:
            self._workers[thread] = Worker(self._target, self._states, self._lease)
        return self._finish(
            self._skip(name) or self._workers[thread].build(name, name in self._forced, name in self._seeds)
        )

    def _flush(self) -> None:
        with suppress(WarehouseError):  # The records stay in hand for the next flush.
            self._target.retrying(self._target.run_log.flush)

    def _needs(self, name: Name) -> list[Name]:
        return self._states.waits_for(self._states[name].planned, self._chosen)

    def _skip(self, name: Name) -> Outcome | None:
        above = (self._outcomes.get(need) for need in self._needs(name))
        failed = next((outcome for outcome in above if outcome and not outcome.ok), None)
        return skipped(self._states[name], self._states.upstream(name), failed) if failed else None

    def _finish(self, outcome: Outcome) -> Outcome:
        self._outcomes[outcome.name] = outcome
        self._target.run_log.note(outcome.target, outcome)
        self._target.options.progress(Event("done", "", outcome.name, outcome=outcome))
        return outcome
