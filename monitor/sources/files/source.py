"""Files of any format, read a block at a time."""

import codecs
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.sources import limits
from monitor.sources.batch import Batch, Position, folded
from monitor.sources.files.formats import Csv, File, Parquet
from monitor.sources.files.json_files import open_json, starts_array_of_objects
from monitor.sources.files.stored import ZIP, Stored, contents, data_files, translate_errors, wrong_encoding
from monitor.sources.files.workbooks import open_workbook
from monitor.sources.options import PLAIN, ReadOptions
from monitor.sources.tables import block_rows, stacked

_XLS = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_FILES_SAMPLED = 10  # spread over all of them
_FILES_NAMED = 3  # in a message


class FileSource:
    """Several files, one after the other. Each may have a format of its own, and a path may be a folder."""

    def __init__(self, paths: Sequence[Path], read_options: ReadOptions = PLAIN) -> None:
        if not paths:
            raise InputError("no file to read")
        self.read_options = read_options
        self.paths = data_files(paths)
        self.name = _describe(paths)
        self.files: list[File] = []
        for path in self.paths:
            for stored in contents(path):
                file = _recognise(stored, read_options)
                if file and file.columns:
                    self.files.append(file)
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
        files = self.files[:: math.ceil(len(self.files) / _FILES_SAMPLED)]
        names = Counter(self.columns)
        shared = set.intersection(*(set(map(folded, file.columns)) for file in files))
        columns = [name for name in names if names[name] == 1 and folded(name) in shared]
        if not columns:
            raise InputError(f"{self.name}: no column is named once in each of {files[0].name} to {files[-1].name}")
        rows_per_file = max(min(rows, block_rows(len(columns))) // len(files), 1)
        parts = [part for file in files for part in _first_rows(file, columns, rows_per_file)]
        if not sum(map(len, parts)):
            raise InputError(f"{self.name} has no rows")
        return stacked(parts)

    def rows(self) -> Iterator[list[str]]:
        """The text cells of files that have no header, and whose rows may differ in length."""
        for file in self.files:
            with translate_errors(file.name):
                yield from file.rows()

    def batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        for file in self.files:
            with translate_errors(file.name):
                file.require(fields)
            file.progress = 0.0
        for origin, file in enumerate(self.files):
            with translate_errors(file.name):
                for records in file.read(fields):
                    yield Batch(records, np.full(len(records.table), origin), self._locate)

    def _locate(self, origin: int, offset: int) -> Position:
        return {"file": self.files[origin].name, self.files[origin].unit: offset}


def _describe(paths: Sequence[Path]) -> str:
    names = ["standard input" if str(path) == "-" else str(path) for path in paths]
    named = ", ".join(names[:_FILES_NAMED])
    more = len(names) - _FILES_NAMED
    return f"{named} and {more:,} more" if more > 0 else named


def _first_rows(file: File, columns: list[str], rows: int) -> Iterator[pa.Table]:
    with translate_errors(file.name):
        for records in file.read(columns):
            yield records.table[:rows]
            rows -= len(records.table)
            if rows <= 0:
                return


def _recognise(stored: Stored, read_options: ReadOptions) -> File | None:
    """By its content, since a name is often wrong. None if it is empty."""
    with translate_errors(stored.name):
        if stored.magic == _PARQUET:
            return Parquet(stored)
        if stored.magic in (ZIP, _XLS):
            return open_workbook(stored, read_options.sheet)
        with stored.text(read_options.encoding) as stream:
            head = stream.read(limits.HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
        if not head:
            return None
        is_tar = head[257:262] == b"ustar"
        if is_tar or head.startswith((_PARQUET, ZIP, _XLS)):
            raise InputError(f"{stored.name} is an archive, or holds a file that is not text; unpack it first")
        if b"\0" in head[:8]:
            raise wrong_encoding(stored.name)
        named_json = _JSON_SUFFIXES & set(Path(stored.name.lower()).suffixes)
        if named_json or head.startswith(b"{") or starts_array_of_objects(head):
            return open_json(stored, read_options.encoding, head)
        return Csv(stored, read_options.encoding)
