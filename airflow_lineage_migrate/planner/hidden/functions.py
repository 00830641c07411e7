"""The users' functions, as they were defined when they were called."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.discover.catalog import candidates
from airflow_lineage_migrate.planner.hidden.code_constants import holds_data
from airflow_lineage_migrate.planner.hidden.facts import Facts
from airflow_lineage_migrate.planner.hidden.reads import Sql, body_of
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.ddl import Definition
from airflow_lineage_migrate.sql.tokens import with_plain_opening, without_leading_comments

_DEFAULT = re.compile(r"(?i)\bDEFAULT\b[^,]*?(?:'[^']{5}|\$\$|\d{5})")
_CALLS_IN_DEFAULTS = re.compile(r"(?is)\bDEFAULT\b(.*\(.*?)\bRETURNS\b")
_TEMPORARY = re.compile(r"(?i)\bTEMP(?:ORARY)?\s+(?:\w+\s+){0,2}?(?:FUNCTION|PROCEDURE)\b")


class Functions:
    def __init__(self, timeline: Timeline, facts: Mapping[Name, Facts]) -> None:
        self.timeline, self.facts, self._catalog = timeline, facts, timeline.catalog
        self._defined: dict[Name, list[tuple[datetime, Sql]]] = defaultdict(list)
        self._removed: dict[Name, list[datetime]] = defaultdict(list)  # when an overload was dropped or renamed
        self._temporary: set[Name] = set()  # An overload that the catalog never lists may have been called.
        for name, definer, record in timeline.function_ddl:
            text = with_plain_opening(without_leading_comments(record.text))
            self._temporary.update([name] if _TEMPORARY.search(text) else ())
            places = dict.fromkeys([name[:2], (record.database, record.schema)])
            if definer.verb == "CREATE":
                self._defined[name] += [(record.ended, Sql(definer.rest, place, False, lags=True)) for place in places]
            else:
                self._removed[name].append(record.ended)
            for new in (candidates(definer.other, *place)[0] for place in places if definer.other):
                # A renamed function gives what it gave under its old name.
                self._defined[new].append((record.ended, Sql(f"SELECT {name.sql}()", name[:2], False)))

    def bodies(self, name: Name, moment: Ran | None, past: bool = False) -> list[Sql]:
        """With `past`, also the definitions that had been replaced by then."""
        definitions = (each for each in self._definitions(name) if each.body_span and each.language == "SQL")
        today = [body_of(each, name, "function") for each in definitions]
        was_replaced = len({made for made, _ in self._defined.get(name, ())}) > 1 or name in self._removed
        is_all = bool(today) and not (past and was_replaced) and not (moment and name in self._temporary)
        defaults = (
            Sql(text, name[:2], False) for head in self._heads(name) for text in _CALLS_IN_DEFAULTS.findall(head)
        )
        return [*today, *defaults, *self._earlier(name, moment, self.changed(name), is_all)]

    def has_constant_defaults(self, name: Name) -> bool:
        """An argument's default is passed as any constant is."""
        return any(map(_DEFAULT.search, self._heads(name)))

    def _heads(self, name: Name) -> list[str]:
        return [each.text[: each.body_span[0] if each.body_span else None] for each in self._definitions(name)]

    def has_data_in_code(self, name: Name) -> bool:
        """Whether a body in another language than SQL has a constant that can be someone's data."""
        others = (each for each in self._definitions(name) if each.body_span and each.language != "SQL")
        return any(holds_data(body_of(each, name, "function"), each.language) for each in others)

    def _definitions(self, name: Name) -> Sequence[Definition]:
        facts = self.facts.get(name)
        return facts.definitions if facts and facts.kind == "function" else ()

    def changed(self, name: Name) -> datetime | None:
        entry = self._catalog.functions.get(name)
        return max(filter(None, (entry.altered if entry else None, *self._removed.get(name, ()))), default=None)

    def is_defined_by(self, name: Name, moment: Ran) -> bool:
        return bool(self._earlier(name, moment, None, exists=False))

    def _earlier(self, name: Name, moment: Ran | None, since: datetime | None, exists: bool) -> list[Sql]:
        """The definitions in the history, where today's may not be the one that was read."""
        names = self.timeline.containers.earlier_names(name)
        if exists and not (moment and (names or (since and since > moment.record.started))):
            return []
        defined = (each for one in (name, *names) for each in self._defined.get(one, ()))
        found = [sql for made, sql in defined if not moment or made <= moment.record.ended]
        # In a cloned or renamed schema, its names mean that schema's tables.
        return [*found, *(replace(sql, schema=name[:2]) for sql in found if names and sql.schema != name[:2])]

    def named(self, parts: Parts, schema: Parts) -> list[Name]:
        """A bare name may mean PUBLIC's function, although the session's schema has had one too.

        Where neither has had one, a SEARCH_PATH may have led to any schema's.
        """
        names = candidates(parts, *schema)
        return [name for name in names if self.has(name)] or (self._by_name[parts[0]] if len(parts) == 1 else names[:1])

    @cached_property
    def _by_name(self) -> dict[str, list[Name]]:
        found = defaultdict(list)
        for name in sorted({*self._defined, *self._removed, *self._catalog.functions}):
            found[name.name].append(name)
        return found

    def has(self, name: Name) -> bool:
        was_one = any(
            each in self._defined or each in self._removed
            for each in (name, *self.timeline.containers.earlier_names(name))
        )
        return was_one or name in self._catalog.functions
