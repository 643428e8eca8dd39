"""The latest point, band and forecast of each series, and which of them the metrics show."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel, lengthened
from detectors.forecast.outlook import Outlooks
from detectors.state import State, Stateful
from monitor.common.masking import mask
from monitor.common.wording import SECOND
from monitor.config.match import Match, matches
from monitor.stream.slots import NO_SLOT
from monitor.timeseries.names import Names
from monitor.timeseries.points import Points

FIGURES = ("observed", "score", "expected", "lower", "upper", "ahead", "ahead_lower", "ahead_upper", "horizon_seconds")
_OF_THE_FORECAST = slice(FIGURES.index("ahead"), None)

_PULSE = np.dtype([("time", "i8"), ("gap", "i8")])  # of a series' last point, and its longest gap of late
_GONE_AFTER_GAPS = 60
_MIN_GONE_AFTER = 3600 * SECOND
_REVIEW_EVERY = 60 * SECOND
_UNKNOWN, _WANTED, _UNWANTED = range(3)


class Published(NamedTuple):
    """One value of one series."""

    labels: dict[str, str]
    figures: list[float]
    has_incident: bool


PublishedSeries = dict[tuple[str, str], Published]
"""By the series' name and the value's."""


class SeriesSnapshot(Stateful):
    """It has `size` places, which go to the first series that match, and pass on once a series has gone.

    A series with an open incident needs no place. One that is named by a card number is never shown.
    """

    learned = ("figures", "holders", "pulses", "now", "shown")

    def __init__(self, size: int, columns: tuple[str, ...], names: Names, wanted: Sequence[Match] = ()) -> None:
        self.size = size
        self.columns = columns
        self.names = names
        self._matchers = wanted
        self.figures: Floats = np.zeros((0, len(columns), len(FIGURES)))
        self.holders: list[str | None] = []
        """Whose figures each slot has."""
        self.pulses: Array = np.zeros(0, _PULSE)
        self.now = 0
        self.shown = np.full(size, NO_SLOT)
        """The slot that has each place."""
        self._points = 0
        self._first_points: Ints = np.zeros(0, np.int64)  # by slot, the number of its present holder's first
        self._places: Ints = np.zeros(0, np.int64)
        self._choices: Array = np.zeros(0, np.int8)
        self._reviewed_at: int | None = None

    def restore(self, state: State) -> None:
        """The size and the matchers may have been changed since."""
        super().restore(state)
        known = len(self.names.names) if self.names.field else len(self.holders)
        self._make_room(np.array([max(known, len(self.figures)) - 1]))
        names: list[str | None] = [self.names.of(slot) or "" for slot in range(known)]
        evicted = [slot for slot, (then, now) in enumerate(zip(self.holders, names, strict=False)) if then != now]
        self.figures[evicted] = np.nan
        self.holders = names
        earlier = self.shown[: self.size]
        self.shown = np.full(self.size, NO_SLOT)
        self.shown[: len(earlier)] = earlier

    def take_points(self, points: Points) -> Ints:
        """Returns a number for each, which counts on from the last call."""
        slots, fresh = points.keys
        numbers = np.arange(self._points, self._points + len(slots))
        self._points += len(slots)
        if not self.size or not len(slots):
            return numbers
        self._make_room(slots)
        figures = points.values, points.score, points.expected, *points.band
        _take(slots, fresh, points.time, *figures, self.figures, self.pulses)
        self.now = int(points.time[-1])
        if has_newcomers := fresh.any():
            self._first_points[slots[fresh]] = numbers[fresh]
            self._welcome(np.unique(slots[fresh]))
        if has_newcomers or self._reviewed_at is None or abs(self.now - self._reviewed_at) >= _REVIEW_EVERY:
            self._review_places()
        return numbers

    def take_forecasts(self, points: Points, numbers: Ints, outlooks: Outlooks) -> None:
        """Of points that have been taken, and that got these numbers."""
        if not self.size or not len(outlooks.row):
            return
        made = np.flatnonzero(self.are_current(points.keys.slots[outlooks.row], numbers[outlooks.row]))
        rows = outlooks.row[made]
        horizon = (outlooks.time[made, -1] - points.time[rows]) / SECOND
        ahead = outlooks.point[made, -1], outlooks.lower[made, -1], outlooks.upper[made, -1], horizon
        self.figures[points.keys.slots[rows], outlooks.column[made], _OF_THE_FORECAST] = np.column_stack(ahead)

    def retire(self, slots: Ints) -> None:
        """They have gone at once, and their places pass on."""
        self.pulses[slots[slots < len(self.pulses)]] = 0

    def are_current(self, slots: Ints, numbers: Ints) -> Bools:
        """Which points' series have not been evicted since."""
        return numbers >= self._first_points[slots]

    def places_of(self, slots: Ints) -> Ints:
        """`NO_SLOT` for a series that has none."""
        return self._places[slots]

    def published(self, with_incidents: Collection[int] = ()) -> PublishedSeries:
        """An evicted series is gone at once."""
        if not self.size:
            return {}
        placed = self.shown[self.shown != NO_SLOT]
        slots = [slot for slot in placed[~self._have_gone(placed)].tolist() if self._is_wanted(slot)]
        slots += [slot for slot in with_incidents if slot < len(self.holders) and not self._names_a_card(slot)]
        by_series = {}
        for slot, of_columns in zip(slots, self.figures[slots].tolist(), strict=True):
            name = self.names.of(slot) or ""
            labels = self.names.labels(slot)
            for column, figures in zip(self.columns, of_columns, strict=True):
                if name == self.holders[slot] and not np.isnan(figures[0]):
                    by_series[name, column] = Published(labels, figures, slot in with_incidents)
        return by_series

    def _make_room(self, slots: Ints) -> None:
        self.pulses = grown(self.pulses, slots)
        if len(self._choices) == len(self.pulses):
            return
        known, count = len(self.figures), len(self.pulses)
        self.figures = lengthened(self.figures, count)[:count]
        self.figures[known:] = np.nan
        self._first_points = lengthened(self._first_points, count)[:count]
        self._choices = lengthened(self._choices, count)[:count]
        self._places = np.append(self._places, np.full(count - len(self._places), NO_SLOT))

    def _welcome(self, slots: Ints) -> None:
        self.holders += [None] * (int(slots[-1]) + 1 - len(self.holders))
        for slot in slots.tolist():
            self.holders[slot] = self.names.of(slot) or ""
        self._choices[slots] = _UNKNOWN

    def _review_places(self) -> None:
        self._reviewed_at = self.now
        placed = self.shown[self.shown != NO_SLOT]
        for slot in placed[self._choices[placed] != _WANTED].tolist():
            if not self._is_wanted(slot):
                self.shown[self.shown == slot] = NO_SLOT
        is_empty = self.shown == NO_SLOT
        free = [*np.flatnonzero(is_empty), *np.flatnonzero(~is_empty & self._have_gone(self.shown))]
        if free:
            slots = np.arange(len(self.holders))
            is_waiting = ~self._have_gone(slots) & (self._choices[slots] != _UNWANTED)
            is_waiting[self.shown[~is_empty]] = False
            for place, slot in zip(free, filter(self._is_wanted, slots[is_waiting].tolist()), strict=False):
                if self.shown[place] != NO_SLOT:
                    self.figures[self.shown[place], :, _OF_THE_FORECAST] = np.nan
                self.shown[place] = slot
        self._places[placed] = NO_SLOT
        taken = np.flatnonzero(self.shown != NO_SLOT)
        self._places[self.shown[taken]] = taken

    def _have_gone(self, slots: Ints) -> Bools:
        pulses = self.pulses[slots]
        silence = self.now - pulses["time"]
        return np.asarray((silence > _MIN_GONE_AFTER) & (silence // _GONE_AFTER_GAPS > pulses["gap"]))

    def _is_wanted(self, slot: int) -> bool:
        if self._choices[slot] == _UNKNOWN:
            labels = self.names.labels(slot)
            is_matched = not self._matchers or any(matches(each, labels) for each in self._matchers)
            self._choices[slot] = _WANTED if is_matched and not self._names_a_card(slot) else _UNWANTED
        return bool(self._choices[slot] == _WANTED)

    def _names_a_card(self, slot: int) -> bool:
        return "****" in mask(self.names.of(slot) or "")


@kernel
def _take(
    slots: Ints,
    fresh: Bools,
    times: Ints,
    values: Floats,
    score: Floats,
    expected: Floats,
    lower: Floats,
    upper: Floats,
    figures: Floats,
    pulses: Array,
) -> None:
    """Where a point lacks a value, the figures of the one before it stay."""
    for row in range(len(slots)):
        slot = slots[row]
        pulse = pulses[slot]
        if fresh[row]:
            figures[slot] = np.nan
            pulse["gap"] = 0
        elif pulse["time"]:
            pulse["gap"] = max(times[row] - pulse["time"], pulse["gap"] - pulse["gap"] // 8)
        pulse["time"] = times[row]
        for column in range(values.shape[1]):
            if np.isnan(values[row, column]):
                continue
            new = values[row, column], score[row], expected[row, column], lower[row, column], upper[row, column]
            for place in range(len(new)):
                figures[slot, column, place] = new[place]
