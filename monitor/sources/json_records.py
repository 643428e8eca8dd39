"""JSON objects to text cells. DuckDB parses each record alone, so a bad one costs only itself."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Ints
from monitor.errors import nearest
from monitor.sources import limits
from monitor.sources.batch import Malformed, Records, lacks
from monitor.sources.database import connect

_OBJECTS_TO_CHECK = 1000  # that must all lack a field before the stream is refused
_OBJECTS_IF_MISSPELT = 10  # are enough where they have a field with a like name
_MIN_SIMILARITY = 0.75  # of such a name


class JsonParser:
    """Picks fields from JSON objects. A name with dots is a key as it stands, or else a path into nested objects.

    A record that lacks a key as it is written may have it in another letter case.
    """

    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = list(fields)
        self._pointers: list[str] = []
        cells = []
        for name in fields:
            first = len(self._pointers) + 1
            self._pointers += dict.fromkeys((_pointer([name]), _pointer(name.split("."))))
            last = len(self._pointers)
            cells.append(f"cells[{first}]" if first == last else f"coalesce(cells[{first}], cells[{last}])")
        self._query = f"select {', '.join(cells)} from (select try(json_extract_string({{}}, ?)) as cells from records)"
        self._database = connect()

    def parse(self, raw: pa.Array, offset: Ints) -> Records:
        within_limit = raw
        if raw.nbytes > limits.RECORD_BYTES:
            within_limit = pc.if_else(pc.greater(pc.binary_length(raw), limits.RECORD_BYTES), None, raw)
        table = self._in_any_case(self._cells(within_limit), within_limit)
        malformed = {}
        if all(column.null_count for column in table.columns):
            empty = np.logical_and.reduce([pc.is_null(column).to_numpy() for column in table.columns])
            for row in np.flatnonzero(empty).tolist():
                content = raw[row].as_py()
                if reason := _malformed_reason(content):
                    malformed[row] = Malformed.of(reason, content or b"")
        return Records(table, offset, malformed, raw)

    def _cells(self, raw: pa.Array) -> pa.Table:
        try:
            records = raw.cast(pa.large_string())
            text = "raw"
        except pa.ArrowInvalid:  # DuckDB's check is slower, but tells which records are not UTF-8
            records = raw
            text = "decode(raw)"
        self._database.register("records", pa.table({"raw": records}))
        table = self._database.sql(self._query.format(text), params=[self._pointers]).to_arrow_table()
        return table.rename_columns(self.fields)

    def _in_any_case(self, table: pa.Table, raw: pa.Array) -> pa.Table:
        """Parses again, with their keys renamed, the records that lack a field and have a key like it."""
        for place, (name, column) in enumerate(zip(self.fields, table.columns, strict=True)):
            if not column.null_count:
                continue
            rows = np.flatnonzero(column.is_null().to_numpy())
            lacking = raw if len(rows) == len(raw) else raw.take(rows)
            alike = pc.match_substring_regex(lacking, _any_case(name.rpartition(".")[2]) + '"').fill_null(False)
            if not alike.true_count:
                continue
            before = lacking.filter(alike)
            renamed = before
            for key in dict.fromkeys([name, *name.split(".")]):
                replacement = json.dumps(key, ensure_ascii=False).replace("\\", "\\\\") + ":"
                renamed = pc.replace_substring_regex(renamed, f'"{_any_case(key)}"\\s*:', replacement)
            if not renamed.equals(before):
                mask = np.isin(np.arange(len(raw)), rows[alike.to_numpy(zero_copy_only=False)])
                found = self._cells(renamed).column(place).combine_chunks()
                table = table.set_column(place, name, pc.replace_with_mask(column.combine_chunks(), mask, found))
        return table


class FieldCheck:
    """Refuses a stream of JSON whose first objects all lack a field. One object that lacks it proves nothing."""

    def __init__(self, fields: Sequence[str], source: str) -> None:
        self.fields = fields
        self.source = source
        self._unseen = list(fields)
        self._seen: dict[str, None] = {}
        self._objects = 0

    def observe(self, records: Records) -> None:
        self._unseen = [name for name in self._unseen if records.table[name].null_count == len(records.table)]
        if not self._unseen or records.raw is None:
            return
        for record in objects(records.raw[:_OBJECTS_TO_CHECK].to_pylist()):
            self._seen |= dict.fromkeys(field_names(record))
            self._objects += 1
        seen = set(map(str.casefold, self._seen))
        self._unseen = [name for name in self._unseen if name.casefold() not in seen]
        unused = [name for name in self._seen if name not in self.fields]
        misspelt = any(nearest(name, unused, _MIN_SIMILARITY) for name in self._unseen)
        if self._objects >= _OBJECTS_TO_CHECK or (self._objects >= _OBJECTS_IF_MISSPELT and misspelt):
            self.finish()

    def finish(self) -> None:
        if self._unseen and self._objects:
            raise lacks(self._unseen[0], self._seen, self.source)


def objects(raw: Iterable[bytes | None]) -> Iterator[dict[str, Any]]:
    return (json.loads(content) for content in raw if content and not _malformed_reason(content))


def field_names(record: dict[str, Any], depth: int = limits.NESTING - 1) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            yield from (f"{name}.{inner}" for inner in field_names(value, depth - 1))
        else:
            yield name


def _any_case(key: str) -> str:
    """A pattern for bytes, where a flag would fold ASCII alone."""
    cases = (sorted({each, each.lower(), each.upper()}) for each in key)
    return "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in cases)


def _pointer(path: Sequence[str]) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in path)


def _malformed_reason(content: bytes | None) -> str | None:
    if content is None:
        return "tombstone"
    if len(content) > limits.RECORD_BYTES:
        return "too_large"
    try:
        return None if isinstance(json.loads(content.decode()), dict) else "not_an_object"
    except UnicodeDecodeError:
        return "invalid_utf8"
    except (ValueError, RecursionError):
        return "invalid_json"
