"""Tell the inputs whose values reach a table from those that only choose its rows."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.planner.history.columns import declared_columns
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice, replayed_text
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage import column_flows
from airflow_lineage_migrate.sql.statement import analyse


def only_filters(chosen: Slice, columns: Sequence[str]) -> bool:
    """Whether no value of an input reached the table, as with `DELETE FROM t USING a` or `SET gone = TRUE FROM a`."""
    made = {work.creation: work for work in chosen.work if work.creation}
    feeds: list[tuple[set[Relation], set[Relation | None]]] = []
    try:
        for ran in dict.fromkeys(chosen.parsed):
            work = made.get(ran)
            view = work if work and work.is_view else None
            written = {view} if view else chosen.writes.get(ran, set())
            if written and ran.head.verb != "delete":
                feeds.append((written, _values_from(chosen, ran, view, columns)))
    except SqlError:
        return False
    reached: set[Relation | None] = {None}
    while more := {each for written, read in feeds if read & reached for each in written} - reached:
        reached |= more
    return chosen.table not in reached


def _values_from(chosen: Slice, ran: Ran, view: Relation | None, columns: Sequence[str]) -> set[Relation | None]:
    """The table and the work tables whose values the statement wrote. None stands for any input."""
    text = replayed_text(ran)
    statement = analyse(f"CREATE TABLE RESULT AS {text}" if ran.head.verb == "create" else text)
    own: dict[int, Relation | None] = {}
    for reference in statement.references:
        if reference.role in ("read", "write"):
            name, relation = chosen.source_of(reference, chosen.work[view] if view else ran, view)
            own[id(reference.node)] = None if name else relation

    def columns_of(table: exp.Table) -> Sequence[str] | None:
        relation = own.get(id(table))
        if relation is None or any(each.head.changes for each in relation.events):
            return None
        return columns if relation is chosen.table else declared_columns(relation.creation) or None

    flows = column_flows(statement.tree, columns_of)
    return {own[id(table)] for flow in flows for table, _ in flow.sources if id(table) in own}
