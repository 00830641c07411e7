"""Put what lies upstream in the order that data passes through it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from airflow_lineage_migrate.trace.answer import Item, Pipeline
from airflow_lineage_migrate.trace.graph import DATA, Link, Node
from airflow_lineage_migrate.trace.walk import Reached


def as_pipeline(
    upstream: Mapping[Node, Reached], items: Sequence[Item], places: Sequence[Node], consumers: Sequence[Item]
) -> Pipeline | None:
    """`places` are the upstream columns and ports, each after those that feed it. `items` matches `upstream`."""
    by_node = dict(zip(upstream, items, strict=True))
    order = _order(upstream, places)
    fed: set[Node] = set()  # What has data somewhere above it.
    pending = [node for node in upstream if node.kind in DATA]
    while pending:
        node = pending.pop()
        nearer = [near for near in upstream[node].neighbours if near is not node and near not in fed]
        fed.update(nearer)
        pending += (near for near in nearer if near in upstream)
    sources = dict.fromkeys(node for node in order if node.kind in DATA and node not in fed)
    steps = [by_node[node] for node in order if node not in sources]
    return Pipeline(tuple(by_node[node] for node in sources), tuple(steps), tuple(consumers)) if steps else None


def _order(upstream: Mapping[Node, Reached], places: Sequence[Node]) -> list[Node]:
    """Each thing stands where it first touches stored data or, if it never does, where it starts."""
    first: dict[Node, int] = {}
    touching: dict[Node, int] = {}
    for position, place in enumerate(places):
        first.setdefault(place.whole, position)
        edges = (*place.incoming, *place.outgoing)
        if any(edge.link is not Link.CALLS and (edge.start.kind in DATA or edge.end.kind in DATA) for edge in edges):
            touching.setdefault(place.whole, position)
    return sorted(upstream, key=lambda node: touching.get(node, first.get(node, 0)))
