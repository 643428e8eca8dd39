"""Alerts, set-aside records and scores as JSON on a topic of the source's Kafka cluster."""

import json
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pyarrow as pa

from monitor.alerts.alert import json_line
from monitor.config.connections import SinkSettings
from monitor.config.section import Name
from monitor.errors import RunError
from monitor.sinks.sink import Misconfigured, Refused, Sink, SinkContext
from monitor.sources.database import connect
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.kafka.writers.port import Cause, Message

_FIRST_WINDOW = 1000
_MAX_WINDOW = 50_000  # half of what librdkafka's queue holds
_GROWTH = 1.1


class TopicSink(Sink):
    """An alert's key is its incident, so that an incident's messages stay in order.

    Messages go out a window at a time, and only those that failed go again. The window halves after a failure, so it
    comes to fit a slow broker or a small `max.message.bytes`, which bounds a whole batch.
    """

    class Settings(SinkSettings):
        topic: Name
        """A topic in the source's cluster."""

    def __init__(self, settings: Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        assert isinstance(context.source, KafkaSource)
        self._writer = context.source.writer(settings.topic)
        self._window = _FIRST_WINDOW
        # What is left of a call that raised. The next one starts with the same items.
        self._items_taken = 0
        self._unsent: deque[Message] = deque()
        self._refused: list[Any] = []
        self._refusal = ""

    @property
    def progress_at(self) -> float:
        return self._writer.acknowledged_at

    def deliver(self, items: Sequence[Any]) -> None:
        if new_items := items[self._items_taken :]:
            self._unsent.extend(self._messages(new_items))
        self._items_taken = len(items)
        while self._unsent:
            self._send_window()
        self._items_taken = 0
        refused, self._refused = self._refused, []
        if refused:
            raise Refused(self._refusal, refused)

    def close(self) -> None:
        self._writer.close()

    def _messages(self, items: Sequence[Any]) -> Sequence[Message]:
        return [(item.get("incident", item["id"]).encode(), json_line(item).rstrip()) for item in items]

    def _send_window(self) -> None:
        window = [self._unsent.popleft() for _ in range(min(self._window, len(self._unsent)))]
        try:
            failures = self._writer.send(self.settings.topic, window, self.settings.timeout.total_seconds())
        except Exception:
            self._unsent.extendleft(reversed(window))
            raise
        if not failures:
            self._window = max(self._window, min(int(len(window) * _GROWTH) + 1, _MAX_WINDOW))
            return

        cause, reason = failures[min(failures)]
        if cause == Cause.MESSAGE and len(window) == 1:
            self._refused.append(json.loads(window[0][1]))
            self._refusal = reason
            return
        self._window = max(len(window) // 2, 1)
        self._unsent.extendleft(reversed(list(_to_send_again(window, failures))))
        if cause == Cause.TOPIC:
            raise Misconfigured(f"the topic {self.settings.topic!r}: {reason}")
        if cause == Cause.TRANSIENT:
            raise RunError(f"the topic {self.settings.topic!r}: {reason}")


def _to_send_again(window: Sequence[Message], failed: Collection[int]) -> Iterator[Message]:
    """Those that failed, and later ones of their keys, so that each key's last message is still its latest."""
    keys = set()
    for index, (key, value) in enumerate(window):
        if index in failed or (key is not None and key in keys):
            keys.add(key)
            yield key, value


class ScoreTopicSink(TopicSink):
    """Takes tables of scores, and sends a message for each row."""

    may_lag = False
    max_batch = 64

    def __init__(self, settings: TopicSink.Settings, context: SinkContext) -> None:
        super().__init__(settings, context)
        self._database = connect()

    def size(self, items: Sequence[pa.Table]) -> int:
        return sum(map(len, items))

    def _messages(self, items: Sequence[pa.Table]) -> Sequence[Message]:
        table = pa.concat_tables(items, promote_options="default")  # a reload can change the columns
        self._database.register("scores", table.set_column(0, "time", table["time"].cast(pa.timestamp("us"))))
        rows = "select * replace (strftime(time, '%Y-%m-%dT%H:%M:%S.%fZ') as time) from scores"
        return self._database.sql(f"select encode(key), encode(to_json(message)) from ({rows}) as message").fetchall()
