import os

import psutil
import pytest

from airflow_lineage_migrate.demo.processes import Processes
from airflow_lineage_migrate.errors import MigrateError

WITH_A_CHILD = """
import pathlib, subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
pathlib.Path(f"{child.pid}.pid").touch()
time.sleep(600)
"""


def test_a_child_that_left_the_session_is_stopped_too(tmp_path):
    with Processes(tmp_path) as processes:
        processes.start("server", ["-c", WITH_A_CHILD], os.environ)
        child = psutil.Process(int(processes.wait_for("the child", lambda: next(tmp_path.glob("*.pid"), None)).stem))
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_a_server_that_dies_ends_the_wait_with_its_last_words(tmp_path):
    with Processes(tmp_path) as processes, pytest.raises(MigrateError, match=r"(?s)server ended.*no such port"):
        processes.start("server", ["-c", "raise SystemExit('no such port')"], os.environ)
        processes.wait_for("the server", lambda: None)
