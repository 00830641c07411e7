from airflow_lineage_migrate.sql.column import Column, Identity
from airflow_lineage_migrate.sql.ddl import KeyClause, Policy, read_definition
from airflow_lineage_migrate.sql.edit import apply_edits

TABLE = """create or replace TRANSIENT TABLE "a b" cluster by LINEAR(DAY)(
    ID NUMBER(38,0) NOT NULL autoincrement start 5 increment 2 order COMMENT 'it''s, (the) key',
    MAIL VARCHAR(80) COLLATE 'en-ci' WITH MASKING POLICY #UNKNOWN_POLICY WITH TAG (#UNKNOWN_TAG='#UNKNOWN_VALUE'),
    DAY TIMESTAMP WITH TIME ZONE DEFAULT CAST(CURRENT_TIMESTAMP() AS TIMESTAMP_TZ(9)),
    NEXT NUMBER(38,0) AS (ID + 1),
    constraint PK primary key (ID) rely,
    foreign key (MAIL) references D.S.PEOPLE(MAIL)
) WITH ROW ACCESS POLICY D.S.P ON (DAY) COMMENT='one\\nrow'
;"""


def test_a_table_as_get_ddl_prints_it():
    table = read_definition(TABLE)
    assert table.columns == [
        Column("ID", "NUMBER(38,0)", False, identity=Identity(5, 2, True), comment="it's, (the) key"),
        Column("MAIL", "VARCHAR(80) COLLATE 'en-ci'"),
        Column("DAY", "TIMESTAMP WITH TIME ZONE", default="CAST(CURRENT_TIMESTAMP() AS TIMESTAMP_TZ(9))"),
        Column("NEXT", "NUMBER(38,0)", expression="(ID + 1)"),
    ]
    assert table.constraints == ["constraint PK primary key (ID) rely"]
    assert table.foreign_keys == [KeyClause(("MAIL",), ("D", "S", "PEOPLE"), ("MAIL",), None)]
    assert (table.cluster_by, table.comment) == ("(DAY)", "one\nrow")
    assert [policy for policy, _ in table.policies] == [
        Policy("masking", None, ("MAIL",)),
        Policy("row access", ("D", "S", "P"), ("DAY",)),
    ]


def test_a_view_gives_its_columns_and_body():
    view = read_definition("create or replace secure view V(A COMMENT 'as', \"b\") comment='x' as select 1 as a, 2;")
    assert [column.name for column in view.columns] == ["A", "b"]
    assert view.text[slice(*view.body_span)] == "select 1 as a, 2"


def test_a_policy_is_removed_with_its_arguments():
    view = read_definition("create view v with privacy policy d.s.p entity key (a) as select a from t")
    assert [policy.kind for policy, _ in view.policies] == ["privacy"]
    assert apply_edits(view.text, [edit for _, edit in view.policies]) == "create view v as select a from t"
