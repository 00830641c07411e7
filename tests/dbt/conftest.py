"""Real dbt, in an environment of its own because its pins clash with Airflow's."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REQUIREMENTS = Path(__file__).with_name("requirements.txt")


@pytest.fixture(scope="session")
def dbt_executable():
    """Installed once with uv, under the user's cache folder."""
    uv = shutil.which("uv") or pytest.skip("uv is not on PATH")
    key = hashlib.sha256(REQUIREMENTS.read_bytes() + sys.version.encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lineage-migrate-tests")
    home = cache / f"dbt-{key}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((home / "installed").exists() and (home / "bin" / "python").exists()):
            shutil.rmtree(home, ignore_errors=True)
            subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, home], check=True, cwd=cache)
            subprocess.run(
                [uv, "pip", "install", "--quiet", "--python", home, "-r", REQUIREMENTS], check=True, cwd=cache
            )
            (home / "installed").touch()
    return home / "bin" / "dbt"
