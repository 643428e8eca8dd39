"""Whether history is in the order it arrived."""

from collections.abc import Iterable, Iterator

import numpy as np

from detectors.arrays import Ints
from monitor.common.wording import DAY
from monitor.decode.events import Events
from monitor.stream.watermark import UNSET, Watermark

_FAR_BEHIND = 0.1  # of the time that the rows so far span
_MAX_SHARE_BEHIND = 0.25  # of the rows
_LONG_BEHIND = 7 * DAY  # as in monthly statements, each sorted by card, however many months there are
_MAX_SHARE_LONG_BEHIND = 0.5
_MIN_ROWS = 32_768  # before that share counts, unless the input ends
_LATENESS_ROWS = 4096  # of each block, on which lateness is measured
_LATENESS_QUANTILE = 0.995  # so that strays do not count


class NotInArrivalOrder(Exception):
    pass


def in_arrival_order(blocks: Iterable[Events]) -> Iterator[Events]:
    """Passes the blocks on, and raises once the rows are plainly not as they arrived.

    That is when many lie far in the past, or when files overlap by more than rows are late within a file.
    Checking on the way costs a second start only where a file needs sorting, and spares all others a first pass.
    """
    disorder = _Disorder()
    for events in blocks:
        if events.usable.any():
            disorder.add(events.time[events.usable], file=int(events.origin[0]))
        if disorder.files_overlap or (disorder.rows >= _MIN_ROWS and disorder.many_are_behind):
            raise NotInArrivalOrder
        yield events
    if disorder.many_are_behind:
        raise NotInArrivalOrder


class _Disorder:
    def __init__(self) -> None:
        self.rows = self._rows_behind = self._rows_long_behind = 0
        self._watermark = Watermark()
        self._earliest = -UNSET
        self._latest = UNSET
        self._file = 0
        self._end = self._end_of_earlier_files = UNSET
        self._overlap = self._lateness = 0

    @property
    def many_are_behind(self) -> bool:
        are_far_behind = self._rows_behind > _MAX_SHARE_BEHIND * self.rows
        return are_far_behind or self._rows_long_behind > _MAX_SHARE_LONG_BEHIND * self.rows

    @property
    def files_overlap(self) -> bool:
        return self._overlap > 2 * self._lateness

    def add(self, times: Ints, file: int) -> None:
        now = np.maximum(np.maximum.accumulate(self._watermark.advance(times)), self._latest)
        self._latest = int(now[-1])  # the watermark itself goes back, to where most rows are
        starts = np.minimum(np.minimum.accumulate(times), self._earliest)
        self._earliest = int(starts[-1])
        self.rows += len(times)
        self._rows_behind += int(np.sum((now > times) & (now - times > _FAR_BEHIND * (now - starts))))
        self._rows_long_behind += int(np.sum(now > times + _LONG_BEHIND))

        if file != self._file:
            self._file = file
            self._end_of_earlier_files = self._end
        self._end = max(self._latest, int(times[-1]))  # the watermark waits for a second event to confirm a leap
        self._overlap = max(self._overlap, self._end_of_earlier_files - int(times.min()))
        steps_back = np.append(-np.diff(times[-_LATENESS_ROWS:]), 0)
        self._lateness = max(self._lateness, int(np.quantile(steps_back, _LATENESS_QUANTILE)))
