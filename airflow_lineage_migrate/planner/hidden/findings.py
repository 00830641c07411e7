"""Keep the places where published SQL would show something hidden."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

from sqlglot import exp

from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.constants import can_be_data
from airflow_lineage_migrate.planner.hidden.effect import LOSING_ROWS, Effect, Exposure, columns_in
from airflow_lineage_migrate.planner.hidden.equated import exposures_in
from airflow_lineage_migrate.planner.hidden.marks import Constant, Mark, Marks
from airflow_lineage_migrate.planner.hidden.origins import Origins
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.carried import Part, reads_a_column
from airflow_lineage_migrate.sql.lineage.values import Value


class Findings(set[Exposure]):
    def __init__(self, origins: Origins, assumed: Mapping[Relation, Marks]) -> None:
        super().__init__()
        self.origins, self._assumed = origins, assumed

    def note_all(self, effect: Effect) -> None:
        found = exposures_in(effect)
        if effect.is_blurred:  # Nothing tells which constant meets which column.
            found = {each._replace(constant="") for each in found if each.how not in LOSING_ROWS}
        self.update(found)

    def note_assuming(self, effect: Effect, more: Mapping[Parts, Marks]) -> None:
        """What the SQL compares with columns that are not hidden when it runs, but whose values will be."""
        if any(more.values()):
            self.update(each for each in exposures_in(effect.assuming(more)) if each.how == "compared")

    def note_fetched(self, label: str | Name, marks: Marks) -> None:
        fetched = (mark.origin for mark in marks.rows if mark.origin.cause == "call" and not mark.through)
        self.update(Exposure(label, f"data in {origin.table_label}", "fetched") for origin in fetched)

    def note_rows(self, relation: Relation, constants: Set[Constant], moment: Ran | None, every: bool = False) -> None:
        """Where a table hides rows, a row that SQL spells out may be one of them."""
        found = [each for each in _without_salts(constants) if every or each.in_a_row]
        if found and (self.origins.own(relation, moment).rows or self.origins.by_name(relation, None, moment).rows):
            self.update(Exposure(each.statement, f"the rows of {relation.names[-1]}", "written") for each in found)

    def note_picked(self, effect: Effect, held: Marks) -> None:
        """`DELETE … WHERE email = 'a@b.example'` may name a row that the table hides."""
        where = effect.tree.args.get("where") if isinstance(effect.tree, exp.Update | exp.Delete) else None
        tests = where.find_all(exp.EQ, exp.In) if where else ()
        sides = (side for test in tests for side in test.iter_expressions() if not reads_a_column(side))
        if any(can_be_data(side, as_a_piece=True) for side in sides):
            self.note_part(effect.label, held)

    def note_part(self, label: str | Name, held: Marks) -> None:
        """The SQL has a constant for some rows of a table that holds hidden rows."""
        tables = {mark.origin.table for mark in held.rows if not mark.origin.column}
        self.update(Exposure(label, f"a part of {table}", "picked") for table in tables)

    def note_written(self, relation: Relation, held: Marks, moment: Ran | None) -> None:
        own = self.origins.own(relation, moment) if held.constants else Marks()
        for column, found in held.constants.items():
            self.note_mixed(held.on(column) | self._assumed.get(relation, Marks()).on(column), found)
            for origin in columns_in(own.on(column)):
                self.update(Exposure(each.statement, str(origin), "written") for each in _without_salts(found))

    def note_mixed(self, marks: Set[Mark], constants: Set[Constant]) -> None:
        """A constant that shares a column with hidden values is taken for one of them."""
        for mark in (mark for mark in marks if mark.origin.column):
            met = (each for each in constants if each.whole and (mark.carried or each.hashed))
            self.update(Exposure(each.statement, str(mark.origin), "written") for each in met)


def feeding(effect: Effect, values: Iterable[tuple[str, Value]], guarded: Marks) -> dict[Parts, Marks]:
    """The columns whose values the SQL puts under a policy, each with that policy's mark."""
    found: dict[Parts, Marks] = defaultdict(Marks)
    for column, value in values:
        if marks := {mark for mark in guarded.on(column) if mark.origin.column}:
            for parts, source in effect.sources(Part(value)):
                found[parts].mark(source, marks)
    return found


def _without_salts(constants: Iterable[Constant]) -> list[Constant]:
    return [each for each in constants if each.whole or not each.hashed]
