"""A column that a statement equates with a hidden one has that one's values, in the rows that match.

`JOIN events e ON e.who = p.email WHERE e.who <> 'a@b.example'` shows an address.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from airflow_lineage_migrate.names import Parts
from airflow_lineage_migrate.planner.hidden.comparisons import Comparisons
from airflow_lineage_migrate.planner.hidden.constants import tests
from airflow_lineage_migrate.planner.hidden.effect import Effect, Exposure, columns_in
from airflow_lineage_migrate.planner.hidden.marks import Marks
from airflow_lineage_migrate.sql.lineage.carried import Part, reads_a_column
from airflow_lineage_migrate.sql.lineage.values import Value
from airflow_lineage_migrate.sql.volatility import is_hash


def exposures_in(effect: Effect) -> set[Exposure]:
    found = set(Comparisons(effect).exposures())
    if effect.is_blurred or not (more := equated(effect)):
        return found
    further = set(Comparisons(effect.assuming(more)).exposures()) - found
    # The column keeps its values on the target, so a stand-in would change the result.
    return found | {each._replace(constant="") for each in further if each.how in ("compared", "bounded")}


def equated(effect: Effect) -> dict[Parts, Marks]:
    """The open columns that are equated with hidden ones, also by way of each other."""
    pairs = [(effect.carried(one)[0], one, other) for one, other in _pairs(effect)]
    more: dict[Parts, Marks] = defaultdict(Marks)
    is_growing = any(columns_in(marks) for marks, _, _ in pairs)
    while is_growing:
        is_growing = False
        for marks, one, other in pairs:
            lent = (more[parts].on(column) for parts, column in effect.sources(one))
            hidden = {mark for mark in marks.union(*lent) if mark.origin.column}
            for parts, column in effect.sources(other) if hidden else ():
                own = (mark for mark in effect.table_named(parts).marks.on(column) if mark.carried)
                if not (columns_in(own) or hidden <= more[parts].on(column)):
                    more[parts].mark(column, hidden)
                    is_growing = True
    return {parts: marks for parts, marks in more.items() if marks}


def _pairs(effect: Effect) -> Iterator[tuple[Part, Part]]:
    """Each in both directions."""
    uses = effect.uses
    groups = [[Part(side) for side in shared.inputs] for shared in uses.paired]
    written = (item.value for _, write in effect.writes for item in write.fields)
    for step in Value([*uses.filters, *uses.computed, *written]).steps():
        for node in step.nodes:
            for test, sides in tests(node):
                if test == "equality" or isinstance(node, exp.Like | exp.ILike):
                    groups += ([Part(step, side) for side in _unhashed(group)] for group in _by_place(sides))
    return ((one, other) for group in groups for one in group for other in group if one is not other)


def _by_place(sides: list[exp.Expr]) -> list[list[exp.Expr]]:
    """`(a, b) = (c, d)` does not equate `a` with `d`."""
    sides = [side for side in sides if reads_a_column(side)]
    rows = [_items(side) for side in sides]
    if len(rows) > 1 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
        return [list(place) for place in zip(*rows, strict=True)]
    return [sides]


def _unhashed(sides: list[exp.Expr]) -> list[exp.Expr]:
    """Equal hashes have equal arguments."""
    if not all(map(is_hash, sides)):
        return sides
    arguments = [list(filter(reads_a_column, side.iter_expressions())) for side in sides]
    is_plain = all(len(each) == 1 and len(list(each[0].find_all(exp.Column))) == 1 for each in arguments)
    return [each[0] for each in arguments] if is_plain else sides


def _items(side: exp.Expr) -> list[exp.Expr]:
    return side.expressions if isinstance(side, exp.Tuple) else [side]
