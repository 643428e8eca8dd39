"""The latest point, band and forecast of a bounded number of series, for the metrics and the live view."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from detectors.contract import Verdict
from detectors.forecast.outlook import Outlooks
from detectors.numerics.robust import NORMAL_95
from detectors.state import State, Stateful
from monitor.common.masking import mask
from monitor.common.wording import SECOND
from monitor.stream.slots import Keys
from monitor.timeseries.names import Names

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
        return self.expected - NORMAL_95 * self.spread, self.expected + NORMAL_95 * self.spread


def spread_of(verdict: Verdict, values: Floats) -> Floats:
    """The standard deviation that the verdict implies; NaN where a value was just as expected."""
    return np.abs((values - verdict.expected) / np.where(verdict.deviation, verdict.deviation, np.nan))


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
        self.figures[:kept], self.holders[:kept] = state["figures"][:kept], state["holders"][:kept]
        self._hand_over(range(kept, min(self.size, len(self.names.names) if self.names.field else 1)))

    def admit(self, keys: Keys) -> None:
        """Clear the slots that have a new key."""
        self._hand_over(np.unique(keys.slots[keys.fresh & (keys.slots < self.size)]).tolist())

    def is_blank(self, slots: Ints) -> Bools:
        return np.asarray(np.isnan(self.figures[slots]).all(axis=(1, 2)))

    def show(self, points: Points, outlooks: Outlooks) -> None:
        """The points' keys must have been admitted."""
        shown = np.flatnonzero(points.keys.slots < self.size)
        if not len(shown):
            return
        latest = shown[len(shown) - 1 - np.unique(points.keys.slots[shown][::-1], return_index=True)[1]]
        last = points.where(latest)
        now = np.stack(np.broadcast_arrays(last.values, last.score[:, None], last.expected, *last.band), axis=-1)
        before = self.figures[last.keys.slots, :, : now.shape[-1]]
        self.figures[last.keys.slots, :, : now.shape[-1]] = np.where(np.isnan(now), before, now)
        if len(made := self._of_present_holders(points.keys, outlooks.row)):
            rows = outlooks.row[made]
            horizon = (outlooks.time[made, -1] - points.time[rows]) / SECOND
            ahead = outlooks.point[made, -1], outlooks.lower[made, -1], outlooks.upper[made, -1], horizon
            self.figures[points.keys.slots[rows], outlooks.column[made], now.shape[-1] :] = np.column_stack(ahead)

    def readings(self) -> dict[tuple[str, str], list[float]]:
        """The `FIGURES`, by the series' name and the value's. An evicted series is gone at once."""
        slots, columns = np.nonzero(~np.isnan(self.figures[..., 0]))
        cells = zip(slots.tolist(), columns.tolist(), self.figures[slots, columns].tolist(), strict=True)
        return {
            (name, self.columns[column]): figures
            for slot, column, figures in cells
            if (name := self.names.of(slot) or "") == self.holders[slot]
        }

    def _hand_over(self, slots: Iterable[int]) -> None:
        for slot in slots:
            name = self.names.of(slot) or ""
            self.figures[slot], self.holders[slot] = np.nan, None if "****" in mask(name) else name

    def _of_present_holders(self, keys: Keys, rows: Ints) -> Ints:
        """The places of those rows that are shown, and whose key was not evicted by a later row."""
        since = np.zeros(self.size, np.int64)
        fresh = np.flatnonzero(keys.fresh & (keys.slots < self.size))
        np.maximum.at(since, keys.slots[fresh], fresh)
        shown = np.flatnonzero(keys.slots[rows] < self.size)
        return shown[rows[shown] >= since[keys.slots[rows[shown]]]]
