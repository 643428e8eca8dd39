"""The seasonal periods of a series, in samples.

Peaks of the autocorrelation propose periods. An analysis of variance by phase, which allows for noise that is itself
autocorrelated, accepts or rejects each. What an accepted period explains is taken out before the next is tried.
"""

import math

import numpy as np

from detectors.arrays import Floats, Ints, inline, kernel
from detectors.numerics.smooth import autocovariance, clipped, detrended, phase_means

NO_HINTS = np.zeros(0, np.int64)
MAX_PERIODS = 3

_MIN_HINTED_EVIDENCE = 2.5  # as a z-score
_MIN_FOUND_EVIDENCE = 5.0  # a period that was searched for needs more than one that was expected
_MIN_SHARE = 0.02  # of the variance within a cycle, for a further period to matter
_MIN_PEAK_HEIGHT = 0.8  # of the highest peak, for an earlier one to be taken instead
_MULTIPLE_TOLERANCE = 0.01  # a period this near to a multiple of the shortest is that multiple


@kernel
def find_periods(values: Floats, hints: Ints) -> Ints:
    """Up to three periods, shortest first. `values` are evenly spaced, with NaN for a gap.

    `hints` are periods that the calendar suggests, shortest first. They are tested like any other, but need only two
    cycles where others need three, and they come out exact where noise would blur a long period by a few samples.

    >>> hours = np.arange(1000)
    >>> load = np.sin(hours * 2 * np.pi / 24) + (hours % 168 > 120) + hours / 100
    >>> find_periods(load + np.random.default_rng(0).normal(0, 0.2, 1000), NO_HINTS)
    array([ 24, 168])
    """
    whole = clipped(values)
    rest = whole.copy()
    periods = np.zeros(MAX_PERIODS, np.int64)
    count = 0
    for attempt in range(len(hints) + MAX_PERIODS):
        hinted = attempt < len(hints)
        if hinted:
            period = hints[attempt]
        else:
            period = _likeliest(rest)
            if count:
                period = _snapped_to_multiple(period, periods[0])
        min_evidence = _MIN_HINTED_EVIDENCE if hinted else _MIN_FOUND_EVIDENCE
        if _evidence(rest, period) > min_evidence and _take_out(rest, whole, period):
            _insert_in_order(periods, count, period)
            count += 1
        elif not hinted:
            break
        if count == MAX_PERIODS:
            break
    return periods[:count]


@inline
def _snapped_to_multiple(period: int, shortest: int) -> int:
    multiple = (period + shortest // 2) // shortest * shortest
    if abs(multiple - period) <= _MULTIPLE_TOLERANCE * period:
        return multiple
    return period


@inline
def _insert_in_order(periods: Ints, count: int, period: int) -> None:
    place = count
    while place and periods[place - 1] > period:
        periods[place] = periods[place - 1]
        place -= 1
    periods[place] = period


@kernel
def _likeliest(values: Floats) -> int:
    """Wandering hides a short season and noise a long one, so three widths of trend each propose a period."""
    best = 0
    best_evidence = 0.0
    for width in (len(values) // 3, int(2 * math.sqrt(len(values))), 3):
        residuals = clipped(detrended(values, max(width, 2)))
        period = _peak(autocovariance(residuals), len(values))
        if period == best:
            continue
        evidence = _evidence(values, period)
        divides_the_best = evidence > _MIN_FOUND_EVIDENCE and period < best and best % period == 0
        if evidence > best_evidence or divides_the_best:
            best = period
            best_evidence = evidence
    return best


@kernel
def _peak(covariance: Floats, length: int) -> int:
    """The top of the first hill that stands nearly as high over the lags before it as any does. 0 if there is none."""
    height = np.zeros(length // 3 + 1)
    total = 0.0
    highest = 0.0
    for lag in range(1, len(height)):
        total += covariance[lag]
        height[lag] = covariance[lag] - total / lag
        highest = max(highest, height[lag])
    best = 0
    for lag in range(2, len(height)):
        if best and lag > 1.25 * best:
            break
        higher = not best or covariance[lag] / (length - lag) > covariance[best] / (length - best)
        if higher and height[lag] > _MIN_PEAK_HEIGHT * highest:
            best = lag
    return best


@kernel
def _evidence(values: Floats, period: int) -> float:
    """How far beyond chance the phases differ, as a z-score: in the values, or in their steps if that says more."""
    if period < 2 or len(values) < 2 * period:
        return 0.0
    residuals = clipped(detrended(values, period))
    steps = residuals.copy()
    steps[0] = np.nan
    for at in range(1, len(values)):
        steps[at] = residuals[at] - residuals[at - 1]
    return max(_phase_contrast(residuals, period), _phase_contrast(clipped(steps), period))


@kernel
def _phase_contrast(residuals: Floats, period: int) -> float:
    """An analysis of variance by phase, as a z-score."""
    means = phase_means(residuals, period)
    between = within = lagged = last = 0.0
    count = 0
    for at in range(len(residuals)):
        if not np.isnan(residuals[at]):
            noise = residuals[at] - means[at % period]
            between += means[at % period] ** 2
            within += noise**2
            lagged += noise * last
            last = noise
            count += 1
    if count < 1.5 * period or not between > 0:
        return 0.0
    within += 1e-9 * between
    ratio = (between / (period - 1) / (within / (count - period))) ** (1 / 3)
    # Noise that remembers its past is worth fewer independent points.
    squared_autocorrelation = (lagged / within) ** 2
    cost = 2 / 9 * (1 + squared_autocorrelation) / (1 - squared_autocorrelation)
    of_phases = min(cost / (period - 1), 2 / 9)
    of_noise = min(cost / (count - period), 2 / 9)
    # Paulson's normal approximation to the F distribution.
    return float(((1 - of_noise) * ratio - (1 - of_phases)) / math.sqrt(of_phases + of_noise * ratio**2))


@kernel
def _take_out(rest: Floats, whole: Floats, period: int) -> bool:
    """Subtract a season from `rest`, unless it is a negligible part of the `whole`."""
    means = phase_means(detrended(rest, period), period)
    residuals = detrended(whole, period)
    explained = total = 0.0
    for at in range(len(rest)):
        if not np.isnan(residuals[at]):
            explained += means[at % period] ** 2
            total += residuals[at] ** 2
    if not explained > _MIN_SHARE * total:
        return False
    for at in range(len(rest)):
        rest[at] -= means[at % period]
    return True
