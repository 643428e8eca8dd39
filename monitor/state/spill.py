"""Copies of large arrays that take no memory, so that a checkpoint does not double the process."""

import tempfile
from collections.abc import Iterator

import numpy as np

from detectors.arrays import Array

PIECE_BYTES = 1 << 20  # between two pieces, the scoring thread can run
_LARGE_BYTES = 8 << 20


class Spilled:
    """In an unnamed temporary file. Writing it to the page cache takes about as long as copying it."""

    def __init__(self, array: Array) -> None:
        self.header = np.lib.format.header_data_from_array_1_0(array)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it goes with this object)
        self._file.write(as_bytes(array).data)
        self._file.flush()

    def pieces(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(PIECE_BYTES), b"")


def spilled_or_copied(array: Array) -> Array | Spilled:
    try:
        return Spilled(array) if array.nbytes >= _LARGE_BYTES and array.flags.c_contiguous else array.copy()
    except OSError:  # a full disk must not stop the scoring
        return array.copy()


def as_bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8) if array.size else np.empty(0, np.uint8)
