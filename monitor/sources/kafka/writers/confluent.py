"""The producer on confluent-kafka."""

import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from monitor.sources.kafka.confluent.connection import connect
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.writers.port import Cause, Failure, Message, no_answer

_SETTINGS = {
    "enable.idempotence": True,
    "linger.ms": 1,
    "compression.type": "lz4",
    "log_level": 3,  # keeps errors, and drops a warning for each option that is meant for the consumer
}
_CAUSES = {
    KafkaError.MSG_SIZE_TOO_LARGE: Cause.MESSAGE,
    KafkaError.RECORD_LIST_TOO_LARGE: Cause.MESSAGE,
    KafkaError.INVALID_RECORD: Cause.MESSAGE,
    KafkaError.UNKNOWN_TOPIC_OR_PART: Cause.TOPIC,
    KafkaError._UNKNOWN_TOPIC: Cause.TOPIC,
    KafkaError.TOPIC_EXCEPTION: Cause.TOPIC,
    KafkaError.TOPIC_AUTHORIZATION_FAILED: Cause.TOPIC,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: Cause.TOPIC,
}
_LOOK_SECONDS = 0.25


class Writer:
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._producer: Any = None
        self._lock = threading.Lock()  # a flush and a purge take every sender's messages
        self.acknowledged_at = 0.0

    def send(self, topic: str, messages: Sequence[Message], seconds: float) -> dict[int, Failure]:
        with self._lock:
            try:
                self._producer = self._producer or self._connect(topic, seconds)
            except KafkaException as error:
                return dict.fromkeys(range(len(messages)), _failure(error.args[0]))
            failures = self._produce(topic, messages, seconds)
            if any(each.cause != Cause.MESSAGE for each in failures.values()):
                self._producer = None  # after a fatal error it would refuse everything
            return failures

    def close(self) -> None:
        with self._lock:
            self._producer = None

    def _connect(self, topic: str, seconds: float) -> Any:
        producer = connect(Producer, self._kafka, _SETTINGS, {})
        # Otherwise messages for a missing topic would only time out.
        if error := producer.list_topics(topic, seconds).topics[topic].error:
            raise KafkaException(error)
        return producer

    def _produce(self, topic: str, messages: Sequence[Message], seconds: float) -> dict[int, Failure]:
        failures = dict.fromkeys(range(len(messages)), no_answer(seconds))

        def on_delivery(index: int, error: Any, message: Any) -> None:
            if error:
                failures[index] = _failure(error)
            else:
                del failures[index]
                self.acknowledged_at = time.monotonic()

        for index, (key, value) in enumerate(messages):
            try:
                self._producer.produce(topic, value, key, on_delivery=partial(on_delivery, index))
            except KafkaException as error:
                failures[index] = _failure(error.args[0])
            except BufferError:
                failures[index] = Failure(Cause.TRANSIENT, "the producer's queue is full")
        started = time.monotonic()
        try:
            while self._producer.flush(_LOOK_SECONDS):
                if time.monotonic() - max(started, self.acknowledged_at) > seconds:
                    self._producer.purge()
                    break
        except KafkaException as error:  # a fatal one
            return dict.fromkeys(failures, Failure(Cause.TRANSIENT, error.args[0].str()))
        return failures.copy()


def _failure(error: Any) -> Failure:
    return Failure(_CAUSES.get(error.code(), Cause.TRANSIENT), error.str())
