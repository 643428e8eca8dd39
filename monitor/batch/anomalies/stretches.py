"""Anomalies that show only in the order of a series."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from detectors import Arima, Detector, SeriesDetector, Verdict
from detectors.arrays import Floats, Ints
from detectors.contract import checked
from detectors.series.detector import Diagnosis
from monitor.common.wording import number
from monitor.scoring.inputs import compare
from monitor.timeseries.symptoms import diagnose

THRESHOLD = 3.0
_LEAD, _SHORTEST_FLAT, _LONG_ENOUGH, _BACKWARDS = 128, 5, 200, 5000


def primed(detector: Detector, values: Floats) -> Verdict:
    """Warms the detector up on the series' start, turned about its first point, so that every row is scored."""
    start = pd.DataFrame(values[: _LEAD + 1]).interpolate(limit_direction="both").to_numpy()
    lead = np.pad(start, ((_LEAD, 0), (0, 0)), "reflect", reflect_type="odd")[:_LEAD]
    return detector.process(np.vstack((lead, values))).part(slice(_LEAD, None))


def judge(values: Floats, name: str) -> tuple[Floats, dict[int, str]]:
    """Each point's score, and what is wrong with each point above `THRESHOLD`."""
    odd, describe = (_by_symptoms if np.isfinite(values).sum() >= _LONG_ENOUGH else _by_forecast)(values, name)
    stuck, lengths = _flat_runs(values)

    def remark(point: int) -> str:
        if stuck[point] > THRESHOLD:
            return f"{name} stays at {number(float(values[point]))} for {lengths[point]:,} points"
        return describe(point)

    score = np.fmax(odd, stuck)
    return score, {point: remark(point) for point in np.flatnonzero(score > THRESHOLD).tolist()}


def stretches(values: Floats, name: str) -> pd.DataFrame:
    """Each run of anomalous points, strangest first: `start`, `end` (inclusive), `score` and `reason`."""
    score, remarks = judge(values, name)
    runs = np.flatnonzero(np.diff(score > THRESHOLD, prepend=False, append=False)).reshape(-1, 2)
    peaks = np.array([start + score[start:stop].argmax() for start, stop in runs], np.int64)
    found = {"start": runs[:, 0], "end": runs[:, 1] - 1, "score": score[peaks]}
    table = pd.DataFrame(found | {"reason": [remarks[peak] for peak in peaks]})
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _by_symptoms(values: Floats, name: str) -> tuple[Floats, Callable[[int], str]]:
    """The live detector. The points that it spends on warming up are judged by a second one that runs backwards."""

    def run(points: Floats) -> tuple[Floats, Callable[[int], str]]:
        rows, usable = checked(points)
        verdict, diagnosis = SeriesDetector().detect(rows, usable)
        assert isinstance(diagnosis, Diagnosis)
        return verdict.score, lambda point: diagnose((name,), rows.values, point, 0, verdict, diagnosis).text

    start = values[:_BACKWARDS]
    (surprise, forwards), (early, backwards) = run(values), run(start[::-1])
    unjudged = np.isnan(surprise)
    surprise[: len(start)] = np.where(unjudged[: len(start)], early[::-1], surprise[: len(start)])

    def describe(point: int) -> str:
        if unjudged[point]:
            return backwards(len(start) - 1 - point).replace("just before", "just after")
        return forwards(point)

    return surprise - 1, describe  # that detector's anomalies start at a surprise of 4


def _by_forecast(values: Floats, name: str) -> tuple[Floats, Callable[[int], str]]:
    """A short series shows little but spikes: points five deviations from their forecast."""
    verdict = primed(Arima(), values[:, None])
    return verdict.score - 2, lambda point: compare(name, float(values[point]), float(verdict.expected[point, 0])).text


def _flat_runs(values: Floats) -> tuple[Floats, Ints]:
    """For each point, the surprise of its run of equal values, and that run's length.

    With hindsight a run is known from its first point. It is judged by how often the other values repeat, and by how
    often their runs go on, so a series that often rests is not flagged for resting.
    """
    lengths = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    repeats, further = lengths - 1, np.maximum(lengths - 2, 0)
    begins = (np.count_nonzero(repeats) - (repeats > 0) + 1) / (len(lengths) + 1)
    goes_on = (further.sum() - further + 2 * begins) / (repeats.sum() - repeats + 2)
    surprise = -np.log10(begins * len(lengths)) - further * np.log10(goes_on)
    # Past the threshold, the score grows slowly, so that a long run does not dwarf every other anomaly.
    score = np.minimum(surprise, THRESHOLD * (1 + np.log(np.maximum(surprise, 1) / THRESHOLD)))
    return np.repeat(np.where(lengths >= _SHORTEST_FLAT, np.maximum(score, 0), 0), lengths), np.repeat(lengths, lengths)
