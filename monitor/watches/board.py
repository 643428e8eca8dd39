"""The latest point, band and forecast of a bounded number of series, for the metrics and the live view."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.contract import Verdict
from detectors.forecast.outlook import Outlooks
from detectors.state import Stateful
from monitor.features.slots import Keys
from monitor.watches.names import Names
from monitor.wording import SECOND

_NORMAL_95 = 1.959964
FIGURES = ("observed", "score", "expected", "lower", "upper", "ahead", "ahead_lower", "ahead_upper", "horizon_seconds")


class Points(NamedTuple):
    """Consecutive points of some series, in the user's units."""

    row: Ints
    """The event that each is, or that closed its bucket."""
    time: Ints
    keys: Keys
    values: Floats
    score: Floats
    expected: Floats
    spread: Floats
    """NaN, as `expected` is, where nothing was expected."""

    def where(self, rows: Ints) -> "Points":
        keys = Keys(self.keys.slots[rows], self.keys.fresh[rows])
        return Points(self.row[rows], self.time[rows], keys, *(column[rows] for column in self[3:]))

    @staticmethod
    def join(parts: Iterable["Points"]) -> "Points":
        rows, times, keys, *others = zip(*parts, strict=True)
        joined = Keys(*map(np.concatenate, zip(*keys, strict=True)))
        return Points(np.concatenate(rows), np.concatenate(times), joined, *map(np.concatenate, others))

    @property
    def band(self) -> tuple[Floats, Floats]:
        return self.expected - _NORMAL_95 * self.spread, self.expected + _NORMAL_95 * self.spread


def spread_of(verdict: Verdict, values: Floats) -> Floats:
    """The standard deviation that the verdict implies; NaN where a value was just as expected."""
    return np.abs((values - verdict.expected) / np.where(verdict.deviation, verdict.deviation, np.nan))


class Board(Stateful):
    """It shows the first `size` slots."""

    learned = ("figures",)

    def __init__(self, size: int, columns: tuple[str, ...], names: Names) -> None:
        self.columns, self.names = columns, names
        self.figures = np.full((size, len(columns), len(FIGURES)), np.nan)

    def show(self, points: Points, outlooks: Outlooks) -> None:
        shown = np.flatnonzero(points.keys.slots < len(self.figures))
        if not len(shown):
            return
        self.figures[points.keys.slots[shown[points.keys.fresh[shown]]]] = np.nan
        latest = shown[len(shown) - 1 - np.unique(points.keys.slots[shown][::-1], return_index=True)[1]]
        last = points.where(latest)
        now = np.stack(np.broadcast_arrays(last.values, last.score[:, None], last.expected, *last.band), axis=-1)
        before = self.figures[last.keys.slots, :, : now.shape[-1]]
        self.figures[last.keys.slots, :, : now.shape[-1]] = np.where(np.isnan(now), before, now)
        slots = points.keys.slots[outlooks.row]
        made = np.flatnonzero(slots < len(self.figures))
        if len(made):
            horizon = (outlooks.time[made, -1] - points.time[outlooks.row[made]]) / SECOND
            ahead = outlooks.point[made, -1], outlooks.lower[made, -1], outlooks.upper[made, -1], horizon
            self.figures[slots[made], outlooks.column[made], now.shape[-1] :] = np.column_stack(ahead)

    def readings(self) -> dict[tuple[str, str], list[float]]:
        """The `FIGURES`, by the series' name and the value's."""
        slots, columns = np.nonzero(~np.isnan(self.figures[..., 0]))
        labels = (
            (self.names.of(slot) or "", self.columns[column])
            for slot, column in zip(slots.tolist(), columns.tolist(), strict=True)
        )
        return dict(zip(labels, self.figures[slots, columns].tolist(), strict=True))
