"""The ways in which jobs leave tables. Each function writes one job."""

from tests.property.author import aliased, quote, text
from tests.property.model import Statement
from tests.support.plain import spell

BASES, DERIVED, CHANGES = [], [], []


def among(group):
    return lambda pattern: group.append(pattern) or pattern


def insert(a, table, query=None):
    columns = f" ({', '.join(map(quote, table.columns))})" if a.rng.random() < 0.4 else ""
    return f"INSERT INTO {a.ref(table)}{columns} {query or a.query(table)}"


def ctas(a, table, query=None, kind="TABLE"):
    return f"CREATE {kind} {a.ref(table)} AS {query or a.query(table)}"


def merge(a, table, relation, deleting=False):
    id_, *rest = columns = list(map(quote, table.columns))
    return (
        f"MERGE INTO {a.ref(table)} t USING ({a.one_row_per_id(table, relation)}) n ON t.{id_} = n.{id_} "
        + (f"WHEN MATCHED AND n.{rest[0]} = 2 THEN DELETE " if deleting else "")
        + f"WHEN MATCHED THEN UPDATE SET {', '.join(f'{column} = n.{column}' for column in rest)} "
        + f"WHEN NOT MATCHED THEN INSERT ({', '.join(columns)}) VALUES ({', '.join(f'n.{c}' for c in columns)})"
    )


def filled(a):
    table = a.create()
    a.run(insert(a, table))
    return table


def literal_table(a, kind="TABLE"):
    table = a.create(kind=kind)
    a.run(insert(a, table, a.rows(a.rng.randint(4, 7))))
    return table


@among(BASES)
def literal_rows(a):
    a.done(literal_table(a))


@among(BASES)
def loaded_from_a_stage(a):
    table, stage = a.create(), f"{spell(a.schema)}.STAGE{next(a.numbers)}"
    a.run(
        f"CREATE STAGE {stage}",
        f"COPY INTO @{stage}/day1 FROM (SELECT 1, 2, 3.5, 'staged' UNION ALL SELECT 4, 1, 40, 'too')",
        f"COPY INTO {a.ref(table)} FROM @{stage}",
    )
    a.done(table)


@among(BASES)
def merged_by_a_loader(a):
    table = a.create()
    for _ in range(2):
        staging = literal_table(a, a.rng.choice(("TEMPORARY TABLE", "TRANSIENT TABLE")))
        a.run(merge(a, table, staging), f"DROP TABLE {a.ref(staging)}")
    a.done(table)


@among(DERIVED)
def created_as_select(a):
    table = a.new()
    a.run(ctas(a, table, kind=a.rng.choice(("TABLE", "TRANSIENT TABLE", "TABLE IF NOT EXISTS"))))
    a.done(table)


@among(DERIVED)
def view(a):
    made = a.new(is_view=True)
    a.run(f"USE SCHEMA {spell(made.name[:2])}")
    a.schema = made.name[:2]
    a.run(ctas(a, made, kind=a.rng.choice(("VIEW", "VIEW", "SECURE VIEW"))))
    a.done(made)


@among(DERIVED)
def reloaded(a):
    table = a.create()
    a.run(insert(a, table, a.superseded_query(table)))
    a.move()
    way = a.rng.choice(("TRUNCATE TABLE", "TRUNCATE", "DELETE FROM", "overwrite", "replace"))
    if way == "overwrite":
        a.run(f"INSERT OVERWRITE INTO {a.ref(table)} {a.query(table)}")
    elif way == "replace":
        a.run(ctas(a, table, kind="OR REPLACE TABLE"))
    else:
        a.run(f"{way} {a.ref(table)}", insert(a, table))
    a.done(table)


@among(DERIVED)
def edited_many_times(a):
    table = filled(a)
    for _ in range(a.rng.randint(1, 4)):
        a.run(_edit(a, table))
        if a.rng.random() < 0.3:
            a.move()
    a.done(table)


def _edit(a, table):
    id_, group, amount, label = map(quote, table.columns)
    name = a.ref(table)
    joined = lambda: f"({a.one_row_per_id(table, a.source())}) n WHERE n.{id_} = t.{id_}"  # noqa: E731
    edits = (
        lambda: insert(a, table),
        lambda: insert(a, table, a.rows(2, first=-5)),
        lambda: merge(a, table, a.source(), deleting=a.rng.random() < 0.5),
        lambda: f"UPDATE {name} SET {amount} = {amount} * 2 WHERE {group} = 1",
        lambda: f"UPDATE {name} t SET {label} = n.{label} FROM {joined()}",
        lambda: f"DELETE FROM {name} WHERE {id_} = 3",
        lambda: f"DELETE FROM {name} t USING {joined()} AND n.{group} = 3",
        lambda: insert(a, table, a.select(table, table, "{0} = 4")),
        lambda: f"INSERT OVERWRITE INTO {name} SELECT DISTINCT * FROM {name}",
    )
    return a.rng.choice(edits)()


@among(DERIVED)
def two_tables_at_once(a):
    big = a.create()
    small = a.create(a.new(big.columns))
    amount = quote(big.columns[2])
    heads = (
        f"INSERT FIRST WHEN {amount} >= 50 THEN INTO {a.ref(big)} ELSE INTO {a.ref(small)}",
        f"INSERT ALL WHEN {amount} > 20 THEN INTO {a.ref(big)} WHEN {amount} < 90 THEN INTO {a.ref(small)}",
        f"INSERT ALL INTO {a.ref(big)} INTO {a.ref(small)} ({amount}) VALUES ({amount})",
    )
    a.run(f"{a.rng.choice(heads)} {a.select(big, a.source())}")
    a.done(big)
    a.done(small, private=True)


@among(DERIVED)
def cloned(a):
    original = a.source(tables_only=True)
    table = a.new(original.columns)
    a.run(f"CREATE TABLE {a.ref(table)} CLONE {a.ref(original)}")
    if a.rng.random() < 0.5:
        a.run(f"DELETE FROM {a.ref(table)} WHERE {quote(table.columns[0])} = 3")
    a.done(table)


@among(DERIVED)
def made_like_another(a):
    original = a.source(tables_only=True)
    table = a.new(original.columns)
    a.run(f"CREATE TABLE {a.ref(table)} LIKE {a.ref(original)}", insert(a, table, f"SELECT * FROM {a.ref(original)}"))
    a.done(table)


@among(DERIVED)
def swapped_in(a):
    live = a.new()
    fresh = a.new(live.columns)
    a.run(ctas(a, live, a.superseded_query(live)), ctas(a, fresh))
    one, other = a.rng.sample((live, fresh), 2)
    a.run(f"ALTER TABLE {a.ref(one)} SWAP WITH {a.ref(other, full=True)}", f"DROP TABLE {a.ref(fresh)}")
    a.job.unrecorded |= a.reads
    a.done(live)


@among(DERIVED)
def renamed(a):
    draft = filled(a)
    table = a.new(draft.columns)
    a.run(f"ALTER TABLE {a.ref(draft)} RENAME TO {a.ref(table, full=True)}")
    if a.rng.random() < 0.5:
        a.run(insert(a, table))
    a.done(table)


@among(DERIVED)
def through_work_tables(a):
    table, work = a.create(), a.new()
    kind = a.rng.choice(("TEMPORARY TABLE", "TRANSIENT TABLE"))
    for _ in range(a.rng.randint(1, 2)):  # The second time, the name stands for another table.
        a.run(ctas(a, work, kind=kind), insert(a, table, a.select(table, work)), f"DROP TABLE {a.ref(work)}")
    if kind == "TRANSIENT TABLE":
        a.job.unrecorded |= a.reads
    a.done(table)


@among(DERIVED)
def rewritten_from_itself(a):
    table = filled(a)
    work = a.new(table.columns)
    a.run(ctas(a, work, a.one_row_per_id(work, table), "TEMPORARY TABLE"), f"DELETE FROM {a.ref(table)}")
    a.run(insert(a, table, f"SELECT * FROM {a.ref(work)}"), f"DROP TABLE {a.ref(work)}")
    a.done(table)


@among(DERIVED)
def column_renamed_later(a):
    before = filled(a)
    table = before._replace(columns=(*before.columns[:2], "RENAMED", before.columns[3]))
    a.run(f"ALTER TABLE {a.ref(table)} RENAME COLUMN {quote(before.columns[2])} TO renamed", insert(a, table))
    a.done(table)


@among(DERIVED)
def column_dropped_and_added(a):
    before = filled(a)
    table = before._replace(columns=(*before.columns[:3], a.rng.choice((before.columns[3], "ADDED"))))
    a.run(f"ALTER TABLE {a.ref(table)} DROP COLUMN {quote(before.columns[3])}")
    a.run(f"ALTER TABLE {a.ref(table)} ADD COLUMN {quote(table.columns[3])} VARCHAR")
    if a.rng.random() < 0.7:
        a.run(insert(a, table))
    a.done(table)


@among(DERIVED)
def input_widened_after_a_star(a):
    base = literal_table(a)
    a.done(base, private=True)
    table = a.new(base.columns)
    a.run(ctas(a, table, f"SELECT * FROM {a.ref(base)}"), f"ALTER TABLE {a.ref(base)} ADD COLUMN extra DATE")
    a.reads.add(base.name)
    a.done(table)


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
def with_a_function(a):
    table, relation, function = a.new(), a.source(), f"{spell(a.rng.choice(a.schemas))}.FEE{next(a.numbers)}"
    id_, group, amount, label = map(quote, relation.columns)
    a.run(f"CREATE FUNCTION {function}(x NUMBER(38,2)) RETURNS NUMBER(38,2) AS 'x + 7'")
    values = (id_, group, f"{function}({amount})", label)
    a.run(ctas(a, table, f"SELECT {aliased(values, table)} FROM {a.ref(relation)}"))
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
def merged_nightly(a):
    feed = literal_table(a)
    a.done(feed, private=True)
    table = a.create()
    nightly = merge(a, table, feed)
    for night in range(a.rng.randint(2, 6)):
        a.run(insert(a, feed, a.rows(2, first=night + 4)), nightly)
    a.reads.add(feed.name)
    a.done(table)


@among(DERIVED)
def fed_by_a_stream(a):
    feed, table = a.create(), a.create()
    a.done(feed, private=True)
    stream = a.new(feed.columns)
    a.run(f"CREATE STREAM {a.ref(stream)} ON TABLE {a.ref(feed)} APPEND_ONLY = TRUE")
    load = insert(a, table, a.select(table, stream))
    for night in range(2):
        a.run(insert(a, feed, a.rows(3, first=night * 3)), load)
    a.reads.add(feed.name)
    a.job.unrecorded.add(feed.name)
    a.job.superseded.add(stream.name)
    a.job.settings[spell(table.name)] = {"on_stream": "replay_as_inserts"}
    a.done(table)


@among(DERIVED)
def batches_that_are_gone(a):
    batch, ledger = a.create(), a.create()
    a.done(batch, private=True)
    for night in range(2):
        a.run(f"TRUNCATE TABLE {a.ref(batch)}", insert(a, batch, a.rows(3, first=night * 10)))
        a.run(insert(a, ledger, a.select(ledger, batch)))
    a.reads.add(batch.name)
    a.job.lost.add(ledger.name)
    a.done(ledger, private=a.rng.random() < 0.7)


def _victim(a):
    table = a.source(tables_only=True)
    a.job.changes.add(table.name)
    return table


@among(CHANGES)
def rows_arrive(a):
    a.run(insert(a, _victim(a), a.rows(1, first=a.rng.randint(2, 12))))


@among(CHANGES)
def rows_are_corrected(a):
    table = _victim(a)
    id_, _, amount, _ = map(quote, table.columns)
    head = a.rng.choice((f"UPDATE {a.ref(table)} SET {amount} = 1.5", f"DELETE FROM {a.ref(table)}"))
    a.run(f"{head} WHERE {id_} = 4")


@among(CHANGES)
def rebuilt_with_new_logic(a):
    """From relations older than the table, so that no cycle forms."""
    table = a.rng.choice([one for one in a.pool[1:] if not one.is_view])
    a.pool = a.pool[: a.pool.index(table)]
    a.run(ctas(a, table, kind="OR REPLACE TABLE"))
    a.job.changes.add(table.name)
    a.job.replaces.add(table.name)
    a.job.mentions.add(table.name)
    a.done(table, private=True)
