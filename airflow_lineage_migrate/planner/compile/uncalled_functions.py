"""A function that nothing in the plan calls may get hidden values from callers that the plan does not know."""

from __future__ import annotations

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.compile.blockers import Blocked, exposing_sql
from airflow_lineage_migrate.planner.compile.context import Context
from airflow_lineage_migrate.planner.hidden.code_constants import holds_data
from airflow_lineage_migrate.planner.hidden.plain_text import compared_in_text
from airflow_lineage_migrate.planner.hidden.reads import body_of

_WARNING = "Callers outside the plan may give it hidden values. Its constants are published."


def check_uncalled_functions(context: Context) -> Context:
    called = {name for decision in context.decisions.values() for name in decision.dependencies}
    functions = [name for name, each in context.sources.items() if each.kind == "function" and name not in called]
    hidden = {column.upper() for name in context.sources if functions for column in context.hidden_values(name)}
    reasons: dict[Name, Blocked] = {}
    warnings = []
    for name in functions if hidden else ():
        for definition in context.sources[name].definitions:
            body = body_of(definition, name, "function") if definition.body_span else None
            if body and (found := min(compared_in_text(body.text, hidden & body.parameters), default="")):
                finding = f"It compares its parameter {found}, which has a hidden column's name, with a constant."
                reasons[name] = exposing_sql(name, "function", finding)
            elif body and holds_data(body, definition.language):
                warnings.append((name, _WARNING))
    return context.warn(warnings).block(reasons, override=False)
