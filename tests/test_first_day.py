"""The README's steps, with its migration file and exactly its grants, on the accounts of `sandbox --realistic`."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.sandbox.options import Options
from tests.support import plain
from tests.support.migration import Migration
from tests.support.roles import grant_statements, required_statements

README = (Path(__file__).parent.parent / "README.md").read_text("utf-8")
STEPS = README.partition("## On real accounts")[2].partition("\n## ")[0]
BLOCKS = dict(reversed(re.findall(r"^```(\w+)\n(.*?)^```", STEPS, re.MULTILINE | re.DOTALL)))


def test_a_flag_overrides_what_realistic_sets():
    options = Options.of(realistic=True, history_lag=0.0)
    assert (options.history_lag, options.lineage_lag > 0, Options.of().lineage_lag) == (0, True, 0)


@pytest.fixture
def trial(make_accounts, tmp_path, monkeypatch):
    trial = Migration(make_accounts(realistic=True), tmp_path, monkeypatch)
    trial.path.write_text(BLOCKS["yaml"].replace("MYORG.PROD", "SANDBOX.IMCUST").replace("MYORG.DEV", "SANDBOX.IMSDLC"))
    trial.settings = yaml.safe_load(trial.path.read_text())
    return trial


def test_an_overload_that_the_role_cannot_see_gets_a_warning(trial):
    function = "CREATE FUNCTION PROD_DB.RAW.LABEL(x {}) RETURNS VARCHAR AS $$'#' || x$$;"
    view = "CREATE VIEW PROD_DB.MART.V AS SELECT PROD_DB.RAW.LABEL(id) AS label FROM PROD_DB.RAW.ORDERS;"
    grants = "\n".join(grant_statements(BLOCKS["sql"].partition("-- In the target account.")[0]))
    trial.accounts.run("source_admin", function.format("VARCHAR") + view + grants)
    assert "FUTURE FUNCTIONS" in trial.command("doctor", "--side", "source").out
    trial.accounts.run("source_admin", function.format("NUMBER"))
    trial.accounts.advance(4 * 3600)
    assert "overload that the source role may not see" in str(trial.plan()["PROD_DB.MART.V"]["warnings"])


def test_the_readme_steps_pass_with_exactly_its_grants(trial):
    accounts = trial.accounts
    waits = trial.skip_lineage_waits(100)
    trial.command("doctor", status=2)

    source, _, target = BLOCKS["sql"].partition("-- In the target account.")
    monitor = re.search(r"GRANT MONITOR ON WAREHOUSE.*", source)[0]
    accounts.run("source_admin", "\n".join(grant_statements(source.replace(monitor, ""))))
    accounts.run("target_admin", target)
    assert "GRANT MONITOR on the job's warehouse" in trial.command("doctor", "--side", "source", status=2).out
    accounts.run("source_admin", monitor)

    commands = [shlex.split(line, comments=True) for line in BLOCKS["sh"].splitlines()]
    assert [words[1] for words in commands] == ["doctor", "plan", "plan", "run"]
    for _, verb, _, *flags in commands:
        trial.command(verb, *flags)
    assert len(waits) >= 2  # for the source's edges, and for the target's
    accounts.advance(100)
    with accounts.connect("source_admin") as there, accounts.connect("target_admin") as here:
        for name in ("SPEND", "BIG_SPENDERS", "COUNTRIES"):
            assert plain.contents(here, Name("DEV_DB", "MART", name), ()) == plain.contents(
                there, Name("PROD_DB", "MART", name), ()
            )
        assert {table for table, *_ in plain.upstream(here, Name("DEV_DB", "MART", "SPEND"), [])} == {
            ("DEV_DB", "RAW", "ORDERS")
        }
    assert [row for row in accounts.run("source_admin", "SHOW GRANTS TO ROLE ANALYST") if "MIGRATE" in row[3]] == []

    # The README's advice for a second night.
    advice = trial.command("doctor", "--side", "source").out
    assert required_statements(advice, "source") == []
    accounts.run("source_admin", "\n".join(re.findall("^GRANT .* FUTURE .*", advice, re.MULTILINE)))
    job = "CREATE OR REPLACE TABLE MART.SPEND AS SELECT ID AS CUSTOMER_ID, AMOUNT AS TOTAL FROM RAW.ORDERS"
    accounts.run("source_jobs", f"USE DATABASE PROD_DB; {job}")
    assert trial.migrate()["PROD_DB.MART.SPEND"]["data"] == "identical"
