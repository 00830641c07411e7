"""`where` and `mask` name tables and columns. What they hid stays hidden when a job renames or drops it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from airflow_lineage_migrate.config import Config, ObjectSettings
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.hidden.definitions import Definitions
from airflow_lineage_migrate.planner.hidden.former_keys import FormerKeys
from airflow_lineage_migrate.planner.hidden.marks import Mark, Marks, Origin
from airflow_lineage_migrate.planner.history.past_columns import column_changes
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import STAR


@dataclass(frozen=True)
class FormerRules:
    config: Config
    definitions: Definitions
    keys: FormerKeys
    _settings: dict[Name, ObjectSettings] = field(default_factory=dict)

    def marks(self, table: Relation, columns: Sequence[str] | None, moment: Ran | None, covered: Marks) -> Marks:
        """What the rules for any of its names would hide, beyond `covered`. `columns` are those of the moment."""
        marks = Marks()
        exists = self.definitions.today(table)
        if self.keys.lost(table) and not self.keys.is_replayed(table):
            chosen = Mark(Origin("where", table.names[-1]), carried=False)
            marks.add(Marks({STAR: {chosen}}, {chosen}, statements={*filter(None, [table.creation]), *table.key_ddl}))
        for name in self.definitions.names(table):
            settings = self._settings_for(name)
            is_filtered = (settings.where or "TRUE").upper() != "TRUE"
            if is_filtered and not (exists and self.config.replaces_filter(table.names[-1], name)):
                chosen = Mark(Origin("where", name), carried=False)
                marks.add(Marks({STAR: {chosen}}, {chosen}))
            if not settings.mask:
                continue
            masked, earlier = {column.upper(): column for column in settings.mask}, _earlier_names(table, moment)
            for column in columns or [*settings.mask, *earlier]:
                if not any(mark.origin.column for mark in covered.on(column)):
                    meant = masked.keys() & {each.upper() for each in (column, *earlier.get(column, ()))}
                    marks.mark(column, (Mark(Origin("sql mask", name, masked[each])) for each in meant))
        marks.statements.update(column_changes(table) if marks else ())
        return marks

    def _settings_for(self, name: Name) -> ObjectSettings:
        if name not in self._settings:
            self._settings[name] = self.config.settings_for(name)
        return self._settings[name]


def _earlier_names(table: Relation, moment: Ran | None) -> dict[str, set[str]]:
    """By the name that each renamed column had at the moment."""
    earlier: dict[str, set[str]] = {}
    for ran in column_changes(table):
        for old, new in () if moment and ran.position >= moment.position else ran.head.changes:
            names = {old, *earlier.pop(old, ())} if old else set()
            if new and names:
                earlier[new.name] = names
    return earlier
