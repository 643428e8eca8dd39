"""Alerts, set-aside records and scores as JSON on a topic of the source's Kafka cluster."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from monitor.alerts.alert import json_line
from monitor.config.connections import SinkSettings
from monitor.config.section import Name
from monitor.sinks.sink import Refused, Sink, SinkContext
from monitor.sources.database import connect
from monitor.sources.kafka.source import KafkaSource

_MAX_MESSAGE_BYTES = 990_000


class TopicSink(Sink):
    """An alert's key is its incident, so that an incident's messages stay in order."""

    class Settings(SinkSettings):
        topic: Name
        """A topic in the source's cluster."""

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        assert isinstance(context.source, KafkaSource)
        self._writer = context.source.writer(settings.topic)

    def deliver(self, items: Sequence[Any]) -> None:
        messages = [(item.get("incident", item["id"]).encode(), json_line(item).rstrip()) for item in items]
        if any(len(value) > _MAX_MESSAGE_BYTES for _, value in messages):
            raise Refused("it is larger than a Kafka message may be")
        self._send(messages)

    def _send(self, messages: Iterable[tuple[bytes | None, bytes]]) -> None:
        self._writer.send(self.settings.topic, messages, self.settings.timeout.total_seconds())


class ScoreTopicSink(TopicSink):
    """Takes tables of scores, and sends a message for each row."""

    may_lag = False
    max_batch = 64

    def __init__(self, settings: TopicSink.Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        self._database = connect()

    def size(self, items: Sequence[pa.Table]) -> int:
        return sum(map(len, items))

    def deliver(self, items: Sequence[pa.Table]) -> None:
        table = pa.concat_tables(items)
        self._database.register("scores", table.set_column(0, "time", table["time"].cast(pa.timestamp("us"))))
        rows = "select * replace (strftime(time, '%Y-%m-%dT%H:%M:%S.%fZ') as time) from scores"
        messages = self._database.sql(f"select encode(key), encode(to_json(message)) from ({rows}) as message")
        self._send(messages.fetchall())
