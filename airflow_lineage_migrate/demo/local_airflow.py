"""The smallest real Airflow: SQLite, LocalExecutor, an API server with a login, a scheduler and a DAG processor."""

from __future__ import annotations

import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx

from airflow_lineage_migrate.demo.processes import LOOPBACK, Processes, free_port
from airflow_lineage_migrate.errors import MigrateError

USER = "admin"
_SETTINGS = {
    "CORE__EXECUTOR": "LocalExecutor",
    "CORE__PARALLELISM": "4",
    "CORE__LOAD_EXAMPLES": "False",
    "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    "CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
    "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "5",
    "DAG_PROCESSOR__PARSING_PROCESSES": "1",
    "DAG_PROCESSOR__REFRESH_INTERVAL": "5",
    "API__WORKERS": "1",
    "API_AUTH__JWT_ISSUER": "lineage-migrate-demo",  # Airflow 3.1 leaves it unset, which today's PyJWT refuses.
    "OPENLINEAGE__DISABLED": "True",
}


class LocalAirflow:
    """An Airflow in `home`, and a client of its REST API. `environment` overrides its settings."""

    def __init__(self, home: Path, processes: Processes, environment: Mapping[str, str]) -> None:
        self.dags = home / "dags"
        self.password = secrets.token_urlsafe(9)
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self._processes = processes
        self._passwords = home / "passwords.json"
        self._client = httpx.Client(base_url=self.url, timeout=120, trust_env=False, headers={"Connection": "close"})
        settings = _SETTINGS | {
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self._passwords),
            "API__BASE_URL": self.url,
            "API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
        }
        self.environment = {f"AIRFLOW__{key}": value for key, value in settings.items()}
        self.environment |= {**environment, "AIRFLOW_HOME": str(home)}
        self.dags.mkdir(parents=True, exist_ok=True)

    def create_database(self) -> None:
        self._start("db", "migrate")
        self._processes.finish("airflow-db")

    def start(self) -> None:
        self._passwords.touch(mode=0o600)
        self._passwords.write_text(json.dumps({USER: self.password}))
        self._start("api-server", "--host", LOOPBACK, "--port", str(self._port))
        self._start("dag-processor")
        self._start("scheduler", "--skip-serve-logs")  # Last, so that it stops first: it lingers with no API server.
        self._processes.wait_for("Airflow's API server", self._log_in)

    def call(self, method: str, path: str, **body: object) -> Any:
        """The answer of the REST API; None for what does not exist (yet)."""
        try:
            response = self._client.request(method, f"/api/v2/{path}", json=body or None)
            return None if response.status_code == httpx.codes.NOT_FOUND else response.raise_for_status().json()
        except httpx.HTTPError as error:
            raise MigrateError(f"Airflow did not answer {method} {path}: {error}") from error

    def trigger(self, dag_id: str, **conf: object) -> str:
        """Start a run as soon as the DAG is known, and return the run's id."""
        self._processes.wait_for(f"the DAG {dag_id}", lambda: self.call("GET", f"dags/{dag_id}"))
        return str(self.call("POST", f"dags/{dag_id}/dagRuns", logical_date=None, conf=conf)["dag_run_id"])

    def runs(self, dag_id: str) -> dict[str, str]:
        """The state of each run, the oldest first."""
        found = self.call("GET", f"dags/{dag_id}/dagRuns?order_by=id") or {"dag_runs": []}
        return {run["dag_run_id"]: run["state"] for run in found["dag_runs"]}

    def tasks(self, dag_id: str, run_id: str) -> dict[str, dict[str, Any]]:
        """The run's task instances, by task id."""
        found = self.call("GET", f"dags/{dag_id}/dagRuns/{run_id}/taskInstances?limit=100")
        return {task["task_id"]: task for task in found["task_instances"]}

    def log(self, dag_id: str, run_id: str, task_id: str) -> str:
        """The messages of the task's latest try."""
        attempt = self.tasks(dag_id, run_id)[task_id]["try_number"]
        lines = self.call("GET", f"dags/{dag_id}/dagRuns/{run_id}/taskInstances/{task_id}/logs/{attempt}")["content"]
        return "\n".join(
            " ".join([line["event"], *(error["exc_value"] for error in line.get("error_detail", ()))]) for line in lines
        )

    def failures(self, dag_id: str, run_id: str) -> str:
        """How the log of each failed task ends."""
        failed = [task_id for task_id, task in self.tasks(dag_id, run_id).items() if task["state"] == "failed"]
        return "\n".join(f"{task_id}: ...{self.log(dag_id, run_id, task_id)[-1500:]}" for task_id in failed)

    def report(self, dag_id: str, run_id: str) -> str:
        response = self._client.get("/lineage-migrate/report", params={"dag_id": dag_id, "run_id": run_id})
        if not response.is_success or "sandbox" not in response.headers.get("Content-Security-Policy", ""):
            raise MigrateError(f"Airflow has no report for {run_id}. Is lineage_migrate among `airflow plugins`?")
        return response.text

    def _start(self, command: str, *arguments: str) -> None:
        self._processes.start(f"airflow-{command}", ["-m", "airflow", command, *arguments], self.environment)

    def _log_in(self) -> bool:
        try:
            response = self._client.post("/auth/token", json={"username": USER, "password": self.password})
        except httpx.TransportError:
            return False
        if not response.is_success:
            raise MigrateError(f"Airflow's API server answered the login with {response.status_code}. See its log.")
        self._client.headers["Authorization"] = f"Bearer {response.json()['access_token']}"
        return True
