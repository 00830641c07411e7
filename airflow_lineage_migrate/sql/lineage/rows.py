"""The output columns that decide which rows a query has, though no condition names them."""

from __future__ import annotations

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.values import STAR, Relation, Value


def row_keys(node: exp.Select, result: Relation) -> list[Value]:
    """The outputs that decide the rows without being named: by DISTINCT, GROUP BY ALL or `GROUP BY 1`."""
    distinct, group = node.args.get("distinct"), node.args.get("group")
    if distinct and not distinct.args.get("on"):
        return [result.whole_row()]
    if group and group.args.get("all") and not group.expressions:
        return [item.value for item in result.fields if not any(map(_aggregates, item.value.nodes))]
    return [value for clause in filter(None, (group, distinct)) for value in _by_number(clause, result)]


def rank_keys(query: exp.Expr, result: Relation) -> list[Value]:
    """The outputs by which `ORDER BY 2` or `ORDER BY ALL` chooses the rows of a LIMIT."""
    order = query.args.get("order")
    if not order or not _is_cut(query):
        return []
    if any(isinstance(each.this, exp.Var) and each.name.upper() == "ALL" for each in order.expressions):
        return [item.value for item in result.fields]
    return _by_number(order, result)


def _is_cut(query: exp.Expr) -> bool:
    is_cut = query.args.get("limit") or query.args.get("offset")
    is_cut = is_cut or (isinstance(query, exp.Select) and query.args.get("distinct"))
    return bool(is_cut) or (isinstance(query.parent, exp.Subquery) and _is_cut(query.parent))


def _by_number(clause: exp.Expr, result: Relation) -> list[Value]:
    numbers = [found.name for found in clause.find_all(exp.Literal) if _is_ordinal(found)]
    return [value for number in numbers for value in at_place(int(number[:9]), result)]


def _aggregates(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Window)


def _is_ordinal(node: exp.Literal) -> bool:
    places = (exp.Group, exp.Ordered, exp.Tuple, exp.Rollup, exp.Cube, exp.GroupingSets)
    holder = node.parent
    while isinstance(holder, exp.Paren):
        holder = holder.parent
    return not node.is_string and node.name.isdecimal() and isinstance(holder, places)


def removes_duplicates(node: exp.Expr) -> bool:
    while isinstance(node, exp.Union):
        if node.args.get("distinct"):
            return True
        node = node.this
    return False


def at_place(number: int, relation: Relation) -> list[Value]:
    leading = relation.fields[:number]
    if any(item.name == STAR for item in leading):
        return [relation.whole_row()]
    return [item.value for item in leading[number - 1 :]]
