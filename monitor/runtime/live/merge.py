"""Puts several partitions in one order: by event time, then partition and offset."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Ints, kernel
from monitor.common.wording import DAY
from monitor.decode.events import Events
from monitor.stream.watermark import UNSET, exceeds_skew

_MAX_WAITING = 500_000
_NO_TIME = -UNSET  # later than any
_HISTORY_SHIFT = 2**62


class _Run(NamedTuple):
    """What is left of one fetch, in order."""

    events: Events
    rows: Ints
    times: Ints
    partitions: Ints


class Merge:
    """A partition's own order always stands, so an event that is late there sorts with the one before it."""

    def __init__(self, partitions: Collection[int], history_ends: Mapping[int, int]) -> None:
        """What lies below `history_ends` comes before all else."""
        self.partitions = sorted(partitions)
        self._runs: list[_Run] = []
        self._waiting = np.zeros(max(partitions) + 1, np.int64)
        self._latest = np.full(max(partitions) + 1, UNSET)
        self._previous = np.full(max(partitions) + 1, _NO_TIME)
        self._history_ends = np.array([history_ends.get(each, 0) for each in range(max(partitions) + 1)])
        self._is_in_history = self._history_ends > 0

    def add(self, events: Events) -> None:
        self._latest[self._waiting == 0] = UNSET
        times = _sorting_times(events.time, events.usable, events.origin, self._latest, self._previous)
        if self._is_in_history.any():
            is_history = events.offset < self._history_ends[events.origin]
            times = _history_first(times, is_history)
            self._is_in_history[events.origin[~is_history]] = False
        self._waiting += np.bincount(events.origin, minlength=len(self._waiting))
        rows = self._order(times, events.origin)
        self._runs.append(_Run(events, rows, times[rows], events.origin[rows]))

    def release(self, unfinished: Collection[int]) -> Events | None:
        """The events that nothing still to come from the `unfinished` partitions could precede."""
        if not self._runs or not all(self._waiting[partition] for partition in unfinished):
            return None
        latest = _history_first(self._latest, self._is_in_history)
        limit = min(((latest[partition], partition) for partition in unfinished), default=(_NO_TIME, 0))
        ready: list[_Run] = []
        left: list[_Run] = []
        for events, *columns in self._runs:
            count = _count_up_to(limit, *columns[1:])
            if count:
                ready.append(_Run(events, *(column[:count] for column in columns)))
            if count < len(columns[0]):
                left.append(_Run(events, *(column[count:] for column in columns)))
        self._runs = left
        released = Events.join([run.events[run.rows] for run in ready])
        self._waiting -= np.bincount(released.origin, minlength=len(self._waiting))
        if len(ready) == 1:
            return released
        return released[self._order(np.concatenate([run.times for run in ready]), released.origin)]

    @property
    def waiting(self) -> int:
        return int(self._waiting.sum())

    def far_ahead(self) -> set[int]:
        """The partitions to pause, so that memory stays bounded while another catches up."""
        if self.waiting < _MAX_WAITING:
            return set()
        return set(np.flatnonzero(self._waiting * 2 * len(self.partitions) > _MAX_WAITING).tolist())

    def _order(self, times: Ints, partitions: Ints) -> Ints:
        narrow = partitions.astype(np.min_scalar_type(self.partitions[-1]))  # which NumPy sorts by radix
        return np.lexsort((narrow, times))


def _history_first(times: Ints, is_history: Bools) -> Ints:
    return np.where(is_history, np.maximum(times, UNSET + _HISTORY_SHIFT) - _HISTORY_SHIFT, times)


def _count_up_to(limit: tuple[int, int], times: Ints, partitions: Ints) -> int:
    start = times.searchsorted(limit[0])
    stop = times.searchsorted(limit[0], "right")
    return int(start + partitions[start:stop].searchsorted(limit[1], "right"))


@kernel
def _sorting_times(times: Ints, usable: Bools, partitions: Ints, latest: Ints, previous: Ints) -> Ints:
    """Each partition's latest time so far. A leap that its next event takes back is passed over, and blocks nothing."""
    sorting = np.full(len(times), UNSET)
    is_last = np.zeros(len(times), np.bool_)
    following = np.full(len(latest), _NO_TIME)
    for row in range(len(times) - 1, -1, -1):
        if usable[row]:
            partition = partitions[row]
            is_last[row] = following[partition] == _NO_TIME
            if not exceeds_skew(times[row], following[partition]):
                sorting[row] = times[row]
            following[partition] = times[row]

    for row in range(len(times)):
        partition = partitions[row]
        if is_last[row] and times[row] - DAY > previous[partition]:  # no event has come to take it back
            sorting[row] = UNSET
        if usable[row]:
            previous[partition] = times[row]
        latest[partition] = max(latest[partition], sorting[row])
        sorting[row] = latest[partition]
    return sorting
