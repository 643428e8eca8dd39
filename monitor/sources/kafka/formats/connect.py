"""JSON from Kafka Connect, whose decimals and times can be read only with its schema."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json, to_json

from monitor.sources.kafka.formats.logical_types import Convert, converter

Conversions = dict[str, "Convert | Conversions"]
"""By field, for those that need one; a nested object has its own, and a list has those of its items."""


class JsonSchemaFormat:
    """Messages are not validated: a bad value spoils only its own field, as in plain JSON."""

    fault = "invalid_json"

    def __init__(self, schema: str, references: Mapping[str, str]) -> None:
        self._conversions = _of_json_schema(json.loads(schema))

    def as_json(self, message: bytes, start: int) -> bytes:
        body = message[start:]
        return to_json(converted(from_json(body), self._conversions)) if self._conversions else body


def converted(value: Any, conversions: Convert | Conversions) -> Any:
    if isinstance(value, list):
        return [converted(each, conversions) for each in value]
    if callable(conversions):
        return None if value is None else conversions(value)
    if isinstance(value, dict):
        for name in conversions.keys() & value.keys():
            value[name] = converted(value[name], conversions[name])
    return value


def of_connect_schema(schema: dict[str, Any]) -> Convert | Conversions:
    """The kind that `JsonConverter` puts into each message."""
    if convert := converter(schema.get("name"), schema.get("parameters", {}).get("scale", 0)):
        return convert
    if "items" in schema:
        return of_connect_schema(schema["items"])
    return _needed({field["field"]: of_connect_schema(field) for field in schema.get("fields", ())})


def _of_json_schema(schema: Any) -> Convert | Conversions:
    if not isinstance(schema, dict):
        return {}
    if convert := converter(schema.get("title"), schema.get("connect.parameters", {}).get("scale", 0)):
        return convert if "." in schema["title"] else {}  # a title such as "date" is only a title
    if "items" in schema:
        return _of_json_schema(schema["items"])
    for choice in schema.get("oneOf", ()):  # as an optional field is written
        if conversions := _of_json_schema(choice):
            return conversions
    return _needed({name: _of_json_schema(each) for name, each in schema.get("properties", {}).items()})


def _needed(conversions: Conversions) -> Conversions:
    return {name: each for name, each in conversions.items() if each}
