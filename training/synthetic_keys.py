"""Generated keys of several values, with known faults."""

import numpy as np
from numpy.random import Generator

from detectors.series.detector import WARM_UP
from training import faults, healthy
from training.healthy import Healthy
from training.series import EVENT, THROUGHOUT, UNSURE, Labelled, clock, unsure_until

_PARTING = 6  # points within which a broken relation is to be seen


def keys(random: Generator, count: int) -> list[Labelled]:
    return [_key(random) for _ in range(count)]


def seasonal_keys(random: Generator, count: int) -> list[Labelled]:
    return [_seasonal_key(random) for _ in range(count)]


def related_keys(random: Generator, count: int) -> list[Labelled]:
    return [_related_key(random) for _ in range(count)]


def sensor_keys(random: Generator, count: int) -> list[Labelled]:
    return [_sensor_key(random) for _ in range(count)]


def servers(random: Generator, count: int) -> list[Labelled]:
    return [_server(random) for _ in range(count)]


def _key(random: Generator) -> Labelled:
    """Some of the values follow one load. A fault moves one value far, or several a little."""
    columns = round(healthy.log_uniform(random, 2, 64))
    size = int(random.integers(1000, 2400))
    day = 24
    kinds = healthy.steady, healthy.steady, healthy.wandering, healthy.counts, healthy.sparse_counts, healthy.constant
    parts = [kinds[random.integers(len(kinds))](random, size, day) for _ in range(columns)]
    followers = int(random.choice([0, 2, columns]))
    parts[:followers] = _following(random, size, followers)
    return _with_key_faults(random, parts, day, start=int(random.integers(300, 700)))


def _related_key(random: Generator) -> Labelled:
    """A few values follow one load, until the first stops doing so. It keeps its own range."""
    start = int(random.integers(300, 1500))
    parts = _following(random, start + _PARTING, round(healthy.log_uniform(random, 2, 8)))
    values, means, deviations = parts[0]
    values[start:] = random.normal(means[start:], deviations[start:])
    labels = np.r_[unsure_until(WARM_UP, start), [EVENT] * _PARTING]
    return Labelled(clock(len(labels), 1440), np.column_stack([each.values for each in parts]), labels)


def _following(random: Generator, size: int, count: int) -> list[Healthy]:
    load, means = random.normal(size=size), np.full(size, 300.0)
    gains = [healthy.log_uniform(random, 5, 50) for _ in range(count)]
    return [Healthy(random.normal(means + gain * load), means, np.full(size, np.hypot(gain, 1))) for gain in gains]


def _seasonal_key(random: Generator) -> Labelled:
    """Most of the values follow the day, in step or not. Nothing is wrong in the days that it takes to learn this."""
    columns = round(healthy.log_uniform(random, 2, 12))
    day = int(random.choice([24, 96, 288, 288, 1440]))
    learned = WARM_UP + 3 * day
    size = learned + int(random.integers(1000, 2400))
    phases = random.normal(random.random(), random.choice([0.0, 0.05, 1.0]), columns)
    parts = []
    for phase in phases:
        height = healthy.log_uniform(random, 1, 40) if random.random() < 0.8 else 0.0
        means = 100 + height * np.sin(2 * np.pi * (np.arange(size) / day + phase))
        parts.append(Healthy(random.normal(means), means, np.ones(size)))
    return _with_key_faults(random, parts, day, start=learned + int(random.integers(20, 400)))


def _sensor_key(random: Generator) -> Labelled:
    """A short run of a machine. Its temperatures drift anyway, and the fault moves one of the other sensors."""
    start = int(random.integers(250, 1000))
    size = start + 300
    calm = healthy.steady, healthy.rounded, healthy.wandering
    kinds = (*calm, healthy.temperature)
    parts = [kinds[random.integers(len(kinds))](random, size, 1440) for _ in range(random.integers(2, 12))]
    faulty = calm[random.integers(len(calm))](random, size, 1440)
    marks = faults.ramp(random, Healthy(*(each[start:] for each in faulty)), random.choice([-1, 1]))
    labels = np.r_[unsure_until(WARM_UP, start), marks][:size]
    return Labelled(clock(size, 86_400), np.column_stack([each.values for each in (faulty, *parts)]), labels)


def _server(random: Generator) -> Labelled:
    """Many values, of which one or another is always far out. Only what moves several is a fault."""
    columns = round(healthy.log_uniform(random, 10, 50))
    size = 4000
    day = 1440
    kinds = healthy.bursty, healthy.bursty, healthy.wandering, healthy.sparse_counts, healthy.constant
    parts = [kinds[random.integers(len(kinds))](random, size, day) for _ in range(columns)]
    values, _, deviations = (np.column_stack(each) for each in zip(*parts, strict=True))
    labels = unsure_until(WARM_UP, size)
    for start in range(1000, size - 100, 700):
        several = random.permutation(columns)[: round(columns * random.uniform(0.25, 0.6))]
        values[start : start + 5, several] += random.uniform(5, 20, len(several)) * deviations[start, several]
        labels[start : start + 40] = [EVENT] * 5 + [UNSURE] * 35
    return Labelled(clock(size, day), values, labels)


def _with_key_faults(random: Generator, parts: list[Healthy], day: int, start: int) -> Labelled:
    values, means, deviations = (np.column_stack(each) for each in zip(*parts, strict=True))
    size = len(values)
    labels = unsure_until(WARM_UP, size)
    while start < size - 250:
        rest = Healthy(values[start:], means[start:], deviations[start:])
        marks = _spoil_key(random, rest)[: size - start]
        labels[start : start + len(marks)] = marks
        start += len(marks) + int(random.integers(300, 900))
    return Labelled(clock(size, day), values, labels)


def _spoil_key(random: Generator, rest: Healthy) -> list[int]:
    columns, choice = rest.values.shape[1], random.random()
    if choice < 0.4:
        several = random.permutation(columns)[: max(2, columns // 2)]
        rest.values[:3, several] = rest.means[:3, several] + random.uniform(5, 9) * rest.deviations[:3, several]
        return [EVENT] * 3 + [UNSURE] * 20
    column = random.integers(columns)
    if choice < 0.6:
        length = int(random.integers(100, 400))
        rest.values[:length, column] += healthy.log_uniform(random, 3, 15) * rest.deviations[:length, column]
        return [UNSURE] * 10 + [THROUGHOUT] * (length - 10) + [UNSURE] * 60
    one = Healthy(rest.values[:, column], rest.means[:, column], 1.5 * rest.deviations[:, column])
    return faults.GROSS[random.integers(len(faults.GROSS))](random, one, 1.0)
