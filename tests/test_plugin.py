"""The report's route is tested under a real API server, in tests/scheduler."""

from airflow.plugins_manager import get_plugin_info


def test_airflow_loads_the_plugin():
    (plugin,) = (plugin for plugin in get_plugin_info() if plugin["name"] == "lineage_migrate")
    assert plugin["external_views"][0]["href"].startswith(plugin["fastapi_apps"][0]["url_prefix"])
