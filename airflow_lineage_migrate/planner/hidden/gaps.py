"""Tell whether anything shows what an object was when SQL read it. If nothing does, it may have held anything."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.discover.catalog import VIEW_KINDS
from airflow_lineage_migrate.planner.hidden.facts import Facts
from airflow_lineage_migrate.planner.hidden.reads import REFRESHES
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import WELL_INSIDE_THE_HISTORY, Ran
from airflow_lineage_migrate.planner.history.timeline import Timeline
from airflow_lineage_migrate.planner.history.versions import ROUNDING

_NO_TABLE = re.compile(r"\w+\s+(?:VIEW|DYNAMIC|MATERIALIZED|EXTERNAL)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Gaps:
    timeline: Timeline
    facts: Mapping[Name, Facts]
    newest: datetime  # the end of the history

    def can_judge(self, moment: Ran) -> bool:
        return not self.timeline.from_files and moment.record.started > self.newest - WELL_INSIDE_THE_HISTORY

    def lacks_relation(self, relation: Relation, moment: Ran) -> bool:
        """For one of which no definition is known."""
        name = relation.names[-1]
        if relation.creation or is_snowflakes(name):
            return False
        timeline = self.timeline
        if originals := [
            each for old in timeline.containers.cloned_from(relation.names[0]) for each in timeline.ever_named(old)
        ]:
            # A cloned view reads the clone's tables, and not what its original did.
            return not (self._was_a_table(relation) or all(map(self._holds_its_rows, originals)))
        if name.database not in self._mapped and not relation.dropped:
            return False  # Such as a table from a share.
        return not self._was_a_table(relation)

    def lacks_function(self, name: Name, changed: datetime | None, moment: Ran) -> bool:
        """For one that the history does not define. `changed` is when it was last made, dropped or renamed."""
        if changed and changed > moment.record.ended + ROUNDING:
            return True
        if is_snowflakes(name) or name.database not in self._mapped:
            return False
        entry, facts = self.timeline.catalog.functions.get(name), self.facts.get(name)
        return not entry or bool(entry.kind == "function" and facts and not facts.definitions)

    def _holds_its_rows(self, relation: Relation) -> bool:
        ran = relation.creation
        return not (relation.is_view or REFRESHES.match(ran.text)) if ran else self._was_a_table(relation)

    def _was_a_table(self, relation: Relation) -> bool:
        """One that is older than the history counts as loaded from outside, while a table still has its name."""
        timeline, name = self.timeline, relation.names[-1]
        entry = timeline.catalog.relations.get(name)
        if not entry or entry.kind in (*VIEW_KINDS, "stream") or any(_NO_TABLE.match(r.text) for r in relation.moves):
            return False
        return relation in (timeline.current(name), *timeline.ever_named(relation.names[0])[:1])

    @cached_property
    def _mapped(self) -> set[str]:
        return {name.database for name in self.timeline.catalog.relations}


def is_snowflakes(name: Name) -> bool:
    return name.database == "SNOWFLAKE" or name.schema == "INFORMATION_SCHEMA"
