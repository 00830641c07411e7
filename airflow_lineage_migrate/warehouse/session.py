"""One Snowflake session: statements in, rows out, and errors that say whether to try again."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from airflow_lineage_migrate.errors import MigrateError

if TYPE_CHECKING:
    from snowflake.connector import SnowflakeConnection

log = logging.getLogger(__name__)

Row = dict[str, Any]
APPLICATION = "lineage-migrate"
# Snowflake advises statements under 1 MB; a longer one runs, but cannot be retried by the service.
MAX_STATEMENT_BYTES = 1_000_000


class WarehouseError(MigrateError):
    """Snowflake refused a statement, or could not be reached."""

    def __init__(self, message: str, errno: int = 0, sqlstate: str = "", query_id: str = "") -> None:
        super().__init__(message)
        self.errno, self.sqlstate, self.query_id = errno, sqlstate, query_id

    @property
    def not_allowed(self) -> bool:
        """The object is missing or the role lacks a grant. Snowflake does not tell the two apart."""
        return self.errno in (2003, 2043, 3001) or self.sqlstate == "42501"

    @property
    def unsupported(self) -> bool:
        """The account's edition lacks the feature."""
        return self.sqlstate == "0A000"


@dataclass(frozen=True)
class Result:
    rows: list[Row]  # keyed by column name in lower case
    query_id: str
    row_count: int


class Session:
    """Wraps an open connection. `tag` goes into the QUERY_TAG of every statement."""

    def __init__(self, connection: SnowflakeConnection) -> None:
        self._connection = connection
        self.tag: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(WarehouseError), _translated():
            self._connection.close()

    def execute(self, sql: str, settings: Mapping[str, str] | None = None) -> Result:
        """Run one statement, under `settings` for that statement alone."""
        with _translated(), self._connection.cursor() as cursor:
            cursor.execute(sql, _statement_params=self._parameters(settings))
            return Result(list(_rows(cursor)), cursor.sfqid or "", cursor.rowcount or 0)

    def rows(self, sql: str) -> list[Row]:
        return self.execute(sql).rows

    def stream(self, sql: str) -> Iterator[Row]:
        """The rows of a query that may be too many to hold at once."""
        with _translated(), self._connection.cursor() as cursor:
            cursor.execute(sql, _statement_params=self._parameters())
            yield from _rows(cursor)

    def execute_all(self, statements: Iterable[str]) -> None:
        """Run statements in order, many to a round trip, stopping at the first that fails."""
        for batch in batches(statements, most=500):
            with _translated(), self._connection.cursor() as cursor:
                cursor.execute("\n;\n".join(batch), num_statements=len(batch), _statement_params=self._parameters())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN")
        try:
            yield
        except BaseException:
            with suppress(WarehouseError):  # A lost session is rolled back by Snowflake.
                self.execute("ROLLBACK")
            raise
        self.execute("COMMIT")

    def _parameters(self, settings: Mapping[str, str] | None = None) -> dict[str, str]:
        return {**(settings or {}), "QUERY_TAG": json.dumps({"app": APPLICATION, **self.tag})}


Connect = Callable[[], Session]


def batches(fragments: Iterable[str], most: int) -> Iterator[list[str]]:
    """Group SQL fragments so that each group, joined, fits one statement."""
    batch: list[str] = []
    size = 0
    for fragment in fragments:
        length = len(fragment.encode()) + 16
        if batch and (len(batch) == most or size + length > MAX_STATEMENT_BYTES * 0.9):
            yield batch
            batch, size = [], 0
        batch.append(fragment)
        size += length
    if batch:
        yield batch


def _rows(cursor: Any) -> Iterator[Row]:
    names = [column.name.lower() for column in cursor.description or ()]
    return (dict(zip(names, row, strict=True)) for row in cursor)


@contextmanager
def _translated() -> Iterator[None]:
    from snowflake.connector.errors import Error

    try:
        yield
    except Error as error:
        message = " ".join(str(error.raw_msg or error).split())
        raise WarehouseError(message, error.errno or 0, error.sqlstate or "", error.sfqid or "") from error
