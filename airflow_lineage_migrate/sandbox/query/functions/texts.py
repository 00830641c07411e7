"""String and binary functions."""

from __future__ import annotations

from dataclasses import replace

from ... import datatypes as types
from ..casts import collated, convert
from ..values import Value, constant, python, string, typed
from .calls import MANY, Call, Function, simple


def concatenate(values: list[Value]) -> Value:
    datatype = types.BINARY if values[0].type.kind == "BINARY" else types.TEXT
    parts = [convert(value, datatype) for value in values]
    cells = [part.constant.cell for part in parts if part.constant and part.constant.cell is not None]
    if len(cells) == len(parts):
        return constant("".join(cells), datatype)
    return typed(" || ".join(part.sql for part in parts), datatype)


def _concatenate_with(call: Call) -> Value:
    separator, *values = call.take(2, MANY)
    return concatenate([part for value in values for part in (separator, value)][1:])


def _length(call: Call) -> Value:
    (value,) = call.take(1)
    sql = f"octet_length({value.sql})" if value.type.kind == "BINARY" else f"length({convert(value, types.TEXT).sql})"
    return typed(sql, types.number(18))


def _regexp_like(call: Call) -> Value:
    subject, pattern = (convert(value, types.TEXT).sql for value in call.take(2, 3)[:2])
    flags = string(call.text(2, "c").replace("e", "").replace("m", ""))
    return Value(f"regexp_full_match({subject}, {pattern}, {flags})", types.BOOLEAN)


def _uuid(call: Call) -> Value:
    return python("named_uuid", call.take(2)) if call.nodes else typed("uuid()", replace(types.TEXT, size=36))


def _collate(call: Call) -> Value:
    value = convert(call.take(2)[0], types.TEXT)
    return Value(collated(value.sql, call.text(1)), replace(value.type, collation=call.text(1)))


def _of_bytes(template: str) -> Function:
    def function(call: Call) -> Value:
        (value,) = call.take(1)
        data = value.sql if value.type.kind == "BINARY" else f"encode({convert(value, types.TEXT).sql})"
        return Value(template.format(data), types.TEXT)

    return function


_START = "CASE WHEN {1} = 0 THEN 1 ELSE {1} END"
_FOUND = "instr(substr({1}, {2}), {0})"
FUNCTIONS: dict[str, Function] = {
    "CONCAT": lambda call: concatenate(call.take(1, MANY)),
    "CONCAT_WS": _concatenate_with,
    "LENGTH LEN CHAR_LENGTH": _length,
    "REGEXP_LIKE RLIKE": _regexp_like,
    "UUID_STRING": _uuid,
    "COLLATE": _collate,
    "MD5 MD5_HEX": _of_bytes("md5({0})"),
    "SHA1 SHA1_HEX": _of_bytes("sha1({0})"),
    "HEX_ENCODE": _of_bytes("hex({0})"),
    "BASE64_ENCODE": _of_bytes("to_base64({0})"),
    "MD5_BINARY": simple("text -> binary", "unhex(md5({0}))"),
    "MD5_NUMBER_LOWER64": simple("text -> int", "CAST('0x' || substr(md5({0}), 17) AS UBIGINT)"),
    "SHA2 SHA2_HEX": simple("text int? -> text", "@sha2"),
    "HEX_DECODE_STRING": simple("text -> text", "decode(unhex({0}))"),
    "BASE64_DECODE_STRING": simple("text -> text", "decode(from_base64({0}))"),
    "BASE64_DECODE_BINARY": simple("text -> binary", "from_base64({0})"),
    **{name: simple("text -> text", name + "({0})") for name in ("UPPER", "LOWER", "REVERSE")},
    **{name: simple("text text? -> text", name + "({0})", name + "({0}, {1})") for name in ("TRIM", "LTRIM", "RTRIM")},
    **{
        name: simple("text int text? -> text", name + "({0}, {1}::INTEGER, ' ')", name + "({0}, {1}::INTEGER, {2})")
        for name in ("LPAD", "RPAD")
    },
    "INITCAP": simple("text -> text", "@initcap"),
    "OCTET_LENGTH": simple("text -> int", "strlen({0})"),
    "SUBSTR SUBSTRING": simple(
        "text int int? -> text",
        f"substr({{0}}, {_START})",
        f"substr({{0}}, {_START}, CASE WHEN {{2}} < 0 THEN 0 ELSE {{2}} END)",
    ),
    "LEFT": simple("text int -> text", "left({0}, CASE WHEN {1} < 0 THEN 0 ELSE {1} END)"),
    "RIGHT": simple("text int -> text", "right({0}, CASE WHEN {1} < 0 THEN 0 ELSE {1} END)"),
    "REPLACE": simple("text text text? -> text", "replace({0}, {1}, '')", "replace({0}, {1}, {2})"),
    "TRANSLATE": simple("text text text -> text", "translate({0}, {1}, {2})"),
    "REPEAT": simple("text int -> text", "repeat({0}, {1})"),
    "SPACE": simple("int -> text", "repeat(' ', {0})"),
    "CHR CHAR": simple("int -> text", "chr({0}::INTEGER)"),
    "ASCII UNICODE": simple("text -> int", "ascii({0})"),
    "CONTAINS": simple("text text -> bool", "contains({0}, {1})"),
    "STARTSWITH": simple("text text -> bool", "starts_with({0}, {1})"),
    "ENDSWITH": simple("text text -> bool", "ends_with({0}, {1})"),
    "LIKE": simple("text text -> bool", "{0} LIKE {1}"),
    "ILIKE": simple("text text -> bool", "{0} ILIKE {1}"),
    "POSITION CHARINDEX": simple(
        "text text int? -> int", "instr({1}, {0})", f"CASE WHEN {_FOUND} = 0 THEN 0 ELSE {_FOUND} + {{2}} - 1 END"
    ),
    "EDITDISTANCE": simple("text text -> int", "levenshtein({0}, {1})"),
    "SPLIT": simple("text text -> array", "to_json(string_split({0}, {1}))"),
    "SPLIT_PART": simple("text text int -> text", "split_part({0}, {1}, CASE WHEN {2} = 0 THEN 1 ELSE {2} END)"),
    "STRTOK": simple("text text? int? -> text", "@strtok"),
    "STRTOK_TO_ARRAY": simple("text text? -> array", "@strtok_to_array"),
    "REGEXP_SUBSTR": simple("text text int? int? text? int? -> text", "@regexp_substr"),
    "REGEXP_SUBSTR_ALL REGEXP_EXTRACT_ALL": simple("text text int? int? text? int? -> array", "@regexp_substr_all"),
    "REGEXP_REPLACE": simple("text text text? int? int? text? -> text", "@regexp_replace"),
    "REGEXP_COUNT": simple("text text int? text? -> int", "@regexp_count"),
    "REGEXP_INSTR": simple("text text int? int? int? text? -> int", "@regexp_instr"),
}
