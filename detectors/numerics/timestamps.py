"""A series' step and its stray timestamps, for a whole array and for a stream. Times are microseconds.

A stray is a timestamp far from the rest that too few others confirm. An array shows at once how many do; a stream
has to count them as they come.
"""

import numpy as np

from detectors.arrays import Ints, inline, kernel

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 31_556_952 * SECOND  # the Gregorian mean

MAX_JITTER = 0.15  # of a step: how far from its place on the grid a time may fall
MIN_SHARE_ON_GRID = 0.8  # of the times, for a grid to fit them
RECENT_TIMES = 100  # that set the step, which may have changed over the years

_DIVISORS_OF_SIXTY = np.array([1, 2, 3, 5, 10, 15, 20, 30])
_ROUND_STEPS = np.concatenate(
    (
        np.outer([1000, 10_000], [1, 2, 5, 10, 25, 50]).ravel(),
        _DIVISORS_OF_SIXTY * SECOND,
        _DIVISORS_OF_SIXTY * MINUTE,
        np.array([1, 2, 3, 4, 6, 8, 12]) * HOUR,
        [DAY, WEEK],
    ),
)
_ROUNDING_TOLERANCE = 0.03  # a measured step this near to a round one stands for it
_PERIOD_TOLERANCE = 0.02  # a season must be this near to a whole number of steps
_STEADY_TOLERANCE = 0.11  # admits February among the months
_MIN_STEADY_SHARE = 0.6  # of the gaps; the others may be outages
_STRAY_GAP = 10  # usual gaps, between a stray and the rest
_MAX_STRAYS = 2  # at one end; more of them confirm each other
_MAX_STRAY_SHARE = 0.01  # of the times, where the gap is longer than the rest of the series


# The step


def infer_step(gaps: Ints) -> int:
    """A short gap of which nearly all are multiples, as where rows are missing; else a round one near the median.

    The gaps are positive, and there is at least one.

    >>> infer_step(np.array([1, 1, 2, 3, 2]) * HOUR) == HOUR
    True
    """
    ordered = np.sort(gaps)
    first_decile = ordered[len(gaps) // 10]
    median = ordered[(len(gaps) - 1) // 2]
    for candidate in (first_decile, median):
        near = ordered[np.abs(ordered - candidate) <= candidate // 4]
        step = int(near[len(near) // 2])
        is_exact = 2 * np.count_nonzero(near == step) > len(near)
        if not is_exact:
            step = round_step(step)
        multiples = gaps / step
        if np.mean(np.abs(multiples - multiples.round()) < MAX_JITTER) > MIN_SHARE_ON_GRID:
            return step
    return _next_round_step(step)


def is_steady(gaps: Ints) -> bool:
    """Whether the times have a step at all, as a metric's do and payments' do not."""
    median = np.median(gaps)
    return bool(np.mean(np.abs(gaps - median) < _STEADY_TOLERANCE * median) > _MIN_STEADY_SHARE)


@inline
def record_gap(window: Ints, recorded: int, gap: int) -> int:
    """A stream's step: the median of `window` each time that it has been filled anew, and 0 in between.

    Args:
        window: The latest gaps, as a ring of odd length.
        recorded: The number of gaps before this one, which the caller counts.
        gap: The time since the point before, which is positive.

    >>> window = np.zeros(3, np.int64)
    >>> [record_gap(window, recorded, gap) for recorded, gap in enumerate([60, 300, 61])]
    [0, 0, 61]
    """
    window[recorded % len(window)] = gap
    if (recorded + 1) % len(window):
        return 0
    return _median_in_place(window)


@inline
def _median_in_place(window: Ints) -> int:
    """By counting, since its callers may not allocate."""
    for candidate in window:
        smaller = 0
        larger = 0
        for other in window:
            smaller += other < candidate
            larger += other > candidate
        if max(smaller, larger) <= len(window) // 2:
            return int(candidate)
    return 0


@kernel
def round_step(measured: int) -> int:
    """The round figure that a measured step stands for, if there is one.

    >>> round_step(59_700_000), round_step(7_000_000)
    (60000000, 7000000)
    """
    for step in _ROUND_STEPS:
        if abs(measured - step) <= _ROUNDING_TOLERANCE * step:
            return int(step)
    return measured


def _next_round_step(measured: int) -> int:
    if _ROUND_STEPS[0] < measured <= DAY:
        return int(_ROUND_STEPS[measured <= _ROUND_STEPS].min())
    return measured


def calendar_periods(step: float) -> list[int]:
    """The seasons to expect of a series, in steps.

    >>> calendar_periods(HOUR), calendar_periods(WEEK), calendar_periods(YEAR / 12)
    ([24, 168], [52], [12])
    """
    if step < MINUTE:
        cycles = (HOUR, DAY)
    elif step < DAY:
        cycles = (DAY, WEEK)
    else:
        cycles = (WEEK, YEAR)
    periods = []
    for cycle in cycles:
        period = round(cycle / step)
        if period > 1 and abs(period * step / cycle - 1) < _PERIOD_TOLERANCE:
            periods.append(period)
    return periods


# Strays


def without_strays(times: Ints, min_kept: int) -> Ints:
    """Rising, distinct times, less the strays at either end.

    >>> without_strays(np.array([-900, 1, 2, 3, 4, 5, 6, 7, 8, 900]), min_kept=3)
    array([1, 2, 3, 4, 5, 6, 7, 8])
    """
    times = times[: len(times) - _count_trailing_strays(times, min_kept)]
    mirrored = -times[::-1]
    return times[_count_trailing_strays(mirrored, min_kept) :]


def _count_trailing_strays(times: Ints, min_kept: int) -> int:
    """A time or two after a long gap; or a tiny share of them, after a gap that is longer than all that went before."""
    gaps = np.diff(times)
    if len(gaps) < min_kept:
        return 0
    recent = np.sort(gaps[-RECENT_TIMES:])
    usual_gap = recent[(len(recent) - 2) * 3 // 4]
    times_after = len(gaps) - np.arange(len(gaps))
    is_long = gaps > _STRAY_GAP * usual_gap
    outlasts_the_past = gaps > times[:-1] - times[0]
    few_follow = times_after <= _MAX_STRAYS
    small_share_follows = times_after <= _MAX_STRAY_SHARE * len(times)
    is_unconfirmed = few_follow | (small_share_follows & outlasts_the_past)
    leaves_enough = times_after <= len(times) - min_kept
    return int(times_after[is_long & is_unconfirmed & leaves_enough].max(initial=0))


@inline
def extend_stray_run(run: int, gap: int, max_behind: int, max_ahead: int) -> int:
    """How many points in a row, with this one, lie out of range: positive if ahead, negative if behind, else 0.

    Args:
        run: The result for the point before.
        gap: The time from the latest accepted point to this one.
        max_behind: How far back a point may lie, and be in range.
        max_ahead: How far ahead.

    >>> extend_stray_run(1, 900, 10, 100), extend_stray_run(1, -900, 10, 100), extend_stray_run(1, 60, 10, 100)
    (2, -1, 0)
    """
    if gap > max_ahead:
        return max(run, 0) + 1
    if gap < -max_behind:
        return min(run, 0) - 1
    return 0


@inline
def is_stray(run: int, confirmations_behind: int, confirmations_ahead: int) -> bool:
    """Whether to reject the latest point of a run. Once so many points agree, it is the series' time that has moved."""
    return run != 0 and -confirmations_behind < run < confirmations_ahead
