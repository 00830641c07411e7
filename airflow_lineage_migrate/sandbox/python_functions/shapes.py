"""GEOGRAPHY and GEOMETRY values, stored as well-known text."""

from __future__ import annotations

import json
import math
import re
import struct
from collections.abc import Callable
from typing import Any

from ..errors import Refusal

_KINDS = ("Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon")
_EARTH_RADIUS = 6_371_010


def _read(text: str) -> tuple[str, Any]:
    if text.lstrip().startswith("{"):
        document = json.loads(text)
        document = document.get("geometry", document)
        return document["type"], document["coordinates"]
    name, bracket, body = text.rpartition(";")[2].partition("(")
    kind = {kind.upper(): kind for kind in _KINDS}[name.strip().upper()]
    pairs = re.sub(
        r"([-+.\deE]+)\s+([-+.\deE]+)", lambda found: f"[{float(found[1])},{float(found[2])}]", bracket + body
    )
    nested = json.loads(pairs.replace("(", "[").replace(")", "]"))
    if kind == "MultiPoint":
        return kind, [point[0] if len(point) == 1 else point for point in nested]
    return kind, nested[0] if kind == "Point" else nested


def _text(coordinates: Any) -> str:
    if isinstance(coordinates[0], list):
        return "(" + ",".join(map(_text, coordinates)) + ")"
    return " ".join(repr(float(axis)).removesuffix(".0") for axis in coordinates)


def parse_shape(text: str) -> str:
    try:
        kind, coordinates = _read(text)
        return kind.upper() + _text([coordinates] if kind == "Point" else coordinates)
    except (KeyError, ValueError, IndexError, TypeError):
        raise Refusal(f"Error parsing Geo input: {text}", 100217, "22000") from None


def geojson(shape: str) -> str:
    kind, coordinates = _read(shape)
    return json.dumps({"coordinates": coordinates, "type": kind}, separators=(",", ":"))


def well_known_binary(shape: str) -> str:
    return _binary(*_read(shape)).hex()


def _binary(kind: str, coordinates: Any) -> bytes:
    head = struct.pack("<BI", 1, _KINDS.index(kind) + 1)
    if kind.startswith("Multi"):
        return head + struct.pack("<I", len(coordinates)) + b"".join(_binary(kind[5:], part) for part in coordinates)
    return head + _packed(coordinates)


def _packed(coordinates: Any) -> bytes:
    if isinstance(coordinates[0], list):
        return struct.pack("<I", len(coordinates)) + b"".join(map(_packed, coordinates))
    return struct.pack("<dd", *coordinates)


def _point(shape: str) -> list[float]:
    kind, coordinates = _read(shape)
    if kind != "Point":
        raise Refusal(f"Type {kind} is not supported as argument here.", 100205, "22000")
    return list(coordinates)


def axis(shape: str, index: str) -> float:
    return _point(shape)[int(index)]


def distance(first: str, second: str) -> float:
    x1, y1, x2, y2 = map(math.radians, _point(first) + _point(second))
    chord = math.sin((y2 - y1) / 2) ** 2 + math.cos(y1) * math.cos(y2) * math.sin((x2 - x1) / 2) ** 2
    return 2 * _EARTH_RADIUS * math.asin(math.sqrt(chord))


FUNCTIONS: list[Callable[..., object]] = [parse_shape, geojson, well_known_binary, axis, distance]
