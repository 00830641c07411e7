"""Which unloads wrote the files that a statement loaded. Lineage forgets that once a table or stage is gone."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.discover.catalog import candidates
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.sql.head import read_head
from airflow_lineage_migrate.sql.stages import STAGE_OR_PIPE_DDL, URL, USER_STAGE, stages_in
from airflow_lineage_migrate.sql.tokens import Tokens

_COMPUTED_URL = re.compile(r"(?i)\bURL\s*=\s*[($?:](?!\$)")


class Unloads:
    """Paths within a stage are not compared: any of its files may have been loaded. A URL counts as a stage."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.piped: dict[Name, set[Sql]] = defaultdict(set)  # for each table, the COPY of each pipe that loaded it
        self._by_stage: dict[Name, list[Ran]] = defaultdict(list)
        self._aliases: dict[Name, set[Name]] = defaultdict(set)  # by a rename, a clone or a URL
        self._temporary: set[tuple[int, str]] = set()
        for ran in timeline.unloads:
            for stage in self._of_unload(ran):
                self._by_stage[stage].append(ran)
        for ran in timeline.stage_and_pipe_ddl:
            with suppress(SqlError):
                self._note_ddl(ran)
        for name, (row, *_) in timeline.catalog.listed.items():  # A pipe may be older than the history.
            if name.kind == "pipe":
                self._note_load(row["definition"] or "", name[:2])
        self._urls = [each for each in (*self._by_stage, *self._aliases) if each.name.startswith(URL)]

    def behind(self, stages: set[Name], load: Ran | None) -> tuple[list[Ran], set[Name]]:
        """The unloads that came before the load, and the stages on the way that another session can have filled."""
        found: dict[Ran, None] = {}
        pending = sorted(seen := self._with_same_files(stages))
        while pending:
            for ran in self._by_stage.get(pending.pop(), ()):
                if ran not in found and (not load or ran.position < load.position):
                    found[ran] = None
                    pending += sorted(more := self._with_same_files(self._of_unload(ran)) - seen)
                    seen |= more
        return list(found), {
            each for each in seen if not load or (load.record.session, each.name) not in self._temporary
        }

    def _with_same_files(self, stages: set[Name]) -> set[Name]:
        """With the other names under which their files can have been written."""
        same = self._with_aliases(stages)
        urls = [each.name for each in same if each.name.startswith(URL)]
        nested = {each for each in self._urls for url in urls if url.startswith(each.name) or each.name.startswith(url)}
        return same | self._with_aliases(nested)

    def _with_aliases(self, stages: set[Name]) -> set[Name]:
        found, pending = set(stages), list(stages)
        while pending:
            stage, timeline = pending.pop(), self._timeline
            tables = (name for table in timeline.ever_named(stage) for name in table.names)  # A table has a stage.
            pending += (
                more := {*self._aliases.get(stage, ()), *timeline.containers.earlier_names(stage), *tables} - found
            )
            found |= more
        return found

    def _note_ddl(self, ran: Ran) -> None:
        if not (found := STAGE_OR_PIPE_DDL.match(ran.text)):
            return
        tokens, schema = Tokens(ran.text[found.end() :]), (ran.record.database, ran.record.schema)
        if found[2].upper() == "PIPE":
            self._note_pipe(tokens, schema)
            return
        parts = tokens.name()
        if "TEMP" in found[1].upper():
            self._temporary.add((ran.record.session, parts[-1]))
        names, others = candidates(parts, *schema), stages_named(tokens.text, schema)
        if _COMPUTED_URL.search(tokens.text):  # It may be any URL, and each begins with this one.
            others.add(Name("", "", URL))
        if tokens.accept("RENAME", "TO") or tokens.accept("CLONE"):
            parts = tokens.name()
            others.update(candidates(parts, *schema), candidates(parts, *names[0][:2]))
        for other in others:
            self._aliases[other].add(names[0])
            self._aliases[names[0]].add(other)

    def _note_pipe(self, tokens: Tokens, session_schema: Parts) -> None:
        own_schema = session_schema
        with suppress(SqlError):
            own_schema = candidates(Tokens(tokens.text).name(), *session_schema)[0][:2]
        tokens.until({"COPY"})
        self._note_load(tokens.until(), own_schema, session_schema)

    def _note_load(self, copy: str, *schemas: Parts) -> None:
        for parts in read_head(copy).names:
            for schema in schemas:
                self.piped[candidates(parts, *schema)[0]].add(Sql(copy, schema, understood=False))

    @staticmethod
    def _of_unload(ran: Ran) -> set[Name]:
        return stages_named(ran.text, (ran.record.database, ran.record.schema), ran.record.user)


def stages_named(text: str, schema: Parts, user: str = "") -> set[Name]:
    def meanings(parts: Parts) -> list[Name]:
        if parts == (USER_STAGE,):
            return [Name("", user, USER_STAGE)]
        return [Name("", "", parts[0])] if parts[0].startswith(URL) else candidates(parts, *schema)

    return {name for parts in stages_in(text) for name in meanings(parts)}
