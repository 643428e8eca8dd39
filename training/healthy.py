"""Generated series with nothing wrong in them, of the kinds that monitors meet."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import ndtri

from detectors.arrays import Floats


class Healthy(NamedTuple):
    values: Floats
    means: Floats
    deviations: Floats


Kind = Callable[[Generator, int, int], Healthy]
"""Makes a series of so many points, with so many of them in a day."""


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def steady(random: Generator, size: int, day: int) -> Healthy:
    return _with_noise(random, np.full(size, _level(random)), 1.0)


def wandering(random: Generator, size: int, day: int) -> Healthy:
    memory = random.uniform(0.5, 0.95)
    means = np.full(size, _level(random))
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=size))
    return Healthy(means + noise, means, np.full(size, 1.2))


def constant(random: Generator, size: int, day: int) -> Healthy:
    means = np.full(size, float(random.choice([0, 1, 5, 64, 1000])))
    return Healthy(means, means, np.maximum(means / 50, 1))


def sparse_counts(random: Generator, size: int, day: int) -> Healthy:
    return _poisson(random, np.full(size, log_uniform(random, 0.005, 1)))


def counts(random: Generator, size: int, day: int) -> Healthy:
    return _poisson(random, log_uniform(random, 2, 100) * (1 + random.uniform(0, 0.6) * _wave(random, size, day)))


def wave(random: Generator, size: int, day: int) -> Healthy:
    period = day if random.random() < 0.7 else int(random.integers(20, 100))
    return _with_noise(random, _level(random) + random.uniform(3, 40) * _wave(random, size, period), 1.0)


def trend(random: Generator, size: int, day: int) -> Healthy:
    rise = np.arange(size) / day * log_uniform(random, 0.1, 30)
    return _with_noise(random, _level(random) + random.uniform(0, 30) * _wave(random, size, day) + rise, 1.0)


def traffic(random: Generator, size: int, day: int) -> Healthy:
    means = 100 * (1 + random.uniform(0.3, 0.85) * _wave(random, size, day))
    return _with_noise(random, means, means * random.uniform(0.02, 0.07))


def nightly_job(random: Generator, size: int, day: int) -> Healthy:
    is_running = np.arange(size) % day * 24 // day == random.integers(24)
    means = 100 + log_uniform(random, 40, 1000) * is_running
    return _with_noise(random, means, means / 50 if random.random() < 0.5 else 2.0)


def office_hours(random: Generator, size: int, day: int) -> Healthy:
    cycle = _wave(random, size, day)
    shape = np.maximum(cycle, 0) if random.random() < 0.5 else cycle > 0
    means = _level(random) + random.uniform(10, 60) * shape
    is_noisy = (cycle > 0) | (random.random() < 0.5)
    return Healthy(means + random.normal(size=size) * is_noisy, means, np.ones(size))


def weekdays(random: Generator, size: int, day: int) -> Healthy:
    is_weekday = (np.arange(size) // day + random.integers(7)) % 7 < 5
    return _with_noise(random, _level(random) + random.uniform(20, 80) * is_weekday, 1.0)


def business(random: Generator, size: int, day: int) -> Healthy:
    """A day of any shape, a week, a trend and good and bad spells, each of any strength."""
    days = np.arange(size) / day
    height = log_uniform(random, 2, 60)
    seasons = height * (1.5 + _wave(random, size, day) + random.random() * _wave(random, size, day / 2))
    if random.random() < 0.4:
        seasons *= 1 - random.uniform(0, 0.4) * ((days + random.integers(7)) % 7 >= 5)
    elif random.random() < 0.7:
        seasons += log_uniform(random, 1, 25) * _wave(random, size, 7 * day)
    spells = lfilter([1], [1, -random.uniform(0.7, 0.98)], random.normal(0, random.choice([0, 0, 0.3, 0.6]), size))
    growth = random.choice([0, 1, 1, -1]) * log_uniform(random, 0.1, 8) * days
    return _with_noise(random, _level(random) + seasons + spells + growth - growth.min(), 1.0)


def machine(random: Generator, size: int, day: int) -> Healthy:
    """A cycle that is no whole number of points long, on a slope."""
    cycle = log_uniform(random, 2, 60) * _wave(random, size, log_uniform(random, 8, 200))
    return _with_noise(random, _level(random) + cycle + random.uniform(0, 0.1) * np.arange(size), 1.0)


def rounded(random: Generator, size: int, day: int) -> Healthy:
    """A sensor whose readings are about as coarse as its noise."""
    means = np.full(size, _level(random) + random.random())
    grain = log_uniform(random, 0.5, 3)
    return Healthy((random.normal(means) / grain).round() * grain, means, np.full(size, np.hypot(1, grain / 2)))


def temperature(random: Generator, size: int, day: int) -> Healthy:
    """It drifts far beyond its noise."""
    memory = 1 - log_uniform(random, 0.002, 0.03)
    drift = lfilter([1], [1, -memory], random.normal(0, log_uniform(random, 0.1, 1), size))
    return _with_noise(random, _level(random) + drift, 1.0)


def error_ratio(random: Generator, size: int, day: int) -> Healthy:
    """At night there are few requests, so that one error is a large share."""
    requests = _requests(random, size, day)
    share = log_uniform(random, 0.0005, 0.03)
    deviations = np.sqrt(share / requests) + 1 / requests.min()
    return Healthy(random.binomial(requests, share) / requests, np.full(size, share), deviations)


def slowest_request(random: Generator, size: int, day: int) -> Healthy:
    """A high percentile of latency. With few requests it is the slowest one: noisier, and mostly lower."""
    requests, tail = _requests(random, size, day), random.uniform(0.3, 0.7)
    rank = np.ceil(0.99 * requests)
    values = 60 * np.exp(tail * ndtri(random.beta(rank, requests + 1 - rank)))
    means = np.full(size, np.median(values))
    return Healthy(values, means, means * tail)


def bursty(random: Generator, size: int, day: int) -> Healthy:
    """As a server's disk or network: short bursts of any size, and now and then another level."""
    bursts = (random.random(size) < log_uniform(random, 0.0005, 0.02)) * random.lognormal(2.5, 1.2, size)
    moves = (random.random(size) < 0.0005) * random.normal(0, 15, size)
    means = _level(random) + moves.cumsum()
    values = random.normal(means) + lfilter([1], [1, -random.uniform(0, 0.8)], bursts)
    return Healthy(values, means, np.full(size, 5.0))


def _level(random: Generator) -> float:
    return log_uniform(random, 20, 300) if random.random() < 0.8 else float(random.choice([0, 1e6]))


def _wave(random: Generator, size: int, period: float) -> Floats:
    return np.sin(2 * np.pi * (np.arange(size) / period + random.random()))


def _with_noise(random: Generator, means: Floats, deviations: Floats | float) -> Healthy:
    return Healthy(random.normal(means, deviations), means, np.broadcast_to(deviations, means.shape))


def _poisson(random: Generator, means: Floats) -> Healthy:
    return Healthy(random.poisson(means).astype(float), means, 1.15 * np.sqrt(means) + 0.8)


def _requests(random: Generator, size: int, day: int) -> np.ndarray:
    swing = 1 - log_uniform(random, 0.015, 0.2)
    return 1 + random.poisson(log_uniform(random, 50, 2000) * (1 + swing * _wave(random, size, day)))
