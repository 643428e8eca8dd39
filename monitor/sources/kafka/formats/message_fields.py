"""A message's key, headers and timestamp as fields."""

import contextlib
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from detectors.arrays import Ints
from monitor.sources.json_records import JsonParser
from monitor.sources.kafka.formats.framing import Unframer
from monitor.sources.kafka.formats.logical_types import text_of_bytes
from monitor.sources.kafka.formats.wrappers import Unwrapper
from monitor.sources.kafka.port import Envelopes, Fetched, Headers

_KEY = "_key"
_IN_THE_KEY = "_key."
_HEADER = "_headers."
_TIMESTAMP = "_timestamp"


class MessageFields:
    """A value's own field of such a name comes first."""

    def __init__(self, fields: Sequence[str], keys: Unframer) -> None:
        self._fields = fields
        self._keys = keys
        self._headers = [name for name in fields if name.startswith(_HEADER)]
        key_paths = [name.removeprefix(_IN_THE_KEY) for name in fields if name.startswith(_IN_THE_KEY)]
        self._key_parser = JsonParser(key_paths) if key_paths else None
        self._key_unwrapper = Unwrapper(key_paths)
        self.are_wanted = bool(self._headers or key_paths or {_KEY, _TIMESTAMP}.intersection(fields))

    def add_to(self, table: pa.Table, fetched: Fetched) -> pa.Table:
        for name, column in self._columns(fetched.envelopes, fetched.offsets).items():
            own = table[name]
            merged = column if own.null_count == len(own) else pc.coalesce(own, column.cast(own.type))
            table = table.set_column(table.column_names.index(name), name, merged)
        return table

    def _columns(self, envelopes: Envelopes, offsets: Ints) -> dict[str, pa.Array]:
        columns = {}
        if _TIMESTAMP in self._fields:
            stamps = envelopes.timestamps_ms()
            columns[_TIMESTAMP] = pa.array(stamps, pa.timestamp("ms", "UTC"), mask=stamps < 0)
        if self._headers:
            columns |= self._of_headers(envelopes.headers())
        if _KEY in self._fields or self._key_parser:
            columns |= self._of_keys(envelopes, offsets)
        return columns

    def _of_headers(self, headers: Sequence[Headers | None]) -> dict[str, pa.Array]:
        by_name = [dict(pairs or ()) for pairs in headers]  # of a repeated header, the last counts
        return {name: _texts([each.get(name.removeprefix(_HEADER)) for each in by_name]) for name in self._headers}

    def _of_keys(self, envelopes: Envelopes, offsets: Ints) -> dict[str, pa.Array]:
        keys = envelopes.keys()
        as_json, _ = self._keys.as_json(pa.array(keys, pa.large_binary()), envelopes.headers)
        decoded, _ = self._key_unwrapper.unwrap(as_json)
        columns = {}
        if self._key_parser:
            parts = self._key_parser.parse(decoded, offsets).table
            columns = {_IN_THE_KEY + name: parts[name] for name in parts.column_names}
        if _KEY in self._fields:
            columns[_KEY] = _texts(list(map(_whole_key, keys, decoded.to_pylist())))
        return columns


def _whole_key(key: bytes | None, decoded: bytes | None) -> bytes | None:
    """A binary number also starts with a zero, so a key that has no schema after all is taken as it is."""
    if decoded is None or decoded == key:
        return key
    with contextlib.suppress(ValueError):
        value = from_json(decoded)
        if value is None or isinstance(value, str):
            return None if value is None else value.encode()
    return decoded


def _texts(contents: Sequence[bytes | None]) -> pa.Array:
    return pa.array([None if each is None else text_of_bytes(each) for each in contents], pa.string())
