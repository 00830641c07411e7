"""SQLAlchemy, SQLModel and Django models, and the code that reads and writes through them."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from airflow_lineage_migrate.repo.markers import HOLE
from airflow_lineage_migrate.trace.apps.models import Models, OrmModel
from airflow_lineage_migrate.trace.graph import Link, Location, Node, connect
from airflow_lineage_migrate.trace.python.interpreter import Interpreter
from airflow_lineage_migrate.trace.python.libraries.lookups import Lookups, attribute_path, paths_in
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.narrowing import columns_kept
from airflow_lineage_migrate.trace.python.values import (
    UNKNOWN,
    Activation,
    Call,
    Class,
    Function,
    Instance,
    Val,
    origins_of,
)

_DJANGO_MODEL = re.compile(
    r"^(django\.db\.)?models\.(Model|\w+Field|ForeignKey)$|^django\..*\.(Abstract\w*User|Model)$"
)
_DJANGO_KEYS = ("ForeignKey", "OneToOneField")
_QUERY_STARTS = ("query", "select", "get", "get_object_or_404", "get_list_or_404", "select_from")
_WRITERS = ("create", "update", "get_or_create", "update_or_create", "acreate", "aupdate")
_LOOKUPS = frozenset(
    """filter filter_by exclude get aget values values_list order_by annotate aggregate only select_related
    prefetch_related""".split()  # noqa: SIM905
)
_COLUMN_WRAPPERS = ("deferred", "column_property")
_BULK_WRITERS = ("bulk_insert_mappings", "bulk_update_mappings")


@dataclass(frozen=True)
class _Rows:
    """A query over a model, or a row that it returned."""

    model: OrmModel
    is_statement: bool = False  # SQLAlchemy's insert() or update(), whose values() writes.


@dataclass(frozen=True)
class _Column:
    """A field as a query names it: `Order.total`."""

    model: OrmModel


class Orm(Library):
    def __init__(self, interpreter: Interpreter, models: Models) -> None:
        super().__init__(interpreter)
        self.models = models
        self._by_class: dict[Class, OrmModel] = {}
        self._django_keys: list[tuple[Node, Call]] = []
        self._keys_back: dict[str, list[tuple[OrmModel, Call]]] = {}  # By the attribute at their other end.
        self._relationships: dict[tuple[OrmModel, str], tuple[Call, str]] = {}  # Each with its annotation.
        self._lookups = Lookups()

    def model_of(self, value: Val) -> OrmModel | None:
        ref = value.ref.of if isinstance(value.ref, Instance) else value.ref
        return self._by_class.get(ref) if isinstance(ref, Class) else ref if isinstance(ref, OrmModel) else None

    def follow(self, model: Node, path: Sequence[str], reader: Node) -> None:
        """Let the fields along a path such as `buyer`, `email` feed `reader`."""
        self._lookups.add(model, path, reader)

    def define(self, made: Class, decorators: list[Call]) -> None:
        makers = [value.made_by for _, value, _, _ in made.members() if value.made_by]
        traits = [*made.outside_bases(), *(".".join(maker.callee.path) for maker in makers)]
        if any(map(_DJANGO_MODEL.search, traits)) and made.bases and not _field_kind(made):
            self._define_django(made)
        elif isinstance(core := made.attributes.get("__table__", UNKNOWN).ref, OrmModel):
            model = self._by_class[made] = self.models.add(made.name, core.tables[0].path, made.location)
            for name, column in core.node.columns.items():
                self.models.add_field(model, name, name, column.location)
        elif table := _alchemy_table(made, makers) or self._inherited_table(made):
            self._by_class[made] = model = self.models.add(made.name, table, made.location)
            for name, value, location, annotation in made.members():
                if value.made_by and value.made_by.name in _COLUMN_WRAPPERS:
                    value = value.made_by.argument(0)
                if _is_alchemy_column(name, value, annotation, "table" in made.keywords):
                    self._add_column(model, name, value.made_by, location)
                elif value.made_by and value.made_by.name.lower() == "relationship":
                    self._relationships[model, name] = value.made_by, annotation
            self._add_table_keys(model, (made.find("__table_args__") or UNKNOWN).each())

    def construct(self, made: Class, call: Call) -> Val | None:
        if kind := _field_kind(made):
            return Val(made_by=replace(call, callee=Val(path=("models", kind))))
        if model := self._by_class.get(made):
            self._write(model, call)
        return Val(ref=_Rows(model)) if model else None

    def call(self, call: Call) -> Val | None:
        name, ref = call.name, call.callee.ref
        if name == "Table" and call.argument(0).text and len(call.args) > 1:
            return self._define_core(call)
        model = self.model_of(call.receiver) if isinstance(ref, OrmModel) else self.model_of(call.argument(0))
        if model and name in ("insert", "update", "delete"):
            connect(model.node, call.within.frame.step(call.location), Link.BREAKS)
            return Val(ref=_Rows(model, is_statement=True))
        if model and name in _BULK_WRITERS:
            call.write([table.star for table in model.tables], call.args[1:])
            return UNKNOWN
        if name in ("query", "select") and (rows := self._select(call)):
            return rows
        if model and name in _QUERY_STARTS:
            return self._read(model, call)
        if isinstance(ref, _Rows) and (name == "values" if ref.is_statement else name in _WRITERS):
            self._write(ref.model, call)
            return call.receiver
        if isinstance(ref, _Rows) and name in _LOOKUPS:
            found = self._lookups.read(ref.model.node, list(paths_in(call.node)), call)
            return Val(ref=ref, origins=origins_of([found, call.receiver, *call.given]))
        return None

    def attribute(self, holder: Val, node: ast.Attribute, within: Activation) -> Val | None:
        model = self.model_of(holder)
        call = Call(node, holder, holder, [], {}, within)
        owner = holder.ref.model if isinstance(holder.ref, _Rows) else model
        is_row = isinstance(holder.ref, _Rows | Instance)
        is_member = owner and is_row and (_field(owner, node.attr) or (owner, node.attr) in self._relationships)
        if owner and is_row and (other := self._related_rows(owner, node.attr)):
            return self._read(other, call).fed_by(holder.origins)
        if owner and is_member and len(path := attribute_path(node, within.module)) > 1:
            return self._lookups.read(owner.node, [path], call).fed_by(holder.origins)
        if model is None:
            return None
        if isinstance(holder.ref, OrmModel) and node.attr in ("c", "columns"):
            return holder
        if field := _field(model, node.attr):
            return replace(call.read([field]), ref=None if is_row else _Column(model))
        is_manager = node.attr in ("objects", "query") or "Manager" in "".join(_attribute_of(holder, node.attr).path)
        return self._read(model, call) if is_manager else None

    def assign(self, holder: Val, node: ast.Attribute, value: Val, within: Activation) -> None:
        model = holder.ref.model if isinstance(holder.ref, _Rows) else self.model_of(holder)
        if model:
            self._write(model, Call(node, holder, holder, [], {node.attr: value}, within))

    def finish(self) -> None:
        by_name = {made.name.lower(): model for made, model in self._by_class.items()}
        for field, key in self._django_keys:
            other = key.argument(0, "to")
            parent = self.model_of(other) or by_name.get(other.text.rpartition(".")[2].lower())
            if parent is None:
                continue
            self.models.points_to[field] = parent.node
            name_back = key.argument(None, "related_query_name", "related_name").text or field.whole.name
            self._lookups.relate(field.whole, field.name, parent.node, name_back)
            for table in parent.tables:
                own_key = table.primary_key[0].name if table.primary_key else "id"
                self.models.add_key(field, table.path, key.argument(None, "to_field").text or own_key)
        self._link_relationships(by_name)
        self._lookups.link()

    def _related_rows(self, owner: OrmModel, name: str) -> OrmModel | None:
        """The model behind Django's `customer.orders` or `customer.order_set`."""
        for model, key in self._keys_back.get(name, ()):
            other = key.argument(0, "to")
            if self.model_of(other) is owner or other.text.rpartition(".")[2] == owner.node.name:
                return model
        return None

    def _link_relationships(self, by_name: dict[str, OrmModel]) -> None:
        for (model, name), (maker, annotation) in self._relationships.items():
            words = re.findall(r"\w+", f"{maker.argument(0).text} {annotation}".lower())
            if other := self.model_of(maker.argument(0)) or next(filter(None, map(by_name.get, words)), None):
                self._lookups.relate(model.node, name, other.node, maker.argument(None, "backref").text)

    def _define_django(self, made: Class) -> None:
        meta = made.attributes.get("Meta", UNKNOWN).ref
        own = meta.attributes if isinstance(meta, Class) else {}
        if own.get("abstract", UNKNOWN).text == "True":
            return
        folders = [part for part in made.location.path.split("/")[:-1] if part != "models"]
        app = made.setting("Meta", "app_label").text or "".join(folders[-1:])
        table = own.get("db_table", UNKNOWN).text or f"{app}_{made.name}".lower().lstrip("_")
        path = tuple(re.findall(r"[\w$]+", table)) or (made.name,)
        parent = next((self._by_class[base] for base in made.lineage() if base in self._by_class), None)
        if parent and parent.tables and own.get("proxy", UNKNOWN).text == "True":
            path = parent.tables[0].path
        model = self._by_class[made] = self.models.add(made.name, path, made.location)
        fields = [(name, value.made_by, place) for name, value, place, _ in made.members() if value.made_by]
        if not any("primary_key" in maker.keywords for _, maker, _ in fields):
            self.models.add_field(model, "id", "id", made.location)
        for name, maker, location in fields:
            if maker.name in (*_DJANGO_KEYS, "ManyToManyField"):
                name_back = maker.argument(None, "related_name").text or f"{made.name.lower()}_set"
                self._keys_back.setdefault(name_back, []).append((model, maker))
            if maker.name == "ManyToManyField" and "through" not in maker.keywords:
                link = maker.argument(None, "db_table").text or f"{path[-1]}_{name}"
                for stored in self.models.tables((*path[:-1], link), location):
                    connect(stored.star, model.node.column(name, location))
            if maker.name.endswith(("Field", "ForeignKey")) and maker.name not in (
                "ManyToManyField",
                "GenericForeignKey",
            ):
                column = maker.argument(None, "db_column").text or name + "_id" * (maker.name in _DJANGO_KEYS)
                field = self.models.add_field(model, name, column, location)
                self._django_keys += [(field, maker)] * (maker.name in _DJANGO_KEYS)

    def _inherited_table(self, made: Class) -> tuple[str, ...]:
        """The one that a `declared_attr` names after the class, or under single-table inheritance the parent's."""
        namer = (made.find("__tablename__") or UNKNOWN).ref
        has_columns = any(_is_alchemy_column(name, value, hint, False) for name, value, _, hint in made.members())
        is_abstract = "__abstract__" in made.attributes or all(
            base.path[-1:] == ("DeclarativeBase",) for base in made.bases
        )
        if isinstance(namer, Function) and has_columns and not is_abstract:
            written = self.interpreter.calls.start(namer, args=[Val(ref=made)]).text
            return ((written or HOLE).replace(HOLE, _snake_case(made.name)),)
        parent = next((self._by_class[base] for base in made.lineage() if base in self._by_class), None)
        return parent.tables[0].path if parent and parent.tables else ()

    def _add_table_keys(self, model: OrmModel, settings: Sequence[Val]) -> None:
        for key in (item.made_by for item in settings if item.made_by and item.made_by.name == "ForeignKeyConstraint"):
            for own, theirs in zip(
                key.argument(0, "columns").all_texts(), key.argument(1, "refcolumns").all_texts(), strict=False
            ):
                *table, column = theirs.split(".")
                if table:
                    self.models.add_key(model.node.column(own), tuple(table), column)

    def _define_core(self, call: Call) -> Val:
        name, schema = call.argument(0).text, call.argument(None, "schema").text
        model = self.models.add(name, tuple(filter(None, (schema, name))), call.location)
        for column in (value.made_by for value in call.args[2:] if value.made_by):
            if column.name == "Column" and column.argument(0).text:
                self._add_column(model, column.argument(0).text, column, column.location)
        self._add_table_keys(model, call.args[2:])
        for table in model.tables if not model.stored else ():  # It is reflected from the database.
            connect(table.star, model.node.star)
        return Val(ref=model)

    def _add_column(self, model: OrmModel, name: str, maker: Call | None, location: Location) -> None:
        if maker and (inner := maker.argument(None, "sa_column").made_by):
            maker = inner
        stored = maker.argument(0, "name").text if maker and maker.name != "Field" else ""
        field = self.models.add_field(model, name, stored or name, location)
        given = maker.given if maker else []
        keys = [
            value.made_by.argument(0).text for value in given if value.made_by and value.made_by.name == "ForeignKey"
        ]
        for key in (*keys, maker.argument(None, "foreign_key").text if maker else ""):
            *table, column = key.split(".")
            if table:
                self.models.add_key(field, tuple(table), column)

    def _select(self, call: Call) -> Val | None:
        """`select(Order.id, Person)` returns some columns, and some models whole."""
        parts = [self._read(model, call) if (model := self.model_of(given)) else given for given in call.args]
        first = next((part.ref for part in parts if isinstance(part.ref, _Rows | _Column)), None)
        return Val(ref=_Rows(first.model), origins=origins_of([call.receiver, *parts])) if first else None

    def _read(self, model: OrmModel, call: Call) -> Val:
        if call.within.defining:  # `queryset = Order.objects.all()` reads nothing yet.
            return Val(ref=_Rows(model))
        kept = columns_kept(call.node, call.within.module)
        fields = (
            [model.node.star] if kept is None else [field for name in sorted(kept) if (field := _field(model, name))]
        )
        connect(model.node, call.within.frame.step(call.location), Link.BREAKS)
        return replace(call.read(fields), ref=_Rows(model))

    def _write(self, model: OrmModel, call: Call) -> None:
        given = call.keywords | call.argument(0).entries | call.argument(None, "defaults").entries
        for name, value in given.items():
            if name == "**":
                call.write([table.star for table in model.tables], [value])
            elif field := _field(model, name):
                port = call.write(model.stored.get(field.name.lower(), ()), [value] * bool(value.origins))
                for column in model.stored.get(field.name.lower(), ()):
                    connect(column, call.within.frame.step(port.location), Link.NAMES)


def _field(model: OrmModel, name: str) -> Node | None:
    """Django's `customer_id` is the field `customer`."""
    return model.node.columns.get(name.lower()) or model.node.columns.get(name.lower().removesuffix("_id"))


def _field_kind(made: Class) -> str:
    """Of a class that extends one of Django's fields, that field's name."""
    bases = (base for base in made.outside_bases() if "models." in base and base.endswith(("Field", "ForeignKey")))
    return next(bases, "").rpartition(".")[2]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def _attribute_of(holder: Val, name: str) -> Val:
    return (holder.ref.find(name) if isinstance(holder.ref, Class) else None) or UNKNOWN


def _alchemy_table(made: Class, makers: list[Call]) -> tuple[str, ...]:
    name = made.attributes.get("__tablename__", UNKNOWN).text
    if not name and made.keywords.get("table", UNKNOWN).text == "True":  # SQLModel
        name = made.name.lower()
    is_flask = any(base.endswith(".Model") for base in made.outside_bases()) and "__abstract__" not in made.attributes
    if not name and is_flask and any(maker.name in ("Column", "mapped_column") for maker in makers):
        name = _snake_case(made.name)
    settings = made.find("__table_args__") or UNKNOWN
    schemas = [item.entries["schema"].text for item in (settings, *settings.each()) if "schema" in item.entries]
    return (*filter(None, schemas[:1]), name) if name else ()


def _is_alchemy_column(name: str, value: Val, annotation: str, is_sqlmodel: bool) -> bool:
    maker = value.made_by.name if value.made_by else ""
    if maker in ("Column", "mapped_column"):
        return True
    is_declared = annotation.startswith("Mapped[") or (is_sqlmodel and bool(annotation))
    return is_declared and maker in ("", "Field") and not name.startswith("__")
