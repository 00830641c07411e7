"""Render a model's Jinja as dbt would, with no database and none of dbt's own code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NoReturn

from jinja2 import ChainableUndefined
from jinja2.runtime import Macro

from airflow_lineage_migrate.repo.dbt.sandbox import BoundedSandbox
from airflow_lineage_migrate.repo.markers import HOLE, PACKAGE_MACRO

_SNAPSHOT_TAG = re.compile(r"\{%-?\s*(?:end)?snapshot\b.*?%\}")
_DBT_BLOCK = re.compile(r"\{%-?\s*(test|materialization|docs)\b.*?\{%-?\s*end\1\s*-?%\}", re.DOTALL)
_MENTION = re.compile(r"\b(ref|source)\(\s*['\"]([^'\"]+)['\"](?:\s*,\s*['\"]([^'\"]+)['\"])?")
_NO_COLUMNS = re.compile(r"year|quarter|month|week|day|hour|minute|second|text|integer|int|string|date|timestamp")
Lookup = Callable[[str, Sequence[str]], tuple[str, str]]
"""From `("ref", ["orders"])` to that node's id and the name to write in SQL."""


@dataclass
class Rendered:
    sql: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    depends_on: list[str] = field(default_factory=list)
    problem: str | None = None


class _Relation(str):
    """What `ref()` returns: text, with the attributes that models commonly ask for."""

    __slots__ = ()
    database = schema = HOLE

    @property
    def identifier(self) -> str:
        return self.rpartition(".")[2]

    name = table = identifier


class _Returned(Exception):
    """A macro's `return(value)`."""


class _Unknown(ChainableUndefined):
    """A macro of a package. Most are expressions over their arguments, so those are kept in sight."""

    __slots__ = ()

    def __str__(self) -> str:
        return HOLE

    def __iter__(self) -> Iterator[Any]:
        """A loop over values from the warehouse runs once, so that what its body reads is seen."""
        yield _Unknown()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = [item for value in (*args, *kwargs.values()) for item in (value if type(value) is list else [value])]
        if any(isinstance(value, _Relation) for value in given):  # It asks the warehouse about that table.
            return self
        texts = [text for text in given if type(text) is str and text and not _NO_COLUMNS.fullmatch(text.lower())]
        return _Expression(texts) if texts else self


class _Expression(_Unknown):
    __slots__ = ("_arguments",)

    def __init__(self, arguments: Sequence[str] = (), **details: Any) -> None:
        super().__init__(**details)
        self._arguments = arguments

    def __str__(self) -> str:
        return f"{PACKAGE_MACRO}({', '.join(self._arguments)})"


class Renderer:
    def __init__(self, project: str, variables: Mapping[str, Any], lookup: Lookup) -> None:
        self._project, self._variables, self._lookup = project, variables, lookup
        self._sandbox = BoundedSandbox(_Unknown)
        self._sandbox.filters.update(dict.fromkeys(("as_bool", "as_number", "as_text", "as_native"), _same))
        self._now = Rendered()
        self._macros: dict[str, Any] = {}
        self._sandbox.globals.update(self._builtins())

    def add_macros(self, text: str) -> str | None:
        """Make a file's macros available, or say why not."""
        try:
            module = self._sandbox.load(_DBT_BLOCK.sub("", text), {}).module
        except Exception as error:  # A template can raise anything.
            return f"Its Jinja could not be read: {error}."
        for name, macro in vars(module).items():
            if isinstance(macro, Macro):
                self._macros[name] = _returning(macro)
        # Templates read their globals through a chain, so macros loaded earlier see these too.
        self._sandbox.globals.update({**self._macros, **self._builtins(), self._project: self._macros})
        return None

    def render(self, text: str, this: str) -> Rendered:
        self._now = rendered = Rendered()
        try:
            template = self._sandbox.load(_SNAPSHOT_TAG.sub("", text), {})
            rendered.sql = self._sandbox.output(template, {"this": _Relation(this)})
        except Exception as error:  # A template can raise anything.
            rendered.problem = f"Its Jinja could not be rendered: {error or type(error).__name__}."
        return rendered

    def mentions(self, text: str) -> list[str]:
        """The ids behind every literal `ref` and `source`, also in a branch that was not taken or in Python."""
        return [self._lookup(kind, [*filter(None, names)])[0] for kind, *names in _MENTION.findall(text)]

    def _builtins(self) -> dict[str, Any]:
        unknown = _Unknown()
        return {
            "ref": lambda *names, **_: self._relation("ref", names),
            "source": lambda *names, **keywords: self._relation("source", (*names, *keywords.values())),
            "config": self._config,
            "var": lambda name, default=unknown: self._variables.get(name, default),
            "env_var": lambda _, default=HOLE: default,  # Never the real environment: it holds secrets.
            "is_incremental": lambda: True,  # That branch adds to the query, and so shows more of its needs.
            "execute": True,
            "return": _return,
            "log": lambda *_, **__: "",
            "print": lambda *_: "",
            "statement": lambda *_, **__: "",
            "target": SimpleNamespace(name="prod", schema=HOLE, database=HOLE, type=HOLE),
            "adapter": {"quote": _same, "dispatch": self._dispatch},
            "dbt": {f"type_{name}": _constant(name) for name in ("string", "int", "bigint", "float", "numeric")}
            | {"type_timestamp": _constant("timestamp"), "current_timestamp": _constant("current_timestamp")},
            "dbt_utils": {"star": _star, "union_relations": _union, "group_by": _group_by},
        }

    def _relation(self, kind: str, names: Sequence[Any]) -> _Relation:
        key, written = self._lookup(kind, [str(name) for name in names])
        self._now.depends_on.append(key)
        return _Relation(written)

    def _config(self, *given: Any, **settings: Any) -> str:
        self._now.config.update(*(item for item in given if isinstance(item, dict)), **settings)
        return ""

    def _dispatch(self, macro_name: str, *_: Any, **__: Any) -> Any:
        variants = [macro for name, macro in self._macros.items() if name.endswith(f"__{macro_name}")]
        return self._macros.get(f"default__{macro_name}") or next(iter(variants), _Unknown())


def _returning(macro: Macro) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return macro(*args, **{key: value for key, value in kwargs.items() if not key.startswith("_")})
        except _Returned as returned:
            return returned.args[0]

    return call


def _return(value: Any) -> NoReturn:
    raise _Returned(value)


def _same(value: Any) -> Any:
    return value


def _constant(text: str) -> Callable[[], str]:
    return lambda: text


def _star(*given: Any, **named: Any) -> str:
    options = dict(zip(("from", "relation_alias", "except", "prefix", "suffix"), given, strict=False)) | named
    qualifier = f"{options['relation_alias']}." if options.get("relation_alias") else ""
    # The mark tells the tracer that, unlike SQL's EXCLUDE, the macro does not mind a missing column.
    names = (name for name in options.get("except") or () if isinstance(name, str) and re.fullmatch(r"\w+", name))
    left_out = ", ".join(f"{PACKAGE_MACRO}.{name}" for name in names)
    star = f"{qualifier}*" + (f" EXCLUDE ({left_out})" if left_out else "")
    return f"{PACKAGE_MACRO}({star})" if options.get("prefix") or options.get("suffix") else star


def _union(relations: Sequence[str], **_: Any) -> str:
    return " UNION ALL BY NAME ".join(f"SELECT * FROM {relation}" for relation in relations)


def _group_by(n: int) -> str:
    return "GROUP BY " + ", ".join(map(str, range(1, min(n, 1000) + 1)))
