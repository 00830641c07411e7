"""End a run: foreign keys, the proof of lineage, and the verdicts in the run log."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.builders.foreign_keys import add_foreign_keys
from airflow_lineage_migrate.apply.checks.caveats import find_caveats
from airflow_lineage_migrate.apply.checks.lineage import LineageProof
from airflow_lineage_migrate.apply.diff.catalog import read_entries
from airflow_lineage_migrate.apply.diff.change_set import unmatched_rules
from airflow_lineage_migrate.apply.diff.contents import read_contents
from airflow_lineage_migrate.apply.diff.object_state import TargetState
from airflow_lineage_migrate.apply.diff.observe import glance
from airflow_lineage_migrate.apply.grants.update import update_grants
from airflow_lineage_migrate.apply.results import Outcome, RunResult
from airflow_lineage_migrate.apply.state.records import Granted, RunEnd, RunStart, State, Verdict
from airflow_lineage_migrate.apply.state.run_log import Reading, decode
from airflow_lineage_migrate.client.listings import find_objects
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan


class Ending:
    def __init__(
        self, target: Target, states: TargetState, outcomes: Mapping[Name, Outcome], started_at: datetime
    ) -> None:
        self._target, self._states, self._outcomes, self._started_at = target, states, outcomes, started_at
        passed = (states[name] for name, outcome in outcomes.items() if outcome.ok)
        self.lineage = LineageProof(target, passed, trust_log=True)

    @classmethod
    def from_log(cls, target: Target, session: Session) -> Ending:
        """For a run whose objects were built in other processes."""
        reading = target.run_log.read(session, [RunStart, Outcome], run_id=target.options.run_id)
        # A cleared run keeps its id, and may have taken a newer plan since.
        rows = (row for row in reading.rows(Outcome).values() if row.plan_id == target.plan.plan_id)
        logged = {outcome.name: outcome for outcome in (decode(Outcome, row) for row in rows)}
        start = reading.rows(RunStart).get("")
        chosen = {*((decode(RunStart, start).selected if start else logged) or target.plan.objects), *logged}
        states = TargetState(target.plan)
        names = (name for name in target.plan.objects if name in chosen)
        states.update(*glance(target, session, names, markers=False).values())
        states.update(*glance(target, session, [n for n, it in states.items() if it.planned.read_stamps]).values())
        unreached = "It was not built: something that it needs failed, or the run was stopped."
        outcomes = {n: logged.get(n) or s.outcome("skipped", unreached) for n, s in states.items()}
        return cls(target, states, outcomes, start.logged_at if start and start.logged_at else target.login.now)

    def conclude(self) -> RunResult:
        """Once `lineage` is settled."""
        target = self._target
        target.retrying(self._remember_reloaded)
        warnings = (*unmatched_rules(target), *add_foreign_keys(target, self._states), *self._harm_outside_selection())
        logged = target.retrying(lambda session: target.run_log.read(session, [State, Granted]))
        caveats = find_caveats(target, logged.records(State), self._states, self._outcomes)
        outcomes = {
            name: self.lineage.judged(it).warned(*caveats[name] if it.ok else ()) for name, it in self._outcomes.items()
        }
        granting = update_grants(target, self._states, logged)
        warnings += granting.warnings
        end = RunEnd(target.retrying(lambda session: find_departed(target, session, logged)), warnings, granting.errors)
        self.lineage.record()
        for outcome in outcomes.values():
            target.run_log.note(outcome.target, Verdict(outcome))
        target.run_log.note(None, end)
        target.retrying(target.run_log.flush)
        ids, whole = (target.options.run_id, target.plan.plan_id), len(outcomes) == len(target.plan.objects)
        return RunResult(*ids, self._started_at, outcomes, True, end.departed, warnings, whole, errors=end.errors)

    def _remember_reloaded(self, session: Session) -> None:
        """Hash what was reloaded once more, now with its change marker, so that the next run need not read it.

        A marker read after COMMIT proves nothing by itself: someone may have written in between.
        """
        names = [name for name, it in self._outcomes.items() if it.status == "built" and it.rows_before is not None]
        read_contents(self._target.run_log, session, glance(self._target, session, names).values())

    def _harm_outside_selection(self) -> Iterator[str]:
        plan = self._target.plan
        for name in (name for name, outcome in self._outcomes.items() if outcome.status == "built"):
            readers = (below for below in plan.graph.successors(name) if name in plan.objects[below].inputs)
            if not (left := listing(below for below in readers if not (below in self._outcomes or below.kind))):
                continue
            if self._outcomes[name].replaced:
                yield f"{name} was replaced, so {left} has no edge from it until a run selects that too."
            elif self._states[name].held.ignored_keys and (build := self._states[name].build) and not build.filled:
                yield f"{name} generated new keys, so {left} may not join to it until a run selects that too."


def find_departed(target: Target, session: Session, logged: Reading | None = None) -> tuple[Name, ...]:
    """Objects that the migration made, that still exist, and that the plan no longer holds."""
    planned = {found.target for found in target.plan.objects.values()}
    states = (logged or target.run_log.read(session, [State])).records(State)
    claims = {name: state.claim for name, state in states.items() if state.claim and name not in planned}
    plain = [name for name in claims if not name.kind]
    existing = (
        item for kind in ("table", "function", "sequence") for item in read_entries(session, kind, plain).items()
    )
    others = find_objects(session, claims.keys() - set(plain))
    return tuple(sorted({*others, *(name for name, entry in existing if claims[name].covers(entry.created))}))


def poll_finish(target: Target) -> RunResult | None:
    """End the run if its lineage is settled. None means that edges are still due: ask again, from any process."""
    ending = target.retrying(lambda session: Ending.from_log(target, session))
    return ending.conclude() if target.retrying(ending.lineage.poll) else None


def read_result(target: Target) -> RunResult | None:
    """What the run log says of each object, in whichever run last had it."""
    kinds = [RunStart, State, Outcome, Verdict, RunEnd]
    reading = target.retrying(lambda session: target.run_log.read(session, kinds))
    if not reading.found:
        return None
    head = reading.rows(RunStart).get("") or reading.found[0]
    last = reading.rows(RunEnd).get("")
    end = decode(RunEnd, last) if last and last.run_id == head.run_id else None
    outcomes = dict(_applying(reading, target.plan))
    departed, warnings = (end.departed, end.warnings) if end else ((), ())
    touched = {row.target for row in reading.found if row.run_id == head.run_id}
    return RunResult(
        head.run_id,
        head.plan_id,
        head.logged_at or target.login.now,
        outcomes,
        bool(end),
        departed,
        warnings,
        len(outcomes) == len(target.plan.objects),
        frozenset(name for name, outcome in outcomes.items() if str(outcome.target) not in touched),
        end.errors if end else (),
    )


def _applying(reading: Reading, plan: Plan) -> Iterator[tuple[Name, Outcome]]:
    """A pass under another plan says nothing of an object that this plan builds differently."""
    latest, states = _latest_outcomes(reading), reading.records(State)
    for name, planned in plan.objects.items():
        if planned.target not in latest:
            continue
        plan_id, outcome = latest[planned.target]
        build = states.get(planned.target, State()).build
        if plan_id == plan.plan_id:
            yield name, outcome
        elif not outcome.ok or (build and build.fingerprint == planned.fingerprint):
            yield name, outcome.warned(f"This verdict is from plan {plan_id}.")


def _latest_outcomes(reading: Reading) -> dict[Name, tuple[str, Outcome]]:
    """Each with the id of its plan."""
    built = reading.rows(Outcome)
    latest = {Name.parse(target): (row.plan_id, decode(Outcome, row)) for target, row in built.items()}
    for target, row in reading.rows(Verdict).items():
        earlier = built[target].logged_at if target in built else None
        if not (earlier and row.logged_at and earlier > row.logged_at):
            latest[Name.parse(target)] = row.plan_id, decode(Verdict, row).outcome
    return latest
