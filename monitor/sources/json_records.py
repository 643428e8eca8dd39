"""JSON objects to text cells. DuckDB parses each record alone, so a bad one costs only itself."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Ints
from monitor.errors import nearest
from monitor.sources.batch import Malformed, Records, lacks

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_OBJECTS_TO_JUDGE = 1000
_MISSPELT = 0.75
_DEEPEST_FIELD = 16


class JsonParser:
    """Picks fields from JSON objects. A name with dots is a key as it stands, or else a path into nested objects."""

    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = list(fields)
        self._pointers: list[str] = []
        cells = []
        for name in fields:
            first = len(self._pointers) + 1
            self._pointers += dict.fromkeys((_pointer([name]), _pointer(name.split("."))))
            cells.append(f"coalesce(cells[{first}], cells[{len(self._pointers)}])")
        self._query = (
            f"select {', '.join(cells)} from (select try(json_extract_string(decode(raw), ?)) as cells from records)"
        )
        self._database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})

    def parse(self, raw: pa.Array, offset: Ints) -> Records:
        self._database.register("records", pa.table({"raw": raw}))
        table = self._database.sql(self._query, params=[self._pointers]).to_arrow_table().rename_columns(self.fields)
        malformed = {}
        if all(column.null_count for column in table.columns):
            empty = np.logical_and.reduce([pc.is_null(column).to_numpy() for column in table.columns])
            for row in np.flatnonzero(empty).tolist():
                content = raw[row].as_py()
                if reason := _flaw(content):
                    malformed[row] = Malformed(reason, content or b"")
        return Records(table, offset, malformed, raw)


class FieldCheck:
    """Refuses a stream of JSON whose first objects all lack a field. One object that lacks it proves nothing."""

    def __init__(self, fields: Sequence[str], source: str) -> None:
        self.fields, self.source = fields, source
        self._unseen = list(fields)
        self._seen: dict[str, None] = {}
        self._objects = 0

    def observe(self, records: Records) -> None:
        self._unseen = [name for name in self._unseen if records.table[name].null_count == len(records.table)]
        if not self._unseen or records.raw is None:
            return
        for record in objects(records.raw[:_OBJECTS_TO_JUDGE].to_pylist()):
            self._seen |= dict.fromkeys(field_names(record))
            self._objects += 1
        self._unseen = [name for name in self._unseen if name not in self._seen]
        unused = [name for name in self._seen if name not in self.fields]
        if self._objects >= _OBJECTS_TO_JUDGE or any(nearest(name, unused, _MISSPELT) for name in self._unseen):
            self.finish()

    def finish(self) -> None:
        if self._unseen and self._objects:
            raise lacks(self._unseen[0], self._seen, self.source)


class LineSplitter:
    """Cuts chunks of bytes into numbered lines, without copying them one by one. Blank lines are no records."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._lines = 0

    def split(self, chunk: bytes) -> tuple[pa.Array, Ints]:
        """The lines that `chunk` completes, and their numbers from 1. An empty chunk ends the input."""
        chunk = chunk or b"\n"
        end = chunk.rfind(b"\n") + 1
        if not end:
            self._unfinished += chunk
            return pa.array([], pa.large_binary()), np.empty(0, np.int64)
        text, self._unfinished = b"".join((self._unfinished, memoryview(chunk)[:end])), bytearray(chunk[end:])
        data = np.frombuffer(text if self._lines else text.removeprefix(_BYTE_ORDER_MARK), np.uint8)
        bounds = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
        lines = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
        numbers = np.arange(1, len(bounds)) + self._lines
        self._lines += len(lines)
        indented = np.flatnonzero(data[bounds[:-1]] <= ord(" "))
        if not len(indented):
            return lines, numbers
        blank = pc.match_substring_regex(lines.take(indented), r"^\s*$").to_numpy(zero_copy_only=False)
        kept = np.delete(np.arange(len(lines)), indented[blank])
        return lines.take(kept), numbers[kept]


def objects(raw: Iterable[bytes | None]) -> Iterator[dict[str, Any]]:
    return (json.loads(content) for content in raw if content and not _flaw(content))


def field_names(record: dict[str, Any], depth: int = _DEEPEST_FIELD) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            yield from (f"{name}.{inner}" for inner in field_names(value, depth - 1))
        else:
            yield name


def _pointer(path: Sequence[str]) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)


def _flaw(content: bytes | None) -> str | None:
    if content is None:
        return "tombstone"
    try:
        return None if isinstance(json.loads(content.decode()), dict) else "not_an_object"
    except UnicodeDecodeError:
        return "invalid_utf8"
    except (ValueError, RecursionError):
        return "invalid_json"
