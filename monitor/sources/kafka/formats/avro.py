"""Avro, by fastavro.

The registry client's own deserialiser loses a whole message over a default that Java lets pass, or over one time that
is out of range in a field that nobody reads. So the schema is reduced to what reading needs.
"""

import io
import json
from collections.abc import Mapping
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS
from pydantic_core import to_json

from monitor.sources.kafka.formats.logical_types import converter, text_of_bytes

_OWN_TYPE = "anomaly-monitor"  # a logical type whose schema holds its converter
_CONVERTER = "converter"


def _read_own_type(value: Any, schema: Any, reader_schema: Any) -> Any:
    return schema[_CONVERTER](value)


_CARRIERS = ("int", "long", "bytes", "fixed", "record")
LOGICAL_READERS.update({f"{carrier}-{_OWN_TYPE}": _read_own_type for carrier in _CARRIERS})


class AvroFormat:
    fault = "invalid_avro"

    def __init__(self, schema: str, references: Mapping[str, str]) -> None:
        """Each of the `references` comes after those that it needs."""
        named: dict[str, Any] = {}
        for reference in references.values():
            fastavro.parse_schema(_for_reading(json.loads(reference)), named)
        # Only a record remembers the named types, and one around a single field adds no byte.
        field = {"name": "value", "type": _for_reading(json.loads(schema))}
        self._schema = fastavro.parse_schema({"type": "record", "name": "_Message", "fields": [field]}, named)

    def as_json(self, message: bytes, start: int) -> bytes:
        body = io.BytesIO(message[start:])
        record: Any = fastavro.schemaless_reader(body, self._schema, None, handle_unicode_errors="backslashreplace")
        return to_json(record["value"])


def _for_reading(schema: Any) -> Any:
    """Without defaults, and with our own converters for logical types and bytes."""
    if isinstance(schema, list):
        return [_for_reading(each) for each in schema]
    if isinstance(schema, str):
        return _for_reading({"type": schema}) if schema == "bytes" else schema
    if not isinstance(schema["type"], str):
        return _for_reading(schema["type"])

    reduced = {key: schema[key] for key in ("type", "name", "namespace", "symbols", "size") if key in schema}
    reduced |= {key: _for_reading(schema[key]) for key in ("items", "values") if key in schema}
    scale = schema.get("scale", schema.get("connect.parameters", {}).get("scale", 0))
    convert = converter(schema.get("connect.name"), scale) or converter(schema.get("logicalType"), scale)
    if "fields" in schema:
        # A record that is converted as a whole, such as a decimal with its scale, needs its parts as they are.
        reduced["fields"] = [
            {"name": each["name"], "type": each["type"] if convert else _for_reading(each["type"])}
            for each in schema["fields"]
        ]
    if not convert and schema["type"] in ("bytes", "fixed"):
        convert = text_of_bytes
    if convert:
        return reduced | {"logicalType": _OWN_TYPE, _CONVERTER: convert}
    return reduced if len(reduced) > 1 else reduced["type"]
