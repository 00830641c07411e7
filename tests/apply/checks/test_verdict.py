from dataclasses import replace

import pytest

from airflow_lineage_migrate.apply.checks.rows import Comparison
from airflow_lineage_migrate.apply.checks.verdict import Evidence, RowVerdict, judge, settle
from airflow_lineage_migrate.apply.diff.object_state import Rows
from airflow_lineage_migrate.apply.results import BuildError, Difference, WorseRowsError
from airflow_lineage_migrate.plan.model import Freshness
from tests.support.states import (
    INPUT,
    INPUT_CHANGED,
    NO_ROWS,
    OTHER_ROWS,
    ROWS,
    UPSTREAM,
    built,
    planned,
    reading,
    unbuilt,
    under,
)

EQUAL, UNEQUAL = Comparison(ROWS, ROWS, ROWS), Comparison(OTHER_ROWS, OTHER_ROWS, ROWS)
UNSHARED = Comparison(ROWS, ROWS, None)
LATE = planned(freshness=INPUT_CHANGED)
STEADY = planned(freshness=Freshness(steady=True))
HIDDEN_COLUMN = planned(masked=True, hidden_columns=("NOTE",))
HIDDEN_ROWS = planned(masked=True, hidden_rows=True, shared=None)


def input_that_is(data):
    return reading(built(planned(INPUT), data=data))


# name: (plan, upstream, comparison, more evidence, verdict)
VERDICTS = {
    "equal": (planned(), UPSTREAM, EQUAL, {}, "identical"),
    "unequal": (STEADY, UPSTREAM, UNEQUAL, {}, "differs"),
    "equal when rounded": (planned(), UPSTREAM, UNEQUAL, {"equal_when_lenient": True}, "identical"),
    "repeated keys": (planned(), UPSTREAM, EQUAL, {"key_fault": "keys repeat"}, "differs"),
    "every column ignored": (planned(ignored_columns=("ID", "NOTE")), UPSTREAM, EQUAL, {}, "unavailable"),
    "share emptied since the plan": (planned(), UPSTREAM, Comparison(NO_ROWS, NO_ROWS, NO_ROWS), {}, "unavailable"),
    "input changed later": (LATE, UPSTREAM, UNEQUAL, {}, "stale"),
    "input is stale": (STEADY, input_that_is("stale"), UNEQUAL, {}, "stale"),
    "input changed later, and differs": (LATE, input_that_is("differs"), UNEQUAL, {}, "differs"),
    "input changed later, and was edited": (LATE, UPSTREAM, UNEQUAL, {"fault": "edited"}, "differs"),
    "input changed between statements too": (
        planned(freshness=Freshness(False, (INPUT,))),
        UPSTREAM,
        UNEQUAL,
        {},
        "differs",
    ),
    "exact is never stale": (replace(LATE, shapes="one"), UPSTREAM, UNEQUAL, {}, "differs"),
    "hidden column, others equal": (HIDDEN_COLUMN, UPSTREAM, EQUAL, {}, "masked"),
    "hidden column, others unequal": (HIDDEN_COLUMN, UPSTREAM, UNEQUAL, {}, "differs"),
    "hidden column, input edited": (HIDDEN_COLUMN, UPSTREAM, EQUAL, {"fault": "edited"}, "differs"),
    "hidden rows": (HIDDEN_ROWS, UPSTREAM, UNSHARED, {}, "masked"),
    "hidden rows, input edited": (HIDDEN_ROWS, UPSTREAM, UNSHARED, {"fault": "edited"}, "differs"),
}


@pytest.mark.parametrize(("plan", "upstream", "comparison", "more", "data"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(plan, upstream, comparison, more, data):
    state = unbuilt(plan)
    assert judge(state, upstream, Evidence(comparison, state.columns, **more)).data == data


NEW, RIGHT = unbuilt(LATE), built(LATE, UPSTREAM)
BEHIND = replace(RIGHT, rows=Rows(ROWS, OTHER_ROWS))

# name: (state, settings, verdict, the replay's rows, forced, what happens)
SETTLEMENTS = {
    "stale": (NEW, {}, "stale", 5, False, "commit"),
    "stale, with fail": (NEW, {"on_stale": "fail"}, "stale", 5, False, BuildError),
    "stale and empty": (NEW, {}, "stale", 0, False, BuildError),
    "differs": (NEW, {}, "differs", 5, False, BuildError),
    "differs, with warn": (NEW, {"on_drift": "warn"}, "differs", 5, False, "commit"),
    "on_stale does not cover drift": (NEW, {"on_stale": "reconcile"}, "differs", 5, False, BuildError),
    "differs, with reconcile": (NEW, {"on_drift": "reconcile"}, "differs", 5, False, "reconcile"),
    "hidden, with reconcile": (unbuilt(HIDDEN_COLUMN), {"on_drift": "reconcile"}, "differs", 5, False, BuildError),
    "stale, over rows that are behind": (BEHIND, {}, "stale", 5, False, "commit"),
    "stale, over right rows": (RIGHT, {}, "stale", 5, False, WorseRowsError),
    "differs with warn, over right rows": (RIGHT, {"on_drift": "warn"}, "differs", 5, False, WorseRowsError),
    "stale and forced, over right rows": (RIGHT, {}, "stale", 5, True, "commit"),
    "differs and forced, over right rows": (RIGHT, {}, "differs", 5, True, BuildError),
}


@pytest.mark.parametrize(
    ("state", "settings", "data", "count", "forced", "happens"), SETTLEMENTS.values(), ids=SETTLEMENTS
)
def test_what_a_build_does_with_the_verdict(state, settings, data, count, forced, happens):
    verdict = RowVerdict(data, Evidence(UNEQUAL, state.columns), "It differs.", Difference(4, count, 1, 1))
    try:
        found = settle(under(state, state.planned, **settings), UPSTREAM, verdict, forced)
    except BuildError as error:
        found = type(error)
    assert found == happens


def test_hidden_rows_do_not_excuse_an_empty_replay_of_an_emptied_input(shop):
    shop.source(
        """CREATE MASKING POLICY raw.hide AS (v VARCHAR) RETURNS VARCHAR ->
          IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, '***');
        ALTER TABLE raw.buyers MODIFY COLUMN town SET MASKING POLICY raw.hide;
        CREATE TABLE lost AS SELECT town, COUNT(*) n FROM raw.sales JOIN raw.buyers b ON b.id = buyer_id GROUP BY town;
        CREATE TABLE unseen AS SELECT id FROM raw.buyers WHERE town LIKE 'Os%';
        TRUNCATE TABLE raw.sales; DELETE FROM raw.buyers WHERE id = 8"""
    )
    shop.configure(objects={"PROD.RAW.BUYERS": {"on_policy": "accept_masked"}})
    done = shop.migrate(status=1)
    assert "PROD.RAW.SALES was emptied after the load" in done["MART.LOST"]["error"]
    assert (done["MART.UNSEEN"]["data"], done["MART.UNSEEN"]["rows"]) == ("masked", 0)


def test_the_next_batch_of_a_queue_is_not_stale(shop):
    shop.source("CREATE TABLE raw.queue (id INT, done BOOLEAN)")
    shop.source("INSERT INTO raw.queue VALUES " + ", ".join(f"({n}, FALSE)" for n in range(12)))
    shop.source("CREATE TABLE t AS SELECT id FROM raw.queue WHERE NOT done; UPDATE raw.queue SET done = TRUE")
    shop.source("INSERT INTO raw.queue VALUES " + ", ".join(f"({n}, FALSE)" for n in range(12, 24)))
    assert "lacks most of the source's rows" in shop.migrate(status=1)["MART.T"]["error"]


def test_an_input_that_gives_what_it_gave_has_not_changed(shop):
    shop.source("""CREATE TABLE raw.rejects (id NUMBER); CREATE VIEW v AS SELECT id FROM raw.sales;
        CREATE TABLE t AS SELECT id FROM v WHERE id NOT IN (SELECT id FROM raw.rejects);
        DELETE FROM raw.rejects; CREATE OR REPLACE VIEW v (id COMMENT 'the id') AS SELECT id FROM raw.sales""")
    shop.accounts.advance(3600)
    assert "may be stale" not in str(shop.plan()["MART.T"]["warnings"])


def test_a_filter_does_not_excuse_a_column_that_the_replay_cannot_fill(shop):
    shop.source(
        """CREATE TABLE lost AS SELECT * FROM raw.sales;
        CREATE TABLE spared AS WITH s AS (SELECT * FROM raw.sales) SELECT id, price, NULL::INT AS spare FROM s;
        CREATE TEMP TABLE w AS SELECT * FROM raw.sales; CREATE TABLE chosen AS SELECT id FROM w WHERE state = 'sent';
        CREATE TABLE packed AS SELECT id, OBJECT_CONSTRUCT(*) AS whole FROM raw.sales;
        ALTER TABLE raw.sales DROP COLUMN state"""
    )
    shop.configure(objects={"PROD.RAW.SALES": {"where": "id < 3"}})
    done = shop.migrate(status=1)
    assert done["MART.LOST"]["data"] == "differs"
    assert "its replay needs values for STATE" in done["MART.LOST"]["error"]
    assert "values for ID that" in done["MART.CHOSEN"]["error"]
    assert "values for WHOLE that" in done["MART.PACKED"]["error"]
    assert (done["MART.SPARED"]["data"], done["MART.SPARED"]["rows"]) == ("subset", 2)


def test_late_rows_do_not_excuse_a_replay_that_differed_without_them(shop):
    rates = "CREATE OR REPLACE TABLE ref.public.rates AS SELECT {} AS rate"
    shop.target(f"CREATE DATABASE ref; {rates.format(3)}")
    job = """CREATE OR REPLACE TABLE prod.mart.t AS /* {} */
        SELECT id, price * rate AS price, CURRENT_TIMESTAMP() AS loaded FROM prod.raw.sales, ref.public.rates"""
    shop.source(f"CREATE DATABASE ref; {rates.format(2)}; {job.format('Monday')}")
    shop.configure(external=["REF.*.*"])
    assert shop.migrate(status=1)["MART.T"]["data"] == "differs"
    shop.accounts.advance(86_400)
    shop.source(f"{job.format('Tuesday')}; INSERT INTO prod.raw.sales VALUES (5, 7, 1, 'new')")
    assert "the same SQL differed before its inputs changed" in shop.migrate(status=1)["MART.T"]["error"]
    shop.target(rates.format(2))
    assert shop.run("--force")["MART.T"]["data"] == "stale"
    shop.verify()
