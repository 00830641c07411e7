"""The classes that expose ORM models: DRF, Marshmallow, Pydantic, Graphene and Strawberry."""

from __future__ import annotations

import re
from dataclasses import replace

from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.trace.apps.models import expose
from airflow_lineage_migrate.trace.graph import Kind, Link, Location, Node, connect
from airflow_lineage_migrate.trace.python.interpreter import Interpreter
from airflow_lineage_migrate.trace.python.libraries.orm import Orm
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.values import UNKNOWN, Call, Class, Instance, Val, origins_of

_GRAPHQL = re.compile(r"graphene|strawberry|ObjectType")
_BY_NAME = re.compile(r"(BaseModel|Serializer|Schema|ObjectType|SQLModel)$")
_SDL = re.compile(r"\b(type|input)\s+\w+[^{}]*\{")
_FROM_ATTRIBUTES = ("from_attributes", "orm_mode")
_ONLY = ("fields", "only_fields", "only", "include", "model_fields")


class Serializers(Library):
    def __init__(self, interpreter: Interpreter, orm: Orm) -> None:
        super().__init__(interpreter)
        self.orm = orm
        self.schemas: list[tuple[str, Location]] = []  # GraphQL that stands in strings.
        self._nodes: dict[Class, Node] = {}
        self._models: dict[Class, Node | None] = {}

    def define(self, made: Class, decorators: list[Call]) -> None:
        bases = made.outside_bases()
        typed = next((call for call in decorators if "strawberry" in "".join(call.callee.path)), None)
        named = [made.setting("Meta", "model"), made.setting("Config", "model"), *(typed.given if typed else ())]
        model = next(filter(None, map(self.orm.model_of, named)), None)
        if served := self.outputs(made.find("serializer_class") or UNKNOWN):
            self._nodes[made] = view = self.graph.new(Kind.API_VIEW, made.name, made.location)
            for source in served:
                connect(source, view.star, Link.FILTERS)
        elif (model or typed or any(map(_BY_NAME.search, bases))) and not self.orm.model_of(Val(ref=made)):
            is_graphql = typed or any(map(_GRAPHQL.search, bases))
            self._nodes[made] = self.graph.new(
                Kind.GRAPHQL_TYPE if is_graphql else Kind.SERIALIZER, made.name, made.location
            )
            self._models[made] = model.node if model else None

    def outputs(self, value: Val) -> list[Node]:
        """Any field of the serializer, or of the list of them, that `value` is."""
        return [
            self._nodes[item.ref].star
            for item in value.each()
            if isinstance(item.ref, Class) and item.ref in self._nodes
        ]

    def construct(self, made: Class, call: Call) -> Val | None:
        if made not in self._models or call.within.defining:
            return None
        return replace(call.read([self._nodes[made].star]), path=("serialized",)).fed_by(origins_of(call.given))

    def call(self, call: Call) -> Val | None:
        if call.name in ("from_orm", "model_validate") and isinstance(call.receiver.ref, Class):
            return self.construct(call.receiver.ref, call)
        if call.name in ("gql", "build_schema", "make_executable_schema") and _SDL.search(call.argument(0).text):
            self.schemas.append((call.argument(0).text, call.location))
            return UNKNOWN
        return None

    def finish(self) -> None:
        """Only now is every model known that a class may be named after."""
        for made, declared in self._models.items():
            node = self._nodes[made]
            for model in [declared] if declared else self.orm.models.named_like(made.name) or self._by_fields(made):
                connect(model, node, Link.FILTERS)
                self._link_declared(made, model, node)
                self._link_listed(made, model, node, is_automatic=bool(declared))

    def _by_fields(self, made: Class) -> list[Node]:
        """A Pydantic class that is filled from attributes may be filled from any model that has all of its fields."""
        config = made.find("model_config") or UNKNOWN
        settings = config.made_by.keywords if config.made_by else config.entries
        flags = [settings.get("from_attributes", UNKNOWN), *(made.setting("Config", key) for key in _FROM_ATTRIBUTES)]
        fields = {name.lower() for name, _, _, annotation in made.members() if annotation}
        is_filled = fields and any(flag.text == "True" for flag in flags)
        return [model for model in self.orm.models.nodes() if fields <= model.columns.keys()] if is_filled else []

    def _link_declared(self, made: Class, model: Node, node: Node) -> None:
        for name, value, location, annotation in made.members():
            maker = value.made_by
            source = maker.argument(None, "source", "attribute", "validation_alias").text if maker else ""
            first, _, rest = (source or name).partition(".")
            field = node.column(name, location)
            expose(model, first, field)
            pointed_to = self.orm.models.points_to.get(model.columns.get(first.lower(), model))
            for related in ([pointed_to] if pointed_to else self.orm.models.named_like(first)) if rest else ():
                expose(related, rest.rpartition(".")[2], field)
            nested = (
                [other for other in self._models if re.search(rf"\b{other.name}\b", annotation)] if annotation else []
            )
            inner = [value.ref.of] if isinstance(value.ref, Instance) else []
            inner += [given.ref for given in (maker.args if maker else ()) if isinstance(given.ref, Class)]
            for other in (*nested, *inner):
                if other in self._models:
                    connect(self._nodes[other].star, field)

    def _link_listed(self, made: Class, model: Node, node: Node, is_automatic: bool) -> None:
        listed = [text for key in _ONLY for text in made.setting("Meta", key).all_texts()]
        left_out = [text for key in ("exclude", "exclude_fields") for text in made.setting("Meta", key).all_texts()]
        has_meta = made.find("Meta") is not None and "SQLAlchemySchema" not in "".join(made.outside_bases())
        if listed == ["__all__"] or (not listed and is_automatic and has_meta):
            listed = [column.name for column in model.columns.values() if column.name != STAR]
        for name in listed:
            if name not in left_out and name not in made.declared:
                expose(model, name, node.column(name))
                expose(model, name.removesuffix("_id"), node.column(name))
