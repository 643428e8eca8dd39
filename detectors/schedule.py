"""When to refit and on which rows. Both follow row counts, so batching cannot change them."""

from collections.abc import Iterator

import numpy as np

from detectors.arrays import Array
from detectors.state import Stateful


class Schedule(Stateful):
    """Falls due after `first` rows, then each time its age has grown by `growth`, at most `longest` rows apart."""

    learned = ("age", "due_at")

    def __init__(self, first: int, longest: int, growth: float = 2.0) -> None:
        self.longest = longest
        self.growth = growth
        self.age = 0
        self.due_at = first

    @property
    def remaining(self) -> int:
        return self.due_at - self.age

    def advance(self, rows: int) -> bool:
        """Count at most `remaining` rows, and tell whether that makes it due."""
        self.age += rows
        if self.remaining:
            return False
        self.due_at += min(self.longest, int(self.age * (self.growth - 1)))
        return True

    def restart(self, age: int) -> None:
        """Be due now, and go on as a schedule of that age would."""
        self.age = self.due_at = age

    def split(self, rows: int) -> Iterator[tuple[slice, bool]]:
        """Cut a batch where it falls due: each part, and whether it is due after that part."""
        start = 0
        while start < rows:
            stop = min(rows, start + self.remaining)
            yield slice(start, stop), self.advance(stop - start)
            start = stop


class Recent(Stateful):
    """The last `size` rows."""

    learned = ("ring", "added")

    def __init__(self, size: int) -> None:
        self.size = size
        self.ring: Array = np.empty(0)
        self.added = 0

    def add(self, rows: Array) -> None:
        if not self.added:
            self.ring = np.zeros((self.size, *rows.shape[1:]), rows.dtype)
        start = self.added % self.size
        self.added += len(rows)
        if start + len(rows) <= self.size:
            self.ring[start : start + len(rows)] = rows
            return
        rows = rows[-self.size :]
        start = (self.added - len(rows)) % self.size
        before_wrap = min(len(rows), self.size - start)
        self.ring[start : start + before_wrap] = rows[:before_wrap]
        self.ring[: len(rows) - before_wrap] = rows[before_wrap:]

    def last(self, count: int | None = None) -> Array:
        """A copy of the newest `count` rows, or of all, oldest first."""
        held = min(self.size, self.added)
        count = held if count is None else min(count, held)
        stop = self.added % self.size
        if count <= stop:
            return self.ring[stop - count : stop].copy()
        return np.concatenate((self.ring[stop - count :], self.ring[:stop]))
