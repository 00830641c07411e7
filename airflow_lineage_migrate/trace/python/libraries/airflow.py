"""Airflow DAGs, their tasks, and what those run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from airflow_lineage_migrate.trace.graph import Kind, Link, Location, Node, connect
from airflow_lineage_migrate.trace.paths import normal_path
from airflow_lineage_migrate.trace.python.interpreter import Interpreter
from airflow_lineage_migrate.trace.python.libraries.files import Files
from airflow_lineage_migrate.trace.python.libraries.shell import Shell
from airflow_lineage_migrate.trace.python.libraries.sql import Sql
from airflow_lineage_migrate.trace.python.libraries.transfers import queries_of, transfer
from airflow_lineage_migrate.trace.python.libraries.unknown import Unknown
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.values import (
    UNKNOWN,
    Activation,
    Call,
    Class,
    Function,
    Val,
    concatenated,
    in_order,
    text_of,
)

_ASSET_CONDITIONS = ("AssetAll", "AssetAny", "AssetOrTimeSchedule", "DatasetOrTimeSchedule")
_COMMAND_KEYWORDS = ("bash_command", "application", "input_nb", "command", "arguments", "cmds")


@dataclass(eq=False)
class _Dag:
    frame: Node


@dataclass(eq=False)
class _Tasks:
    """One task, or the tasks of a group."""

    frames: list[Node] = field(default_factory=list)


@dataclass(eq=False)
class _TaskMaker:
    """A function under `@task`."""

    function: Function
    settings: dict[str, Val]


@dataclass(eq=False)
class _GroupMaker:
    """A function under `@task_group`."""

    function: Function


class Airflow(Library):
    def __init__(self, interpreter: Interpreter, sql: Sql, files: Files, shell: Shell) -> None:
        super().__init__(interpreter)
        self.sql, self.files, self.shell = sql, files, shell
        self._dags: dict[str, Node] = {}
        self._results: dict[tuple[str, str], Node] = {}  # What XCom holds, by file and task id.
        self._triggers: list[tuple[Node, str, bool]] = []  # A task, another DAG, and whether that one follows.

    def decorate(self, function: Function, decorator: Call) -> Val | None:
        path = decorator.callee.path
        if len(path) > 1 and not any("airflow" in part for part in path):
            return None
        if decorator.name == "dag":
            dag = self._dag(
                decorator, decorator.argument(0, "dag_id").text or function.tree.name, function.node.location
            )
            function.node.hidden = True  # The DAG stands for it.
            self.interpreter.later(lambda: self._run_inside(dag, function), function.node)
            return UNKNOWN
        if decorator.name == "task_group":
            return Val(ref=_GroupMaker(function))
        return Val(ref=_TaskMaker(function, decorator.keywords)) if "task" in path[-2:] else None

    def construct(self, made: Class, call: Call) -> Val | None:
        if "task_id" not in call.keywords or not any("airflow" in base for base in made.outside_bases()):
            return None
        task, own = self._task(call, call.keywords), dict(call.keywords)
        inner = self._inside(task, call, own)
        del own["task_id"]
        instance = self.interpreter.calls.dispatch(replace(inner, keywords=own))
        if (execute := made.find("execute")) and isinstance(execute.ref, Function):
            self.interpreter.calls.invoke(execute.ref, [instance], replace(inner, keywords={}))
        return self._operator(task, inner)

    def call(self, call: Call) -> Val | None:
        name, ref = call.name, call.callee.ref
        if isinstance(ref, _TaskMaker):
            return self._call_task(ref, call)
        if isinstance(ref, _GroupMaker):
            return Val(ref=ref) if name in ("override", "partial") else self._call_group(ref, call)
        if name == "DAG":
            return self._dag(call, call.argument(0, "dag_id").text or "*", call.location)
        if name == "TaskGroup":
            return Val(ref=_Tasks())
        if "task_id" in call.keywords and re.search(r"(Operator|Sensor)(\.partial)?$", ".".join(call.callee.path)):
            task = self._task(call, call.keywords)
            return self._operator(task, self._inside(task, call, call.keywords))
        if name == "expand" and isinstance(ref, _Tasks) and len(ref.frames) == 1:
            settings = call.keywords | {"task_id": text_of(ref.frames[0].whole.name.rpartition(".")[2])}
            return self._operator(ref.frames[0], self._inside(ref.frames[0], call, settings))
        if name == "xcom_pull":
            ids = call.argument(0, "task_ids").all_texts()
            return call.read(self._result(call.within, task_id, call.location) for task_id in ids)
        if name in ("set_downstream", "set_upstream"):
            self.shift(*(call.receiver, call.argument(0))[:: 1 if name == "set_downstream" else -1])
        elif name in ("chain", "chain_linear", "cross_downstream"):
            for first, then in pairwise(call.args):
                self.shift(first, then)
        return None

    def attribute(self, holder: Val, node: ast.Attribute, within: Activation) -> Val | None:
        return holder if isinstance(holder.ref, _Tasks) and node.attr == "output" else None

    def shift(self, first: Val, then: Val) -> None:
        for earlier in _frames(first):
            for later in _frames(then):
                connect(earlier, later)

    def finish(self) -> None:
        for task, dag_id, follows in self._triggers:
            if dag := self._dags.get(dag_id):
                connect(*((task, dag) if follows else (dag, task)))

    def _dag(self, call: Call, dag_id: str, location: Location) -> Val:
        frame = self._dags[dag_id] = self.graph.new(Kind.DAG, dag_id, location).port()
        for asset in self._assets(call.argument(None, "schedule")):
            connect(asset, frame)
        return Val(ref=_Dag(frame))

    def _run_inside(self, dag: Val, function: Function) -> None:
        self.interpreter.entered.append(dag)
        self.interpreter.calls.start(function)

    def _task(self, call: Call, settings: dict[str, Val], default_id: str = "*") -> Node:
        task_id = settings.get("task_id", UNKNOWN).text or default_id
        node = self.graph.new(Kind.AIRFLOW_TASK, task_id, call.within.place(call.node))
        frame = node.port()
        around = [value.ref for value in (*self.interpreter.entered, settings.get("dag", UNKNOWN))]
        if dag := next((ref for ref in reversed(around) if isinstance(ref, _Dag)), None):
            node.name = f"{dag.frame.whole.name}.{task_id}"
            connect(dag.frame, frame, Link.CALLS)
        for group in (ref for ref in around if isinstance(ref, _Tasks)):
            group.frames.append(frame)
        for asset in self._assets(settings.get("outlets", UNKNOWN)):
            connect(frame, asset)
        return frame

    def _inside(self, task: Node, call: Call, keywords: dict[str, Val]) -> Call:
        """The same call, as if the task made it."""
        return replace(call, keywords=keywords, within=replace(call.within, frame=task, reads=[]))

    def _call_task(self, maker: _TaskMaker, call: Call) -> Val:
        if call.name == "override":
            return Val(ref=_TaskMaker(maker.function, maker.settings | call.keywords))
        if call.name == "partial":
            return Val(ref=maker)
        task = self._task(call, maker.settings, maker.function.tree.name)
        handle = Val(ref=_Tasks([task]))
        for given in call.given:
            self.shift(given, handle)
        result = self.interpreter.calls.invoke(maker.function, call.args, self._inside(task, call, call.keywords))
        return replace(result, ref=handle.ref)

    def _call_group(self, maker: _GroupMaker, call: Call) -> Val:
        self.interpreter.entered.append(group := Val(ref=_Tasks()))
        result = self.interpreter.calls.invoke(maker.function, call.args, call)
        self.interpreter.entered.pop()
        return result if _frames(result) else replace(result, ref=group.ref)

    def _operator(self, task: Node, call: Call) -> Val:
        def given(*names: str) -> Val:
            return call.argument(None, *names)

        result = self._result(call.within, given("task_id").text, call.location)
        rows = [self.sql.run(call, query) for query in queries_of(call)]
        for found in rows:
            self._keep(found, task, result)
        transfer(call, rows, self.sql, self.files)
        if isinstance(function := given("python_callable").ref, Function):
            args = given("op_args").items or ()
            inner = replace(call, keywords=given("op_kwargs").entries)
            invoke = self.interpreter.calls.invoke
            self.interpreter.later(lambda: self._keep(invoke(function, args, inner), task, result), function.node)
        for name in _COMMAND_KEYWORDS:
            self.shell.run(call, given(name))
        if call.name.endswith("CheckOperator") and given("column_mapping").keys:
            columns = ", ".join(given("column_mapping").entries)
            self.sql.run(call, concatenated([text_of(f"SELECT {columns} FROM "), given("table")]))
        elif not rows:
            Unknown(self.interpreter).note_tables(call)
        for name, follows in (("trigger_dag_id", True), ("external_dag_id", False)):
            self._triggers += ((task, dag_id, follows) for dag_id in given(name).texts)
        return Val(ref=_Tasks([task]), origins=frozenset([result]))

    def _keep(self, value: Val, task: Node, result: Node) -> None:
        connect(task, result, Link.CALLS)
        for origin in in_order(value.origins):
            connect(origin, result)

    def _result(self, within: Activation, task_id: str, location: Location) -> Node:
        key = (within.module.location.path, task_id)
        if key not in self._results:
            holder = self.graph.new(Kind.AIRFLOW_TASK, task_id, location)
            holder.hidden, self._results[key] = True, holder.port()
        return self._results[key]

    def _assets(self, value: Val) -> Iterator[Node]:
        for item in value.each():
            if item.made_by and item.made_by.name in ("Dataset", "Asset"):
                name = item.made_by.argument(0, "uri", "name").text
                yield self.graph.shared(Kind.ASSET, normal_path(name), item.made_by.location)
            elif item.made_by and item.made_by.name in _ASSET_CONDITIONS:
                for part in item.made_by.given:
                    yield from self._assets(part)
            elif item.items:
                yield from self._assets(item)


def _frames(value: Val) -> list[Node]:
    return [
        frame for item in (value, *(value.items or ())) if isinstance(item.ref, _Tasks) for frame in item.ref.frames
    ]
