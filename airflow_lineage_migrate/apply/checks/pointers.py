"""Compare generated keys by the rows that they stand for, since their values differ between the accounts."""

from __future__ import annotations

from airflow_lineage_migrate.apply.account import Target
from airflow_lineage_migrate.apply.checks import rows
from airflow_lineage_migrate.apply.checks.rows import Pointer, Probe
from airflow_lineage_migrate.apply.diff.columns import TableColumns
from airflow_lineage_migrate.apply.diff.object_state import ObjectState
from airflow_lineage_migrate.client.session import Session


def misdirected(
    target: Target, session: Session, state: ObjectState, columns: TableColumns, rounded: bool = False
) -> tuple[Probe, Probe] | None:
    """The probes of the target and the source, if a key in an ignored column stands for different rows in them."""
    _, ours, theirs = state.probes(columns)
    pointers = _pointers(target, state, columns) if theirs else ()
    if not (theirs and pointers):
        return None
    named = {pointer.column for pointer in pointers}
    stamps = tuple(column for column in columns.shared if column in ours.stamps or column.name in named)
    mirrored = (
        it._replace(parent=it.parent._replace(table=it.twin or theirs.table), twin=it.twin and it.parent.table)
        for it in pointers
    )
    ours = ours._replace(stamps=stamps, pointers=pointers, rounded=rounded)
    theirs = ours._replace(table=theirs.table, pointers=tuple(mirrored))
    measured = rows.measure(session, [ours, theirs])
    return None if measured[ours] == measured[theirs] else (ours, theirs)


def _pointers(target: Target, state: ObjectState, columns: TableColumns) -> tuple[Pointer, ...]:
    found = []
    for name, key, column in state.planned.borrowed_keys:
        parent = target.plan.objects.get(name)
        if not (parent and parent.shared) or column not in columns.ignored or column in columns.hidden:
            continue
        if parent.target != target.places.config.names.target(name):
            continue  # The guard refuses that table.
        its = TableColumns.of(parent)
        if any(each.name == key for each in its.shared):
            probe = Probe(parent.target, its.compared, rounded=True)
            twin = target.places.imported(parent.shared)
            found.append(Pointer(column, key, probe, twin, not (_is_number(its, key) and _is_number(columns, column))))
    own = Probe(state.planned.target, columns.compared, rounded=True)
    unchecked = {each.name for each in columns.shared if each.name in columns.ignored}
    for column, key in state.planned.linked_keys:
        if {column, key} <= unchecked:
            found.append(
                Pointer(column, key, own, None, not (_is_number(columns, key) and _is_number(columns, column)))
            )
    return tuple(found)


def _is_number(columns: TableColumns, name: str) -> bool:
    return any(each.name == name and rows.is_number(each) for each in columns.shared)
