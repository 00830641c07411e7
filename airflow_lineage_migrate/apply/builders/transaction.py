"""One object's build in progress: its statements, its transaction and its lines in the run log."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.checks.old_stamps import other_dates
from airflow_lineage_migrate.apply.checks.verdict import excuse, masked_remark
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.change import Change
from airflow_lineage_migrate.apply.diff.columns import is_replayed
from airflow_lineage_migrate.apply.diff.object_state import PROVED, ObjectState, TargetState, Upstream
from airflow_lineage_migrate.apply.results import BuildError, Data, Event
from airflow_lineage_migrate.apply.state.lease import Lease, transaction_prefix
from airflow_lineage_migrate.apply.state.ownership import creation_tag
from airflow_lineage_migrate.apply.state.records import Build, Claim, Replacement, State
from airflow_lineage_migrate.client.session import RefusedError, Result, Session, WarehouseError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import SESSION_PARAMETERS, Step, digest
from airflow_lineage_migrate.sql.head import read_head

_MOST_QUERY_IDS = 100
_JUST_NOW = timedelta(seconds=10)


class Transaction:
    """Watches its session: no statement is sent once the run is cancelled or the lease is lost."""

    session: Session

    def __init__(self, target: Target, states: TargetState, lease: Lease, name: Name) -> None:
        self.target, self.states, self._lease = target, states, lease
        self.planned = states[name].planned
        self.name = transaction_prefix(lease.token) + digest(*name).upper()
        self.change = Change("check", "")
        self.before = states[name]  # as it was when the change was decided
        self.query_ids: list[str] = []
        self.failed_step: Step | None = None
        self.rows_written = 0  # since BEGIN
        self.kept_edit: Name | None = None
        self.fills_streams = False  # what it writes will show in migrated streams
        self.confirmed = False  # its rows were left as they are
        self.on_older_session = False  # its session was open while other sessions built
        self._began = target.clock.earliest()
        self._tidying = self._is_open = self._empty_write = False

    @property
    def state(self) -> ObjectState:
        return self.states[self.planned.name]

    @property
    def upstream(self) -> Upstream:
        return self.states.upstream(self.planned.name)

    @property
    def rows_before(self) -> int | None:
        state = self.state
        return state.contents.count if state.contents else state.entry.rows if state.entry else None

    def update(self, **changes: Any) -> None:
        self.states.update(self.state, **changes)

    def sending(self, sql: str) -> None:
        if sql != "ROLLBACK":
            if self.target.cancelled.is_set() and not self._tidying:
                raise BuildError("The run was cancelled.")
            self._lease.confirm()
        self.target.options.progress(Event("sql", sql, self.planned.name))

    def answered(self, sql: str, result: Result) -> None:
        self.query_ids.append(result.query_id)
        self.rows_written += 0 if sql.startswith(("SELECT", "SHOW", "BEGIN")) or not self._is_open else result.row_count
        self.target.options.progress(Event("ran", sql, self.planned.name, result.query_id, result.row_count))

    def may_have_read_old_rows(self) -> bool:
        if not self.on_older_session or self.planned.action != "replay":
            return False
        builds = (table.build for table in self.upstream.tables)
        return any(build and build.at > self._began - _JUST_NOW for build in builds)

    @contextmanager
    def tidying(self) -> Iterator[None]:
        """Statements that clean up still run after a cancel."""
        before, self._tidying = self._tidying, True
        try:
            yield
        finally:
            self._tidying = before

    def drop_scratch(self, statements: Iterable[str]) -> list[str]:
        """Returns a warning if Snowflake refuses. The build still counts, and the next run tries again."""
        try:
            with self.tidying():
                self.session.execute_all(statements)
        except RefusedError as error:
            return [f"A scratch table could not be dropped: {error}"]
        return []

    def run(self, steps: Iterable[Step]) -> None:
        for step in steps:
            try:
                result = self.session.execute(step.sql, self._parameters(step))
            except WarehouseError:
                self.failed_step = self.failed_step or step
                raise
            if self.planned.reduction and self._is_open and not result.row_count:
                self._empty_write |= read_head(step.sql).verb not in ("delete", "truncate")

    def _parameters(self, step: Step) -> Mapping[str, str]:
        """What its session left at the source account's value must not take the target's."""
        account = {} if step.origin in ("generated", "definition") else self.target.plan.parameters
        return {**{key: account[key] for key in account.keys() & SESSION_PARAMETERS}, **step.settings}

    @contextmanager
    def begin(self, *first: str) -> Iterator[None]:
        """Rolled back unless `commit` is called inside it. Its name lets a later run abort it."""
        self._is_open, self._empty_write, self.rows_written = True, False, 0
        try:
            self.session.execute_together([f"BEGIN NAME {self.name}", *first])
            yield
        except BaseException as error:
            if not isinstance(error, Exception):  # An interrupt leaves its query running.
                self.session.cancel()
            with suppress(WarehouseError):  # The first error matters. Recovery aborts what stays open.
                self._roll_back()
            raise
        self._roll_back()

    def _roll_back(self) -> None:
        if self._is_open:
            self._is_open = False
            self.session.execute("ROLLBACK")

    def create(self, steps: Iterable[Step], **facts: Any) -> None:
        """Run the statements that create the object, and claim it."""
        clock, tag = self.target.clock, self.session.tag
        if not self.state.log.intended:
            self.write(intended=clock.earliest())
        since = clock.earliest()
        self.session.tag = tag | creation_tag(self.target, self.planned.target)
        try:
            self.run(steps)
        finally:
            self.session.tag = tag
        self.claim(fingerprints.signed(Claim(since, clock.latest(), **facts), self.state, self.upstream))

    def claim(self, claim: Claim) -> None:
        if replacing := self.state.log.replacing:  # The old claim holds until the new object is proved.
            self.write(replacing=Replacement(replacing.grants, claim))
        else:
            self.note(claim=claim, build=None, added=())
        self.update(claim=claim, recreated=False, redefined=False)

    def commit(self, **facts: Any) -> None:
        """Record a good build. In a transaction, the record and the rows are committed as one."""
        build = Build(
            self.target.options.run_id,
            self.target.clock.latest(),
            query_ids=tuple(self.query_ids[-_MOST_QUERY_IDS:]),
            repair=self.change.repair,
            empty_write=self._empty_write,
            undrained=self.fills_streams,
            **self._basis() | facts,
        )
        claim = self.state.claim and fingerprints.signed(self.state.claim, self.state, self.upstream)
        changes = {"claim": claim, "build": build, "replacing": None, "disturbed": False, "added": ()}
        if self._is_open or self.state.log.replacing:
            self.write(then=["COMMIT"] if self._is_open else [], **changes)
            self._is_open = False
        else:
            self.note(**changes)
        self.update(claim=claim)

    def confirm(self, disturbed: bool = False) -> None:
        """Record that the table's rows equal the source's as they are, under this plan and with these inputs."""
        state, build = self.state, self.state.build
        assert build and state.rows
        if build.data not in PROVED:  # The source has caught up with a stale table.
            data: Data = excuse(self.planned) if self.planned.masked or self.planned.reduction else "identical"
            warnings = (masked_remark(state),) if self.planned.masked else ()
            build = replace(build, data=data, warnings=warnings, difference=None, provisional=False)
        claim = state.claim and fingerprints.signed(state.claim, state, self.upstream)
        if fingerprints.ran_again(self.planned, build):
            old_stamps = build.old_stamps or bool(self.planned.read_stamps and state.held.stamps)
            build = replace(build, old_stamps=old_stamps)
        if fingerprints.ran_again(self.planned, build) or state.moved_after_plan:
            build = replace(build, other_dates=other_dates(self.session, state, state.held))
        build = replace(build, contents=state.contents, source=state.rows.source, **self._basis())
        self.note(claim=claim, build=build, disturbed=disturbed)
        self.update(claim=claim)
        self.confirmed = True

    def _basis(self) -> dict[str, Any]:
        """All that the object is built from now."""
        state, upstream, planned = self.state, self.upstream, self.planned
        return {
            "fingerprint": "" if self.change.seed else planned.fingerprint,
            "upstream_objects": fingerprints.upstream_objects(state, upstream),
            "upstream_rows": fingerprints.upstream_rows(state, upstream),
            "external": fingerprints.external_versions(state, upstream),
            "history": fingerprints.history(planned) if is_replayed(planned) else None,
            "hiding": fingerprints.hiding(planned, upstream),
            "plan_id": self.target.plan.plan_id,
        }

    def write(self, then: Iterable[str] = (), **changes: Any) -> None:
        """Log a change of state before going on."""
        state = self._next(changes)
        self.target.run_log.write(self.session, self.planned.target, state, then=then)
        self.update(log=state)

    def note(self, **changes: Any) -> None:
        """Log a change of state soon, with others."""
        self.update(log=self._next(changes))
        self.target.run_log.note(self.planned.target, self.state.log)

    def _next(self, changes: dict[str, Any]) -> State:
        return replace(self.state.log, revision=self.state.log.revision + 1, **changes)
