from airflow.providers_manager import ProvidersManager

from airflow_lineage_migrate import __version__


def test_airflow_finds_the_provider_and_its_plugin():
    manager = ProvidersManager()
    assert manager.providers["airflow-provider-lineage-migrate"].version == __version__
    assert "lineage_migrate" in [plugin.name for plugin in manager.plugins]
