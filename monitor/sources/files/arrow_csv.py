"""Arrow's CSV reader, closed so that none of its threads is left holding a Python object.

The reader works ahead on Arrow's own threads, which Python does not join. They take the interpreter's lock to read
from a Python stream, and again to drop their last reference to a Python object. If the interpreter is shutting down
by then, the process aborts. So the reader is only lent its Python objects, and closing waits until they are back.
"""

import atexit
import contextlib
import queue
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
from pyarrow import csv

from monitor.sources import limits

_MAX_WAIT_SECONDS = 30  # for a read in progress, which may be stuck on a network drive
_BUFFER_BYTES = 4096  # larger reads bypass the buffer


class _LentStream(SimpleNamespace):
    """Has no methods, whose frames a traceback would keep alive. Unlike its base, it can be weakly referenced."""


class CsvReader:
    """Blocks of a stream without a header. Rows of another width are skipped, and passed to `on_ragged`."""

    def __init__(
        self, stream: Any, delimiter: str, types: dict[str, pa.DataType], on_ragged: Callable[[int, str], None]
    ) -> None:
        self._delimiter = delimiter
        self._types = types
        self._reader: Any = None
        self._stream = stream  # so that it is freed on our thread
        self._lent: list[Any] = [
            _LentStream(read=stream.read, closed=False, close=lambda: None),
            partial(_skip_ragged, on_ragged),
        ]
        # The callback is C code, so the thread that calls it keeps the interpreter's lock until it is done.
        self._returned: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._loans = [weakref.ref(each, self._returned.put) for each in self._lent]
        _open_readers.add(self)

    def __iter__(self) -> Iterator[pa.Table]:
        # No local variable holds the reader or what it was lent, since that would outlast `close`.
        self._reader = csv.open_csv(
            # Buffering copies each block into Arrow's memory, which is freed without the interpreter.
            pa.BufferedInputStream(pa.PythonFile(self._lent[0], "r"), _BUFFER_BYTES),
            # Only a single thread tells a ragged row's number.
            csv.ReadOptions(column_names=list(self._types), block_size=limits.ROW_BYTES, use_threads=False),
            csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True, invalid_row_handler=self._lent[1]),
            csv.ConvertOptions(column_types=self._types),
        )
        while self._reader is not None:
            try:
                block = self._reader.read_next_batch()
            except StopIteration:
                return
            yield pa.table(block)

    def close(self) -> None:
        _open_readers.discard(self)
        if not self._lent:
            return
        self._lent[0].read = lambda size: b""  # ends the reading ahead
        self._lent.clear()
        self._reader = None
        with contextlib.suppress(queue.Empty):
            for _ in self._loans:
                self._returned.get(timeout=_MAX_WAIT_SECONDS)


def _skip_ragged(on_ragged: Callable[[int, str], None], row: Any) -> str:
    on_ragged(row.number - 1, row.text)
    return "skip"


_open_readers: set[CsvReader] = set()


@atexit.register
def _close_abandoned_readers() -> None:
    """A traceback or a global may keep a half-read source alive to the end."""
    for reader in list(_open_readers):
        reader.close()
