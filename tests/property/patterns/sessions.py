"""Statements whose meaning depends on the session, the transaction or the caller."""

from tests.property.author import aliased, quote, text
from tests.property.model import Statement
from tests.property.patterns.common import DERIVED, among, ctas, insert
from tests.support.plain import spell


@among(DERIVED)
def with_variables(a):
    table = a.create()
    for least in (2, 4):
        relation = a.source()
        a.run(f"SET least = {least}", f"SET tbl = {text(a.ref(relation))}")
        a.run(insert(a, table, a.select(table, relation, "{0} >= $least", ref="IDENTIFIER($tbl)")))
    a.done(table)


@among(DERIVED)
def with_binds(a):
    table = a.create()
    query = a.select(table, a.source(), "{0} > ? AND COALESCE({3}, '?') <> ?")
    a.run(Statement(insert(a, table, query), binds=(a.rng.randint(0, 3), "it's")))
    a.job.needs_binds = True
    a.done(table)


@among(DERIVED)
def by_procedure(a):
    table, procedure = a.create(), f"{spell(a.schema)}.LOAD{next(a.numbers)}"
    body = f"BEGIN DELETE FROM {a.ref(table)}; {insert(a, table)}; RETURN 'done'; END"
    a.run(f"CREATE PROCEDURE {procedure}() RETURNS VARCHAR LANGUAGE SQL AS $${body}$$")
    a.run(*[f"CALL {procedure}()"] * a.rng.randint(1, 2))
    a.done(table)


@among(DERIVED)
def by_task(a):
    table, task = a.create(), f"{spell(a.schema)}.TASK{next(a.numbers)}"
    a.run(f"CREATE TASK {task} WAREHOUSE = COMPUTE_WH AS {insert(a, table)}", f"EXECUTE TASK {task}")
    a.done(table)


@among(DERIVED)
def in_another_time_zone(a):
    table, relation = a.new(), a.source()
    id_, _, amount, label = map(quote, relation.columns)
    hour = "HOUR('2026-03-01 12:00:00 +00:00'::TIMESTAMP_TZ::TIMESTAMP_LTZ)"
    a.run(f"ALTER SESSION SET TIMEZONE = '{a.rng.choice(('Asia/Tokyo', 'Europe/Berlin'))}'")
    a.run(ctas(a, table, f"SELECT {aliased((id_, hour, amount, label), table)} FROM {a.ref(relation)}"))
    a.run("ALTER SESSION UNSET TIMEZONE")
    a.done(table)


@among(DERIVED)
def with_failures(a):
    table = a.create()
    a.run("BEGIN", insert(a, table), "COMMIT")
    undone = a.rng.choice((lambda: f"DELETE FROM {a.ref(table)}", lambda: insert(a, table, a.superseded_query(table))))
    a.run("BEGIN", undone(), "ROLLBACK")
    a.run(Statement(f"INSERT OVERWRITE INTO {a.ref(table)} SELECT 'seven'::NUMBER, 1, 1, 'x'", fails=True))
    a.done(table)


@among(DERIVED)
def committed_by_ddl(a):
    """The ROLLBACK comes too late."""
    table = a.create()
    a.run("BEGIN", insert(a, table), f"ALTER TABLE {a.ref(table)} SET COMMENT = 'loaded'", "ROLLBACK")
    a.done(table)


@among(DERIVED)
def without_autocommit(a):
    table = a.create()
    a.run("ALTER SESSION SET AUTOCOMMIT = FALSE", insert(a, table), "COMMIT")
    a.run(insert(a, table, a.rows(1)), "ROLLBACK", "ALTER SESSION SET AUTOCOMMIT = TRUE")
    a.done(table)


@among(DERIVED)
def by_execute_immediate(a):
    table = a.create()
    load = insert(a, table)
    a.run(a.rng.choice((f"EXECUTE IMMEDIATE {text(load)}", f"EXECUTE IMMEDIATE $$BEGIN {load}; END$$")))
    a.done(table)


@among(DERIVED)
def by_procedure_with_an_argument(a):
    table, procedure = a.create(), f"{spell(a.schema)}.LOAD{next(a.numbers)}"
    body = f"BEGIN {insert(a, table, a.select(table, a.source(), '{0} > :least_id'))}; RETURN 'done'; END"
    a.run(f"CREATE PROCEDURE {procedure}(least_id NUMBER) RETURNS VARCHAR LANGUAGE SQL AS $${body}$$")
    a.move()  # Its names still resolve in its own schema.
    a.run(f"CALL {procedure}(2)", f"CALL {procedure}(4)")
    a.job.needs_binds = True
    a.done(table)
