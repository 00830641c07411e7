"""The user's own SQL functions, which are bound in place of their calls."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ...catalog import Routine
from ...datatypes import DataType
from ...errors import invalid, unknown
from ...sessions import Read
from ...words import Name
from ..casts import convert
from ..values import Value
from .calls import Call

if TYPE_CHECKING:
    from ..compiler import Compiler


def resolve(
    kind: str, name: Name, given: list[Value], compiler: Compiler
) -> tuple[Routine, list[tuple[str, Value]]] | None:
    """The overload that fits best, and its arguments by name."""
    context = compiler.context
    overloads = context.overloads(kind, name)
    if not overloads:
        return None
    fitting = [r for r in overloads if len(r.parameters) - len(r.defaults) <= len(given) <= len(r.parameters)]
    if not fitting:
        kinds = ", ".join(str(value.type) for value in given)
        raise invalid(f"Invalid argument types for function '{name[-1]}': ({kinds})", 1044, "42P13")
    routine = max(
        fitting, key=lambda r: sum(t.kind == v.type.kind for (_, t), v in zip(r.parameters, given, strict=False))
    )
    if routine.language != "SQL":
        raise unknown(f"running {routine.language} code")
    context.query.reads.append(Read(routine, set(), direct=context.depth == 0))
    given = given + [compiler.expression(routine.defaults[label]) for label, _ in routine.parameters[len(given) :]]
    return routine, [(label, _passed(value, t)) for (label, t), value in zip(routine.parameters, given, strict=True)]


def _passed(value: Value, declared: DataType) -> Value:
    """A plain NUMBER does not round what passes through it."""
    if declared.kind == value.type.kind == "NUMBER" and (declared.size, declared.scale) == (38, 0):
        return convert(value, replace(declared, scale=value.type.scale))
    return convert(value, declared)


def inline(name: Name, call: Call) -> Value | None:
    found = resolve("FUNCTION", name, call.values, call.scope.compiler)
    if found is None or isinstance(returns := found[0].returns, list):
        return None
    body = call.scope.compiler.within(call.context.inside(found[0])).expression(found[0].text, found[1])
    return replace(_passed(body, returns), sources=frozenset(s for s in body.sources if s.role == "base"))
