"""A plan before it is published, with all that was learnt in making it. Only the plan leaves the source account."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Plan
from airflow_lineage_migrate.planner.also.left_behind import LeftBehind
from airflow_lineage_migrate.planner.compile.context import Rewritten
from airflow_lineage_migrate.planner.compile.decision import Decision
from airflow_lineage_migrate.planner.discover.source_object import Sources
from airflow_lineage_migrate.planner.hidden.analysis import Hidden
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice
from airflow_lineage_migrate.planner.history.statements import Ran, Record
from airflow_lineage_migrate.planner.publish.extracts import Extracts


@dataclass(frozen=True)
class Draft:
    plan: Plan
    previous: Plan | None
    sources: Sources
    decisions: Mapping[Name, Decision]
    shown: Mapping[Name, Sequence[Rewritten]]
    renames: Mapping[Name, list[Ran]]  # of each object that was looked at, excluded ones too
    archive: Mapping[Name, Mapping[str, Record]]  # as the last plan left it
    hidden: Hidden
    cache_statements: Callable[[Name], Iterator[str]]  # write what the next plan need not read again to that table
    extracts: Extracts

    @property
    def unfiltered(self) -> dict[Name, tuple[int, int]]:
        """The rows and bytes that each filtered table has at the source. The plan has only those that it keeps."""
        filtered = (name for name, rules in self.hidden.rules.items() if rules.conditions and name in self.sources)
        return {name: (self.sources[name].rows, self.sources[name].entry.bytes) for name in filtered}

    left_behind: tuple[LeftBehind, ...] = ()
    gone: Mapping[Name, Sequence[Relation]] = field(default_factory=dict)  # what the last plan's other names meant
    moves_the_archive: bool = False  # `archive` is that of a former metadata database

    def left_out(self, name: Name) -> list[tuple[Ran, str]]:
        """The table's statements in the history that are not replayed, each with the reason."""
        if name.kind or (history := self.sources[name].history) is None:
            return []
        replay = self.decisions[name].replay
        lives = dict.fromkeys([*history.timeline.ever_named(name), history.table])
        statements = {ran for life in lives for ran in (*life.events, *life.void) if ran.writes_rows}
        exact = self.decisions[name].exact
        unused = statements - ((exact.statements if exact else history).writes.keys() if replay is history else set())
        return [(ran, _why(ran, history, replay)) for ran in sorted(unused, key=lambda ran: ran.position)]


def _why(ran: Ran, history: Slice, replay: Slice | None) -> str:
    if ran.void:
        return ran.void
    if ran in history.writes and replay is history:
        return "`rows: exact` does not need it for the lineage"
    if ran in history.writes:
        return "other SQL is used" if replay else "the table is not replayed"
    return f"superseded by {history.start.record.label}" if history.start else "superseded"
