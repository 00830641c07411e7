"""What a statement does with the columns that it reads: carry their values, depend on them, or match them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

from sqlglot import exp

from airflow_lineage_migrate.planner.compile.feeds import Feed, Followed, InputColumn
from airflow_lineage_migrate.planner.compile.stamps import same_value
from airflow_lineage_migrate.sql.lineage.carried import Operands, Part, Resolved, alternatives
from airflow_lineage_migrate.sql.lineage.values import Value

Source = tuple[exp.Table, str]
_MATCHES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.EqualNull, exp.In)
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_RANKS = (*_RANGES, exp.Ordered, exp.Min, exp.Max, exp.ArgMin, exp.ArgMax, exp.Sum, exp.Add, exp.Sub, exp.Mod)


def note_uses(
    followed: Followed, resolved: Resolved, data: list[Value], read: Callable[[exp.Table, str], Feed]
) -> None:
    """Note the stamps and keys on which the statement's rows depend, or the `data` that it writes."""
    uses = resolved.analysis.uses
    deciding = Value([*uses.filters, *data])
    known = {(id(table), column): read(table, column) for table, column in Value([deciding, *uses.computed]).sources()}

    def feeds(sources: Iterable[Source]) -> list[Feed]:
        return [known.get((id(table), column), Feed()) for table, column in sources]

    if any(feed.dates_a_load for feed in known.values()):
        followed.tested.update(*(feed.inputs for feed in feeds(_depended_on(resolved, deciding)) if feed.dates_a_load))
    if not any(feed.may_be_a_key for feed in known.values()):
        return
    keys = [feed for feed in feeds(_ranked_by(resolved, deciding)) if not feed.dates_a_load]
    for sources, constants in _looked_up(resolved):
        keys += (feed for feed in feeds(sources) if constants - feed.values.constants)
    followed.by_value.update(*(feed.inputs for feed in keys if feed.is_generated and feed.values.origins))
    followed.tested |= followed.by_value
    for test in _matched(resolved):
        keyed, others = set[InputColumn](), set[InputColumn]()
        for side in map(feeds, test):
            (keyed if any(feed.may_be_a_key for feed in side) else others).update(*(feed.inputs for feed in side))
        followed.matched.update(product(keyed, others))


def carried_into(resolved: Resolved, value: Value) -> list[Source]:
    """`id + 1` is still a key, and `COUNT(id)` is not."""

    def operands(node: exp.Expr) -> Sequence[exp.Expr] | None:
        return None if isinstance(node, exp.Predicate | exp.Count) else alternatives(node) or _children(node)

    return _sources(resolved, Part(value), operands)


def _depended_on(resolved: Resolved, value: Value) -> list[Source]:
    """The columns whose values matter, and not only whether they are NULL."""
    return _sources(resolved, Part(value), lambda node: None if _asks_for_null(node) else _children(node))


def _matched(resolved: Resolved) -> Iterator[list[list[Source]]]:
    """The columns on each side of each test for equality."""
    uses = resolved.analysis.uses
    for step, node in _tests(resolved, _MATCHES):
        yield [_sources(resolved, Part(step, side), same_value) for side in node.iter_expressions()]
    joins = (join for table in uses.tables[:1] for join in table.root().find_all(exp.Join))
    for shared in set(uses.named) & set(uses.filters) if any(join.args.get("using") for join in joins) else ():
        yield [_sources(resolved, Part(side), same_value) for side in shared.inputs]


def _ranked_by(resolved: Resolved, value: Value) -> Iterator[Source]:
    """The columns whose order or size matters to it. `key > 0` only leaves out unknown members."""
    for step, node in _nodes(value, _RANKS):
        sides = list(node.iter_expressions())
        if not (isinstance(node, exp.Predicate) and any(side.is_number and side.to_py() <= 0 for side in sides)):
            yield from (each for side in sides for each in _sources(resolved, Part(step, side), same_value))


def _looked_up(resolved: Resolved) -> Iterator[tuple[list[Source], set[str]]]:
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
