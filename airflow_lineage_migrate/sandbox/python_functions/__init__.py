"""The SQL functions that DuckDB lacks, as Python from cells to a cell."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..errors import Refusal, carried
from ..results import Cell, cell
from . import documents, shapes, texts, times

_FUNCTIONS: dict[str, Callable[..., object]] = {
    function.__name__: function for module in (documents, shapes, texts, times) for function in module.FUNCTIONS
}
_ACCEPT_NULL = ("object_construct", "object_insert", "array_construct", "array_append", "array_prepend")


def call(name: str, arguments: Sequence[Cell]) -> Cell:
    """A name that starts with `try_` gives NULL in place of an error."""
    if None in arguments and name not in _ACCEPT_NULL:
        return None
    try:
        return cell(_FUNCTIONS[name.removeprefix("try_")](*arguments))
    except (Refusal, ValueError, ArithmeticError) as error:
        if name.startswith("try_"):
            return None
        raise error if isinstance(error, Refusal) else Refusal(f"Invalid argument: {error}", 100000, "22023") from None


def call_from_engine(name: str, arguments: Sequence[Cell]) -> Cell:
    try:
        return call(name, arguments)
    except Refusal as refusal:
        raise ValueError(carried(refusal)) from None
