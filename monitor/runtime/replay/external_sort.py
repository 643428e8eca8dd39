"""An external merge sort of Arrow rows. They may hold card numbers, so all that goes to disk is encrypted."""

import bisect
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from monitor.errors import RunError

_RUN_BYTES = 32 << 20  # sorted in memory at once
_PAGES_A_RUN = 256  # the merge holds about one page of each run


class Page(NamedTuple):
    position: int
    size: int


class Spool:
    """Tables in an encrypted temporary file. All are written before any is read."""

    def __init__(self) -> None:
        from monitor.common.encrypted_scratch import ScratchFile  # most replays need no cipher

        self._file = ScratchFile()

    def write(self, table: pa.Table) -> Page:
        stream = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(stream, table.schema, options=options) as writer:
            writer.write(table)
        try:
            return Page(self._file.tell(), self._file.write(stream.getvalue().to_pybytes()))
        except OSError as error:
            raise RunError(f"cannot sort the rows in {tempfile.gettempdir()}, which TMPDIR sets: {error}") from None

    def read(self, page: Page) -> pa.Table:
        return pa.ipc.open_stream(self._file.read_at(*page)).read_all()


def sorted_rows(tables: Iterable[pa.Table], by: Sequence[str], block_rows: int) -> Iterator[pa.RecordBatch]:
    """In ascending order of these columns."""
    for table in _merged(tables, by):
        yield from table.to_batches(block_rows)


def _merged(tables: Iterable[pa.Table], by: Sequence[str]) -> Iterator[pa.Table]:
    # 1. Sort each run, and write it in pages.
    spool = Spool()
    pages = []
    for run in _runs(tables):
        ordered = _sorted(run, by)
        page_rows = len(ordered) // _PAGES_A_RUN + 1
        for start in range(0, len(ordered), page_rows):
            pages.append((_key(ordered, by, start), spool.write(ordered.slice(start, page_rows))))

    # 2. Read the pages in the order of their first rows. What lies before the next page's first row is final.
    pages.sort()
    held: list[pa.Table] = []
    for start in range(0, len(pages), _PAGES_A_RUN):
        stop = start + _PAGES_A_RUN
        ordered = _sorted(held + [spool.read(page) for _, page in pages[start:stop]], by)
        final = _rows_before(pages[stop][0], ordered, by) if stop < len(pages) else len(ordered)
        held = [ordered.slice(final)]
        if final:
            yield ordered.slice(0, final)


def _runs(tables: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    run = []
    size = 0
    for table in tables:
        run.append(table)
        size += table.nbytes
        if size >= _RUN_BYTES:
            yield run
            run = []
            size = 0
    if run:
        yield run


def _sorted(tables: list[pa.Table], by: Sequence[str]) -> pa.Table:
    return pa.concat_tables(tables).combine_chunks().sort_by([(name, "ascending") for name in by])


def _key(table: pa.Table, by: Sequence[str], row: int) -> tuple[int, ...]:
    return tuple(table[name][row].as_py() for name in by)


def _rows_before(key: tuple[int, ...], ordered: pa.Table, by: Sequence[str]) -> int:
    return bisect.bisect_left(range(len(ordered)), key, key=lambda row: _key(ordered, by, row))
