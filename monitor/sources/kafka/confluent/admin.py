"""What only the admin client can tell about the topic and the group."""

import contextlib
import struct
from typing import Any

from confluent_kafka import ConsumerGroupState, KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from monitor.sources.kafka.client_logs import LikeliestCause
from monitor.sources.kafka.confluent.connection import connect, failure, failures
from monitor.sources.kafka.port import REQUEST_SECONDS, Denied, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings

# The consumers log why a broker is out of reach, and level 2 keeps this client from saying it again.
_ADMIN = {"allow.auto.create.topics": False, "reconnect.backoff.max.ms": 2000, "log_level": 2}
_WITH_MEMBERS = (
    ConsumerGroupState.STABLE,
    ConsumerGroupState.PREPARING_REBALANCING,
    ConsumerGroupState.COMPLETING_REBALANCING,
)
_METADATA_SECONDS = (0.5, 1.0, 2.0, 4.0)  # one try after another, with a look at the connection's errors between


class Admin:
    """Asks about the topic and the group. Unlike a consumer, it can be polled for errors and lose no message."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._cause = LikeliestCause()
        self._client = connect(AdminClient, kafka, _ADMIN, {"error_cb": self._note_error})

    def metadata(self, topic: str | None) -> Any:
        for seconds in _METADATA_SECONDS:
            with contextlib.suppress(KafkaException):
                metadata = self._client.list_topics(topic, seconds)
                self._client.poll(0)
                self._cause.clear()
                return metadata
            self._client.poll(0)
            if isinstance(denial := self._cause.recent(), Denied):
                raise denial
        raise KafkaFailure(f"no broker answers: {self._cause.recent() or 'timed out'}")

    def topic_id(self) -> str | None:
        metadata = self.metadata(self._kafka.topic)
        if metadata.controller_id not in metadata.brokers:  # the client would wait for one
            return None
        topics = TopicCollection([self._kafka.topic])
        with failures():
            (answer,) = self._client.describe_topics(topics, request_timeout=REQUEST_SECONDS).values()
            uuid = answer.result().topic_id
        halves = struct.pack(">qq", uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
        return halves.hex() if any(halves) else None

    def group_has_members(self) -> bool:
        """Not by `describe_consumer_groups`: librdkafka can abort after an admin request to a coordinator fails."""
        with failures():
            groups = self._client.list_consumer_groups(request_timeout=REQUEST_SECONDS).result().valid
        return any(group.group_id == self._kafka.group and group.state in _WITH_MEMBERS for group in groups)

    def close(self) -> None:
        self._client = None  # it holds this object through its callback, so neither would be freed

    def _note_error(self, error: Any) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._cause.note(failure(error))
