"""Brings a row's fields to the top, out of Kafka Connect's `payload` and the `after` of Debezium's envelope."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json, to_json

from monitor.sources import limits
from monitor.sources.batch import Malformed
from monitor.sources.kafka.formats.connect import Conversions, converted, of_connect_schema
from monitor.sources.kafka.formats.logical_types import Convert

# Any other message costs a look at its first key, and no more.
_WRAPPED = (
    r'(?s)^\s*\{\s*"(schema"\s*:.*"payload"|payload"\s*:.*"schema"|op"\s*:.*"after"|(before|after|source|ts_ms)".*"op")'
)


class Unwrapper:
    """The wrappers' own fields, such as `op` and `source.ts_ms`, stay; a column of the same name hides one."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._keeps_wrapper = any(name.startswith(("payload.", "schema.")) for name in fields)
        self._keeps_deletions = any(name.removeprefix("payload.").startswith("before.") for name in fields)
        self._last_schema: Any = None
        self._conversions: Convert | Conversions = {}

    def unwrap(self, raw: pa.Array) -> tuple[pa.Array, dict[int, Malformed]]:
        """The messages as they are to be parsed, and those that hold no row."""
        wrapped = pc.match_substring_regex(raw, _WRAPPED)
        if not wrapped.true_count:
            return raw, {}
        messages = raw.to_pylist()
        without_a_row = {}
        for row in np.flatnonzero(wrapped.fill_null(False).to_numpy(zero_copy_only=False)).tolist():
            if len(messages[row]) > limits.RECORD_BYTES:
                continue
            try:
                record = self._row_of(from_json(messages[row]))
            except (AttributeError, KeyError, TypeError, ValueError):  # no such wrapper after all, or no JSON
                continue
            if record is None:
                without_a_row[row] = Malformed("tombstone", messages[row])
            messages[row] = None if record is None else to_json(record)
        return pa.array(messages, pa.large_binary()), without_a_row

    def _row_of(self, record: Any) -> Any:
        if record.keys() == {"schema", "payload"} and not isinstance(record["schema"], str):
            payload = self._typed(record["payload"], record["schema"])
            if not isinstance(payload, dict):
                return payload
            record = record | payload if self._keeps_wrapper else payload
        if not {"op", "after"} <= record.keys() or record["op"] not in ("c", "r", "u", "d", "t", "m"):
            return record
        if record["after"] is None:  # a deletion or a truncation
            return record if self._keeps_deletions else None
        return record | record["after"]

    def _typed(self, payload: Any, schema: Any) -> Any:
        if schema != self._last_schema:
            self._conversions = of_connect_schema(schema or {})
            self._last_schema = schema
        return converted(payload, self._conversions)
