"""A function call, and a short way to define the functions that are one DuckDB or Python call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from ... import datatypes as types
from ...context import Context
from ...errors import invalid
from ..arithmetic import whole
from ..casts import convert
from ..projection import expand, is_star
from ..scope import Scope
from ..values import Value, python, typed

_TYPES = {name.lower(): datatype for name, datatype in types.NAMED.items()} | {"ntz": types.NTZ, "bool": types.BOOLEAN}


@dataclass
class Call:
    name: str
    nodes: list[exp.Expr]
    scope: Scope
    distinct: bool = False
    order: list[exp.Expr] = field(default_factory=list)
    over: str = ""
    ignore_nulls: bool = False

    @property
    def context(self) -> Context:
        return self.scope.context

    @cached_property
    def values(self) -> list[Value]:
        groups = ([v for _, v in expand(n, self.scope)] if is_star(n) else [self.scope.value(n)] for n in self.nodes)
        return [value for group in groups for value in group]

    def take(self, least: int, most: int | None = None) -> list[Value]:
        self.check_count(len(self.values), least, most)
        return self.values

    def check_count(self, given: int, least: int, most: int | None = None) -> None:
        if given < least:
            raise invalid(
                f"not enough arguments for function [{self.name}], expected {least}, got {given}", 938, "22023"
            )
        if given > (most or least):
            raise invalid(
                f"too many arguments for function [{self.name}] expected {most or least}, got {given}", 939, "22023"
            )

    def text(self, position: int, default: str = "") -> str:
        """An argument that must be the same for every row."""
        if position >= len(self.nodes):
            return default
        value = self.scope.value(self.nodes[position])
        if not value.constant and self.nodes[position].find(exp.Column) and self.scope.fields:
            raise invalid(f"argument {position} to function {self.name} needs to be constant", 1015, "22023")
        return self.scope.compiler.evaluate(value).cell or default

    def integer(self, position: int, default: str = "") -> int:
        if not (text := self.text(position, default)).removeprefix("-").isdigit():
            raise invalid(f"argument {position} to function {self.name} needs to be an integer", 1014, "22023")
        return int(text)


Function = Callable[[Call], Value]
MANY = 100_000


def simple(signature: str, *templates: str) -> Function:
    """`simple("text int? -> text", "f({0})", "f({0}, {1})")`: one template for each number of arguments.

    `?` marks an optional argument and `*` any number of them. A lone template `@name` calls a Python function.
    """
    *parameters, _, returns = signature.split()
    least = sum(not parameter.endswith(("?", "*")) for parameter in parameters)
    kinds = [parameter.rstrip("?*") for parameter in parameters]

    def function(call: Call) -> Value:
        given = call.take(least, MANY if "*" in signature else len(kinds))
        wanted = (kinds + kinds[-1:] * len(given))[: len(given)]
        values = [convert(value, _TYPES[kind]) for value, kind in zip(given, wanted, strict=True)]
        if templates[0].startswith("@"):
            return python(templates[0][1:], values, _TYPES[returns])
        arguments = [whole(value) if kind == "int" else value.sql for value, kind in zip(values, wanted, strict=True)]
        return typed(templates[len(given) - least].format(*arguments), _TYPES[returns])

    return function
