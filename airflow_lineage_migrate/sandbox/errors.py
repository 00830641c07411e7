"""Refusals, with the error numbers and SQLSTATEs that Snowflake gives them."""

from __future__ import annotations

import re


class Refusal(Exception):
    """A statement failed. The client sees it as a SQL error."""

    def __init__(self, message: str, code: int, state: str) -> None:
        super().__init__(message)
        self.message, self.code, self.state = message, code, state


def invalid(message: str, code: int = 2000, state: str = "42601") -> Refusal:
    return Refusal(f"SQL compilation error:\n{message}", code, state)


def syntax(detail: str) -> Refusal:
    return invalid(f"syntax error: {detail}", 1003, "42000")


def unknown(what: str) -> Refusal:
    """Something that Snowflake may accept, but that the sandbox cannot run rightly."""
    return Refusal(f"The sandbox does not support {what}.", 99001, "SB000")


def unsupported(feature: str) -> Refusal:
    return Refusal(f"Unsupported feature '{feature}'.", 2, "0A000")


def missing(kind: str, name: str) -> Refusal:
    return invalid(f"{kind.capitalize()} '{name}' does not exist or not authorized.", 2003, "42S02")


def exists(name: str) -> Refusal:
    return invalid(f"Object '{name}' already exists.", 2002, "42710")


def bad_identifier(name: str) -> Refusal:
    return invalid(f"invalid identifier '{name}'", 904, "42000")


def forbidden(kind: str, name: str) -> Refusal:
    message = f"SQL access control error:\nInsufficient privileges to operate on {kind.lower()} '{name}'"
    return Refusal(message, 3001, "42501")


def cancelled() -> Refusal:
    return Refusal("SQL execution canceled", 604, "57014")


def session_gone() -> Refusal:
    return Refusal("Session no longer exists.  New login required to access the service.", 390111, "08001")


# A refusal raised while rows are computed crosses DuckDB as text between these marks.
OPEN, CLOSE = "<refusal ", "</refusal>"
_CARRIED = re.compile(rf"{OPEN}(\d+) (\w+)>(.*?){CLOSE}", re.DOTALL)
_ENGINE_ERRORS = [
    (
        r"""Could not convert string ["'](.*?)["'] to (?:DECIMAL|DOUBLE|INT)""",
        "Numeric value '{}' is not recognized",
        100038,
        "22018",
    ),
    (r"""Could not convert string ["'](.*?)["'] to BOOL""", "Boolean value '{}' is not recognized", 100037, "22018"),
    (
        r"""(?:Casting|Could not cast) value "?(.*?)"? to (?:type )?DECIMAL""",
        "Numeric value '{}' is out of range",
        100039,
        "22003",
    ),
    (r"Overflow in ([^\n]*)", "Number out of representable range: {}", 100046, "22003"),
    (r"Division by zero", "Division by zero", 100051, "22012"),
    (r"More than one row returned", "Single-row subquery returns more than one row.", 90150, "22000"),
    (r"must appear in the GROUP BY", "SQL compilation error:\nnot a valid group by expression", 979, "42601"),
    (r"^(?:Binder|Parser|Catalog) Error: ([^\n]*)", "SQL compilation error:\n{}", 2000, "42601"),
]


def carried(refusal: Refusal) -> str:
    return f"{OPEN}{refusal.code} {refusal.state}>{refusal.message}{CLOSE}"


def from_engine(text: str) -> Refusal:
    """Snowflake's error for one of DuckDB's."""
    text = text.partition("\n\nLINE ")[0]
    if found := _CARRIED.search(text):
        return Refusal(found[3], int(found[1]), found[2])
    for pattern, message, code, state in _ENGINE_ERRORS:
        if found := re.search(pattern, text, re.DOTALL):
            return Refusal(message.format(*found.groups()), code, state)
    return Refusal(text.partition("\n")[0], 100000, "22000")
