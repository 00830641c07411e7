"""What follows for an object from what has reached it: it is blocked, or some of it is not shared."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from airflow_lineage_migrate.config import Config
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.plan.model import PlannedObject, Recipe, Reduction, Step, digest
from airflow_lineage_migrate.planner.compile.blockers import EXPOSING_SQL, Blocked, Withheld, exposing_sql
from airflow_lineage_migrate.planner.compile.context import Compiled
from airflow_lineage_migrate.planner.discover.resolver import excluded
from airflow_lineage_migrate.planner.hidden.analysis import Exposures, Hidden, Reached
from airflow_lineage_migrate.planner.hidden.effect import LOSING_ROWS, Exposure
from airflow_lineage_migrate.planner.hidden.marks import MASKS, REDUCING, UNTRACED, Mark
from airflow_lineage_migrate.planner.hidden.redaction import holds, without_constants
from airflow_lineage_migrate.planner.hidden.reductions import Rules

_A_CONSTANT = re.compile(r"'|\$\$|(?<![\w$])\d{5}|(?<![\w\"])\"[\w ]+[^\w\" ]")  # A pivot makes a name of one.
_VERBS = {
    "written": "writes a constant that may be a value of",
    "compared": "compares a constant with",
    "pivoted": "names its columns after the values of",
    "fetched": "has a constant that its procedure may have read from",
    "bounded": "gives a bound for",
    "picked": "picks or sets rows by a constant that may stand in",
}
_LOSSES = {
    "tested": "{} filters {} by a constant. That column is masked, so the rows that matched at the source will vanish.",
    "joined": "{} joins {} to a column that is not hashed in the same way, so the joined rows will vanish. Hash both.",
    "recomputed": "{} joins {} by way of a function, which gets hashes. Rows that matched only by it will vanish.",
}


def refusal(planned: PlannedObject, columns: Sequence[str], hidden: Hidden, config: Config) -> Blocked | None:
    reached = hidden.objects.get(planned.name, Reached())
    return (
        _refuse_held_values(planned.name, planned.kind, columns, reached)
        or _refuse_value_names(reached)  # before the reasons that name columns
        or _refuse_untraced_copy(planned, reached)
        or _refuse_clear_copy(planned, reached, hidden.rules.get(planned.name, Rules()), config)
        or _refuse_clear_replay(planned, reached)
        or _refuse_exposing_sql(planned, hidden.exposures)
        or _refuse_broken_sql(planned, hidden)
    )


def _refuse_broken_sql(planned: PlannedObject, hidden: Hidden) -> Blocked | None:
    """Its names no longer lead to the columns that it was written for."""
    if not (planned.broken and hidden.objects and any(_A_CONSTANT.search(step.sql) for step in planned.recipe.steps)):
        return None
    return Withheld(
        EXPOSING_SQL,
        "It is broken at the source, so nothing shows whether its constants are values of a hidden column, and the "
        "target can read the plan's SQL. Repair it at the source, or exclude it.",
    )


def _refuse_value_names(reached: Reached) -> Blocked | None:
    if not reached.named_after:
        return None
    return Withheld(
        "its column names may be hidden values",
        f"A pivot or a procedure may have named or defined its columns by hidden values of {min(reached.named_after)}. "
        "The target can read column names and defaults. Change those columns, or exclude it.",
    )


def _refuse_held_values(name: Name, kind: str, columns: Sequence[str], reached: Reached) -> Blocked | None:
    """Excluded and omitted values have no form in which they may leave."""
    marks = reached.received.rows.union(*map(reached.received.on, columns))
    if kind != "table":  # Only its definition leaves, and that cannot run without an omitted column.
        marks = {mark for mark in reached.received.all if mark.origin.cause == "omitted" and not mark.through}
    held = sorted(
        (mark for mark in marks if mark.origin.cause in ("excluded", "omitted")),
        key=lambda m: (m.origin, m.through or ()),
    )
    if not held:
        return None
    origin, through = held[0].origin, held[0].through
    way = f", through {through}" if through and through != name else ""
    if origin.cause == "omitted":
        return Withheld(
            f"{origin} is not shared",
            f"It was built from {origin}{way}, which is not shared because of `on_policy: omit_columns`.",
        )
    if not way:
        return excluded(origin.table)
    return Withheld(
        f"{origin} is excluded",
        f"It was built from {origin}, which is excluded{way}. Exclude it too, or set {{action: copy}} under the "
        f"full name of {through}: what that table took from {origin} may then leave the account.",
    )


def _refuse_untraced_copy(planned: PlannedObject, reached: Reached) -> Blocked | None:
    untraced = [mark for mark in reached.received.all if mark.origin.cause in UNTRACED]
    if planned.action != "copy" or not untraced:
        return None
    origin, _, through, _ = min(untraced, key=lambda mark: (mark.origin, mark.through or ()))
    first = through or planned.name
    return Blocked(
        "its rows may come from something hidden",
        f"Its rows came from {origin}, so they may hold something hidden. If they do not, set {{action: copy}} under "
        f"the full name of {first}. Otherwise exclude it.",
        patch={"exclude": [str(planned.name)]},
    )


def _refuse_clear_copy(planned: PlannedObject, reached: Reached, rules: Rules, config: Config) -> Blocked | None:
    """A copy takes what the share delivers, and a policy, filter or mask upstream does not act on that."""
    own, received = reached.own, reached.received

    def is_open(mark: Mark, column: str = "") -> bool:
        if mark.origin.column:
            guards = {guard.origin.cause for guard in own.on(column) if column and guard.origin.column}
            return not (guards - {"policy"} if mark.origin.cause in MASKS else guards)  # A policy may show it all.
        if mark.origin.cause == "where":
            is_replaced = rules.where and config.replaces_filter(planned.name, mark.origin.table)
            return not (is_replaced or mark.origin.table == planned.name)
        if mark.origin.cause == "policy":
            return mark.origin.table not in reached.guarded_alike
        return all(guard.origin.cause == "where" for guard in own.rows)

    columns = [name for name in planned.columns if any(is_open(mark, name) for mark in received.on(name))]
    marks = {mark for name in columns for mark in received.on(name)} | set(filter(is_open, received.rows))
    if planned.action != "copy" or not marks:
        return None
    origins = listing(sorted({str(mark.origin) for mark in marks}), 3)
    plain = listing(name for name in columns if spell(name) == name)  # A PIVOT names columns after values.
    what = f"{plain or 'A column'} was filled from" if columns else "Its rows were chosen by"
    if all(mark.origin.cause in REDUCING for mark in marks):
        return Withheld(
            "a copy would bypass a filter or mask",
            f"{what} {origins}, which `where` or `mask` hides. A copy would bring all of that. Let the table be "
            "replayed (with a sql_file, if its history cannot be used), give it the same kind of rule under its "
            "full name, or exclude it.",
        )
    hides_rows = any(mark.origin.cause == "policy" and not mark.origin.column for mark in marks)
    guard = "the same policy on columns of the same names" if hides_rows else "a policy of its own"
    return Withheld(
        "a copy would bypass a policy",
        f"{what} {origins}, which a policy hides. A copy would bring that without the policy. Let the table be "
        f"replayed (with a sql_file, if its history cannot be used), give it {guard}, or exclude it.",
    )


def _refuse_clear_replay(planned: PlannedObject, reached: Reached) -> Blocked | None:
    if planned.action != "replay" or not reached.bypassed:
        return None
    return Withheld(
        "a replay would bypass a filter or mask",
        f"It holds what `where` or `mask` hides in {listing(sorted(map(str, reached.bypassed)), 3)}. That table has "
        "since been renamed, swapped or dropped, and a replay would fill it again without the rule. Set the rule on "
        "the tables that it was built from, or give this one {action: copy} and the rule, or exclude it.",
    )


def _refuse_exposing_sql(planned: PlannedObject, exposures: Exposures) -> Blocked | None:
    """SQL in a `sql_file` was written to be published, so there the user decides."""
    found = [(place, each) for place, each, is_chosen in _exposed(planned, exposures) if not is_chosen]
    if not (found := [(place, each) for place, each in found if each.how not in ("bounded", "picked", *LOSING_ROWS)]):
        return None
    place, exposure = found[0]
    finding = f"{place} {_VERBS[exposure.how]} {exposure.column}, which is hidden."
    return exposing_sql(planned.name, planned.kind, finding)


def with_hidden(compiled: Compiled, hidden: Hidden) -> Compiled:
    compiled = without_constants(compiled, hidden.exposures)
    return replace(compiled, planned=_marked(compiled.planned, hidden))


def _marked(planned: PlannedObject, hidden: Hidden) -> PlannedObject:
    reached, exposures = hidden.objects.get(planned.name, Reached()), hidden.exposures
    marks = reached.marks
    if planned.action == "copy":  # Its snapshot is filtered and masked already, so all of that is compared.
        marks = marks.mapped(lambda mark: None if mark.origin.cause in REDUCING else mark)
    columns = tuple(name for name in planned.columns if marks.on(name))
    rows = bool(marks.rows)
    origins = listing(sorted({str(mark.origin) for mark in reached.marks.all}), 3)
    warnings = [
        _LOSSES[each.how].format(place, each.column)
        if each.how in _LOSSES
        else f"{place} {_VERBS[each.how]} {each.column}, which is hidden. That constant is published."
        for place, each, _ in _exposed(planned, exposures)
    ]
    if hints := {
        (column, origin)
        for column, origin in reached.hints
        if column in planned.columns and not reached.marks.on(column)
    }:
        warnings.append(
            f"{listing(sorted({spell(column) for column, _ in hints}), 20)} leaves in the clear, and may tell of "
            f"{listing(sorted({str(origin) for _, origin in hints}), 3)}: SQL chose its rows by that, or filled both "
            "from one column. Hide it too if it does."
        )
    if reached.let_out:
        names = listing(sorted(reached.let_out))
        warnings.append(f"It was built from {names}. Only `action: copy` lets its rows leave the account.")
    if planned.action == "replay" and rows:
        warnings.append(f"Its rows depend on {origins}, so they are neither shared nor compared.")
    elif planned.action == "replay" and columns:
        warnings.append(f"Not shared and not compared, because of {origins}: {listing(map(spell, columns), 20)}.")
    if any(mark.origin.column for mark in marks.rows):  # Whether it has rows would answer a question about that column.
        planned = replace(planned, losses=replace(planned.losses, rewritten=None))
    return replace(
        planned,
        masked=rows or bool(columns),
        stamp_columns=tuple(name for name in planned.stamp_columns if name not in columns),
        hidden_columns=columns,
        hidden_rows=rows,
        reduction=_reduction(planned.name, hidden),
        rows=0 if rows else planned.rows,
        bytes=0 if rows else planned.bytes,
    ).warned(*warnings)


def _reduction(name: Name, hidden: Hidden) -> Reduction | None:
    origins = {mark.origin for mark in hidden.objects.get(name, Reached()).marks.all if mark.origin.cause in REDUCING}
    rules = [
        (str(origin), hidden.rules.get(origin.table, Rules()).described_masks.get(spell(origin.column)))
        if origin.column
        else hidden.rules.get(origin.table, Rules()).conditions
        for origin in sorted(origins)
    ]
    own = tuple(sorted(hidden.rules.get(name, Rules()).masks))
    return Reduction(digest(rules), hidden.is_subset(name), own) if rules else None


def _exposed(planned: PlannedObject, exposures: Exposures) -> Iterator[tuple[str, Exposure, bool]]:
    """Each exposure in the object's published SQL, with its place, and whether that is a `sql_file`."""

    def is_left(exposure: Exposure, step: Step) -> bool:
        return not exposure.constant or planned.kind == "function" or holds(step.sql, exposure.constant)

    for step in planned.recipe.setup if planned.action == "ddl" else ():
        yield from (("Its definition", each, False) for each in exposures.get(planned.name, ()) if is_left(each, step))
    for step in (*planned.recipe.steps, *(planned.shortcut or Recipe()).steps) if exposures else ():
        place = f"Query {step.where}" if step.origin == "history" else step.where
        found = (each for each in exposures.get(step.where, ()) if is_left(each, step))
        yield from ((place, each, step.origin == "sql_file") for each in found)
