"""What every format of file offers, and the two that are tables by nature: Parquet and delimited text."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as parquet

from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Records, match_columns
from monitor.sources.files.csv_layout import Layout
from monitor.sources.files.csv_records import read_csv
from monitor.sources.files.stored import Stored
from monitor.sources.tables import block_rows, flattened


class File:
    unit = "row"
    delimiter: str | None = None

    def __init__(self, stored: Stored, columns: list[str]) -> None:
        self.stored = stored
        self.name = stored.name
        self.columns = columns
        self.progress = 0.0
        if len(columns) > limits.COLUMNS:
            raise InputError(f"{self.name} has {len(columns):,} columns, and the limit is {limits.COLUMNS:,}")

    def require(self, fields: Sequence[str]) -> None:
        match_columns(fields, self.columns, self.name)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        raise NotImplementedError

    def rows(self) -> Iterator[list[str]]:
        for records in self.read(self.columns):
            for row in records.table.to_pylist():
                yield [str(cell) for cell in row.values() if cell is not None]


class Parquet(File):
    def __init__(self, stored: Stored) -> None:
        with stored.open_raw() as raw:
            super().__init__(stored, flattened(parquet.read_schema(raw).empty_table()).column_names)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        columns = match_columns(fields, self.columns, self.name)
        row = 0
        with self.stored.open_raw() as raw:
            file = parquet.ParquetFile(raw, pre_buffer=False, buffer_size=limits.MIB // 16)
            for block in file.iter_batches(block_rows(len(columns)), columns=columns):
                table = flattened(pa.table(block)).select(columns).rename_columns(list(fields))
                yield Records(table, np.arange(row, row + len(table)))
                row += len(table)
                self.progress = row / file.metadata.num_rows


class Csv(File):
    def __init__(self, stored: Stored, encoding: str, delimiter: str | None = None) -> None:
        with stored.text(encoding) as stream:
            head = stream.read(limits.HEAD_BYTES)
        if len(head) == limits.HEAD_BYTES:
            last_line_end = max(head.rfind(b"\n"), head.rfind(b"\r"))
            if last_line_end < 0:
                raise InputError(f"{stored.name} has no line end in its first {limits.HEAD_BYTES // limits.MIB} MiB")
            head = head[: last_line_end + 1]
        self._encoding = encoding
        self._layout = Layout.of(codecs.decode(head), delimiter)
        self.delimiter = self._layout.delimiter
        super().__init__(stored, self._layout.columns)

    def rows(self) -> Iterator[list[str]]:
        text = io.TextIOWrapper(self.stored.text(self._encoding), "utf-8-sig", newline="")
        return csv.reader(text, delimiter=self._layout.delimiter)

    def read(self, fields: Sequence[str]) -> Iterator[Records]:
        stream = self.stored.text(self._encoding)
        stream.read(self._layout.header_bytes)
        for records in read_csv(stream, self._layout, fields, self.name, ends_file=True):
            self.progress = self.stored.progress
            yield records
