"""The seasonal periods of a series, in samples.

Peaks of the autocorrelation propose periods. An analysis of variance by phase, which allows for noise that is itself
autocorrelated, accepts or rejects each. What an accepted period explains is taken out before the next is tried.
"""

import math

import numpy as np

from detectors.arrays import Floats, Ints, kernel
from detectors.numerics.smooth import autocovariance, clipped, detrended, phase_means

NO_HINTS = np.zeros(0, np.int64)
MAX_PERIODS = 3

_HINTED, _FOUND = 2.5, 5.0  # the evidence needed; a period that was searched for needs more than one that was expected
_MIN_SHARE = 0.02  # of the variance within a cycle, for a further period to matter
_NEARLY = 0.8
_BLUR = 0.01  # a period this near to a multiple of the shortest is that multiple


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
    periods, count = np.zeros(MAX_PERIODS, np.int64), 0
    for attempt in range(len(hints) + MAX_PERIODS):
        hinted = attempt < len(hints)
        period = hints[attempt] if hinted else _likeliest(rest)
        if count and not hinted:
            multiple = (period + periods[0] // 2) // periods[0] * periods[0]
            period = multiple if abs(multiple - period) <= _BLUR * period else period
        if _evidence(rest, period) > (_HINTED if hinted else _FOUND) and _take_out(rest, whole, period):
            place = count
            while place and periods[place - 1] > period:
                periods[place] = periods[place - 1]
                place -= 1
            periods[place] = period
            count += 1
        elif not hinted:
            break
        if count == MAX_PERIODS:
            break
    return periods[:count]


@kernel
def _likeliest(values: Floats) -> int:
    """Wandering hides a short season and noise a long one, so three widths of trend each propose a period."""
    best, most = 0, 0.0
    for width in (len(values) // 3, int(2 * math.sqrt(len(values))), 3):
        period = _peak(autocovariance(clipped(detrended(values, max(width, 2)))), len(values))
        evidence = _evidence(values, period) if period != best else 0.0
        if evidence > most or (evidence > _FOUND and period < best and best % period == 0):
            best, most = period, evidence
    return best


@kernel
def _peak(covariance: Floats, length: int) -> int:
    """The top of the first hill that stands nearly as high over the lags before it as any does. 0 if there is none."""
    height, total, highest = np.zeros(length // 3 + 1), 0.0, 0.0
    for lag in range(1, len(height)):
        total += covariance[lag]
        height[lag] = covariance[lag] - total / lag
        highest = max(highest, height[lag])
    best = 0
    for lag in range(2, len(height)):
        if best and lag > 1.25 * best:
            break
        higher = not best or covariance[lag] / (length - lag) > covariance[best] / (length - best)
        if higher and height[lag] > _NEARLY * highest:
            best = lag
    return best


@kernel
def _evidence(values: Floats, period: int) -> float:
    """How far beyond chance the phases differ, as a z-score: in the values, or in their steps if that says more."""
    if period < 2 or len(values) < 2 * period:
        return 0.0
    swings = clipped(detrended(values, period))
    steps = swings.copy()
    steps[0] = np.nan
    for at in range(1, len(values)):
        steps[at] = swings[at] - swings[at - 1]
    return max(_contrast(swings, period), _contrast(clipped(steps), period))


@kernel
def _contrast(swings: Floats, period: int) -> float:
    means = phase_means(swings, period)
    between = within = lagged = last = 0.0
    count = 0
    for at in range(len(swings)):
        if not np.isnan(swings[at]):
            noise = swings[at] - means[at % period]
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
    memory = (lagged / within) ** 2
    cost = 2 / 9 * (1 + memory) / (1 - memory)
    of_phases, of_noise = min(cost / (period - 1), 2 / 9), min(cost / (count - period), 2 / 9)
    # Paulson's normal approximation to the F distribution.
    return float(((1 - of_noise) * ratio - (1 - of_phases)) / math.sqrt(of_phases + of_noise * ratio**2))


@kernel
def _take_out(rest: Floats, whole: Floats, period: int) -> bool:
    """Subtract a season from `rest`, unless it is a negligible part of the `whole`."""
    means, swings = phase_means(detrended(rest, period), period), detrended(whole, period)
    explained = total = 0.0
    for at in range(len(rest)):
        if not np.isnan(swings[at]):
            explained += means[at % period] ** 2
            total += swings[at] ** 2
    if not explained > _MIN_SHARE * total:
        return False
    for at in range(len(rest)):
        rest[at] -= means[at % period]
    return True
