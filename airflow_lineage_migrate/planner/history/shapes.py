"""Choose one statement of each shape, for a table whose SQL has to give only its lineage and not its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import digest
from airflow_lineage_migrate.planner.compile.blockers import Blocked, Unresolved
from airflow_lineage_migrate.planner.history.past_columns import column_changes
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.slice import Slice, take_slice, understand
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.ddl import read_definition
from airflow_lineage_migrate.sql.edit import apply_edits
from airflow_lineage_migrate.sql.shape import shape_of

# Raises Blocked for a statement that cannot run on the target. It also gets the inputs that the statement reads.
Check = Callable[[Ran, Iterable[Name]], None]


@dataclass(frozen=True)
class Sample:
    """The statements that give an exact table its lineage."""

    statements: Slice
    shapes: Mapping[Ran, str]  # of those that write the table itself, with what filled their work tables
    unusable: Mapping[Ran, Blocked]  # statements of shapes that are missing from it

    @property
    def digest(self) -> str:
        return digest(*sorted(self.shapes.values()))

    def only(self, kept: Set[Ran]) -> Sample:
        """With just these of the table's own statements, and what they need."""
        old = self.statements
        statements = _slice_of(old, {ran for ran in old.writes if ran in kept or ran not in self.shapes}, old.same_as)
        shapes = {ran: shape for ran, shape in self.shapes.items() if ran in statements.writes}
        return replace(self, statements=statements, shapes=shapes)


def one_of_each_shape(whole: Slice, check: Check) -> Sample:
    """Of each shape the newest statement that wrote rows, since it is the likeliest to run on today's inputs."""
    sampler = _Sampler(whole, check)
    creations = {work.creation: work for work in whole.work if work.creation}
    for ran in sorted({*whole.writes, *creations}, key=lambda ran: ran.position):
        sampler.add(ran, creations.get(ran))
    return sampler.finish()


@dataclass(frozen=True)
class _Form:
    shape: str  # with today's names for its inputs, and no names for its work tables
    fills: tuple[frozenset[str], ...] = ()  # for each work table that it reads, the shapes that filled it

    @property
    def all(self) -> frozenset[str]:
        return frozenset({self.shape}).union(*self.fills)

    @property
    def key(self) -> str:
        return digest(self.shape, [sorted(each) for each in self.fills])


@dataclass
class _Sampler:
    whole: Slice
    check: Check
    _newest: dict[str, Ran] = field(default_factory=dict)  # the table's own statements, by their form's key
    _for_work: set[Ran] = field(default_factory=set)
    _literals: dict[tuple[Relation, str], list[Ran]] = field(default_factory=dict)
    _fills: dict[Relation, frozenset[str]] = field(default_factory=dict)
    _seen: dict[Relation, set[str]] = field(default_factory=dict)  # the keys since it was last emptied
    _missing: dict[Relation, Blocked] = field(default_factory=dict)  # work tables that cannot be created
    _copies: dict[Relation, str] = field(default_factory=dict)  # made from a table that was made by the same shape
    _same_as: dict[Relation, Relation] = field(default_factory=dict)
    _column_changes: dict[Relation, list[Ran]] = field(default_factory=dict)
    _usable: set[str] = field(default_factory=set)
    _unusable: dict[str, tuple[Ran, Blocked]] = field(default_factory=dict)

    def add(self, ran: Ran, created: Relation | None) -> None:
        written = self.whole.writes.get(ran, set())
        if ran.head.verb == "load" or (created and created.is_view):  # A view is looked at when it is read.
            return
        if ran.head.literal:  # These give no lineage, and there can be too many to parse.
            shape = digest("VALUES", ran.head.intos[0].columns, ran.empties)
            self._literals.setdefault((next(iter(written)), shape), []).append(ran)
            return
        try:
            form = self._form(ran, ran)
        except Blocked as problem:
            self._unusable[self._shape_if_known(ran)] = ran, problem
            self._missing |= {created: problem} if created else {}
            return
        self._usable.add(form.shape)
        if created and any(form.shape in each for each in form.fills):
            self._copies[created] = form.shape
        for relation in written or filter(None, [created]):
            if relation is self.whole.table:
                self._add_own(ran, form.key)
            else:
                self._add_work(ran, form, relation)

    def finish(self) -> Sample:
        for (relation, shape), alike in self._literals.items():
            is_own = relation is self.whole.table
            usable = filter(self._can_run, reversed(alike) if is_own else alike)
            if ran := next(usable, None):
                self._newest |= {shape: ran} if is_own else {}
                self._for_work |= set() if is_own else {ran}
        # A table that is replaced from itself each night has a life for each night. One stands for all that are alike.
        first: dict[object, Relation] = {}
        for relation, shape in self._copies.items():
            key = (shape, self._fills[relation], relation.temporary)
            if not column_changes(relation) and first.setdefault(key, relation) is not relation:
                self._same_as[relation] = first[key]
        statements = _slice_of(self.whole, {*self._newest.values(), *self._for_work}, self._same_as)
        shapes = {ran: key for key, ran in self._newest.items() if ran in statements.writes}
        return Sample(statements, shapes, dict(each for key, each in self._unusable.items() if key not in self._usable))

    def _add_own(self, ran: Ran, key: str) -> None:
        before = self._newest.get(key)
        if not before or ran.empties or ran.record.rows_changed != 0 or before.record.rows_changed == 0:
            self._newest[key] = ran

    def _add_work(self, ran: Ran, form: _Form, relation: Relation) -> None:
        """The first of each shape is kept, because it comes before every statement that read its rows."""
        if ran.empties:
            self._seen[relation], self._fills[relation] = set(), frozenset()
        if form.key not in (seen := self._seen.setdefault(relation, set())):
            seen.add(form.key)
            self._for_work.add(ran)
            self._fills[relation] = self._fills.get(relation, frozenset()) | form.all

    def _can_run(self, ran: Ran) -> bool:
        with suppress(Blocked):
            self.check(ran, ())
            return True
        return False

    def _form(self, ran: Ran, moment: Ran, view: Relation | None = None) -> _Form:
        if ran.head.verb == "create" and ran.head.form == "columns":
            return _Form(digest(_declared(ran)))
        sources = [self.whole.source_of(r, moment, view) for r in understand(ran).references if r.role == "read"]
        self.check(ran, [name for name, _ in sources if name])
        work = [relation for name, relation in sources if not name and relation is not self.whole.table]
        return _Form(self._shape(ran, moment, view), tuple(self._filled_by(each, moment) for each in work))

    def _filled_by(self, work: Relation, reader: Ran) -> frozenset[str]:
        if work.creation is None:
            if self.whole.name not in work.names:
                detail = f"It read {work.names[-1]}, which is gone and whose creation is not in the history."
                raise Unresolved("a work table is gone", detail)
            self._same_as[work] = self.whole.table  # An earlier table of its own name gives it no lineage.
        elif work.is_view:
            return self._form(work.creation, reader, work).all
        elif work in self._missing:
            raise self._missing[work]
        return self._fills.get(work, frozenset())

    def _shape_if_known(self, ran: Ran) -> str:
        with suppress(Blocked):
            return self._shape(ran, ran)
        return ran.record.where

    def _shape(self, ran: Ran, moment: Ran, view: Relation | None = None) -> str:
        whole, statement = self.whole, understand(ran)
        edits, renamed = [], []
        for reference in statement.references:
            if reference.role in ("read", "write"):
                name, relation = whole.source_of(reference, moment, view)
                edits += reference.rename(name or ("SELF" if relation is whole.table else "WORK",))
                renamed += self._renamed_since(relation, moment)
        declared = _declared(ran) if ran.head.verb == "create" else None
        return digest(shape_of(apply_edits(statement.text, edits)), declared, renamed)

    def _renamed_since(self, relation: Relation, moment: Ran) -> list[tuple[str, str | None]]:
        """After a column is renamed or dropped, the same text means other columns."""
        if relation not in self._column_changes:
            self._column_changes[relation] = column_changes(relation)
        later = (ran for ran in self._column_changes[relation] if ran.position > moment.position)
        changes = (change for ran in later for change in ran.head.changes)
        return [(old, new.name if new else None) for old, new in changes if old and not (new and new.name == old)]


def _declared(creation: Ran) -> list[str]:
    try:
        return [column.name for column in read_definition(creation.text).columns]
    except SqlError as error:
        raise Unresolved("the SQL is not understood", f"In {creation.record.label}: {error}") from error


def _slice_of(whole: Slice, kept: Set[Ran], same_as: Mapping[Relation, Relation]) -> Slice:
    chosen = take_slice(whole.name, whole.timeline, whole.is_external, _AllBut(kept), same_as)
    return replace(chosen, for_lineage=True)


@dataclass(frozen=True)
class _AllBut:
    kept: Set[Ran]

    def __contains__(self, ran: object) -> bool:
        return ran not in self.kept
