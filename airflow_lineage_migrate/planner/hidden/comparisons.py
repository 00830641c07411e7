"""Find where one piece of SQL brings a constant and a hidden column together."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from airflow_lineage_migrate.planner.hidden.constants import (
    Test,
    can_be_data,
    columns_passed_together,
    fields_spelled_out,
    is_a_match,
    is_a_setting,
    keys_made_by,
    literals_in,
    long_texts,
    opened_by_a_key,
    tests,
)
from airflow_lineage_migrate.planner.hidden.effect import Effect, Exposure, call_name, columns_in
from airflow_lineage_migrate.planner.hidden.marks import BLANKING, HASHES, MASKS, Constant, Mark, Origin
from airflow_lineage_migrate.sql.lineage.carried import Part, alternatives, reads_a_column
from airflow_lineage_migrate.sql.lineage.values import STAR, Value
from airflow_lineage_migrate.sql.volatility import is_hash


@dataclass
class Comparisons:
    effect: Effect
    _removable: set[int] = field(default_factory=set)  # the ids of literals that only meet hashed or erased columns

    def exposures(self) -> Iterator[Exposure]:
        """Where it compares a hidden column with a constant, or a masked one with anything unlike it."""
        found = list(self._comparisons())
        # A value that also stands elsewhere in the statement must stay there.
        others = literals_in(self.effect.tree) if self._removable else []
        needed = {each.name for each in others if id(each) not in self._removable}
        return (each._replace(constant="") if each.constant in needed else each for each in found)

    def _comparisons(self) -> Iterator[Exposure]:
        uses = self.effect.uses
        written = [item.value for _, write in self.effect.writes for item in write.fields]
        used = Value([*uses.filters, *written, *(item.value for item in self.effect.result)])
        for value in set(uses.computed).difference(used.steps()):  # Nothing reads it, but its SQL is published.
            marks, found = self.effect.carried(Part(value))
            yield from self._pasted(self.effect.carried(Part(value), as_a_piece=True)[1], STAR)
            for each in (each for each in found if each.whole):
                origins = columns_in(self.effect.behind(Part(value)) if each.hashed else marks)
                yield from (Exposure(each.statement, str(origin), "written") for origin in origins)
        for value in (each for each in uses.computed if len(each.inputs) > 1 and not each.nodes):  # as of a UNION
            marks, found = self.effect.carried(Part(value))
            spelled = (each for each in found if each.whole and not each.hashed)
            yield from (
                Exposure(it.statement, str(origin), "written") for it in spelled for origin in columns_in(marks)
            )
        for table in self.effect.read.values():
            for column, found in table.marks.constants.items():
                yield from self._pasted(found, column) if column != STAR else ()
                yield from (it for each in found for key in each.fields for it in self._pasted({each}, key))
        for key in fields_spelled_out(self.effect.tree):
            yield from self._pasted({Constant(self.effect.label, in_a_row=True)}, key)
        yield from self._unused_lists()
        steps = list(Value([used, *uses.computed]).steps())
        self._learn_habits(steps)
        for step in steps:
            for node in step.nodes:
                yield from self._chosen_between(step, node)
                yield from self._looked_up(step, node)
                yield from self._salted_unlike(step, node)
                for test, sides in tests(node):
                    yield from self._compared([Part(step, side) for side in sides], test, is_a_match(node))
                    yield from self._named_after(step, node, sides)
                yield from self._compared([Part(step, each) for each in columns_passed_together(node)], "call")
                # A user's function may compare its arguments.
                if isinstance(node, exp.Anonymous) and call_name(node) in self.effect.calls:
                    yield from self._compared([Part(step, side) for side in (node, *node.expressions)], "search")
                    yield from self._compared_in_bodies(step, node)
                    yield from self._passed_to(step, node)
            yield from self._pivoted(step)
        for shared in set(uses.named) & set(uses.filters):  # JOIN … USING
            yield from self._compared([Part(side) for side in shared.inputs], "equality", is_match=True)

    def _pasted(self, constants: Set[Constant], column: str) -> Iterator[Exposure]:
        """A batch may spell out whole rows of the table that it corrects, and use only some of their columns."""
        rows = [each for each in constants if each.whole and each.in_a_row]
        for parts, _ in self.effect.writes if rows and not self.effect.is_blurred else ():
            origins = columns_in(mark for mark in self.effect.table_named(parts).marks.on(column) if mark.carried)
            yield from (Exposure(each.statement, str(origin), "written") for each in rows for origin in origins)

    def _unused_lists(self) -> Iterator[Exposure]:
        """A list stays behind when the condition that used it is commented out."""
        marks = (mark for table in self.effect.read.values() for mark in table.marks.on(STAR) if mark.carried)
        if (origins := columns_in(marks)) and (ctes := list(self.effect.tree.find_all(exp.CTE))):
            read = {table.name.upper() for table in self.effect.tree.find_all(exp.Table)}
            lists = (each for each in ctes if each.alias.upper() not in read and not each.find(exp.Table))
            if any(can_be_data(text, as_a_piece=True) for each in lists for text in literals_in(each)):
                yield from (Exposure(self.effect.label, str(origin), "compared") for origin in origins)

    def _learn_habits(self, steps: list[Value]) -> None:
        for step, node in ((each, node) for each in steps for node in each.nodes):
            if is_hash(node):
                self.effect.carried(Part(step, node))  # It notes the salts.
            for key in keys_made_by(node):
                self.effect.habits.keys.update(columns_in(self.effect.carried(Part(step, key))[0]))

    def _chosen_between(self, step: Value, node: exp.Expr) -> Iterator[Exposure]:
        """`IFF(id = 7, 'a@b.example', email)` shows a value, even if only its hash or length is kept."""
        choices = [] if self.effect.is_blurred else alternatives(node) or []
        carried = [self.effect.carried(Part(step, each)) for each in choices] if len(choices) > 1 else []
        origins = columns_in(mark for marks, _ in carried for mark in marks)
        found = (each for marks, constants in carried if not columns_in(marks) for each in constants if each.whole)
        yield from (Exposure(each.statement, str(origin), "written") for each in found for origin in origins)

    def _looked_up(self, step: Value, node: exp.Expr) -> Iterator[Exposure]:
        """A constant key is the name of a field, unless hidden values were made keys, as by `OBJECT_AGG(email, id)`."""
        if (keys := self.effect.habits.keys) and (opened := opened_by_a_key(node)):
            origins = keys & columns_in(self.effect.carried(Part(step, opened))[0])
            yield from (Exposure(self.effect.label, str(origin), "compared") for origin in origins)

    def _salted_unlike(self, step: Value, node: exp.Expr) -> Iterator[Exposure]:
        """In `MD5(email || phone) = MD5('a@b.example' || phone)`, a text that one side lacks is no salt."""
        for test, sides in tests(node):
            hashes = [each for each in sides if is_hash(each) and reads_a_column(each)]
            if test == "equality" and len({frozenset(long_texts(each)) for each in hashes}) > 1:
                origins = columns_in(mark for each in hashes for mark in self.effect.behind(Part(step, each)))
                yield from (Exposure(self.effect.label, str(origin), "compared") for origin in origins)

    def _compared(self, sides: list[Part], test: Test, is_match: bool = False) -> Iterator[Exposure]:
        carried = [self.effect.carried(side, as_a_piece=test == "search") for side in sides]
        for place, (marks, _) in enumerate(carried):
            side, masks = sides[place], {origin for origin in columns_in(marks) if origin.cause in MASKS}
            for other, (other_marks, found) in zip(sides, carried, strict=True):
                if other is side:
                    continue
                for constant in (each for each in found if self._counts(each, other, other_marks, test)):
                    origins = columns_in(self.effect.behind(side) if constant.hashed else marks)
                    value = self._removed(side, other) if origins and is_match else ""
                    is_a_bound = test == "range" and not constant.is_text
                    how: Literal["bounded", "compared"] = "bounded" if is_a_bound else "compared"
                    yield from (Exposure(constant.statement, str(origin), how, value) for origin in origins)
                if masks and is_match:
                    yield from self._losses(masks, other, other_marks)

    def _counts(self, constant: Constant, side: Part, marks: set[Mark], test: Test) -> bool:
        """A fallback or a piece counts too, unless it only stands beside hidden values."""
        if test == "call" and (not constant.is_text or (side.node and is_a_setting(side.node))):
            return False
        if constant.hashed and not constant.whole:
            return not columns_in(self.effect.behind(side))
        return constant.whole or test == "search" or not columns_in(marks)

    def _compared_in_bodies(self, step: Value, call: exp.Anonymous) -> Iterator[Exposure]:
        arguments = [Part(step, each) for each in call.expressions]
        clear = columns_in(mark for each in arguments for mark in self.effect.carried(each)[0])
        passed = clear or columns_in(mark for each in arguments for mark in self.effect.behind(each))
        called = (name for name in self.effect.functions if passed and name.name.upper() == call_name(call))
        for tester in (tester for name in called for tester in self.effect.argument_testers(name, bool(clear))):
            yield from (Exposure(tester, str(origin), "compared") for origin in passed)

    def _passed_to(self, step: Value, call: exp.Anonymous) -> Iterator[Exposure]:
        """A body that reads a hidden column may look its arguments up there."""
        origins = columns_in(self.effect.calls[call_name(call)].all)
        for argument in call.expressions if origins else ():
            found = self.effect.carried(Part(step, argument), as_a_piece=True)[1]
            yield from (Exposure(each.statement, str(origin), "compared") for each in found for origin in origins)

    def _removed(self, side: Part, other: Part) -> str:
        """The one constant in `other`, if all that `side` shows is hashed or erased."""
        found = literals_in(other.node) if other.node and not reads_a_column(other.node) else []
        behind = self.effect.columns_behind(side)
        columns = [{origin.cause for origin in columns_in(marks)} for marks in behind]
        if (
            len(found) != 1
            or isinstance(found[0], exp.HexString)
            or not columns
            or any(mark.mixed for marks in behind for mark in marks)
            or not all(causes and causes <= BLANKING for causes in columns)
        ):
            return ""
        self._removable.add(id(found[0]))
        return found[0].name

    def _losses(self, masks: set[Origin], other: Part, other_marks: set[Mark]) -> Iterator[Exposure]:
        """Masked values match only values that were masked in the same way. Erased ones match nothing."""
        if self.effect.columns_behind(other):
            alike = {origin.cause for origin in columns_in(other_marks | self._written_to(other))} - {"erase"}
            yield from (Exposure(self.effect.label, str(each), "joined") for each in masks if each.cause not in alike)
            if (hashed := [each for each in masks if each.cause in alike & HASHES]) and self.effect.is_computed(other):
                yield from (Exposure(self.effect.label, str(each), "recomputed") for each in hashed)
        elif not other.node or any(each.name for each in literals_in(other.node)):
            yield from (Exposure(self.effect.label, str(each), "tested") for each in masks if each.cause in BLANKING)

    def _written_to(self, side: Part) -> set[Mark]:
        """What the statement itself puts into those columns. The first MERGE finds them still empty."""
        read = set(self.effect.sources(side))
        fields = (item for parts, write in self.effect.writes for item in write.fields if (parts, item.name) in read)
        return {mark for item in fields for mark in self.effect.carried(Part(item.value))[0]}

    def _named_after(self, step: Value, test: exp.Expr, sides: list[exp.Expr]) -> Iterator[Exposure]:
        """`SUM(IFF(email = 'ann', 1, 0)) AS ann` is a pivot too."""
        alias = item.alias.upper() if isinstance(item := test.find_ancestor(exp.Alias, exp.Select), exp.Alias) else None
        if any(side.is_string and side.name.upper() == alias and can_be_data(side) for side in sides):
            origins = columns_in(mark for side in sides for mark in self.effect.carried(Part(step, side))[0])
            yield from (Exposure(self.effect.label, str(each), "pivoted") for each in origins)

    def _pivoted(self, step: Value) -> Iterator[Exposure]:
        """A PIVOT names its columns after the values of its key."""
        choice = step.nodes[0].parent if step.nodes and step.nodes[0].arg_key == "this" else None
        if isinstance(choice, exp.In) and isinstance(choice.parent, exp.Pivot):
            origins = {mark.origin for mark in self.effect.carried(Part(step))[0]}
            if choice.find(exp.PivotAny, exp.Query):  # It finds the names in the rows, the hidden ones too.
                for marks in (table.marks for table in self.effect.read.values()):
                    origins |= {mark.origin for mark in (marks.all if choice.find(exp.Query) else marks.rows)}
            yield from (Exposure(self.effect.label, str(each), "pivoted") for each in origins)
