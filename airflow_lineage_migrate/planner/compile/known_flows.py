"""Follow an object's values again only when its SQL, or what is known of its inputs, has changed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from pydantic import TypeAdapter

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Recipe, Step, digest
from airflow_lineage_migrate.planner.compile.column_flow import ITS_READER, Flows, follow, form_of
from airflow_lineage_migrate.planner.compile.feeds import Followed
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.memo import remembered

T = TypeVar("T")


@dataclass(frozen=True)
class _Result:
    followed: Followed
    inputs: list[Name]  # all that it looked up
    basis: str  # a digest of what it found there


_ADAPTER = TypeAdapter(_Result)


def follow_once(recipe: Recipe, target: Name, columns: Sequence[Column], flows: Flows) -> Followed:
    """As `follow`. The constants are read, which fewer statements have in common, only if some stand among stamps."""
    followed = _follow(recipe, target, columns, flows, exact=False)
    return _follow(recipe, target, columns, flows, exact=True) if followed.has_constants else followed


def _follow(recipe: Recipe, target: Name, columns: Sequence[Column], flows: Flows, exact: bool) -> Followed:
    """Steps are numbered, since each night's run of a statement has another query id."""
    labels = dict.fromkeys(step.where for step in recipe.body if step.where)
    numbers = {where: str(number) for number, where in enumerate(labels)}
    numbered = replace(recipe, body=tuple(replace(step, where=numbers.get(step.where, "")) for step in recipe.body))

    def work_out() -> str:
        seen: set[Name] = set()
        watched = Flows(
            _watching(flows.columns, seen),
            _watching(flows.stored, seen),
            flows.keys_on_read,
            _watching(flows.followed, seen),
        )
        followed = follow(numbered, target, columns, watched, exact)
        return _ADAPTER.dump_json(_Result(followed, sorted(seen), _basis(seen, flows)), exclude_defaults=True).decode()

    def still_holds(text: str) -> bool:
        result = _ADAPTER.validate_json(text)
        return result.basis == _basis(result.inputs, flows)

    forms = [[_form(step, exact) for step in part] for part in (numbered.setup, numbered.body)]
    key = ascii(("follow", exact, target, columns, forms))
    followed = _ADAPTER.validate_json(remembered(key, work_out, still_holds)).followed
    wheres = {"": "", ITS_READER: ITS_READER} | {number: where for where, number in numbers.items()}
    for feed in followed.feeds.values():
        feed.key_makers = {wheres[number] for number in feed.key_makers}
    return replace(followed, written={wheres[number]: written for number, written in followed.written.items()})


def _form(step: Step, exact: bool) -> tuple[str, str, str]:
    return form_of(step.sql, exact), step.origin, step.where if step.where.isdigit() else ""


def _basis(names: Iterable[Name], flows: Flows) -> str:
    return digest(*(_known_of(name, flows) for name in sorted(names)))


def _known_of(name: Name, flows: Flows) -> object:
    followed = flows.followed.get(name)
    values = followed and [
        (
            column,
            sorted(feed.volatile),
            *map(sorted, vars(feed.values).values()),
            (name, column) in flows.keys_on_read,
            feed.has_input_keys,
        )
        for column, feed in sorted(followed.feeds.items())
    ]
    return flows.columns.get(name), flows.stored.get(name), values, followed and sorted(followed.deciding)


class _Watched(Mapping[Name, T]):
    def __init__(self, known: Mapping[Name, T], seen: set[Name]) -> None:
        self._known, self._seen = known, seen

    def __getitem__(self, name: Name) -> T:
        self._seen.add(name)
        return self._known[name]

    def __iter__(self) -> Iterator[Name]:
        self._seen.update(self._known)
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


def _watching(known: Mapping[Name, T], seen: set[Name]) -> dict[Name, T]:
    """`follow` only reads, so a mapping will do."""
    return cast("dict[Name, T]", _Watched(known, seen))
