"""An input's column may be a stamp today, and have held data when a table last read it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.compile.feeds import Feed
from airflow_lineage_migrate.planner.compile.stamps import Values
from airflow_lineage_migrate.planner.history.slice import Slice
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.lineage import column_flows
from airflow_lineage_migrate.sql.statement import analyse
from airflow_lineage_migrate.sql.volatility import volatility_of


def compare_former_data(feeds: Mapping[str, Feed], chosen: Slice, inputs: Iterable[Name], timeline: Timeline) -> None:
    """If an input began to generate a column after the table's last statement, the table inherits no excuse."""
    inherited = [feed for feed in feeds.values() if feed.inputs and (feed.is_stamp or feed.values.is_random)]
    if inherited and chosen.ordered and any(_began_to_generate(name, chosen.ordered[-1], timeline) for name in inputs):
        for feed in inherited:
            feed.values = Values({"data"})


def _began_to_generate(name: Name, last: Ran, timeline: Timeline) -> bool:
    events = sorted((ran for life in timeline.ever_named(name) for ran in life.events), key=lambda ran: ran.position)
    now = _generated(ran for ran in reversed(events) if ran.position > last.position)
    then = _generated(ran for ran in reversed(events) if ran.position < last.position) if now else {}
    return any(is_generated and then.get(column) is False for column, is_generated in now.items())


def _generated(newest_first: Iterable[Ran]) -> dict[str, bool]:
    """For each column of the newest statement that has any: whether the clock, a sequence or chance feeds it."""
    for ran in newest_first:
        with suppress(SqlError):
            if flows := column_flows(analyse(ran.text).tree, lambda _: None):
                return {flow.column: any(map(volatility_of, flow.expressions)) for flow in flows}
    return {}
