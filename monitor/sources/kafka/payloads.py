"""Messages to cells."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from monitor.sources.batch import Records
from monitor.sources.json_records import JsonParser
from monitor.sources.kafka.formats.framing import Unframer
from monitor.sources.kafka.formats.message_fields import MessageFields
from monitor.sources.kafka.formats.wrappers import Unwrapper
from monitor.sources.kafka.port import Fetched
from monitor.sources.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from monitor.sources.kafka.formats.registry import Registry


class Payloads:
    def __init__(self, fields: Sequence[str], kafka: KafkaSettings) -> None:
        registry = _registry(kafka)
        self._unframer = Unframer(registry, kafka.topic, "value")
        self._unwrapper = Unwrapper(fields)
        self._parser = JsonParser(fields)
        self._message_fields = MessageFields(fields, Unframer(registry, kafka.topic, "key"))
        self.needs_envelopes = bool(registry) or self._message_fields.are_wanted  # a header may name the schema

    def parse(self, fetched: Fetched) -> Records:
        """Raises KafkaFailure while the registry is out of reach: that is no fault of the messages."""
        raw, unreadable = self._unframer.as_json(fetched.values, fetched.envelopes.headers)
        raw, without_a_row = self._unwrapper.unwrap(raw)
        records = self._parser.parse(raw, fetched.offsets)
        table = self._message_fields.add_to(records.table, fetched)
        return replace(records, table=table, malformed={**records.malformed, **unreadable, **without_a_row})


def _registry(kafka: KafkaSettings) -> "Registry | None":
    if not kafka.schema_registry:
        return None
    from monitor.sources.kafka.formats.registry import Registry  # its client takes long to load

    return Registry(kafka.schema_registry, kafka.schema_registry_options)
