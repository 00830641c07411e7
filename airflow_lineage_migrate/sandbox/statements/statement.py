"""What every handler is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..catalog import Entity
from ..clock import now
from ..context import Context
from ..errors import invalid, unknown
from ..kinds import KINDS
from ..metadata.history import reference
from ..query.compiler import Compiler
from ..results import Result
from ..sessions import Session
from ..words import Words

_TABLE_WORDS = {"TABLE": ("TABLE", "DYNAMIC TABLE", "EXTERNAL TABLE"), "VIEW": ("VIEW", "MATERIALIZED VIEW")}


@dataclass
class Statement:
    context: Context
    words: Words
    run_child: Callable[[Context, str, Session | None], Result]

    @cached_property
    def compiler(self) -> Compiler:
        return Compiler(self.context)

    def is_a(self, query_type: str) -> None:
        self.context.query.type = query_type

    def kind(self) -> str:
        if kind := self.words.accept(*KINDS):
            return kind
        raise unknown(f"'{self.words.sql[: self.words.peek(1).end][-80:]}'")

    def entity(self, kind: str) -> Entity:
        return self.context.find(kind, self.context.read_name(kind, self.words))

    def existing(self, kind: str) -> Entity | None:
        """The object named next, after an optional IF EXISTS. It must be of the kind that the statement says."""
        optional = self.words.accept("IF EXISTS")
        name = self.context.read_name(kind, self.words)
        entity = self.context.lookup(kind, name) if optional else self.context.find(kind, name)
        if entity and entity.kind not in _TABLE_WORDS.get(kind, (kind,)):
            found, wanted = (word.replace(" ", "_") for word in (entity.kind, kind))
            raise invalid(f"Object found is of type '{found}', not specified type '{wanted}'.", 2203, "42601")
        return entity

    def note_ddl(self, entity: Entity, operation: str, properties: dict[str, Any] | None = None) -> None:
        entity.altered = entity.created if operation in ("CREATE", "REPLACE") else now()
        entity.altered_by = self.context.session.user
        self.context.query.ddl.append(reference(entity) | {"operationType": operation, "properties": properties or {}})


Handler = Callable[[Statement], Result]
