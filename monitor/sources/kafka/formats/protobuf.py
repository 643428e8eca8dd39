"""Protobuf, by the descriptors that the registry has. The client's own deserialiser needs a generated class."""

import base64
import io
from collections.abc import Callable, Mapping
from datetime import UTC
from decimal import Decimal
from functools import partial
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401 (loads the files that a schema may import unregistered)
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from pydantic_core import to_json

from monitor.sources.kafka.formats.logical_types import Convert, decimal, leniently, text_of_bytes

_ROOT = "the message's own schema"


class ProtobufFormat:
    fault = "invalid_protobuf"

    def __init__(self, schema: str, references: Mapping[str, str]) -> None:
        """Each file is a descriptor in base64. The `references` are by the name that imports them."""
        self._pool = descriptor_pool.DescriptorPool()
        self._files = {name: base64.b64decode(file) for name, file in {**references, _ROOT: schema}.items()}
        self._added: set[str] = set()
        self._root = self._add(_ROOT)
        self._types: dict[tuple[int, ...], Any] = {}
        self._converters: dict[str, Convert] = {}

    def as_json(self, message: bytes, start: int) -> bytes:
        stream = io.BytesIO(message)
        schema_id = SchemaId("PROTOBUF")
        schema_id.from_bytes(stream)
        parsed = self._message_type(tuple(schema_id.message_indexes)).FromString(stream.read())
        return to_json(self._plain(parsed))

    def _add(self, name: str) -> Any:
        self._added.add(name)
        content = self._files.get(name) or descriptor_pool.Default().FindFileByName(name).serialized_pb
        file = FileDescriptorProto.FromString(content)
        file.name = name
        for dependency in file.dependency:
            if dependency not in self._added:
                self._add(dependency)
        self._pool.Add(file)
        return file

    def _message_type(self, indexes: tuple[int, ...]) -> Any:
        """Each message says which of the file's types it has, by its place among them."""
        if indexes not in self._types:
            names = [self._root.package]
            choices = self._root.message_type
            for index in indexes:
                names.append(choices[index].name)
                choices = choices[index].nested_type
            descriptor = self._pool.FindMessageTypeByName(".".join(filter(None, names)))
            self._types[indexes] = message_factory.GetMessageClass(descriptor)
        return self._types[indexes]

    def _plain(self, message: Any) -> Any:
        name = message.DESCRIPTOR.full_name
        if name not in self._converters:
            self._converters[name] = self._converter(message.DESCRIPTOR)
        return self._converters[name](message)

    def _converter(self, descriptor: Any) -> Convert:
        if special := _special_type(descriptor):
            return partial(leniently, special)
        fields = [(field.name, field.has_presence, self._field_converter(field)) for field in descriptor.fields]

        def as_dict(message: Any) -> dict[str, Any]:
            # A plain number that is 0 is left out on the wire, and is no missing value.
            return {
                name: None if is_optional and not message.HasField(name) else convert(getattr(message, name))
                for name, is_optional, convert in fields
            }

        return as_dict

    def _field_converter(self, field: Any) -> Convert:
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_value = self._item_converter(field.message_type.fields_by_name["value"])
            return lambda entries: {str(key): of_value(entries[key]) for key in sorted(entries)}
        of_item = self._item_converter(field)
        return (lambda items: [of_item(each) for each in items]) if field.is_repeated else of_item

    def _item_converter(self, field: Any) -> Convert:
        if field.message_type:
            return self._plain
        if field.enum_type:
            names = {value.number: value.name for value in field.enum_type.values}
            return lambda number: names.get(number, number)
        return _scalar if field.type in (FieldDescriptor.TYPE_BYTES, FieldDescriptor.TYPE_STRING) else _as_it_is


def _as_it_is(value: Any) -> Any:
    return value


def _scalar(value: Any) -> Any:
    return text_of_bytes(value) if isinstance(value, bytes) else value  # as is a proto2 string that is not UTF-8


def _money(money: Any) -> dict[str, Any]:
    value = money.units + Decimal(money.nanos).scaleb(-9)
    return {"currency_code": money.currency_code, "units": money.units, "nanos": money.nanos, "value": value}


_SPECIAL_TYPES: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": lambda stamp: stamp.ToDatetime(UTC),
    "google.protobuf.Duration": lambda duration: duration.seconds + duration.nanos / 1e9,
    "google.protobuf.Struct": json_format.MessageToDict,
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
    "google.type.Money": _money,
}


def _special_type(descriptor: Any) -> Convert | None:
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return lambda wrapper: _scalar(wrapper.value)
    if descriptor.full_name == "confluent.type.Decimal" or descriptor.name == "VariableScaleDecimal":
        return lambda number: decimal(number.value, number.scale)
    return _SPECIAL_TYPES.get(descriptor.full_name)
