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
from airflow_lineage_migrate.trace.python.values import (
    UNKNOWN,
    Call,
    Class,
    Function,
    Instance,
    Val,
    in_order,
    origins_of,
)

_GRAPHQL = re.compile(r"graphene|strawberry|ObjectType")
_BY_NAME = re.compile(r"(BaseModel|Serializer|Schema|ObjectType|SQLModel)$")
_SDL = re.compile(r"\b(type|input)\s+\w+[^{}]*\{")
_FROM_ATTRIBUTES = ("from_attributes", "orm_mode")
_FIELD_SETTINGS = (
    *("search_fields", "filterset_fields", "ordering_fields", "ordering", "lookup_field"),
    *("list_display", "list_filter"),
)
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
            self._link_view(made, view)
        elif admin := next((call for call in decorators if call.callee.path[-2:] == ("admin", "register")), None):
            self._nodes[made] = view = self.graph.new(Kind.API_VIEW, made.name, made.location)
            for shown in filter(None, map(self.orm.model_of, admin.args)):
                connect(shown.node.star, view.star, Link.FILTERS)  # Its form has every field.
                self._link_settings(made, shown.node, view)
        elif (model or typed or any(map(_BY_NAME.search, bases))) and not self.orm.model_of(Val(ref=made)):
            is_graphql = typed or any(map(_GRAPHQL.search, bases))
            self._nodes[made] = self.graph.new(
                Kind.GRAPHQL_TYPE if is_graphql else Kind.SERIALIZER, made.name, made.location
            )
            self._models[made] = model.node if model else None
            if stored := next((value.ref for value in named if isinstance(value.ref, Class)), None):
                self.interpreter.later(lambda: self._link_methods(made, stored), self._nodes[made])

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

    def _link_view(self, made: Class, view: Node) -> None:
        for origin in in_order((made.find("queryset") or UNKNOWN).origins):
            connect(origin, view.star, Link.FILTERS)
        serializer = (made.find("serializer_class") or UNKNOWN).ref
        if isinstance(serializer, Class) and (model := self._models.get(serializer)):
            self._link_settings(made, model, view)

    def _link_settings(self, made: Class, model: Node, view: Node) -> None:
        """As in `search_fields = ["=buyer__email"]`."""
        for setting in filter(None, map(made.find, _FIELD_SETTINGS)):
            for text in setting.keys or setting.all_texts():
                self.orm.follow(model, text.lstrip("-=^@$").split("__"), view.star)

    def _link_methods(self, made: Class, stored: Class) -> None:
        """A field may be worked out by a method of the serializer, or by a property of the model."""
        node, calls = self._nodes[made], self.interpreter.calls
        row = calls.typical_instance(stored)
        for name in dict.fromkeys((*(member[0] for member in made.members()), *_listed(made))):
            maker = (made.find(name) or UNKNOWN).made_by
            method, source = (maker.argument(None, key).text if maker else "" for key in ("method_name", "source"))
            ways = [
                (made.find(method or f"get_{name}"), [Val(ref=Instance(made)), row]),
                (made.find(f"resolve_{name}"), [row]),
                (stored.find(source or name), [row]),
            ]
            for found, args in ways:
                if found and isinstance(found.ref, Function):
                    field = node.column(name)
                    for origin in in_order(calls.start(found.ref, field, args=args).origins):
                        connect(origin, field)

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
            rest = (maker.argument(None, "slug_field").text if maker else "") or rest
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
        listed = _listed(made)
        left_out = [text for key in ("exclude", "exclude_fields") for text in made.setting("Meta", key).all_texts()]
        has_meta = made.find("Meta") is not None and "SQLAlchemySchema" not in "".join(made.outside_bases())
        if listed == ["__all__"] or (not listed and is_automatic and has_meta):
            listed = [column.name for column in model.columns.values() if column.name != STAR]
        for name in listed:
            if name not in left_out and name not in made.declared:
                expose(model, name, node.column(name))
                expose(model, name.removesuffix("_id"), node.column(name))
                related = self.orm.models.points_to.get(model.columns.get(name.lower(), model))
                if related and made.setting("Meta", "depth").text not in ("", "0"):
                    connect(related.star, node.column(name))


def _listed(made: Class) -> list[str]:
    return [text for key in _ONLY for text in made.setting("Meta", key).all_texts()]
