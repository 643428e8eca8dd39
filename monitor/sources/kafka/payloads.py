"""Message values to cells: JSON, JSON behind a schema registry's header, and Avro."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.secrets import host_of
from monitor.errors import InputError
from monitor.sources.batch import Malformed, Records
from monitor.sources.json_records import JsonParser
from monitor.sources.kafka.port import REQUEST_SECONDS, Fetched, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings

_HEADER_BYTES = 5  # a zero, and the schema's id
_NO_SUCH_SCHEMA = "4040[123]"  # the error codes for a subject, a version and an id
_JSON = "JSON"  # as the registry names that type of schema
_UNKNOWN = "unknown"


class Payloads:
    def __init__(self, fields: Sequence[str], kafka: KafkaSettings) -> None:
        self._parser = JsonParser(fields)
        self._registry = Registry(kafka.schema_registry) if kafka.schema_registry else None

    def parse(self, fetched: Fetched) -> Records:
        """Raises KafkaFailure while the registry is out of reach: that is no fault of the messages."""
        values, offsets = fetched.values, fetched.offsets
        raw = pa.array(values, pa.large_binary())
        framed = pc.starts_with(raw, "\0")
        malformed: dict[int, Malformed] = {}
        if framed.true_count:
            values = list(values)
            for row in np.flatnonzero(framed.fill_null(False).to_numpy(zero_copy_only=False)).tolist():
                unframed = self._as_json(values[row] or b"")
                if isinstance(unframed, Malformed):
                    malformed[row] = unframed
                else:
                    values[row] = unframed
            raw = pa.array(values, pa.large_binary())
        records = self._parser.parse(raw, offsets)
        return replace(records, malformed={**records.malformed, **malformed})

    def _as_json(self, value: bytes) -> bytes | Malformed:
        body = value[_HEADER_BYTES:]
        if not self._registry:
            return body if body.lstrip().startswith(b"{") else Malformed("unknown_schema", value)
        schema_id = int.from_bytes(value[1:_HEADER_BYTES], signed=True)
        has_header = schema_id > 0 and len(value) >= _HEADER_BYTES
        schema = self._registry.schema(schema_id) if has_header else _UNKNOWN
        if schema == _JSON:
            return body
        if schema == _UNKNOWN:
            return Malformed("unknown_schema", value)
        import fastavro

        try:
            return json.dumps(fastavro.schemaless_reader(io.BytesIO(body), schema, None), default=str).encode()
        except Exception:  # a damaged body can fail in any way
            return Malformed("invalid_avro", value)


class Registry:
    """A Confluent-compatible schema registry. A schema never changes, so each is asked for once."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        self._schemas: dict[int, Any] = {}
        self._has_answered = False

    def schema(self, schema_id: int) -> Any:
        """A parsed Avro schema, or else `_JSON` or `_UNKNOWN`."""
        if schema_id not in self._schemas:
            self._schemas[schema_id] = self._fetch(schema_id)
        return self._schemas[schema_id]

    def _fetch(self, schema_id: int) -> Any:
        from fastavro.schema import SchemaParseException, UnknownType

        entry = self._get(f"schemas/ids/{schema_id}")
        kind = entry.get("schemaType", "AVRO") if entry else _UNKNOWN
        if kind != "AVRO":
            return _JSON if kind == _JSON else _UNKNOWN
        try:
            return self._avro(entry, {})
        except (SchemaParseException, UnknownType, KeyError, json.JSONDecodeError):
            return _UNKNOWN

    def _avro(self, entry: dict[str, Any], named: dict[str, Any]) -> Any:
        import fastavro

        for reference in entry.get("references", ()):
            if reference["name"] not in named:
                subject = quote(reference["subject"], safe="")
                self._avro(self._get(f"subjects/{subject}/versions/{reference['version']}"), named)
        return fastavro.parse_schema(json.loads(entry["schema"]), named)

    def _get(self, path: str) -> dict[str, Any]:
        """Empty if the registry says that there is no such schema."""
        import requests

        name = f"the schema registry at {host_of(self._url)}"
        try:
            response = requests.get(f"{self._url}/{path}", timeout=REQUEST_SECONDS)
        except requests.RequestException as error:
            raise KafkaFailure(f"{name} is out of reach ({type(error).__name__})") from None
        # A plain 404 is a wrong URL, and must not send a whole topic to the dead letters.
        if response.status_code == 404 and re.search(_NO_SUCH_SCHEMA, response.text):
            return {}
        if response.status_code in (401, 403, 404) and not self._has_answered:
            raise InputError(f"{name} answers {response.status_code}; check source.kafka.schema_registry")
        try:
            response.raise_for_status()
            entry = dict(response.json())
            self._has_answered = True
        except requests.RequestException:
            raise KafkaFailure(f"{name} answers {response.status_code} with no schema") from None
        return entry
