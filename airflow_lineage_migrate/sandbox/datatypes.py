"""Snowflake's data types, and the DuckDB type that holds each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from .errors import invalid
from .words import Words

LONGEST_TEXT = 16_777_216
MOST_DIGITS = 38
SEMI_STRUCTURED = ("VARIANT", "OBJECT", "ARRAY")
SPATIAL = ("GEOGRAPHY", "GEOMETRY")
DATED = ("DATE", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ")
TEMPORAL = (*DATED, "TIME")
_PHYSICAL = {
    "FLOAT": "DOUBLE",
    "BOOLEAN": "BOOLEAN",
    "DATE": "DATE",
    "TIME": "TIME",
    "TIMESTAMP_NTZ": "TIMESTAMP",
    "TIMESTAMP_LTZ": "TIMESTAMPTZ",
    "TIMESTAMP_TZ": "STRUCT(instant TIMESTAMPTZ, zone INTEGER)",
    "BINARY": "BLOB",
    **dict.fromkeys(SEMI_STRUCTURED, "JSON"),
}


@dataclass(frozen=True)
class DataType:
    """`size` is the precision or length, `scale` the digits after the point. `literal` marks a literal's own size."""

    kind: str
    size: int = 0
    scale: int = 0
    collation: str = ""
    literal: bool = False

    def __str__(self) -> str:
        if self.kind == "NUMBER":
            return f"NUMBER({self.size},{self.scale})"
        if self.kind in ("TEXT", "BINARY", "NULL"):
            return f"{self.family}({self.size or LONGEST_TEXT})"
        return f"{self.kind}({self.scale})" if self.kind.startswith("TIME") else self.kind

    @property
    def family(self) -> str:
        return "VARCHAR" if self.kind in ("TEXT", "NULL") else self.kind

    @property
    def wire_name(self) -> str:
        return {"NUMBER": "FIXED", "FLOAT": "REAL", "NULL": "TEXT"}.get(self.kind, self.kind)

    @property
    def physical(self) -> str:
        return f"DECIMAL(38,{self.scale})" if self.kind == "NUMBER" else _PHYSICAL.get(self.kind, "VARCHAR")

    def for_column(self) -> DataType:
        """The type of a column made from an expression of this type."""
        if self.kind == "NULL":
            return TEXT
        return replace(self, size=MOST_DIGITS, literal=False) if self.literal else self


def number(digits: int, scale: int = 0) -> DataType:
    return DataType("NUMBER", min(max(digits, scale, 1), MOST_DIGITS), scale)


NULL = DataType("NULL")
INTEGER = number(MOST_DIGITS)
FLOAT = DataType("FLOAT")
TEXT = DataType("TEXT", LONGEST_TEXT)
BINARY = DataType("BINARY", LONGEST_TEXT // 2)
BOOLEAN = DataType("BOOLEAN")
DATE = DataType("DATE")
TIME = DataType("TIME", scale=9)
NTZ = DataType("TIMESTAMP_NTZ", scale=9)
LTZ = DataType("TIMESTAMP_LTZ", scale=9)
TZ = DataType("TIMESTAMP_TZ", scale=9)
VARIANT = DataType("VARIANT")
OBJECT = DataType("OBJECT")
ARRAY = DataType("ARRAY")

_SPELLINGS = {
    "NUMBER,DECIMAL,DEC,NUMERIC,INTEGER,INT,BIGINT,SMALLINT,TINYINT,BYTEINT": INTEGER,
    "FLOAT,FLOAT4,FLOAT8,DOUBLE PRECISION,DOUBLE,REAL": FLOAT,
    "VARCHAR,STRING,TEXT,NVARCHAR,NVARCHAR2,VARCHAR2,CHAR VARYING,CHARACTER VARYING,NCHAR VARYING": TEXT,
    "CHAR,CHARACTER,NCHAR": DataType("TEXT", 1),
    "BINARY,VARBINARY": BINARY,
    "TIMESTAMP_LTZ,TIMESTAMPLTZ,TIMESTAMP WITH LOCAL TIME ZONE": LTZ,
    "TIMESTAMP_TZ,TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE": TZ,
    "TIMESTAMP_NTZ,TIMESTAMPNTZ,TIMESTAMP WITHOUT TIME ZONE,TIMESTAMP,DATETIME": NTZ,
    "TIME": TIME,
    **{kind: DataType(kind) for kind in ("BOOLEAN", "DATE", *SEMI_STRUCTURED, *SPATIAL)},
}
NAMED = {name: datatype for names, datatype in _SPELLINGS.items() for name in names.split(",")}


def sized(datatype: DataType, sizes: list[int]) -> DataType:
    """The type with the numbers that stood in brackets after its name."""
    if not sizes:
        return datatype
    if datatype.kind == "NUMBER":
        digits, scale = [*sizes, 0][:2]
        if not 0 <= scale <= digits <= MOST_DIGITS:
            raise invalid(f"Invalid number precision or scale: {digits},{scale}", 1007, "22023")
        return number(digits, scale)
    if datatype.kind in ("TEXT", "BINARY"):
        return replace(datatype, size=sizes[0])
    if datatype.kind.startswith("TIME"):
        return replace(datatype, scale=sizes[0])
    raise invalid(f"{datatype.kind} takes no size", 1007, "22023")


def read_type(words: Words) -> DataType:
    if not (name := words.accept(*NAMED)):
        raise invalid(f"Unsupported data type '{words.peek().key}'.", 2040)
    return sized(NAMED[name], words.bracketed(words.integer) if words.at("(") else [])


@cache
def heading(spec: str) -> tuple[tuple[str, DataType], ...]:
    """Columns written as `NAME ROW_COUNT:int CREATED:ltz`. Text is the default."""
    short = {"": TEXT, "ltz": LTZ, "bool": BOOLEAN}
    pairs = (item.partition(":") for item in spec.split())
    return tuple((name, short.get(kind) or NAMED[kind.upper()]) for name, _, kind in pairs)
