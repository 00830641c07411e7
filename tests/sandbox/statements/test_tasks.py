import json

GRAPH = """CREATE TASK root WAREHOUSE = compute_wh SCHEDULE = '5 MINUTE' AS SELECT 1;
    CREATE TASK child COMMENT = 'it''s' AFTER root WHEN 1 = 1 AS SELECT 2;
    CREATE TASK last FINALIZE = root AS SELECT 3"""


def test_a_graph_changes_only_while_its_root_is_suspended(sql):
    sql(f"{GRAPH}; ALTER TASK child RESUME; ALTER TASK root RESUME")
    for change in (
        "CREATE TASK other AFTER child AS SELECT 4",
        "CREATE OR REPLACE TASK child AS SELECT 4",
        "CREATE OR ALTER TASK last AS SELECT 4",
        "ALTER TASK root MODIFY AS SELECT 4",
    ):
        sql.refuses(change, "root task D.PUBLIC.ROOT since that root task is not suspended")
    sql("""ALTER TASK root SUSPEND; CREATE OR ALTER TASK root AS SELECT 4;
        CREATE OR ALTER TASK child AFTER root AS SELECT 5""")
    sql.refuses("ALTER TASK root ADD AFTER child", "its own predecessor")
    assert sql.column("SHOW TASKS", "state") == ["started", "suspended", "suspended"]
    assert list(map(json.loads, sql.column("SHOW TASKS", "task_relations"))) == [
        {"Predecessors": ["D.PUBLIC.ROOT"]},
        {"Predecessors": [], "FinalizedRootTask": "D.PUBLIC.ROOT"},
        {"Predecessors": [], "FinalizerTask": "D.PUBLIC.LAST"},
    ]
    sql("CREATE OR REPLACE TASK root AS SELECT 1")
    assert sql.column("SHOW TASKS LIKE 'child'", "predecessors") == ["[]"]


def test_definitions_of_tasks_streams_tags_formats_and_stages(sql):
    sql(f"""{GRAPH}; CREATE STREAM s ON TABLE d.public.people APPEND_ONLY = TRUE COMMENT = 'left out';
        CREATE TAG t ALLOWED_VALUES 'x'; CREATE OR ALTER TAG t ALLOWED_VALUES 'a', 'b';
        CREATE FILE FORMAT f FIELD_DELIMITER = '|' NULL_IF = ('', 'x');
        CREATE STAGE s URL = 's3://b/p/' CREDENTIALS = (AWS_KEY_ID = 'id' AWS_SECRET_KEY = 'secret')
            FILE_FORMAT = (SKIP_HEADER = 1)""")
    wanted = {
        "'TASK', 'child'": "create or replace task CHILD\n\tCOMMENT='it''s'\n\tafter D.PUBLIC.ROOT"
        "\n\twhen 1 = 1\n\tas SELECT 2;",
        "'STREAM', 's'": "create or replace stream S on table PEOPLE append_only = true;",
        "'TAG', 't'": "create or replace tag T  allowed_values  'a' , 'b' ;",
        "'FILE_FORMAT', 'f'": "CREATE OR REPLACE FILE FORMAT F\n\tFIELD_DELIMITER = '|'\n\tNULL_IF = ('', 'x')\n;",
    }
    assert {arguments: sql(f"SELECT GET_DDL({arguments})")[0] for arguments in wanted} == wanted
    described = sql("DESCRIBE STAGE s")
    assert {"STAGE_FILE_FORMAT|SKIP_HEADER|Integer|1|0", 'STAGE_LOCATION|URL|String|["s3://b/p/"]|'} <= set(described)
    assert "secret" not in str([*described, *sql("SHOW STAGES")])


def test_apply_tag_shows_every_tag(sql, analyst):
    sql("CREATE TAG t")
    assert analyst("SHOW TAGS") == []
    sql("GRANT APPLY TAG ON ACCOUNT TO ROLE analyst")
    assert analyst.column("SHOW TAGS", "name") == ["T"]


def test_a_task_has_its_own_parameters(sql):
    sql("ALTER SESSION SET WEEK_START = 3; CREATE TASK k TIMEZONE = 'Asia/Tokyo' AS SELECT 1")
    keys, values, levels = (sql.column("SHOW PARAMETERS IN TASK k", name) for name in ("key", "value", "level"))
    shown = dict(zip(keys, zip(values, levels, strict=True), strict=True))
    assert (shown["TIMEZONE"], shown["WEEK_START"]) == (("Asia/Tokyo", "TASK"), ("0", ""))
