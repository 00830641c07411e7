"""A random history of jobs in one schema: tables, views and functions that are filled, changed, renamed and dropped."""

from tests.planner.hidden.random_sql import NAMES, TABLES, RandomSql

DERIVED = ["D1", "D2", "D3", "D4"]
VIEWS = ["V1", "V2"]


class RandomJobs(RandomSql):
    """`tables` must be kept up to date with what the schema has. Some jobs are invalid."""

    def __init__(self, seed):
        super().__init__(seed)
        self.tables = {name: columns for name, columns in TABLES.items() if name != "OUT"}

    def job(self):
        """Its statements."""
        made = [name for name in DERIVED if name in self.tables]
        if len(made) < 2 or self.maybe(0.2):
            return self.pick([self.create, self.create, self.create, self.create_view])()
        kinds = [self.fill, self.fill, self.change, self.change, self.alter, self.move, self.by_a_detour]
        statements = self.pick(kinds)(self.pick(made))
        if self.maybe(0.1):
            return ["BEGIN", *statements, *self.pick([self.fill, self.change])(self.pick(made)), "ROLLBACK"]
        return statements

    def rows(self, width=None):
        return self.query(self.pick([0, 0, 1]), width)

    def create(self):
        rows = self.rows()
        listed = f"({', '.join(self.names(len(rows.columns)))})" if self.maybe(0.2) else ""
        verb = self.pick([*["OR REPLACE TABLE"] * 4, "TABLE IF NOT EXISTS"])
        return [f"CREATE {verb} {self.pick(DERIVED)} {listed} AS {rows.sql}"]

    def create_view(self):
        return [f"CREATE OR REPLACE VIEW {self.pick(VIEWS)} AS {self.rows().sql}"]

    def fill(self, table):
        columns = self.tables[table]
        listed = self.random.sample(columns, self.random.randint(1, len(columns)))
        every, some = self.rows(len(columns)).sql, self.rows(len(listed)).sql
        other = self.pick(DERIVED)
        return self.pick(
            [
                [f"INSERT INTO {table} {every}"],
                [f"INSERT INTO {table} ({', '.join(listed)}) {some}"],
                [f"INSERT OVERWRITE INTO {table} {every}"],
                [self.pick([f"TRUNCATE TABLE {table}", f"DELETE FROM {table}"]), f"INSERT INTO {table} {every}"],
                [f"TRUNCATE TABLE {table}"],
                [f"INSERT ALL INTO {table} INTO {other} ({self.tables.get(other, NAMES)[0]}) VALUES ($1) {every}"],
            ]
        )

    def change(self, table):
        columns, rows = self.tables[table], self.rows(2)
        one, other = self.pick(columns), self.pick(columns)
        key, value = rows.columns
        keyed = f"(SELECT {key} AS k, MAX({value}) AS v FROM ({rows.sql}) GROUP BY 1) s"
        single = f"(SELECT MAX({value}) AS v FROM ({rows.sql})) s"
        merge = f"MERGE INTO {table} d USING {keyed} ON d.{other} = s.k WHEN"
        changes = [
            f"UPDATE {table} SET {one} = {self.value(columns)}",
            f"UPDATE {table} SET {one} = {other}, {self.pick(columns)} = {one}",
            f"UPDATE {table} SET {one} = {self.pick(['0', 'NULL'])} WHERE {other} > 1",
            f"UPDATE {table} SET {one} = s.v FROM {single}",
            f"UPDATE {table} SET {one} = s.v FROM {keyed} WHERE s.k = {table}.{other}",
            f"DELETE FROM {table} WHERE {one} > 1",
            f"DELETE FROM {table} USING {keyed} WHERE s.k = {table}.{one}",
            f"{merge} MATCHED THEN UPDATE SET {one} = s.v",
            f"{merge} NOT MATCHED THEN INSERT ({one}) VALUES (s.v)",
            f"{merge} MATCHED AND s.v > 1 THEN DELETE",
        ]
        return [self.pick(changes)]

    def alter(self, table):
        one, other = self.pick(self.tables[table]), self.pick(self.tables[table])
        new = self.pick([name for name in [*NAMES, "F", "G"] if name not in self.tables[table]] or ["H"])
        changes = [
            [f"ADD COLUMN {new} INT"],
            [f"ADD COLUMN {new} INT AS ({one})"],
            [f"DROP COLUMN {one}"],
            [f"DROP COLUMN {one}", f"ADD COLUMN {one} INT"],
            [f"RENAME COLUMN {one} TO {new}"],
            [f"RENAME COLUMN {one} TO {new}", f"RENAME COLUMN {other} TO {one}", f"RENAME COLUMN {new} TO {other}"],
        ]
        return [f"ALTER TABLE {table} {each}" for each in self.pick(changes)]

    def move(self, table):
        other = self.pick([name for name in DERIVED if name != table])
        return self.pick(
            [
                [f"ALTER TABLE {table} SWAP WITH {other}"],
                [f"DROP TABLE IF EXISTS {other}", f"ALTER TABLE {table} RENAME TO {other}"],
                [f"CREATE OR REPLACE TABLE {other} CLONE {self.pick([table, 'T'])}"],
                [f"CREATE OR REPLACE TABLE {other} LIKE {table}", f"INSERT INTO {other} SELECT * FROM {table}"],
                [f"DROP TABLE {table}"],
                [f"DROP TABLE {table}", f"UNDROP TABLE {table}"],
                [*self.create(), f"DROP TABLE {other}", f"UNDROP TABLE {other}"],
            ]
        )

    def by_a_detour(self, table):
        rows, column, other = self.rows(1), self.pick(self.tables[table]), self.pick(DERIVED)
        into, most = f"INSERT INTO {table} ({column})", f"SELECT MAX({rows.columns[0]}) FROM ({rows.sql})"
        function = "CREATE OR REPLACE FUNCTION f() RETURNS INT AS"
        return self.pick(
            [
                [f"SET n = ({most})", f"{into} SELECT $n"],
                [f"{function} $${most}$$", f"{into} SELECT f()", *[f"{function} '1'"] * self.maybe()],
                [f"CREATE TEMP TABLE {other} AS {rows.sql}", f"{into} SELECT * FROM {other}", f"DROP TABLE {other}"],
                [rows.sql, f"{into} SELECT $1 FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))"],
                [f"EXECUTE IMMEDIATE $$BEGIN LET n INT := ({most}); {into} SELECT :n; END$$"],
                [
                    f"CREATE OR REPLACE STREAM s ON TABLE {other}",
                    *(self.pick([self.fill, self.change])(other) if other in self.tables else ()),
                    f"{into} SELECT {self.pick(self.tables.get(other, NAMES))} FROM s",
                ],
                [
                    f"TRUNCATE TABLE {other}",
                    f"{into} SELECT $1 FROM {other} BEFORE (STATEMENT => LAST_QUERY_ID())",
                ],
            ]
        )
