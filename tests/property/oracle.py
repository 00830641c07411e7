"""Judge what the product said of each table, by plain queries and by what the generator knows."""

from dataclasses import dataclass
from typing import NamedTuple

from snowflake.connector.errors import ProgrammingError

from tests.property.model import Warehouse, ancestors, is_replayable
from tests.support import plain

EQUAL, BLOCKED, REPORTED, WRONG = "equal", "blocked", "reported different or unproven", "wrongly passed"
NEVER_RECORDED = "the rows are equal, and the source has lost edges"
SWITCHES_THAT_LOSE_EDGES = ("empty_write_leaves_no_edge", "overwrite_removes_edges")


class Verdict(NamedTuple):
    name: tuple
    kind: str
    needless: bool  # it was known to be replayable, and did not come out equal
    why: str

    @property
    def is_fault(self):
        return self.kind == WRONG or self.needless


@dataclass
class Oracle:
    warehouse: Warehouse
    known: dict
    source: object  # connections
    target: object
    options: dict  # the sandbox's

    def judge(self, planned, ran):
        """`planned` and `ran` hold the objects of `plan --json` and `run --json` by name."""
        same_rows = {name: self._same_rows(name) for name in self.known}
        verdicts = []
        for name in self.known:
            kind, why = self._judge(name, planned, ran.get(name), same_rows)
            replayable = is_replayable(self.known, name, not self.options.get("omit_bind_values"))
            needless = replayable and kind in (BLOCKED, REPORTED) and why != NEVER_RECORDED
            verdicts.append(Verdict(name, kind, needless, why))
        return verdicts

    def _judge(self, name, planned, outcome, same_rows):
        if name not in planned or outcome is None:
            return WRONG, "it was selected, and left out in silence"
        above = ancestors(self.known, name)
        if outcome["status"] not in ("built", "unchanged") or outcome["error"]:
            blocked = any(planned.get(one, {}).get("action") == "blocked" for one in (name, *above))
            return BLOCKED if blocked else REPORTED, outcome["error"] or outcome["status"]
        difference = outcome["lineage"] == "equal" and self._lineage_difference(name, self.known[name].unrecorded)
        if difference:
            return WRONG, difference
        if outcome["data"] == "stale":
            if self.known[name].input_changed_afterwards:
                return REPORTED, "stale"
            return WRONG, "called stale, though no input changed afterwards"
        if not same_rows[name]:
            # A view is not hashed, so it may differ where a table above it does: that table answers for it.
            if name in self.known[name].job.views and not all(same_rows[one] for one in above):
                return REPORTED, "a table above it differs"
            return WRONG, f"the rows differ, and data is {outcome['data']}"
        if outcome["lineage"] == "unavailable" and self._source_lost_edges(name):
            return REPORTED, NEVER_RECORDED
        if outcome["lineage"] != "equal":
            return REPORTED, f"lineage is {outcome['lineage']}"
        return EQUAL, ""

    def _same_rows(self, name):
        try:
            at_target = plain.contents(self.target, self.warehouse.target(name))
        except ProgrammingError:
            return False
        return at_target == plain.contents(self.source, name)

    def _source_lost_edges(self, name):
        """For a known reason, and the target has all the others and none but from its inputs."""
        truth = self.known[name]
        if truth.job.pattern == "replaced_from_itself" and self.options.get("replace_keeps_edges"):
            return True  # Its edges are those of a table that no longer exists.
        shown = {table for table, _, _ in plain.upstream(self.source, name, [])}
        may_lose = truth.unrecorded or any(map(self.options.get, SWITCHES_THAT_LOSE_EDGES))
        lost = truth.inputs - (shown - truth.superseded)
        return may_lose and lost and not self._lineage_difference(name, unrecorded=lost | truth.unrecorded)

    def _lineage_difference(self, name, unrecorded):
        """The sides may differ only in edges of superseded statements, and in true edges that the source has lost."""
        truth, moved = self.known[name], self.warehouse.target
        columns = [column[0] for column in plain.contents(self.source, name)[0]]
        at_source = plain.upstream(self.source, name, columns)
        # An edge from a stage or a dropped table has no counterpart, and one to itself says nothing.
        wanted = {(moved(table), *rest) for table, *rest in at_source if table in self.known and table != name}
        found = {edge for edge in plain.upstream(self.target, moved(name), columns) if edge[0] != moved(name)}
        missing = {edge for edge in wanted - found if edge[0] not in map(moved, truth.superseded)}
        extra = {edge for edge in found - wanted if edge[0] not in map(moved, unrecorded)}
        if missing or extra:
            return f"lineage is called equal, but lacks {missing or 'nothing'} and adds {extra or 'nothing'}"
        return ""
