"""A Jinja environment in which a template can reach nothing, and can neither run nor grow without end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import Template, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, Undefined
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

MAX_STEPS = 200_000
MAX_CHARACTERS = 2_000_000
_WIDENING = ("center", "ljust", "rjust", "zfill", "expandtabs")


class BoundedSandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+"})

    def __init__(self, undefined: type[Undefined]) -> None:
        super().__init__(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], undefined=undefined, optimized=False)
        self.filters.update(_counted=self._counted, _bounded=_bounded)
        self._steps = 0

    def load(self, text: str, names: dict[str, Any]) -> Template:
        tree = _Guards().visit(self.parse(text))
        tree.set_environment(self)
        self._steps = 0
        return self.from_string(tree, names)

    def output(self, template: Template, names: Mapping[str, Any]) -> str:
        chunks, size = [], 0
        for chunk in template.generate(names):
            chunks.append(chunk)
            _check_size(size := size + len(chunk))
        return "".join(chunks)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._count()
        if getattr(function, "__name__", "") in _WIDENING and args and isinstance(args[0], int):
            _check_size(args[0])
        return _bounded(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator != "+":
            sizes = [len(side) if isinstance(side, str | list | tuple) else 0 for side in (left, right)]
            numbers = [side for side in (left, right) if isinstance(side, int)]
            if any(sizes) and numbers:
                _check_size(max(sizes) * numbers[0])
            elif len(numbers) == 2:
                _check_size(100 * left.bit_length() * (right if operator == "**" else 1))
        return _bounded(super().call_binop(context, operator, left, right))

    def _counted(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._count()
            yield item

    def _count(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise SecurityError(f"it takes more than {MAX_STEPS:,} steps")


class _Guards(NodeTransformer):
    """Passes every loop, and every `~`, through a filter that keeps count."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _filtered(node.iter, "_counted")
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _filtered(self.generic_visit(node), "_bounded")


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _bounded(value: Any) -> Any:
    if isinstance(value, str | list | tuple):
        _check_size(len(value))
    return value


def _check_size(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise SecurityError(f"it makes a value larger than {MAX_CHARACTERS:,}")
