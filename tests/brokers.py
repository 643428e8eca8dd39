"""Kafka for tests: librdkafka's mock cluster on a loopback port, or a real cluster."""

import ctypes
import uuid
from pathlib import Path

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

OFFSET_COMMIT = 8  # the request's number in the protocol


class Broker:
    session_ms = 6000  # the least that Apache Kafka allows by default
    python_options = {}  # noqa: RUF012

    def __init__(self, address):
        self.address = address

    def topic(self, partitions=1, name=None):
        name = name or f"test-{uuid.uuid4().hex[:8]}"
        self._create(name, partitions)
        return name

    def source(self, topic, client="confluent", **more):
        """The `source` of a config. The group is named after the topic."""
        options = {"session.timeout.ms": self.session_ms, "heartbeat.interval.ms": 100}
        if client == "kafka-python":
            options = {name.replace(".", "_"): value for name, value in options.items()} | self.python_options
        kafka = {"bootstrap_servers": self.address, "topic": topic, "group": topic, "client": client}
        return {"kafka": kafka | {"options": options} | more}

    def produce(self, topic, values, keys=None, partition=-1, compression="lz4"):
        settings = {"compression.type": compression, "max.in.flight": 1, "log_level": 2}
        settings["queue.buffering.max.messages"] = 10_000_000
        producer = Producer({"bootstrap.servers": self.address} | settings)
        producer.list_topics(topic, 60)  # or it would take a second to ask
        for index, value in enumerate(values):
            producer.produce(topic, value, None if keys is None else keys[index], partition)
        assert producer.flush(60) == 0

    def read(self, topic):
        """Every message of partition 0."""
        messages = []
        consumer = self._consumer("reader")
        consumer.assign([TopicPartition(topic, 0, confluent_kafka.OFFSET_BEGINNING)])
        while not (message := consumer.poll(30)).error():
            messages.append(message)
        assert message.error().code() == KafkaError._PARTITION_EOF
        consumer.close()
        return messages

    def committed(self, topic, partitions=1):
        consumer = self._consumer(topic)
        found = consumer.committed([TopicPartition(topic, each) for each in range(partitions)], 30)
        consumer.close()
        return sum(max(each.offset, 0) for each in found)

    def retained(self, topic, partitions=1):
        consumer = self._consumer("reader")
        bounds = [consumer.get_watermark_offsets(TopicPartition(topic, each), 30) for each in range(partitions)]
        consumer.close()
        return sum(end - first for first, end in bounds)

    def _consumer(self, group):
        settings = {"enable.auto.commit": False, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        return Consumer({"bootstrap.servers": self.address, "group.id": group} | settings)

    def _create(self, name, partitions):
        admin = AdminClient({"bootstrap.servers": self.address})
        admin.create_topics([NewTopic(name, partitions)])[name].result(30)


class MockBroker(Broker):
    """It speaks the real protocol and can be made to fail. It keeps only about 5 MiB of each partition."""

    session_ms = 2000  # each of its rebalances takes a second less than this
    python_options = {"api_version": [2, 3]}  # noqa: RUF012

    def __init__(self):
        package = Path(confluent_kafka.__path__[0])
        library = next(
            iter([*package.parent.glob("confluent_kafka.libs/librdkafka*"), *package.glob(".dylibs/librdkafka*")])
        )
        api = self._api = ctypes.CDLL(library)
        api.rd_kafka_new.restype = api.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        api.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        api.rd_kafka_conf_new.restype = ctypes.c_void_p
        quiet = ctypes.c_void_p(api.rd_kafka_conf_new())
        api.rd_kafka_conf_set(quiet, b"log_level", b"3", None, ctypes.c_size_t(0))
        self._client = ctypes.c_void_p(api.rd_kafka_new(0, quiet, None, ctypes.c_size_t(0)))
        self._cluster = ctypes.c_void_p(api.rd_kafka_mock_cluster_new(self._client, 1))
        api.rd_kafka_mock_group_initial_rebalance_delay_ms(self._cluster, 0)
        super().__init__(api.rd_kafka_mock_cluster_bootstraps(self._cluster).decode())

    def go_down(self):
        self._api.rd_kafka_mock_broker_set_down(self._cluster, 1)

    def come_up(self):
        self._api.rd_kafka_mock_broker_set_up(self._cluster, 1)

    def fail_next(self, request, error):
        errors = (ctypes.c_int * 1)(error)
        self._api.rd_kafka_mock_push_request_errors_array(self._cluster, request, ctypes.c_size_t(1), errors)

    def close(self):
        self._api.rd_kafka_mock_cluster_destroy(self._cluster)
        self._api.rd_kafka_destroy(self._client)

    def _create(self, name, partitions):
        self._api.rd_kafka_mock_topic_create(self._cluster, name.encode(), partitions, 1)
