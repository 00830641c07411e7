"""Tables that are handed by name to a library of which nothing is known."""

from __future__ import annotations

import re

from airflow_lineage_migrate.trace.graph import Gap
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.narrowing import columns_kept
from airflow_lineage_migrate.trace.python.values import Call, Val

_ABOUT_TABLES = re.compile(r"(?<![a-z])table(?!fmt)|Table")
_NAME = re.compile(r'[\w$."`:-]+')


class Unknown(Library):
    def call(self, call: Call) -> Val | None:
        if call.keywords or "able" in call.name or "dlt" in call.callee.path:
            self.note_tables(call)
        return None

    def reflect(self, name: Val, use: Call) -> None:
        for text in filter(_NAME.fullmatch, name.all_texts()):
            reason = f"It looks up {text} at run time."
            self.graph.gaps.append(Gap(use.location, reason, f"{text} *", owner=use.within.frame.whole, quiet=True))

    def note_tables(self, call: Call) -> None:
        """`client.table("orders")` and `sync(source_table="orders")` may need any column."""
        given = [value for key, value in call.keywords.items() if _ABOUT_TABLES.search(key)]
        if _ABOUT_TABLES.search(call.name) or call.callee.path[:1] == ("dlt",):
            given += call.args
        for name in (text for value in given for text in value.all_texts() if _NAME.fullmatch(text)):
            kept = columns_kept(call.node, call.within.module)
            reason = f"It hands {name} to {call.name or 'code'}, which is not read."
            text = " ".join((name, *(["*"] if kept is None else sorted(kept))))
            self.graph.gaps.append(Gap(call.location, reason, text, owner=call.within.frame.whole, quiet=True))
