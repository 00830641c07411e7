"""What a statement does with the columns that it reads: carry their values, depend on them, or match them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from airflow_lineage_migrate.planner.compile.stamps import same_value
from airflow_lineage_migrate.sql.lineage.carried import Operands, Part, Resolved, alternatives
from airflow_lineage_migrate.sql.lineage.values import Value

Source = tuple[exp.Table, str]
_MATCHES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.EqualNull, exp.In)
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_RANKS = (*_RANGES, exp.Ordered, exp.Min, exp.Max, exp.ArgMin, exp.ArgMax, exp.Sum, exp.Add, exp.Sub, exp.Mod)


def carried_into(resolved: Resolved, value: Value) -> list[Source]:
    """`id + 1` is still a key, and `COUNT(id)` is not."""

    def operands(node: exp.Expr) -> Sequence[exp.Expr] | None:
        return None if isinstance(node, exp.Predicate | exp.Count) else alternatives(node) or _children(node)

    return _sources(resolved, Part(value), operands)


def depended_on(resolved: Resolved, value: Value) -> list[Source]:
    """The columns whose values matter, and not only whether they are NULL."""
    return _sources(resolved, Part(value), lambda node: None if _asks_for_null(node) else _children(node))


def matched(resolved: Resolved) -> Iterator[list[list[Source]]]:
    """The columns on each side of each test for equality."""
    uses = resolved.analysis.uses
    for step, node in _tests(resolved, _MATCHES):
        yield [_sources(resolved, Part(step, side), same_value) for side in node.iter_expressions()]
    joins = (join for table in uses.tables[:1] for join in table.root().find_all(exp.Join))
    for shared in set(uses.named) & set(uses.filters) if any(join.args.get("using") for join in joins) else ():
        yield [_sources(resolved, Part(side), same_value) for side in shared.inputs]


def ranked_by(resolved: Resolved, value: Value) -> Iterator[Source]:
    """The columns whose order or size matters to it. `key > 0` only leaves out unknown members."""
    for step, node in _nodes(value, _RANKS):
        sides = list(node.iter_expressions())
        if not (isinstance(node, exp.Predicate) and any(side.is_number and side.to_py() <= 0 for side in sides)):
            yield from (each for side in sides for each in _sources(resolved, Part(step, side), same_value))


def looked_up(resolved: Resolved) -> Iterator[tuple[list[Source], set[str]]]:
    """The columns in each comparison with constants, and those constants."""
    for step, node in _tests(resolved, _MATCHES + _RANGES):
        sides = list(node.iter_expressions())
        if constants := {side.name for side in sides if isinstance(side, exp.Literal)} - {"", "0"}:
            yield [each for side in sides for each in _sources(resolved, Part(step, side), same_value)], constants


def _tests(resolved: Resolved, kinds: tuple[type[exp.Expr], ...]) -> Iterator[tuple[Value, exp.Expr]]:
    uses = resolved.analysis.uses
    written = (item.value for write in resolved.analysis.writes for item in write.fields)
    return _nodes(Value([*uses.filters, *uses.computed, *written]), kinds)


def _nodes(value: Value, kinds: tuple[type[exp.Expr], ...]) -> Iterator[tuple[Value, exp.Expr]]:
    return ((step, node) for step in value.steps() for node in step.nodes if isinstance(node, kinds))


def _sources(resolved: Resolved, part: Part, operands: Operands) -> list[Source]:
    return [leaf.value.source for leaf in resolved.carried(part, operands) if leaf.node is None and leaf.value.source]


def _children(node: exp.Expr) -> list[exp.Expr]:
    return list(node.iter_expressions())


def _asks_for_null(node: exp.Expr) -> bool:
    return isinstance(node, exp.Is | exp.Count) and isinstance(node.this, exp.Column)
