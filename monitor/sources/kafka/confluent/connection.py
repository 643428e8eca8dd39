"""Making a client, and turning its errors into the port's."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from monitor.config.secrets import redact
from monitor.errors import InputError
from monitor.sources.kafka.client_logs import RepeatFilter
from monitor.sources.kafka.port import FETCH_WAIT_MS, Denied, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)
log.addFilter(RepeatFilter())

CONSUMER = {
    "enable.auto.commit": False,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": FETCH_WAIT_MS,
    "max.partition.fetch.bytes": 262_144,
    "reconnect.backoff.max.ms": 2000,
}
_DENIALS = (KafkaError._AUTHENTICATION, KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)


def connect(kind: Any, kafka: KafkaSettings, settings: dict[str, Any], fixed: dict[str, Any]) -> Any:
    try:
        return kind({"bootstrap.servers": kafka.bootstrap_servers, "logger": log} | settings | kafka.options | fixed)
    except (KafkaException, TypeError, ValueError) as error:
        raise InputError(redact(f"source.kafka.options: {text_of(error)}")) from None


def text_of(error: Exception) -> str:
    if error.args and isinstance(error.args[0], KafkaError):
        return str(error.args[0].str())
    return str(error)


def failure(error: Any) -> KafkaFailure:
    kind = Denied if error.code() in _DENIALS else KafkaFailure
    return kind(error.str())


@contextlib.contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise failure(error.args[0]) from None


def checked(partitions: list[Any]) -> list[Any]:
    for partition in partitions:
        if partition.error:
            raise failure(partition.error)
    return partitions
