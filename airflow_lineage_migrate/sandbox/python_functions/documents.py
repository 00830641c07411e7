"""Semi-structured values. Each is stored as compact JSON with sorted keys, so equal values are equal text."""

from __future__ import annotations

import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import yaml

from ..errors import Refusal
from ..results import Cell

_encode = json.JSONEncoder(ensure_ascii=False).encode


def load(text: str) -> Any:
    return json.loads(text, parse_float=Decimal, strict=False)


def dump(value: Any, indent: str | None = None) -> str:
    """With an `indent`, laid out as Snowflake sends it to a client."""
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if not value or not isinstance(value, dict | list):
        return _encode(value)
    inner = None if indent is None else indent + "  "
    if isinstance(value, dict):
        colon = ":" if inner is None else ": "
        brackets, items = "{}", [_encode(key) + colon + dump(value[key], inner) for key in sorted(value)]
    else:
        brackets, items = "[]", [dump(item, inner) for item in value]
    body = ",".join(items) if inner is None else ",".join(f"\n{inner}{item}" for item in items) + f"\n{indent}"
    return brackets[0] + body + brackets[1]


def parse_json(text: str) -> Cell:
    if not text.strip():
        return None
    try:
        return dump(load(text))
    except ValueError as error:
        try:  # Snowflake also reads single quotes and bare keys.
            if text.lstrip()[0] in "{[" and "'" in text:
                return dump(yaml.safe_load(text))
        except (yaml.YAMLError, TypeError):
            pass
        raise Refusal(f"Error parsing JSON: {error}", 100069, "22P02") from None


def object_construct(*items: Cell) -> str:
    pairs = [
        (key, load(value)) for key, value in zip(items[::2], items[1::2], strict=True) if key is not None and value
    ]
    if len(dict(pairs)) < len(pairs):
        raise Refusal("Duplicate field key", 100103, "22000")
    return dump(dict(pairs))


def object_insert(document: Cell, key: Cell, value: Cell, update: Cell = "false") -> Cell:
    if document is None or key is None:
        return document
    fields = load(document)
    if key in fields and update != "true":
        raise Refusal(f"Duplicate field key '{key}'", 100103, "22000")
    fields.pop(key, None)
    return dump(fields | ({key: load(value)} if value else {}))


def object_delete(document: str, *keys: str) -> str:
    return dump({key: value for key, value in load(document).items() if key not in keys})


def object_pick(document: str, *keys: str) -> str:
    return dump({key: value for key, value in load(document).items() if key in keys})


def array_construct(*items: Cell) -> str:
    return "[" + ",".join(item or "null" for item in items) + "]"


def array_append(array: Cell, item: Cell) -> Cell:
    return array and dump([*load(array), load(item or "null")])


def array_prepend(array: Cell, item: Cell) -> Cell:
    return array and dump([load(item or "null"), *load(array)])


def array_cat(first: str, second: str) -> str:
    return dump(load(first) + load(second))


def array_compact(array: str) -> str:
    return dump([item for item in load(array) if item is not None])


def array_distinct(array: str) -> str:
    return array_construct(*dict.fromkeys(map(dump, load(array))))


def array_flatten(array: str) -> str:
    return dump([item for inner in load(array) for item in inner])


def array_intersection(first: str, second: str) -> str:
    wanted = load(second)
    return dump([wanted.pop(wanted.index(item)) for item in load(first) if item in wanted])


def array_position(item: str, array: str) -> int | None:
    items, wanted = load(array), load(item)
    return items.index(wanted) if wanted in items else None


def array_slice(array: str, start: str, end: str) -> str:
    return dump(load(array)[int(start) : int(end)])


def array_sort(array: str, ascending: str = "true") -> str:
    def rank(item: Any) -> tuple[int, Any]:
        return (0, item) if isinstance(item, int | Decimal) else (1, item) if isinstance(item, str) else (2, dump(item))

    return dump(sorted(load(array), key=rank, reverse=ascending != "true"))


def array_to_string(array: str, separator: str) -> str:
    return separator.join(item if isinstance(item, str) else "" if item is None else dump(item) for item in load(array))


def type_of(document: str) -> str:
    names = {dict: "OBJECT", list: "ARRAY", str: "VARCHAR", bool: "BOOLEAN", int: "INTEGER", Decimal: "DECIMAL"}
    return names.get(type(load(document)), "NULL_VALUE")


FUNCTIONS: list[Callable[..., object]] = [
    *(parse_json, type_of, object_construct, object_insert, object_delete, object_pick),
    *(array_construct, array_append, array_prepend, array_cat, array_compact, array_distinct, array_flatten),
    *(array_intersection, array_position, array_slice, array_sort, array_to_string),
]
