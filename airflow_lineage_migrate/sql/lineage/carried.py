"""Tell what a value is made of from what merely chooses it.

In `IFF(paid, amount, 0)` all three feed the result, but only `amount` and `0` are carried into it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.naming import naming_for
from airflow_lineage_migrate.sql.lineage.resolver import ColumnsOf
from airflow_lineage_migrate.sql.lineage.statements import Analysis, VirtualOf, analyse
from airflow_lineage_migrate.sql.lineage.values import Value

Operands = Callable[[exp.Expr], Sequence[exp.Expr] | None]
"""The operands that a node carries into its result. None ends the walk at that node."""

JOIN_TEXT = (exp.DPipe, exp.Concat, exp.ConcatWs)
_READS = (exp.Query, exp.Star, exp.Parameter, exp.DynamicIdentifier)
_KEEP_THEIR_OPERAND = (
    *(exp.Alias, exp.Paren, exp.Window, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup, exp.Nullif),
    *(exp.Max, exp.Min, exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.FirstValue, exp.LastValue, exp.NthValue),
)


@dataclass(frozen=True)
class Part:
    """An expression within a value. Without `node`, the whole value."""

    value: Value
    node: exp.Expr | None = None


@dataclass(frozen=True)
class Resolved:
    """A Snowflake statement with its columns resolved."""

    analysis: Analysis

    @classmethod
    def of(cls, tree: exp.Expr, columns_of: ColumnsOf, virtual_of: VirtualOf) -> Resolved:
        return cls(analyse(tree, naming_for("snowflake"), columns_of, virtual_of))

    @cached_property
    def _columns(self) -> dict[int, Value]:
        return {id(name): value for name, value in self.analysis.uses.spelled}

    def carried(self, part: Part, operands: Operands, ends: Callable[[Part], bool] | None = None) -> Iterator[Part]:
        """The tables' columns, and the parts at which `operands` or `ends` stops, that are carried into `part`."""
        pending, seen = [part], {part.value} if part.node is None else set()
        while pending:
            value, node = pending[-1].value, pending.pop().node
            earlier: Sequence[Value] = ()
            if node is None and (value.source or (ends and ends(Part(value)))):
                yield Part(value)
            elif node is None and value.nodes:
                pending.append(Part(value, value.nodes[0]))
            elif node is None:
                earlier = value.inputs
            elif isinstance(node, exp.Column) and (column := self._columns.get(id(node.this))):
                earlier = [column]
                if column.unresolved:
                    yield Part(value, node)
            elif arrays := bound_to(node):
                pending += (Part(value, each) for each in arrays)
            elif isinstance(node, _READS):
                named = {self._columns.get(id(each.this)) for each in value.nodes if isinstance(each, exp.Column)}
                earlier = [each for each in value.inputs if each not in named]
            elif (inner := operands(node)) is None or (ends and ends(Part(value, node))):
                yield Part(value, node)
            else:
                pending += (Part(value, each) for each in inner)
            pending += (Part(each) for each in earlier if each not in seen)
            seen.update(earlier)


def alternatives(node: exp.Expr) -> list[exp.Expr] | None:
    """The operands of which the node returns one unchanged, or None if it computes something new."""
    found: Sequence[exp.Expr | None]
    if isinstance(node, exp.Case):
        found = [*node.args["ifs"], node.args.get("default")]
    elif isinstance(node, exp.If | exp.Nvl2):
        found = [node.args.get("true"), node.args.get("false")]
    elif isinstance(node, exp.DecodeCase):
        found = [*node.expressions[2::2], node.expressions[-1] if len(node.expressions) % 2 == 0 else None]
    elif isinstance(node, exp.Coalesce | exp.Greatest | exp.Least | exp.Distinct):
        found = [node.this, *node.expressions]
    elif isinstance(node, exp.Lag | exp.Lead):
        found = [node.this, node.args.get("default")]
    elif isinstance(node, _KEEP_THEIR_OPERAND):
        found = [node.this]
    else:
        return None
    return [each for each in found if each]


def reads_a_column(node: exp.Expr) -> bool:
    found = (each for each in node.walk() if isinstance(each, (exp.Column, *_READS)) or bound_to(each))
    return next(found, None) is not None


def bound_to(node: exp.Expr) -> list[exp.Expr]:
    """For a lambda's parameter, the arguments that give it its values, as `tags` in `FILTER(tags, t -> t > 1)`."""
    is_a_use = isinstance(node, exp.Identifier) and not isinstance(node.parent, exp.Column | exp.Lambda)
    function = node.find_ancestor(exp.Lambda) if is_a_use else None
    while function and node.name.upper() not in (each.name.upper() for each in function.expressions):
        function = function.find_ancestor(exp.Lambda)
    arguments = function.parent.iter_expressions() if function and function.parent else ()
    return [each for each in arguments if not isinstance(each, exp.Lambda)]
