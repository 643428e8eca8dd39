"""The latest point, band and forecast of a bounded number of series, for the metrics."""

from collections.abc import Iterable

import numpy as np

from detectors.arrays import Bools, Ints
from detectors.forecast.outlook import Outlooks
from detectors.state import State, Stateful
from monitor.common.masking import mask
from monitor.common.wording import SECOND
from monitor.stream.slots import Keys
from monitor.timeseries.names import Names
from monitor.timeseries.points import Points

FIGURES = ("observed", "score", "expected", "lower", "upper", "ahead", "ahead_lower", "ahead_upper", "horizon_seconds")
_OF_THE_POINT = slice(FIGURES.index("ahead"))
_OF_THE_FORECAST = slice(FIGURES.index("ahead"), None)


class SeriesSnapshot(Stateful):
    """It shows the first `size` slots, but no series that is named by a card number."""

    learned = ("figures", "holders")

    def __init__(self, size: int, columns: tuple[str, ...], names: Names) -> None:
        self.size, self.columns, self.names = size, columns, names
        self.figures = np.full((size, len(columns), len(FIGURES)), np.nan)
        self.holders: list[str | None] = [None] * size
        """Whose figures each slot has; None if it is not to be shown."""

    def restore(self, state: State) -> None:
        """The size may have been changed since."""
        kept = min(self.size, len(state["holders"]))
        self.figures[:kept] = state["figures"][:kept]
        self.holders[:kept] = state["holders"][:kept]
        known = len(self.names.names) if self.names.field else 1
        self._hand_over(range(kept, min(self.size, known)))

    def admit(self, keys: Keys) -> None:
        """Clear the slots that have a new key."""
        self._hand_over(np.unique(keys.slots[keys.fresh & (keys.slots < self.size)]).tolist())

    def is_blank(self, slots: Ints) -> Bools:
        return np.asarray(np.isnan(self.figures[slots]).all(axis=(1, 2)))

    def update(self, points: Points, outlooks: Outlooks) -> None:
        """The points' keys must have been admitted."""
        shown = np.flatnonzero(points.keys.slots < self.size)
        if len(shown):
            newest_first = shown[::-1]
            _, latest = np.unique(points.keys.slots[newest_first], return_index=True)
            self._show_points(points.where(newest_first[latest]))
            self._show_forecasts(points, outlooks)

    def figures_by_series(self) -> dict[tuple[str, str], list[float]]:
        """The `FIGURES`, by the series' name and the value's. An evicted series is gone at once."""
        slots, columns = np.nonzero(~np.isnan(self.figures[..., 0]))
        by_series = {}
        for slot, column, figures in zip(
            slots.tolist(), columns.tolist(), self.figures[slots, columns].tolist(), strict=True
        ):
            name = self.names.of(slot) or ""
            if name == self.holders[slot]:
                by_series[name, self.columns[column]] = figures
        return by_series

    def _show_points(self, latest: Points) -> None:
        new = np.stack(np.broadcast_arrays(latest.values, latest.score[:, None], latest.expected, *latest.band), -1)
        old = self.figures[latest.keys.slots, :, _OF_THE_POINT]
        self.figures[latest.keys.slots, :, _OF_THE_POINT] = np.where(np.isnan(new), old, new)

    def _show_forecasts(self, points: Points, outlooks: Outlooks) -> None:
        made = self._of_present_holders(points.keys, outlooks.row)
        if len(made):
            rows = outlooks.row[made]
            horizon = (outlooks.time[made, -1] - points.time[rows]) / SECOND
            ahead = outlooks.point[made, -1], outlooks.lower[made, -1], outlooks.upper[made, -1], horizon
            self.figures[points.keys.slots[rows], outlooks.column[made], _OF_THE_FORECAST] = np.column_stack(ahead)

    def _hand_over(self, slots: Iterable[int]) -> None:
        for slot in slots:
            name = self.names.of(slot) or ""
            self.figures[slot] = np.nan
            self.holders[slot] = None if "****" in mask(name) else name

    def _of_present_holders(self, keys: Keys, rows: Ints) -> Ints:
        """The places of those rows that are shown, and whose key was not evicted by a later row."""
        since = np.zeros(self.size, np.int64)
        fresh = np.flatnonzero(keys.fresh & (keys.slots < self.size))
        np.maximum.at(since, keys.slots[fresh], fresh)
        shown = np.flatnonzero(keys.slots[rows] < self.size)
        return shown[rows[shown] >= since[keys.slots[rows[shown]]]]
