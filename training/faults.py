"""Faults to put into a series. Each changes the values from a point on, and tells how those points are labelled."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from detectors.arrays import Array, Floats
from training.healthy import Healthy, log_uniform
from training.series import EVENT, NORMAL, THROUGHOUT, UNSURE

Fault = Callable[[Generator, Healthy, float], list[int]]
"""Takes the series from the fault's first point on, and the side to which it goes: 1 or -1."""

_ROOM = 300  # points that a fault needs


def spike(random: Generator, rest: Healthy, side: float) -> list[int]:
    size = 5.8 + log_uniform(random, 0.1, 30 if random.random() < 0.85 else 1e6)
    rest.values[0] = rest.means[0] + side * size * rest.deviations[0]
    return [EVENT]


def slight_spike(random: Generator, rest: Healthy, side: float) -> list[int]:
    """Upwards, and of about one size, so that each is no record in a series that has had others."""
    rest.values[0] = rest.means[0] + random.uniform(6.3, 7.5) * rest.deviations[0]
    return [EVENT]


def out_of_season(random: Generator, rest: Healthy, side: float) -> list[int]:
    """A spike towards the middle of the range, so that only the season gives it away."""
    side = np.sign(rest.means.mean() - rest.means[0])
    rest.values[0] = rest.means[0] + side * log_uniform(random, 9, 25) * rest.deviations[0]
    return [EVENT]


def blip(random: Generator, rest: Healthy, side: float) -> list[int]:
    """A spike or a dip of a few points at most, which need not leave the range of the season."""
    length = int(random.choice([1, 1, 1, 2, 4]))
    rest.values[:length] += side * log_uniform(random, 7, 25) * rest.deviations[:length]
    return [EVENT] * length + [UNSURE] * 3


def burst(random: Generator, rest: Healthy, side: float, shortest: int = 10) -> list[int]:
    length = int(log_uniform(random, shortest, 250))
    sizes = random.normal(random.uniform(12, 40), random.uniform(0, 2.5), length)
    rest.values[:length] += side * sizes * rest.deviations[:length]
    return [THROUGHOUT] * length + [UNSURE] * 60


def long_burst(random: Generator, rest: Healthy, side: float) -> list[int]:
    """In an hourly series it lasts for days, so that the daily season learns it."""
    return burst(random, rest, side, shortest=100)


def shift(random: Generator, rest: Healthy, side: float) -> list[int]:
    length = int(random.integers(100, 220))
    rest.values[:length] += side * log_uniform(random, 1.3, 3) * rest.deviations[:length]
    return [EVENT] * 80 + [THROUGHOUT] * (length - 80) + [UNSURE] * 550


def ramp(random: Generator, rest: Healthy, side: float) -> list[int]:
    """A shift that takes a while, as when a valve is turned, and so has no jump to give it away."""
    rise = int(log_uniform(random, 3, 80))
    length = int(random.integers(150, 280))
    shape = np.minimum(np.arange(length) / rise, 1)
    rest.values[:length] += side * log_uniform(random, 4, 15) * shape * rest.deviations[:length]
    return [EVENT] * (rise + 30) + [UNSURE] * (length + 200)


def new_level(random: Generator, rest: Healthy, side: float) -> list[int]:
    change = side * log_uniform(random, 10, 200) * rest.deviations.mean()
    rest.values[:] += change
    rest.means[:] += change
    return [EVENT] + [UNSURE] * 450


def leak(random: Generator, rest: Healthy, side: float) -> list[int]:
    slope = log_uniform(random, 0.002, 0.01)
    rest.values[:] += side * slope * np.arange(len(rest.values)) * rest.deviations.mean()
    return [EVENT] * int(1.8 / slope) + [THROUGHOUT] * 500 + [UNSURE] * len(rest.values)


def flat_line(random: Generator, rest: Healthy, side: float) -> list[int]:
    length, flicker = random.integers(20, 70), random.choice([0, 0, 0.01])
    rest.values[:length] = random.normal(rest.means[0], flicker * rest.deviations[0], length)
    return [EVENT] * 20 + [UNSURE] * 120


def more_noise(random: Generator, rest: Healthy, side: float) -> list[int]:
    length = int(random.integers(60, 300))
    noise = random.normal(size=length)
    if random.random() < 0.5:  # an oscillation, with no outlier to give it away
        noise = np.sign(noise) + random.normal(0, 0.1, length)
    rest.values[:length] = rest.means[:length] + random.uniform(2.8, 5) * noise * rest.deviations[:length]
    return [EVENT] * 45 + [THROUGHOUT] * (length - 45) + [UNSURE] * 150


def missed_change(random: Generator, rest: Healthy, side: float) -> list[int]:
    """The series stays as it was, where its season has a step."""
    start, stop = 1 + np.flatnonzero(np.diff(rest.means))[:2]
    rest.values[start:stop] += rest.means[0] - rest.means[start]
    return [NORMAL] * start + [THROUGHOUT] * (stop - start) + [UNSURE] * 20


def halving(random: Generator, rest: Healthy, side: float) -> list[int]:
    return _scale(rest.values, 0.5, int(random.integers(5, 40)))


def fall_to_zero(random: Generator, rest: Healthy, side: float) -> list[int]:
    return _scale(rest.values, 0.0, int(random.integers(3, 40)))


def inject(
    random: Generator, series: Healthy, labels: Array, faults: Sequence[Fault], sides: Sequence[float], first: int
) -> None:
    """Put faults into the series and its labels, some hundreds of points apart, from about `first` on."""
    start = first + int(log_uniform(random, 10, 1500))
    while start < len(labels) - _ROOM:
        fault = faults[int(random.integers(len(faults)))]
        rest = Healthy(*(each[start:] for each in series))
        marks = fault(random, rest, float(random.choice(sides)))[: len(labels) - start]
        labels[start : start + len(marks)] = marks
        start += len(marks) + int(random.integers(400, 1300))


def _scale(values: Floats, factor: float, length: int) -> list[int]:
    values[:length] *= factor
    return [EVENT] * length + [UNSURE] * 60


GROSS = (spike,) * 4 + (burst,)
"""Faults that are plain to see, each as many times as it is likely to be drawn."""
