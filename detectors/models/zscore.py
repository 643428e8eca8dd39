"""Sliding-window z-score per key."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, in_place, inline
from detectors.contract import Detector, Rows, Verdict, at_least
from detectors.numerics import windows
from detectors.numerics.robust import deviation as deviation_from

_POPULATION_WINDOW = 512  # values of all keys, which a young key is scored against
_POPULATION_STRIDE = 8  # once full, the population's window takes one value in this many
_MIN_POPULATION = 16  # values, before the population is a baseline
_POOLED_MEMORY = 2048  # values in the moving average of the deviation that keys have in common
_OUTLIER = 4.0  # deviations
_MEAN_TO_DEVIATION = np.sqrt(np.pi / 2)  # of a normal distribution's absolute values

_COUNTS = np.dtype([("added", np.int64), ("outlier_run", np.int64)])
_POPULATION = np.dtype([("seen", np.int64), ("added", np.int64), ("pooled", np.float64), ("pooled_count", np.int64)])


class _Settings(NamedTuple):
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
        pooling: The deviation that keys have in common weighs as this many of a key's own values.
        least_spread: A floor under the deviation, in the values' units.
        hold: An unbroken run of outliers stays out of the window for this many values, bar its first.
        drop_weight: A value below the baseline counts this much of one as far above it.
        compact: Keep the windows in half the memory, to seven digits.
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
    ) -> None:
        at_least(2, window=window, min_history=min_history)
        at_least(0, pooling=pooling, least_spread=least_spread, hold=hold, drop_weight=drop_weight)
        self.window = window
        self.precision = np.float32 if compact else np.float64
        self.settings = _Settings(
            robust=robust,
            min_history=min(min_history, window),
            population=population,
            pooling=float(pooling),
            min_spread=float(least_spread),
            hold=hold,
            drop_weight=float(drop_weight),
        )
        self._allocate()

    def _allocate(self) -> None:
        self.windows: Array = np.zeros((0, self.columns, 2, self.window), self.precision)
        self.counts: Array = np.zeros((0, self.columns), _COUNTS)
        self.population_windows: Array = np.zeros((self.columns, 2, _POPULATION_WINDOW), self.precision)
        self.population = np.zeros(self.columns, _POPULATION)

    def _process(self, rows: Rows, verdict: Verdict) -> None:
        if not len(self.population):
            self._allocate()
        self.windows = grown(self.windows, rows.keys)
        self.counts = grown(self.counts, rows.keys)
        _score(
            rows.values,
            rows.keys,
            rows.fresh,
            self.windows,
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
    counts: Array,
    population_windows: Floats,
    populations: Array,
    settings: _Settings,
    score: Floats,
    expected: Floats,
    deviation: Floats,
) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            value = values[row, column]
            own = counts[keys[row], column]
            if fresh[row]:
                own["added"] = own["outlier_run"] = 0
            if np.isnan(value):
                continue
            own_window = own_windows[keys[row], column]
            population = populations[column]
            population_window = population_windows[column]

            mature = own["added"] >= settings.min_history
            if mature or (settings.population and population["added"] >= _MIN_POPULATION):
                window = own_window if mature else population_window
                added = own["added"] if mature else population["added"]
                centre, scale = windows.baseline(window, added, settings.robust)
                if mature and settings.pooling:
                    own_count = min(added, window.shape[1])
                    scale = _pool(population, scale, own_count, abs(value - centre), settings.pooling)
                z = deviation_from(value, centre, max(scale, settings.min_spread))
                if z < 0:
                    z *= settings.drop_weight
                expected[row, column] = centre
                deviation[row, column] = z
                score[row] = np.fmax(score[row], abs(z))
                is_outlier = mature and abs(z) > _OUTLIER
                own["outlier_run"] = own["outlier_run"] + 1 if is_outlier else 0

            held_out = 1 < own["outlier_run"] <= settings.hold
            if not held_out:
                windows.push(own_window, own["added"], value)
                own["added"] += 1
            population["seen"] += 1
            if settings.population and _is_sampled(population["seen"]):
                windows.push(population_window, population["added"], value)
                population["added"] += 1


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
