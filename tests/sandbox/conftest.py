"""What the sandbox's tests share."""

import pytest
from snowflake.connector.errors import DatabaseError

PEOPLE = """
CREATE DATABASE d;
CREATE TABLE people (id NUMBER NOT NULL, name VARCHAR(5), pay NUMBER(6,2));
INSERT INTO people VALUES (1, 'Ada', 10.50), (2, 'Bo', 20), (3, 'Cy', NULL);
"""


class Sql:
    """Runs a script in one session, and gives the last rows as text."""

    def __init__(self, accounts, side="source", **login):
        self.accounts, self.side = accounts, side
        self.connection = accounts.connect(side, **login)

    def __call__(self, script):
        return ["|".join(map(str, row)) for row in self.accounts.run(self.side, script, self.connection)]

    def refuses(self, script, message):
        with pytest.raises(DatabaseError, match=message) as caught:
            self(script)
        return caught.value

    def another(self, side="source", **login):
        return Sql(self.accounts, side, **{"database": "D"} | login)

    def column(self, statement, name):
        cursor = self.connection.cursor().execute(statement)
        position = [column.name for column in cursor.description].index(name)
        return [row[position] for row in cursor]

    def upstream(self, name, domain="TABLE"):
        picked = "source_object_name || COALESCE('.' || source_column_name, '')"
        return self(
            f"SELECT {picked} FROM TABLE(SNOWFLAKE.CORE.GET_LINEAGE('{name}', '{domain}', 'UPSTREAM', 1)) ORDER BY 1"
        )


def _with_people(accounts):
    sql = Sql(accounts)
    sql(PEOPLE)
    return sql


@pytest.fixture
def make_sql(make_accounts):
    return lambda **options: _with_people(make_accounts(**options))


@pytest.fixture
def sql(make_sql):
    """A source session in D.PUBLIC, which holds PEOPLE."""
    return make_sql()


@pytest.fixture(scope="module")
def reader(make_module_accounts):
    """As `sql`, for tests that change nothing."""
    return _with_people(make_module_accounts())


@pytest.fixture
def consumer(sql):
    """A target session, in which PEOPLE is imported as SH.PUBLIC.PEOPLE."""
    sql("""CREATE SHARE s; GRANT USAGE ON DATABASE d TO SHARE s; GRANT USAGE ON SCHEMA public TO SHARE s;
        GRANT SELECT ON TABLE people TO SHARE s; ALTER SHARE s ADD ACCOUNTS = sandbox.imsdlc""")
    target = sql.another("target")
    target("CREATE DATABASE sh FROM SHARE sandbox.imcust.s; CREATE DATABASE own")
    return target


@pytest.fixture
def analyst(sql):
    """A session whose role may use D.PUBLIC and the warehouse, and nothing more."""
    sql("""CREATE ROLE analyst; GRANT ROLE analyst TO USER demo; GRANT USAGE ON WAREHOUSE compute_wh TO ROLE analyst;
        GRANT USAGE ON DATABASE d TO ROLE analyst; GRANT USAGE ON SCHEMA public TO ROLE analyst""")
    return sql.another(role="ANALYST")
