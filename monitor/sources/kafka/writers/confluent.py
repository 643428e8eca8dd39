"""The producer on confluent-kafka."""

import threading
import time
from collections.abc import Iterable
from typing import Any

from confluent_kafka import Producer

from monitor.sources.kafka.confluent import connect, failures
from monitor.sources.kafka.port import KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings


class Writer:
    def __init__(self, kafka: KafkaSettings) -> None:
        # Level 3 keeps errors, and drops a warning for each option that is meant for the consumer.
        settings = {"enable.idempotence": True, "linger.ms": 1, "compression.type": "lz4", "log_level": 3}
        settings["queue.buffering.max.messages"] = 10_000_000
        self._producer = connect(Producer, kafka, settings, {})
        self._lock = threading.Lock()  # a flush and a purge take every sender's messages

    def send(self, topic: str, messages: Iterable[tuple[bytes | None, bytes]], seconds: float) -> None:
        errors: list[Any] = []

        def on_delivery(error: Any, message: Any) -> None:
            if error:
                errors.append(error)

        with self._lock, failures():
            deadline = time.monotonic() + seconds
            for key, value in messages:
                self._producer.produce(topic, value, key, on_delivery=on_delivery)
            if self._producer.flush(max(deadline - time.monotonic(), 0.1)):
                self._producer.purge()
                self._producer.flush(0)
                raise KafkaFailure(f"no answer from the broker in {seconds:g} s")
        if errors:
            raise KafkaFailure(errors[0].str())
