"""The models that compete for a share of the forecast. Each fills the same filter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Protocol

import numpy as np

from detectors.arrays import Floats
from detectors.forecast import arima_fit
from detectors.forecast.arima_filter import Recursion, one_step_errors
from detectors.forecast.arima_fit import Factors
from detectors.numerics.smooth import clipped

Season = tuple[int, int, int, int]

_ORDERS = ((0, 0), (0, 1), (1, 0), (1, 1), (2, 1), (3, 0))  # the (p, q) that are tried
_factors = cache(arima_fit.factors_of)


class Candidate(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def adjusted(self) -> bool:
        """Whether it is given the series less its seasonal profile."""

    def fit(self, series: Floats, exact: bool = False) -> Recursion: ...


@dataclass(frozen=True)
class SeasonalArima:
    order: tuple[int, int, int]
    seasons: tuple[Season, ...]
    drifts: bool
    coefficients: Floats
    """Where each fit starts."""

    @classmethod
    def choose(cls, series: Floats, d: int, seasons: tuple[Season, ...], drifts: bool) -> "SeasonalArima | None":
        """The order with the lowest corrected AIC, if the series is long enough for any."""
        steps = _steps(series, _factors((0, d, 0), *seasons), drifts)[0]
        unknown = sum(order * period for order, _, _, period in seasons) + min(3, len(steps) // 4)
        points = len(steps) - unknown
        best = None
        lowest = math.inf
        for p, q in _ORDERS:
            size = p + q + sum(season[0] + season[2] for season in seasons)
            if size and points < 3 * size + 3:
                continue
            coefficients = np.zeros(size)
            errors = arima_fit.fit(steps, _factors((p, d, q), *seasons), coefficients)[unknown:]
            penalty = 2 * (size + 1) * points / max(points - size - 2, 1)
            criterion = points * math.log(errors @ errors + 1e-300) + penalty
            if criterion < lowest:
                best = cls((p, d, q), seasons, drifts, coefficients)
                lowest = criterion
        return best

    @property
    def adjusted(self) -> bool:
        return not self.seasons

    @property
    def name(self) -> str:
        seasons = "".join(f"({p},{d},{q})[{period}]" for p, d, q, period in self.seasons)
        return "ARIMA({},{},{})".format(*self.order) + seasons

    def fit(self, series: Floats, exact: bool = False) -> Recursion:
        factors = _factors(self.order, *self.seasons)
        coefficients = self.coefficients.copy()
        steps, mean = _steps(series, factors, self.drifts)
        arima_fit.fit(steps, factors, coefficients)
        if exact:
            from detectors.forecast.exact import refine

            refine(steps, factors, coefficients)
        return arima_fit.recursion(factors, coefficients, mean)


def _steps(series: Floats, factors: Factors, drifts: bool) -> tuple[Floats, float]:
    steps = arima_fit.differenced(series, factors)
    mean = float(steps.sum()) / max(len(steps), 1)
    if drifts:
        return clipped(steps), mean
    return clipped(steps) + mean, 0.0


def _damped_trend(level_gain: float, slope_gain: float, damping: float) -> Recursion:
    """Exponential smoothing with a damped trend is an ARIMA(1,1,2) (Gardner and McKenzie, 1985)."""
    errors = level_gain * (1 + damping * slope_gain) - 1 - damping, (1 - level_gain) * damping
    return Recursion(0.0, np.array([1, 2, 1, 2]), np.array([1 + damping, -damping, *errors]), 2)


class Smoothing:
    name = "exponential smoothing"
    adjusted = True
    _GRID: ClassVar = [
        _damped_trend(gain, *trend) for gain in (0.1, 0.4, 1.0) for trend in ((0, 0), (0.05, 0.99), (0.3, 0.9))
    ]

    def fit(self, series: Floats, exact: bool = False) -> Recursion:
        def squares(model: Recursion) -> float:
            errors = one_step_errors(model, series)[1:]
            return float(errors @ errors)

        return min(self._GRID, key=squares)


class Theta:
    """Simple smoothing that drifts by half the series' slope (Assimakopoulos and Nikolopoulos, 2000)."""

    name = "theta"
    adjusted = True
    _FACTORS = arima_fit.factors_of((0, 1, 1))

    def fit(self, series: Floats, exact: bool = False) -> Recursion:
        ma_coefficient = np.zeros(1)
        times = np.arange(len(series)) - (len(series) - 1) / 2
        arima_fit.fit(_steps(series, self._FACTORS, drifts=False)[0], self._FACTORS, ma_coefficient)
        drift = (times @ series) / (times @ times) / 2
        return arima_fit.recursion(self._FACTORS, ma_coefficient, float(drift * (1 - ma_coefficient[0])))


@dataclass(frozen=True)
class SeasonalNaive:
    period: int
    name = "seasonal naive"
    adjusted = False

    def fit(self, series: Floats, exact: bool = False) -> Recursion:
        return Recursion(0.0, np.array([self.period]), np.ones(1), 1)


def candidates(whole: Floats, adjusted: Floats, periods: Sequence[int], max_period: float) -> list[Candidate]:
    """Each way to difference the series is a candidate, since only held-out history can compare them.

    No ARIMA takes a period beyond `max_period`.
    """
    choose = SeasonalArima.choose
    found: list[Candidate | None] = [Smoothing(), Theta()]
    found += [choose(adjusted, d, (), drifts=True) for d in (0, 1)]
    if periods:
        found.append(SeasonalNaive(periods[-1]))
    periods = [period for period in periods if period <= max_period]
    if periods:
        short, long = periods[0], periods[-1]
        seasons: tuple[Season, ...] = ((0, 1, 1, short),)
        if long != short:
            seasons += ((1, 0, 0, long),)
        found += [choose(whole, d, seasons, drifts=d == 0) for d in (0, 1)]
        if long != short:
            found.append(choose(whole, 0, ((1, 0, 0, short), (0, 1, 1, long)), drifts=False))
    return [each for each in found if each]
