"""Lists that rules look values up in. A list's file is its only record, so an edit through the API rewrites it."""

import csv
import logging
import os
import threading
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import webencodings

from detectors.arrays import Array, Bools
from monitor.config.rules import ListFile
from monitor.decode import cells
from monitor.errors import InputError
from monitor.outputs.atomic import replacing
from monitor.sources.files.source import FileSource
from monitor.stream.digests import digests

log = logging.getLogger(__name__)

MAX_ENTRIES = 1_000_000
_MAX_BYTES = 256 * 2**20
_ROUNDED_BY_A_SPREADSHEET = r"^\d[.,]\d+E\+\d\d$"
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_SIGNS_OF_A_TABLE = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".gz", ".zip")


class Entries:
    """A set of texts, tidied as the cells of events are."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = cells.text(texts).drop_null()
        self.sorted_digests = np.unique(digests(self.texts))

    def __len__(self) -> int:
        return len(self.sorted_digests)

    def contain(self, texts: pa.Array, ignore_case: bool = False) -> Bools:
        if not len(self):
            return np.zeros(len(texts), np.bool_)
        known = self._lower_case if ignore_case else self.sorted_digests
        sought = digests(pc.utf8_lower(texts) if ignore_case else texts)
        return np.asarray(known.take(known.searchsorted(sought), mode="clip") == sought)

    def without(self, others: "Entries") -> pa.Array:
        return pc.unique(self.texts.filter(~others.contain(self.texts)))

    @cached_property
    def _lower_case(self) -> Array:
        return np.unique(digests(pc.utf8_lower(self.texts)))


class WatchedList:
    """Follows its file. While that cannot be read, the last good entries hold and `fault` says why."""

    _editing = threading.Lock()  # the states of one process share their files

    def __init__(self, name: str, settings: ListFile) -> None:
        self.name = name
        self._settings = settings
        self.fault: str | None = None
        self._stamp = _stamp(settings.file)
        self.entries = Entries(self._read())

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, entry: str) -> bool:
        return bool(self.entries.contain(_tidied([entry])).any())

    def refresh(self) -> None:
        stamp = _stamp(self._settings.file)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            self.entries = Entries(self._read())
            self.fault = None
            log.info("The list %s now has %d entries", self.name, len(self))
        except InputError as error:
            self.fault = str(error)
            log.error("%s. Its last %d entries still hold", self.fault, len(self))

    def edit(self, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
        """Durable when it returns. Raises InputError, and changes nothing, if the result would be no valid list."""
        path = self._settings.file
        if self._settings.column or path.suffix.lower() in _DELIMITERS:
            raise InputError(f"the list {self.name} is a table; only a plain text file can be edited here")
        if any(len(entry.strip().splitlines()) != 1 for entry in add):
            raise InputError("an entry is one line of text")
        with self._editing:
            both = pa.concat_arrays([self._read(), _tidied(add)])
            kept = pc.unique(both.filter(pc.invert(pc.is_in(both, _tidied(remove)))))
            self._check(kept)
            with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
                file.writelines(f"{entry}\n" for entry in kept.to_pylist() or [""])
                file.flush()
                os.fsync(file.fileno())
        self.refresh()

    def _read(self) -> pa.Array:
        path = self._settings.file
        try:
            size = path.stat().st_size
            if not size:
                raise InputError("it is empty, as after a failed export; a list without entries needs a blank line")
            if size > _MAX_BYTES:
                raise InputError(f"it is larger than {_MAX_BYTES >> 20} MB")
            texts = _column(path, self._settings.column) if self._settings.column else _lines(path)
        except OSError as error:
            raise InputError(f"cannot read the list {self.name} from {path}: {error.strerror}") from None
        except (InputError, csv.Error) as error:
            raise InputError(f"cannot read the list {self.name} from {path}: {error}") from None
        self._check(texts)
        return texts

    def _check(self, texts: pa.Array) -> None:
        if len(texts) > MAX_ENTRIES:
            raise InputError(f"the list {self.name} has {len(texts):,} entries, and the most is {MAX_ENTRIES:,}")
        rounded = texts.filter(pc.match_substring_regex(texts, _ROUNDED_BY_A_SPREADSHEET))
        if len(rounded):
            raise InputError(
                f"the list {self.name} has {rounded[0]}, a long number whose digits a spreadsheet has dropped; "
                "format the column as text, and enter it again"
            )


def watched_lists(lists: Mapping[str, object]) -> dict[str, WatchedList]:
    return {name: each for name, each in lists.items() if isinstance(each, WatchedList)}


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _tidied(entries: Collection[str]) -> pa.Array:
    return cells.text(pa.array(list(entries), pa.string())).drop_null()


def _column(path: Path, name: str) -> pa.Array:
    parts = [pa.array([], pa.string())]
    for batch in FileSource([path]).batches([name]):
        if malformed := batch.records.malformed:
            row = min(malformed)
            raise InputError(f"it has a malformed row, number {batch.records.offset[row]}: {malformed[row].reason}")
        parts.append(cells.text(batch.records.table[name]))
    return pa.concat_arrays(parts).drop_null()


def _lines(path: Path) -> pa.Array:
    suffix = path.suffix.lower()
    if suffix in _SIGNS_OF_A_TABLE:
        raise InputError("it is a table, so name the column of the entries, as `column: card`")
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except UnicodeError:
        raise InputError("it is not UTF-8 text") from None
    lines = text.splitlines()
    return _tidied(list(_only_cells(lines, _DELIMITERS[suffix])) if suffix in _DELIMITERS else lines)


def _only_cells(lines: list[str], delimiter: str) -> Iterator[str]:
    for row in csv.reader(lines, delimiter=delimiter):
        # Where the comma is a decimal mark, spreadsheets put a semicolon between cells.
        if any(cell.strip() for cell in row[1:]) or (row and ";" in row[0]):
            raise InputError("it has several columns, so name that of the entries, as `column: card`")
        yield from row[:1]
