"""Keeps every test offline and out of the user's own Airflow home, and gives it sandbox accounts."""

import atexit
import os
import shutil
import tempfile

import pytest

from airflow_lineage_migrate.sandbox.server import Certificate
from airflow_lineage_migrate.sandbox.server.environment import OFFLINE
from tests.support.accounts import Accounts

pytest_plugins = ["tests.support.migration", "tests.support.airflow"]

for inherited in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[inherited]  # One of them could name a real metadata database.
os.environ.update(OFFLINE, AIRFLOW__CORE__LOAD_EXAMPLES="False", AIRFLOW_HOME=tempfile.mkdtemp(prefix="airflow-home-"))
atexit.register(shutil.rmtree, os.environ["AIRFLOW_HOME"], ignore_errors=True)


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that the others run beside them."""
    slow = {item.path for item in items if item.get_closest_marker("scheduler")}
    items.sort(key=lambda item: (item.path.parent.name != "scheduler", item.path not in slow))


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("certificate"))


def _factory(tmp_path_factory, certificate):
    started = []
    with pytest.MonkeyPatch.context() as patch:

        def make(**options):
            started.append(Accounts(tmp_path_factory.mktemp("sandbox"), certificate, **options))
            for name, value in started[-1].env.items():
                patch.setenv(name, value)
            return started[-1]

        yield make
        for accounts in started:
            accounts.close()


@pytest.fixture
def make_accounts(tmp_path_factory, certificate):
    """`make_accounts(edition="standard")` starts a pair of accounts, and points the environment at it."""
    yield from _factory(tmp_path_factory, certificate)


@pytest.fixture(scope="module")
def make_module_accounts(tmp_path_factory, certificate):
    """As `make_accounts`, for a module-scoped fixture."""
    yield from _factory(tmp_path_factory, certificate)


@pytest.fixture
def accounts(make_accounts):
    return make_accounts()
