"""Judge a table's virtual columns, defaults, checks and clustering key by all that its columns ever held."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Name, Parts
from airflow_lineage_migrate.planner.hidden.code_constants import holds_data
from airflow_lineage_migrate.planner.hidden.comparisons import Comparisons
from airflow_lineage_migrate.planner.hidden.constants import is_data
from airflow_lineage_migrate.planner.hidden.effect import Effect, Exposure, Table, columns_in
from airflow_lineage_migrate.planner.hidden.findings import Findings
from airflow_lineage_migrate.planner.hidden.marks import Constant, Marks
from airflow_lineage_migrate.planner.hidden.reader import Reader
from airflow_lineage_migrate.planner.hidden.reads import Sql
from airflow_lineage_migrate.planner.history.past_columns import column_changes
from airflow_lineage_migrate.planner.history.relation import Relation
from airflow_lineage_migrate.planner.history.statements import Ran
from airflow_lineage_migrate.sql.ddl import Definition, checked_words, read_definition
from airflow_lineage_migrate.sql.tokens import Tokens, words_in

_TABLE = "the_table"


def clauses_of(definer: Ran | Name) -> str:
    """The key of their exposures. A statement's query may be published without its clauses."""
    return f"the clauses of {definer.record.where if isinstance(definer, Ran) else definer}"


def defining(table: Relation) -> Iterator[tuple[Ran, Definition]]:
    """The statements that gave it columns, each with those columns."""
    if (creation := table.creation) and creation.head.form in ("columns", "query") and not table.is_view:
        with suppress(SqlError):
            yield creation, read_definition(creation.without_query)
    for ran in column_changes(table):
        yield ran, Definition(ran.text, columns=[new for _, new in ran.head.changes if new])


def condition_of(clause: str) -> str:
    tokens = Tokens(clause)
    while tokens.key not in ("(", ""):
        tokens.take()
    return tokens.item()


def note_clauses(
    table: Relation, held: Marks, reader: Reader, findings: Findings, effect_of: Callable[[Sql, str], Effect]
) -> None:
    """A table that was made by LIKE or CLONE has its models' clauses too."""
    definitions = []
    for old, new in reversed([change for ran in column_changes(table) for change in ran.head.changes]):
        if old and new:  # A clause has the names of its day.
            held.mark(old, held.on(new.name))
    for owner in (table, *(model for _, model in reader.models(table, until=()))):
        definitions += [(clauses_of(ran), each) for ran, each in defining(owner)]
        if facts := reader.today(owner):  # Its defaults and checks are left out where they tell something.
            virtual = [each for each in facts.columns if each.expression]
            definitions.append((clauses_of(facts.name), Definition("", columns=virtual)))
    for column in (column for _, each in definitions for column in each.columns if column.expression):
        held.mark(column.name, [mark for word in words_in(column.expression or "") for mark in held.on(word)])
    for key, definition in definitions:
        for column in (each for each in definition.columns if is_data(each.default)):
            findings.note_mixed(held.on(column.name), {Constant(key)})
        for expression in _expressions(definition):
            findings.update(_exposures(expression, table.names[-1][:2], key, held, effect_of))


def _expressions(definition: Definition) -> Iterator[str]:
    checks = (condition_of(each) for each in definition.constraints if checked_words(each))
    of_columns = (each.expression or each.default for each in definition.columns)
    return filter(None, (*of_columns, *checks, definition.cluster_by))


def _exposures(
    expression: str, schema: Parts, key: str, held: Marks, effect_of: Callable[[Sql, str], Effect]
) -> list[Exposure]:
    words = words_in(expression)
    if not (origins := columns_in(mark for word in words for mark in held.on(word))):
        return []
    sql, table = Sql(f"SELECT {expression}\nFROM {_TABLE}", schema), Table(held, sorted(words))
    try:
        found = list(Comparisons(replace(effect_of(sql, key), table_named=lambda _: table)).exposures())
    except SqlError:
        found = [Exposure(key, str(each), "compared") for each in origins if holds_data(sql, "SQL")]
    return [each._replace(constant="") for each in found if each.how in ("compared", "written")]
