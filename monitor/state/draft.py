"""The pages for the next checkpoint. Most are copied beside the scoring, as in a virtual machine's live migration."""

import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.common.encrypted_scratch import ScratchFile
from monitor.state.outline import take_apart
from monitor.state.pages import PAGE_BYTES, PageDigests, Patch

QUICK_BYTES = 8 << 20  # which take some milliseconds to copy

Borrowed = dict[str, Callable[[], Array | None]]


class _Copied(NamedTuple):
    numbers: Array
    position: int
    """Of the pages, in the scratch file."""


class Draft:
    """Call `copy_ahead` as often as you like while the state changes, and then `finish` while it stands still."""

    def __init__(self, digests: PageDigests | None) -> None:
        """`digests` are those of the checkpoint before. Without them, this one is full."""
        self.is_full = digests is None
        self.digests = digests or PageDigests()
        self._scratch = ScratchFile()
        self._copied: dict[str, list[_Copied]] = {}

    def copy_ahead(self, borrowed: Borrowed) -> int:
        """Returns how many bytes had changed."""
        start = self._scratch.tell()
        for name, lend in borrowed.items():
            if (array := lend()) is not None:
                self._copy(name, array)
        return self._scratch.tell() - start

    def finish(self, state: State) -> State:
        """Copies what has changed since, and returns the state's outline."""
        outline, arrays = take_apart(state)
        for name, array in arrays.items():
            self._copy(name, array)
        return outline

    def patches(self) -> Iterator[Patch]:
        """With only the last copy of each page."""
        for name, copies in self._copied.items():
            is_due = np.ones(max(each.numbers[-1] for each in copies) + 1, np.bool_)
            for numbers, position in reversed(copies):
                is_last = is_due[numbers]
                is_due[numbers] = False
                if is_last.any():
                    self._scratch.seek(position)
                    pages = np.frombuffer(self._scratch.read(len(numbers) * PAGE_BYTES), np.uint8)
                    yield Patch(name, numbers[is_last], pages.reshape(-1, PAGE_BYTES)[is_last])

    def _copy(self, name: str, array: Array) -> None:
        for patch in self.digests.changes(name, array):
            self._copied.setdefault(name, []).append(_Copied(patch.numbers, self._scratch.tell()))
            self._scratch.write(patch.pages.reshape(-1).data)


def borrow(state: State) -> Borrowed | None:
    """The state's arrays, for `copy_ahead`. None if they are so small that it would save no time."""
    _, arrays = take_apart(state)
    if sum(array.nbytes for array in arrays.values()) <= QUICK_BYTES:
        return None
    return {name: _lender(array) for name, array in arrays.items()}


def _lender(array: Array) -> Callable[[], Array | None]:
    """The reference is weak, or else an array that is outgrown meanwhile would stay in memory beside its successor."""
    if isinstance(array.base, np.ndarray) and array.base.nbytes == array.nbytes:
        array = array.base
    return weakref.ref(array) if array.flags.owndata else lambda: array
