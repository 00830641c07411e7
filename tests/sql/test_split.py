import random

import pytest

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.sql.split import Piece, split_statements

SNOWFLAKE = [
    "SELECT ';', 'it''s;', 'a\\';', \";\"\"\" FROM t",
    "SELECT 1 -- ;'\n, 2 // ;\n, /* ; /* */ 3",
    "CREATE FUNCTION f() RETURNS int AS $$ a; 'b $$",
    "BEGIN",
    "BEGIN TRANSACTION",
    "BEGIN NAME t1",
    "SELECT a$$b, $1, t.end, x AS begin FROM t",
    "CREATE TABLE task AS SELECT 1 AS begin, CASE WHEN a THEN 1 END",
    "CREATE TABLE t (function int, begin date, declare int)",
    "PUT file:///tmp/*.csv @stage//in",
    "BEGIN a; BEGIN TRANSACTION; IF (x) THEN BEGIN b; END; END IF; COMMIT; EXCEPTION WHEN OTHER THEN c; END",
    "DECLARE x INT; c CURSOR FOR SELECT CASE WHEN a THEN 1 END; BEGIN FOR r IN c DO y; END FOR; END",
    "BEGIN CASE (x) WHEN 1 THEN a; END; CASE WHEN y THEN b; END CASE; REPEAT c; UNTIL (z) END REPEAT; END",
    "CREATE TASK t SCHEDULE = '1 minute' AS BEGIN INSERT INTO a SELECT 1; WHILE (x) LOOP b; END LOOP; END",
    "CREATE PROCEDURE p() RETURNS TABLE (a int) EXECUTE AS OWNER AS DECLARE r RESULTSET; BEGIN RETURN TABLE(r); END",
    "ALTER TASK t MODIFY AS BEGIN a; END",
    "SELECT 'é;漢' AS \"ü;\"",
]
POSTGRES = [
    "SELECT 'a\\', E'b\\';' /* a /* ; */ ; */, 6 // 2",
    "CREATE FUNCTION f() RETURNS int AS $x$ BEGIN a; $$ ; END $x$ LANGUAGE plpgsql",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 2; END",
    "CREATE RULE r AS ON INSERT TO t DO (a; b)",
    "DECLARE c CURSOR FOR SELECT $1",
    "BEGIN ISOLATION LEVEL SERIALIZABLE",
    "END",
]
BETWEEN = [";", ";\n", " ;;\r\n", "; -- it's\n", " /* ; */ ;\n\n", "\n-- ;\n;"]
DIALECTS = [("snowflake", SNOWFLAKE), ("postgres", POSTGRES)]


@pytest.mark.parametrize(("dialect", "statements"), DIALECTS)
def test_any_sequence_of_statements_comes_back_as_written(dialect, statements):
    rng = random.Random(1)
    for _ in range(400):
        text, expected = "", []
        for statement in rng.choices(statements, k=rng.randint(1, 6)):
            expected.append(Piece(statement, text.count("\n") + 1))
            text += statement + rng.choice(BETWEEN)
        assert split_statements(text, dialect) == expected


@pytest.mark.parametrize(("dialect", "statements"), DIALECTS)
def test_damaged_text_splits_stably_or_is_refused(dialect, statements):
    rng, refused = random.Random(2), 0
    for _ in range(2000):
        letters = list(";".join(rng.choices(statements, k=3)))
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(letters))
            letters[place : place + rng.randint(0, 5)] = rng.choice(
                ["", "'", '"', "$$", "/*", ";", " END ", "\\", "\0"]
            )
        text = "".join(letters)
        try:
            pieces = split_statements(text, dialect)
        except SqlError:
            refused += 1
            continue
        position = 0
        for piece in pieces:
            position = text.index(piece.text, position) + len(piece.text)
            assert [again.text for again in split_statements(piece.text, dialect)] == [piece.text]
    assert 0 < refused < 2000


@pytest.mark.parametrize("ending", ["SELECT 'a", 'SELECT "a', "SELECT $$ a", "/* a", "BEGIN a; b;"])
def test_what_is_never_closed_is_refused_with_its_line(ending):
    with pytest.raises(SqlError, match="line 2"):
        split_statements(f"SELECT 1;\n{ending}")


def test_nothing_but_comments():
    assert split_statements("\ufeff -- a\n;; /* b */") == []
