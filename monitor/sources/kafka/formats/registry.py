"""A Confluent-compatible schema registry, by confluent-kafka's client."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from http import HTTPStatus
from typing import Any, Protocol

from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError

from monitor.config.secrets import host_of, redact
from monitor.errors import InputError
from monitor.sources.kafka.formats.connect import JsonSchemaFormat
from monitor.sources.kafka.port import REQUEST_SECONDS, KafkaFailure

log = logging.getLogger(__name__)

SchemaKey = int | uuid.UUID
"""A schema's id, or its GUID."""

_NO_SUCH_SCHEMA = (40401, 40402, 40403)  # the error codes for a subject, a version and an id
_WAITS_FOR_A_REPLICA = (0.25, 1.0, 2.0)  # seconds; it may hear of a new schema later than we do
_MAX_AWAITED = 16  # more unknown ids at once are junk, not new schemas
_MAX_REFUSALS = 3  # by a registry that has never answered, after which the config is wrong
_ASK_AGAIN_SECONDS = 1.0
_MAX_REMEMBERED = 10_000  # of the unknown ids
_CONTEXT = re.compile(r":\.[^:]*:")


class Format(Protocol):
    fault: str
    """The reason for setting aside a message that it cannot read."""

    def as_json(self, message: bytes, start: int) -> bytes:
        """`start` is where the schema's id ends. It may raise anything."""


class Registry:
    def __init__(self, url: str, options: dict[str, Any]) -> None:
        self._name = f"the schema registry at {host_of(url.partition(',')[0])}"
        try:
            # The source tries again itself, and meanwhile says that it cannot read.
            self._client = SchemaRegistryClient({"timeout": REQUEST_SECONDS, "max.retries": 0} | options | {"url": url})
        except (OSError, TypeError, ValueError) as error:
            raise InputError(redact(f"source.kafka.schema_registry_options: {error}")) from None
        self._formats: dict[SchemaKey, Format | None] = {}  # a schema never changes
        self._missed_at: dict[SchemaKey, float] = {}
        self._has_answered = False
        self._refusals = 0

    def formats(self, keys: Collection[SchemaKey], subject: str) -> dict[SchemaKey, Format | None]:
        """None for a schema that it lacks, or that is not valid. Raises KafkaFailure while it is out of reach."""
        unknown = [key for key in keys if key not in self._formats]
        new = [key for key in unknown if key not in self._missed_at]
        due = [key for key in unknown if time.monotonic() - self._missed_at.get(key, 0) > _ASK_AGAIN_SECONDS]
        for key in {*new, *due}:
            self._ask(key, subject)
        for seconds in _WAITS_FOR_A_REPLICA:
            awaited = [key for key in new if key not in self._formats]
            if not 0 < len(awaited) <= _MAX_AWAITED:
                break
            time.sleep(seconds)
            for key in awaited:
                self._ask(key, subject)
        self._note_missing([key for key in {*new, *due} if key not in self._formats])
        return {key: self._formats.get(key) for key in keys}

    def _note_missing(self, keys: list[SchemaKey]) -> None:
        if new := [key for key in keys if key not in self._missed_at]:
            log.warning("Some messages name the schema %s, which %s does not have", new[0], self._name)
        if len(self._missed_at) > _MAX_REMEMBERED:
            self._missed_at.clear()
        self._missed_at |= dict.fromkeys(keys, time.monotonic())

    def _ask(self, key: SchemaKey, subject: str) -> None:
        try:
            schema = self._schema(key, subject)
            encoding = "serialized" if schema.schema_type == "PROTOBUF" else None
            if encoding:
                self._client.clear_caches()  # which would answer with the text again
                schema = self._schema(key, subject, encoding)
            references = self._references(schema, encoding, context="", found={})
        except SchemaRegistryError as error:
            self._raise_unless_missing(error)
            return
        except Exception as error:  # of whichever HTTP and OAuth libraries the client uses
            raise KafkaFailure(redact(f"{self._name} is out of reach: {type(error).__name__}: {error}")) from None
        self._has_answered = True
        format_class = _format_class(schema.schema_type)  # a library that fails to load is no fault of the messages
        try:
            self._formats[key] = format_class(schema.schema_str, references)
        except Exception as error:  # a parser of schemas can fail in any way
            log.error(
                "The %s schema %s cannot be used, so its messages are set aside: %r", schema.schema_type, key, error
            )
            self._formats[key] = None

    def _schema(self, key: SchemaKey, subject: str, encoding: str | None = None) -> Any:
        if isinstance(key, uuid.UUID):
            return self._client.get_schema_by_guid(str(key), encoding)
        try:
            return self._client.get_schema(key, subject, encoding, "qualified")  # the subject tells the context
        except SchemaRegistryError as error:
            if error.http_status_code != HTTPStatus.NOT_FOUND:
                raise
        return self._client.get_schema(key, None, encoding)  # its subject need not be named after the topic

    def _references(self, schema: Any, encoding: str | None, context: str, found: dict[str, str]) -> dict[str, str]:
        """By name, each after those that it needs. A subject that names no context is in that of its referrer."""
        for reference in schema.references if schema.schema_type != "JSON" else ():
            if reference.name not in found:
                subject = reference.subject if _context_of(reference.subject) else context + reference.subject
                referred = self._client.get_version(subject, reference.version, True, encoding).schema
                self._references(referred, encoding, _context_of(subject), found)
                found[reference.name] = referred.schema_str
        return found

    def _raise_unless_missing(self, error: Any) -> None:
        """A plain 404 is a wrong URL, and must not send a whole topic to the dead letters."""
        status = error.http_status_code
        if status == HTTPStatus.NOT_FOUND and error.error_code in _NO_SUCH_SCHEMA:
            return
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            problem = f"{self._name} refuses the credentials (HTTP {status}); see source.kafka.schema_registry_options"
        elif status == HTTPStatus.NOT_FOUND:
            problem = f"{self._name} answers HTTP {status}; check source.kafka.schema_registry"
        else:
            raise KafkaFailure(f"{self._name} answers HTTP {status}") from None
        self._refusals += 1
        if self._refusals >= _MAX_REFUSALS and not self._has_answered:
            raise InputError(problem) from None
        raise KafkaFailure(problem) from None


def _context_of(subject: str) -> str:
    match = _CONTEXT.match(subject)
    return match[0] if match else ""


def _format_class(schema_type: str) -> Callable[[str, Mapping[str, str]], Format]:
    if schema_type == "JSON":
        return JsonSchemaFormat
    if schema_type == "PROTOBUF":
        from monitor.sources.kafka.formats.protobuf import ProtobufFormat

        return ProtobufFormat
    from monitor.sources.kafka.formats.avro import AvroFormat

    return AvroFormat
