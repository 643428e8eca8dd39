"""CSV, JSON Lines and Parquet files, read a block at a time."""

import codecs
import contextlib
import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as parquet

from monitor.errors import InputError
from monitor.sources import json_records
from monitor.sources.batch import Batch, Position, Records, describe_position, lacks, match_columns
from monitor.sources.csv_records import Layout, not_utf8, read_csv
from monitor.sources.tables import BLOCK_ROWS, flattened
from monitor.sources.workbooks import first_sheet_as_csv

_HEAD_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 23
_COMPRESSION = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and zip; xls


class FileSource:
    """Several files, one after the other. Each may have a format of its own."""

    def __init__(self, paths: Sequence[Path], encoding: str = "utf-8") -> None:
        if not paths:
            raise InputError("no file to read")
        try:
            encoding = codecs.lookup(encoding).name
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        self.files = [_recognise(path, encoding) for path in paths]
        self.name = ", ".join(file.name for file in self.files)

    @property
    def progress(self) -> float:
        return sum(file.progress * file.size for file in self.files) / sum(file.size for file in self.files)

    def sample(self, rows: int) -> pa.Table:
        """The first file's first rows, with every column."""
        file = self.files[0]
        with _reading(file.name):
            first = next(file.read(list(dict.fromkeys(file.columns))), None) if file.columns else None
        if first is None or not len(first.table):
            raise InputError(f"{file.name} has no rows")
        return first.table[:rows]

    def table(self) -> pa.Table:
        """Every column of every row, in memory. Cells are as the format has them: typed, or all text."""
        parts = []
        for batch in self.batches(list(dict.fromkeys(self.files[0].columns))):
            for row, malformed in batch.records.malformed.items():
                position = self._locate(int(batch.origin[row]), int(batch.records.offset[row]))
                raise InputError(f"{describe_position(position)}: {malformed.reason.replace('_', ' ')}")
            parts.append(batch.records.table)
        if not parts:
            raise InputError(f"{self.name} has no rows")
        return pa.concat_tables(parts, promote_options="permissive")

    def rows(self) -> Iterator[list[str]]:
        """The text cells of files that have no header, and whose rows may differ in length."""
        for file in self.files:
            with _reading(file.name):
                yield from file.rows()

    def batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        for file in self.files:
            file.progress = 0.0
            with _reading(file.name):
                file.require(fields)
        for origin, file in enumerate(self.files):
            with _reading(file.name):
                for records in file.read(fields):
                    yield Batch(records, np.full(len(records.table), origin), self._locate)

    def _locate(self, origin: int, offset: int) -> Position:
        return {"file": self.files[origin].name, self.files[origin].unit: offset}


class _File:
    unit: ClassVar[str] = "row"
    columns: list[str]

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.name, self.encoding = path, str(path), encoding
        self.size, self.progress = path.stat().st_size, 0.0

    def require(self, fields: Sequence[str]) -> None:
        match_columns(fields, self.columns, self.name)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        raise NotImplementedError

    def rows(self) -> Iterator[list[str]]:
        for records in self.read(self.columns):
            yield from ([str(cell) for cell in row.values() if cell is not None] for row in records.table.to_pylist())

    def open(self) -> Any:
        """The content as UTF-8 bytes."""
        self._stored = pa.OSFile(self.name)
        stream = pa.input_stream(self._stored, compression=_COMPRESSION.get(self.path.suffix.lower()))
        return pa.transcoding_input_stream(stream, self.encoding, "utf-8")

    def note_progress(self) -> None:
        self.progress = 1.0 if self._stored.closed else self._stored.tell() / self.size


class _Parquet(_File):
    def __init__(self, path: Path, encoding: str) -> None:
        super().__init__(path, encoding)
        self.columns = flattened(parquet.read_schema(path).empty_table()).column_names

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        columns, row = match_columns(fields, self.columns, self.name), 0
        with parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=_HEAD_BYTES) as file:
            for block in file.iter_batches(BLOCK_ROWS, columns=columns):
                table = flattened(pa.table(block)).select(columns).rename_columns(list(fields))
                yield Records(table, np.arange(row, row + len(table)))
                row += len(table)
                self.progress = row / file.metadata.num_rows


class _Csv(_File):
    def __init__(self, path: Path, encoding: str, head: bytes) -> None:
        super().__init__(path, encoding)
        self.layout = Layout.of(codecs.getincrementaldecoder("utf-8")().decode(head))
        self.columns = self.layout.columns

    def rows(self) -> Iterator[list[str]]:
        return csv.reader(io.TextIOWrapper(self.open(), "utf-8-sig", newline=""), delimiter=self.layout.delimiter)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        stream = self.open()
        stream.read(self.layout.header_bytes)
        for records in read_csv(stream, self.layout, fields, self.name):
            self.note_progress()
            yield records


class _Workbook(_Csv):
    """Its first sheet that has cells, read whole."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._content = first_sheet_as_csv(path)
        super().__init__(path, encoding, self._content[:_HEAD_BYTES])

    def open(self) -> Any:
        self._stored, self.size = pa.BufferReader(self._content), len(self._content)
        return self._stored


class _JsonLines(_File):
    unit = "line"

    def __init__(self, path: Path, encoding: str) -> None:
        super().__init__(path, encoding)
        lines, _ = next(block for block in self._lines(_HEAD_BYTES) if len(block[0]))
        records = json_records.objects(lines[:1000].to_pylist())
        self.columns = list({name: None for record in records for name in json_records.field_names(record)})
        if not self.columns:
            raise InputError(f"{self.name} starts with no JSON object; JSON Lines has a whole one on each line")

    def require(self, fields: Sequence[str]) -> None:
        """A field that the first records lack may be a rare one, so the file is searched before it is refused."""
        unseen = [name for name in fields if name not in self.columns]
        for records in self.read(unseen) if unseen else ():
            unseen = [name for name in unseen if records.table[name].null_count == len(records.table)]
            if not unseen:
                return
        if unseen:
            raise lacks(unseen[0], self.columns, self.name)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        parser = json_records.JsonParser(fields)
        return (parser.parse(*block) for block in self._lines(_CHUNK_BYTES) if len(block[0]))

    def _lines(self, chunk_bytes: int) -> Iterator[tuple[pa.Array, Any]]:
        splitter = json_records.LineSplitter()
        with self.open() as stream:
            while chunk := stream.read(chunk_bytes):
                self.note_progress()
                yield splitter.split(chunk)
        yield splitter.split(b"")


class _JsonArray(_JsonLines):
    """One array of objects. Unlike the other formats, it is read whole."""

    unit = "row"

    def _lines(self, chunk_bytes: int) -> Iterator[tuple[pa.Array, Any]]:
        with self.open() as stream:
            records = json.loads(stream.read())
        if not records:
            raise InputError(f"{self.name} has no rows")
        self.progress = 1.0
        yield pa.array([json.dumps(record) for record in records], pa.large_binary()), np.arange(len(records))


def _recognise(path: Path, encoding: str) -> _File:
    with _reading(str(path)):
        with path.open("rb") as stored:
            magic = stored.read(4)
        if magic == b"PAR1":
            return _Parquet(path, encoding)
        if magic in _ARCHIVES:
            return _Workbook(path, encoding)
        with _File(path, encoding).open() as stream:
            head = stream.read(_HEAD_BYTES)
        start = head.removeprefix(codecs.BOM_UTF8).lstrip()
        if not start:
            raise InputError(f"{path} is empty")
        if b"\0" in head[:100]:
            raise not_utf8(str(path))
        if start.startswith(b"{") or {".jsonl", ".ndjson"} & set(path.suffixes):
            return _JsonLines(path, encoding)
        if start.startswith(b"[") and start[1:].lstrip().startswith((b"{", b"]")):
            return _JsonArray(path, encoding)
        return _Csv(path, encoding, head)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise not_utf8(name) from None
    except (OSError, pa.ArrowException, json.JSONDecodeError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
