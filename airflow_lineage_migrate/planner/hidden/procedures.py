"""A procedure can read values into its variables, and pass them on as binds or in SQL that it puts together.

No lineage shows that. So a constant that the procedure's code does not spell out may be any value that it read.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.planner.hidden.constants import SAY_NOTHING
from airflow_lineage_migrate.planner.history.calls import Calls
from airflow_lineage_migrate.planner.history.statements import Ran, Record
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.head import read_head
from airflow_lineage_migrate.sql.scripting import queries_in_expressions
from airflow_lineage_migrate.sql.statement import outline
from airflow_lineage_migrate.sql.tokens import NAME_COMMENT_OR_CONSTANT, without_leading_comments
from airflow_lineage_migrate.sql.values import VARIABLE

_NAMES_IN_STRINGS = re.compile(r"(?i)\b(?:IDENTIFIER|TABLE)\s*\(\s*'[^']*'\s*\)")


@dataclass(eq=False)
class Call:
    words: Set[str]  # of its own text, and of the procedures that this leads to
    expressions: list[str]  # the queries in that code which may have no row in the history
    queries: list[Ran]  # and failed statements, whose errors may quote a value
    removals: list[Ran]  # An expression may have read a table that one of these took away.


class Procedures:
    def __init__(self, timeline: Timeline, records: Collection[Record]) -> None:
        self._calls, self._known = Calls(records), dict[str, Call]()
        self._behind: dict[Ran, list[Call]] = {}
        self._code: dict[str, list[tuple[Record, str]]] = defaultdict(list)
        self._queries, self._removals = self._by_call(timeline.queries), self._by_call(timeline.removals)
        self._setters: dict[int, dict[str, Record]] = defaultdict(dict)  # the calls that set a session variable
        for name, definer, record in timeline.function_ddl:
            if (definer.verb, definer.kind) == ("CREATE", "PROCEDURE"):
                self._code[name.name.upper()].append((record, definer.rest))
        for record in records if self._calls.by_session else ():
            if (call := self._calls.around(record)) and read_head(without_leading_comments(record.text)).verb == "set":
                self._setters[call.session][call.where] = call

    def behind(self, ran: Ran) -> list[Call]:
        """The calls whose variables may stand in the statement."""
        if ran.record.session not in self._calls.by_session:
            return []
        if ran not in self._behind:
            setters = self._setters[ran.record.session].values() if VARIABLE.search(ran.record.text) else ()
            around = (self._calls.around(ran.record), *(each for each in setters if each.ended <= ran.record.ended))
            calls = (self._call(record) for record in around if record)
            self._behind[ran] = [each for each in calls if (each.queries or each.expressions) and _is_new(ran, each)]
        return self._behind[ran]

    def _by_call(self, statements: Iterable[Ran]) -> dict[str, list[Ran]]:
        found = defaultdict(list)
        for ran in statements if self._calls.by_session else ():
            if call := self._calls.around(ran.record):
                found[call.where].append(ran)
        return found

    def _call(self, record: Record) -> Call:
        if record.where not in self._known:
            texts, words = [record.text], set[str]()
            for text in texts:
                named = (each for word in (_words(text) - words) & self._code.keys() for each in self._code[word])
                texts += [code for made, code in named if made.ended <= record.started]
                words |= _words(text)
            expressions = sorted({query for text in texts for query in _expressions(text)})
            inside = (self._queries[record.where], self._removals[record.where])
            self._known[record.where] = Call(_shared(frozenset(words)), expressions, *inside)
        return self._known[record.where]


def _is_new(ran: Ran, call: Call) -> bool:
    """Whether it has a constant that the call's code lacks."""
    if ran.record.cut or any(_words(each) - SAY_NOTHING - call.words for each in _constants(ran.text)):
        return True
    with suppress(SqlError):
        return bool(re.search(r"[?:]", ran.text)) and outline(ran.text).has_binds
    return True


def _constants(text: str) -> Iterator[str]:
    found = NAME_COMMENT_OR_CONSTANT.finditer(_NAMES_IN_STRINGS.sub("", text))
    return (each[0] for each in found if each[0][0] not in '"-/')


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.upper()))


@lru_cache(maxsize=4096)
def _shared(words: frozenset[str]) -> frozenset[str]:
    """Each night's call has the same words, so one copy serves them all."""
    return words


@lru_cache(maxsize=4096)
def _expressions(code: str) -> tuple[str, ...]:
    return tuple(queries_in_expressions(code))
