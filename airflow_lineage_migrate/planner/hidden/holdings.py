"""What a table, view or function holds at a moment, given what the statements so far have written."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.ancestry import Ancestry
from airflow_lineage_migrate.planner.hidden.arguments import argument_testers
from airflow_lineage_migrate.planner.hidden.blind_writes import is_move, may_move_one_of, sets_a_policy
from airflow_lineage_migrate.planner.hidden.commits import overlaps
from airflow_lineage_migrate.planner.hidden.constants import is_data
from airflow_lineage_migrate.planner.hidden.effect import Effect, Habits, Table, by_position
from airflow_lineage_migrate.planner.hidden.fetched import Fetched
from airflow_lineage_migrate.planner.hidden.findings import Findings, feeding
from airflow_lineage_migrate.planner.hidden.layouts import Layouts
from airflow_lineage_migrate.planner.hidden.marks import (
    REDUCING,
    RELEASED_BY_A_COPY,
    UNNAMED,
    UNTRACED,
    Constant,
    Mark,
    Marks,
    Origin,
    unresolved,
)
from airflow_lineage_migrate.planner.hidden.origins import Origins
from airflow_lineage_migrate.planner.hidden.reads import Reads, Seen, Sql
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.lineage.values import STAR
from airflow_lineage_migrate.sql.tokens import words_in

_MAY_HOLD_DATA = re.compile(r"'|\$\$|(?<![\w$])\d")


@dataclass
class Holdings:
    """A moment is the statement that reads. Without one, it is today."""

    ancestry: Ancestry
    origins: Origins
    published: Set[str | Name]  # the statements and definitions whose constants are followed
    released: Set[Name]  # the tables that the user chose to copy, whatever excluded table they read
    outside: Callable[[Relation], Table | None] = lambda _: None  # for SQL from files: the history knows its inputs
    scripted: Set[Name] = frozenset()  # the tables whose SQL the user has given in full
    assumed: dict[Relation, Marks] = field(default_factory=lambda: defaultdict(Marks))  # held at all times
    let_out: dict[Name, set[Origin]] = field(default_factory=lambda: defaultdict(set))  # by released table
    looked_back: bool = False  # a run read `_ever`, which the same run may have added to since

    def __post_init__(self) -> None:
        self.reader, self.habits = self.ancestry.reader, Habits()
        self.exposures = Findings(self.origins, self.assumed)
        self._testers: dict[tuple[Name, bool, Ran | None], set[str | Name]] = {}
        self.layouts = Layouts(self.reader)
        self._ever: dict[Relation, Marks] = defaultdict(Marks)
        self._held: dict[Relation, Marks] = defaultdict(Marks)
        self._emptied: dict[Relation, list[tuple[Ran, Marks]]] = defaultdict(list)
        self._cache: dict[tuple[Relation | Name, Ran | None, bool], Table] = {}
        self._seen: dict[Seen, Marks] = {}
        self._fetched = Fetched(self.reader, lambda sql, ran: self._query(sql, UNNAMED, UNNAMED, ran, True))

    def table(self, relation: Relation, moment: Ran | None = None, past: bool = False) -> Table:
        """With all that has reached it, and what it hides itself."""
        if (key := (relation, moment, past)) not in self._cache:
            self._cache[key] = Table(Marks(), None)  # A view that reads itself adds nothing.
            self._cache[key] = self.outside(relation) or self._table(relation, moment, past)
        return self._cache[key]

    def function(self, name: Name, moment: Ran | None = None, past: bool = False) -> Marks:
        """A function's result depends on all that its body uses."""
        if (key := (name, moment, past)) not in self._cache:
            self._cache[key] = Table(Marks(), None)
            marks = self.origins.excluded(name).add(self._put_in(name, name))
            for sql in self.reader.functions.bodies(name, moment, past):
                marks.add(self._query(sql, name, name, moment, past))
            if marks and self.reader.functions.has_constant_defaults(name):
                self.exposures.note_mixed(marks.all, {Constant(name)})
            if name in self.published and self.reader.functions.has_data_in_code(name):  # It may return that.
                marks.constants.setdefault(STAR, set()).add(Constant(name))
            self._cache[key] = Table(marks, None)
        return self._cache[key].marks

    def received(
        self, relation: Relation, moment: Ran | None = None, past: bool = False, asking: Set[Relation] = frozenset()
    ) -> Marks:
        """What reached it from elsewhere. Its own policies are left out. It is a stand-in for those `asking`."""
        reader, creation = self.reader, relation.creation
        columns = self.layouts.of(relation, moment)
        marks = self.origins.by_name(relation, columns, moment).add(self.assumed.get(relation, Marks()))
        label = relation.names[-1] if reader.today(relation) or not creation else creation.record.where
        for sql in reader.bodies(relation, moment):
            names = self.layouts.of_result(relation, sql, moment)
            is_guarded = bool(own := self.origins.own(relation, moment))
            result = self._query(sql, relation.names[-1], label, moment, past, names, own)
            if is_guarded:
                self.exposures.note_written(relation, result, moment)
                self.exposures.note_rows(relation, result.constants_in(STAR), moment)
            marks.add(replace(result, constants={}) if is_guarded else result)
        marks.add(self._todays_constants(relation, moment, past))
        marks.add(self._put_in(relation, label if reader.is_defined(relation) else None))
        marks.add(self._defaulted(relation, moment))
        marks.add(self._stored(relation, moment, past)).add(self._default_constants(relation, moment))
        for other in set(self.ancestry.stand_ins(relation, moment)) - asking:
            marks.add(self.received(other, None, True, asking if moment else {*asking, relation}).everywhere())
        for other in self.ancestry.originals(relation):
            marks.add(self.table(other, None, True).marks.everywhere())
        for ran in self.ancestry.blind_writes.into(relation, moment):
            if brought := self._admitted(self._blind(ran, relation), relation):
                marks.add(brought).statements.add(ran)
        marks.add(self._admitted(self._rearranged(relation, marks, moment), relation))
        if restored := set(reader.restored_by(relation)):
            backup = replace(Marks.of_table("unknown input", relation.names[-1]), statements=restored)
            marks.add(self._admitted(backup, relation))
        loads = reader.of_pipes(relation, moment)
        if piped := unresolved([self._untraced(loads, relation.names[-1]), *self._inputs(loads, moment, True)]):
            marks.add(self._admitted(piped, relation))
        marks.add(self._defaulted_from_columns(relation, marks, moment))
        marks.statements.update(filter(None, (creation, *relation.moves)) if marks else ())
        return marks.fitted(columns)

    def _todays_constants(self, view: Relation, moment: Ran | None, past: bool) -> Marks:
        """A replay reads today's definition of a view, whose list of constants may have grown since."""
        name, marks = view.names[-1], Marks()
        today = self.reader.timeline.current(name) if moment and view.is_view and name in self.published else view
        for sql in self.reader.bodies(today, None) if today is not view else ():
            names = self.layouts.of_result(today, sql, None)
            marks.add(Marks(constants=self._query(sql, name, name, moment, past, names).constants))
        return marks

    def _put_in(self, node: Relation | Name, label: str | Name | None) -> Marks:
        """What a procedure's variables brought to its definition."""
        marks = Marks()
        for ran, reads in self.reader.put_into(node).items():
            marks.add(fetched := self._untraced(reads, UNNAMED))
            self.exposures.note_fetched(label or ran.record.where, fetched)
        return marks

    def _defaulted(self, table: Relation, moment: Ran | None) -> Marks:
        marks = Marks()
        for column, sql in self.reader.defaults(table, moment):
            marks.mark(column, unresolved(self._inputs(self.reader.of(sql, moment), moment, True)).on(STAR))
        return marks

    def _defaulted_from_columns(self, table: Relation, received: Marks, moment: Ran | None) -> Marks:
        """As in `domain VARCHAR DEFAULT SPLIT_PART(email, '@', 2)`. The other column may have changed since."""
        marks, declared = Marks(), self.reader.declared(table, moment)
        for column in (each for each in declared if each.default):
            for other in words_in(column.default or "") & {each.name for each in declared} - {column.name}:
                self.looked_back = True
                held = (received, marks, self._ever.get(table, Marks()), self.origins.own(table, moment))
                marks.mark(column.name, set().union(*(each.on(other) for each in held)))
        return marks

    def _default_constants(self, table: Relation, moment: Ran | None) -> Marks:
        """A work table's default gives rows a constant, as a statement would."""
        if self.reader.today(table) or not (table.creation and table.creation.record.where in self.published):
            return Marks()
        columns = (each.name for each in self.reader.declared(table, moment) if is_data(each.default))
        return Marks(constants={column: {Constant(table.creation.record.where, in_a_row=True)} for column in columns})

    def _blind(self, ran: Ran, relation: Relation) -> Marks:
        """What a statement brought to the table, if that was its target."""
        reads, name = self.reader.named_in(ran), relation.names[-1]
        held = unresolved([*map(self._ever_held, self.reader.as_seen(reads, ran)), self._untraced(reads, name)])
        if not is_move(ran) and (self.ancestry.blind_writes.is_known_target(ran, relation) or not held):
            return held
        return replace(Marks.of_table("unknown input", name), statements=held.statements)

    def _rearranged(self, table: Relation, received: Marks, moment: Ran | None) -> Marks:
        """A statement whose target is computed also reads that target, without naming it."""
        found: set[Ran] = set()
        for ran in self.ancestry.blind_writes.within(table, moment):
            held = (
                received,
                self._ever.get(table, Marks()),
                *(self.origins.own(table, each) for each in (ran, moment)),
            )
            columns = {name for marks in held for name, each in marks.columns.items() if each and name != STAR}
            # A table or column that is gone has taken its policy along.
            is_unknown = not self.reader.is_intact(table) if sets_a_policy(ran) else may_move_one_of(columns, ran)
            found.update([ran] if is_unknown else ())
        return replace(Marks.of_table("unknown input", table.names[-1]), statements=found) if found else Marks()

    def _table(self, relation: Relation, moment: Ran | None, past: bool) -> Table:
        name, declared = relation.names[-1], self.reader.declared(relation, moment)
        marks = self.received(relation, moment, past)
        entry = None if relation.temporary else self.reader.timeline.catalog.relations.get(name)
        if entry and entry.kind == "table":
            kept = self._secret_constants(relation, marks)
            marks = replace(marks.mapped(lambda mark: _through(mark, relation)), constants=kept)
        marks.add(self.origins.own(relation, moment))
        for column in declared:
            if column.expression:
                words = {STAR} if column.expression == STAR else words_in(column.expression)
                marks.mark(column.name, (mark for word in words for mark in marks.on(word)))
        virtual = frozenset(column.name for column in declared if column.expression not in (None, "", STAR))
        return Table(marks, self.layouts.of(relation, moment), virtual)

    def _secret_constants(self, relation: Relation, marks: Marks) -> dict[str, set[Constant]]:
        """Those in a column that is shared anyway are no secret, and a loader's are many."""
        if not (marks.constants and self.reader.today(relation)):
            return marks.constants
        today = {STAR, *(self.layouts.of(relation, None) or marks.constants)}
        return {column: found for column, found in marks.constants.items() if column not in today}

    def _stored(self, relation: Relation, moment: Ran | None, past: bool) -> Marks:
        held = self._held.get(relation, Marks())
        marks = Marks().add(replace(held, constants=self._secret_constants(relation, held)))
        if past:
            self.looked_back = True
            return marks.add(self._ever.get(relation, Marks()))
        for ran, before in reversed(self._emptied.get(relation, ())):
            if not (moment and overlaps(ran, moment)):
                break
            marks.add(before)
        return marks

    def _query(
        self,
        sql: Sql,
        name: Name,
        label: str | Name,
        moment: Ran | None,
        past: bool,
        names: Sequence[str] | None = None,
        own: Marks | None = None,
    ) -> Marks:
        """What reaches the result of a view's or function's body. `own` is what its own policies hide."""
        reads = self.reader.of(sql, moment)
        untraced = self._untraced(reads, name)
        has_constants = bool(own) or label in self.published
        inputs = [*self._inputs(reads, moment, past), untraced]
        marks = Marks(statements={ran for each in inputs for ran in each.statements})
        if not (any(each or each.constants for each in inputs) or (has_constants and _MAY_HOLD_DATA.search(sql.text))):
            return marks
        with suppress(SqlError):
            effect = self._effect(sql, label, reads, moment, past)
            self.exposures.note_all(effect)
            if own:
                self.exposures.note_assuming(effect, feeding(effect, by_position(effect.result, names), own))
            marks.rows = effect.decisions()
            for column, value in by_position(effect.result, names):
                reached, constants = effect.marks(value), effect.constants(value)
                marks.mark(column, reached)
                if has_constants:
                    marks.constants.setdefault(column, set()).update(constants)
                self.exposures.note_mixed(reached, constants)
            return marks.add(untraced)
        return self._blurred(sql, label, reads, moment, inputs, has_constants)

    def _blurred(
        self, sql: Sql, label: str | Name, reads: Reads, moment: Ran | None, inputs: Sequence[Marks], is_published: bool
    ) -> Marks:
        """In SQL that cannot be resolved to columns, a constant that meets any column meets them all."""
        marks, testers = unresolved(inputs), partial(self._argument_testers, moment)
        constants = marks.constants[STAR] = {each for one in inputs for each in one.constants_in(STAR)}
        with suppress(SqlError):
            if is_published or marks or constants:
                table, functions = Table(marks, None), dict.fromkeys(reads.functions, marks)
                effect = Effect(sql, label, lambda _: table, functions, testers, self.habits, is_blurred=True)
                self.exposures.note_all(effect)
                fields = (*effect.result, *(item for _, write in effect.writes for item in write.fields))
                constants = constants.union(*(effect.constants(item.value) for item in fields))
        self.exposures.note_mixed(marks.on(STAR), constants)
        return replace(marks, constants={STAR: constants} if constants else {})

    def _inputs(self, reads: Reads, moment: Ran | None, past: bool) -> list[Marks]:
        past = past or reads.past
        tables = [self.table(relation, moment, past).marks for relation in reads.tables.values()]
        return tables + [self.function(name, moment, past) for name in reads.functions]

    def _effect(self, sql: Sql, label: str | Name, reads: Reads, moment: Ran | None, past: bool) -> Effect:
        if reads.query_result or not reads.understood:
            raise SqlError("Only its names are known.")
        past = past or reads.past

        def table_named(parts: Parts) -> Table:
            return self.table(reads.tables.get(parts) or self.reader.relation(parts, sql.schema, moment), moment, past)

        functions = {name: self.function(name, moment, past) for name in reads.functions}
        return Effect(sql, label, table_named, functions, partial(self._argument_testers, moment), self.habits)

    def _argument_testers(self, moment: Ran | None, name: Name, is_clear: bool) -> set[str | Name]:
        def effect_of(body: Sql) -> Effect:
            return self._effect(body, name, self.reader.of(body, moment), moment, False)

        if (key := (name, is_clear, moment)) not in self._testers:
            self._testers[key] = set()  # A function that calls itself adds nothing.
            of_callee = partial(self._argument_testers, moment)
            self._testers[key] = argument_testers(name, is_clear, self.reader, effect_of, of_callee)
        return self._testers[key]

    def _untraced(self, reads: Reads, taker: Name) -> Marks:
        """What SQL took in by a way that cannot be followed."""
        marks = Marks.of_table("query result", taker) if reads.query_result else Marks()
        if reads.incomplete and taker not in self.scripted:
            marks.add(Marks.of_table("unknown input", taker))
        for name in reads.unknown:
            marks.add(Marks.of_table("unknown object", name))
        for (node, moment), unload in reads.unloaded.items():
            if held := self._ever_held((node, moment)):
                name = node.names[-1] if isinstance(node, Relation) else node
                marks.add(Marks.of_table("stage", name)).statements.update([unload], held.statements)
        for name in (name for call, ran in reads.calls.items() for name in self._fetched.before(ran, call)):
            marks.add(Marks.of_table("call", name))
        return marks

    def _ever_held(self, seen: Seen) -> Marks:
        node, moment = seen

        def read() -> Marks:
            return (
                self.table(node, moment, True).marks
                if isinstance(node, Relation)
                else self.function(node, moment, True)
            )

        if not moment:
            return read()
        if seen not in self._seen:  # Each later load asks again. The last run's answer is complete.
            self._seen[seen], outer, self._cache, self.looked_back = Marks(), self._cache, {}, True
            self._seen[seen], self._cache = read(), outer
        return self._seen[seen]

    def _admitted(self, marks: Marks, relation: Relation) -> Marks:
        # A table of today's is let out only under today's name.
        names = relation.names[-1:] if self.reader.today(relation) else () if relation.temporary else relation.names
        name = next((name for name in names if name in self.released), None)

        def admit(mark: Mark) -> Mark | None:
            if name and mark.origin.cause in RELEASED_BY_A_COPY and mark.through in (None, name):
                self.let_out[name].add(mark.origin)
                return None
            return mark

        return marks.mapped(admit)


def _through(mark: Mark, table: Relation) -> Mark:
    is_passed_on = mark.origin.cause in UNTRACED or mark.origin.table not in table.names
    is_first = is_passed_on and mark.origin.cause not in ("policy", *REDUCING) and not mark.through
    return mark._replace(through=table.names[-1]) if is_first else mark
