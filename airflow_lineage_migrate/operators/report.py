"""Keep a run's finished report in XCom, since the API server and the workers share no disk."""

from __future__ import annotations

import base64
import zlib
from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

from airflow.configuration import conf
from airflow.sdk import BaseOperator, BaseOperatorLink

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

ROUTE = "/lineage-migrate"
XCOM_KEY = "lineage_migrate_report"


def pack(page: str) -> dict[str, object]:
    return {"format": 1, "html": base64.b64encode(zlib.compress(page.encode())).decode()}


def unpack(stored: dict[str, str]) -> str:
    return zlib.decompress(base64.b64decode(stored["html"])).decode()


def report_address(query: str) -> str:
    base_path = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
    return f"{base_path}{ROUTE}/report?{query}"


class ReportLink(BaseOperatorLink):
    name = "Lineage report"

    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        return report_address(urlencode({"dag_id": ti_key.dag_id, "run_id": ti_key.run_id, "task_id": ti_key.task_id}))
