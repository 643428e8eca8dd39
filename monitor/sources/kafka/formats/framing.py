"""The registry's wire format: a schema's id before the body, or in a header of the message."""

import uuid
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.sources import limits
from monitor.sources.batch import Malformed
from monitor.sources.kafka.port import Headers

if TYPE_CHECKING:
    from monitor.sources.kafka.formats.registry import Format, Registry, SchemaKey

_ID_END = 5  # after a 0, and four bytes
_GUID_END = 17  # after a 1, and sixteen
_MAX_UNKNOWN_FOR_KEYS = 16  # ids that the registry lacks, after which the keys are taken for plain bytes


class Unframer:
    """For the keys or the values of one topic."""

    def __init__(self, registry: "Registry | None", topic: str, part: Literal["key", "value"]) -> None:
        self._registry = registry
        self._subject = f"{topic}-{part}"
        self._header = f"__{part}_schema_id"
        self._may_be_binary = part == "key"
        self._unknown: set[SchemaKey] = set()
        self._known: set[SchemaKey] = set()

    def as_json(
        self, bodies: pa.Array, headers: Callable[[], Sequence[Headers | None]]
    ) -> tuple[pa.Array, dict[int, Malformed]]:
        """One that names no schema stays as it is, and one that cannot be read becomes null."""
        if not self._registry:
            return _without_ids(bodies)

        messages = self._with_ids_in_front(bodies, headers())
        framed = {row: prefix for row, each in enumerate(messages) if each and (prefix := _prefix(each))}
        keys = {prefix: _schema_key(prefix) for prefix in set(framed.values())}
        formats = self._formats(self._registry, {key for key in keys.values() if key})
        by_prefix = {prefix: formats.get(key) for prefix, key in keys.items()}
        malformed = {}
        for row, prefix in framed.items():
            message = messages[row] or b""
            messages[row] = None
            if len(message) > limits.RECORD_BYTES:
                malformed[row] = Malformed.of("too_large", message)
            elif format := by_prefix[prefix]:
                try:
                    messages[row] = format.as_json(message, len(prefix))
                except Exception:  # a damaged body can fail in any way
                    malformed[row] = Malformed(format.fault, message)
            else:
                malformed[row] = Malformed("unknown_schema", message)
        return pa.array(messages, pa.large_binary()), malformed

    def _formats(self, registry: "Registry", keys: "set[SchemaKey]") -> "dict[SchemaKey, Format | None]":
        if not self._may_be_binary:
            return registry.formats(keys, self._subject)
        # A binary number or hash may start as an id does, and each would cost requests.
        if len(self._unknown) > _MAX_UNKNOWN_FOR_KEYS:
            keys = keys & self._known
        formats = registry.formats(keys, self._subject)
        for key, format in formats.items():
            (self._known if format else self._unknown).add(key)
        return formats

    def _with_ids_in_front(self, bodies: pa.Array, headers: Sequence[Headers | None]) -> list[bytes | None]:
        messages: list[bytes | None] = bodies.to_pylist()
        for row, (body, pairs) in enumerate(zip(messages, headers, strict=True)):
            if pairs and body is not None and (prefix := dict(pairs).get(self._header)):
                messages[row] = prefix + body
        return messages


def _prefix(message: bytes) -> bytes | None:
    if message[0] == 0:
        return message[:_ID_END]
    return message[:_GUID_END] if message[0] == 1 and len(message) >= _GUID_END else None


def _schema_key(prefix: bytes) -> "SchemaKey":
    """0 if it is none."""
    if len(prefix) == _GUID_END:
        return uuid.UUID(bytes=prefix[1:])
    return max(int.from_bytes(prefix[1:], signed=True), 0) if len(prefix) == _ID_END else 0


def _without_ids(raw: pa.Array) -> tuple[pa.Array, dict[int, Malformed]]:
    """JSON can be read without its schema."""
    framed = pc.starts_with(raw, "\0")
    if not framed.true_count:
        return raw, {}
    bodies = pc.binary_slice(raw, _ID_END, limits.RECORD_BYTES + _ID_END + 1)
    unknown = pc.and_not(framed, pc.match_substring_regex(bodies, r"^\s*\{")).fill_null(False)
    rows = np.flatnonzero(unknown.to_numpy(zero_copy_only=False)).tolist()
    contents = raw.filter(unknown).to_pylist()
    malformed = {row: Malformed("unknown_schema", content) for row, content in zip(rows, contents, strict=True)}
    return pc.if_else(unknown, None, pc.if_else(framed, bodies, raw)), malformed
