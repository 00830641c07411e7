"""Keeps every test offline and out of the user's own Airflow home, and gives it sandbox accounts."""

import atexit
import gc
import os
import shutil
import tempfile

import pytest
from snowflake.connector.connection import DEFAULT_CONFIGURATION

from airflow_lineage_migrate.sandbox.server import Certificate
from airflow_lineage_migrate.sandbox.server.environment import OFFLINE
from tests.support.accounts import Accounts

pytest_plugins = ["tests.support.migration", "tests.support.airflow"]

for inherited in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[inherited]  # One of them could name a real metadata database.
os.environ.update(OFFLINE, AIRFLOW__CORE__LOAD_EXAMPLES="False", AIRFLOW_HOME=tempfile.mkdtemp(prefix="airflow-home-"))
# Connectors before 4.1 ignore the variable that turns off their probes of cloud metadata addresses.
DEFAULT_CONFIGURATION["platform_detection_timeout_seconds"] = (0.0, (type(None), float))
atexit.register(shutil.rmtree, os.environ["AIRFLOW_HOME"], ignore_errors=True)


SLOW_FIXTURES = {"airflow_database", "browser", "logins", "postgres"}
SLOW_TIMEOUT_SECONDS = 600
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def _is_slow(item):
    folder = item.nodeid.removeprefix("tests/").partition("/")[0]
    runs_the_product_on_a_sandbox = folder == "property" or ("certificate" in item.fixturenames and folder != "sandbox")
    marked = any(map(item.get_closest_marker, ("slow", "scheduler", "live")))
    return marked or runs_the_product_on_a_sandbox or not SLOW_FIXTURES.isdisjoint(item.fixturenames)


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.timeout(SLOW_TIMEOUT_SECONDS))
    # The slowest files start first, so that the others run beside them.
    slowest = {item.path for item in items if item.get_closest_marker("scheduler")}
    items.sort(key=lambda item: (item.path.parent.name != "scheduler", item.path not in slowest))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """The product and the sandbox take turns at the GIL, which is cheaper on one core. The first worker floats."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    if own := CORES[worker - 1 : worker]:
        os.sched_setaffinity(0, CORES if item.get_closest_marker("scheduler") else own)


def pytest_collection_finish():
    gc.freeze()  # The imported libraries stay, so each full collection can skip them.
    gc.set_threshold(10_000)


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
