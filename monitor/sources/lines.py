"""Bytes to lines."""

import codecs

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from detectors.arrays import Ints
from monitor.sources import limits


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
            if len(self._unfinished) <= limits.RECORD_BYTES:  # the rest of a line that is too long is not kept
                self._unfinished += chunk
            return pa.array([], pa.large_binary()), np.empty(0, np.int64)
        text = b"".join((self._unfinished, memoryview(chunk)[:end]))
        self._unfinished = bytearray(chunk[end:])
        if not self._lines:
            text = text.removeprefix(codecs.BOM_UTF8)
        data = np.frombuffer(text, np.uint8)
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
