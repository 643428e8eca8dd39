"""A series as the models see it: transformed, less its seasonal profile, with spikes dropped and gaps bridged."""

import math
from collections.abc import Sequence

import numpy as np

from detectors.arrays import Floats, inline, kernel
from detectors.numerics.smooth import centre, clipped, detrended, phase_means

_KNEES = (1, 1 / 4, 1 / 50)  # times the median
_CYCLES = 12  # of the longest season
_MAX_ZERO_SHARE = 1 / 3  # a series with more is intermittent, and is not transformed
_SPIKE = 8.0  # times the step that nine in ten stay within
_MAX_SPIKE_POINTS = 2


@inline
def transformed(value: float, anchor: float, knee: float) -> float:
    """Like a logarithm above the knee, and straight below it, so that zero is no trouble. A knee of 0 is none."""
    return knee * math.asinh(value / knee) if knee else value - anchor


@inline
def restored(value: float, anchor: float, knee: float) -> float:
    return knee * math.sinh(value / knee) if knee else value + anchor


def transform(values: Floats, anchor: float, knee: float) -> Floats:
    return knee * np.arcsinh(values / knee) if knee else values - anchor


def choose_knee(values: Floats, period: int) -> float:
    """The transform under which the series' changes are likeliest, as Box and Cox choose theirs."""
    known = values[~np.isnan(values)]
    if known.min() < 0 or np.mean(known == 0) > _MAX_ZERO_SHARE or len(known) < period + 4:
        return 0.0
    middle = float(np.sort(known)[len(known) // 2])
    # Zeros would make an ever lower knee ever likelier.
    min_knee = 0.0 if known.all() else known[known > 0].min() / 2
    knees = [share * middle for share in _KNEES if share * middle >= min_knee]

    def cost(knee: float) -> float:
        series = transform(values, 0.0, knee)
        steps = np.diff(series[period:] - series[:-period]) if period > 1 else np.diff(series)
        steps = clipped(steps[~np.isnan(steps)])
        size = np.abs(steps).sum() / max(len(steps), 1)
        log_jacobian = (np.log1p((known[period:] / knee) ** 2).sum() / 2 + 1.5) / (len(known) - period) if knee else 0.0
        return math.log(size) + log_jacobian if size else -math.inf

    return min([0.0, *knees], key=cost)


def profiles(series: Floats, periods: Sequence[int]) -> list[Floats]:
    """The mean shape of each season in the latest cycles, shrunk as far as it may be noise."""
    shapes: list[Floats] = []
    skipped = max(len(series) - _CYCLES * max(periods, default=0), 0)
    series = series[skipped:]
    for period in periods:
        rest = series - repeated(shapes, len(series))
        winsorised = rest.copy()  # so that a spike does not lift the trend around it
        mean = centre(winsorised)
        swings = rest - mean - winsorised + detrended(winsorised, period)
        # Clipping around each phase's median cuts a stray spike, and keeps one that comes every cycle.
        shape = _phase_medians(swings, period)
        noise = clipped(swings - np.resize(shape, len(swings)))
        means = phase_means(noise, period)
        shape += means - np.mean(shape + means)
        noise = np.nan_to_num(noise - np.resize(means, len(noise)))
        noise_variance = noise.var() / max(len(series) / period - 1, 0.5)
        if shape.any():
            shape *= max(1 - noise_variance / shape.var(), 0.0)
        shapes.append(shape)
    return [np.roll(shape, skipped) for shape in shapes]


def repeated(shapes: Sequence[Floats], length: int) -> Floats:
    return sum((shape[np.arange(length) % len(shape)] for shape in shapes), np.zeros(length))


def _phase_medians(swings: Floats, period: int) -> Floats:
    padded = np.append(swings, np.full(-len(swings) % period, np.nan))
    cycles = np.sort(padded.reshape(-1, period), axis=0)
    known = np.sum(~np.isnan(cycles), axis=0)
    phases = np.arange(period)
    return np.asarray(np.nan_to_num(cycles[(known - 1) // 2, phases] + cycles[known // 2, phases]) / 2)


def spike_size(series: Floats) -> float:
    steps = np.sort(np.abs(np.diff(series[~np.isnan(series)])))
    if len(steps) < 12:
        return math.inf
    # Where most steps are 0, as in intermittent demand, the others are no spikes unless they are rare.
    return _SPIKE * float(steps[len(steps) * 9 // 10 - 1] or steps[len(steps) * 49 // 50 - 1])


@kernel
def drop_spikes(series: Floats, size: float) -> None:
    """Blank each jump larger than `size` that is undone within two points, or that is too new to tell."""
    if len(series) > 2 and abs(series[0] - series[1]) > size >= abs(series[1] - series[2]):
        series[0] = series[1]
    last = series[0]
    moving = False
    for at in range(1, len(series)):
        if np.isnan(series[at]):
            continue
        jumped = abs(series[at] - last) > size
        if jumped and not moving and not np.isnan(series[at - 1]) and _is_undone(series, at, last, size):
            series[at] = np.nan
            if at + 1 < len(series) and abs(series[at + 1] - last) > size:
                series[at + 1] = np.nan
        else:
            last = series[at]
            moving = jumped


@inline
def _is_undone(series: Floats, at: int, before: float, size: float) -> bool:
    if at + _MAX_SPIKE_POINTS >= len(series):  # too new to tell
        return True
    undone = False
    for later in range(at + 1, at + 1 + _MAX_SPIKE_POINTS):
        undone |= abs(series[later] - before) <= size / 2
    return undone


def bridged(series: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(series))
    return series if len(known) == len(series) else np.interp(np.arange(len(series)), known, series[known])
