"""The table that keeps a stream's unconsumed changes shows no more than the stream's own table does."""

import pytest
from snowflake.connector.errors import ProgrammingError

POLICY = "CREATE MASKING POLICY {} AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'DEV', '*', v);"


def with_kept_changes(shop, stream):
    """The name of the table that keeps them, and a cursor of a role that has future grants."""
    shop.source(f"""{POLICY.format("raw.hide")} CREATE TABLE raw.people (id INT, email VARCHAR MASKING POLICY raw.hide);
        INSERT INTO raw.people VALUES (7, 'SECRET'); {stream}""")
    shop.target(f"""CREATE DATABASE gov; {POLICY.format("gov.public.hide")}
        CREATE ROLE dev; GRANT ROLE dev TO USER demo; GRANT USAGE ON WAREHOUSE compute_wh TO ROLE dev;
        CREATE DATABASE dev; GRANT USAGE ON DATABASE dev TO ROLE dev;
        GRANT USAGE ON FUTURE SCHEMAS IN DATABASE dev TO ROLE dev;
        GRANT SELECT ON FUTURE TABLES IN DATABASE dev TO ROLE dev""")
    guarded = {"PROD.RAW.PEOPLE": {"target_policies": {"PROD.RAW.HIDE": "GOV.PUBLIC.HIDE"}}}
    shop.configure(objects=guarded, also=["streams"], on_target_edit="overwrite")
    shop.migrate()
    shop.target("UPDATE dev.raw.people SET id = 8")
    shop.migrate()
    ((name,),) = shop.target("SELECT table_name FROM dev.information_schema.tables WHERE table_name LIKE '%CHANGES%'")
    assert "SECRET" in str(shop.target(f"SELECT * FROM dev.mart.{name}"))
    return f"dev.mart.{name}", shop.accounts.connect("target", role="DEV").cursor()


def test_it_has_its_tables_policies(shop):
    kept, developer = with_kept_changes(shop, "CREATE STREAM changes ON TABLE raw.people")
    assert developer.execute(f"SELECT DISTINCT email FROM {kept}").fetchall() == [("*",)]


def test_beneath_a_view_no_other_role_reads_it(shop):
    view = "CREATE VIEW contacts AS SELECT id, UPPER(email) AS login FROM raw.people"
    kept, developer = with_kept_changes(shop, f"{view}; CREATE STREAM changes ON VIEW contacts")
    with pytest.raises(ProgrammingError, match="not authorized"):
        developer.execute(f"SELECT * FROM {kept}")
