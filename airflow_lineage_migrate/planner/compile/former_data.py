"""An input's column may be a stamp today, and have held data when a table read it. Then the table holds that data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from airflow_lineage_migrate.errors import SqlError, listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.compile.blockers import Blocked
from airflow_lineage_migrate.planner.compile.column_flow import RESULT, Flows, form_of
from airflow_lineage_migrate.planner.compile.context import Context
from airflow_lineage_migrate.planner.compile.feeds import Feed, Followed, InputColumn
from airflow_lineage_migrate.planner.compile.stamps import Values
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.history.slice import Slice
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.edit import apply_edits
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.sql.statement import outline
from airflow_lineage_migrate.sql.tokens import words_in

_ALWAYS, _NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


def compare_former_data(followed: Followed, chosen: Slice, context: Context, flows: Flows) -> None:
    past = _Past(context, flows)
    for column, feed in followed.feeds.items():
        if _is_excused(feed) and (since := past.inherited_since(chosen.name, feed)) > _ALWAYS:
            writes = (ran for ran in chosen.writes if column in followed.written.get(ran.record.where, [column]))
            if any(ran.record.started < since and _may_give_values(ran) for ran in writes):
                feed.values = Values({"data"})


def compare_data_from_history(followed: Followed, source: SourceObject, context: Context, flows: Flows) -> None:
    """A file's SQL may give a stamp where the table's real statements wrote data."""
    past, target = _Past(context, flows), context.resolver.target(source.name)
    events = source.history.table.events if source.history else []
    start = max((place for place, ran in enumerate(events) if ran.empties), default=0)
    writes = {form_of(ran.text, exact=False): ran for ran in events[start:] if _may_give_values(ran)}.values()
    for column, feed in followed.feeds.items():
        if feed.is_stamp and any(past.constants_written(ran, target, column) - feed.values.constants for ran in writes):
            feed.values = Values({"data"})


def stamp_doubts(stamps: Sequence[str], chosen: Slice) -> Iterator[str]:
    """A replay gives stamps to rows in which a write that it lacks may have put data."""
    blind = chosen.blind_writes if stamps else []
    named = [column for column in stamps if any(column in words_in(ran.text) for ran in blind)]
    if doubted := listing(map(spell, named if chosen.start else stamps)):
        write = "a write to a table whose name is not on record" if chosen.start else "a write older than the history"
        yield f"{doubted} is taken for a stamp, and is not compared. At the source, {write} may have put data there."


@dataclass(frozen=True)
class _Past:
    context: Context
    flows: Flows

    def inherited_since(self, name: Name, feed: Feed) -> datetime:
        """From when on the stamps and random values that reach the feed have been what they are today."""
        functions = self.context.timeline.function_creations.keys() & self.context.decisions[name].inputs
        return max([*map(self._since, sorted(feed.inputs)), *map(self._function_since, functions)], default=_ALWAYS)

    def _since(self, column: InputColumn) -> datetime:
        known, name = self.flows.generated_since, self.context.by_target.get(column[0])
        if column not in known:
            known[column] = _ALWAYS  # A table may read itself.
            feed = self.flows.followed.get(column[0], Followed()).feeds.get(column[1])
            if name and feed and _is_excused(feed):
                known[column] = self._own_since(name, column[1], feed)
        return known[column]

    def _own_since(self, name: Name, column: str, feed: Feed) -> datetime:
        """When it was first emptied or replaced after the last statement that may have given it other values."""
        inherited, is_view = self.inherited_since(name, feed), self.context.sources[name].kind != "table"
        lives = self.context.timeline.ever_named(name)
        events = sorted({ran for life in lives for ran in life.events}, key=lambda ran: ran.position)
        replay = self.context.decisions[name].replay
        kept = set(replay.writes if replay else [ran for ran in events if ran.head.verb == "create"][-1:])
        alike, since = {form_of(ran.text, exact=False) for ran in kept}, _NEVER
        for ran in reversed(events):
            if ran not in kept and _may_give_values(ran):
                is_early, form = ran.record.started < inherited and not is_view, form_of(ran.text, exact=False)
                if is_early or (form not in alike and not self._gives_the_same(ran, name, column, feed.values)):
                    return max(since, inherited if is_view else _ALWAYS)
                alike.add(form)
            if ran.empties or ran.head.verb == "create":
                since = ran.record.started
        return inherited if is_view else _ALWAYS

    def _gives_the_same(self, ran: Ran, name: Name, column: str, today: Values) -> bool:
        try:
            then = list(self._values(ran, self.context.resolver.target(name), (column, STAR)))
        except (Blocked, SqlError):
            return False
        is_loaded = ran.head.verb == "load" or ran.head.form == "clone"
        return not is_loaded and all(it.content <= today.content and it.constants <= today.constants for it in then)

    def constants_written(self, ran: Ran, target: Name, column: str) -> set[str]:
        """Only what the statement itself spells out: its inputs need not be in the plan."""
        with suppress(Blocked, SqlError):
            return set[str]().union(*(each.constants for each in self._values(ran, target, (column,))))
        return set()

    def _values(self, ran: Ran, target: Name, columns: Sequence[str]) -> Iterator[Values]:
        text = self.context.with_target_names(ran.text, (ran.record.database, ran.record.schema))
        written = (each for each in outline(text).references if each.role == "write")
        text = apply_edits(text, [edit for each in written for edit in each.rename(target)])
        return (feed.values for column, feed in self.flows.of_statement(text, target) if column in columns)

    def _function_since(self, name: Name) -> datetime:
        """When a function that gives stamps or random values got the text that it has."""
        if not _is_excused(self.flows.read(self.context.resolver.target(name), RESULT)):
            return _ALWAYS
        creations = self.context.timeline.function_creations[name]
        bodies = [(_signature_and_body(ran), ran.record.started) for ran in creations]
        changes = (moment for place, (body, moment) in enumerate(bodies) if place and body != bodies[place - 1][0])
        return max(changes, default=_ALWAYS)


def _signature_and_body(creation: Ran) -> str:
    return " ".join(creation.text.partition("(")[2].split())


def _is_excused(feed: Feed) -> bool:
    return feed.is_stamp or feed.values.is_random


def _may_give_values(ran: Ran) -> bool:
    if ran.head.verb == "create":
        return ran.head.form in ("query", "clone")
    return ran.head.verb not in ("columns", "truncate", "delete")
