"""Follow strings, paths and containers through the built-in operations that shape them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from airflow_lineage_migrate.repo.markers import HOLE
from airflow_lineage_migrate.trace.python.values import (
    MAX_TEXT,
    UNKNOWN,
    Call,
    Val,
    collection,
    concatenated,
    either,
    origins_of,
    text_of,
)

_WRAPPERS = frozenset(
    """str text dedent cleandoc SQL Identifier Template abspath realpath normpath expanduser fspath glob iglob
    quote list tuple set sorted reversed frozenset iter tqdm MappingProxyType""".split()  # noqa: SIM905
)
_KEEPERS = frozenset({"resolve", "absolute", "as_posix", "expanduser", "bindparams", "copy", "encode", "decode"})
_PATH_MAKERS = frozenset({"Path", "PurePath", "PosixPath", "PurePosixPath", "WindowsPath"})
_TEXT_METHODS = frozenset({"lower", "upper", "strip", "lstrip", "rstrip", "removeprefix", "removesuffix"})
_BRACES = re.compile(r"\{\{|\}\}|\{(\w*)[^{}]*\}")
_PERCENT = re.compile(r"%%|%(?:\((\w+)\))?[-0-9.]*[sdrfi]")
_TEMPLATE = re.compile(r"\{\{\s*(?:params\.)?(\w+)\s*\}\}|\$\{?([A-Za-z_]\w*)\}?")


def builtin_call(call: Call) -> Val | None:
    if call.receiver.texts and (result := _text_method(call)):
        return result
    if call.receiver.items is not None and (result := _container_method(call)):
        return result
    name, first = call.name, call.argument(0)
    if name in _PATH_MAKERS or call.callee.path[-2:] == ("path", "join") or name == "urljoin":
        return joined_path(call.args) if call.args else text_of(".")
    if name in _WRAPPERS and (first.texts or first.items is not None):
        return iterated(first) if first.keys is not None else first
    if name == "getenv" or call.callee.path[-2:] in (("environ", "get"), ("Variable", "get")):
        return call.argument(1, "default", "default_var")
    if call.callee.path == ("dict",) and not call.args:
        return collection(list(call.keywords.values()), list(call.keywords))
    if call.callee.path == ("enumerate",) and first.items is not None:
        return collection([collection([UNKNOWN, item]) for item in iterated(first).each()])
    if call.callee.path == ("zip",) and call.args and all(arg.items is not None for arg in call.args):
        return collection([collection(row) for row in zip(*(arg.each() for arg in call.args), strict=False)])
    return None


def joined_path(parts: Sequence[Val]) -> Val:
    joined = concatenated([piece for part in parts for piece in (text_of("/"), part)][1:])
    return mapped(joined, lambda text: re.sub(r"(?<![:/])/{2,}", "/", text))


def path_attribute(value: Val, name: str) -> Val | None:
    if name == "parent" and value.texts:
        return mapped(value, lambda text: posixpath.dirname(text) or ".")
    return value if name == "value" and value.texts else None  # Of an Enum.


def percent_formatted(template: Val, values: Val) -> Val:
    return _filled(template, _PERCENT, values.each() if values.keys is None else (), values.entries)


def templated(template: Val, values: dict[str, Val]) -> Val:
    """Jinja's `{{ name }}` and `string.Template`'s `$name`. Those with no value stay as they are."""
    return _filled(template, _TEMPLATE, (), values)


def iterated(value: Val) -> Val:
    """What a loop sees: of a dict, its keys."""
    return value if value.keys is None else collection([text_of(key).fed_by(value.origins) for key in value.keys])


def mapped(value: Val, change: Callable[[str], str]) -> Val:
    texts = (change(text) for text in value.texts)
    return Val(texts=tuple(text if len(text) <= MAX_TEXT else HOLE for text in texts), origins=value.origins)


def _text_method(call: Call) -> Val | None:
    text, name, first = call.receiver, call.name, call.argument(0)
    if name in _KEEPERS:
        return text
    if name in _TEXT_METHODS:
        given = [first.text] if call.args and name not in ("lower", "upper") else [""] * name.startswith("remove")
        return mapped(text, lambda old: HOLE.join(getattr(run, name)(*given) for run in old.split(HOLE)))
    if name in ("format", "format_map"):
        return _filled(text, _BRACES, call.args, call.keywords | first.entries)
    if name in ("render", "substitute", "safe_substitute"):
        return templated(text, call.keywords | first.entries)
    if name == "replace" and first.text:
        new = call.argument(1).texts or (HOLE,)
        return mapped(text, lambda old: old.replace(first.text, new[0] if len(new[0]) < 1000 else HOLE))
    if name == "join":
        parts = [first] if first.items is None else iterated(first).each()
        return concatenated([piece for part in parts for piece in (text, part)][1:])
    if name == "split" and len(text.texts) == 1:
        return collection([text_of(part) for part in text.text.split(first.text or None)])
    if name in ("joinpath", "glob", "rglob"):
        return joined_path([text, *call.args])
    if name == "with_suffix":
        return concatenated([mapped(text, lambda old: posixpath.splitext(old)[0]), first])
    return None


def _container_method(call: Call) -> Val | None:
    holder, name = call.receiver, call.name
    if name == "items":
        return collection([collection([text_of(key), value]) for key, value in holder.entries.items()])
    if name in ("values", "keys", "copy"):
        return iterated(holder) if name == "keys" else replace(holder, keys=None) if name == "values" else holder
    if name in ("get", "pop"):
        return either([picked(holder, call.argument(0)), call.argument(1)])
    return None


def picked(holder: Val, key: Val) -> Val:
    """`holder[key]`. With a key that is not known, it may be any item."""
    items = holder.items or ()
    entries = holder.entries if holder.keys is not None else {str(place): item for place, item in enumerate(items)}
    found = [entries[text] for text in key.texts if text in entries]
    extra = holder.origins - origins_of(items)
    is_absent = holder.keys is not None and key.texts and HOLE not in key.text
    return either(found or (() if is_absent else items)).fed_by(extra)


def _filled(template: Val, pattern: re.Pattern[str], args: Sequence[Val], named: dict[str, Val]) -> Val:
    results = []
    for text in template.texts:
        parts, position, unnamed = [], 0, iter(args)
        for found in pattern.finditer(text):
            key = found[found.lastindex] if found.lastindex else ""
            if found[0] in ("{{", "}}", "%%"):
                value = text_of(found[0][0])
            elif key.isdecimal():
                value = args[int(key)] if int(key) < len(args) else UNKNOWN
            elif key:
                value = named.get(key, text_of(found[0]) if pattern is _TEMPLATE else UNKNOWN)
            else:
                value = next(unnamed, UNKNOWN)
            parts += [text_of(text[position : found.start()]), value]
            position = found.end()
        results.append(concatenated([*parts, text_of(text[position:])]))
    return either(results).fed_by(template.origins)
