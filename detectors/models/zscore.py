"""Sliding-window z-score per key."""

from typing import Any, NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, in_place, inline
from detectors.blocks import Blocks, prefetch_block_ahead, row_of
from detectors.contract import Detector, Rows, Verdict, at_least
from detectors.numerics import windows
from detectors.numerics.prefetch import prefetch_ahead
from detectors.numerics.robust import deviation as deviation_from

_POPULATION_WINDOW = 512  # values of all keys, which a young key is scored against
_POPULATION_STRIDE = 8  # once full, the population's window takes one value in this many
_MIN_POPULATION = 16  # values, before the population is a baseline
_POOLED_MEMORY = 2048  # values in the moving average of the deviation that keys have in common
_OUTLIER = 4.0  # deviations
_SHORT = 16  # values; such a window is kept only once, and is sorted whenever it is read
_MEAN_TO_DEVIATION = np.sqrt(np.pi / 2)  # of a normal distribution's absolute values

_COUNTS = np.dtype([("added", np.int32), ("outlier_run", np.int32), ("skipped", np.int32)])
_POPULATION = np.dtype([("seen", np.int64), ("added", np.int64), ("pooled", np.float64), ("pooled_count", np.int64)])


class _Settings(NamedTuple):
    window: int
    stride: int
    copies: int
    robust: bool
    min_history: int
    population: bool
    pooling: float
    min_spread: float
    hold: int
    drop_weight: float


class ZScore(Detector):
    """How many deviations a value lies from the key's last `window` values; a row scores as its furthest value.

    The scored value is never in its own baseline. The robust form uses the median and the median absolute
    deviation, so one spike cannot hide the next, and a level shift stays anomalous for half a window. The classic
    form uses the mean and the sample deviation. Neither knows of trends or seasons.

    >>> verdict = ZScore(window=8, robust=False).process([99, 101] * 4 + [1000])
    >>> float(verdict.expected[-1, 0]), round(verdict.score[-1])
    (100.0, 842)

    Args:
        window: Values kept for each key and column.
        robust: Use the median and its absolute deviation.
        min_history: Values that a key needs before it is scored on its own.
        population: Score a younger key against all keys. Turn it off where keys differ in scale.
        pooling: The weight of the spread that all keys share, in units of one key value.
        least_spread: A lower bound on the standard deviation, in the units of the values.
        hold: How many consecutive outliers, after the first, are kept out of the window.
        drop_weight: The weight of a value below the baseline, relative to one above it.
        compact: Keep the windows in half the memory, to seven digits.
        stride: Once the window is full, it takes one value in this many, and so reaches further back.
    """

    per_key = True
    learned = ("columns", "windows", "counts", "population_windows", "population")

    def __init__(
        self,
        *,
        window: int = 512,
        robust: bool = True,
        min_history: int = 16,
        population: bool = True,
        pooling: float = 0.0,
        least_spread: float = 0.0,
        hold: int = 0,
        drop_weight: float = 1.0,
        compact: bool = False,
        stride: int = 1,
    ) -> None:
        at_least(2, window=window, min_history=min_history)
        at_least(1, stride=stride)
        at_least(0, pooling=pooling, least_spread=least_spread, hold=hold, drop_weight=drop_weight)
        self.window = window
        self.precision = np.float32 if compact else np.float64
        self.settings = _Settings(
            window=window,
            stride=stride,
            copies=1 if window <= _SHORT else 2,
            robust=robust,
            min_history=min(min_history, window),
            population=population,
            pooling=float(pooling),
            min_spread=float(least_spread),
            hold=hold,
            drop_weight=float(drop_weight),
        )
        self.windows = Blocks(window, self.precision, grows=window > _SHORT)
        self._scratch: Array = np.zeros(_SHORT, self.precision)
        self._allocate()

    def _allocate(self) -> None:
        self.counts: Array = np.zeros((0, self.columns), _COUNTS)
        self.population_windows: Array = np.zeros((self.columns, 2, _POPULATION_WINDOW), self.precision)
        self.population = np.zeros(self.columns, _POPULATION)

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        if not len(self.population):
            self._allocate()
        self.windows.make_room(rows.keys, rows.fresh, self.columns * self.settings.copies)
        self.counts = grown(self.counts, rows.keys)
        _score(
            rows.values,
            rows.keys,
            rows.fresh,
            self.windows.content,
            self.windows.places,
            self._scratch,
            self.counts,
            self.population_windows,
            self.population,
            self.settings,
            *verdict,
        )


@in_place
def _score(
    values: Floats,
    keys: Ints,
    fresh: Bools,
    own_windows: Floats,
    places: Array,
    scratch: Floats,
    counts: Array,
    population_windows: Floats,
    populations: Array,
    settings: _Settings,
    score: Floats,
    expected: Floats,
    deviation: Floats,
) -> None:
    copies = settings.copies
    block_rows = values.shape[1] * copies
    for row in range(len(values)):
        prefetch_block_ahead(own_windows, places, block_rows, keys, row)
        prefetch_ahead(counts, keys, row)
        place = places[keys[row]]
        for column in range(values.shape[1]):
            value = values[row, column]
            own = counts[keys[row], column]
            if fresh[row]:
                own["added"] = own["outlier_run"] = own["skipped"] = 0
            if np.isnan(value):
                continue
            arrived = own_windows[row_of(place, block_rows, column * copies)]
            ordered = own_windows[row_of(place, block_rows, column * copies + 1)] if copies == 2 else scratch
            own_count = min(own["added"], settings.window)
            population = populations[column]
            population_window = population_windows[column]

            mature = own["added"] >= settings.min_history
            if mature or (settings.population and population["added"] >= _MIN_POPULATION):
                if mature and copies == 1:
                    windows.sort_into(ordered, arrived[:own_count])
                known = ordered[:own_count] if mature else population_window[windows.SORTED][: population["added"]]
                centre, scale = windows.baseline(known, settings.robust)
                if mature and settings.pooling:
                    scale = _pool(population, scale, own_count, abs(value - centre), settings.pooling)
                z = deviation_from(value, centre, max(scale, settings.min_spread))
                if z < 0:
                    z *= settings.drop_weight
                expected[row, column] = centre
                deviation[row, column] = z
                score[row] = np.fmax(score[row], abs(z))
                is_outlier = mature and abs(z) > _OUTLIER
                own["outlier_run"] = min(own["outlier_run"], settings.hold) + 1 if is_outlier else 0

            held_out = 1 < own["outlier_run"] <= settings.hold
            if not held_out:
                _add(own, arrived, ordered, value, settings)
            population["seen"] += 1
            if settings.population and _is_sampled(population["seen"]):
                windows.push(population_window, population["added"], value)
                population["added"] += 1


@inline
def _add(own: Any, arrived: Floats, ordered: Floats, value: float, settings: _Settings) -> None:
    if own["added"] >= settings.window and own["skipped"] + 1 < settings.stride:
        own["skipped"] += 1
        return
    own["skipped"] = 0
    if settings.copies == 2:
        windows.push_apart(arrived, ordered, own["added"], value)
    else:
        arrived[own["added"] % settings.window] = value
    own["added"] += 1
    if own["added"] == 2 * settings.window:  # the same place in a full window, and no overflow
        own["added"] = settings.window


@inline
def _is_sampled(seen: int) -> bool:
    return seen <= _POPULATION_WINDOW or seen % _POPULATION_STRIDE == 0


@inline
def _pool(population: Array, own_scale: float, own_count: int, distance: float, weight: float) -> float:
    """Blend a key's deviation with the one that keys have in common, then update the latter with this distance."""
    pooled = population["pooled"] if population["pooled_count"] else own_scale
    blended: float = np.sqrt((own_count * own_scale**2 + weight * pooled**2) / (own_count + weight))
    if population["pooled_count"] > _MIN_POPULATION and pooled > 0:
        distance = min(distance, _OUTLIER * pooled)
    population["pooled_count"] = min(population["pooled_count"] + 1, _POOLED_MEMORY)
    population["pooled"] += (_MEAN_TO_DEVIATION * distance - population["pooled"]) / population["pooled_count"]
    return blended
