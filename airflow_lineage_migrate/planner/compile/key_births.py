"""Tell where SQL generates a key that several rows can get."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from airflow_lineage_migrate.plan.model import digest
from airflow_lineage_migrate.planner.compile.feeds import NEW_KEYS
from airflow_lineage_migrate.sql.lineage import ColumnFlow
from airflow_lineage_migrate.sql.lineage.carried import reads_a_column
from airflow_lineage_migrate.sql.lineage.naming import plain_sql
from airflow_lineage_migrate.sql.memo import with_zeros
from airflow_lineage_migrate.sql.volatility import is_hash, unpinned, volatility_of


def is_made_once(flow: ColumnFlow) -> bool:
    """As the keys of `SET batch = (SELECT s.NEXTVAL)` and `MD5(SYSDATE())` are."""

    def is_once(node: exp.Expr) -> bool:
        if is_hash(node):
            return not reads_a_column(node) and any(volatility_of(each) in ("clock", "time") for each in node.walk())
        query = node.find_ancestor(exp.Select) if volatility_of(node) in NEW_KEYS else None
        return bool(query and not query.args.get("from_"))

    return any(map(is_once, flow.expressions))


def births(flow: ColumnFlow) -> Iterator[str]:
    """The places in subqueries at which its keys are generated. A join can then hand one key to several rows."""
    for node in flow.expressions:
        query = node.find_ancestor(exp.Select) if volatility_of(node) in NEW_KEYS else None
        if query and query.find_ancestor(exp.CTE, exp.From, exp.Join, exp.Select, exp.Merge):
            yield digest(with_zeros(unpinned(plain_sql(query))), [each is node for each in query.walk()].index(True))
