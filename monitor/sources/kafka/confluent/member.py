"""A member of the consumer group, which reads nothing."""

from collections.abc import Mapping
from typing import Any

from confluent_kafka import Consumer, TopicPartition

from monitor.sources.kafka.confluent.connection import CONSUMER, checked, connect, failure, failures
from monitor.sources.kafka.port import HEARTBEAT_MS, METADATA_MS, SESSION_MS, Commit, Rebalances
from monitor.sources.kafka.settings import KafkaSettings

# Under `group.protocol: consumer` these are the broker's to set. Both libraries can do `range` in one group.
_CLASSIC_MEMBER = {
    "session.timeout.ms": SESSION_MS,
    "heartbeat.interval.ms": HEARTBEAT_MS,
    "partition.assignment.strategy": "range",
}


class Member:
    def __init__(self, kafka: KafkaSettings, rebalances: Rebalances) -> None:
        is_classic = kafka.options.get("group.protocol", "classic") == "classic"
        settings: dict[str, Any] = CONSUMER | {"topic.metadata.refresh.interval.ms": METADATA_MS}
        if is_classic:
            settings |= _CLASSIC_MEMBER
        self._consumer = connect(Consumer, kafka, settings, {"group.id": kafka.group})
        self._topic = kafka.topic
        self.is_eager = is_classic and "cooperative" not in kafka.options.get("partition.assignment.strategy", "")
        take = self._consumer.assign if self.is_eager else self._consumer.incremental_assign

        def on_assign(consumer: Any, partitions: list[Any]) -> None:
            take(partitions)
            consumer.pause(partitions)
            rebalances.assigned([each.partition for each in partitions])

        def on_revoke(consumer: Any, partitions: list[Any]) -> None:
            rebalances.revoked([each.partition for each in partitions])

        self._consumer.subscribe([kafka.topic], on_assign, on_revoke, on_lost=lambda *_: rebalances.lost())

    def poll(self, seconds: float) -> None:
        with failures():
            message = self._consumer.poll(seconds)
        if message is not None and message.error():
            raise failure(message.error())

    def commit(self, commits: Mapping[int, Commit]) -> None:
        offsets = [TopicPartition(self._topic, partition, *commit) for partition, commit in commits.items()]
        with failures():
            checked(self._consumer.commit(offsets=offsets, asynchronous=False))

    def close(self) -> None:
        self._consumer.close()
