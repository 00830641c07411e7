"""Build one object, whoever asks: decide, guard, build, and try again after a transient error."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

from airflow_lineage_migrate.apply.account import Target, time_limit, use_warehouse
from airflow_lineage_migrate.apply.builders import BUILDERS, ddl, stream, swap, task
from airflow_lineage_migrate.apply.builders.transaction import Transaction
from airflow_lineage_migrate.apply.checks.drift import outdated_inputs
from airflow_lineage_migrate.apply.checks.verdict import may_hold_hidden_values, what_is_left
from airflow_lineage_migrate.apply.diff.change import Change
from airflow_lineage_migrate.apply.diff.decide import decide, describe_edit, repair_or_exclude, superseded
from airflow_lineage_migrate.apply.diff.dependents import describe_breakage
from airflow_lineage_migrate.apply.diff.object_state import TargetState
from airflow_lineage_migrate.apply.diff.observe import has_moved, observe
from airflow_lineage_migrate.apply.guard import check_once
from airflow_lineage_migrate.apply.results import BuildError, Event, OldReadError, Outcome
from airflow_lineage_migrate.apply.state.lease import Lease, LeaseError, abort_transactions
from airflow_lineage_migrate.apply.state.records import Build
from airflow_lineage_migrate.client.session import Session, WarehouseError
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, identifier

_STATEMENT_TIMEOUT = 630
_NAME_TAKEN = (2002, 3041)
_LONGEST_TAGGED_NAME = 250  # QUERY_TAG takes 2,000 characters, and JSON may spend six on one.


class Worker:
    """Builds objects one after another, on one session."""

    def __init__(
        self,
        target: Target,
        states: TargetState,
        lease: Lease,
        session: Session | None = None,
        just_observed: bool = False,
    ) -> None:
        self._just_observed = just_observed
        self._target, self._states, self._lease = target, states, lease
        self._session = session
        self._warehouse = self._target.warehouse

    def build(self, name: Name, force: bool, seed: bool = False) -> Outcome:
        started = time.monotonic()
        work = Transaction(self._target, self._states, self._lease, name)
        work.change = replace(work.change, seed=seed)
        work.on_older_session = self._session not in (None, self._target.session)
        self._target.options.progress(Event("start", "", name))
        try:
            outcome = self._with_retries(work, force)
        except BaseException as error:
            if not isinstance(error, Exception):  # An interrupt, or a task's time limit.
                self._target.cancel()
                self._clean_up(work, unsure=True)
            raise
        finally:
            self._detach()
        return replace(outcome, seconds=round(time.monotonic() - started, 3))

    def _with_retries(self, work: Transaction, force: bool) -> Outcome:
        pauses, before = self._target.pauses(), work.state.log.build
        interrupted = False
        while True:
            try:
                self._attach(work)
                if interrupted:
                    self._resynchronize(work)
                # A COMMIT whose answer was lost has done what force asked for.
                return self._attempt(work, force and work.state.log.build == before, before)
            except OldReadError:
                interrupted, work.on_older_session = True, False
                self._disconnect()
            except LeaseError as error:
                return _failure(work, error)
            except (WarehouseError, BuildError) as error:
                interrupted = True
                if isinstance(error, WarehouseError) and error.transient:
                    self._disconnect()
                if not (error.transient and self._target.wait_to_retry(pauses, error, work.planned.name)):
                    outcome = _failure(work, error)
                    unsure = isinstance(error, WarehouseError) and (error.transient or error.cancelled)
                    return outcome.warned(*self._clean_up(work, unsure))

    def _attempt(self, work: Transaction, force: bool, before: Build | None) -> Outcome:
        work.failed_step, work.confirmed = None, False
        name, warnings = work.planned.name, list[str]()
        if work.state.entry and not self._just_observed and has_moved(work.session, work.state):
            self._observe(work)
        self._recover(work)
        warnings += stream.drain(work, interrupted=True)
        if work.state.adopted:
            work.write()
            work.update(adopted=False)
            before = work.state.log.build
            work.target.tell("It was re-created just as it was built, so it is the migration's again.", name)
        decision = decide(work.state, work.upstream, force)
        was_written = (built := work.state.log.build) is not None and built.at != (before and before.at)
        if isinstance(decision, Outcome) and not (decision.ok and was_written):
            return decision.warned(*warnings)
        if isinstance(decision, Change):
            if too_old := superseded(work.state, self._target.plan.plan_id):  # By a run that this one waited for.
                raise BuildError(too_old)
            work.change, work.before = replace(decision, seed=work.change.seed), work.state
            _check_dependencies(work)
            check_once(self._target, work.planned)
            BUILDERS[work.planned.kind].reconsider(work)
            warnings += describe_breakage(self._target, work.session, {name: decision}).get(name, ())
            edit = describe_edit(work.state) if work.state.claim else f"{work.planned.target} was someone else's."
            holds_more = may_hold_hidden_values(work.state, work.upstream)
            warnings += stream.before_writing(work)
            warnings += BUILDERS[work.planned.kind].build(work)
            warnings += stream.drain(work)
            if work.kept_edit:
                warnings.append(f"{edit} It is overwritten. {work.kept_edit} keeps it as it was, until `cleanup`.")
                warnings += [f"{work.kept_edit} may hold values that are hidden now."] if holds_more else []
        if work.confirmed:
            return work.state.as_built("unchanged").warned(*warnings)
        outcome, replaced = work.state.as_built("built").warned(*warnings), work.change.verb in ("replace", "overwrite")
        return replace(outcome, reason=work.change.reason, replaced=replaced, kept_edit=work.kept_edit)

    def _observe(self, work: Transaction) -> None:
        observe(self._target, work.session, self._states, [work.planned.name])

    def _recover(self, work: Transaction) -> None:
        task.resume_paused(work)
        if swap.recover(work):
            self._observe(work)

    def _resynchronize(self, work: Transaction) -> None:
        """After an error nothing in memory is trusted: a COMMIT may or may not have happened."""
        abort_transactions(work.session, (work.name,))
        self._target.run_log.flush(work.session)
        self._observe(work)

    def _clean_up(self, work: Transaction, unsure: bool) -> list[str]:
        """Leave no lock and no table aside. Returns a warning if that has to wait for the next run."""
        try:
            with work.tidying():
                if unsure or work.state.log.replacing:
                    self._disconnect()  # It may be dead, or still busy with an interrupted query.
                    self._attach(work)
                    self._resynchronize(work)
                    self._recover(work)
                if work.change.verb == "reload" and work.planned.table and not work.state.log.disturbed:
                    work.note(disturbed=True)
        except (WarehouseError, BuildError) as second:
            self._lease.abandoned = True
            return [f"Cleaning up after the failure failed too: {second} The next run does it."]
        return []

    def _attach(self, work: Transaction) -> None:
        if not self._session:
            self._session, self._warehouse = self._target.new_session(), self._target.warehouse
        session = work.session = self._session
        session.tag = session.tag | {"object": str(work.planned.name)[:_LONGEST_TAGGED_NAME]}
        session.settings = time_limit(work.state.settings.statement_timeout)
        session.watcher = work
        if (wanted := work.state.settings.warehouse or self._target.warehouse) != self._warehouse:
            use_warehouse(session, wanted)
            self._warehouse = wanted

    def _detach(self) -> None:
        if session := self._session:
            session.tag.pop("object", None)
            session.settings, session.watcher = time_limit(self._target.config.statement_timeout), None

    def _disconnect(self) -> None:
        if self._session:
            self._target.discard(self._session)
            self._session = None

    def close(self) -> None:
        """A borrowed session goes back as it came."""
        if self._session is not self._target.session:
            self._disconnect()
        elif self._warehouse != self._target.warehouse:
            with suppress(WarehouseError):
                use_warehouse(self._target.session, self._target.warehouse)


def _check_dependencies(work: Transaction) -> None:
    unbuilt = [above.planned.name for above in work.upstream.through_views if not above.build]
    if unbuilt and not work.change.seed:
        raise BuildError(
            f"{work.planned.name} needs {listing(unbuilt)}, which this migration has not built. Its target is "
            "untouched. Build that first, as --upstream does."
        )


def _failure(work: Transaction, error: WarehouseError | BuildError) -> Outcome:
    if isinstance(error, BuildError):
        failed = work.state.outcome("failed", str(error), data=error.data, difference=error.difference)
    else:
        failed = work.state.outcome("failed", _explain(work, error))
    ids = (*work.query_ids[-100:], *filter(None, [getattr(error, "query_id", "")]))
    return replace(failed, transient=error.transient, reason=work.change.reason, query_ids=ids)


def _other_role(work: Transaction, error: WarehouseError) -> str | None:
    """The fix, if the cause is that another role has re-created the object and so owns it."""
    state, role = work.state, work.target.login.role
    if not state.log.claim:
        return None
    if not state.entry and error.errno in _NAME_TAKEN:
        return (
            f"Another role has re-created it, and {identifier(role)} cannot see it. Grant that role to "
            f"{identifier(role)}, or have its owner drop or rename it."
        )
    if not (state.entry and error.not_allowed):
        return None
    kind, name, signature = (
        state.entry.kind,
        work.planned.target,
        BUILDERS[work.planned.kind].overloads(work.planned)[0],
    )
    with suppress(WarehouseError, BuildError):
        for owner in ddl.read_owners(work.session, kind, name, role, signature):
            on = f"{'VIEW' if kind.endswith('view') else kind.upper()} {name.sql}{signature}"
            return (
                f"It belongs to {owner}. Unless {identifier(role)} inherits that role, have an administrator run: "
                f"GRANT OWNERSHIP ON {on} TO ROLE {identifier(role)} COPY CURRENT GRANTS;"
            )
    return None


def _explain(work: Transaction, error: WarehouseError) -> str:
    step = work.failed_step
    where = f" in the statement from {step.origin} {step.where}".rstrip() if step and step.origin != "generated" else ""
    query = f" (query {error.query_id})" if error.query_id else ""
    left = what_is_left(work.state, work.upstream)
    if error.transient:
        state, fix = "It holds its old rows or its new ones.", "Run again."
    elif error.errno == _STATEMENT_TIMEOUT:
        state, fix = left, "Raise statement_timeout, or give it a larger warehouse under objects."
    elif advice := _other_role(work, error):
        state, fix = left, advice
    elif error.not_allowed and (unseen := [name for name, marker in work.state.external.items() if not marker]):
        state = left
        fix = f"Check that {listing(unseen)}, listed under external, is on the target and granted to the role."
    elif error.not_allowed:
        state, fix = left, "`lineage-migrate doctor` prints the missing GRANTs."
    elif not error.cancelled and (outdated := work.planned.action != "copy" and outdated_inputs(work.upstream)):
        state, fix = left, f"{outdated}."
    elif not error.cancelled and (broken := [up.planned for up in work.upstream.through_views if up.planned.broken]):
        state, fix = left, f"It reads a view that is broken at the source. {repair_or_exclude(broken[0].name)}"
    elif work.planned.action == "ddl" and "compilation error" in str(error):
        state = left
        fix = f"If it is broken at the source too, repair it there or add {work.planned.name} to exclude."
    elif error.cancelled or work.planned.action != "replay":
        state, fix = left, "Run again once the cause is gone."
    else:
        state = left
        fix = "Correct the source's rows, or set rows: exact or a sql_file for the table, and plan again."
    state = state if work.planned.table else "The object on the target is as it was."
    return f"{work.planned.name} failed{where}{query}: {str(error).rstrip('.')}. {state} {fix}"
