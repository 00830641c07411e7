import pytest

from airflow_lineage_migrate.factory import migration_dags
from tests.support.airflow import as_the_scheduler_sees, write_migration


def timetable(folder, extra):
    return as_the_scheduler_sees(migration_dags(write_migration(folder, extra=extra))[0]).timetable


@pytest.mark.parametrize(
    ("written", "cron"), [("0 2 * * *", "0 2 * * *"), ("@Daily", "0 0 * * *"), ("@quarterly", "0 0 1 */3 *")]
)
def test_a_cron_expression_or_a_preset(tmp_path, store, written, cron):
    assert timetable(tmp_path, f"schedule: '{written}'").summary == cron


@pytest.mark.parametrize("written", ["0 2 * *", "61 * * * *", "0 0 30 2 *", "@once"])
def test_a_schedule_that_never_comes_due_is_reported(tmp_path, store, written):
    (dag,) = migration_dags(write_migration(tmp_path, extra=f"schedule: '{written}'"))
    assert f"m.yaml: schedule: '{written}' is not a cron expression" in dag.description


def test_with_no_schedule_it_runs_only_when_triggered(tmp_path, store):
    assert not timetable(tmp_path, "").can_be_scheduled


def test_after_assets_waits_for_all_of_them_with_or_without_a_clock(tmp_path, store):
    assets = "after_assets: [nightly_load, 's3://bucket/done']\n"
    for extra in (assets, assets + "schedule: '@daily'"):
        condition = timetable(tmp_path, extra).asset_condition
        assert type(condition).__name__.endswith("AssetAll")
        assert (condition.objects[0].name, condition.objects[1].uri) == ("nightly_load", "s3://bucket/done")
    assert timetable(tmp_path, extra).summary == "Asset or 0 0 * * *"
