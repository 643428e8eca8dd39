"""Files of any format, read a block at a time."""

import codecs
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Batch, Position, folded
from monitor.sources.files.formats import Csv, File, Parquet
from monitor.sources.files.json_files import open_json
from monitor.sources.files.stored import ZIP, Stored, contents, data_files, reading_of, wrong_encoding
from monitor.sources.files.workbooks import open_workbook
from monitor.sources.options import PLAIN, ReadOptions
from monitor.sources.tables import block_rows, stacked

_XLS = b"\xd0\xcf\x11\xe0"
_FILES_SAMPLED, _FILES_NAMED = 10, 3


class FileSource:
    """Several files, one after the other. Each may have a format of its own, and a path may be a folder."""

    def __init__(self, paths: Sequence[Path], reading: ReadOptions = PLAIN) -> None:
        if not paths:
            raise InputError("no file to read")
        self.reading, self.paths = reading, data_files(paths)
        names = ["standard input" if str(path) == "-" else str(path) for path in paths]
        more = len(names) - _FILES_NAMED
        self.name = ", ".join(names[:_FILES_NAMED]) + f" and {more:,} more" * (more > 0)
        found = (_recognise(stored, reading) for path in self.paths for stored in contents(path))
        self.files = [file for file in found if file and file.columns]
        if not self.files:
            raise InputError(f"{self.name} is empty")
        self.delimiters = {file.delimiter for file in self.files if file.delimiter}
        self.columns = self.files[0].columns

    @property
    def progress(self) -> float:
        sizes = [file.stored.size for file in self.files]
        return float(np.average([file.progress for file in self.files], weights=sizes))

    def sample(self, rows: int) -> pa.Table:
        """The first rows of up to ten files, with each column that they all have once."""
        files = self.files[:: -(-len(self.files) // _FILES_SAMPLED)]
        names = Counter(self.columns)
        shared = set.intersection(*(set(map(folded, file.columns)) for file in files))
        columns = [name for name in names if names[name] == 1 and folded(name) in shared]
        if not columns:
            raise InputError(f"{self.name}: no column is named once in each of {files[0].name} to {files[-1].name}")
        rows = min(rows, block_rows(len(columns))) // len(files) or 1
        parts = [part for file in files for part in _first_rows(file, columns, rows)]
        if not sum(map(len, parts)):
            raise InputError(f"{self.name} has no rows")
        return stacked(parts)

    def rows(self) -> Iterator[list[str]]:
        """The text cells of files that have no header, and whose rows may differ in length."""
        for file in self.files:
            with reading_of(file.name):
                yield from file.rows()

    def batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        for file in self.files:
            with reading_of(file.name):
                file.require(fields)
            file.progress = 0.0
        for origin, file in enumerate(self.files):
            with reading_of(file.name):
                for records in file.read(fields):
                    yield Batch(records, np.full(len(records.table), origin), self._locate)

    def _locate(self, origin: int, offset: int) -> Position:
        return {"file": self.files[origin].name, self.files[origin].unit: offset}


def _first_rows(file: File, columns: list[str], rows: int) -> Iterator[pa.Table]:
    with reading_of(file.name):
        for records in file.read(columns):
            yield records.table[:rows]
            if (rows := rows - len(records.table)) <= 0:
                return


def _recognise(stored: Stored, reading: ReadOptions) -> File | None:
    """By its content, since a name is often wrong. None if it is empty."""
    with reading_of(stored.name):
        if stored.magic == b"PAR1":
            return Parquet(stored)
        if stored.magic in (ZIP, _XLS):
            return open_workbook(stored, reading.sheet)
        with stored.text(reading.encoding) as stream:
            head = stream.read(limits.HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
        if not head:
            return None
        if head.startswith((b"PAR1", ZIP, _XLS)) or head[257:262] == b"ustar":
            raise InputError(f"{stored.name} is an archive, or holds a file that is not text; unpack it first")
        if b"\0" in head[:8]:
            raise wrong_encoding(stored.name)
        named_json = {".json", ".jsonl", ".ndjson"} & set(Path(stored.name.lower()).suffixes)
        if head.startswith(b"{") or named_json or (head[:1] == b"[" and head[1:].lstrip().startswith((b"{", b"]"))):
            return open_json(stored, reading.encoding, head)
        return Csv(stored, reading.encoding)
