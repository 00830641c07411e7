"""The marks that a table has because of its names: `exclude`, `where`, `mask`, and policies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.dropped_policies import DroppedPolicies
from airflow_lineage_migrate.planner.hidden.former_rules import FormerRules
from airflow_lineage_migrate.planner.hidden.marks import MASKS, Marks
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.history.past_columns import changes_around, column_changes, layout_then
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import STAR


@dataclass(frozen=True)
class Origins:
    reader: Reader
    is_excluded: Callable[[Name], bool]
    former: FormerRules | None = None
    _from_models: dict[Relation, Marks] = field(default_factory=dict)

    @cached_property
    def dropped(self) -> DroppedPolicies:
        return DroppedPolicies(self.reader)

    def excluded(self, name: Name) -> Marks:
        return Marks.of_table("excluded", name) if self.is_excluded(name) else Marks()

    def own(self, relation: Relation, moment: Ran | None) -> Marks:
        """What its own policies hide, under the names that those columns had at the moment."""
        facts, marks = self.reader.today(relation), self.dropped.marks(relation, moment)
        if not facts:
            return marks.add(self._inherited(relation))
        if moment and self.reader.was_altered(relation) and (model := self.reader.model(relation)):
            # A dropped column took its policy along. `inherited` has it under each of its names.
            inherited = self._from_model(relation, model).columns
            for old in (old for old, new in changes_around(relation, moment)[1] if old and not new):
                for column in (name for name, found in inherited.items() if found == inherited.get(old)):
                    marks.mark(column, inherited[column])
        if not facts.own_marks:
            return marks
        marks.rows |= facts.own_marks.rows
        today = [column.name for column in facts.columns]
        layout = (
            layout_then(relation, moment, today, is_live=True) if moment and self.reader.was_altered(relation) else {}
        )
        then = {now: old for old, now in layout.items()}
        for column, found in facts.own_marks.columns.items():
            if column == STAR or column in then or not layout:
                marks.mark(then.get(column, column), found)
            # A column's type is changed by filling a new column and dropping the old one, whose policy goes with it.
            for old in (old for old, now in layout.items() if not now and (column not in then or column == old)):
                marks.mark(
                    old, (mark for mark in found if mark.origin.cause in ("policy", "omitted", *MASKS) and mark.carried)
                )
        return marks

    def _inherited(self, gone: Relation) -> Marks:
        """LIKE and CLONE bring the model's policies. Where a table of today's has the name, its policies decide."""
        for table, model in self.reader.models(gone, until=self._from_models):
            has_an_heir = not table.temporary and any(name in self.reader.facts for name in table.names)
            self._from_models[table] = Marks() if has_an_heir else self._from_model(table, model)
        return self._from_models.get(gone, Marks())

    def _from_model(self, table: Relation, model: Relation) -> Marks:
        marks = self.own(model, table.creation).add(self.by_name(model, self._listed(model), table.creation))
        marks = marks.mapped(lambda mark: mark if mark.origin.cause in ("policy", "omitted") else None)
        for old, new in (change for ran in column_changes(table) for change in ran.head.changes):
            if old in marks.columns and new:
                marks.mark(new.name, marks.columns[old])
        return marks

    def _listed(self, table: Relation) -> list[str]:
        return [column.name for column in self.reader.declared(table, None)]

    def _is_a_load(self, ran: Ran) -> bool:
        """Whether it wrote rows that no table gave."""
        adds_rows = ran.writes_rows and ran.head.verb not in ("update", "delete", "truncate")
        return adds_rows and not self.reader.of_statement(ran).tables

    def by_name(self, relation: Relation, columns: Sequence[str] | None, moment: Ran | None) -> Marks:
        """An earlier table of a name is taken to hold what today's hides, also in columns that today's lacks."""
        marks, today = Marks(), self.reader.today(relation)
        # A job's work tables may lie in any schema, but rows that were loaded there belong to it.
        is_work = relation.temporary and not any(map(self._is_a_load, relation.events))
        for name in relation.names if relation.temporary and not is_work else ():
            if self.is_excluded(name._replace(name="")):
                marks.add(self.excluded(name))
        for name in () if relation.temporary or relation.is_variable else self.reader.names(relation):
            marks.add(self.excluded(name))
            facts = self.reader.facts.get(name)
            if facts and facts is not today and facts.own_marks:
                marks.rows |= facts.own_marks.rows
                known = {column.name for column in facts.columns}
                for column in columns or [STAR]:
                    marks.mark(column, facts.own_marks.on(column if column in known else STAR))
        if self.former and not (is_work or relation.is_variable or self.reader.is_defined(relation)):
            covered = self.own(relation, moment).add(marks)
            marks.add(self.former.marks(relation, columns, moment, covered))
        if marks and not relation.creation:  # Only these show its earlier names.
            places = {place for name in self.reader.names(relation) for place in (name[:1], name[:2])}
            marks.statements.update(*(self.reader.timeline.containers.arrivals.get(place, ()) for place in places))
        return marks
