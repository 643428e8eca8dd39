"""Anomalies that show only in the order of a series."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from detectors import Arima, Detector, SeriesDetector, Verdict
from detectors.arrays import Floats, Ints
from detectors.contract import checked
from monitor.common.wording import number
from monitor.scoring.inputs import compare
from monitor.timeseries.symptoms import diagnose

THRESHOLD = 3.0
_WARM_UP = 128  # points that are mirrored before the start
_MIN_FLAT_RUN = 5  # equal values; fewer may be rounding
_MIN_POINTS_FOR_SYMPTOMS = 200  # a shorter series would be spent on warming up
_REVERSED_POINTS = 5000  # at the start, which are also scored backwards
_BATCH = 32_768  # points, each of whose features take about a kilobyte


def score_after_warm_up(detector: Detector, values: Floats) -> Verdict:
    """Warms the detector up on the series' start, turned about its first point, so that every row is scored."""
    start = pd.DataFrame(values[: _WARM_UP + 1]).interpolate(limit_direction="both").to_numpy()
    lead = np.pad(start, ((_WARM_UP, 0), (0, 0)), "reflect", reflect_type="odd")[:_WARM_UP]
    return detector.process(np.vstack((lead, values))).part(slice(_WARM_UP, None))


def score_series(values: Floats, name: str) -> tuple[Floats, dict[int, str]]:
    """Each point's score, and what is wrong with each point above `THRESHOLD`."""
    if np.isfinite(values).sum() >= _MIN_POINTS_FOR_SYMPTOMS:
        detected, describe = _by_symptoms(values, name)
    else:
        detected, describe = _by_forecast(values, name)
    stuck, lengths = _flat_runs(values)

    def remark(point: int) -> str:
        if stuck[point] > THRESHOLD:
            return f"{name} stays at {number(float(values[point]))} for {lengths[point]:,} points"
        return describe(point)

    score = np.fmax(detected, stuck)
    return score, {point: remark(point) for point in np.flatnonzero(score > THRESHOLD).tolist()}


def stretches(values: Floats, name: str) -> pd.DataFrame:
    """Each run of anomalous points, strangest first: `start`, `end` (inclusive), `score` and `reason`."""
    score, remarks = score_series(values, name)
    runs = np.flatnonzero(np.diff(score > THRESHOLD, prepend=False, append=False)).reshape(-1, 2)
    peaks = np.array([start + score[start:stop].argmax() for start, stop in runs], np.int64)
    found = {"start": runs[:, 0], "end": runs[:, 1] - 1, "score": score[peaks]}
    table = pd.DataFrame(found | {"reason": [remarks[peak] for peak in peaks]})
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _by_symptoms(values: Floats, name: str) -> tuple[Floats, Callable[[int], str]]:
    """The live detector. The points that it spends on warming up are scored by a second one that runs backwards."""
    start = values[:_REVERSED_POINTS]
    score, forwards = _detect(values, name)
    early, backwards = _detect(start[::-1], name)
    unscored = np.isnan(score)
    score[: len(start)] = np.where(unscored[: len(start)], early[::-1], score[: len(start)])

    def describe(point: int) -> str:
        if unscored[point]:
            return backwards[len(start) - 1 - point].replace("just before", "just after")
        return forwards[point]

    return score, describe


def _detect(values: Floats, name: str) -> tuple[Floats, dict[int, str]]:
    """Each point's score, and the symptom of each point above `THRESHOLD`."""
    detector = SeriesDetector()
    score = np.empty(len(values))
    symptoms = {}
    for first in range(0, len(values), _BATCH):
        part = slice(first, first + _BATCH)
        verdict, diagnosis = detector.detect(*checked(values[part]))
        assert diagnosis is not None
        score[part] = verdict.score - 1  # that detector's anomalies start at a surprise of 4
        for point in np.flatnonzero(score[part] > THRESHOLD).tolist():
            symptoms[first + point] = diagnose((name,), diagnosis.symptoms(point)[0]).text
    return score, symptoms


def _by_forecast(values: Floats, name: str) -> tuple[Floats, Callable[[int], str]]:
    """A short series shows little but spikes: points five deviations from their forecast."""
    verdict = score_after_warm_up(Arima(), values[:, None])
    return verdict.score - 2, lambda point: compare(name, float(values[point]), float(verdict.expected[point, 0])).text


def _flat_runs(values: Floats) -> tuple[Floats, Ints]:
    """For each point, the surprise of its run of equal values, and that run's length.

    With hindsight a run is known from its first point. It is scored by how often the other values repeat, and by how
    often their runs go on, so a series that often rests is not flagged for resting.
    """
    lengths = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    runs = len(lengths)
    repeating_runs = int(np.count_nonzero(lengths > 1))
    all_repeats = len(values) - runs
    is_long = lengths >= _MIN_FLAT_RUN
    repeats = lengths[is_long] - 1
    further_repeats = repeats - 1
    # Each run is left out of its own two chances.
    chance_to_begin = max(repeating_runs, 1) / (runs + 1)
    others_further_repeats = all_repeats - repeating_runs - further_repeats
    chance_to_go_on = (others_further_repeats + 2 * chance_to_begin) / (all_repeats - repeats + 2)
    surprise = -np.log10(chance_to_begin * runs) - further_repeats * np.log10(chance_to_go_on)
    # Past the threshold, the score grows slowly, so that a long run does not dwarf every other anomaly.
    damped = np.minimum(surprise, THRESHOLD * (1 + np.log(np.maximum(surprise, 1) / THRESHOLD)))
    score = np.zeros(runs)
    score[is_long] = np.maximum(damped, 0)
    return np.repeat(score, lengths), np.repeat(lengths, lengths)
