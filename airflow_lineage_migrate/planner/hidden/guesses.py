"""Check the resolver's work. Where it guessed, or passed over a hidden column, its answer is not used."""

from __future__ import annotations

from collections.abc import Iterator, Set
from itertools import pairwise

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.naming import naming_for
from airflow_lineage_migrate.sql.lineage.sources import is_comma, matches_by_name
from airflow_lineage_migrate.sql.lineage.statements import Analysis
from airflow_lineage_migrate.sql.split import scan
from airflow_lineage_migrate.sql.statement import Statement

_HOLD_ROWS = (exp.Query, exp.From, exp.Join, exp.Table, exp.CTE, exp.With, exp.DML, exp.Create, exp.MultitableInserts)


def is_a_guess(statement: Statement, analysis: Analysis, marked: Set[str], has_layouts: bool) -> bool:
    """`marked` are the columns that something hidden has reached. `has_layouts`: each table's columns are known."""
    name, tree, uses = naming_for("snowflake").name, statement.tree, analysis.uses
    seen = {id(node) for node, _ in uses.spelled} | {id(column.this) for column, _ in uses.excluded}
    unseen = (each for each in tree.find_all(exp.Column) if id(each.this) not in seen and not _is_a_name(each))
    if any(name(each) in marked for each in unseen) or not marked.isdisjoint(_dropped_arguments(statement)):
        return True
    is_matched = tree.find(exp.SetOperation) or any(each.columns for each in _aliases_of_queries(tree))
    if (uses.has_unknown_width and is_matched) or _has_an_unclear_join(statement):
        return True
    if has_layouts:
        return False
    # Without layouts, columns cannot be matched by place, and an alias cannot be told from the column that it hides.
    is_by_place = tree.find(exp.SetOperation, exp.Join, exp.Pivot) and statement.takes_all_columns
    aliases = (each for each in tree.find_all(exp.Alias) if name(each.args["alias"]) in marked)
    if is_by_place or any(each.alias.upper() != each.this.name.upper() for each in aliases):
        return True
    return any(name(each) in marked and _may_be_correlated(each) for each in tree.find_all(exp.Column))


def _may_be_correlated(column: exp.Column) -> bool:
    """A bare name in a subquery that sees an outer query's columns."""
    node: exp.Expr | None = None if column.table else column.find_ancestor(exp.Select)
    while isinstance(node, _HOLD_ROWS) and not (isinstance(node.parent, exp.Select) and node.arg_key == "expressions"):
        node = node.parent
    return node is not None


def _dropped_arguments(statement: Statement) -> Iterator[str]:
    """sqlglot takes a user's function for another dialect's of that name, and drops what that one does not take."""
    tree = statement.tree
    kept = {each.meta.get("start") for each in tree.find_all(exp.Identifier)}
    units = {each.name.upper() for each in tree.find_all(exp.Var, exp.Literal) if _is_a_date_part(each)}
    is_named = False  # Whether an argument has only been a name so far, such as `t.email`.
    for token, after in pairwise(scan(statement.text)):
        if is_named and after.key in (")", ",") and token.start not in kept and token.key not in units:
            yield statement.text[token.start + 1 : token.end - 1] if token.kind == "name" else token.key
        is_named = token.key in ("(", ",") or (is_named and (token.key == "." or after.key == "."))


def _is_a_date_part(node: exp.Expr) -> bool:
    return node.arg_key == "unit" or (isinstance(node.parent, exp.Extract) and node.arg_key == "this")


def _aliases_of_queries(tree: exp.Expr) -> Iterator[exp.TableAlias]:
    return (each for each in tree.find_all(exp.TableAlias) if isinstance(each.parent, exp.Subquery | exp.CTE))


def _has_an_unclear_join(statement: Statement) -> bool:
    """In `a, b NATURAL JOIN c`, Snowflake does not document whether the left side is `b` or both."""
    for join in filter(matches_by_name, statement.tree.find_all(exp.Join)):
        earlier = join.parent.args["joins"][: join.index] if join.parent else []
        if any(is_comma(each) and not isinstance(each.this, exp.Lateral) for each in earlier):
            return True
    return False


def _is_a_name(column: exp.Column) -> bool:
    """Of a column that the statement writes or makes."""
    holder = column.parent.parent if isinstance(column.parent, exp.Tuple) else column.parent
    place = column.parent if isinstance(column.parent, exp.Tuple) else column
    if isinstance(holder, exp.EQ):
        return place.arg_key == "this" and isinstance(holder.parent, exp.Update) and holder.arg_key == "expressions"
    return isinstance(holder, exp.Insert) and place.arg_key == "this"
