"""Names in code are mapped in place. Nothing else changes."""

import re

import pytest

from airflow_lineage_migrate.config import Config
from airflow_lineage_migrate.names import Name, literal
from airflow_lineage_migrate.planner.also.exposure import refuse_hidden_values, refuse_secrets
from airflow_lineage_migrate.planner.also.naming import Naming
from airflow_lineage_migrate.planner.also.rewrite import Rewriting
from airflow_lineage_migrate.planner.compile.blockers import Blocked
from airflow_lineage_migrate.planner.discover.catalog import Catalog, Entry
from airflow_lineage_migrate.planner.discover.resolver import Resolver
from tests.support.migration import SETTINGS

RULES = {"PROD": "DEV", "PROD.RAW": "DEV.LANDING", "PROD.FAR": '"Bob\'s".FAR', "PROD.MART.OLD": "DEV.MART.NEW"}
TABLES = ("MART.T", "MART.OLD", "RAW.S", "FAR.F", "REF.R")
CATALOG = Catalog({Name.parse(f"PROD.{name}"): Entry("table") for name in TABLES})
NAMING = Naming(Resolver(Config.model_validate(SETTINGS | {"map": RULES, "external": ["PROD.REF.*"]}), CATALOG))


def rewritten(code):
    """As a task's body and as a procedure's, which must agree. Returns the code and the warnings."""
    task = Rewriting.of(NAMING, Name.parse("PROD.MART.X (task)"), f"CREATE OR REPLACE TASK x AS {code}")
    moved = task.run().step.sql.removeprefix("CREATE OR REPLACE TASK DEV.MART.X AS ")
    head = "CREATE OR REPLACE PROCEDURE DEV.MART.X() RETURNS DATE AS "
    procedure = Rewriting.of(NAMING, Name.parse("PROD.MART.X (procedure)"), head + literal(code))
    assert (procedure.run().step.sql, procedure.warnings) == (head + literal(moved), task.warnings)
    return moved, " ".join(task.warnings)


# `[old>new]` marks each change.
@pytest.mark.parametrize(
    "marked",
    [
        'INSERT INTO [prod>DEV].mart.t SELECT ["PROD">DEV] . "MART".T.id /* PROD.MART.T */ FROM t, [PROD>DEV]..u',
        "MERGE INTO t USING [raw>LANDING].s ON [raw>LANDING].s.id = t.id AND raw.x = EXTRACT(day FROM o.at)",
        "WITH s AS (SELECT 1) SELECT [old>NEW].id FROM s, [old>NEW] JOIN [>PROD.]ref.r JOIN PROD.REF.R",
        "WITH old AS (SELECT 1) SELECT v:prod.mart.t, [PROD>DEV].MART.SEQ.NEXTVAL, [PROD>DEV].MART.F(1) FROM old",
        'CREATE TEMP TABLE IF NOT EXISTS [raw>LANDING].scratch AS SELECT * FROM [>"Bob\'s".]far.f',
        "SELECT * FROM IDENTIFIER('[PROD>\"Bob''s\"].FAR.F') JOIN TABLE($$[raw>LANDING].s$$) ON x = 'PROD is a word'",
        "COPY INTO t FROM @[PROD>DEV].MART.INBOX/PROD/x FILE_FORMAT = (FORMAT_NAME = '[PROD>DEV].MART.CSV')",
        "COPY INTO '@[PROD>DEV].MART.OUT/a b' FROM (SELECT 'me@prod.example' FROM @[PROD>DEV].MART.INBOX)",
        "BEGIN USE DATABASE [PROD>DEV]; USE SCHEMA [PROD>DEV].[RAW>LANDING]; USE SCHEMA [raw>LANDING]; END",
        "EXECUTE IMMEDIATE $$ BEGIN EXECUTE IMMEDIATE 'TRUNCATE [PROD>DEV].MART.T'; CALL [PROD>DEV].MART.P(); END $$",
        "BEGIN EXECUTE IMMEDIATE 'DELETE FROM ' || '[PROD>DEV].MART.' || t || ' WHERE a = ''' || v || ''' AND b IN "
        "(SELECT b FROM [PROD>DEV].' || s || '.U)'; END",
        "DECLARE q VARCHAR DEFAULT 'SELECT 1 FROM [PROD>DEV].INFORMATION_SCHEMA.TABLES'; BEGIN"
        " LET n := '[raw>LANDING].s'; q := q || ' JOIN [PROD>DEV].MART.T'; EXECUTE IMMEDIATE :q;"
        " DELETE FROM IDENTIFIER(:n); END",
    ],
)
def test_names_are_mapped(marked):
    before, after = (re.sub(r"\[([^]>]*)>([^]]*)\]", side, marked) for side in (r"\1", r"\2"))
    moved, warnings = rewritten(before)
    assert moved == after and ("me@prod" in marked or not warnings)


@pytest.mark.parametrize(
    ("code", "warning"),
    [
        ("INSERT INTO t VALUES ('PROD.MART.T')", "A string in it mentions PROD"),
        (
            "BEGIN LET db := 'prod'; EXECUTE IMMEDIATE 'TRUNCATE ' || db || '.MART.T'; END",
            "A string in it mentions PROD",
        ),
        (
            "INSERT INTO t SELECT * FROM OTHER.S.U, SNOWFLAKE.ACCOUNT_USAGE.TABLES",
            "It names OTHER.S.U, outside the map",
        ),
    ],
)
def test_what_cannot_be_mapped_stays_with_a_warning(code, warning):
    moved, warnings = rewritten(code)
    assert moved == code and warning in warnings


@pytest.mark.parametrize(
    ("code", "is_refused"),
    [
        ("DELETE FROM people p WHERE LOWER(p.email) = 'ada@example.com'", True),
        ("UPDATE people SET \"EMAIL\" = 'ada' WHERE id = 7", True),
        ("SELECT 1 FROM people WHERE 'ada' = email", True),
        ("SELECT 1 FROM people WHERE CONTAINS(email, 'ada')", True),
        ("EXECUTE IMMEDIATE 'SELECT 1 FROM people WHERE email IN (''ada'')'", True),
        ("SELECT 1 FROM people WHERE LOWER( email ) = 'ada'", True),
        ("SELECT 1 FROM people WHERE CONTAINS(\n  email ,\n  'ada'\n)", True),
        ("SELECT 1 FROM people WHERE email COLLATE 'en-ci' = 'ada'", True),
        ("SELECT 1 FROM people WHERE SPLIT_PART(email, '@', 1) = 'ada'", True),
        ("WITH p AS (SELECT LOWER(email) AS e FROM people), q AS (SELECT e AS f FROM p) SELECT f = 'ada' FROM q", True),
        ("SELECT CAST(email AS TEXT) FROM people WHERE text = 'ada'", False),
        ("SELECT 1 FROM (SELECT email e, id FROM people) WHERE e = 'ada'", True),
        ("SELECT 1 FROM (SELECT COALESCE(email::VARCHAR, '') AS e FROM people) WHERE e = 'ada'", True),
        ("SELECT 1 FROM people WHERE email NOT LIKE ALL ('% ada%')", True),
        ("SELECT 1 FROM people WHERE email RLIKE '^.*ada$'", True),
        ("LET who VARCHAR := 'ada'; DELETE FROM people WHERE email = :who", True),
        ("people.filter(col('EMAIL') == \"ada\")", True),
        ("INSERT INTO raw.people VALUES (1, NULL), (2, 'ada')", True),
        ("INSERT INTO people (email, id) VALUES (LOWER('ada'), 1)", True),
        ("run(`INSERT INTO\n  raw.people (id, email) VALUES (7, 'ada')`)", True),
        ("run(`DELETE FROM people WHERE email = DATE '1971-03-12'`)", True),
        ("INSERT INTO people (id, -- the key\n email) VALUES (ABS(RANDOM()), 'ada')", True),
        ("BEGIN IF (n > 1) THEN DELETE FROM people WHERE email -- forgotten\n IN ('ada'); END IF; END", True),
        ("DELETE FROM people WHERE 'ada' IN (id, email)", True),
        ("INSERT INTO people SELECT 7, 'ada'", True),
        ("UPDATE people SET email = IFF(id = 7, 'ada', email)", True),
        ("INSERT INTO log SELECT COALESCE(email, 'missing'), 'nightly' FROM people", False),
        ("COPY INTO t FROM 's3://b' CREDENTIALS = (AWS_KEY_ID = 'a' AWS_SECRET_KEY = 'b')", True),
        ('connect(password="hunter2")', True),
        ("ALTER USER u SET PASSWORD = '@hunter2'", True),
        ("COPY INTO t FROM 's3://b' CREDENTIALS = (AWS_SECRET_KEY = '+hunter2+a')", True),
        ("COPY INTO t FROM 'azure://b' CREDENTIALS = (AZURE_SAS_TOKEN = $$sv=hunter2$$)", True),
        ('connect(client_secret="hunter2hunter2")', True),
        ('connect(apiKey="hunter2")', True),
        ('connect("postgresql://ann:hunter2@db/shop")', True),
        ('connect(f"postgresql://ann:{given}@db/shop", secret_name="shop_login"); token = "word"', False),
        ('people.delete(F.col("email") == F.lit("ada"))', True),
        ('people.delete(F.col("email") == "ADA@B.EXAMPLE")', True),
        ('people.delete("ada" == people["email"])', True),
        ('people.update({"id": 3, "email": "ada"})', True),
        ('frame[frame["EMAIL"].str.lower().isin([  # testers\n "ada"])]', True),
        ('people.rename({"email": "address"}).filter(people.email == others["email"])', False),
        ("LET who := 'ada'; DELETE FROM people WHERE LOWER(email) = LOWER(:who)", True),
        ("LET who := 'ada'; INSERT INTO people VALUES (7, :who)", True),
        (r'query("email == \"ADA\"")', True),
        ("if (EMAIL === 'ada') return 1", True),
        ("people.filter(col('email').isin(['ada', 'bob']))", True),
        ("""run("ALTER USER u SET PASSWORD = '"+given+"'"); connect(password='')""", False),
        ("EXECUTE IMMEDIATE 'ALTER USER u SET PASSWORD = '''||given||''''", False),
        ("INSERT INTO people VALUES (42, :given); INSERT INTO log VALUES (1, 'done')", False),
        ("MERGE INTO people p USING s ON p.email = s.email WHEN NOT MATCHED THEN INSERT VALUES (42, s.email)", False),
        (
            "SELECT 1 FROM people WHERE email <> '' AND email = \"S\".\"MAIL\" AND kind = 'ada' AND email = :given",
            False,
        ),
        ("EXECUTE IMMEDIATE 'DELETE FROM people WHERE email = ''' || given || ''''", False),
        ("run(`CREATE USER u PASSWORD = '${given}'`)", False),
    ],
)
def test_code_that_spells_out_a_secret_or_a_hidden_value_is_refused(code, is_refused):
    try:
        refuse_secrets(code)
        refuse_hidden_values(code, Name("PROD", "RAW", "PEOPLE"), ["ID", "EMAIL"], ["EMAIL"], writes=True)
    except Blocked as blocked:
        assert is_refused and "ada" not in blocked.detail and "hunter2" not in blocked.detail
    else:
        assert not is_refused


def test_a_long_word_is_read_once():
    """As a picture in hexadecimal is. A search from each of its letters would not end."""
    code = f"INSERT INTO pictures VALUES (0x{'FE' * 200_000}); DELETE FROM people WHERE email = 'ada'"
    with pytest.raises(Blocked):
        refuse_hidden_values(code, Name("PROD", "RAW", "PEOPLE"), ["ID", "EMAIL"], ["EMAIL"], writes=True)
