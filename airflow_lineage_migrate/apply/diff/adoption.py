"""Take back an object that someone re-created just as it was built, as `dbt run` does with an unchanged model."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from airflow_lineage_migrate.apply.builders import BUILDERS, ddl
from airflow_lineage_migrate.apply.checks import rows
from airflow_lineage_migrate.apply.checks.key_counts import compare_key_counts
from airflow_lineage_migrate.apply.checks.old_stamps import other_dates
from airflow_lineage_migrate.apply.diff import fingerprints
from airflow_lineage_migrate.apply.diff.object_state import ObjectState, Upstream
from airflow_lineage_migrate.apply.state.records import Build, Claim
from airflow_lineage_migrate.client.session import RefusedError, Session
from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.sql.ddl import read_definition

_STEP = re.compile(r"\bincrement by (-?\d+)", re.IGNORECASE)


def adopted(session: Session, state: ObjectState, upstream: Upstream) -> ObjectState:
    """`state` with a claim on the new object, if that has the definition and the rows of the last build.

    Nothing is logged here: only the holder of the object's lease may do that.
    """
    entry, claim, build = state.entry, state.claim, state.build
    if not (state.recreated and entry and claim and build) or entry.kind != state.planned.kind:
        return state
    if state.log.added or state.log.replacing or state.damage:
        return state
    same = None
    with suppress(RefusedError, SqlError):  # What cannot be read counts as different.
        if state.contents == build.contents or _differs_only_in_stamps(session, state, upstream, build):
            same = _claim_if_same(session, state, upstream, replace(claim, since=entry.created, until=entry.created))
    if not same:
        return state
    # Its edges are those of the SQL that re-created it. If some are lacking, it is built again.
    lacks_edges = state.edges.lacking if state.edges else bool(state.expected.edges)
    reads = "" if lacks_edges else fingerprints.upstream_objects(state, upstream)
    build = replace(build, at=entry.created, filled=None, upstream_objects=reads, repair=False)
    if state.contents != build.contents:
        build = replace(build, other_dates=other_dates(session, state, state.held))
    if state.planned.counter:  # A new sequence starts over, so it must be moved past the copied keys again.
        build = replace(build, fingerprint="", floor=None)
    log = replace(state.log, claim=same, build=replace(build, contents=state.contents), disturbed=False)
    return replace(state, log=log, claim=same, recreated=False, adopted=True)


def _differs_only_in_stamps(session: Session, state: ObjectState, upstream: Upstream, build: Build) -> bool:
    """A column such as LOADED_AT gets other values whenever the same SQL runs."""
    columns, now, then = state.held, state.contents, build.contents
    if not (columns.stamps and now and then) or (now.count, now.columns) != (then.count, then.columns):
        return False
    if build.data != "identical" or set(columns.ignored) != set(columns.stamps) or state.planned.has_telling_stamps:
        return False
    probe = state.probes(columns).target
    needs = {each.planned.name: each.planned for each in upstream.direct}
    is_equal = rows.measure(session, [probe])[probe] == build.source
    return is_equal and not any(compare_key_counts(session, state, columns, needs))


def _claim_if_same(session: Session, state: ObjectState, upstream: Upstream, claim: Claim) -> Claim | None:
    planned = state.planned
    texts = [
        ddl.read_ddl(session, planned.kind, planned.target, signature)
        for signature in BUILDERS[planned.kind].overloads(planned)
    ]
    if planned.counter:  # Where it starts does not count, since its build moves it on.
        step = _STEP.search(texts[0])
        return claim if step and int(step[1]) == planned.counter.step else None
    if not planned.table:
        # A claim of an earlier release has no definition. Then only the plan can say what was built.
        built = claim.definition or fingerprints.defined(planned, (step.sql for step in planned.recipe.setup))
        return claim if fingerprints.defined(planned, texts) == built else None
    found = read_definition(texts[0])
    shape = replace(
        planned.table,
        columns=tuple(found.columns),
        constraints=tuple(found.constraints),
        cluster_by=found.cluster_by,
        comment=found.comment,
    )
    layout = claim.layout or fingerprints.signature(state, upstream, edges=False)
    built_as = layout, claim.annotations, claim.policies
    is_now = fingerprints.signature(state, upstream, shape, edges=False), fingerprints.annotated(shape)
    if (*is_now, len(found.policies)) != built_as:
        return None
    return replace(claim, starts={column.name: column.identity.start for column in found.columns if column.identity})
