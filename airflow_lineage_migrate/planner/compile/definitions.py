"""Table shapes, and the DDL of views and functions, in target names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Parts, identifier, literal
from airflow_lineage_migrate.plan.model import Step
from airflow_lineage_migrate.plan.table import ForeignKey, TableShape
from airflow_lineage_migrate.planner.also.naming import Naming
from airflow_lineage_migrate.planner.also.rewrite import Rewriting
from airflow_lineage_migrate.planner.compile.context import Context, Rewritten
from airflow_lineage_migrate.planner.compile.dependencies import body_of, may_hold_names, statements_of
from airflow_lineage_migrate.planner.compile.policy_rules import attachments
from airflow_lineage_migrate.planner.discover.source_object import SourceObject
from airflow_lineage_migrate.planner.hidden.marks import MASKS
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.ddl import Definition, checked_words
from airflow_lineage_migrate.sql.edit import Edit, apply_edits
from airflow_lineage_migrate.sql.lineage.naming import is_known_function
from airflow_lineage_migrate.sql.tokens import without_terminator, words_in


def table_shape(source: SourceObject, context: Context) -> TableShape:
    definition, schema, omitted = source.definitions[0], source.name[:2], source.omitted

    def is_kept(text: str | None) -> bool:
        return not (text and omitted and omitted & words_in(text))

    kept, reached = set(source.columns), context.hidden.objects.get(source.name)
    # Snowflake enforces a CHECK, and a masked value need not meet it.
    masked = {
        name for name in definition.checked if reached and any(m.origin.cause in MASKS for m in reached.marks.on(name))
    }
    columns = [column for column in definition.columns if column.name in kept]
    return TableShape(
        columns=tuple(column_on_target(column, schema, context) for column in columns),
        constraints=tuple(
            text for text in definition.constraints if is_kept(text) and not masked & checked_words(text)
        ),
        foreign_keys=tuple(
            ForeignKey(key.columns, context.resolver.relation(key.parent, schema), key.parent_columns, key.name)
            for key in definition.foreign_keys
            if omitted.isdisjoint(key.columns)
        ),
        cluster_by=definition.cluster_by if is_kept(definition.cluster_by) else None,
        comment=definition.comment,
        transient=source.entry.transient,
        policies=attachments(source),
    )


def column_on_target(column: Column, schema: Parts, context: Context) -> Column:
    def moved(text: str | None) -> str | None:
        return context.with_target_names(text, schema) if text and may_hold_names(text) else text

    if not (column.default or column.expression):
        return column
    return replace(column, default=moved(column.default), expression=moved(column.expression))


def create_steps(source: SourceObject, context: Context) -> Iterator[Rewritten]:
    """The CREATE OR REPLACE of a view or dynamic table, or of each overload of a function."""
    for definition in source.definitions:
        if definition.language != "SQL":
            rewriting = Rewriting.of(Naming(context.resolver), source.name, definition.text)
            yield replace(rewriting.run(), warnings=tuple(rewriting.warnings))
            continue
        edits = list(_edits(source, definition, context))
        step = Step(without_terminator(apply_edits(definition.text, edits)), "definition")
        yield Rewritten(step, definition.text, tuple(dict.fromkeys(edit.reason for edit in edits)))


def clause_warnings(source: SourceObject, target_warehouse: str | None) -> Iterator[str]:
    for definition in source.definitions:
        for span in () if source.settings.warehouse or target_warehouse else definition.warehouse_spans:
            own = definition.text[slice(*span)]
            yield f"It refreshes on warehouse {own}. If the target has none of that name, set target.warehouse."
        if left_out := dict.fromkeys(edit.reason for edit in definition.account_clauses):
            yield f"It is created without {listing(left_out)}, which refers to the source account."
        if definition.frozen:
            yield "Its frozen region is computed from today's inputs, so those rows may differ from the source's."


def built_in_warnings(source: SourceObject, context: Context) -> Iterator[str]:
    """A user's function that is older than a built-in of its name stays, but bare calls go to the built-in."""
    statements = (each for definition in source.definitions for each in statements_of(definition, source.kind))
    calls = (call for each in statements for call in each.bare_calls if is_known_function(call.parts[0]))
    for call, name in context.resolver.routines(calls, source.name[:2]):
        yield (
            f"On the target, {call.parts[0]}() calls {name}. If Snowflake has a built-in of that name, the source "
            "calls that instead, and may give other rows. Qualify the call, or rename the function."
        )


def _edits(source: SourceObject, definition: Definition, context: Context) -> Iterator[Edit]:
    kind = source.kind
    yield Edit(*definition.name_span, context.resolver.target(source.name).sql, "name")
    yield from definition.tags
    for policy, removal in definition.policies:
        attached = source.settings.target_policies.get(policy.name) if policy.name else None
        if attached and policy.name:
            clause = definition.text[removal.start : removal.end]
            start = removal.start + clause.upper().index("POLICY") + len("POLICY")
            arguments = ", ".join(map(identifier, policy.columns))
            using = f" {'USING' if policy.kind == 'masking' else 'ON'} ({arguments})"
            yield Edit(start, removal.end, f" {attached.sql}{using}", "policy")
        else:
            yield removal
    warehouse = source.settings.warehouse or context.resolver.config.target.warehouse
    if warehouse:
        yield from (Edit(*span, identifier(warehouse), "warehouse") for span in definition.warehouse_spans)
    yield from definition.account_clauses
    if definition.deferred_span:  # What is built from it in the same run needs its rows.
        yield Edit(*definition.deferred_span, "ON_CREATE", "filled at once")
    body = body_of(definition, kind)
    moved = context.with_target_names(body, source.name[:2], source.name if definition.recursive else None)
    if definition.body_span and moved != body:
        yield Edit(*definition.body_span, literal(moved) if kind == "function" else moved, "name")
