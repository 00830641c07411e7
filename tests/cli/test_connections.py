import json
import os
import subprocess
import sys

import pytest


@pytest.fixture
def plan(shop, tmp_path):
    """Runs `plan` as a process, whose only Snowflake connections are those of the sandbox."""
    shop.source("CREATE TABLE t AS SELECT id FROM raw.sales")

    def plan(connection, **variables):
        shop.configure(source={"connection": connection, "account": "SANDBOX.IMCUST"})
        environment = os.environ | {"AIRFLOW_HOME": str(tmp_path / "airflow")} | variables
        command = [sys.executable, "-m", "airflow_lineage_migrate", "plan", str(shop.path), "--dry-run", "--json"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return plan


def test_a_name_is_looked_up_among_airflows_connections_too(plan):
    done = plan("prod", AIRFLOW_CONN_PROD=os.environ["AIRFLOW_CONN_SOURCE"])
    assert [item["action"] for item in json.loads(done.stdout)["objects"]] == ["copy", "replay"], done.stderr


def test_an_unknown_name_gets_one_message(plan):
    done = plan("sorce")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean source?" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_refused_login_does_not_show_the_password(shop):
    shop.login("source", password="hunter2")
    done = shop.plan(status=2)
    assert "Cannot log in with connection 'source'" in done.err
    assert "hunter2" not in done.text
