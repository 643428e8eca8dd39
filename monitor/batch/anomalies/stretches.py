"""Anomalies that show only in the order of a series."""

import numpy as np
import pandas as pd

from detectors import Arima, Detector, Verdict
from detectors.arrays import Floats, Ints
from monitor.wording import number

THRESHOLD = 3.0
_LEAD, _SHORTEST_FLAT = 128, 5


def primed(detector: Detector, values: Floats) -> Verdict:
    """Warms the detector up on the series' start, turned about its first point, so that every row is scored."""
    start = pd.DataFrame(values[: _LEAD + 1]).interpolate(limit_direction="both").to_numpy()
    lead = np.pad(start, ((_LEAD, 0), (0, 0)), "reflect", reflect_type="odd")[:_LEAD]
    return detector.process(np.vstack((lead, values))).part(slice(_LEAD, None))


def judge(values: Floats) -> tuple[Floats, dict[int, str]]:
    """Each point's score, and what is wrong with each point above `THRESHOLD`."""
    verdict, (stuck, lengths) = primed(Arima(), values[:, None]), _flat_runs(values)
    odd = np.nan_to_num(verdict.score) - 2

    def remark(point: int) -> str:
        seen, expected = float(values[point]), float(verdict.expected[point, 0])
        if stuck[point] > THRESHOLD:
            return f"stays at {number(seen)} for {lengths[point]:,} points"
        return f"is {number(seen, expected)}, expected {number(expected, seen)}"

    score = np.maximum(odd, stuck)
    return score, {int(point): remark(int(point)) for point in np.flatnonzero(score > THRESHOLD)}


def stretches(values: Floats) -> pd.DataFrame:
    """Each run of anomalous points, strangest first: `start`, `end` (inclusive), `score` and `reason`."""
    score, remarks = judge(values)
    runs = np.flatnonzero(np.diff(score > THRESHOLD, prepend=False, append=False)).reshape(-1, 2)
    peaks = np.array([start + score[start:stop].argmax() for start, stop in runs], np.int64)
    found = {"start": runs[:, 0], "end": runs[:, 1] - 1, "score": score[peaks]}
    table = pd.DataFrame(found | {"reason": [f"the value {remarks[peak]}" for peak in peaks]})
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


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
