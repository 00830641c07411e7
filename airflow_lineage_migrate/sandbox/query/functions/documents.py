"""Functions of VARIANT, OBJECT and ARRAY."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from ... import datatypes as types
from ...datatypes import ARRAY, OBJECT, TEXT, VARIANT
from ...errors import invalid
from ..arithmetic import whole
from ..casts import convert
from ..projection import expand, is_star
from ..values import Value, constant, is_document, python, string
from .calls import MANY, Call, Function, simple
from .conditions import coalesce


def steps(path: str) -> list[str | int]:
    found = re.findall(r"""\[(\d+)\]|\['([^']*)'\]|"([^"]*)"|([^.:\[]+)""", path)
    return [int(index) if index else "".join(keys) for index, *keys in found]


def descend(document: Value, path: Sequence[str | int]) -> Value:
    if not path:
        return document
    text = "".join(
        f"[{step}]" if isinstance(step, int) else f".{json.dumps(step, ensure_ascii=False)}" for step in path
    )
    return Value(f"json_extract({document.sql}, {string('$' + text)})", VARIANT)


def element(document: Value, key: Value) -> Value:
    if not is_document(document) and document.type.kind != "NULL":
        raise invalid(f"Invalid argument types for function 'GET': ({document.type}, {key.type})", 1044, "42P13")
    if key.type.kind == "NUMBER":
        return Value(f"json_extract({document.sql}, '$[' || {whole(key)} || ']')", VARIANT)
    pointer = f"'/' || replace(replace({convert(key, TEXT).sql}, '~', '~0'), '/', '~1')"
    return Value(f"json_extract({document.sql}, {pointer})", VARIANT)


def make_array(items: list[Value]) -> Value:
    return Value(f"json_array({', '.join(convert(item, VARIANT).sql for item in items)})", ARRAY)


def make_object(pairs: list[tuple[Value, Value]]) -> Value:
    items = [item for key, value in pairs for item in (convert(key, TEXT), convert(value, VARIANT))]
    return python("object_construct", items, OBJECT)


def _object_construct(call: Call) -> Value:
    if len(call.nodes) == 1 and is_star(call.nodes[0]):
        pairs = [(constant(name), value) for name, value in expand(call.nodes[0], call.scope)]
    else:
        call.check_count(len(call.values), len(call.values) + len(call.values) % 2)
        pairs = list(zip(call.values[::2], call.values[1::2], strict=True))
    if call.name.endswith("KEEP_NULL"):
        pairs = [(key, coalesce([convert(value, VARIANT), constant("null", VARIANT)])) for key, value in pairs]
    return make_object(pairs)


def _array_contains(call: Call) -> Value:
    item, array = call.take(2)
    if item.type.kind == "TEXT":
        raise invalid(f"Invalid argument types for function 'ARRAY_CONTAINS': ({item.type}, ARRAY)", 1044, "42P13")
    items = f"CAST(json_extract({convert(array, ARRAY).sql}, '$[*]') AS VARCHAR[])"
    return Value(f"list_contains({items}, CAST({convert(item, VARIANT).sql} AS VARCHAR))", types.BOOLEAN)


def _path_text(call: Call) -> Value:
    document = python("parse_json", [convert(call.take(2)[0], TEXT)], VARIANT)
    return convert(descend(document, steps(call.text(1))), TEXT)


_JSON_TYPES = {
    "OBJECT": "'OBJECT'",
    "ARRAY": "'ARRAY'",
    "VARCHAR": "'VARCHAR'",
    "BOOLEAN": "'BOOLEAN'",
    "INTEGER": "'BIGINT', 'UBIGINT'",
    "DOUBLE": "'BIGINT', 'UBIGINT', 'DOUBLE'",
}
FUNCTIONS: dict[str, Function] = {
    "PARSE_JSON": simple("text -> variant", "@parse_json"),
    "TRY_PARSE_JSON": simple("text -> variant", "@try_parse_json"),
    "TO_JSON": simple("variant -> text", "{0}"),
    "TYPEOF": simple("variant -> text", "@type_of"),
    "GET": lambda call: element(*call.take(2)),
    "GET_PATH": lambda call: descend(call.take(2)[0], steps(call.text(1))),
    "JSON_EXTRACT_PATH_TEXT": _path_text,
    "IS_NULL_VALUE": simple("variant -> bool", "json_type({0}) = 'NULL'"),
    "STRIP_NULL_VALUE": simple("variant -> variant", "CASE WHEN json_type({0}) <> 'NULL' THEN {0} END"),
    **{
        f"IS_{name}": simple("variant -> bool", f"json_type({{0}}) IN ({kinds})") for name, kinds in _JSON_TYPES.items()
    },
    **{
        f"AS_{name}": simple(
            f"variant -> {name.lower()}", f"CASE WHEN json_type({{0}}) IN ({kinds}) THEN {{0}} ->> '$' END"
        )
        for name, kinds in _JSON_TYPES.items()
    },
    "OBJECT_CONSTRUCT OBJECT_CONSTRUCT_KEEP_NULL": _object_construct,
    "OBJECT_INSERT": simple("object text variant bool? -> object", "@object_insert"),
    "OBJECT_DELETE": simple("object text* -> object", "@object_delete"),
    "OBJECT_PICK": simple("object text* -> object", "@object_pick"),
    "OBJECT_KEYS": simple("object -> array", "to_json(json_keys({0}))"),
    "ARRAY_CONSTRUCT": lambda call: make_array(call.take(0, MANY)),
    "ARRAY_CONSTRUCT_COMPACT": lambda call: python("array_compact", [make_array(call.take(0, MANY))], ARRAY),
    "ARRAY_SIZE": simple("variant -> int", "CASE WHEN json_type({0}) = 'ARRAY' THEN json_array_length({0}) END"),
    "ARRAY_CONTAINS": _array_contains,
    "ARRAY_GENERATE_RANGE": simple(
        "int int int? -> array", "to_json(range({0}, {1}))", "to_json(range({0}, {1}, {2}))"
    ),
    "ARRAYS_OVERLAP": simple(
        "array array -> bool", "list_has_any(json_extract({0}, '$[*]'), json_extract({1}, '$[*]'))"
    ),
    **{
        name.upper(): simple(signature, f"@{name}")
        for name, signature in {
            "array_append": "array variant -> array",
            "array_prepend": "array variant -> array",
            "array_cat": "array array -> array",
            "array_compact": "array -> array",
            "array_distinct": "array -> array",
            "array_flatten": "array -> array",
            "array_intersection": "array array -> array",
            "array_position": "variant array -> int",
            "array_slice": "array int int -> array",
            "array_sort": "array bool? -> array",
            "array_to_string": "array text -> text",
        }.items()
    },
}
