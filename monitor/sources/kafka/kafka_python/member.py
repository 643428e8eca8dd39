"""Keeps a place in the consumer group, and commits."""

import threading
from collections.abc import Collection, Mapping
from typing import Any

from kafka import (
    ConsumerRebalanceListener,
    KafkaConsumer,
    OffsetAndMetadata,
    TopicPartition,
)

from monitor.sources.kafka.kafka_python.connection import CONSUMER, REQUEST_MS, connect, failures
from monitor.sources.kafka.port import (
    METADATA_MS,
    Commit,
    Rebalances,
)
from monitor.sources.kafka.settings import KafkaSettings

_JOIN_POLL_MS = 1000  # the library starts a join again if it ends between two polls


class Member:
    def __init__(self, kafka: KafkaSettings, rebalances: Rebalances) -> None:
        consumer = connect(KafkaConsumer, kafka, group_id=kafka.group, metadata_max_age_ms=METADATA_MS, **CONSUMER)
        self._consumer = consumer
        self._topic = kafka.topic
        self.is_eager = "cooperative" not in str(kafka.options.get("partition_assignment_strategy"))

        self._is_joining = is_joining = threading.Event()

        class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
            def on_partitions_assigned(self, partitions: Collection[Any]) -> None:
                is_joining.clear()
                consumer.pause(*partitions)
                rebalances.assigned([each.partition for each in partitions])

            def on_partitions_revoked(self, partitions: Collection[Any]) -> None:
                # A join that added partitions have started is otherwise never finished if it outlasts one poll.
                consumer._coordinator.request_rejoin()
                is_joining.set()
                rebalances.revoked([each.partition for each in partitions])

            def on_partitions_lost(self, partitions: Collection[Any]) -> None:
                rebalances.lost()

        consumer.subscribe([kafka.topic], listener=Listener())
        with failures():
            # A leader that joins before it knows the topic assigns no partition, and may never rebalance.
            consumer.partitions_for_topic(kafka.topic)

    def poll(self, seconds: float) -> None:
        with failures():
            self._consumer.poll(_JOIN_POLL_MS if self._is_joining.is_set() else int(seconds * 1000))

    def commit(self, commits: Mapping[int, Commit]) -> None:
        offsets = {TopicPartition(self._topic, each): OffsetAndMetadata(*at) for each, at in commits.items()}
        with failures():
            self._consumer.commit(offsets, REQUEST_MS)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=REQUEST_MS)
