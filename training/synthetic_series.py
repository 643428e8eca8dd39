"""Single series with known faults: generated ones, and real ones with faults added."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from detectors.arrays import Floats
from detectors.series.detector import WARM_UP
from training import faults, healthy
from training.healthy import Healthy
from training.series import EVENT, UNSURE, Labelled, clock, unsure_until

_ANY = (*faults.GROSS, faults.new_level, faults.shift, faults.leak, faults.flat_line, faults.more_noise)
_REAL_POINTS = 8000
_FIRST_WEEK, _HOURS_TO_LEARN = 168, 300


class Scenario(NamedTuple):
    kind: healthy.Kind
    weight: float
    """How many are made for each series that is asked for. Those in `_COMMON` are drawn at random, so they sum to 1."""
    injected: tuple[faults.Fault, ...] = faults.GROSS
    sides: tuple[float, ...] = (1.0, -1.0)
    days_to_learn: int = 3
    points_a_day: tuple[int, ...] = (24, 24, 24, 288, 288, 1440)
    sizes: tuple[int, int] = (1200, 5000)


_COMMON = (
    Scenario(healthy.steady, 0.25, _ANY, days_to_learn=0),
    Scenario(healthy.wandering, 0.04, days_to_learn=0),
    Scenario(healthy.constant, 0.04, sides=(1.0,), days_to_learn=0),
    Scenario(healthy.sparse_counts, 0.1, sides=(1.0,), days_to_learn=0),
    Scenario(healthy.counts, 0.05, sides=(1.0,), days_to_learn=1),
    Scenario(healthy.wave, 0.1, (*faults.GROSS, faults.flat_line)),
    Scenario(healthy.trend, 0.06),
    Scenario(healthy.traffic, 0.07, (*faults.GROSS, faults.halving, faults.fall_to_zero)),
    Scenario(healthy.nightly_job, 0.1),
    Scenario(healthy.office_hours, 0.05),
    Scenario(healthy.weekdays, 0.04, (faults.spike, faults.missed_change), days_to_learn=22, points_a_day=(1, 24)),
    Scenario(healthy.error_ratio, 0.07, sides=(1.0,), days_to_learn=1, points_a_day=(288, 1440)),
    Scenario(healthy.slowest_request, 0.03, sides=(1.0,), days_to_learn=1),
)
_SUBTLE = (
    Scenario(healthy.steady, 0.27, (faults.shift, faults.shift, faults.shift, faults.burst), days_to_learn=0),
    Scenario(healthy.steady, 0.2, (faults.leak,), days_to_learn=0),
    Scenario(healthy.steady, 0.2, (faults.long_burst,), days_to_learn=0, points_a_day=(24,)),
    Scenario(healthy.rounded, 0.1, (faults.ramp,), days_to_learn=0, sizes=(600, 1500)),
    Scenario(healthy.temperature, 0.06, (faults.spike,), days_to_learn=0, sizes=(600, 1500)),
    Scenario(healthy.weekdays, 0.25, (faults.missed_change,), days_to_learn=22, points_a_day=(1,), sizes=(450, 700)),
    Scenario(healthy.steady, 0.05, (faults.flat_line, faults.more_noise), days_to_learn=0),
    Scenario(healthy.steady, 0.15, (faults.slight_spike,), days_to_learn=0, sizes=(3000, 7000)),
    Scenario(healthy.steady, 0.1, (faults.spike,), days_to_learn=0, sizes=(500, 800)),
    Scenario(healthy.wave, 0.15, (faults.out_of_season,)),
    Scenario(healthy.traffic, 0.08, (faults.out_of_season,)),
    Scenario(healthy.weekdays, 0.08, (faults.missed_change,), days_to_learn=22, points_a_day=(1, 24)),
    Scenario(healthy.error_ratio, 0.14, sides=(1.0,), days_to_learn=1, points_a_day=(1440,), sizes=(6000, 9000)),
    Scenario(healthy.slowest_request, 0.08, sides=(1.0,), days_to_learn=1, points_a_day=(1440,), sizes=(6000, 9000)),
)


def single_series(random: Generator, count: int) -> list[Labelled]:
    chosen = random.choice(len(_COMMON), count, p=[each.weight for each in _COMMON])
    return [_single(random, _COMMON[index]) for index in chosen]


def subtle_series(random: Generator, count: int) -> list[Labelled]:
    """The hard cases, which are too few among the others to be learned."""
    return [_single(random, scenario) for scenario in _SUBTLE for _ in range(round(scenario.weight * count))]


def young_series(random: Generator, count: int) -> list[Labelled]:
    """Their first scored points have the least past to go by, and are few in any long series. Some end in a spike."""
    kinds = healthy.steady, healthy.steady, healthy.steady, healthy.wandering, healthy.counts
    scenarios = [Scenario(kind, 1.0, days_to_learn=0, sizes=(30, 150)) for kind in kinds]
    scenarios.append(Scenario(healthy.traffic, 1.0, days_to_learn=0, points_a_day=(1440,), sizes=(100, 280)))
    scenarios.append(Scenario(healthy.wave, 1.0, days_to_learn=0, points_a_day=(288,), sizes=(100, 280)))
    calm = [_single(random, scenarios[index % len(scenarios)]) for index in range(count)]
    spiked = [_young_with_a_spike(random) for _ in range(count // 4)]
    return calm + spiked


def flat_series(random: Generator, count: int) -> list[Labelled]:
    """Young ones that go flat. Among the other subtle faults, which last far longer, they would count for little."""
    return [_young_with_a_flat_line(random, kind) for kind in (healthy.machine, healthy.wave) * (count // 2)]


def calm_series(random: Generator, count: int) -> list[Labelled]:
    """Long noise without a fault. Faults raise a series' past peaks, and so make the noise after them look tame."""
    size = 20_000
    noises = [healthy.steady(random, size, 1440).values for _ in range(count)]
    return [Labelled(clock(size, 1440), values[:, None], unsure_until(WARM_UP, size)) for values in noises]


def scheduled_series(random: Generator, count: int) -> list[Labelled]:
    """Weeks of a nightly job, whose sharp edges are no fault even when the noise adds to them."""
    scenario = Scenario(healthy.nightly_job, 1.0, points_a_day=(96, 144, 288), sizes=(4000, 9000))
    return [_single(random, scenario) for _ in range(count)]


def _young_with_a_spike(random: Generator) -> Labelled:
    size = WARM_UP + round(healthy.log_uniform(random, 2, 200))
    series = healthy.steady(random, size, 1440)
    labels = unsure_until(WARM_UP, size)
    labels[-1:] = faults.slight_spike(random, Healthy(*(each[-1:] for each in series)), 1.0)
    return Labelled(clock(size, 1440), series.values[:, None], labels)


def _young_with_a_flat_line(random: Generator, kind: healthy.Kind) -> Labelled:
    start = WARM_UP + int(random.integers(40, 300))
    series = kind(random, start + 70, int(random.integers(30, 300)))
    labels = unsure_until(WARM_UP, start + 70)
    labels[start:] = faults.flat_line(random, Healthy(*(each[start:] for each in series)), 1.0)[:70]
    return Labelled(clock(len(labels), 1440), series.values[:, None], labels)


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
        labels = unsure_until(learned, size)
        for start in random.integers(learned, size - 10, 1 + random.poisson(size * random.uniform(0, 0.008))):
            marks = faults.blip(random, Healthy(*(each[start:] for each in series)), random.choice([-1, 1]))
            labels[start : start + len(marks)] = marks
        family.append(Labelled(clock(size, day), series.values[:, None], labels))
    return family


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
        labels = unsure_until(_FIRST_WEEK, len(values))
        large_move = np.quantile(np.abs(np.diff(values[24:] - values[:-24])), 0.99)
        for part in np.array_split(np.arange(_FIRST_WEEK, len(values)), 2):
            start = random.choice(part[:-30])
            length = random.choice([1, 1, 3])
            values[start : start + length] += random.choice([-1, 1]) * random.uniform(1.5, 4) * large_move
            labels[start : start + 25] = UNSURE
            labels[start : start + length] = EVENT
        spoilt.append(Labelled(clock(len(values), 24), values[:, None], labels))
    return spoilt


def _single(random: Generator, scenario: Scenario) -> Labelled:
    day = int(random.choice(scenario.points_a_day))
    learned = WARM_UP + scenario.days_to_learn * max(day, 100 if scenario.kind is healthy.wave else 0)
    size = learned + int(random.integers(*scenario.sizes))
    series = scenario.kind(random, size, day)
    series = Healthy(*map(np.copy, series))
    were_whole = np.all(series.values % 1 == 0)
    labels = unsure_until(learned, size)
    faults.inject(random, series, labels, scenario.injected, scenario.sides, first=learned + 20)
    values = series.values.round() if were_whole else series.values
    return Labelled(clock(size, day), values[:, None], labels)
