"""Tables and columns that had other names, and names that stood for other tables."""

from tests.property.author import aliased, quote, text
from tests.property.patterns.common import DERIVED, among, ctas, filled, insert, literal_table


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
def rotated_in(a):
    live = a.new()
    fresh, old = a.new(live.columns), a.new()
    a.run(ctas(a, live, a.superseded_query(live)), ctas(a, fresh))
    for before, after in ((live, old), (fresh, live)):
        a.run(f"ALTER TABLE {a.ref(before)} RENAME TO {a.ref(after, full=True)}")
    a.run(f"DROP TABLE {a.ref(old)}")
    a.done(live)


@among(DERIVED)
def dropped_and_back(a):
    table = a.new()
    if a.rng.random() < 0.5:
        a.run(ctas(a, table), f"DROP TABLE {a.ref(table)}", f"UNDROP TABLE {a.ref(table)}")
    else:
        a.run(ctas(a, table, a.superseded_query(table)), f"DROP TABLE IF EXISTS {a.ref(table)}", ctas(a, table))
    a.done(table)


@among(DERIVED)
def input_renamed_afterwards(a):
    before, table = literal_table(a), a.new()
    base = a.new(before.columns)
    a.run(ctas(a, table, a.select(table, before)), f"ALTER TABLE {a.ref(before)} RENAME TO {a.ref(base, full=True)}")
    if a.rng.random() < 0.5:  # Another table takes the old name.
        a.run(ctas(a, before, f"SELECT {aliased((0, 0, 0, text('decoy')), before)}"))
    a.done(base, private=True)
    a.reads.add(base.name)
    a.done(table)


@among(DERIVED)
def hidden_by_a_temporary_table(a):
    table, hidden = a.new(), literal_table(a)
    a.done(hidden, private=True)
    a.run(ctas(a, hidden, a.query(hidden), "TEMPORARY TABLE"), ctas(a, table, a.select(table, hidden)))
    a.run(f"DROP TABLE {a.ref(hidden)}")
    a.done(table)


@among(DERIVED)
def column_added_with_a_default(a):
    before = filled(a)
    table = before._replace(columns=(*before.columns[:3], "ORIGIN"))
    a.run(f"ALTER TABLE {a.ref(table)} ADD COLUMN origin VARCHAR DEFAULT 'old'")
    a.run(f"ALTER TABLE {a.ref(table)} DROP COLUMN {quote(before.columns[3])}", insert(a, table))
    a.done(table)
