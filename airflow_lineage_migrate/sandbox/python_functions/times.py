"""Reading and writing dates and times in Snowflake's formats."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from ..errors import Refusal

_EPOCH = datetime(1970, 1, 1)
_ELEMENTS = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "MON": "%b",
    "MM": "%m",
    "DD": "%d",
    "DY": "%a",
    "HH24": "%H",
    "HH12": "%I",
    "HH": "%H",
    "MI": "%M",
    "SS": "%S",
    "AM": "%p",
    "PM": "%p",
}
_ELEMENT = re.compile(rf'"[^"]*"|FF\d?|TZH:?TZM|TZH|{"|".join(_ELEMENTS)}|%', re.IGNORECASE)
_ISO = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?)?)?\s*(Z|[-+]\d\d(?::?\d\d)?)?"
)
_OTHER_LAYOUTS = ("%d-%b-%Y", "%m/%d/%Y", "%m/%d/%Y %H:%M:%S", "%a, %d %b %Y %H:%M:%S %z")
_A_THOUSAND_YEARS = 31_536_000_000
_CODES = {"Date": 100040, "Time": 100108, "Timestamp": 100035}


def parse_time(text: str, noun: str, model: str = "AUTO") -> str:
    """ISO text, with an offset only if the input had one."""
    try:
        return _parse(text.strip(), noun, model).isoformat(" ")
    except (ValueError, OverflowError):
        raise Refusal(f"{noun} '{text}' is not recognized", _CODES[noun], "22007") from None


def _parse(text: str, noun: str, model: str) -> datetime:
    if model.upper() != "AUTO":
        return datetime.strptime(re.sub(r"(\.\d{6})\d+", r"\1", text), _ELEMENT.sub(_directive, model))
    if re.fullmatch(r"-?\d+", text):
        seconds = Decimal(text)
        while abs(seconds) >= _A_THOUSAND_YEARS:  # Then it counts milliseconds, or a finer unit.
            seconds /= 1000
        return (_EPOCH + timedelta(microseconds=int(seconds * 1_000_000))).replace(tzinfo=UTC)
    if found := _ISO.fullmatch(f"1970-01-01 {text}" if noun == "Time" else text):
        year, month, day, hour, minute, second, fraction, zone = found.groups("")
        clock = f"{hour:0>2}:{minute:0>2}:{second:0>2}.{fraction[:6]:0<6}"
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}{zone}")
    for layout in _OTHER_LAYOUTS:
        try:
            return datetime.strptime(text, layout)
        except ValueError:
            continue
    raise ValueError(text)


def _directive(found: re.Match[str]) -> str:
    element = found[0].upper()
    if element.startswith('"'):
        return found[0][1:-1]
    return _ELEMENTS.get(element) or {"FF": "%f", "TZ": "%z", "%": "%%"}[element[:2]]


def format_time(local: str, offset: str, model: str) -> str:
    moment = _EPOCH + timedelta(microseconds=int(local))
    hours, minutes = divmod(abs(int(offset)), 60)

    def render(found: re.Match[str]) -> str:
        element = found[0].upper()
        if element.startswith("FF"):
            return f"{moment.microsecond:06}000"[: int(element[2:] or 9)]
        if element.startswith("TZ"):
            sign = "-" if int(offset) < 0 else "+"
            return element.replace("TZH", f"{sign}{hours:02}").replace("TZM", f"{minutes:02}")
        return f"{moment.year:04}" if element == "YYYY" else moment.strftime(_directive(found))

    return _ELEMENT.sub(render, model)


FUNCTIONS: list[Callable[..., object]] = [parse_time, format_time]
