"""The producer on kafka-python."""

from collections.abc import Iterable
from typing import Any

from kafka import KafkaProducer

from monitor.sources.kafka.kafka_python import REQUEST_MS, connect, failures
from monitor.sources.kafka.settings import KafkaSettings


class Writer:
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._producer: Any = None

    def send(self, topic: str, messages: Iterable[tuple[bytes | None, bytes]], seconds: float) -> None:
        if self._producer is None:  # making one needs the broker, so it happens here, where a failure is retried
            self._producer = connect(KafkaProducer, self._kafka, max_block_ms=REQUEST_MS, linger_ms=1)
        with failures():
            receipts = [self._producer.send(topic, value, key) for key, value in messages]
            self._producer.flush(seconds)
            for receipt in receipts:
                receipt.get(0)
