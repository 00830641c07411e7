"""Random Snowflake statements over a few small tables. Names are few, so that they often shadow one another."""

import random
from itertools import count
from typing import NamedTuple

TABLES = {"T": ["A", "K", "B"], "U": ["C", "B", "K"], "V": ["K", "D"], "OUT": ["K", "A", "C"]}
NAMES = ["A", "B", "C", "D", "E", "K"]


class Rows(NamedTuple):
    sql: str
    columns: list[str]


class Source(NamedTuple):
    """A FROM clause."""

    sql: str
    columns: list[str]  # as `*` gives them
    items: dict[str, list[str]]  # by alias

    @property
    def references(self):
        qualified = [f"{alias}.{name}" for alias, names in self.items.items() for name in names]
        return qualified + 2 * [name for name in self.columns if self.columns.count(name) == 1]


class RandomSql:
    """Its statements give the same rows each time. Some are invalid."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tables, self.numbers = dict(TABLES), count()
        self.pick = self.random.choice

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def names(self, width):
        return self.random.sample(NAMES, width) if width <= len(NAMES) else [f"N{place}" for place in range(width)]

    def statement(self):
        return self.pick([*[self.select] * 4, self.insert, self.update, self.merge, self.insert_all])()

    def select(self):
        return self.query(self.pick([1, 2, 2, 3])).sql

    def insert(self):
        listed = self.random.sample(TABLES["OUT"], self.pick([2, 3, 3]))
        if self.maybe():
            return f"INSERT INTO out {self.query(2, 3).sql}"
        return f"INSERT INTO out ({', '.join(listed)}) {self.query(2, len(listed)).sql}"

    def one_row_for_each_key(self):
        rows = self.query(1, 2)
        name = self.pick(NAMES[:-1])
        return f"(SELECT 1 AS k, MAX({rows.columns[0]}) AS {name} FROM ({rows.sql}) {self.pick(['out', 'x'])}) s", name

    def update(self):
        rows, name = self.one_row_for_each_key()
        value = self.value([f"s.{name}", "out.A", "out.C"])
        return f"UPDATE out SET {self.pick(['a', 'c'])} = {value} FROM {rows} WHERE s.k = out.k"

    def merge(self):
        rows, name = self.one_row_for_each_key()
        change = self.pick(
            [
                f"MATCHED THEN UPDATE SET o.a = {self.value([f's.{name}', 'o.C'])}",
                f"NOT MATCHED THEN INSERT (c, k) VALUES ({name}, 9)",
                f"NOT MATCHED THEN INSERT VALUES (9, 0, {name})",
            ]
        )
        return f"MERGE INTO out o USING {rows} ON {'FALSE' if 'NOT' in change else 's.k = o.k'} WHEN {change}"

    def insert_all(self):
        rows = self.query(1, 3)
        branches = ["INTO out", "INTO out (c, a, k)", f"INTO out (a) VALUES ({self.pick([*rows.columns, '$2'])})"]
        return f"INSERT ALL {' '.join(self.random.sample(branches, self.pick([1, 2])))} {rows.sql}"

    def query(self, depth, width=None):
        """Its columns have distinct names."""
        if depth <= 0:
            return self.plain(0, width)
        return self.pick([self.plain, self.plain, self.plain, self.united, self.with_cte])(depth, width)

    def united(self, depth, width):
        first = self.query(depth - 1, width)
        if self.maybe(0.3) and not width:
            other = self.query(depth - 1)
            names = list(dict.fromkeys([*first.columns, *other.columns]))
            return Rows(f"({first.sql}) UNION ALL BY NAME ({other.sql})", names)
        operator = self.pick([*["UNION ALL"] * 5, "UNION", "EXCEPT", "INTERSECT"])
        return Rows(f"({first.sql}) {operator} ({self.query(depth - 1, len(first.columns)).sql})", first.columns)

    def with_cte(self, depth, width):
        body, name, outer = self.query(depth - 1), self.pick(["W", "W", "T", "U"]), dict(self.tables)
        names = self.names(len(body.columns)) if self.maybe(0.3) else []
        if name != "W" and "UNION" in body.sql:  # Its own name could mean itself.
            name = "W"
        self.tables[name] = names or body.columns
        rows = self.plain(depth - 1, width, name)
        self.tables = outer
        return Rows(f"WITH {name}{_listed(names)} AS ({body.sql}) {rows.sql}", rows.columns)

    def plain(self, depth, width, table=None):
        source = self.source(depth, table)
        if self.maybe(0.5) and (starred := self.star(source)) and width in (None, len(starred.columns)):
            items, names = [starred.sql], starred.columns
        elif self.maybe(0.3) and len(source.columns) == (width or len(source.columns)):  # Only places count.
            names = self.names(len(source.columns))
            return Rows(f"SELECT * FROM (SELECT * FROM {source.sql}) x{_listed(names)}", names)
        else:
            names, items = self.names(width or self.pick([1, 2, 3])), []
            for name in names:
                earlier = names[: len(items)] if self.maybe(0.3) else []
                items.append(f"{self.value([*source.references, *earlier * 3], depth)} AS {name}")
        return Rows(self.with_clauses(items, names, source), names)

    def with_clauses(self, items, names, source):
        select, rest = f"SELECT {', '.join(items)} FROM {source.sql}", [*source.references, *names]
        place, every_place = self.random.randint(1, len(names)), ", ".join(map(str, range(1, len(names) + 1)))
        clauses = [
            f"WHERE {self.pick(rest)} > 2",
            f"QUALIFY RANK() OVER (ORDER BY {self.pick(rest)}) < 3",
            f"ORDER BY {self.pick([place, *rest])}, {every_place} LIMIT 2",
            f"GROUP BY {self.pick(['ALL', every_place])}",
        ]
        return f"{select} {self.pick(clauses)}" if self.maybe(0.15) else select

    def star(self, source):
        alias = self.pick(list(source.items)) if source.items and self.maybe(0.3) else None
        names = list(source.items[alias] if alias else source.columns)
        sql = f"{alias}.*" if alias else "*"
        if len(set(names)) < len(names):
            return None
        if len(names) > 1 and self.maybe(0.3):
            sql += f" EXCLUDE {names.pop(self.random.randrange(len(names)))}"
        if self.maybe(0.3):
            sql += f" REPLACE ({self.value(source.references)} AS {self.pick(names)})"
        if self.maybe(0.3):
            old = self.random.sample(names, min(len(names), self.pick([1, 2])))
            changed = dict(zip(old, old[::-1] if len(old) > 1 else ["Z"], strict=True))
            sql += f" RENAME ({', '.join(f'{one} AS {other}' for one, other in changed.items())})"
            names = [changed.get(name, name) for name in names]
        return Rows(sql, names)

    def value(self, references, depth=0):
        one, other = self.pick(references), self.pick(references)
        if self.maybe(0.6):
            return one
        inner = self.pick(list(self.tables))
        own = self.pick([*self.tables[inner], *references])
        choices = [
            f"{one} + {other}",
            f"IFF({one} > 2, {other}, 0)",
            f"COALESCE(NULLIF({one}, 1), {other})",
            f"IDENTIFIER('{one}')",
            f"${self.pick([1, 2])}",
            f"SUM({one}) OVER (PARTITION BY {other})",
            f"OBJECT_CONSTRUCT('x', {one}, 'y', 0):x::INT",
            f"MOD(HASH(*{self.pick(['', ' EXCLUDE k'])}), 97)",
            f"(SELECT MAX({self.pick(self.tables[inner])} + {own}) FROM {inner})",
            f"IFF({one} IN (SELECT {own} FROM {inner}), 1, 0)",
        ]
        return self.pick(choices)

    def source(self, depth, table=None):
        source = self.item(depth, table)
        while self.maybe(0.35) and len(source.items) < 3:
            source = self.joined(source, depth)
        return source

    def joined(self, left, depth):
        if self.maybe(0.2):
            return self.lateral(left)
        right = self.item(depth - 1)
        if self.maybe(0.25):
            group = self.joined(right, 0)
            right = group._replace(sql=f"({group.sql})")
        items, side = left.items | right.items, self.pick(["", "LEFT ", "FULL "])
        shared = [name for name in left.columns if left.columns.count(name) == right.columns.count(name) == 1]
        if shared and self.maybe(0.6):
            natural = self.maybe(0.2)
            shared = shared if natural else [self.pick(shared)]
            columns = [*shared, *(name for name in (*left.columns, *right.columns) if name not in shared)]
            join = f"NATURAL {side}JOIN {right.sql}" if natural else f"{side}JOIN {right.sql} USING ({shared[0]})"
            return Source(f"{left.sql} {join}", columns, items)
        join = self.pick([f" CROSS JOIN {right.sql}", f", {right.sql}", f" JOIN {right.sql} ON TRUE"])
        return Source(left.sql + join, left.columns + right.columns, items)

    def lateral(self, left):
        alias, names = f"X{next(self.numbers)}", self.names(2)
        one, other = self.pick(left.references), self.pick(left.references)
        if self.maybe():
            sql = f"LATERAL (SELECT {one} AS {names[1]}, {other} AS {names[0]}) {alias}{_listed(names)}"
        else:
            inner = f"SELECT value::INT AS {names[0]}, index AS {names[1]} FROM TABLE(FLATTEN([{one}, 1]))"
            sql = f"LATERAL ({inner}) {alias}"
        return Source(f"{left.sql}, {sql}", left.columns + names, left.items | {alias: names})

    def item(self, depth, table=None):
        if depth > 0 and not table and self.maybe(0.7):
            rows = self.query(depth - 1)
            sql, columns = f"({rows.sql})", rows.columns
        else:
            sql = table or self.pick([name for name in self.tables if name != "OUT"])
            columns = self.tables[sql]
        alias = self.pick(["T", "U", "V"]) if self.maybe(0.15) else f"X{next(self.numbers)}"
        if len(columns) > 1 and self.maybe(0.15):
            sql, columns = self.pivoted(sql, columns)
        elif self.maybe(0.15):
            columns = self.names(len(columns))
            return Source(f"{sql} {alias}{_listed(columns)}", columns, {alias: columns})
        return Source(f"{sql} {alias}", columns, {alias: columns})

    def pivoted(self, sql, columns):
        one, other = self.random.sample(columns, 2)
        kept = [name for name in columns if name not in (one, other)]
        if self.maybe():
            return f"{sql} PIVOT (SUM({one}) FOR {other} IN (1 AS p, 2 AS q))", [*kept, "P", "Q"]
        nulls = self.pick(["", "INCLUDE NULLS "])
        unpivoted = f"{sql} UNPIVOT {nulls}(p FOR q IN ({one}, {other}))"
        return f"(SELECT * REPLACE (ASCII(q) AS q) FROM {unpivoted})", [*kept, "Q", "P"]


def _listed(names):
    return f"({', '.join(names)})" if names else ""
