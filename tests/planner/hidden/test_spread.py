"""One warehouse with a table for each way in which something hidden can travel, planned once."""

import re

import pytest

from tests.support.migration import SHOP

MARKER = re.compile(r"SECRET\d", re.IGNORECASE)
ROWS, BLOCKED = "rows", "blocked"
SETUP = """
CREATE SCHEMA PROD.HR; CREATE DATABASE FAR; USE SCHEMA PROD.MART;
CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '***');
CREATE ROW ACCESS POLICY raw.few AS (n NUMBER) RETURNS BOOLEAN -> CURRENT_ROLE() = 'ACCOUNTADMIN' OR n < 2;
CREATE TABLE raw.people (id NUMBER, email VARCHAR MASKING POLICY raw.hide, town VARCHAR);
INSERT INTO raw.people VALUES (1, 'SECRET1', 'Oslo'), (2, 'SECRET2', 'Lima'), (3, 'SECRET3', 'Rome');
DELETE FROM raw.people WHERE email = 'SECRET3';
CREATE TABLE raw.cards (id NUMBER, pin VARCHAR MASKING POLICY raw.hide); INSERT INTO raw.cards VALUES (1, 'SECRET4');
CREATE TABLE raw.cases (id NUMBER, note VARCHAR); INSERT INTO raw.cases VALUES (1, 'open'), (2, 'SECRET5');
ALTER TABLE raw.cases ADD ROW ACCESS POLICY raw.few ON (id);
CREATE TABLE hr.pay (id NUMBER, s VARCHAR); INSERT INTO hr.pay VALUES (1, 'SECRET6');
CREATE TABLE far.public.users (id NUMBER, s VARCHAR MASKING POLICY prod.raw.hide);
INSERT INTO far.public.users VALUES (1, 'SECRET7');
"""
COPY, ACCEPT = {"action": "copy"}, {"on_policy": "accept_masked"}
OR_COPY = {"on_unresolved": "copy"}
T = "CREATE TABLE {t} AS "
PLAIN = T + "SELECT id, town AS s FROM raw.buyers; "
EMPTY = "CREATE TABLE {t} (id NUMBER, s VARCHAR); "
READS_PAY = "CREATE FUNCTION raw.f{t}() RETURNS VARCHAR AS 'SELECT MAX(s) FROM hr.pay'; "
VIRTUAL = "CREATE TABLE raw.m{t} (id NUMBER, s VARCHAR, v VARCHAR AS (LOWER(s))); "
OWN = PLAIN + "ALTER TABLE {t} MODIFY COLUMN s SET MASKING POLICY raw.hide; "
HELD = "CREATE TABLE raw.{t} AS SELECT * FROM hr.pay; "
STREAMED = "CREATE TABLE raw.{t} LIKE hr.pay; CREATE STREAM raw.s{t} ON TABLE raw.{t}; "
IN_A_SCHEMA = "CREATE SCHEMA a{t}; CREATE TABLE x AS SELECT * FROM hr.pay; USE SCHEMA mart; "
OWN_ROWS = PLAIN + "ALTER TABLE {t} ADD ROW ACCESS POLICY raw.few ON (id); "
STAGE = "CREATE STAGE raw.{t}; "
LOADED = "COPY INTO raw.{t} FROM @raw.{t}"
READS_VIRTUAL = VIRTUAL + "INSERT INTO raw.m{t} SELECT id, email FROM raw.people; " + T + "SELECT id, v FROM raw.m{t}; "
PIVOTED = "CREATE TEMP TABLE w{t} AS SELECT * FROM raw.sales PIVOT (SUM(price) FOR state IN (ANY)); "
COMPUTED = "CREATE TABLE raw.{t} AS SELECT * FROM raw.people; SET n = (SELECT 'raw.' || '{t}'); "
TOWNS = T + "SELECT id, town FROM raw.{t}; DROP TABLE raw.{t}"
NAMED_BY_PAY = "CREATE TABLE raw.{t} AS SELECT * FROM hr.pay PIVOT (SUM(id) FOR s IN (ANY)); "
READS_HELD = HELD + "CREATE FUNCTION raw.f{t}() RETURNS VARCHAR AS 'SELECT MAX(s) FROM prod.raw.{t}'; "
MATCHES = "SELECT id FROM raw.people WHERE email "

LISTED = "CREATE TEMP TABLE w{t} (e VARCHAR); INSERT INTO w{t} VALUES ('SECRET1'); "
IDS = "SELECT id FROM raw.people WHERE "
FILLED = "INSERT INTO {t} SELECT id, email FROM raw.people"
GUARDED = "CREATE TABLE {t} (id NUMBER, s VARCHAR MASKING POLICY raw.hide); "
JAVASCRIPT, PYTHON = "LANGUAGE JAVASCRIPT", "LANGUAGE PYTHON RUNTIME_VERSION = '3.11' HANDLER = 'f'"


def passed_to(body, language="", argument="email"):
    body = body.replace("{", "{{").replace("}", "}}")
    return (
        f"CREATE FUNCTION raw.f{{t}}(e VARCHAR) RETURNS VARCHAR {language} AS $${body}$$; "
        f"CREATE VIEW {{t}} AS SELECT id, prod.raw.f{{t}}({argument}) AS s FROM prod.raw.people"
    )


def surrogate_key(*parts):
    texts = (f"COALESCE(CAST({each} AS TEXT), '_dbt_utils_surrogate_key_null_')" for each in parts)
    return "MD5(CAST(" + " || '-' || ".join(texts) + " AS TEXT))"


def through_a_work_table(columns, then=""):
    return (
        f"CREATE TEMP TABLE w{{t}} (id NUMBER, e VARCHAR{columns}); INSERT INTO w{{t}} (id, e) "
        f"SELECT id, email FROM raw.people; {then}{T}SELECT id FROM w{{t}}"
    )


def staged(origin, then="TRUNCATE TABLE raw.{t}"):
    return (
        f"CREATE TABLE raw.{{t}} (id NUMBER, s VARCHAR); INSERT INTO raw.{{t}} SELECT $1, $2 FROM {origin}; "
        f"{T}SELECT * FROM raw.{{t}}; {then}"
    )


def through_a_dropped_table(filling):
    return f"CREATE TABLE raw.{{t}} (id NUMBER, s VARCHAR); {filling}; {T}SELECT * FROM raw.{{t}}; DROP TABLE raw.{{t}}"


def reloaded(origin, stage, table="raw.{t}"):
    return f"COPY INTO {stage} FROM (SELECT $1, $2 FROM {origin}); COPY INTO {table} FROM {stage}"


# The table's history, what is hidden in it, and its settings.
CASES = {
    "untouched": (T + "SELECT id, town FROM raw.people", []),
    "named": (T + "SELECT id, SPLIT_PART(email, '@', 2) AS s FROM raw.people", ["S"]),
    "first_by_all": (T + "SELECT email, id FROM raw.people ORDER BY ALL LIMIT 1", ROWS),
    "first_of_a_union": (T + "SELECT id, email FROM raw.people UNION ALL SELECT 1, '' ORDER BY 2 LIMIT 1", ROWS),
    "first_in_brackets": (T + "SELECT * FROM ((SELECT id, email FROM raw.people) ORDER BY 2 LIMIT 1)", ROWS),
    "beside_the_clock": (EMPTY + FILLED + "; UPDATE {t} SET s = TRIM('SECRET1 called ' || CURRENT_DATE)", BLOCKED),
    "in_an_event": (EMPTY + FILLED + "; UPDATE {t} SET s = TO_JSON({{'n': 42, '': RANDOM()}})", BLOCKED),
    "only_the_clock": (EMPTY + FILLED + "; UPDATE {t} SET s = TO_CHAR(CURRENT_DATE + 30, 'YYYY-MM-DD')", ["S"]),
    "backfilled": (EMPTY + FILLED + "; UPDATE {t} SET s = COALESCE(s, 'SECRET1') WHERE id = 2", BLOCKED),
    "pasted_row": (
        EMPTY + FILLED + "; MERGE INTO {t} USING (SELECT 2 n, 'SECRET2' e) ON id = n WHEN MATCHED THEN DELETE",
        BLOCKED,
    ),
    "pasted_values": (
        EMPTY + FILLED + "; DELETE FROM {t} USING (SELECT * FROM VALUES (2, 'SECRET2')) b WHERE id = column1",
        BLOCKED,
    ),
    "pasted_batch": (
        EMPTY + FILLED + "; CREATE TEMP TABLE w{t} LIKE {t}; INSERT INTO w{t} VALUES (2, 'SECRET2'); "
        "DELETE FROM {t} WHERE id IN (SELECT id FROM w{t})",
        BLOCKED,
    ),
    "star": (T + "SELECT * FROM raw.people", ["EMAIL"]),
    "star_without": (T + "SELECT * EXCLUDE email FROM raw.people", []),
    "whole_row": (T + "SELECT id, OBJECT_CONSTRUCT(*) AS s FROM raw.people", ["S"]),
    "identifier": (T + "SELECT id, IDENTIFIER('email') AS s FROM raw.people", ["S"]),
    "identifier_of_public": (T + "SELECT s FROM IDENTIFIER('far..users')", BLOCKED, COPY),
    "identifier_with_quotes": (
        '''CREATE VIEW raw."a""b" AS SELECT * FROM people; ''' + T + '''SELECT email FROM IDENTIFIER('raw."a""b"')''',
        ["EMAIL"],
    ),
    "alias_list": (T + "SELECT a, b, c FROM raw.people p (a, b, c)", ["B"]),
    "column_list": ("CREATE TABLE {t} (town, email) AS SELECT email, town FROM raw.people", ["TOWN"]),
    "united": (T + "SELECT id, town FROM raw.buyers UNION ALL SELECT id, email FROM raw.people", ["TOWN"]),
    "condition": (T + "SELECT id, IFF(email IS NULL, 'no', 'yes') AS s FROM raw.people", ["S"]),
    "fallback": (T + "SELECT id, COALESCE(email, 'unknown') AS s FROM raw.people", ["S"]),
    "ranked": (T + "SELECT id, RANK() OVER (ORDER BY email) AS s FROM raw.people", ["S"]),
    "virtual": (
        "CREATE TABLE {t} (id NUMBER, v VARCHAR AS (LOWER(s)), s VARCHAR); INSERT INTO {t} SELECT id, email "
        "FROM raw.people",
        ["V", "S"],
    ),
    "updated": (PLAIN + "UPDATE {t} t SET s = 'x' FROM raw.people p WHERE p.email = t.s", ["S"]),
    "renamed": (T + "SELECT id, email FROM raw.people; ALTER TABLE {t} RENAME COLUMN email TO s", ["S"]),
    "dropped_column": (T + "SELECT id, email FROM raw.people; ALTER TABLE {t} DROP COLUMN email", []),
    "refilled": (T + "SELECT id, email FROM raw.people; INSERT OVERWRITE INTO {t} SELECT * FROM raw.buyers", []),
    "rolled_back": (PLAIN + "BEGIN; INSERT INTO {t} SELECT id, email FROM raw.people; ROLLBACK", []),
    "emptied_staging": (staged("raw.people"), ["S"]),
    "replaced_staging": (staged("raw.people", "CREATE OR REPLACE TABLE raw.{t} (id NUMBER, s VARCHAR)"), ["S"]),
    "old_view": (
        "CREATE VIEW raw.{t} AS SELECT id, email AS s FROM people; " + T + "SELECT * FROM raw.{t}; "
        "CREATE OR REPLACE VIEW raw.{t} AS SELECT id, town AS s FROM people",
        ["S"],
    ),
    "view_of_reordered_columns": (
        "CREATE TABLE raw.{t} (a VARCHAR, b VARCHAR); CREATE VIEW raw.v{t} AS SELECT * FROM {t}; "
        "CREATE OR REPLACE TABLE raw.{t} AS SELECT email AS b, town AS a FROM raw.people; "
        + T + "SELECT * FROM raw.v{t}; DROP VIEW raw.v{t}; TRUNCATE raw.{t}",
        ["A"],
    ),
    "called": (
        "CREATE FUNCTION raw.f{t}(n NUMBER) RETURNS VARCHAR AS 'SELECT MAX(email) FROM people WHERE id = n'; "
        + T + "SELECT id, raw.f{t}(id) AS s FROM raw.buyers",
        ["S"],
    ),
    "old_function": (
        "CREATE FUNCTION raw.f{t}() RETURNS VARCHAR AS 'SELECT MAX(s) FROM hr.pay'; "
        + T + "SELECT id, raw.f{t}() AS s FROM raw.buyers; "
        "CREATE OR REPLACE FUNCTION raw.f{t}() RETURNS VARCHAR AS '''x'''",
        BLOCKED,
    ),
    "variable": ("SET v = (SELECT MAX(email) FROM raw.people); " + T + "SELECT id, $v AS s FROM raw.buyers", ["S"]),
    "filtered": (T + "SELECT id FROM raw.people WHERE email LIKE '%1'", ROWS),
    "bounded": (T + "SELECT id FROM raw.people WHERE email > 'M'", ROWS),
    "joined": (T + "SELECT b.id FROM raw.buyers b LEFT JOIN raw.people p ON p.email = b.town", ROWS),
    "grouped": (T + "SELECT COUNT(*) AS n FROM raw.people GROUP BY email", ROWS),
    "deleted": (PLAIN + "DELETE FROM {t} WHERE s IN (SELECT email FROM raw.people)", ROWS),
    "row_policy": (T + "SELECT COUNT(*) AS n FROM raw.cases WHERE note = 'open'", ROWS),
    "excluded_staging": (staged("hr.pay"), BLOCKED),
    "excluded_filter": (staged("raw.buyers WHERE id IN (SELECT id FROM hr.pay)"), BLOCKED),
    "excluded_long_ago": (T + "SELECT * FROM hr.pay; INSERT OVERWRITE INTO {t} SELECT * FROM raw.buyers", []),
    "omitted_staging": (staged("raw.cards"), BLOCKED),
    "omitted_by_place": (T + "SELECT b FROM raw.cards c (a, b)", BLOCKED),
    "beside_omitted": (T + "SELECT id FROM raw.cards", []),
    "copy_of_masked": (T + "SELECT id, email FROM raw.people", BLOCKED, COPY),
    "copy_of_open": (T + "SELECT id, town FROM raw.people", [], COPY),
    "copy_from_outside": (T + "SELECT * FROM far.public.users", BLOCKED, COPY),
    "copy_with_policy": ("CREATE TABLE {t} CLONE raw.people", ["EMAIL"], COPY | ACCEPT),
    "copy_by_name": (T + "SELECT COUNT(*) AS n FROM hr.pay", [], COPY),
    "copy_further_down": (staged("hr.pay"), BLOCKED, COPY),
    "copy_of_cut_text": (T + "SELECT id, town FROM raw.people" + " " * 100_000 + "WHERE id > 0", BLOCKED, COPY),
    "copy_of_stream": (
        "CREATE TABLE raw.{t} (id NUMBER, s VARCHAR); CREATE STREAM raw.s{t} ON TABLE raw.{t}; "
        "INSERT INTO raw.{t} SELECT * FROM hr.pay; " + T + "SELECT id, s FROM raw.s{t}; DROP STREAM raw.s{t}",
        BLOCKED,
        COPY,
    ),
    "by_stage": (
        "CREATE STAGE raw.{t}; COPY INTO @raw.{t} FROM hr.pay; CREATE TABLE {t} (id NUMBER, s VARCHAR); "
        "COPY INTO {t} FROM @raw.{t}",
        BLOCKED,
    ),
    "by_open_stage": (
        "CREATE STAGE raw.{t}; COPY INTO @raw.{t} FROM raw.buyers; CREATE TABLE {t} (id NUMBER, s VARCHAR); "
        "COPY INTO {t} FROM @raw.{t}",
        [],
    ),
    "by_stage_and_dropped_table": (
        "CREATE STAGE raw.{t}; " + through_a_dropped_table(reloaded("hr.pay", "@raw.{t}/out/")),
        BLOCKED,
    ),
    "by_open_stage_and_dropped_table": (
        "CREATE STAGE raw.{t}; " + through_a_dropped_table(reloaded("raw.buyers", "@raw.{t}")),
        [],
    ),
    "by_pipe_and_dropped_table": (
        "CREATE STAGE raw.{t}; COPY /* out */ INTO @raw.{t} FROM hr.pay; "
        + through_a_dropped_table("CREATE PIPE raw.{t} AS COPY INTO raw.{t} FROM @raw.{t}; ALTER PIPE raw.{t} REFRESH"),
        BLOCKED,
    ),
    "by_two_stages_and_a_view": (
        READS_PAY + "CREATE STAGE raw.a{t}; CREATE STAGE raw.b{t}; COPY INTO @raw.a{t} FROM (SELECT raw.f{t}()); "
        "COPY INTO @raw.b{t} FROM (SELECT $1 FROM @raw.a{t}); CREATE VIEW raw.{t} AS SELECT $1 AS s FROM @raw.b{t}; "
        + T + "SELECT * FROM raw.{t}; DROP VIEW raw.{t}",
        BLOCKED,
    ),
    "by_user_stage": (EMPTY + reloaded("raw.people", "@~/x/", "{t}"), BLOCKED),
    "by_table_stage": (EMPTY + "COPY INTO @%{t} FROM hr.pay; COPY INTO {t}", BLOCKED),
    "by_computed_input": (
        "SET n = (SELECT 'hr.p' || 'ay'); " + through_a_dropped_table("INSERT INTO raw.{t} SELECT * FROM TABLE($n)"),
        BLOCKED,
    ),
    "by_computed_target": (
        "SET n = (SELECT 'raw.' || '{t}'); "
        + through_a_dropped_table("INSERT INTO IDENTIFIER($n) SELECT * FROM hr.pay"),
        BLOCKED,
    ),
    "by_cloned_view": (
        "CREATE SCHEMA a{t}; CREATE VIEW v AS SELECT * FROM hr.pay; CREATE SCHEMA b{t} CLONE a{t}; USE SCHEMA mart; "
        + T + "SELECT * FROM b{t}.v; DROP SCHEMA b{t}",
        BLOCKED,
    ),
    "called_in_values": (READS_PAY + EMPTY + "INSERT INTO {t} VALUES (1, raw.f{t}())", BLOCKED),
    "called_by_identifier": (READS_PAY + T + "SELECT IDENTIFIER('raw.f{t}')() AS s", BLOCKED),
    "dropped_overload": (
        READS_PAY + "CREATE FUNCTION raw.f{t}(n NUMBER) RETURNS NUMBER AS 'n'; "
        + T + "SELECT id, raw.f{t}() AS s FROM raw.buyers; DROP FUNCTION raw.f{t}()",
        BLOCKED,
    ),
    "column_in_another_case": (T + 'SELECT email FROM (SELECT 1 AS "email"), raw.people', ["EMAIL"]),
    "alias_in_another_case": (T + 'SELECT p.email FROM (SELECT 1 AS email) "p", raw.people p', ["EMAIL"]),
    "cte_in_another_case": (
        T + 'WITH a AS (SELECT email FROM raw.people), "a" AS (SELECT 1 AS email) SELECT email FROM a',
        ["EMAIL"],
    ),
    "virtual_of_a_merges_target": (
        "CREATE TABLE {t} (id NUMBER, v VARCHAR AS (LOWER(s)), s VARCHAR, u VARCHAR); "
        "MERGE INTO {t} t USING raw.people p ON t.id = p.id WHEN NOT MATCHED THEN INSERT VALUES (p.id, p.email, NULL); "
        "MERGE INTO {t} t USING raw.people p ON t.id = p.id WHEN MATCHED THEN UPDATE SET u = v",
        ["V", "S", "U"],
    ),
    "virtual_by_like": (
        VIRTUAL + "CREATE TEMP TABLE raw.{t} LIKE raw.m{t}; INSERT INTO raw.{t} SELECT id, email FROM raw.people; "
        + T + "SELECT id, v FROM raw.{t}",
        ["V"],
    ),
    "virtual_added": (
        "CREATE TABLE raw.{t} AS SELECT id, email FROM raw.people; "
        "ALTER TABLE raw.{t} ADD v VARCHAR AS (LOWER(email)); "
        + T + "SELECT id, v FROM raw.{t}; DROP TABLE raw.{t}",
        ["V"],
    ),
    "constant_in_unused_column": (T + "SELECT id FROM (SELECT id, email = 'SECRET1' AS vip FROM raw.people)", BLOCKED),
    "constant_intersected": (
        T + "SELECT COUNT(*) AS n FROM (SELECT email FROM raw.people INTERSECT SELECT 'SECRET1')",
        BLOCKED,
    ),
    "constant_looked_up": (T + "SELECT id, OBJECT_CONSTRUCT('SECRET1', 1)[email] AS s FROM raw.people", BLOCKED),
    "constant_key": (T + "SELECT id, TRY_PARSE_JSON(email)['domain'] AS s FROM raw.people", ["S"]),
    "constant_argument": (
        "CREATE FUNCTION raw.f{t}(a VARCHAR, b VARCHAR) RETURNS BOOLEAN AS 'a = b'; "
        + T + "SELECT id, raw.f{t}(email, 'SECRET1') AS s FROM raw.people",
        BLOCKED,
    ),
    "constant_in_a_body": (
        "CREATE FUNCTION raw.g{t}(a VARCHAR) RETURNS BOOLEAN AS $$ LOWER(a) = 'SECRET1' $$; "
        "CREATE FUNCTION raw.f{t}(a VARCHAR) RETURNS BOOLEAN AS 'prod.raw.g{t}(a)'; "
        + T + "SELECT id, raw.f{t}(email) AS s FROM raw.people",
        BLOCKED,
    ),
    "constant_in_a_body_for_an_open_column": (
        "CREATE FUNCTION raw.f{t}(a VARCHAR) RETURNS BOOLEAN AS $$ a = 'Bergen' $$; "
        + T + "SELECT id, raw.f{t}(town) AS s FROM raw.people",
        [],
    ),
    "by_a_variable_in_a_view": (
        "SET {t} = (SELECT MAX(s) FROM hr.pay); CREATE VIEW raw.v{t} AS SELECT 1 AS id, ${t} AS s; "
        + through_a_dropped_table("INSERT INTO raw.{t} SELECT * FROM raw.v{t}"),
        BLOCKED,
    ),
    "by_a_variable_in_a_default": (
        "SET {t} = (SELECT MAX(s) FROM hr.pay); CREATE TABLE raw.{t} (id NUMBER, s VARCHAR DEFAULT ${t}); "
        "INSERT INTO raw.{t} (id) VALUES (1); " + T + "SELECT * FROM raw.{t}",
        BLOCKED,
    ),
    "by_a_renamed_stage": (
        "CREATE STAGE raw.old{t}; COPY INTO @raw.old{t} FROM hr.pay; ALTER STAGE raw.old{t} RENAME TO raw.{t}; "
        + through_a_dropped_table("COPY INTO raw.{t} FROM @raw.{t}"),
        BLOCKED,
    ),
    "by_result": (
        "SELECT * FROM hr.pay; " + T + "SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))",
        BLOCKED,
        OR_COPY,
    ),
    "by_time_travel": (
        "CREATE TABLE raw.{t} AS SELECT * FROM hr.pay; TRUNCATE raw.{t}; SET q = LAST_QUERY_ID(); "
        "CREATE TABLE {t} CLONE raw.{t} BEFORE (STATEMENT => $q)",
        BLOCKED,
        OR_COPY,
    ),
    # A pattern's copy needs no SQL and lets nothing out, so only what is hidden can block these.
    "by_restored_schema_by_pattern": (
        IN_A_SCHEMA + "TRUNCATE a{t}.x; SET q = LAST_QUERY_ID(); CREATE SCHEMA b{t} CLONE a{t} "
        "BEFORE (STATEMENT => $q); USE SCHEMA mart; " + T + "SELECT * FROM b{t}.x; DROP SCHEMA b{t}",
        BLOCKED,
    ),
    "undropped_by_pattern": (
        HELD + "CREATE OR REPLACE TABLE raw.{t} LIKE raw.buyers; ALTER TABLE raw.{t} RENAME TO raw.bad{t}; "
        "DROP TABLE raw.bad{t}; UNDROP TABLE raw.{t}; " + T + "SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "undropped_in_a_renamed_schema_by_pattern": (
        IN_A_SCHEMA + "DROP TABLE a{t}.x; ALTER SCHEMA a{t} RENAME TO b{t}; UNDROP TABLE b{t}.x; "
        + T + "SELECT * FROM b{t}.x; DROP SCHEMA b{t}",
        BLOCKED,
    ),
    "second_undropped_schema_by_pattern": (
        IN_A_SCHEMA + "CREATE OR REPLACE SCHEMA a{t}; CREATE TABLE x (id NUMBER); USE SCHEMA mart; DROP SCHEMA a{t}; "
        "UNDROP SCHEMA a{t}; ALTER SCHEMA a{t} RENAME TO b{t}; UNDROP SCHEMA a{t}; "
        + T + "SELECT * FROM a{t}.x; DROP SCHEMA a{t}",
        BLOCKED,
    ),
    "undropped_in_a_swapped_schema_by_pattern": (
        IN_A_SCHEMA + "CREATE SCHEMA b{t}; CREATE TABLE x (id NUMBER); DROP TABLE x; DROP TABLE a{t}.x; "
        "USE SCHEMA mart; ALTER SCHEMA a{t} SWAP WITH b{t}; UNDROP TABLE b{t}.x; "
        + T + "SELECT * FROM b{t}.x; DROP SCHEMA b{t}",
        BLOCKED,
    ),
    "view_in_a_renamed_schema_by_pattern": (
        IN_A_SCHEMA + "CREATE VIEW a{t}.v AS SELECT * FROM x; ALTER SCHEMA a{t} RENAME TO b{t}; "
        + T + "SELECT * FROM b{t}.v; DROP SCHEMA b{t}",
        BLOCKED,
    ),
    "committed_by_a_grant_by_pattern": (
        through_a_dropped_table(
            "BEGIN; INSERT INTO raw.{t} SELECT * FROM hr.pay; GRANT SELECT ON TABLE raw.{t} TO ROLE PUBLIC; ROLLBACK"
        ),
        BLOCKED,
    ),
    "stream_in_public_by_pattern": (
        "CREATE STREAM public.s{t} ON TABLE hr.pay SHOW_INITIAL_ROWS = TRUE; "
        + through_a_dropped_table("INSERT INTO raw.{t} SELECT id, s FROM s{t}; DROP STREAM public.s{t}"),
        BLOCKED,
    ),
    "function_named_by_a_variable_by_pattern": (
        "SET n = 'raw.f{t}'; " + READS_PAY.replace("raw.f{t}", "IDENTIFIER($n)")
        + T + "SELECT raw.f{t}() AS s; DROP FUNCTION raw.f{t}()",
        BLOCKED,
    ),
    "stream_replaced_by_pattern": (
        STREAMED + "INSERT INTO raw.{t} SELECT * FROM hr.pay; " + T + "SELECT id, s FROM raw.s{t}; "
        "CREATE OR REPLACE STREAM raw.s{t} ON TABLE raw.buyers; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "stream_of_a_renamed_table_by_pattern": (
        STREAMED + "ALTER TABLE raw.{t} RENAME TO raw.b{t}; INSERT INTO raw.b{t} SELECT * FROM hr.pay; "
        + T + "SELECT id, s FROM raw.s{t}; DROP STREAM raw.s{t}; DROP TABLE raw.b{t}",
        BLOCKED,
    ),
    "stream_by_variable_in_a_renamed_schema_by_pattern": (
        "SET n = 'hr.pay'; CREATE SCHEMA a{t}; CREATE STREAM s ON TABLE IDENTIFIER($n) SHOW_INITIAL_ROWS = TRUE; "
        "USE SCHEMA mart; ALTER SCHEMA a{t} RENAME TO b{t}; CREATE TABLE raw.{t} AS SELECT id, s FROM b{t}.s; "
        + T + "SELECT * FROM raw.{t}; DROP SCHEMA b{t}; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "renamed_function_by_pattern": (
        READS_PAY + "ALTER FUNCTION raw.f{t}() RENAME TO raw.g{t}; "
        + T + "SELECT raw.g{t}() AS s; DROP FUNCTION raw.g{t}()",
        BLOCKED,
    ),
    "by_result_in_a_view_by_pattern": (
        "SELECT * FROM hr.pay; CREATE VIEW raw.{t} AS SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID())); "
        "SELECT * FROM hr.pay; " + T + "SELECT * FROM raw.{t}; DROP VIEW raw.{t}",
        BLOCKED,
    ),
    "retyped": (
        "CREATE TABLE raw.{t} (id NUMBER, s VARCHAR MASKING POLICY raw.hide); "
        "INSERT INTO raw.{t} VALUES (1, 'SECRET9'); " + T + "SELECT * FROM raw.{t}; "
        "ALTER TABLE raw.{t} ADD n VARCHAR MASKING POLICY raw.hide; UPDATE raw.{t} SET n = s; "
        "ALTER TABLE raw.{t} DROP COLUMN s; ALTER TABLE raw.{t} RENAME COLUMN n TO s",
        BLOCKED,
        COPY,
    ),
    "own_row_selected": (OWN_ROWS + "INSERT INTO {t} SELECT 5, 'SECRET8'", BLOCKED, ACCEPT),
    "own_row_numbered": (OWN_ROWS + "INSERT INTO {t} SELECT MAX(id) + 1, 'SECRET8' FROM {t}", BLOCKED, ACCEPT),
    "own_row_merged": (
        OWN_ROWS + "MERGE INTO {t} t USING raw.buyers b ON t.id = b.id WHEN MATCHED THEN UPDATE SET s = 'SECRET8' "
        "WHEN NOT MATCHED THEN INSERT VALUES (b.id, b.town)",
        BLOCKED,
        ACCEPT,
    ),
    "own_row_through_work": (
        OWN_ROWS + "CREATE TEMP TABLE w{t} LIKE raw.buyers; INSERT INTO w{t} VALUES (5, 'SECRET8'); "
        "INSERT INTO {t} SELECT * FROM w{t}",
        BLOCKED,
        ACCEPT,
    ),
    "own_rows_labelled": (OWN_ROWS + "INSERT INTO {t} SELECT id, 'web' FROM raw.buyers", ROWS, ACCEPT),
    "view_with_own_rows": (
        "CREATE VIEW {t} WITH ROW ACCESS POLICY raw.few ON (id) AS SELECT 5 AS id, 'SECRET8' AS s",
        BLOCKED,
        ACCEPT,
    ),
    "view_with_own_policy": ("CREATE VIEW {t} (s WITH MASKING POLICY raw.hide) AS SELECT 'SECRET8'", BLOCKED, ACCEPT),
    "pivot_of_hidden_rows": (T + "SELECT * FROM raw.cases PIVOT (SUM(id) FOR note IN (ANY))", BLOCKED),
    "by_dynamic_table": (
        "CREATE DYNAMIC TABLE raw.{t} TARGET_LAG = '1 minute' WAREHOUSE = compute_wh AS SELECT id, email AS s "
        "FROM prod.raw.people; " + T + "SELECT * FROM raw.{t}",
        ["S"],
    ),
    "by_insert_all": (
        PLAIN + "INSERT ALL INTO {t} (s, id) VALUES (email, id) SELECT id, email FROM raw.people",
        ["S"],
    ),
    "flattened": (T + "SELECT f.value AS s FROM raw.people, LATERAL FLATTEN(SPLIT(email, '@')) f", ROWS),
    "key": ("CREATE TABLE {t} (s VARCHAR PRIMARY KEY, id NUMBER) AS SELECT email, id FROM raw.people", ["S"]),
    "argument": (
        "CREATE FUNCTION raw.f{t}(e VARCHAR) RETURNS VARCHAR AS 'SELECT MAX(email) FROM people WHERE email = e'; "
        + T + "SELECT id, raw.f{t}('SECRET1') AS s FROM raw.buyers",
        BLOCKED,
    ),
    "copy_by_pattern": (T + "SELECT * FROM hr.pay", BLOCKED),
    "own_policy": (OWN, ["S"], ACCEPT),
    "own_constant": (OWN + "UPDATE {t} SET s = COALESCE(s, 'SECRET8')", BLOCKED, ACCEPT),
    "own_pieces": (OWN + "UPDATE {t} SET s = id || '@SECRET8'", BLOCKED, ACCEPT),
    "own_null": (OWN + "UPDATE {t} SET s = NULL WHERE id = 7", ["S"], ACCEPT),
    "own_through_work": (
        OWN + "CREATE TEMP TABLE w{t} AS SELECT 1 AS id, 'SECRET8' AS s; INSERT INTO {t} SELECT id, LOWER(s) FROM w{t}",
        BLOCKED,
        ACCEPT,
    ),
    "fed_constant": (T + "SELECT id, email FROM raw.people; INSERT INTO {t} VALUES (9, 'SECRET8')", BLOCKED),
    "dropped_constant": (
        T + "SELECT id, email FROM raw.people; UPDATE {t} SET email = 'SECRET8'; ALTER TABLE {t} DROP COLUMN email",
        BLOCKED,
    ),
    "hashed_constant": (T + "SELECT MD5(email) AS s FROM raw.people; INSERT INTO {t} SELECT MD5('SECRET8')", BLOCKED),
    "hash_compared": (T + "SELECT id FROM raw.people WHERE SHA2(LOWER(email)) <> SHA2(LOWER('SECRET1'))", BLOCKED),
    "stored_hash": (T + "SELECT MD5(email) AS s FROM raw.people; DELETE FROM {t} WHERE s = MD5('SECRET1')", BLOCKED),
    "unknown_member": (T + "SELECT MD5(email) AS s FROM raw.people UNION ALL SELECT MD5('-1')", ["S"]),
    "chosen_constant": (T + "SELECT id, IFF(id = 1, 'SECRET8', email) AS s FROM raw.people", BLOCKED),
    "compared": (T + "SELECT id FROM raw.people WHERE LOWER(email) IN ('a', 'SECRET1')", BLOCKED),
    "searched": (T + "SELECT id FROM raw.people WHERE email LIKE '%SECRET1%'", BLOCKED),
    "looked_up": (T + "SELECT id FROM raw.people JOIN (SELECT 'SECRET1' AS email) USING (email)", BLOCKED),
    "view_compared": ("CREATE VIEW {t} AS SELECT id FROM raw.people WHERE email <> 'SECRET1'", BLOCKED),
    "loaded_elsewhere": (
        "CREATE TEMP TABLE w{t} (id NUMBER, s VARCHAR); INSERT INTO w{t} VALUES (5, 'SECRET8'); "
        "INSERT INTO raw.people (id, email) SELECT * FROM w{t}; "
        + T + "SELECT b.id FROM raw.buyers b JOIN w{t} USING (id)",
        BLOCKED,
    ),
    "constant_trimmed": (T + "SELECT id, TRIM(email, 'SECRET1') AS s FROM raw.people", BLOCKED),
    "constant_split": (T + "SELECT id, SPLIT_PART(email, 'SECRET1', 1) AS s FROM raw.people", BLOCKED),
    "constant_bound": (T + "SELECT id FROM raw.people WHERE email > 'SECRET1'", BLOCKED),
    "constant_format": (T + "SELECT TO_CHAR(TRY_TO_DATE(email, 'YYYY-MM-DD'), 'MMMM DD') s FROM raw.people", ["S"]),
    "constant_separator": (T + "SELECT LISTAGG(email, ' and also ') AS s FROM raw.people", ["S"]),
    "variable_of_rolled_back_rows": (
        "CREATE TABLE raw.{t} LIKE hr.pay; BEGIN; INSERT INTO raw.{t} SELECT * FROM hr.pay; "
        "SET v = (SELECT MAX(s) FROM raw.{t}); ROLLBACK; " + T + "SELECT id, $v AS s FROM raw.buyers",
        BLOCKED,
    ),
    "files_of_rolled_back_rows": (
        "CREATE STAGE raw.{t}; CREATE TABLE raw.w{t} LIKE hr.pay; " + EMPTY + "BEGIN; INSERT INTO raw.w{t} "
        "SELECT * FROM hr.pay; COPY INTO @raw.{t} FROM raw.w{t}; ROLLBACK; COPY INTO {t} FROM @raw.{t}",
        BLOCKED,
    ),
    "by_stages_at_one_url": (
        "CREATE STAGE raw.a{t} URL = 's3://files/hr/'; CREATE STAGE raw.b{t} URL = 's3://files/'; "
        "COPY INTO @raw.a{t} FROM hr.pay; " + EMPTY + "COPY INTO {t} FROM @raw.b{t}/hr/",
        BLOCKED,
    ),
    "by_a_stage_in_the_same_bucket": (
        "CREATE STAGE raw.{t} URL = 's3://files/shop/'; " + EMPTY + "COPY INTO {t} FROM @raw.{t}",
        [],
    ),
    "by_a_stage_in_a_renamed_schema": (
        "CREATE SCHEMA a{t}; CREATE STAGE out; COPY INTO @out FROM hr.pay; USE SCHEMA mart; "
        "ALTER SCHEMA a{t} RENAME TO b{t}; " + through_a_dropped_table("COPY INTO raw.{t} FROM @b{t}.out"),
        BLOCKED,
    ),
    "query_texts_by_pattern": (T + "SELECT query_text FROM snowflake.account_usage.query_history", BLOCKED),
    "computed_input_gone_by_pattern": (
        HELD + "SET n = (SELECT 'raw.' || '{t}'); " + T + "SELECT * FROM IDENTIFIER($n); DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "computed_open_by_pattern": ("SET n = (SELECT 'raw.buy' || 'ers'); " + T + "SELECT * FROM IDENTIFIER($n)", []),
    "computed_target_and_gone_input_by_pattern": (
        HELD + EMPTY + "SET n = (SELECT 'mart.' || '{t}'); INSERT INTO IDENTIFIER($n) SELECT * FROM raw.{t}; "
        "DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "computed_creation_by_pattern": (
        HELD + "SET n = (SELECT 'mart.' || '{t}'); CREATE TABLE IDENTIFIER($n) AS SELECT * FROM raw.{t}; "
        "DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "cut_before_a_gone_input_by_pattern": (
        HELD + T + "SELECT * FROM raw.buyers" + " " * 100_000 + "UNION ALL SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "dropped_policy": (
        "CREATE TABLE raw.{t} (id NUMBER, s VARCHAR MASKING POLICY raw.hide); "
        "INSERT INTO raw.{t} VALUES (1, 'SECRET9'); " + T + "SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
        COPY,
    ),
    "dropped_column_with_policy": (
        "CREATE TABLE raw.{t} (id NUMBER, s VARCHAR); INSERT INTO raw.{t} VALUES (1, 'SECRET9'); "
        + T + "SELECT * FROM raw.{t}; ALTER TABLE raw.{t} RENAME COLUMN s TO r; "
        "ALTER TABLE raw.{t} MODIFY COLUMN r SET MASKING POLICY raw.hide; ALTER TABLE raw.{t} DROP COLUMN r",
        BLOCKED,
        COPY,
    ),
    "dropped_row_policy": (
        "CREATE TABLE raw.{t} (id NUMBER, s VARCHAR); INSERT INTO raw.{t} VALUES (5, 'SECRET9'); "
        "ALTER TABLE raw.{t} ADD ROW ACCESS POLICY raw.few ON (id); " + T + "SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
        COPY,
    ),
    "dropped_after_its_policy_was_unset": (
        "CREATE TABLE raw.{t} (id NUMBER, s VARCHAR MASKING POLICY raw.hide); INSERT INTO raw.{t} VALUES (1, 'open'); "
        "ALTER TABLE raw.{t} MODIFY COLUMN s UNSET MASKING POLICY; " + T + "SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        [],
        COPY,
    ),
    "virtual_dropped": (READS_VIRTUAL + "ALTER TABLE raw.m{t} DROP COLUMN v", BLOCKED, COPY),
    "virtual_renamed": (READS_VIRTUAL + "ALTER TABLE raw.m{t} RENAME COLUMN v TO w", BLOCKED, COPY),
    "added_default_by_pattern": (
        T + "SELECT 1 AS id; SET v = (SELECT MAX(s) FROM hr.pay); ALTER TABLE {t} ADD s VARCHAR DEFAULT $v",
        BLOCKED,
    ),
    "variable_in_a_load_by_pattern": (
        STAGE + EMPTY + "COPY INTO @raw.{t} FROM raw.buyers; SET v = (SELECT MAX(s) FROM hr.pay); "
        "COPY INTO {t} FROM (SELECT $1, $v FROM @raw.{t})",
        BLOCKED,
    ),
    "policy_by_like_by_pattern": (
        "CREATE TEMP TABLE w{t} LIKE raw.cards; INSERT INTO w{t} VALUES (1, 'SECRET9'); " + T + "SELECT * FROM w{t}",
        BLOCKED,
    ),
    "dropped_policy_by_like_by_pattern": (
        "CREATE TABLE raw.{t} LIKE raw.cards; INSERT INTO raw.{t} VALUES (1, 'SECRET9'); "
        + T + "SELECT * FROM raw.{t}; ALTER TABLE raw.{t} DROP COLUMN pin",
        BLOCKED,
    ),
    "beside_a_policy_by_like": (
        "CREATE TEMP TABLE w{t} LIKE raw.people; INSERT INTO w{t} SELECT * FROM raw.people; "
        + T + "SELECT id, town FROM w{t}",
        [],
    ),
    "function_in_public_by_pattern": (
        "CREATE FUNCTION f{t}() RETURNS NUMBER AS '1'; DROP FUNCTION f{t}(); "
        + READS_PAY.replace("raw.", "public.") + T + "SELECT f{t}() AS s",
        BLOCKED,
    ),
    "merged_from_a_stage_by_pattern": (
        STAGE + "COPY INTO @raw.{t} FROM hr.pay; " + through_a_dropped_table(
            "MERGE INTO raw.{t} USING @raw.{t} f ON FALSE WHEN NOT MATCHED THEN INSERT VALUES (f.$1, f.$2)"
        ),
        BLOCKED,
    ),
    "unloaded_view_of_that_day_by_pattern": (
        STAGE + "CREATE TABLE raw.h{t} AS SELECT * FROM hr.pay; CREATE VIEW raw.v{t} AS SELECT * FROM raw.h{t}; "
        "COPY INTO @raw.{t} FROM raw.v{t}; CREATE OR REPLACE TABLE raw.h{t} LIKE raw.buyers; "
        + through_a_dropped_table(LOADED),
        BLOCKED,
    ),
    "computed_target_of_a_load_by_pattern": (
        STAGE + "COPY INTO @raw.{t} FROM hr.pay; SET n = (SELECT 'raw.' || '{t}'); "
        + through_a_dropped_table("COPY INTO IDENTIFIER($n) FROM @raw.{t}"),
        BLOCKED,
    ),
    "schema_cloned_if_missing_by_pattern": (
        "CREATE SCHEMA IF NOT EXISTS a{t} CLONE hr; CREATE TABLE IF NOT EXISTS a{t}.pay LIKE raw.buyers; "
        "USE SCHEMA mart; " + T + "SELECT * FROM a{t}.pay; DROP SCHEMA a{t}",
        BLOCKED,
    ),
    "truncated_in_another_schema_by_pattern": (
        "CREATE TABLE public.w{t} AS SELECT * FROM hr.pay; TRUNCATE TABLE IF EXISTS w{t}; "
        + T + "SELECT * FROM public.w{t}; DROP TABLE public.w{t}",
        BLOCKED,
    ),
    "deleted_under_a_policy_by_pattern": (
        HELD + "CREATE ROW ACCESS POLICY raw.p{t} AS (n NUMBER) RETURNS BOOLEAN -> n > 5; "
        "ALTER TABLE raw.{t} ADD ROW ACCESS /* few */ POLICY raw.p{t} ON (id); DELETE FROM raw.{t}; "
        "ALTER TABLE raw.{t} DROP ALL ROW ACCESS POLICIES; " + T + "SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "named_for_a_copy_once": (
        "CREATE TABLE {t} AS SELECT * FROM hr.pay; ALTER TABLE {t} RENAME TO t_once_named_by_pattern; " + PLAIN,
        [],
        COPY,
    ),
    "once_named_by_pattern": ("SELECT 1", BLOCKED),
    "open_columns_of_a_stream_by_pattern": (
        "CREATE STREAM raw.{t} ON TABLE raw.people SHOW_INITIAL_ROWS = TRUE; " + T + "SELECT id, town FROM raw.{t}",
        [],
    ),
    "table_behind_a_dropped_stream_by_pattern": (
        "CREATE TABLE public.s{t} AS SELECT * FROM hr.pay; CREATE STREAM s{t} ON TABLE raw.buyers; DROP STREAM s{t}; "
        + through_a_dropped_table("INSERT INTO raw.{t} SELECT * FROM s{t}"),
        BLOCKED,
    ),
    "named_like_a_history": (T + "SELECT id AS load_history_id, 'from $5' AS s FROM raw.buyers", []),
    "constant_in_unresolved_sql": (
        PIVOTED + T + "SELECT p.* FROM raw.people p JOIN w{t} w ON w.id = p.id WHERE email = 'SECRET1'",
        BLOCKED,
    ),
    "unresolved_sql": (PIVOTED + T + "SELECT p.* FROM raw.people p JOIN w{t} w ON w.id = p.id LIMIT 50", ROWS),
    "constant_in_an_emptied_work_table": (
        "CREATE TEMP TABLE w{t} AS " + MATCHES + "= 'SECRET1'; TRUNCATE w{t}; "
        "INSERT INTO w{t} SELECT id FROM raw.buyers; " + T + "SELECT * FROM w{t}",
        BLOCKED,
    ),
    "constant_in_a_view": (
        "CREATE VIEW raw.{t} AS SELECT 'SECRET1' AS e; " + T + MATCHES + "IN (SELECT e FROM raw.{t})",
        BLOCKED,
    ),
    "constant_returned": (
        "CREATE FUNCTION raw.f{t}(n NUMBER) RETURNS VARCHAR AS $$ IFF(n = 1, 'SECRET1', NULL) $$; "
        + T + MATCHES + "= raw.f{t}(id)",
        BLOCKED,
    ),
    "label_returned": (
        "CREATE FUNCTION raw.f{t}(e VARCHAR) RETURNS VARCHAR AS $$ IFF(e IS NULL, 'missing', 'present') $$; "
        + T + "SELECT id, raw.f{t}(email) AS s FROM raw.people",
        ["S"],
    ),
    "constant_for_a_table_function": (
        "CREATE FUNCTION raw.f{t}(e VARCHAR) RETURNS TABLE (id NUMBER) AS '" + MATCHES + "= e'; "
        + T + "SELECT * FROM TABLE(raw.f{t}('SECRET1'))",
        BLOCKED,
    ),
    "constant_fallback_compared": (T + "SELECT id FROM raw.people WHERE email = COALESCE(town, 'SECRET1')", BLOCKED),
    "constant_piece_compared": (T + "SELECT id FROM raw.people WHERE email = town || 'SECRET1'", BLOCKED),
    "constant_beside_the_clock": (T + "SELECT id FROM raw.people WHERE email = 'SECRET1' || CURRENT_DATE", BLOCKED),
    "by_place_in_insert_all": (EMPTY + "INSERT ALL INTO {t} VALUES ($1, $2) SELECT id, email FROM raw.people", ["S"]),
    "constant_picked": (T + "SELECT id FROM raw.people WHERE email = SPLIT_PART('SECRET1,b', ',', id)", BLOCKED),
    "constant_in_a_list": (T + "SELECT id FROM raw.people WHERE email = ARRAY_CONSTRUCT('SECRET1')[id - 1]", BLOCKED),
    "constant_put_in": (T + "SELECT id FROM raw.people WHERE email = REPLACE(town, 'Oslo', 'SECRET1')", BLOCKED),
    "joined_to_a_field": (T + "SELECT id FROM raw.people WHERE email = TRY_PARSE_JSON(town)['address']", ROWS),
    "joined_with_fallbacks": (
        T + "SELECT a.id FROM raw.people a JOIN raw.people b ON COALESCE(a.email, 'none') = COALESCE(b.email, 'none')",
        ROWS,
    ),
    "constant_as_an_arguments_default": (
        "CREATE FUNCTION raw.f{t}(a VARCHAR, b VARCHAR DEFAULT 'SECRET1') RETURNS BOOLEAN AS 'a = b'; "
        + T + "SELECT id, raw.f{t}(email) AS s FROM raw.people",
        BLOCKED,
    ),
    "constant_default_looked_up": (
        "CREATE FUNCTION raw.f{t}(b VARCHAR DEFAULT 'SECRET1') RETURNS VARCHAR AS "
        "'SELECT MAX(email) FROM people WHERE email = b'; " + T + "SELECT raw.f{t}() AS s",
        BLOCKED,
    ),
    "constant_as_a_work_tables_default": (
        "CREATE TEMP TABLE w{t} (id NUMBER, x VARCHAR DEFAULT 'SECRET1'); INSERT INTO w{t} (id) VALUES (1); "
        + T + "SELECT p.id FROM raw.people p JOIN w{t} ON x = email",
        BLOCKED,
    ),
    "own_user": (OWN + "INSERT INTO {t} SELECT id, CURRENT_USER() FROM raw.buyers", BLOCKED, ACCEPT),
    "view_of_the_users_rows": ("CREATE VIEW {t} AS SELECT id FROM raw.people WHERE email = CURRENT_USER()", ROWS),
    "pivoted_by_pattern": (T + "SELECT * FROM raw.people PIVOT (SUM(id) FOR email IN (ANY))", BLOCKED),
    "default_of_an_old_function_by_pattern": (
        READS_PAY + "CREATE TABLE {t} (id NUMBER, s VARCHAR DEFAULT raw.f{t}()); INSERT INTO {t} (id) VALUES (1); "
        "CREATE OR REPLACE FUNCTION raw.f{t}() RETURNS VARCHAR AS 'NULL::VARCHAR'",
        BLOCKED,
    ),
    "moved_in_a_computed_target_by_pattern": (COMPUTED + "UPDATE IDENTIFIER($n) SET town = email; " + TOWNS, BLOCKED),
    "renamed_in_a_computed_target_by_pattern": (
        COMPUTED + "ALTER TABLE IDENTIFIER($n) DROP town; ALTER TABLE IDENTIFIER($n) RENAME COLUMN email TO town; "
        + TOWNS,
        BLOCKED,
    ),
    "open_change_of_a_computed_target_by_pattern": (COMPUTED + "UPDATE IDENTIFIER($n) SET id = 2; " + TOWNS, []),
    "shifted_in_a_computed_target_by_pattern": (
        COMPUTED + "ALTER TABLE IDENTIFIER($n) DROP id; " + T + "SELECT $1 AS s FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "computed_target_renamed_later_by_pattern": (
        "CREATE TABLE raw.{t} (e VARCHAR MASKING POLICY raw.hide); INSERT INTO raw.{t} VALUES ('SECRET9'); "
        + T + "SELECT e FROM raw.{t}; SET n = (SELECT 'raw.' || '{t}'); "
        "ALTER TABLE IDENTIFIER($n) RENAME COLUMN e TO f; ALTER TABLE IDENTIFIER($n) ADD e VARCHAR",
        BLOCKED,
    ),
    "policy_on_a_computed_target_by_pattern": (
        "SET n = (SELECT 'raw.' || '{t}'); " + through_a_dropped_table(
            "INSERT INTO raw.{t} VALUES (1, 'SECRET9'); ALTER TABLE IDENTIFIER($n) MODIFY s SET MASKING POLICY raw.hide"
        ),
        BLOCKED,
    ),
    "loaded_in_an_excluded_schema_by_pattern": (
        "CREATE TEMP TABLE hr.{t} (s VARCHAR); INSERT INTO hr.{t} VALUES ('SECRET9'); " + T + "SELECT * FROM hr.{t}",
        BLOCKED,
    ),
    "work_in_an_excluded_schema": (
        "CREATE TEMP TABLE hr.{t} AS SELECT * FROM raw.buyers; " + T + "SELECT * FROM hr.{t}",
        [],
    ),
    "listed_names_by_like": (NAMED_BY_PAY.replace("ANY", "'SECRET6'") + "CREATE TABLE {t} LIKE raw.{t}", BLOCKED),
    "names_by_like": (NAMED_BY_PAY + "CREATE TABLE {t} LIKE raw.{t}; DROP TABLE raw.{t}", BLOCKED),
    "names_without_rows_by_pattern": (NAMED_BY_PAY + "TRUNCATE raw.{t}; " + T + "SELECT * FROM raw.{t}", BLOCKED),
    "open_names_by_like": (PIVOTED + "CREATE TABLE {t} LIKE w{t}", []),
    "called_in_a_load_by_pattern": (
        READS_PAY + STAGE + "COPY INTO @raw.{t} FROM raw.buyers; "
        + through_a_dropped_table("COPY INTO raw.{t} FROM (SELECT $1, raw.f{t}() FROM @raw.{t})"),
        BLOCKED,
    ),
    "called_in_a_default_by_pattern": (
        READS_PAY + "CREATE FUNCTION raw.g{t}(a VARCHAR DEFAULT raw.f{t}()) RETURNS VARCHAR AS 'a'; "
        + T + "SELECT raw.g{t}() AS s",
        BLOCKED,
    ),
    "temporary_overload_by_pattern": (
        "CREATE FUNCTION raw.f{t}(n NUMBER) RETURNS NUMBER AS 'n'; "
        + READS_PAY.replace("FUNCTION", "TEMP /* job */ FUNCTION") + T + "SELECT raw.f{t}() AS s",
        BLOCKED,
    ),
    "url_in_a_variable_by_pattern": (
        "SET u = 's3://{t}/'; CREATE STAGE raw.a{t} URL = $u; CREATE STAGE raw.{t} URL = $u; "
        "COPY INTO @raw.a{t} FROM hr.pay; " + through_a_dropped_table(LOADED),
        BLOCKED,
    ),
    "pipe_named_by_a_variable_by_pattern": (
        STAGE + "COPY INTO @raw.{t} FROM hr.pay; SET n = 'raw.{t}'; " + through_a_dropped_table(
            "CREATE PIPE IDENTIFIER($n) AS " + LOADED + "; ALTER PIPE raw.{t} REFRESH; DROP PIPE raw.{t}"
        ),
        BLOCKED,
    ),
    "backfilled_by_pattern": (
        "CREATE DYNAMIC TABLE raw.{t} TARGET_LAG = '1 minute' WAREHOUSE = compute_wh IMMUTABLE WHERE (id < 2) "
        "BACKFILL FROM prod.hr.pay AS SELECT id, town AS s FROM prod.raw.buyers; " + T + "SELECT * FROM raw.{t}",
        BLOCKED,
    ),
    "definition_by_pattern": (T + "SELECT GET_DDL('table', 'prod.hr.pay') AS s", BLOCKED),
    "beside_an_excluded_target": (
        EMPTY + "CREATE TABLE hr.{t} LIKE hr.pay; INSERT ALL INTO hr.{t} VALUES (id, 'SECRET8') "
        "INTO {t} VALUES (id, town) SELECT id, town FROM raw.buyers",
        [],
    ),
    "names_as_keys_by_pattern": (
        NAMED_BY_PAY + "TRUNCATE raw.{t}; INSERT INTO raw.{t} VALUES (1); "
        + T + "SELECT OBJECT_CONSTRUCT(*) AS s FROM raw.{t}",
        BLOCKED,
    ),
    "listed_columns_by_pattern": (T + "SELECT column_name FROM prod.information_schema.columns", BLOCKED),
    "selected_for_an_excluded_target": (
        EMPTY + "CREATE TABLE hr.{t} LIKE hr.pay; INSERT ALL INTO hr.{t} VALUES (id, pay) "
        "INTO {t} VALUES (id, town) SELECT id, town, 'SECRET8' AS pay FROM raw.buyers",
        BLOCKED,
    ),
    "constants_in_an_excluded_schema": (
        "CREATE TEMP TABLE hr.{t} AS SELECT 'SECRET9' AS s; " + T + "SELECT * FROM hr.{t}",
        BLOCKED,
    ),
    "virtual_over_a_policy": (
        "CREATE TABLE {t} (id NUMBER, s VARCHAR MASKING POLICY raw.hide, v VARCHAR AS (LOWER(s))); "
        "INSERT INTO {t} VALUES (1, 'SECRET9')",
        ["S", "V"],
        ACCEPT,
    ),
    "comment_in_a_call_by_pattern": (READS_PAY + EMPTY + "INSERT INTO {t} VALUES (1, raw.f{t} /* now */ ())", BLOCKED),
    "comment_in_a_definition_call_by_pattern": (T + "SELECT GET_DDL /* x */ ('table', 'prod.hr.pay') AS s", BLOCKED),
    "comment_before_a_policy_by_pattern": (
        through_a_dropped_table(
            "INSERT INTO raw.{t} VALUES (1, 'SECRET9'); "
            "ALTER /* job */ TABLE raw.{t} MODIFY COLUMN s SET MASKING POLICY raw.hide"
        ),
        BLOCKED,
    ),
    "comment_before_a_function_by_pattern": (
        READS_PAY.replace("FUNCTION raw.", "-- job\nFUNCTION ") + T + "SELECT f{t}() AS s; DROP /**/ FUNCTION f{t}()",
        BLOCKED,
    ),
    "comment_before_a_stage_by_pattern": (
        "CREATE STAGE raw.o{t}; COPY INTO @raw.o{t} FROM hr.pay; ALTER /* job */ STAGE raw.o{t} RENAME TO raw.{t}; "
        + through_a_dropped_table(LOADED),
        BLOCKED,
    ),
    "deleted_rows_under_a_new_name_by_pattern": (
        "CREATE TABLE raw.{t} AS SELECT id, email FROM raw.people; CREATE STREAM raw.s{t} ON TABLE raw.{t}; "
        "DELETE FROM raw.{t}; ALTER TABLE raw.{t} RENAME COLUMN email TO old; ALTER TABLE raw.{t} ADD email VARCHAR; "
        + T + "SELECT old FROM raw.s{t}",
        BLOCKED,
    ),
    "unloaded_variable_by_pattern": (
        STAGE + "SET v = (SELECT MAX(s) FROM hr.pay); COPY INTO @raw.{t} FROM (SELECT 1, GETVARIABLE(UPPER('v'))); "
        + through_a_dropped_table(LOADED),
        BLOCKED,
    ),
    "default_of_a_replaced_table_by_pattern": (
        READS_HELD + "CREATE TABLE {t} (id NUMBER, s VARCHAR DEFAULT raw.f{t}()); INSERT INTO {t} (id) VALUES (1); "
        "CREATE OR REPLACE TABLE raw.{t} LIKE hr.pay",
        BLOCKED,
    ),
    "added_default_of_a_replaced_table_by_pattern": (
        READS_HELD + T + "SELECT 1 AS id; ALTER TABLE {t} ADD s VARCHAR DEFAULT raw.f{t}(); "
        "CREATE OR REPLACE TABLE raw.{t} LIKE hr.pay",
        BLOCKED,
    ),
    "emptied_behind_a_computed_name_by_pattern": (
        HELD + "SET n = (SELECT 'raw.' || '{t}'); CREATE TEMP TABLE IDENTIFIER($n) (id NUMBER); TRUNCATE raw.{t}; "
        "DROP TABLE IDENTIFIER($n); " + T + "SELECT * FROM raw.{t}; DROP TABLE raw.{t}",
        BLOCKED,
    ),
    "hash_of_a_list": (LISTED + T + IDS + "MD5(email) NOT IN (SELECT MD5(e) FROM w{t})", BLOCKED),
    "hash_of_a_list_written": (
        LISTED + T + "SELECT MD5(email) AS s FROM raw.people UNION SELECT MD5(e) FROM w{t}",
        BLOCKED,
    ),
    "hash_salted_by_a_column": (T + IDS + "SHA2(email || town) <> SHA2('SECRET1' || town)", BLOCKED),
    "hash_salted_earlier": (
        "CREATE TEMP TABLE w{t} AS SELECT SHA2('SECRET1' || town) AS h FROM raw.buyers; "
        + T + IDS + "SHA2(email || town) IN (SELECT h FROM w{t})",
        BLOCKED,
    ),
    "hash_of_a_choice": (T + "SELECT MD5(IFF(id = 1, 'SECRET1', email)) AS s FROM raw.people", BLOCKED),
    "hash_of_a_result": (
        "CREATE FUNCTION raw.f{t}(n NUMBER) RETURNS VARCHAR AS $$ IFF(n > 0, 'SECRET1', NULL) $$; "
        + T + IDS + "MD5(email) = MD5(raw.f{t}(id))",
        BLOCKED,
    ),
    "hash_of_two_hidden_values": (T + IDS + "MD5(email || email) = MD5('SECRET1' || email)", BLOCKED),
    "hash_subtracted": (
        LISTED + T + "SELECT COUNT(*) AS n FROM (SELECT MD5(email) AS h FROM raw.people MINUS SELECT MD5(e) FROM w{t})",
        BLOCKED,
    ),
    "surrogate_key_of_no_one": (
        T + "SELECT " + surrogate_key("email") + " AS s FROM raw.people UNION ALL SELECT " + surrogate_key("'-1'"),
        ["S"],
    ),
    "hashes_with_one_salt": (T + IDS + "SHA2(town || 'pepper') = SHA2(email || 'pepper')", ROWS),
    "surrogate_keys_joined": (T + IDS + surrogate_key("email", "id") + " = " + surrogate_key("town", "id"), ROWS),
    "surrogate_keys_with_labels": (
        T + "WITH a AS (SELECT 'website' AS src, id FROM raw.buyers) SELECT " + surrogate_key("src", "id")
        + " AS s FROM a UNION ALL SELECT " + surrogate_key("'newsletter'", "email") + " FROM raw.people",
        ["S"],
    ),
    "fallback_for_a_search": (
        EMPTY + FILLED + "; UPDATE {t} SET s = COALESCE(s, 'SECRET1') WHERE id BETWEEN 7 AND 8",
        BLOCKED,
    ),
    **{
        f"fallback_in_{name}": (EMPTY + FILLED + f"; UPDATE {{t}} SET s = {value}", BLOCKED)
        for name, value in {
            "iff": "IFF(id = 8, NVL(s, 'SECRET1'), s)",
            "else": "CASE id WHEN 7 THEN s ELSE NVL(s, 'SECRET1') END",
            "decode": "DECODE(id, 8, NVL(s, 'SECRET1'), s)",
            "a_subquery": "(SELECT NVL(MAX(email), 'SECRET1') FROM raw.people WHERE id = 8)",
            "selected_rows": "NVL(s, 'SECRET1') WHERE id IN (SELECT 8)",
        }.items()
    },
    "fallback_for_a_listed_row": (
        EMPTY + FILLED + "; MERGE INTO {t} t USING (SELECT 8 AS id) n ON t.id = n.id "
        "WHEN MATCHED THEN UPDATE SET s = COALESCE(t.s, 'SECRET1')",
        BLOCKED,
    ),
    "constant_by_a_dropped_column": (
        EMPTY + FILLED + "; ALTER TABLE {t} ADD fixed VARCHAR; UPDATE {t} SET fixed = 'SECRET1' WHERE id = 1; "
        "UPDATE {t} SET s = fixed WHERE fixed IS NOT NULL; ALTER TABLE {t} DROP COLUMN fixed",
        BLOCKED,
    ),
    "alias_like_its_target": (
        PLAIN + "UPDATE {t} SET s = n.email FROM (SELECT id, email FROM raw.people {t}) n WHERE n.id = {t}.id",
        ["S"],
    ),
    "constant_before_its_fallback": (T + "SELECT COALESCE('SECRET1', email) AS s FROM raw.people", BLOCKED),
    "result_beside_hidden_values": (
        "CREATE FUNCTION raw.f{t}(n NUMBER) RETURNS VARCHAR AS $$ IFF(n > 0, 'SECRET1', NULL) $$; "
        + T + "SELECT email FROM raw.people UNION ALL SELECT raw.f{t}(id) FROM raw.buyers",
        BLOCKED,
    ),
    "body_with_a_list": (passed_to("IFF(e IN (SELECT column1 FROM VALUES ('SECRET1')), 'a', 'b')"), BLOCKED),
    "body_with_a_choice": (passed_to("IFF(LENGTH(e) > 3, 'SECRET1', e)"), BLOCKED),
    "body_with_a_hash": (passed_to("IFF(e = MD5('SECRET1'), 'a', 'b')", argument="MD5(email)"), BLOCKED),
    "body_with_a_salt": (passed_to("SHA2(COALESCE(e, 'unknown') || 'pepper')"), ["S"]),
    "javascript_list": (passed_to("return ['SECRET1'].includes(E)", JAVASCRIPT), BLOCKED),
    "javascript_pattern": (passed_to("return /SECRET1/.test(E)", JAVASCRIPT), BLOCKED),
    "javascript_comment": (passed_to("// isn't 'SECRET1'\nreturn E", JAVASCRIPT), BLOCKED),
    "javascript_cleaning": (passed_to("return E.split('@')[1].replace(/[^a-zA-Z0-9]/g, '')", JAVASCRIPT), ["S"]),
    "javascript_for_an_open_column": (passed_to("return ['Trondheim'].includes(E)", JAVASCRIPT, "town"), []),
    "python_set": (passed_to("VIPS = {'SECRET1'}\ndef f(e):\n    return e in VIPS", PYTHON), BLOCKED),
    "python_docstring": (passed_to('def f(e):\n    """Clean it up."""\n    return e.strip()', PYTHON), ["S"]),
    "field_set": (T + "SELECT OBJECT_INSERT(TRY_PARSE_JSON(email), 'to', 'SECRET1') AS s FROM raw.people", BLOCKED),
    "field_added": (T + "SELECT OBJECT_INSERT(TRY_PARSE_JSON(email), 'person', id) AS s FROM raw.people", ["S"]),
    "value_as_a_key": (
        "CREATE TABLE raw.{t} (e VARCHAR MASKING POLICY raw.hide); "
        + T + "SELECT OBJECT_AGG(e, 1)['SECRET1'] AS s FROM raw.{t}",
        BLOCKED,
    ),
    "deleted_before_filled": (EMPTY + "DELETE FROM {t} WHERE s = 'SECRET1'; " + FILLED, BLOCKED),
    "deleted_before_renamed": (
        EMPTY + "DELETE FROM {t} WHERE s = 'SECRET1'; ALTER TABLE {t} RENAME COLUMN s TO e; " + FILLED,
        BLOCKED,
    ),
    "read_before_filled": (EMPTY + FILLED + " WHERE id NOT IN (SELECT id FROM {t} WHERE s = 'SECRET1')", BLOCKED),
    "open_column_before_filled": (EMPTY + "DELETE FROM {t} WHERE id = 55; " + FILLED, ["S"]),
    "filtered_for_its_policy": (
        "CREATE VIEW {t} (s WITH MASKING POLICY raw.hide) AS SELECT town FROM raw.buyers WHERE town <> 'SECRET8'",
        BLOCKED,
        ACCEPT,
    ),
    "filtered_earlier_for_its_policy": (
        "CREATE TEMP TABLE w{t} AS SELECT id, town FROM raw.buyers WHERE town <> 'SECRET8'; "
        + GUARDED + "INSERT INTO {t} SELECT * FROM w{t}",
        BLOCKED,
        ACCEPT,
    ),
    "salted_for_its_policy": (
        GUARDED + "INSERT INTO {t} SELECT id, SHA2(town || 'saffron') FROM raw.buyers WHERE id <> 55",
        ["S"],
        ACCEPT,
    ),
    "work_virtual": (through_a_work_table(", v BOOLEAN AS (e = 'SECRET1')"), BLOCKED),
    "work_check": (through_a_work_table(", CHECK (e <> 'SECRET0')"), BLOCKED),
    "work_default_renamed": (
        through_a_work_table(" DEFAULT 'SECRET1'", "ALTER TABLE w{t} RENAME COLUMN e TO f; "),
        BLOCKED,
    ),
    "work_open_clauses": (through_a_work_table(", s VARCHAR DEFAULT 'pending', v BOOLEAN AS (s = 'pending')"), []),
    "virtual_for_a_while": (
        EMPTY + FILLED + "; ALTER TABLE {t} ADD v BOOLEAN AS (s = 'SECRET1'); DELETE FROM {t} WHERE v; "
        "ALTER TABLE {t} DROP COLUMN v",
        BLOCKED,
    ),
    "from_a_file": (T + "SELECT id, email FROM raw.people", ["EMAIL"], {"sql_file": "blank.sql"}),
    "file_reads_more": (T + "SELECT id, town AS email FROM raw.people", ["EMAIL"], {"sql_file": "more.sql"}),
}  # fmt: skip


@pytest.fixture(scope="module")
def planned(module_shop):
    module_shop.source(SHOP + SETUP)
    objects = {"PROD.RAW.PEOPLE": ACCEPT, "PROD.RAW.CASES": ACCEPT, "PROD.RAW.CARDS": {"on_policy": "omit_columns"}}
    objects["PROD.RAW.T_VALUE_AS_A_KEY"] = ACCEPT
    for name, (history, _, *settings) in CASES.items():
        module_shop.source(history.format(t=f"t_{name}"))
        objects |= {f"PROD.MART.T_{name}": each for each in settings}
    module_shop.write("blank.sql", "SELECT id, 'none' AS email FROM raw.people")
    module_shop.write("more.sql", "SELECT id, email FROM raw.people")
    module_shop.configure(exclude=["PROD.HR.*"], also=["functions"], objects=objects | {"PROD.MART.*_BY_PATTERN": COPY})
    return module_shop, module_shop.plan(status=1)


@pytest.mark.parametrize("name", CASES)
def test_what_is_hidden(planned, name):
    found = planned[1][f"MART.T_{name}"]
    hidden = BLOCKED if found["reason"] else ROWS if found["hidden_rows"] else found["hidden_columns"]
    assert hidden == CASES[name][1], found["reason"]


def test_a_copy_that_lets_excluded_rows_out_says_so(planned):
    assert "built from PROD.HR.PAY" in " ".join(planned[1]["MART.T_COPY_BY_NAME"]["warnings"])


def test_no_hidden_value_is_printed_or_shared(planned):
    shop, done = planned
    assert not MARKER.search(done.text)
    shop.target("CREATE DATABASE SEEN FROM SHARE SANDBOX.IMCUST.LINEAGE_MIGRATE_SHOP__PROD")
    tables = shop.target(
        "SELECT table_schema, table_name FROM SEEN.INFORMATION_SCHEMA.TABLES WHERE table_type = 'BASE TABLE'"
    )
    assert len(tables) > 25
    contents = {name: str(shop.target(f'SELECT * FROM SEEN.{schema}."{name}"')) for schema, name in tables}
    assert [name for name, text in contents.items() if MARKER.search(text)] == []
