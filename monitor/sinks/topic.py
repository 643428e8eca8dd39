"""Alerts, set-aside records and scores as JSON on a Kafka topic."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from monitor.alerts.alert import json_line
from monitor.sinks.outbox import Refused, Sink
from monitor.sources.database import connect
from monitor.sources.kafka.port import Writer

_LARGEST_MESSAGE = 990_000


class TopicSink(Sink):
    """An alert's key is its incident, so that an incident's messages stay in order."""

    may_lag = True

    def __init__(self, writer: Writer, topic: str, timeout: float) -> None:
        self._writer, self._topic, self._timeout = writer, topic, timeout

    def deliver(self, items: Sequence[Any]) -> None:
        messages = [(item.get("incident", item["id"]).encode(), json_line(item).rstrip()) for item in items]
        if any(len(value) > _LARGEST_MESSAGE for _, value in messages):
            raise Refused("it is larger than a Kafka message may be")
        self._writer.send(self._topic, messages, self._timeout)


class ScoreTopicSink(TopicSink):
    """Takes tables of scores, and sends a message for each row."""

    may_lag = False
    max_at_once = 64

    def __init__(self, writer: Writer, topic: str, timeout: float) -> None:
        super().__init__(writer, topic, timeout)
        self._database = connect()

    def weigh(self, items: Sequence[pa.Table]) -> int:
        return sum(map(len, items))

    def deliver(self, items: Sequence[pa.Table]) -> None:
        table = pa.concat_tables(items)
        self._database.register("scores", table.set_column(0, "time", table["time"].cast(pa.timestamp("us"))))
        rows = "select * replace (strftime(time, '%Y-%m-%dT%H:%M:%S.%fZ') as time) from scores"
        messages = self._database.sql(f"select encode(key), encode(to_json(message)) from ({rows}) as message")
        self._writer.send(self._topic, messages.fetchall(), self._timeout)
