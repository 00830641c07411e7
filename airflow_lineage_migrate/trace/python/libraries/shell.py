"""The SQL and the scripts that a shell command runs."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from itertools import pairwise

from airflow_lineage_migrate.trace.database.text import looks_like_sql
from airflow_lineage_migrate.trace.graph import Link, connect
from airflow_lineage_migrate.trace.python.interpreter import Interpreter
from airflow_lineage_migrate.trace.python.libraries.sql import Sql
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.values import UNKNOWN, Call, Val, text_of

_LONGEST_SPLIT = 20_000  # shlex is slow.


class Shell(Library):
    def __init__(self, interpreter: Interpreter, sql: Sql) -> None:
        super().__init__(interpreter)
        self.sql = sql

    def call(self, call: Call) -> Val | None:
        if call.callee.path[:-1] != ("subprocess",) and call.callee.path != ("os", "system"):
            return None
        return self.run(call, call.argument(0, "args", "command"))

    def run(self, call: Call, command: Val) -> Val:
        output = UNKNOWN
        for before, word in pairwise(["", *_words(command)]):
            if looks_like_sql(word) or word.endswith(".sql"):
                output = output.fed_by(self.sql.run(call, text_of(word)).origins)
            elif word.endswith((".py", ".ipynb")):
                self._run_script(word, call)
            elif before == "-m":
                self._run_script(f"{word.replace('.', '/')}.py", call)
        return output

    def _run_script(self, path: str, call: Call) -> None:
        for module in self.interpreter.modules.at_path(path):
            self.interpreter.run_module(module)
            for _, node in module.blocks:
                for frame in node.ports[:1]:  # A module that is still being read has none yet for its later cells.
                    connect(call.within.frame, frame, Link.CALLS)


def _words(command: Val) -> Iterator[str]:
    for text in command.all_texts():
        if looks_like_sql(text):
            yield text
            continue
        try:
            words = shlex.split(text) if len(text) <= _LONGEST_SPLIT else text.split()
        except ValueError:  # A quote is left open.
            words = text.split()
        for word in words:
            yield from [word] if looks_like_sql(word) else (part.strip("'\";") for part in word.split())
