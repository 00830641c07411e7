import os

import pytest
from playwright.sync_api import expect

from tests.support.airflow import BAD_VALUE, FILLING_ORDERS, ORDERS, SALES
from tests.support.browser import CHROMIUM, logged_in_page

pytestmark = [
    pytest.mark.scheduler,
    pytest.mark.skipif(not CHROMIUM and os.environ.get("CI") != "true", reason="chromium is not on PATH"),
]


def test_an_operator_triggers_one_schema_reads_the_report_and_clears_the_failed_table(nightly):
    assert CHROMIUM, "CI must install chromium"
    airflow, known = nightly.airflow, nightly.airflow.runs("shop")
    fault = nightly.shop.accounts.inject("error", "target", pattern=FILLING_ORDERS, **BAD_VALUE)
    with logged_in_page(airflow) as page:
        page.goto("/dags/shop")
        page.get_by_role("button", name="Trigger Dag").click()
        form = page.get_by_role("dialog")
        form.get_by_role("combobox").click()
        page.get_by_role("option", name="PROD.MART").click()
        form.get_by_role("checkbox", name="Force").locator("..").click()
        form.get_by_role("button", name="Trigger", exact=True).click()
        run_id = nightly.next_run("shop", known)
        states = nightly.finish(run_id, state="failed")
        assert (states[SALES], states[ORDERS]) == ("skipped", "failed")

        page.goto(f"/dags/shop/runs/{run_id}")
        page.get_by_role("link", name="Lineage report").click()
        expect(page.frame_locator("iframe").get_by_text("Not a number").first).to_be_visible(timeout=120_000)
        address = airflow.url + page.locator("iframe").get_attribute("src")
        assert page.context.browser.new_page().goto(address).status == 401

        fault.release()
        page.goto(f"/dags/shop/runs/{run_id}/tasks/{ORDERS}")
        page.get_by_role("button", name="Clear Task Instance").click()
        page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
        nightly.wait_for("the second try", lambda: airflow.tasks("shop", run_id)[ORDERS]["try_number"] == 2)
        assert nightly.finish(run_id)[ORDERS] == "success"
    nightly.shop.assert_same("MART.ORDERS")
