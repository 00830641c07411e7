"""Answer a trace: walk both ways from the target, and judge what was reached."""

from __future__ import annotations

from dataclasses import replace

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.trace.answer import Item, Risk, Trace, Unseen
from airflow_lineage_migrate.trace.changes import change_steps
from airflow_lineage_migrate.trace.database.catalog import Table
from airflow_lineage_migrate.trace.graph import DATA, HARD, VIEWS, Gap, Graph, Kind, Link, Node
from airflow_lineage_migrate.trace.pipeline import as_pipeline
from airflow_lineage_migrate.trace.targets import Target
from airflow_lineage_migrate.trace.unseen import mentioning
from airflow_lineage_migrate.trace.walk import Reached, Walk, members, post_order

_Found = dict[Node, Reached]


def trace_target(graph: Graph, target: Target, depth: int | None, direction: str) -> Trace:
    """The risk and the steps always count every dependent, whatever `depth` and `direction` leave out."""
    first = target.first
    upstream, places = _upstream(target)
    downstream = _downstream(target, Walk(downstream=True))
    wider = _downstream(target, Walk(downstream=True, views_fall_whole=True))
    _keep_value_columns(upstream, target, downstream=False)
    _keep_value_columns(downstream, target, downstream=True)
    hard = _hard(downstream, first)
    suspect = _suspect_gaps(graph, first)
    dependents = _items(downstream, hard) + _unread_items(suspect, {*downstream, first.whole})
    sources = _items(upstream, set())
    risk, reason = _risk(dependents)
    interrupted = {
        node: replace(found, via=None, columns={}) for node, found in wider.items() if node not in downstream
    }
    return Trace(
        target=item_of(first),
        definition=_definition(target),
        upstream=_within(sources, depth) if direction != "downstream" else (),
        downstream=_within(dependents, depth) if direction != "upstream" else (),
        interrupted=_within(_items(interrupted, set()), depth) if direction != "upstream" else (),
        risk=risk,
        risk_reason=reason,
        pipeline=as_pipeline(upstream, sources, places, _within(dependents, depth)) if direction == "both" else None,
        changes=change_steps(first, _items({n: downstream[n] for n in _flow_order(downstream)}, hard), dependents),
        unseen=_unseen(graph.gaps, suspect),
    )


def item_of(node: Node) -> Item:
    columns = (node.name,) if node.is_column and node.name != STAR else ()
    return Item(node.kind, node.whole.name, node.location, columns)


def _starts(target: Target) -> list[tuple[Node, str]]:
    if target.is_assumed:
        return [(target.first.whole.star, target.first.name)]
    return [(node, "") for node in target.nodes]


def _inner_ports(target: Target) -> list[Node]:
    """What runs inside the target, if that is code."""
    return [port for node in target.nodes if node.kind not in DATA and not node.is_column for port in members(node)]


def _upstream(target: Target) -> tuple[_Found, list[Node]]:
    """The things, and their columns and ports in the order of the flow."""
    inner = _inner_ports(target)
    shared = frozenset(port for port in inner if port.whole not in target.nodes)
    walk = Walk(downstream=False, by_table=not target.first.is_column, stay_out_of=shared)
    # Code also needs the tables that it only filters on, or only names.
    needs = [edge.start for port in inner for edge in port.incoming if edge.link is Link.BREAKS and edge.start.exists]
    # Of a source file, the functions are the steps.
    homes = [node for node in target.nodes if node.kind in DATA or node.whole.name == target.first.whole.name]
    beside = [*inner, *needs]
    return walk.run(_starts(target), homes, beside), walk.farthest_first([*_starts(target), *((n, "") for n in beside)])


def _downstream(target: Target, walk: Walk) -> _Found:
    inner = _inner_ports(target)
    writes = [edge for port in inner for edge in port.outgoing if edge.end.kind in DATA and edge.end.exists]
    own = {port.whole for port in inner}
    found = walk.run(_starts(target), target.nodes, [edge.end for edge in writes])
    for edge in writes:
        if edge.end.whole in found:
            found[edge.end.whole].neighbours[edge.start.whole] = None
    return {node: entry for node, entry in found.items() if node not in own or node.kind in DATA}


def _keep_value_columns(found: _Found, target: Target, downstream: bool) -> None:
    """A view that breaks loses all of its columns, but those to name are the ones that hold the target's value."""
    walk = Walk(downstream, values_only=True)
    exact = walk.run(_starts(target), target.nodes) if target.first.is_column else {}
    for node, entry in found.items():
        entry.columns = exact[node].columns if node in exact else {}
        if node.kind in DATA and not entry.columns:
            entry.location = node.location


def _hard(found: _Found, target: Node) -> set[Node]:
    """A thing is hard by its kind. A table is as hard as the hardest thing that fills it."""
    hard = {node for node in found if node.kind in HARD}
    target_is_hard = target.kind in HARD or target.kind is Kind.TABLE
    tables = [entry for node, entry in found.items() if node.kind is Kind.TABLE]
    for entry in (*tables, *tables):  # The second round reaches a table that was met before its hard writer.
        is_own_column = entry.node is target.whole
        fillers = [near for near in entry.neighbours if near is not entry.node]
        is_filled_directly = target_is_hard and entry.node in entry.neighbours
        if is_own_column or is_filled_directly or any(near in hard or near.kind in HARD for near in fillers):
            hard.add(entry.node)
    return hard


def _items(found: _Found, hard: set[Node]) -> tuple[Item, ...]:
    places = {node: place for place, node in enumerate(found)}
    return tuple(
        Item(
            kind=node.kind,
            name=node.name,
            location=entry.location,
            columns=tuple(entry.columns),
            hard=node in hard,
            depth=entry.depth,
            via=places.get(entry.via) if entry.via else None,
        )
        for node, entry in found.items()
    )


def _within(items: tuple[Item, ...], depth: int | None) -> tuple[Item, ...]:
    kept = {old: new for new, old in enumerate(p for p, item in enumerate(items) if not depth or item.depth <= depth)}
    return tuple(replace(items[old], via=kept.get(-1 if (via := items[old].via) is None else via)) for old in kept)


def _suspect_gaps(graph: Graph, target: Node) -> list[Gap]:
    name = target.whole.name
    if target.kind is Kind.FILE:
        name = max(name.rpartition("/")[2].split("*"), key=len) or name
    elif target.kind in (Kind.ROUTE, Kind.ENDPOINT):
        name = name.partition(" ")[2].partition("{")[0]
    elif isinstance(target.whole, Table) or target.kind in HARD or target.kind is Kind.FUNCTION:
        name = name.rpartition(".")[2]
    gaps = [gap for gap in graph.gaps if not (gap.owner and gap.owner.gone)]
    if not target.is_column:
        return list(mentioning(gaps, name, "", False))
    holders = sum(node.kind is Kind.TABLE and target.name.lower() in node.columns for node in graph.visible())
    return list(mentioning(gaps, target.name, name, is_common=holders > 1))


def _unread_items(gaps: list[Gap], listed: set[Node]) -> tuple[Item, ...]:
    """Input that could not be read and mentions the target counts as a soft dependent."""
    places = {gap.location: gap.owner for gap in gaps if gap.owner not in listed}
    return tuple(
        Item(Kind.UNREAD, owner.name if owner else place.path.rpartition("/")[2], place, depth=1)
        for place, owner in places.items()
    )


def _unseen(gaps: list[Gap], suspect: list[Gap]) -> tuple[Unseen, ...]:
    mentions = set(suspect)
    told = [gap for gap in gaps if gap in mentions or not (gap.quiet or (gap.owner and gap.owner.gone))]
    entries = {Unseen(gap.location, gap.reason, gap in mentions) for gap in told}
    return tuple(sorted(entries, key=lambda entry: (not entry.mentions_target, entry.location, entry.reason)))


def _risk(dependents: tuple[Item, ...]) -> tuple[Risk, str]:
    hard = sum(item.hard for item in dependents)
    unread = sum(item.kind == Kind.UNREAD for item in dependents)
    counts = f"{hard:,} hard and {len(dependents) - hard:,} soft dependents"
    if unread:
        counts += f", counting {unread} unread input{'s' * (unread > 1)} with the target's name"
    if not dependents:
        return Risk.LOW, "nothing that was read depends on it"
    return Risk.HIGH if hard else Risk.MEDIUM, counts


def _definition(target: Target) -> str:
    node, owner = target.first, target.first.whole
    if not isinstance(owner, Table):
        return ""
    if target.is_assumed or node.name.lower() in owner.undeclared:
        return "No definition that was read has this column; it is taken on trust."
    if not owner.declared:
        return "Its table is used here, but defined elsewhere." if node.is_column else "Defined elsewhere."
    if not node.is_column:
        return "Computed by a query." if owner.kind in VIEWS else "Physical."
    inputs = (edge.start.full_name for edge in node.incoming if edge.link is Link.FEEDS and edge.start.is_column)
    sources = listing(dict.fromkeys(inputs), 10)
    if node.formula or owner.kind in VIEWS:
        return f"Computed{f' from {sources}' if sources else ''}{f' as {node.formula}' if node.formula else ''}."
    return f"Physical, filled from {sources}." if sources else "Physical."


def _flow_order(found: _Found) -> list[Node]:
    """Nearest first, but never before something that leads to it."""
    return post_order(found, lambda node: (near for near in found[node].neighbours if near in found))
