"""Add the objects that `also` moves to the compiled plan."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

import networkx as nx

from airflow_lineage_migrate.client.listings import followed_by, read_creates, signatures
from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.errors import SqlError, UsageError, listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import PlannedObject, Recipe, Step, needs_graph
from airflow_lineage_migrate.plan.upstream import upstream_through_views
from airflow_lineage_migrate.planner.also.exposure import refuse_hidden_values, refuse_secrets
from airflow_lineage_migrate.planner.also.rewrite import Rewriting
from airflow_lineage_migrate.planner.also.scope import Scope
from airflow_lineage_migrate.planner.also.taggings import Taggings
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Withheld
from airflow_lineage_migrate.planner.compile.context import Compiled, Context, Rewritten
from airflow_lineage_migrate.planner.compile.objects import MAX_STEP_BYTES
from airflow_lineage_migrate.planner.discover.catalog import VIEW_KINDS
from airflow_lineage_migrate.planner.discover.read_catalog import read_definitions
from airflow_lineage_migrate.planner.hidden.facts import ON_ONE_COLUMN
from airflow_lineage_migrate.sql.ddl import Definition, read_definition

HiddenColumns = tuple[Name, list[str], list[str]]
HiddenIn = Callable[[Name], HiddenColumns | None]

_A_TABLES_NAME = re.compile(r'(?i)(?:\.|\b(?:FROM|JOIN|INTO|UPDATE|USING)\s+)"?([\w$]+)(?![\w$.])')
_COMPUTED = re.compile(r"(?i)\b(?:IDENTIFIER|TABLE)\s*\(\s*[:$?]|\bEXECUTE\s+IMMEDIATE\s+(?!\$\$)")
_HIDDEN = "The source role may not read its definition. Run `lineage-migrate doctor`, or plan with its owner's role."


@dataclass
class _Moving:
    shown: list[Rewritten] = field(default_factory=list)
    required: set[Name] = field(default_factory=set)
    used: set[Name] = field(default_factory=set)  # by its code, which Snowflake does not check until it runs
    warnings: list[str] = field(default_factory=list)
    blocked: Blocked | None = None


def add_objects(
    session: Session, context: Context, scope: Scope, members: Iterable[Name], taggings: Taggings
) -> Context:
    if not (moving := _compile_all(session, context, scope, members)):
        return context
    _refuse_clashes(moving, scope)
    for tag in taggings.keys() & moving.keys():
        for each in taggings[tag]:
            moved = each._replace(table=context.objects[each.table].target, tag=scope.naming.target(tag) or tag)
            moving[tag].shown.append(Rewritten(Step(moved.statement)))
            moving[tag].required.add(each.table)
    objects, compiled = dict(context.objects), dict(context.compiled)
    graph = needs_graph(objects.values())
    graph.add_nodes_from(moving)
    _order(graph, moving)
    graph.add_edges_from(_imported_stages(context, scope, moving))
    for name in nx.lexicographical_topological_sort(graph):
        needs = [objects[need] for need in sorted(graph.predecessors(name))]
        if name in moving:
            objects[name] = _planned(name, moving[name], needs, context, graph)
            compiled[name] = Compiled(objects[name], moving[name].shown)
        else:
            stages = (need.name for need in needs if need.name.kind and need.buildable)
            objects[name] = replace(objects[name], needs=tuple(sorted([*objects[name].needs, *stages])))
    for stream in sorted(name for name in moving if name.kind == "stream"):
        for name in upstream_through_views(objects[stream], objects, lambda planned: planned.needs):
            if objects[name].columns:  # Replacing a view breaks the stream too.
                objects[name] = replace(objects[name], streams=(*objects[name].streams, stream))
    order = nx.lexicographical_topological_sort(graph)
    return replace(context, objects={name: objects[name] for name in order}, compiled=compiled)


def _compile_all(session: Session, context: Context, scope: Scope, members: Iterable[Name]) -> dict[Name, _Moving]:
    """A definition may name more than the listing showed: a stage its file format, and a procedure its imports."""
    listed = context.resolver.catalog.listed
    moving: dict[Name, _Moving] = {}
    hidden_in = cache(partial(_hidden_in, session, context))
    names = {*members, *(used for _, used in _imports(context, scope))}
    while names := {name for name in names - moving.keys() if name in listed and _can_move(name, context, scope)}:
        for name, texts in read_creates(session, {name: listed[name] for name in sorted(names)}).items():
            moving[name] = _compile(name, texts, context, scope, hidden_in)
        names = {used for name in names for used in moving[name].used}
    return moving


def _can_move(name: Name, context: Context, scope: Scope) -> bool:
    if scope.obstacle(name):
        return False
    table = followed_by(context.resolver.catalog.listed[name][0]) if name.kind == "stream" else None
    return table is None or table in context.objects or scope.is_selected(name)


def _compile(name: Name, texts: Mapping[str, str], context: Context, scope: Scope, hidden_in: HiddenIn) -> _Moving:
    moving = _Moving()
    try:
        if len(texts) < len(signatures(context.resolver.catalog.listed[name])):
            raise Withheld("the definition is hidden", _HIDDEN)
        for text in texts.values():
            rewriting = Rewriting.of(scope.naming, name, text)
            if name.kind == "procedure" and not (rewriting.code.strip() or rewriting.create.find("IMPORTS")):
                raise Withheld("the definition is hidden", _HIDDEN)
            moving.shown.append(rewriting.run())
            moving.required |= set(rewriting.required)
            moving.used |= {each.name for each in rewriting.named if each.exists} - {name}
            moving.warnings += [*rewriting.warnings, *_check_hidden(rewriting, context, scope, hidden_in)]
        if any(len(shown.step.sql.encode()) > MAX_STEP_BYTES for shown in moving.shown):
            raise Blocked("a statement is too long", f"It is longer than the limit of {MAX_STEP_BYTES:,} bytes.")
    except SqlError as error:
        moving.blocked = Withheld("the definition is not understood", f"In its definition: {error}")
    except Blocked as blocked:
        moving.blocked = blocked
    return moving


def _check_hidden(rewriting: Rewriting, context: Context, scope: Scope, hidden_in: HiddenIn) -> Iterator[str]:
    """Raises Blocked for code that needs something excluded, or spells out a hidden value. Gives warnings."""
    resolver, tables = context.resolver, []
    mapped = resolver.config.names.source_databases
    named = [each.name for each in rewriting.named if each.exists or each.name.database not in mapped]
    for name in (*rewriting.required, *named):
        if resolver.is_excluded(name):
            raise Withheld(f"{name} is excluded", f"It needs {name}, which is excluded. Exclude it too.")
    create = rewriting.create
    arguments = re.sub(r'"|\([\d, ]+\)', "", create.written(create.arguments))  # As variables would be declared.
    code = "\n".join([arguments, create.value("CONFIG"), create.value("COMMENT"), rewriting.code])
    refuse_secrets(code)
    for followed in filter(None, map(hidden_in, rewriting.required)):  # A stream's table
        refuse_hidden_values(code, *followed, writes=False)
    # Code may choose its schema, or put a name together, as it runs.
    words = set(map(str.upper, _A_TABLES_NAME.findall(code))) - {name.name.upper() for name in named}
    alike = sorted(name for name in resolver.catalog.relations if name.name.upper() in words)
    for name in dict.fromkeys([*named, *alike]):
        if found := hidden_in(name):
            writes = name in alike or any(it.name == name and it.mention.role == "write" for it in rewriting.named)
            refuse_hidden_values(code, *found, writes)
            tables.append(found[0])
    anywhere = [it for it in map(hidden_in, sorted(context.hidden.objects)) if it] if _COMPUTED.search(code) else []
    for found in anywhere:
        refuse_hidden_values(code, *found, writes=False)
    if anywhere and not tables:
        yield "Its code computes names or SQL, so it may read something hidden. Its constants are published."
    if tables:
        yield f"Its code names {listing(tables)}, in which something is hidden. Its constants are published."
    beyond = (hidden_in(name) for name in sorted(scope.named_by_callees(named) - {*named}))
    if tables := [found[0] for found in beyond if found]:
        yield f"It calls code that names {listing(tables)}, in which something is hidden. Its arguments are published."


def _hidden_in(session: Session, context: Context, name: Name) -> HiddenColumns | None:
    """The table that `name` shows, its columns, and those that hold hidden values. None if nothing is hidden in it."""
    catalog = context.resolver.catalog
    stream = catalog.listed.get(name) if name.kind == "stream" else None
    table = (stream and followed_by(stream[0])) or name
    if (reached := context.hidden.objects.get(table)) and (source := context.sources.get(table)):
        columns = [column.name for definition in source.definitions[:1] for column in definition.columns]
        return (table, columns, sorted(context.hidden_values(table))) if reached.marks or reached.when_full else None
    entry = catalog.relations.get(table)
    if table in context.sources or entry is None or entry.kind not in VIEW_KINDS | {"table"}:
        return None
    # Of a table outside the plan, only the file and its own definition tell.
    settings, definition = context.resolver.config.settings_for(table), Definition("")
    with suppress(SqlError):
        definition = next(map(read_definition, read_definitions(session, {table: entry})[table]), definition)
    policies = [policy for policy, _ in definition.policies]
    hidden = [name for each in policies if each.kind in ON_ONE_COLUMN for name in each.columns[:1]]
    columns = [column.name for column in definition.columns]
    return (table, columns, [*settings.mask, *hidden]) if settings.mask or settings.where or policies else None


def _imports(context: Context, scope: Scope) -> Iterator[tuple[Name, Name]]:
    """Each function with a stage that it imports from."""
    for name, planned in context.objects.items():
        for definition in context.sources[name].definitions if planned.buildable else ():
            if definition.language != "SQL":
                rewriting = Rewriting.of(scope.naming, name, definition.text)
                rewriting.run()
                yield from ((name, each.name) for each in rewriting.named)


def _imported_stages(context: Context, scope: Scope, moving: Mapping[Name, _Moving]) -> list[tuple[Name, Name]]:
    return [(stage, function) for function, stage in _imports(context, scope) if stage in moving]


def _refuse_clashes(names: Iterable[Name], scope: Scope) -> None:
    taken: dict[Name | None, Name] = {}
    for name in sorted(names):
        if taken.setdefault(target := scope.naming.target(name), name) != name:
            raise UsageError(f"{taken[target]} and {name} would both become {target}. Map one of them elsewhere.")


def _order(graph: nx.DiGraph[Name], moving: Mapping[Name, _Moving]) -> None:
    """Procedures may call each other in a cycle, and can be created in any order. Such an edge is left out."""
    graph.add_edges_from([(need, name) for name, each in moving.items() for need in each.required if need in graph])
    for name in sorted(moving):
        for need in sorted(moving[name].used & graph.nodes):
            if not need.kind or not nx.has_path(graph, name, need):
                graph.add_edge(need, name)


def _planned(
    name: Name, moving: _Moving, needs: list[PlannedObject], context: Context, graph: nx.DiGraph[Name]
) -> PlannedObject:
    resolver = context.resolver
    target = resolver.config.names.target(name) or name
    bare = PlannedObject(name, target, name.kind, "ddl", tuple(need.name for need in needs))
    absent = sorted(used for used in moving.used if used not in graph and not resolver.is_external(used))
    warnings = [f"Its code names {listing(absent)}, which the plan does not hold."] if absent else []
    planned = replace(
        bare,
        inputs=bare.needs,
        external=tuple(filter(resolver.is_external, sorted(moving.required))),
        recipe=Recipe(setup=tuple(shown.step for shown in moving.shown)),
        warnings=tuple(dict.fromkeys([*moving.warnings, *warnings])),
    )
    unapproved = context.unapproved(planned) if context.unapproved else None
    if blocked := moving.blocked or _lacking(name, moving, context, graph) or unapproved:
        return replace(bare, action="blocked", blocker=blocked.blocker(name, name.kind))
    waits_on = {each for need in needs for each in ((need.name,) if need.blocker else need.waits_on)}
    return replace(bare, waits_on=tuple(sorted(waits_on))) if waits_on else planned


def _lacking(name: Name, moving: _Moving, context: Context, graph: nx.DiGraph[Name]) -> Blocked | None:
    resolver = context.resolver
    schema = (resolver.config.names.target(name) or name)[:2]
    for need in sorted(moving.required):
        if need not in graph and (need.kind or not resolver.is_external(need)):
            return Withheld(
                f"{need} does not move", f"It needs {need}, which does not move. Map that, or exclude this."
            )
        if need.kind == "task" and (resolver.config.names.target(need) or need)[:2] != schema:
            detail = f"It runs after {need}, which the map sends to another schema. A graph's tasks must share one."
            return Withheld("the map splits a task graph", detail)
    return None
