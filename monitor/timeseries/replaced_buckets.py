"""The buckets of a series that a deploy has replaced. They run empty, and that is no fault."""

import numpy as np

from detectors.arrays import Bools, Ints
from detectors.state import Stateful
from monitor.stream.slots import Keys
from monitor.timeseries.buckets import Closed
from monitor.timeseries.label_table import LabelTable
from monitor.timeseries.succession import HANDOVER, Turnover, successors_among

_SAME_AGE = 5  # buckets; series that began so close together do not replace each other


class ReplacedBuckets(Stateful):
    """A bucket is scored before its series is overdue, so it cannot wait for `SeriesSilence`."""

    learned = ("born",)

    def __init__(self, labels: LabelTable, width: int) -> None:
        self._labels = labels
        self._width = width
        self.born: Ints = np.zeros(0, np.int64)  # by slot, the number of its series' first bucket
        self._births: Ints = np.zeros((3, 0), np.int64)  # of this batch and not yet noted: row, slot and bucket

    def begin_batch(self, keys: Keys, times: Ints) -> None:
        rows = np.flatnonzero(keys.fresh)
        self._births = np.array([rows, keys.slots[rows], times[rows] // self._width])

    def note_births(self, before_row: int) -> None:
        count = self._births[0].searchsorted(before_row)
        if not count:
            return
        _, slots, numbers = self._births[:, :count]
        self._births = self._births[:, count:]
        self.born = np.pad(self.born, (0, max(slots.max() + 1 - len(self.born), 0)))
        self.born[slots] = numbers

    def find(self, closed: Closed, has_stopped: Bools, is_flagged: Bools) -> Bools:
        """Which of the stopped series' buckets have a successor. It looks only at times where one is flagged."""
        is_replaced = np.zeros(len(has_stopped), np.bool_)
        for number in np.unique(closed.number[has_stopped & is_flagged]).tolist():
            buckets = np.flatnonzero(has_stopped & (closed.number == number))
            buckets = buckets[np.argsort(-closed.idle[buckets], kind="stable")]
            gone = closed.slot[buckets]
            row = int(closed.row[buckets[0]])
            self.note_births(before_row=row)
            self._labels.move_to(row)

            first_stop = number - int(closed.idle[buckets[0]])
            is_new = self.born > max(first_stop - HANDOVER // self._width, self.born[gone].min() + _SAME_AGE)
            newcomers = np.setdiff1d(np.flatnonzero(is_new), gone)
            stops = (number - closed.idle[buckets]) * self._width
            starts = self.born[newcomers] * self._width
            turnover = Turnover(
                stops=dict(zip(gone.tolist(), stops.tolist(), strict=True)),
                starts=dict(zip(newcomers.tolist(), starts.tolist(), strict=True)),
                step=self._width,
            )
            successors = successors_among(self._labels, turnover, established=np.flatnonzero(~is_new))
            is_replaced[buckets] = np.isin(gone, list(successors))
        return is_replaced
