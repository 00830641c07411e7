"""Find the repeats in a history: a MERGE that ran every night may give the same rows when run once."""

from __future__ import annotations

from functools import lru_cache

from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.spelling import written_words

# With more statements than this left, MERGEs that differ only in their constants count as repeats too.
_FEW = 10


def repeats(chosen: Slice) -> set[Ran]:
    """The table's statements that a later one repeats, on work tables that were filled alike."""
    if sum(not ran.empties for ran in chosen.writes) < 2:
        return set()
    exact = _repeats(chosen, ignore_constants=False)
    remaining = sum(chosen.table in written for written in chosen.writes.values()) - len(exact)
    return exact if remaining <= _FEW else _repeats(chosen, ignore_constants=True)


def _repeats(chosen: Slice, ignore_constants: bool) -> set[Ran]:
    contents: dict[Relation, int] = {}  # of each work table, a hash of the statements that filled it
    latest: dict[int, Ran] = {}
    repeated = set()
    for ran in chosen.ordered:
        reads = [chosen.source_of(r, ran)[1] for r in understand(ran).names if r.role == "read"]
        work = tuple(_contents(relation, contents) for relation in reads if relation in chosen.work)
        words = words_of(ran.text, ignore_constants and ran.head.verb == "merge")
        signature = hash((words, tuple(ran.settings.items()), work))
        for relation in chosen.writes[ran]:
            if relation is not chosen.table:
                contents[relation] = hash((signature, None if ran.empties else contents.get(relation)))
            elif not ran.empties:
                if signature in latest:
                    repeated.add(latest[signature])
                latest[signature] = ran
    return repeated


def _contents(relation: Relation, contents: dict[Relation, int]) -> object:
    return words_of(relation.creation.text, False) if relation.creation and relation.is_view else contents.get(relation)


@lru_cache(maxsize=1024)
def words_of(text: str, ignore_constants: bool) -> tuple[str, ...]:
    """The statement without its comments, in which tools put the time or the run's id."""
    words = (word for word in written_words(text) if word != ";")
    return tuple(
        "?" if ignore_constants and (word.startswith(("'", "$$")) or word.isdigit()) else word for word in words
    )
