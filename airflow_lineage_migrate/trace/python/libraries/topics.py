"""Kafka, and the brokers whose clients look like its."""

from __future__ import annotations

import re
from dataclasses import replace

from airflow_lineage_migrate.repo.markers import HOLE
from airflow_lineage_migrate.trace.graph import Gap, Kind, Node, connect
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.values import UNKNOWN, Call, Function, Val, collection

_TOPIC_NAME = re.compile(r"[\w.:/-]+")
_SENDERS = ("send", "send_and_wait", "produce", "publish")
_SUBSCRIBERS = ("subscriber", "agent", "consumer", "listener")


class Topics(Library):
    def call(self, call: Call) -> Val | None:
        name = call.name
        topic = call.argument(0, "topic", "topics", "channel")
        if name in _SENDERS and call.receiver.path[-1:] == ("topic",) and call.receiver.made_by:  # Faust
            self.write(call, call.receiver.made_by.argument(0))
            return UNKNOWN
        is_producer = name == "produce" or "producer" in "".join(call.callee.path).lower()
        if name in _SENDERS and (is_producer or (len(call.given) > 1 and _TOPIC_NAME.fullmatch(topic.text))):
            self.write(call, topic)
            return UNKNOWN
        if name.endswith("KafkaConsumer") and call.args:
            rows = self.read(call, collection([item for value in call.args for item in value.each()]))
            return replace(rows, path=call.callee.path)
        if name == "subscribe" and (topic.all_texts() or "consumer" in "".join(call.callee.path).lower()):
            self.interpreter.calls.mutate(call, self.read(call, topic).origins)
            return UNKNOWN
        return None

    def decorate(self, function: Function, decorator: Call) -> Val | None:
        topic = decorator.argument(0, "topic")
        topic = topic.made_by.argument(0) if topic.made_by else topic
        if decorator.name in _SUBSCRIBERS and topic.all_texts():
            frame = function.node.port()
            message = frame.step(function.node.location)
            for node in self._nodes(decorator, topic):
                connect(node, message)
            data = Val(origins=frozenset([message]))
            self.interpreter.later(lambda: self.interpreter.calls.start(function, frame, data), function.node)
        return None

    def read(self, call: Call, topics: Val) -> Val:
        return call.read(self._nodes(call, topics))

    def write(self, call: Call, topic: Val) -> None:
        call.write(self._nodes(call, topic), [call.receiver, *call.given])

    def _nodes(self, call: Call, topics: Val) -> list[Node]:
        names = [text.replace(HOLE, "*") for text in topics.all_texts() if text and text != HOLE]
        if not names:
            self.graph.gaps.append(Gap(call.location, "The topic's name is only known at run time."))
        return [self.graph.shared(Kind.TOPIC, name, call.location) for name in names]
