from airflow_lineage_migrate.demo.accounts import own_environment


def test_the_users_own_airflow_and_snowflake_are_out_of_reach(monkeypatch):
    theirs = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "AIRFLOW_CONN_TARGET", "SNOWFLAKE_HOME", "OPENLINEAGE_URL"}
    for key in theirs:
        monkeypatch.setenv(key, "production")
    assert not theirs.intersection(own_environment())
