"""Faults that a test asks for, each struck at a chosen statement."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .sessions import Query

ACTIONS = ("drop_before", "drop_after", "error", "hold_before", "hold_after")


@dataclass
class Fault:
    """Strikes the `nth` statement that matches, and `times` in all (0 is for ever)."""

    action: str
    pattern: str = ""
    account: str = ""
    tag: str = ""
    nth: int = 1
    times: int = 1
    code: int = 603
    sqlstate: str = "XX000"
    message: str = "SQL execution internal error: Processing aborted due to an injected fault."
    hang_up: bool = False  # A drop closes the socket, so the client learns only after its own retry.
    orphan: bool = False  # A drop leaves the session open, with its transaction and locks.
    released: bool = False
    seen: int = 0
    struck: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.action not in ACTIONS:
            raise ValueError(f"action must be one of {', '.join(ACTIONS)}")
        re.compile(self.pattern), re.compile(self.tag)

    def strikes(self, query: Query) -> bool:
        matches = (
            self.account in ("", query.session.account.name)
            and re.search(self.tag, query.settings["QUERY_TAG"])
            and re.search(self.pattern, query.text, re.IGNORECASE | re.DOTALL)
        )
        if self.released or not matches:
            return False
        self.seen += 1
        if self.seen < self.nth or (self.times and len(self.struck) >= self.times):
            return False
        self.struck.append(query.text)
        return True


class Dropped(Exception):
    """The client loses its connection."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.action)
        self.fault = fault


class Faults(list[Fault]):
    def striking(self, query: Query) -> list[Fault]:
        return [fault for fault in self if fault.strikes(query)]
