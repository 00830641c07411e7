"""Date and time functions."""

from __future__ import annotations

from collections.abc import Callable

from ... import datatypes as types
from ...datatypes import DataType
from ...errors import invalid
from ..arithmetic import whole
from ..casts import convert, with_zone, zone_minutes
from ..values import Value, constant, typed, zoned
from .calls import Call, Function, simple

_SPELLINGS = (
    "YEAR Y YY YYY YYYY YR YEARS YRS",
    "QUARTER Q QTR QTRS QUARTERS",
    "MONTH MM MON MONS MONTHS",
    "WEEK W WK WEEKOFYEAR WOY WY WEEKS",
    "DAY D DD DAYS DAYOFMONTH",
    "HOUR H HH HR HOURS HRS",
    "MINUTE M MI MIN MINUTES MINS",
    "SECOND S SEC SECONDS SECS",
    "MILLISECOND MS MSEC MILLISECONDS",
    "MICROSECOND US USEC MICROSECONDS",
    "NANOSECOND NS NSEC NANOSECONDS",
    "DAYOFWEEK WEEKDAY DOW DW",
    "DAYOFWEEKISO WEEKDAY_ISO DOW_ISO DW_ISO",
    "DAYOFYEAR YEARDAY DOY DY",
    "WEEKISO WEEK_ISO",
    "YEAROFWEEK YEAROFWEEKISO",
    "EPOCH_SECOND EPOCH EPOCH_SECONDS",
    "EPOCH_MILLISECOND EPOCH_MILLISECONDS",
    "EPOCH_MICROSECOND EPOCH_MICROSECONDS",
    "EPOCH_NANOSECOND EPOCH_NANOSECONDS",
    "TIMEZONE_HOUR TZH",
    "TIMEZONE_MINUTE TZM",
)
_UNITS = {spelling: names.split()[0] for names in _SPELLINGS for spelling in names.split()}
_CALENDAR = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY")
_MICROSECONDS = {
    "HOUR": 3_600_000_000,
    "MINUTE": 60_000_000,
    "SECOND": 1_000_000,
    "MILLISECOND": 1000,
    "MICROSECOND": 1,
}
_PARTS = {"DAYOFWEEKISO": "isodow", "WEEKISO": "week", "YEAROFWEEK": "isoyear"}


def _unit(name: str) -> str:
    if name.upper() not in _UNITS:
        raise invalid(f"['{name}'] is not a valid date/time component.", 2151, "22023")
    return _UNITS[name.upper()]


def _temporal(value: Value) -> Value:
    return value if value.type.kind in types.TEMPORAL else convert(value, types.NTZ)


def _local(value: Value) -> str:
    return f"(DATE '1970-01-01' + {value.sql})" if value.type.kind == "TIME" else convert(value, types.NTZ).sql


def _epoch(value: Value) -> str:
    has_zone = value.type.kind in ("TIMESTAMP_LTZ", "TIMESTAMP_TZ")
    return f"epoch_us({convert(value, types.LTZ).sql if has_zone else _local(value)})"


def _shifted(value: Value, change: Callable[[str], str]) -> Value:
    """The value changed on its own wall clock."""
    if value.type.kind == "TIMESTAMP_TZ":
        zone = zone_minutes(value)
        return Value(zoned(f"timezone('UTC', {change(_local(value))} - to_minutes({zone}))", zone), value.type)
    return typed(change(value.sql if value.type.kind == "TIMESTAMP_LTZ" else _local(value)), value.type)


def add(unit: str, amount: Value, value: Value) -> Value:
    unit, value = _unit(unit), _temporal(value)
    if value.type.kind == "DATE" and unit not in _CALENDAR:
        value = convert(value, types.NTZ)
    step = (
        f"to_microseconds({whole(amount)} // 1000)" if unit == "NANOSECOND" else f"{whole(amount)} * INTERVAL 1 {unit}"
    )
    return _shifted(value, lambda sql: f"({sql} + {step})")


def _week_start(sql: str, first_day: int) -> str:
    return f"date_trunc('day', {sql} - to_days(CAST((isodow({sql}) + {7 - (first_day or 1)}) % 7 AS INTEGER)))"


def truncate(unit: str, value: Value, first_day: int = 0) -> Value:
    unit = _unit(unit)
    return _shifted(
        _temporal(value), lambda sql: _week_start(sql, first_day) if unit == "WEEK" else f"date_trunc('{unit}', {sql})"
    )


def difference(unit: str, start: Value, end: Value, first_day: int = 0) -> Value:
    """How many of the unit's boundaries lie between."""
    unit, start, end = _unit(unit), _temporal(start), _temporal(end)
    if {start.type.kind, end.type.kind} & {"TIMESTAMP_LTZ", "TIMESTAMP_TZ"}:
        start, end = convert(start, types.LTZ), convert(end, types.LTZ)
    if unit == "WEEK":
        sql = f"date_diff('day', {_week_start(_local(start), first_day)}, {_week_start(_local(end), first_day)}) // 7"
    elif unit in _CALENDAR:
        sql = f"date_diff('{unit}', {_local(start)}, {_local(end)})"
    elif unit == "NANOSECOND":
        sql = f"({_epoch(end)} - {_epoch(start)}) * 1000"
    else:
        sql = f"date_diff('{unit}', make_timestamp({_epoch(start)}), make_timestamp({_epoch(end)}))"
    return typed(sql, types.number(9 if unit in _CALENDAR else 38))


def _part(unit: str, value: Value, first_day: int) -> Value:
    unit, value = _unit(unit), _temporal(value)
    local = _local(value)
    special = {
        "EPOCH_NANOSECOND": f"CAST({_epoch(value)} AS HUGEINT) * 1000",
        "NANOSECOND": f"microsecond({local}) % 1000000 * 1000",
        "DAYOFWEEK": f"(isodow({local}) + {7 - first_day}) % 7 + 1" if first_day else f"dayofweek({local})",
        "TIMEZONE_HOUR": f"{zone_minutes(value)} // 60",
        "TIMEZONE_MINUTE": f"{zone_minutes(value)} % 60",
        **{f"EPOCH_{name}": f"{_epoch(value)} // {length}" for name, length in _MICROSECONDS.items()},
    }
    sql = special.get(unit) or f"date_part('{_PARTS.get(unit, unit)}', {local})"
    return typed(sql, types.INTEGER if unit.startswith("EPOCH") else types.number(9 if unit == "NANOSECOND" else 4))


def from_epoch(value: Value, scale: int, target: DataType) -> Value:
    micros = f"CAST(trunc({value.sql} * {format(10.0 ** (6 - scale), '.3f')}) AS BIGINT)"
    if target.kind == "TIMESTAMP_NTZ":
        return Value(f"make_timestamp({micros})", target)
    return convert(Value(f"make_timestamptz({micros})", types.LTZ), target)


def _with_unit(arguments: int, build: Callable[..., Value]) -> Function:
    """The first argument is a unit, bare or quoted. The builder's last is WEEK_START."""

    def function(call: Call) -> Value:
        call.check_count(len(call.nodes), arguments + 1)
        return build(call.nodes[0].name, *map(call.scope.value, call.nodes[1:]), _first_day(call))

    return function


def _first_day(call: Call) -> int:
    return int(call.context.query.settings["WEEK_START"])


def _now(datatype: DataType) -> Function:
    def function(call: Call) -> Value:
        moment = constant(str(call.context.query.started), types.NTZ if datatype is types.NTZ else types.LTZ)
        return convert(moment, datatype)

    return function


def _last_day(call: Call) -> Value:
    call.check_count(len(call.nodes), 1, 2)
    unit = call.nodes[1].name if len(call.nodes) > 1 else "MONTH"
    first = truncate(unit, convert(call.scope.value(call.nodes[0]), types.DATE), _first_day(call))
    return typed(f"{first.sql} + INTERVAL 1 {_unit(unit)} - INTERVAL 1 DAY", types.DATE)


def _time_slice(call: Call) -> Value:
    """Slices count from 1970, and those of weeks from the start of its first week."""
    value, unit = _temporal(call.take(3, 4)[0]), _unit(call.text(2))
    length = f"({call.integer(1)} * INTERVAL 1 {unit})"
    origin = "TIMESTAMP '1970-01-01'"
    origin = _week_start(origin, _first_day(call)) if unit == "WEEK" else origin
    end = f" + {length}" * (call.text(3).upper() == "END")
    return typed(f"time_bucket({length}, {_local(value)}, {origin}){end}", value.type)


def _add_months(call: Call) -> Value:
    value, months = call.take(2)

    def change(sql: str) -> str:
        moved = f"({sql} + {whole(months)} * INTERVAL 1 MONTH)"
        to_end = f"to_days(CAST(day(last_day({moved})) - day({moved}) AS INTEGER))"
        return f"(CASE WHEN day({sql}) = day(last_day({sql})) THEN {moved} + {to_end} ELSE {moved} END)"

    return _shifted(_temporal(value), change)


def _convert_timezone(call: Call) -> Value:
    *zones, value = call.take(2, 3)
    if len(zones) == 2:
        return Value(f"timezone({zones[1].sql}, timezone({zones[0].sql}, {convert(value, types.NTZ).sql}))", types.NTZ)
    instant = convert(value, types.LTZ).sql
    return with_zone(instant, f"timezone({zones[0].sql}, {instant})")


def _timestamp_from_parts(call: Call) -> Value:
    if len(call.nodes) == 2:
        day, time = call.values
        return Value(f"({convert(day, types.DATE).sql} + {convert(time, types.TIME).sql})", types.NTZ)
    local = _FROM_PARTS(call)
    return convert(local, types.NAMED[call.name.removesuffix("_FROM_PARTS")])


_WEEKDAY = "list_position(['mo', 'tu', 'we', 'th', 'fr', 'sa', 'su'], lower(left({1}, 2)))"
_DAY_FROM_PARTS = "make_date({0}, 1, 1) + ({1} - 1) * INTERVAL 1 MONTH + ({2} - 1) * INTERVAL 1 DAY"
_FROM_PARTS = simple("int int int int int int -> ntz", _DAY_FROM_PARTS + " + to_seconds({3} * 3600 + {4} * 60 + {5})")
FUNCTIONS: dict[str, Function] = {
    "CURRENT_TIMESTAMP LOCALTIMESTAMP GETDATE SYSTIMESTAMP": _now(types.LTZ),
    "CURRENT_DATE": _now(types.DATE),
    "CURRENT_TIME LOCALTIME": _now(types.TIME),
    "SYSDATE": _now(types.NTZ),
    "DATEADD TIMEADD TIMESTAMPADD": _with_unit(2, lambda unit, amount, value, _: add(unit, amount, value)),
    "DATEDIFF TIMEDIFF TIMESTAMPDIFF": _with_unit(2, difference),
    "DATE_TRUNC": _with_unit(1, truncate),
    "DATE_PART": _with_unit(1, _part),
    "YEAR QUARTER MONTH WEEK WEEKOFYEAR WEEKISO YEAROFWEEK YEAROFWEEKISO DAY DAYOFMONTH DAYOFWEEK DAYOFWEEKISO "
    "DAYOFYEAR HOUR MINUTE SECOND": lambda call: _part(call.name, call.take(1)[0], _first_day(call)),
    "LAST_DAY": _last_day,
    "TIME_SLICE": _time_slice,
    "ADD_MONTHS": _add_months,
    "CONVERT_TIMEZONE": _convert_timezone,
    "MONTHS_BETWEEN": simple(
        "date date -> float",
        "round(date_diff('month', {1}, {0}) + CASE WHEN {0} = last_day({0}) AND {1} = last_day({1}) "
        "THEN 0 ELSE (day({0}) - day({1})) / 31 END, 6)",
    ),
    "NEXT_DAY": simple("date text -> date", f"{{0}} + CAST(({_WEEKDAY} - isodow({{0}}) + 6) % 7 + 1 AS INTEGER)"),
    "PREVIOUS_DAY": simple("date text -> date", f"{{0}} - CAST((isodow({{0}}) - {_WEEKDAY} + 6) % 7 + 1 AS INTEGER)"),
    "DAYNAME": simple("ntz -> text", "strftime({0}, '%a')"),
    "MONTHNAME": simple("ntz -> text", "strftime({0}, '%b')"),
    "DATE_FROM_PARTS DATEFROMPARTS": simple("int int int -> date", _DAY_FROM_PARTS),
    "TIME_FROM_PARTS": simple("int int int -> time", "TIME '00:00:00' + to_seconds({0} * 3600 + {1} * 60 + {2})"),
    "TIMESTAMP_FROM_PARTS TIMESTAMP_NTZ_FROM_PARTS TIMESTAMP_LTZ_FROM_PARTS": _timestamp_from_parts,
}
