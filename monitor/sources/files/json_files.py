"""JSON files. One that is not JSON Lines is first written out as that."""

import codecs
import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from detectors.arrays import Ints
from monitor.common.label_sets import label_text
from monitor.config.fields import LABEL_SET
from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Records, folded, lacks
from monitor.sources.database import connect
from monitor.sources.files.formats import File
from monitor.sources.files.stored import Stored
from monitor.sources.json_records import JsonParser, field_names, objects
from monitor.sources.lines import LineSplitter

_CHUNK_BYTES = 8 * limits.MIB
_RECORDS_TO_INSPECT = 1000  # for the file's fields and its form


class JsonLines(File):
    def __init__(self, stored: Stored, encoding: str, unit: str = "line") -> None:
        self.stored = stored
        self.unit = unit
        self._encoding = encoding
        first = next(self._lines(limits.HEAD_BYTES), None)
        if first is None:
            raise InputError(f"{stored.name} has no rows")
        records = objects(first[0][:_RECORDS_TO_INSPECT].to_pylist())
        self._keys = dict.fromkeys(name for record in records for name in field_names(record))
        if not self._keys:
            size = limits.RECORD_BYTES // limits.MIB
            problem = f"starts with no valid JSON object of at most {size} MiB, or is not UTF-8 text"
            raise InputError(f"{stored.name} {problem}; --encoding names another encoding")
        self._by_folded_name = {folded(name): name for name in reversed(self._keys)}  # the first of each
        super().__init__(stored, [name for name in self._keys if self._by_folded_name[folded(name)] == name])

    def require(self, fields: Sequence[str]) -> None:
        """A field that the first records lack may be a rare one, so the file is searched before it is refused."""
        unseen = [name for name in fields if self._key_of(name) not in self._keys]
        if not unseen:
            return
        for records in self.read(unseen):
            unseen = [name for name in unseen if records.table[name].null_count == len(records.table)]
            if not unseen:
                return
        raise lacks(unseen[0], self.columns, self.name)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        parser = JsonParser([self._key_of(name) for name in fields])
        for lines, numbers in self._lines(_CHUNK_BYTES):
            offsets = numbers - 1 if self.unit == "row" else numbers  # rows count from 0, and lines from 1
            records = parser.parse(lines, offsets)
            yield replace(records, table=records.table.rename_columns(list(fields)))

    def _key_of(self, name: str) -> str:
        return name if name in self._keys else self._by_folded_name.get(folded(name), name)

    def _lines(self, chunk_bytes: int) -> Iterator[tuple[pa.Array, Ints]]:
        splitter = LineSplitter()
        with self.stored.text(self._encoding) as stream:
            while True:
                chunk = stream.read(chunk_bytes)
                lines, numbers = splitter.split(chunk)
                self.progress = self.stored.progress
                if len(lines):
                    yield lines, numbers
                if not chunk:
                    return


def open_json(stored: Stored, encoding: str, head: bytes) -> JsonLines:
    is_array = starts_array_of_objects(head)
    if not is_array and _is_json_lines(stored.name, head):
        return JsonLines(stored, encoding)
    as_lines = Stored.written(stored.name, partial(_write_lines, stored, encoding, is_array))
    return JsonLines(as_lines, "utf-8", "row")


def starts_array_of_objects(head: bytes) -> bool:
    return head.startswith(b"[") and head[1:].lstrip().startswith((b"{", b"]"))


def _is_json_lines(name: str, head: bytes) -> bool:
    if b"}\r{" in head:  # lines that end in a carriage return alone
        return False
    if ".jsonl" in name.lower() or ".ndjson" in name.lower():
        return True
    lines = [line for line in head.split(b"\n")[:_RECORDS_TO_INSPECT] if line.strip()]
    whole_objects = sum(line.startswith(b"{") and line.rstrip().endswith(b"}") for line in lines)
    return len(lines) > 1 and whole_objects >= len(lines) / 2


def _write_lines(stored: Stored, encoding: str, is_array: bool, file: Any) -> None:
    document = None if is_array else _only_object(_chunks(stored, encoding), stored.name)
    if document is not None:
        file.writelines(f"{json.dumps(record)}\n".encode() for record in _records_in(document))
        return
    with _piped(_chunks(stored, encoding)) as pipe:
        file.writelines(f"{line}\n".encode() for line in _streamed(pipe, is_array, stored.name))


def _chunks(stored: Stored, encoding: str) -> Iterator[bytes]:
    with stored.text(encoding) as stream:
        yield stream.read(_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk


@contextlib.contextmanager
def _piped(chunks: Iterator[bytes]) -> Iterator[Path]:
    """A path from which DuckDB can read them once. A temporary file would leave card numbers on the disk."""
    reading, writing = os.pipe()

    def feed() -> None:
        with contextlib.suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.writelines(chunks)

    with ThreadPoolExecutor(1, "json") as thread:
        feeding = thread.submit(feed)
        try:
            yield Path(f"/dev/fd/{reading}")
        finally:
            os.close(reading)
            feeding.result()  # its error is the cause of any that the reader has met


def _streamed(path: Path, is_array: bool, name: str) -> Iterator[str]:
    """The items of an array, or objects that follow one another."""
    query = "select translate(json, e'\\r\\n', '  ') from read_json_objects(?, format = ?, maximum_object_size = ?)"
    form = "array" if is_array else "unstructured"
    try:
        with connect() as database:
            for block in database.sql(query, params=[str(path), form, limits.RECORD_BYTES]).to_arrow_reader(2048):
                yield from block.column(0).to_pylist()
    except (duckdb.Error, OSError) as error:
        if "maximum_object_size" in str(error):
            size = limits.RECORD_BYTES if is_array else limits.DOCUMENT_BYTES
            raise InputError(f"{name} has a JSON object of over {size // limits.MIB} MiB; use JSON Lines") from None
        cause = str(error).splitlines()[0].rpartition(f'{path}"')[2].strip(", ").partition(". ")[0].rstrip(".")
        hint = "; name its --encoding" if "utf" in cause.lower() else "; is a comma too many, or the end cut off?"
        raise InputError(f"{name} is not valid JSON: {cause}{hint}") from None


def _only_object(chunks: Iterator[bytes], name: str) -> dict[str, Any] | None:
    """None if more follows it, or if it is too large to read whole."""
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > limits.DOCUMENT_BYTES:
            return None
    try:
        document = json.loads(content.decode())
    except RecursionError:
        raise InputError(f"{name} is nested too deeply") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return None
        raise InputError(f"{name} is not valid JSON: {error}") from None
    return document if isinstance(document, dict) else None


def _records_in(document: dict[str, Any]) -> list[Any]:
    """The longest list of objects, as an API wraps it; or columns, as pandas writes them; or the object itself."""
    match document:
        case {"data": {"resultType": "matrix", "result": list(series)}} if all(map(_is_series, series)):
            return _samples(series)
        case {"columns": list(names), "data": list(rows)} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if wrapped := max(_lists_of_objects(document), key=len, default=None):
        return wrapped
    columns = list(document.values())
    if all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        columns = [[column[row] for row in columns[0]] for column in columns]
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return [document]


def _is_series(given: Any) -> bool:
    match given:
        case {"metric": dict(), "values": list(samples)}:
            return all(isinstance(sample, list) and len(sample) == 2 for sample in samples)
    return False


def _samples(result: list[Any]) -> list[Any]:
    """Of a reply to Prometheus' `query_range`."""
    records = []
    for series in result:
        labels = label_text({name: str(value) for name, value in sorted(series["metric"].items())})
        records += [{"time": time, LABEL_SET: labels, "value": value} for time, value in series["values"]]
    return records


def _lists_of_objects(record: dict[str, Any], depth: int = 3) -> Iterator[list[Any]]:
    for value in record.values():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield value
        elif isinstance(value, dict) and depth:
            yield from _lists_of_objects(value, depth - 1)
