"""Search for a name, and describe one symbol's direct surroundings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from airflow_lineage_migrate.trace.answer import Item, Symbol
from airflow_lineage_migrate.trace.graph import DATA, Edge, Graph, Kind, Link, Node
from airflow_lineage_migrate.trace.impact import item_of
from airflow_lineage_migrate.trace.targets import Target


def search(graph: Graph, text: str) -> tuple[Item, ...]:
    """Everything whose name holds `text`, then everything that reads, writes or calls one of those."""
    wanted = text.lower()
    named: list[Node] = []
    for node in graph.visible():
        if any(wanted in name.lower() for name in (node.name, *node.aliases[:1])):
            named.append(node)
        else:
            named += (column for column in node.columns.values() if wanted in column.full_name.lower())
    users = {
        other.whole: other
        for node in reversed(named)
        for part in (node, *node.parts())
        for other in _users(part)
        if other.exists and not other.whole.hidden
    }
    listed = {node.whole for node in named}
    others = [
        replace(item_of(whole), location=part.location, depth=1) for whole, part in users.items() if whole not in listed
    ]
    unread = {gap.location for gap in graph.gaps if wanted in gap.text.lower() and gap.owner not in listed | set(users)}
    return (
        *map(item_of, named),
        *sorted(others, key=lambda item: item.location),
        *(Item(Kind.UNREAD, place.path.rpartition("/")[2], place, depth=1) for place in sorted(unread)),
    )


def describe(target: Target) -> Symbol:
    parts = [part for node in target.nodes for part in (node, *node.parts())]
    incoming = [edge for part in parts for edge in part.incoming]
    outgoing = [edge for part in parts for edge in part.outgoing]
    return Symbol(
        item=item_of(target.first),
        callers=_ends((edge.start for edge in incoming if edge.link is Link.CALLS), target),
        callees=_ends((edge.end for edge in outgoing if edge.link is Link.CALLS), target),
        reads=_ends((edge.start for edge in incoming if _is_read(edge)), target),
        writes=_ends((edge.end for edge in outgoing if edge.end.kind in DATA and edge.link is not Link.CALLS), target),
    )


def _users(node: Node) -> Iterable[Node]:
    yield from (edge.end for edge in node.outgoing if node.kind in DATA or node.is_column)
    for edge in node.incoming:
        if edge.link is Link.CALLS or (node.kind in DATA and edge.start.kind not in DATA):
            yield edge.start


def _is_read(edge: Edge) -> bool:
    return edge.link not in (Link.CALLS, Link.NAMES) and (edge.start.kind in DATA or edge.start.is_column)


def _ends(nodes: Iterable[Node], target: Target) -> tuple[Item, ...]:
    columns: dict[Node, dict[str, None]] = {}
    for node in nodes:
        if node.exists and node.whole not in target.nodes:
            columns.setdefault(node.whole, {}).update(dict.fromkeys(item_of(node).columns))
    return tuple(replace(item_of(whole), columns=tuple(names)) for whole, names in columns.items())
