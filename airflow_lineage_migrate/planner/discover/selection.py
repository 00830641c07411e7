"""The objects that `select` names."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache

from airflow_lineage_migrate.config import Config
from airflow_lineage_migrate.errors import UsageError, did_you_mean, listing
from airflow_lineage_migrate.names import Name, Parts, Pattern, spell
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from airflow_lineage_migrate.planner.history.timeline import Timeline

_SLIP = 2  # letters


def selected_names(resolver: Resolver) -> set[Name]:
    names, has_others = set[Name](), False
    for pattern in resolver.config.select:
        matched = _matched(pattern, resolver)
        if not matched:
            raise UsageError(
                f"select: {pattern} matches nothing that the source role can see in the mapped databases."
                f"{did_you_mean(pattern.text, _known_patterns(resolver))} Correct it, or grant the role access."
            )
        if not any(resolver.config.names.target(name) for name in matched):
            raise UsageError(f"select: {pattern} matches only {listing(matched)}, outside the map. Add it to map.")
        names.update(filter(resolver.can_move, matched))
        has_others |= any(name.kind and not resolver.is_excluded(name) for name in matched)
    if not (names or has_others):
        raise UsageError(
            "All that select matches is also under exclude or external. Narrow one of those. To withdraw all that "
            "an earlier plan shares, run `lineage-migrate cleanup`."
        )
    return names


def idle_patterns(resolver: Resolver) -> list[str]:
    """Warnings for patterns that match nothing, since a typo in `exclude` would let a table out."""
    config, catalog, known = resolver.config, resolver.catalog, resolver.catalog.names
    return [
        f"{key}: {pattern} matches nothing that exists today.{did_you_mean(pattern.text, _known_patterns(resolver))}"
        for key, patterns in (("exclude", config.exclude), ("objects", config.objects))
        for pattern in patterns
        if not (pattern.name in catalog.relations or any(pattern.matches(name) for name in known))
    ]


def refuse_misspelt_excludes(resolver: Resolver, leaving: Collection[Name], timeline: Timeline) -> None:
    """A pattern may name a table that is yet to come. One that nearly names an object that would leave is a slip."""
    known = resolver.catalog.names

    def target(name: Name) -> Name:
        return resolver.config.names.target(name) or name

    for pattern in resolver.config.exclude:
        if any(map(pattern.matches, known)) or any(map(pattern.matches, timeline.used_names())):
            continue
        if near := [name for name in sorted(leaving) if _is_near(pattern, name.bare, target(name).bare)]:
            raise UsageError(
                f"exclude: {pattern} matches nothing, but it nearly matches {listing(near)}, which would leave the "
                "account. Nothing was changed. Correct the pattern, or remove it."
            )


def missed_by_letter_case(config: Config, leaving: Collection[Name]) -> list[str]:
    """Warnings for the names in quotes that a pattern which hides something would match in upper case."""
    folded = {name: Name(*map(str.upper, name.bare)).of_kind(name.kind) for name in leaving}
    quoted = {name: upper for name, upper in sorted(folded.items()) if name != upper}
    rules = [key for key, each in config.objects.items() if each.where or each.mask]
    return [
        f"{key}: {pattern} does not match {listing(missed)}, because of letter case. So it hides nothing there."
        for key, patterns in (("exclude", config.exclude), ("objects", rules))
        for pattern in patterns
        if (missed := [name for name, upper in quoted.items() if pattern.matches(upper) and not pattern.matches(name)])
    ]


def loads_from_excluded(config: Config, stages: Iterable[Name]) -> list[str]:
    """Excluding a stage only keeps its definition from moving."""
    names = listing(sorted(name for name in stages if name.database and config.is_excluded(name.of_kind("stage"))))
    warning = f"Rows in the plan were loaded from the stage {names}. `exclude` matches it, but does not hide its files."
    return [f"{warning} To hide those rows, exclude the tables that loaded them."] if names else []


def _matched(pattern: Pattern, resolver: Resolver) -> list[Name]:
    """A wildcard matches tables, views and the kinds under `also`. Anything else is selected by its own name."""
    config, catalog = resolver.config, resolver.catalog
    others = [name for name in (*catalog.listed, *catalog.functions) if config.also_moves(name.kind or "function")]
    others = [name for name in others if pattern.matches(name) and (name.kind or _is_a_function(name, resolver))]
    if pattern.name:
        entry = catalog.get(pattern.name)
        return others + ([pattern.name] if entry and not (others and entry.kind == "stream") else [])
    return others + [
        name for name, entry in catalog.relations.items() if entry.kind != "stream" and pattern.matches(name)
    ]


def _is_a_function(name: Name, resolver: Resolver) -> bool:
    entry = resolver.catalog.get(name)
    return entry is not None and entry.kind == "function"


def _is_near(pattern: Pattern, name: Name, target: Name) -> bool:
    """Also when it has the wrong letter case, lacks the database, or names the target's."""
    written = pattern.written_parts
    allowed: dict[Parts, int] = {name[1:]: 0, name[2:]: 0, target: 0, name: _SLIP}
    for way, most in allowed.items():
        edits = list(map(_edits, written, way))
        if len(written) <= len(way) and sum(edits) <= most and all(map(_is_a_slip, written, edits)):
            return True
    return False


def _is_a_slip(part: str, edits: int) -> bool:
    """HR is no slip for QA, and a short wildcard such as `*_OLD` is near very many names."""
    return edits <= len(part.replace("*", "")) // 5 if "*" in part else edits < len(part)


@lru_cache(maxsize=4096)
def _edits(pattern: str, text: str) -> int:
    """The fewest letters to add, drop or change for `text` to match, where `*` and `?` are wildcards."""
    row = list(range(len(text) + 1))
    for wanted in pattern.upper():
        before, row = row, [row[0] + (wanted != "*")]
        for place, letter in enumerate(text.upper()):
            if wanted == "*":
                row.append(min(before[place + 1], row[place]))
            else:
                row.append(min(before[place] + (wanted not in ("?", letter)), before[place + 1] + 1, row[place] + 1))
    return row[-1]


def _known_patterns(resolver: Resolver) -> set[str]:
    return {text for name in resolver.catalog.relations for text in (str(name), f"{spell(*name[:2])}.*")}
