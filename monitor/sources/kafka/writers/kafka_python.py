"""The producer on kafka-python."""

import threading
import time
from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer, errors

from monitor.sources.kafka.kafka_python.connection import connect
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.writers.port import Cause, Failure, Message

_LINGER_MS = 1
_ABOUT_A_MESSAGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError, errors.InvalidRecordError)
_ABOUT_THE_TOPIC = (
    errors.UnknownTopicOrPartitionError,
    errors.InvalidTopicError,
    errors.TopicAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)


class Writer:
    """This client cannot take a message back, so `seconds` is the time after which it gives each one up itself."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._producer: Any = None
        self._lock = threading.Lock()
        self.acknowledged_at = 0.0

    def send(self, topic: str, messages: Sequence[Message], seconds: float) -> dict[int, Failure]:
        with self._lock:
            self._producer = self._producer or self._connect(seconds)
            if failure := self._look_for(topic):
                failures = dict.fromkeys(range(len(messages)), failure)
            else:
                failures = self._produce(topic, messages)
            if failures:  # even a message that is too large is fatal to it, and it would then refuse all others
                self._disconnect()
            return failures

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close()

    def _connect(self, seconds: float) -> Any:
        options = self._kafka.options
        request_ms = options.get("request_timeout_ms", int(seconds * 1000))
        delivery_ms = request_ms + options.get("linger_ms", _LINGER_MS)
        timeouts = {"max_block_ms": request_ms, "request_timeout_ms": request_ms, "delivery_timeout_ms": delivery_ms}
        return connect(KafkaProducer, self._kafka, linger_ms=_LINGER_MS, **timeouts)

    def _look_for(self, topic: str) -> Failure | None:
        try:
            self._producer.partitions_for(topic)
        except errors.KafkaTimeoutError:  # which is all that the client says of a missing topic
            return Failure(Cause.TOPIC, "no broker says that it has this topic")
        except errors.KafkaError as error:
            return _failure(error)
        return None

    def _produce(self, topic: str, messages: Sequence[Message]) -> dict[int, Failure]:
        failures, receipts = {}, {}
        for index, (key, value) in enumerate(messages):
            try:
                receipts[index] = self._producer.send(topic, value, key)
            except errors.KafkaError as error:
                failures[index] = _failure(error)
        for index, receipt in receipts.items():
            try:
                receipt.get()
            except errors.KafkaError as error:
                failures[index] = _failure(error)
            else:
                self.acknowledged_at = time.monotonic()
        return failures


def _failure(error: Exception) -> Failure:
    if isinstance(error, _ABOUT_A_MESSAGE):
        return Failure(Cause.MESSAGE, str(error))
    return Failure(Cause.TOPIC if isinstance(error, _ABOUT_THE_TOPIC) else Cause.TRANSIENT, str(error))
