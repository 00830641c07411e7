"""Which policies on upstream rows act on a table's own rows too."""

from __future__ import annotations

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.definitions import Definitions
from airflow_lineage_migrate.planner.hidden.facts import Facts
from airflow_lineage_migrate.planner.hidden.marks import Marks
from airflow_lineage_migrate.planner.history.relation import Relation


def guarded_alike(table: Relation, received: Marks, reader: Definitions) -> set[Name]:
    """The tables above it whose policies on rows it has too. Another policy may show the rows that those hide."""
    if not ((facts := reader.today(table)) and facts.row_policies):
        return set()
    above = {mark.origin.table for mark in received.all if mark.origin.cause == "policy" and not mark.origin.column}
    tables = _with_originals(table, reader)
    described = list(filter(None, map(reader.today, tables)))
    alike = {name for name in above if any(_has_all(each, reader.facts.get(name)) for each in described)}
    return alike | (above & {each.names[-1] for each in tables})


def _has_all(facts: Facts, other: Facts | None) -> bool:
    """A policy whose name the role may not see equals no other."""
    theirs = other.row_policies if other else []
    return bool(theirs) and all(policy.name and policy in facts.row_policies for policy in theirs)


def _with_originals(table: Relation, reader: Definitions) -> list[Relation]:
    """A clone has its original's policies, until an ALTER changes those of either."""
    tables = [table]
    while (made := table.creation) and made.head.form == "clone" and not table.policy_ddl:
        if not (model := reader.model(table)) or any(ran.position > made.position for ran in model.policy_ddl):
            break
        tables.append(table := model)
    return tables
