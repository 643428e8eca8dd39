"""Whether history is in the order it arrived."""

from collections.abc import Iterable, Iterator

import numpy as np

from monitor.decode.events import Events
from monitor.stream.watermark import UNSET, Watermark

_FAR_BEHIND = 0.1  # of the time that the rows so far span
_PLAINLY = 0.25  # of the rows
_LATEST, _ALL_BUT_STRAYS = 4096, 0.995
_ROWS_TO_JUDGE = 32_768


class NotInArrivalOrder(Exception):
    pass


def in_arrival_order(blocks: Iterable[Events]) -> Iterator[Events]:
    """Passes the blocks on, and raises once the rows are plainly not as they arrived.

    That is when many lie far in the past, or when files overlap by more than rows are late within a file.
    Judging on the way costs a second start only where a file needs sorting, and spares all others a first pass.
    """
    clock, earliest, rows, behind = Watermark(), -UNSET, 0, 0
    file, end, end_of_earlier_files, overlap, lateness = 0, UNSET, UNSET, 0, 0
    for events in blocks:
        times = events.time[events.usable]
        if len(times):
            if events.origin[0] != file:
                file, end_of_earlier_files = events.origin[0], end
            now = clock.advance(times)
            starts = np.minimum(np.minimum.accumulate(times), earliest)
            behind += int(np.sum((now - times > _FAR_BEHIND * (now - starts)) & (now > times)))
            earliest, rows = int(starts[-1]), rows + len(times)
            end = max(clock.now, int(times[-1]))  # the clock waits for a second event to confirm a leap
            overlap = max(overlap, end_of_earlier_files - int(times.min()))
            steps_back = -np.diff(times[-_LATEST:])
            lateness = max(lateness, int(np.quantile(np.append(steps_back, 0), _ALL_BUT_STRAYS)))
        if overlap > 2 * lateness or (rows >= _ROWS_TO_JUDGE and behind > _PLAINLY * rows):
            raise NotInArrivalOrder
        yield events
    if behind > _PLAINLY * rows:
        raise NotInArrivalOrder
