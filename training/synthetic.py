"""Families with known faults: generated series, generated keys of several values, and real series with faults added."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from detectors.arrays import Array, Floats, Ints
from detectors.series.detector import WARM_UP
from training import faults, healthy
from training.healthy import Healthy
from training.series import EVENT, NORMAL, THROUGHOUT, UNSURE, Labelled

_DAY = 86_400_000_000  # microseconds
_GROSS = (faults.spike,) * 4 + (faults.burst,)
_ANY = (*_GROSS, faults.new_level, faults.shift, faults.leak, faults.flat_line, faults.more_noise)
_REAL_POINTS = 8000
_FIRST_WEEK, _HOURS_TO_LEARN = 168, 300
_PARTING = 6  # points within which a broken relation is to be seen


class Recipe(NamedTuple):
    kind: healthy.Kind
    share: float
    """Of the series that are asked for."""
    injected: tuple[faults.Fault, ...] = _GROSS
    sides: tuple[float, ...] = (1.0, -1.0)
    days_to_learn: int = 3
    points_a_day: tuple[int, ...] = (24, 24, 24, 288, 288, 1440)
    sizes: tuple[int, int] = (1200, 5000)


_RECIPES = (
    Recipe(healthy.steady, 0.25, _ANY, days_to_learn=0),
    Recipe(healthy.wandering, 0.04, days_to_learn=0),
    Recipe(healthy.constant, 0.04, sides=(1.0,), days_to_learn=0),
    Recipe(healthy.sparse_counts, 0.1, sides=(1.0,), days_to_learn=0),
    Recipe(healthy.counts, 0.05, sides=(1.0,), days_to_learn=1),
    Recipe(healthy.wave, 0.1, (*_GROSS, faults.flat_line)),
    Recipe(healthy.trend, 0.06),
    Recipe(healthy.traffic, 0.07, (*_GROSS, faults.halving, faults.fall_to_zero)),
    Recipe(healthy.nightly_job, 0.1),
    Recipe(healthy.office_hours, 0.05),
    Recipe(healthy.weekdays, 0.04, (faults.spike, faults.missed_change), days_to_learn=22, points_a_day=(1, 24)),
    Recipe(healthy.error_ratio, 0.07, sides=(1.0,), days_to_learn=1, points_a_day=(288, 1440)),
    Recipe(healthy.slowest_request, 0.03, sides=(1.0,), days_to_learn=1),
)
_SUBTLE = (
    Recipe(healthy.steady, 0.27, (faults.shift, faults.shift, faults.shift, faults.burst), days_to_learn=0),
    Recipe(healthy.steady, 0.2, (faults.leak,), days_to_learn=0),
    Recipe(healthy.steady, 0.2, (faults.long_burst,), days_to_learn=0, points_a_day=(24,)),
    Recipe(healthy.rounded, 0.1, (faults.ramp,), days_to_learn=0, sizes=(600, 1500)),
    Recipe(healthy.temperature, 0.06, (faults.spike,), days_to_learn=0, sizes=(600, 1500)),
    Recipe(healthy.weekdays, 0.25, (faults.missed_change,), days_to_learn=22, points_a_day=(1,), sizes=(450, 700)),
    Recipe(healthy.steady, 0.05, (faults.flat_line, faults.more_noise), days_to_learn=0),
    Recipe(healthy.steady, 0.15, (faults.slight_spike,), days_to_learn=0, sizes=(3000, 7000)),
    Recipe(healthy.steady, 0.1, (faults.spike,), days_to_learn=0, sizes=(500, 800)),
    Recipe(healthy.wave, 0.15, (faults.out_of_season,)),
    Recipe(healthy.traffic, 0.08, (faults.out_of_season,)),
    Recipe(healthy.weekdays, 0.08, (faults.missed_change,), days_to_learn=22, points_a_day=(1, 24)),
    Recipe(healthy.error_ratio, 0.14, sides=(1.0,), days_to_learn=1, points_a_day=(1440,), sizes=(6000, 9000)),
    Recipe(healthy.slowest_request, 0.08, sides=(1.0,), days_to_learn=1, points_a_day=(1440,), sizes=(6000, 9000)),
)


def single_series(random: Generator, count: int) -> list[Labelled]:
    chosen = random.choice(len(_RECIPES), count, p=[each.share for each in _RECIPES])
    return [_single(random, _RECIPES[index]) for index in chosen]


def subtle_series(random: Generator, count: int) -> list[Labelled]:
    """The hard cases, which are too few among the others to be learned."""
    return [_single(random, recipe) for recipe in _SUBTLE for _ in range(round(recipe.share * count))]


def young_series(random: Generator, count: int) -> list[Labelled]:
    """Their first scored points have the least past to go by, and are few in any long series. Some end in a spike."""
    kinds = healthy.steady, healthy.steady, healthy.steady, healthy.wandering, healthy.counts
    recipes = [Recipe(kind, 1.0, days_to_learn=0, sizes=(30, 150)) for kind in kinds]
    recipes.append(Recipe(healthy.traffic, 1.0, days_to_learn=0, points_a_day=(1440,), sizes=(100, 280)))
    recipes.append(Recipe(healthy.wave, 1.0, days_to_learn=0, points_a_day=(288,), sizes=(100, 280)))
    calm = [_single(random, recipes[index % len(recipes)]) for index in range(count)]
    spiked = [_young_with_a_spike(random) for _ in range(count // 4)]
    return calm + spiked


def flat_series(random: Generator, count: int) -> list[Labelled]:
    """Young ones that go flat. Among the other subtle faults, which last far longer, they would count for little."""
    return [_young_with_a_flat_line(random, kind) for kind in (healthy.machine, healthy.wave) * (count // 2)]


def calm_series(random: Generator, count: int) -> list[Labelled]:
    """Long noise without a fault. Faults raise a series' past peaks, and so make the noise after them look tame."""
    size = 20_000
    noises = [healthy.steady(random, size, 1440).values for _ in range(count)]
    return [Labelled(_clock(size, 1440), values[:, None], _unsure_until(WARM_UP, size)) for values in noises]


def scheduled_series(random: Generator, count: int) -> list[Labelled]:
    """Weeks of a nightly job, whose sharp edges are no fault even when the noise adds to them."""
    recipe = Recipe(healthy.nightly_job, 1.0, points_a_day=(96, 144, 288), sizes=(4000, 9000))
    return [_single(random, recipe) for _ in range(count)]


def _young_with_a_spike(random: Generator) -> Labelled:
    size = WARM_UP + round(healthy.log_uniform(random, 2, 200))
    series = healthy.steady(random, size, 1440)
    labels = _unsure_until(WARM_UP, size)
    labels[-1:] = faults.slight_spike(random, Healthy(*(each[-1:] for each in series)), 1.0)
    return Labelled(_clock(size, 1440), series.values[:, None], labels)


def _young_with_a_flat_line(random: Generator, kind: healthy.Kind) -> Labelled:
    start = WARM_UP + int(random.integers(40, 300))
    series = kind(random, start + 70, int(random.integers(30, 300)))
    labels = _unsure_until(WARM_UP, start + 70)
    labels[start:] = faults.flat_line(random, Healthy(*(each[start:] for each in series)), 1.0)[:70]
    return Labelled(_clock(len(labels), 1440), series.values[:, None], labels)


def short_series(random: Generator, count: int) -> list[Labelled]:
    """Seasonal ones of a few weeks, whose first errors are far larger than their noise. Some have many faults."""
    kinds = (
        *[(healthy.business, 24)] * 5,
        *((healthy.business, 96), (healthy.machine, 24), (healthy.machine, 1440)),
        *((healthy.traffic, 24), (healthy.weekdays, 1)),
    )
    family = []
    for index in range(count):
        kind, day = kinds[index % len(kinds)]
        learned = WARM_UP + 3 * day
        size = learned + round(healthy.log_uniform(random, 60, 1500))
        series = kind(random, size, day)
        labels = _unsure_until(learned, size)
        for start in random.integers(learned, size - 10, 1 + random.poisson(size * random.uniform(0, 0.008))):
            marks = faults.blip(random, Healthy(*(each[start:] for each in series)), random.choice([-1, 1]))
            labels[start : start + len(marks)] = marks
        family.append(Labelled(_clock(size, day), series.values[:, None], labels))
    return family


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


def with_faults(random: Generator, family: list[Labelled]) -> list[Labelled]:
    """The start of each real series that stays well above zero. Only the added faults are labelled."""
    spoilt = []
    for times, values, _ in family:
        values = values[:_REAL_POINTS, 0].copy()
        if np.nanquantile(values, 0.01) > np.nanmedian(values) / 4 > 0:
            means = pd.Series(values).ffill().rolling(15, min_periods=1).median().to_numpy()
            series = Healthy(values, means, np.full(len(values), np.nanstd(values)))
            labels = np.full(len(values), UNSURE)
            kinds = faults.halving, faults.fall_to_zero, faults.flat_line, faults.shift
            faults.inject(random, series, labels, kinds, (1.0, -1.0), first=600)
            spoilt.append(Labelled(times[:_REAL_POINTS], values[:, None], labels))
    return spoilt


def with_spikes(random: Generator, family: list[Floats]) -> list[Labelled]:
    """The last weeks of hourly series, with two short spikes that are well beyond its moves from day to day."""
    spoilt = []
    for given in family:
        values = given[-random.integers(_HOURS_TO_LEARN, len(given)) :].copy()
        labels = _unsure_until(_FIRST_WEEK, len(values))
        large_move = np.quantile(np.abs(np.diff(values[24:] - values[:-24])), 0.99)
        for part in np.array_split(np.arange(_FIRST_WEEK, len(values)), 2):
            start = random.choice(part[:-30])
            length = random.choice([1, 1, 3])
            values[start : start + length] += random.choice([-1, 1]) * random.uniform(1.5, 4) * large_move
            labels[start : start + 25] = UNSURE
            labels[start : start + length] = EVENT
        spoilt.append(Labelled(_clock(len(values), 24), values[:, None], labels))
    return spoilt


def _single(random: Generator, recipe: Recipe) -> Labelled:
    day = int(random.choice(recipe.points_a_day))
    learned = WARM_UP + recipe.days_to_learn * max(day, 100 if recipe.kind is healthy.wave else 0)
    size = learned + int(random.integers(*recipe.sizes))
    series = recipe.kind(random, size, day)
    series = Healthy(*map(np.copy, series))
    were_whole = np.all(series.values % 1 == 0)
    labels = _unsure_until(learned, size)
    faults.inject(random, series, labels, recipe.injected, recipe.sides, first=learned + 20)
    values = series.values.round() if were_whole else series.values
    return Labelled(_clock(size, day), values[:, None], labels)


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
    labels = np.r_[_unsure_until(WARM_UP, start), [EVENT] * _PARTING]
    return Labelled(_clock(len(labels), 1440), np.column_stack([each.values for each in parts]), labels)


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
    labels = np.r_[_unsure_until(WARM_UP, start), marks][:size]
    return Labelled(_clock(size, 86_400), np.column_stack([each.values for each in (faulty, *parts)]), labels)


def _server(random: Generator) -> Labelled:
    """Many values, of which one or another is always far out. Only what moves several is a fault."""
    columns = round(healthy.log_uniform(random, 10, 50))
    size = 4000
    day = 1440
    kinds = healthy.bursty, healthy.bursty, healthy.wandering, healthy.sparse_counts, healthy.constant
    parts = [kinds[random.integers(len(kinds))](random, size, day) for _ in range(columns)]
    values, _, deviations = (np.column_stack(each) for each in zip(*parts, strict=True))
    labels = _unsure_until(WARM_UP, size)
    for start in range(1000, size - 100, 700):
        several = random.permutation(columns)[: round(columns * random.uniform(0.25, 0.6))]
        values[start : start + 5, several] += random.uniform(5, 20, len(several)) * deviations[start, several]
        labels[start : start + 40] = [EVENT] * 5 + [UNSURE] * 35
    return Labelled(_clock(size, day), values, labels)


def _with_key_faults(random: Generator, parts: list[Healthy], day: int, start: int) -> Labelled:
    values, means, deviations = (np.column_stack(each) for each in zip(*parts, strict=True))
    size = len(values)
    labels = _unsure_until(WARM_UP, size)
    while start < size - 250:
        rest = Healthy(values[start:], means[start:], deviations[start:])
        marks = _spoil_key(random, rest)[: size - start]
        labels[start : start + len(marks)] = marks
        start += len(marks) + int(random.integers(300, 900))
    return Labelled(_clock(size, day), values, labels)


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
    return _GROSS[random.integers(len(_GROSS))](random, one, 1.0)


def _unsure_until(first: int, size: int) -> Array:
    return np.where(np.arange(size) < first, UNSURE, NORMAL)


def _clock(size: int, day: int) -> Ints:
    return np.arange(size) * (_DAY // day)
