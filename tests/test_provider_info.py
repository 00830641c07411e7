from airflow.providers_manager import ProvidersManager

from airflow_lineage_migrate import __version__


def test_airflow_finds_the_provider():
    assert ProvidersManager().providers["airflow-provider-lineage-migrate"].version == __version__
