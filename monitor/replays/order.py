"""Whether history is in the order it arrived, and sorting it if not."""

from collections.abc import Iterable, Iterator

import numpy as np

from monitor.decode.events import Events
from monitor.features.clock import UNSET, Clock
from monitor.sources.tables import BLOCK_ROWS

_FAR_BEHIND = 0.1  # of the time that the rows so far span
_PLAINLY = 0.25  # of the rows


class NotInArrivalOrder(Exception):
    pass


def in_arrival_order(blocks: Iterable[Events]) -> Iterator[Events]:
    """Passes the blocks on, and raises once the rows are plainly not as they arrived: many lie far in the past.

    Judging on the way costs a second start only where a file needs sorting, and spares all others a first pass.
    """
    clock, earliest, rows, behind = Clock(), -UNSET, 0, 0
    for events in blocks:
        times = events.time[events.usable]
        if len(times):
            now = clock.advance(times)
            starts = np.minimum(np.minimum.accumulate(times), earliest)
            behind += int(np.sum((now - times > _FAR_BEHIND * (now - starts)) & (now > times)))
            earliest, rows = int(starts[-1]), rows + len(times)
        if rows >= BLOCK_ROWS // 2 and behind > _PLAINLY * rows:
            raise NotInArrivalOrder
        yield events
    if behind > _PLAINLY * rows:
        raise NotInArrivalOrder


def in_time_order(blocks: Iterable[Events]) -> Iterator[Events]:
    """Sorts in memory. Rows of one time keep their order, or reverse it in a file that has its newest row first."""
    parts = list(blocks)
    if not parts:
        return
    events = Events.join(parts)
    del parts
    steps = np.diff(events.time[events.usable])
    newest_first = np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0)
    order = np.lexsort((-events.row if newest_first else events.row, events.time))
    for start in range(0, len(order), BLOCK_ROWS):
        yield events[order[start : start + BLOCK_ROWS]]
