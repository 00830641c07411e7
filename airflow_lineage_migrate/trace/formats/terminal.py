"""Answers as trees in a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from airflow_lineage_migrate.trace.answer import Item, Risk, Trace
from airflow_lineage_migrate.trace.formats import ALWAYS_UNSEEN, printable
from airflow_lineage_migrate.trace.formats.document import summary

_RISK_STYLES = {Risk.LOW: "bold green", Risk.MEDIUM: "bold yellow", Risk.HIGH: "bold red"}
_DEEPEST_INDENT = 8
_MOST_UNSEEN = 20


def print_trace(trace: Trace, direction: str) -> None:
    root = Tree(_line(trace.target))
    if trace.definition:
        root.add(Text(printable(trace.definition)))
    if trace.pipeline and not trace.target.columns:
        _add_list(root, "Sources", map(_line, trace.pipeline.sources))
        _add_list(root, "Pipeline", _numbered(map(_line, trace.pipeline.steps)))
        downstream = root.add(Text("Consumers", "bold"))
    else:
        if direction != "downstream":
            _add_nested(root, "Upstream", trace.upstream, hard=False)
        downstream = root
    if direction != "upstream":
        _add_nested(downstream, "Hard dependents", trace.downstream, hard=True)
        _add_nested(downstream, "Soft dependents", trace.downstream, hard=False)
    if trace.interrupted:
        _add_list(downstream, "Interrupted until a view above them is repaired", map(_line, trace.interrupted))
    risk = root.add(Text(summary(trace), _RISK_STYLES[trace.risk]))
    for change, steps in trace.changes.items() if trace.downstream else ():
        _add_list(risk, f"Steps for a {change}", _numbered(Text(printable(step)) for step in steps))
    unseen = [printable(entry) for entry in trace.unseen[:_MOST_UNSEEN]]
    if len(trace.unseen) > _MOST_UNSEEN:
        unseen.append(f"And {len(trace.unseen) - _MOST_UNSEEN:,} more, which --format markdown lists.")
    _add_list(root, "Not seen", map(Text, (*unseen, ALWAYS_UNSEEN)))
    _print(root)


def print_lists(title: str, sections: Mapping[str, Sequence[Item]]) -> None:
    root = Tree(Text(printable(title), "bold"))
    for heading, items in sections.items():
        _add_list(root, heading, map(_line, items))
    _print(root)


def _print(tree: Tree) -> None:
    console = Console()
    if not console.is_terminal:  # Whole lines are what grep and logs want.
        console = Console(width=100_000)
    console.print(tree)


def _add_list(parent: Tree, heading: str, lines: Iterable[Text]) -> None:
    branch = parent.add(Text(heading, "bold"))
    for line in list(lines) or [Text("none", "dim")]:
        branch.add(line)


def _add_nested(parent: Tree, heading: str, items: Sequence[Item], hard: bool) -> None:
    """Each item under the one that leads to it, where that is in the same section."""
    section = parent.add(Text(heading, "bold"))
    branches: dict[int | None, tuple[Tree, int]] = {}
    for place, item in enumerate(items):
        if item.hard == hard:
            above, indent = branches.get(item.via, (section, 0))
            line = _line(item)
            if item.via is not None and (not indent or indent >= _DEEPEST_INDENT):
                line.append(printable(f"  via {items[item.via].name}"), "dim")
            branch = above.add(line)
            branches[place] = (branch if indent + 1 < _DEEPEST_INDENT else above, indent + 1)
    if not branches:
        section.add(Text("none", "dim"))


def _numbered(lines: Iterable[Text]) -> list[Text]:
    return [Text(f"{number}. ") + line for number, line in enumerate(lines, 1)]


def _line(item: Item) -> Text:
    return Text.assemble(f"{item.kind} ", (printable(item.label), "cyan"), (printable(f"  {item.location}"), "dim"))
