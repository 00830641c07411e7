import signal
import subprocess
import sys

import psutil
import pytest


def processes_of(folder):
    found = psutil.process_iter(["cwd", "status", "cmdline"])
    return [process.info for process in found if (process.info["cwd"] or "").startswith(str(folder))]


@pytest.mark.scheduler
def test_ctrl_c_twice_in_mid_run_leaves_no_process(tmp_path):
    command = [sys.executable, "-u", "-m", "airflow_lineage_migrate", "demo", "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        try:
            assert any("wait_for_builds" in line for line in demo.stdout)
            assert len(processes_of(tmp_path)) >= 4
        finally:
            demo.send_signal(signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            demo.wait(0.2)
        demo.send_signal(signal.SIGINT)
        rest = demo.stdout.read()
    assert (demo.returncode, rest.splitlines()[-1]) == (130, "Interrupted.")
    assert processes_of(tmp_path) == []
