"""The client library that a config chooses. Only that one is imported."""

from collections.abc import Callable
from typing import NamedTuple

from monitor.sources.kafka.port import Member, Reader, Rebalances
from monitor.sources.kafka.settings import KafkaSettings
from monitor.sources.kafka.writers.port import Writer


class Client(NamedTuple):
    reader: Callable[[KafkaSettings], Reader]
    member: Callable[[KafkaSettings, Rebalances], Member]
    writer: Callable[[KafkaSettings], Writer]


def client(kafka: KafkaSettings) -> Client:
    if kafka.client == "confluent":
        from monitor.sources.kafka.confluent import member, reader
        from monitor.sources.kafka.writers import confluent as confluent_writer

        return Client(reader.Reader, member.Member, confluent_writer.Writer)
    from monitor.sources.kafka.kafka_python import member as python_member
    from monitor.sources.kafka.kafka_python import reader as python_reader
    from monitor.sources.kafka.writers import kafka_python as kafka_python_writer

    return Client(python_reader.Reader, python_member.Member, kafka_python_writer.Writer)
