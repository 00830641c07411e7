"""The TO_ and TRY_TO_ functions, and those of shapes."""

from __future__ import annotations

from ... import datatypes as types
from ...datatypes import DataType
from ...errors import invalid, unknown
from ..casts import cast, convert, format_time, numeric, parse_time
from ..values import Value, constant, python
from .calls import Call, Function, simple
from .texts import concatenate
from .times import from_epoch


def _to_text(call: Call) -> Value:
    value, *model = call.take(1, 2)
    if not model:
        return convert(value, types.TEXT)
    if value.type.kind in types.TEMPORAL:
        return format_time(value, model[0])
    if value.type.kind == "BINARY":
        templates = {"HEX": "hex", "BASE64": "to_base64", "UTF-8": "decode", "UTF8": "decode"}
        return Value(f"{templates[_encoding(call)]}({value.sql})", types.TEXT)
    return python("format_number", [numeric(value), model[0]])


def _encoding(call: Call) -> str:
    if (name := call.text(1, "HEX").upper()) not in ("HEX", "BASE64", "UTF-8", "UTF8"):
        raise unknown(f"the binary format '{name}'")
    return name


def _to_binary(call: Call) -> Value:
    text, function = convert(call.take(1, 2)[0], types.TEXT), {"HEX": "unhex", "BASE64": "from_base64"}
    return Value(f"{'TRY' * _lenient(call)}({function.get(_encoding(call), 'encode')}({text.sql}))", types.BINARY)


def _lenient(call: Call) -> bool:
    lenient = call.name.startswith("TRY_")
    if lenient and call.values[0].type.kind not in ("TEXT", "NULL"):
        raise invalid(
            f"Function {call.name} cannot be used with an argument of type {call.values[0].type}", 1065, "22023"
        )
    return lenient


def _to_number(call: Call) -> Value:
    value, *rest = call.take(1, 4)
    formatted = bool(rest) and rest[0].type.kind == "TEXT"
    if formatted:
        value = Value(f"translate({convert(value, types.TEXT).sql}, '$,', '')", types.TEXT)
    sizes = [call.integer(position) for position in range(1 + formatted, len(call.nodes))]
    return cast(value, types.sized(types.INTEGER, sizes), lenient=_lenient(call))


def _to(target: DataType) -> Function:
    def function(call: Call) -> Value:
        value, *model = call.take(1, 2 if target.kind in types.TEMPORAL else 1)
        if value.type.kind == "NUMBER" and target.kind.startswith("TIMESTAMP"):
            return from_epoch(value, call.integer(1, "0"), target)
        if model:
            return parse_time(convert(value, types.TEXT), target, model[0], lenient=_lenient(call))
        return convert(value, target, lenient=_lenient(call))

    return function


def _point(call: Call) -> Value:
    x, y = (convert(value, types.FLOAT) for value in call.take(2))
    text = concatenate([constant("POINT("), x, constant(" "), y, constant(")")])
    return convert(text, types.NAMED["GEOMETRY" if "GEOM" in call.name else "GEOGRAPHY"])


def _of_shape(name: str, returns: DataType, *more: str) -> Function:
    def function(call: Call) -> Value:
        (shape,) = call.take(1)
        if shape.type.kind not in (*types.SPATIAL, "NULL"):
            raise invalid(f"Invalid argument types for function '{call.name}': ({shape.type})", 1044, "42P13")
        value = python(name, [shape, *map(constant, more)], returns)
        if call.name == "ST_ASEWKT":
            return concatenate([constant("SRID=4326;" if shape.type.kind == "GEOGRAPHY" else "SRID=0;"), value])
        return value

    return function


_TARGETS = (
    "DATE",
    "TIME",
    "TIMESTAMP",
    "TIMESTAMP_NTZ",
    "TIMESTAMP_LTZ",
    "TIMESTAMP_TZ",
    "DOUBLE",
    "BOOLEAN",
    *types.SPATIAL,
)
FUNCTIONS: dict[str, Function] = {
    "TO_CHAR TO_VARCHAR": _to_text,
    "TO_BINARY TRY_TO_BINARY": _to_binary,
    "TO_NUMBER TO_DECIMAL TO_NUMERIC TRY_TO_NUMBER TRY_TO_DECIMAL TRY_TO_NUMERIC": _to_number,
    **{f"TO_{name} TRY_TO_{name}": _to(types.NAMED[name]) for name in _TARGETS},
    **{f"TO_{name}": _to(types.NAMED[name]) for name in types.SEMI_STRUCTURED},
    "DATE": _to(types.DATE),
    "TIME": _to(types.TIME),
    "ST_GEOGRAPHYFROMWKT ST_GEOGFROMWKT ST_GEOGFROMTEXT ST_GEOGRAPHYFROMTEXT": _to(types.NAMED["GEOGRAPHY"]),
    "ST_GEOMETRYFROMWKT ST_GEOMFROMWKT ST_GEOMFROMTEXT": _to(types.NAMED["GEOMETRY"]),
    "ST_MAKEPOINT ST_POINT ST_MAKEGEOMPOINT ST_GEOMPOINT": _point,
    "ST_ASWKT ST_ASTEXT ST_ASEWKT": _of_shape("parse_shape", types.TEXT),
    "ST_ASWKB ST_ASBINARY ST_ASEWKB": _of_shape("well_known_binary", types.BINARY),
    "ST_ASGEOJSON": _of_shape("geojson", types.OBJECT),
    "ST_X": _of_shape("axis", types.FLOAT, "0"),
    "ST_Y": _of_shape("axis", types.FLOAT, "1"),
    "ST_DISTANCE": simple("geography geography -> float", "@distance"),
}
