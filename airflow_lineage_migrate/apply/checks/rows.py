"""Count, hash and compare rows, all inside Snowflake."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from airflow_lineage_migrate.apply.diff.catalog import Field
from airflow_lineage_migrate.apply.diff.keys import NUMBER_TYPE
from airflow_lineage_migrate.apply.state.records import Contents
from airflow_lineage_migrate.client.batching import batches
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.names import Name, identifier, literal, spell
from airflow_lineage_migrate.plan.model import digest

FLOAT_DIGITS = 12
ROUNDED = f"Its floating-point values agree to {FLOAT_DIGITS} significant digits, and differ after that."
_PROBES_PER_STATEMENT = 250
_CLOCK_YEARS = "2001 AND 2098"
_WIDEST_ZONE_MS, _ZONE_STEP_MS = 26 * 3_600_000, 900_000
_DATED = re.compile(r"\d{4}-\d\d?-\d|\d\d?/\d\d?/\d{4}|\d\d?-[A-Za-z]{3}-\d{4}")
_NUMERIC = re.compile(r"-?[\d.]+([eE][+-]?\d+)?")
_FLOATS = ("FLOAT", "FLOAT4", "FLOAT8", "DOUBLE", "REAL")
# HASH refuses geospatial values, vectors and structured types, and overlooks a timestamp's offset.
_HASHABLE = {
    "GEOGRAPHY": "ST_ASWKB({0})",
    "GEOMETRY": "ST_ASEWKB({0})",
    "VECTOR": "{0}::ARRAY",
    "TIMESTAMP_TZ": "TO_VARCHAR({0}, 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')",
    **dict.fromkeys(("ARRAY", "OBJECT", "MAP"), "{0}::VARIANT"),
}
_MAGNITUDE = "POWER(10, FLOOR(LOG(10, GREATEST(ABS({0}), 1e-300))))"
_ROUNDED = (
    f"CASE WHEN ABS({{0}}) BETWEEN 1e-300 AND 1e300 "
    f"THEN ROUND({{0}} / {_MAGNITUDE}, {FLOAT_DIGITS - 1}) * {_MAGNITUDE} ELSE {{0}} END"
)


class Pointer(NamedTuple):
    """A column of generated keys, which counts by the rows that each key stands for."""

    column: str
    key: str
    parent: Probe  # the table for which the keys were generated
    twin: Name | None  # the same table in the other account, unless the column points into its own table
    as_text: bool = True  # False for two numbers, whose scales may differ

    def join(self, number: int) -> str:
        """Rows in which the two parents differ all count alike: that difference is the parent's."""
        key, (found, row, shared) = identifier(self.key), (_pointed(number, part) for part in ("key", "row", "shared"))
        cast = "::VARCHAR" * self.as_text

        def by_key(table: Name) -> str:
            return f"SELECT {key}{cast} AS {found}, HASH_AGG({self.parent.values}) AS {row} FROM {table.sql} GROUP BY 1"

        ours = (
            f" LEFT JOIN ({by_key(self.parent.table)}) AS parent_{number} ON {found} = {identifier(self.column)}{cast}"
        )
        if not self.twin:
            return ours
        theirs = f"SELECT DISTINCT {row} AS {shared} FROM ({by_key(self.twin)})"
        return f"{ours} LEFT JOIN ({theirs}) AS twin_{number} ON {shared} = {row}"


def _pointed(number: int, part: str) -> str:
    return f'"lineage-migrate {part} {number}"'


class Probe(NamedTuple):
    table: Name
    fields: tuple[Field, ...]
    stamps: tuple[Field, ...] = ()  # columns in which one reading of the clock, or one key, is as good as another
    rounded: bool = False  # floats count to FLOAT_DIGITS significant digits
    constants: tuple[tuple[str, str], ...] = ()  # each with the column of stamps in which it counts
    pointers: tuple[Pointer, ...] = ()  # from some of the stamps
    exact: tuple[str, ...] = ()  # the floats that are never rounded

    @property
    def terms(self) -> dict[str, str]:
        """What is hashed of each column."""
        stamps = {
            field.name: _of_stamp(field, [text for column, text in self.constants if column == field.name])
            for field in self.stamps
        }
        for number, pointer in enumerate(self.pointers):
            stamps[pointer.column] += f", {_pointed(number, 'shared' if pointer.twin else 'row')}"
        return {it.name: _hashable(it, self.rounded and it.name not in self.exact) for it in self.fields} | stamps

    @property
    def relation(self) -> str:
        return self.table.sql + "".join(pointer.join(number) for number, pointer in enumerate(self.pointers))

    @property
    def values(self) -> str:
        return ", ".join(self.terms.values()) or "0"

    @property
    def names(self) -> str:
        return ", ".join(identifier(field.name) for field in self.fields)

    @property
    def select(self) -> str:
        return f"SELECT {self.names} FROM {self.table.sql}"


@dataclass(frozen=True)
class Comparison:
    whole: Contents  # the target, in every column
    target: Contents  # in the compared columns
    source: Contents | None  # None if the source shares nothing of it

    @property
    def equal(self) -> bool:
        return self.target == self.source


def base_type(field: Field) -> str:
    return re.split(r"[\s(]", field.type.strip().upper(), maxsplit=1)[0]


def is_float(field: Field) -> bool:
    return base_type(field) in _FLOATS


def is_number(field: Field) -> bool:
    return is_float(field) or bool(NUMBER_TYPE.match(field.type))


def _hashable(field: Field, rounded: bool) -> str:
    form = _ROUNDED if rounded and is_float(field) else _HASHABLE.get(base_type(field), "{0}")
    return form.format(identifier(field.name))


def _of_stamp(field: Field, constants: Sequence[str]) -> str:
    """Whether it is NULL, its `constants`, and a date that no clock gave, such as 9999-12-31."""
    name, value = identifier(field.name), _hashable(field, rounded=False)
    terms = [f"({name} IS NULL)"]
    if base_type(field).startswith(("DATE", "TIMESTAMP")):
        terms.append(f"IFF(YEAR({name}) BETWEEN {_CLOCK_YEARS}, NULL, {value})")
    elif any(map(_DATED.match, constants)):
        terms.append(f"IFF(YEAR({_moment(field)}) NOT BETWEEN {_CLOCK_YEARS}, {value}, NULL)")
    if constants:
        cases = " ".join(f"WHEN {_is_constant(field, text)} THEN {value}" for text in constants)
        terms.append(f"CASE {cases} END")
    return ", ".join(terms)


def _is_constant(field: Field, constant: str) -> str:
    """On its way to the column, a cast may have rounded the constant, cut off its time, or spelled it otherwise."""
    name, kind, text = identifier(field.name), base_type(field), literal(constant)
    if kind == "TIME":  # One that cannot be read may be any of the values.
        return f"COALESCE({name} = TRY_TO_TIME({text}), TRUE)"
    if kind == "DATE":  # In another time zone it may be another day.
        return f"COALESCE(ABS(DATEDIFF(day, TRY_TO_DATE({text}), {name})) <= 1, TRUE)"
    number, scales = f"TRY_TO_DOUBLE({text})", range(len(constant.partition(".")[2]))
    numbers = ", ".join([number, *(f"ROUND({number}, {scale})" for scale in scales)])
    if is_number(field):
        return f"{name}::DOUBLE IN ({numbers})"
    given, is_typed = f"TRY_TO_TIMESTAMP_NTZ({text})", kind.startswith(("TIMESTAMP", "DATETIME"))
    tests = [f"{given} IS NULL" if is_typed else f"UPPER({name}::VARCHAR) = UPPER({text})"]
    if is_typed or _DATED.match(constant):  # It may have been read in any time zone.
        slack = 999 if "." in constant else 0  # A type may keep fewer digits of a second.
        for moment in (given, *([f"DATE_TRUNC(day, {given})"] if ":" in constant else ())):
            apart = f"ABS(DATEDIFF(millisecond, {moment}, {_moment(field)}))"
            tests.append(f"({apart} <= {_WIDEST_ZONE_MS} AND MOD({apart} + {slack}, {_ZONE_STEP_MS}) <= {2 * slack})")
    elif _NUMERIC.fullmatch(constant):
        tests.append(f"TRY_TO_DOUBLE({name}::VARCHAR) IN ({numbers})")
    return " OR ".join(tests)


def _moment(field: Field) -> str:
    name, is_typed = identifier(field.name), base_type(field).startswith(("TIMESTAMP", "DATETIME"))
    return f"{name}::TIMESTAMP_NTZ" if is_typed else f"TRY_TO_TIMESTAMP_NTZ({name}::VARCHAR)"


def measure(session: Session, probes: Sequence[Probe]) -> dict[Probe, Contents]:
    asked = list(dict.fromkeys(probes))
    selects = (
        f"SELECT {number} AS probe_number, COUNT(*) AS probe_count, HASH_AGG({probe.values}) AS probe_hash "
        f"FROM {probe.relation}"
        for number, probe in enumerate(asked)
    )
    found = {}
    for batch in batches(selects, _PROBES_PER_STATEMENT):
        for row in session.rows("\nUNION ALL ".join(batch)):
            probe = asked[row["probe_number"]]
            names = digest(*(field.name for field in probe.fields))
            found[probe] = Contents(row["probe_count"], str(row["probe_hash"]), names)
    return found


class Probes(NamedTuple):
    """What is measured for each field of a Comparison."""

    whole: Probe
    target: Probe
    source: Probe | None

    def comparison(self, measured: Mapping[Probe, Contents]) -> Comparison:
        return Comparison(measured[self.whole], measured[self.target], self.source and measured[self.source])


def compare(session: Session, probes: Probes, known_source: Contents | None = None) -> Comparison:
    """The source is not read again if the target equals `known_source`."""
    if not (probes.source and known_source):
        return probes.comparison(measure(session, list(filter(None, probes))))
    measured = measure(session, [probes.whole, probes.target])
    known = measured[probes.target] == known_source
    return probes.comparison(measured | ({probes.source: known_source} if known else measure(session, [probes.source])))


class Keys(NamedTuple):
    rows: int  # that have a key
    different: int
    unknown: int  # rows with a key of 0 or less, which SQL often takes for an unknown member


def count_keys(session: Session, table: Name, column: Field) -> Keys:
    key = identifier(column.name)
    unknown = f"COUNT(IFF({key} <= 0, 1, NULL))" if is_number(column) else "0"
    counts = f"COUNT({key}) AS keyed_rows, COUNT(DISTINCT {key}) AS key_count, {unknown} AS unknown_rows"
    row = session.rows(f"SELECT {counts} FROM {table.sql}")[0]
    return Keys(row["keyed_rows"], row["key_count"], row["unknown_rows"])


def time_spans(session: Session, tables: Sequence[Name], column: Field) -> list[list[float]]:
    """In each table, the first, mean and last of the clock's readings in the column, in seconds."""
    name = identifier(column.name) + "::TIMESTAMP_NTZ" * (base_type(column) == "TIMESTAMP_TZ")  # Its offset counts.
    second = f"IFF(YEAR({name}) BETWEEN {_CLOCK_YEARS}, DATE_PART(epoch_second, {name}), NULL)"
    measures = ", ".join(f"{each}({second}) AS {each}_second" for each in ("MIN", "AVG", "MAX"))
    rows = session.rows(" UNION ALL ".join(f"SELECT {measures} FROM {table.sql}" for table in tables))
    return [[float(value or 0) for value in row.values()] for row in rows]


def count_unmatched(session: Session, relation: str) -> tuple[int, int]:
    """How many rows are missing and how many are extra, each duplicate counted. `relation` holds `unmatched` rows."""
    sums = "SUM(GREATEST(-surplus, 0)) AS missing, SUM(GREATEST(surplus, 0)) AS extra"
    row = session.rows(f"SELECT {sums} FROM {relation}")[0]
    return int(row["missing"] or 0), int(row["extra"] or 0)


def differing_columns(session: Session, target: Probe, source: Probe) -> tuple[str, ...]:
    """The columns that do not hold the same values on both sides."""
    hashes = ", ".join(f"HASH_AGG({term}) AS column_hash_{number}" for number, term in enumerate(target.terms.values()))
    one, other = session.rows(
        f"SELECT {hashes} FROM {target.relation} UNION ALL SELECT {hashes} FROM {source.relation}"
    )
    return tuple(name for name, a, b in zip(target.terms, one.values(), other.values(), strict=True) if a != b)


def surplus_rows(session: Session, side: Probe, other: Probe, shown: Sequence[Field], most: int) -> list[str]:
    """A few rows that `side` holds more often than `other`, as text."""
    cells = ", ".join(f"{identifier(field.name)} AS cell_{number}" for number, field in enumerate(shown))
    rows = session.rows(
        f"SELECT {cells} FROM {side.relation} WHERE HASH({side.values}) IN "
        f"(SELECT row_hash FROM ({unmatched(side, other)}) WHERE surplus > 0) LIMIT {most}"
    )
    return [
        ", ".join(f"{spell(field.name)}={_cell(value)}" for field, value in zip(shown, row.values(), strict=True))
        for row in rows
    ]


def _cell(value: object) -> str:
    return "NULL" if value is None else repr(value[:200]) if isinstance(value, str) else str(value)[:200]


def unmatched(side: Probe, other: Probe) -> str:
    """Each row that the two do not hold equally often: its hash, `side`'s surplus, and `other`'s count."""
    return (
        "SELECT row_hash, SUM(weight) AS surplus, COUNT_IF(weight < 0) AS wanted "
        f"FROM (SELECT HASH({side.values}) AS row_hash, 1 AS weight FROM {side.relation} "
        f"UNION ALL SELECT HASH({other.values}), -1 FROM {other.relation}) GROUP BY row_hash HAVING SUM(weight) <> 0"
    )
