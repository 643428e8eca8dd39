"""The points of one watch's series: all that the first ones and those in trouble have had, and the others' latest."""

from collections.abc import Collection

import numpy as np

from detectors.arrays import Array, Ints, grown
from monitor.report.trail import Trail
from monitor.timeseries.points import Points

MAX_VALUES = 6  # that a chart draws of one series

_MAX_POINTS = 150_000
_MAX_CELLS = _MAX_POINTS * MAX_VALUES
_POINTS_A_SERIES = 750  # so that at most 200 series are followed from their start
_HOLDER = np.dtype([("first_point", "i8"), ("first_event", "i8")])


class WatchRecording:
    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._max_points = min(_MAX_POINTS, _MAX_CELLS // max(columns, 1))
        self._trail = Trail(columns, self._max_points)
        self._holders: Array = np.zeros(0, _HOLDER)  # of each slot, since a slot may pass to another series
        self.series = 0

    def share_with(self, recordings: int) -> None:
        """Each partition has one, and together they get the memory of one."""
        self._trail.max_points = max(self._max_points // recordings, _POINTS_A_SERIES)

    def add(self, points: Points, first_event: int) -> None:
        slots = points.keys.slots
        fresh = np.flatnonzero(points.keys.fresh)
        self.series = max(self.series, int(slots.max(initial=-1)) + 1)
        self._holders = grown(self._holders, slots)
        self._holders["first_point"][slots[fresh]] = self._trail.added + fresh
        self._holders["first_event"][slots[fresh]] = first_event + points.row[fresh]
        figures = {name: getattr(points, name) for name in ("score", "values", "expected", "spread")}
        self._trail.add(x=points.time, series=slots, **figures)

    @property
    def is_full(self) -> bool:
        return self._trail.is_full

    def thin(self, troubled: Collection[int], blamed: Collection[int]) -> None:
        """`troubled` are slots, and `blamed` the columns of their incidents."""
        self._trail.keep(self._current_rows())
        is_followed = np.arange(self.series) < max(self._trail.max_points // _POINTS_A_SERIES, 1)
        is_followed[[*troubled]] = True
        columns = {*range(min(self._columns, MAX_VALUES)), *blamed}
        self._trail.thin(is_followed[self._trail.all["series"]], columns)

    def first_event(self, slot: int) -> int:
        """The number of the event at which its series took the slot."""
        return int(self._holders["first_event"][slot]) if slot < self.series else 0

    def points_of(self, slots: Collection[int]) -> dict[int, Array]:
        points = self._trail.all
        rows = self._current_rows()
        rows = rows[np.isin(points["series"][rows], [*slots])]
        series = points["series"][rows]
        return {slot: points[rows[series == slot]] for slot in slots}

    def _current_rows(self) -> Ints:
        points = self._trail.all
        return np.flatnonzero(points["number"] >= self._holders["first_point"][points["series"]])
