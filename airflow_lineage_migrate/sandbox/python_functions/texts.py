"""Regular expressions, digests and number formats."""

from __future__ import annotations

import hashlib
import re
import uuid
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal

from ..errors import Refusal, unknown
from ..results import Cell
from .documents import dump

_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "space": r"\s", "upper": "A-Z", "lower": "a-z"}


def _matches(subject: str, pattern: str, position: str, flags: str) -> list[re.Match[str]]:
    pattern = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), pattern)
    options = re.I * (flags.rfind("i") > flags.rfind("c")) | re.M * ("m" in flags) | re.S * ("s" in flags)
    try:
        return list(re.compile(pattern, options).finditer(subject, int(position) - 1))
    except re.error as error:
        raise Refusal(f"Invalid regular expression: '{pattern}', {error}", 100048, "2201B") from None


def regexp_substr_all(subject: str, pattern: str, position: str = "1", nth: str = "1", *more: str) -> str:
    return dump(_substrings(subject, pattern, position, *more)[int(nth) - 1 :])


def regexp_substr(subject: str, pattern: str, position: str = "1", nth: str = "1", *more: str) -> Cell:
    return next(iter(_substrings(subject, pattern, position, *more)[int(nth) - 1 :]), None)


def _substrings(subject: str, pattern: str, position: str, flags: str = "c", group: str = "") -> list[str]:
    found = _matches(subject, pattern, position, flags)
    return [match[int(group) if group else int("e" in flags and match.re.groups > 0)] for match in found]


def regexp_count(subject: str, pattern: str, position: str = "1", flags: str = "c") -> int:
    return len(_matches(subject, pattern, position, flags))


def regexp_instr(subject: str, pattern: str, position: str = "1", nth: str = "1", *more: str) -> int:
    after, flags = (*more, *("0", "c")[len(more) :])
    found = _matches(subject, pattern, position, flags)[int(nth) - 1 :]
    return found[0].span()[int(after)] + 1 if found else 0


def regexp_replace(subject: str, pattern: str, replacement: str = "", position: str = "1", *more: str) -> str:
    nth, flags = (*more, *("0", "c")[len(more) :])
    found = _matches(subject, pattern, position, flags)
    template = replacement.replace("\\0", "\\g<0>")
    for match in reversed(found if nth == "0" else found[int(nth) - 1 : int(nth)]):
        subject = subject[: match.start()] + match.expand(template) + subject[match.end() :]
    return subject


def initcap(text: str) -> str:
    return re.sub(r"(?:[^\W_]|['`=])+", lambda word: word[0].capitalize(), text)


def strtok(text: str, delimiters: str = " ", nth: str = "1") -> Cell:
    return next(iter(_tokens(text, delimiters)[int(nth) - 1 :]), None)


def strtok_to_array(text: str, delimiters: str = " ") -> str:
    return dump(_tokens(text, delimiters))


def _tokens(text: str, delimiters: str) -> list[str]:
    return re.findall(f"[^{re.escape(delimiters)}]+", text) if delimiters else [text]


def sha2(text: str, bits: str = "256") -> str:
    return hashlib.new(f"sha{bits}", text.encode()).hexdigest()


def named_uuid(space: str, name: str) -> str:
    return str(uuid.uuid5(uuid.UUID(space), name))


def format_number(digits: str, model: str) -> str:
    found = re.fullmatch(r"(FM)?(\$)?([09,]+)(?:\.([09]+))?", model.upper())
    if not found:
        raise unknown(f"the number format '{model}'")
    compact, currency, whole, fraction = found.groups("")
    rounded = Decimal(digits).quantize(Decimal(1).scaleb(-len(fraction)), ROUND_HALF_UP)
    before, _, after = format(abs(rounded), ",f" if "," in whole else "f").partition(".")
    if len(before) > len(whole):
        return " " + re.sub("[09]", "#", model.upper().removeprefix("FM"))
    before = before.rjust(len(whole.lstrip("9,")), "0")
    after = after.rstrip("0").ljust(len(fraction.rstrip("9")), "0")
    text = ("-" * (rounded < 0) + currency + before).rjust(1 + len(currency + whole))
    text += f".{after:<{len(fraction)}}" if fraction else ""
    return text.strip() if compact else text


FUNCTIONS: list[Callable[..., object]] = [
    *(regexp_substr, regexp_substr_all, regexp_count, regexp_instr, regexp_replace),
    *(initcap, strtok, strtok_to_array, sha2, named_uuid, format_number),
]
