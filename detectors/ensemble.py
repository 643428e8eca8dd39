"""Runs several detectors and joins their scores into one surprise."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.calibration import Calibrated, Calibrator
from detectors.contract import Detector, Rows, Times, Verdict, checked
from detectors.series.detector import Diagnosis, SeriesDetector
from detectors.state import Stateful

_MIN_SLOPE = 0.25  # of log(1 + deviations) a unit of surprise: one in a thousand takes over one deviation
_PARALLEL_ROWS = 4096  # smaller batches are done before a thread would have started
_SAY, _MAX_SAY = 0.15, 0.3  # the others' share in a led score, and the most surprise that they add or take
_AGREEING = 1.0  # they know less than the leader, so this much less surprise counts as the same


class EnsembleOutput(NamedTuple):
    surprise: Floats
    surprises: dict[str, Floats]
    """Each detector's own."""
    verdicts: dict[str, Verdict]
    diagnoses: Mapping[str, Diagnosis] = {}
    """Of the series detector, if there is one."""


class Ensemble(Stateful):
    """Calibrates each detector, takes the root mean square of their standings, and calibrates that.

    Tail probabilities would be the obvious thing to average, but where anomalies are common they fill each
    detector's tail, and a probability no longer tells far from very far. A standing is measured on the bulk of
    the scores, and keeps that. Squaring lets one detector that is sure outweigh several that see nothing.

    Where there is a series detector, it leads: it alone knows what is usual at this time and in this series, so the
    others only tip a close call.
    """

    learned = ("detectors", "calibrators", "combined")

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self.detectors = dict(detectors)
        self.calibrators = {
            name: Calibrator(_MIN_SLOPE * each.in_deviations)
            for name, each in detectors.items()
            if not isinstance(each, SeriesDetector)
        }
        self.combined = Calibrator(_MIN_SLOPE)

    def judge(self, by_key: Rows, whole: Floats, times: Times | None = None) -> EnsembleOutput:
        """Judge the next events, given as `by_key` to per-key detectors and as `whole` to the others."""
        keyed, unkeyed, diagnoses = checked(*by_key), checked(whole), {}

        def run(name: str) -> tuple[Verdict, Calibrated]:
            detector = self.detectors[name]
            if isinstance(detector, SeriesDetector):
                verdict, diagnoses[name] = detector.diagnose(keyed[0], times)
                return verdict, Calibrated(verdict.score, verdict.score)
            verdict = detector.judge(*(keyed if detector.per_key else unkeyed))
            return verdict, self.calibrators[name].process(_logarithms(verdict.score))

        if len(by_key.values) < _PARALLEL_ROWS:
            results = {name: run(name) for name in self.detectors}
        else:
            with ThreadPoolExecutor(thread_name_prefix="detector") as workers:
                results = dict(zip(self.detectors, workers.map(run, self.detectors), strict=True))
        readings = [results[name][1] for name in self.calibrators]
        if diagnoses:
            surprise = _led(np.max([results[name][0].score for name in diagnoses], axis=0), readings)
        else:
            surprise = self._combine(readings) if readings else np.full(len(by_key.values), np.nan)
        return EnsembleOutput(
            surprise,
            {name: reading.surprise for name, (_, reading) in results.items()},
            {name: verdict for name, (verdict, _) in results.items()},
            {name: diagnoses[name] for name in results if name in diagnoses},
        )

    def _combine(self, readings: list[Calibrated]) -> Floats:
        if len(readings) == 1:
            return readings[0].surprise
        standing, total = _pool(np.array(readings))
        # However quiet the past was, the whole is no stranger than its parts would be if they were independent.
        return np.minimum(self.combined.process(standing).surprise, total)


def _led(lead: Floats, others: list[Calibrated]) -> Floats:
    if not others:
        return lead
    vote = np.fmax.reduce([other.surprise for other in others]) + np.minimum(lead, _AGREEING) - lead
    return np.asarray(lead + np.clip(_SAY * np.nan_to_num(vote), -_MAX_SAY, _MAX_SAY))


@kernel
def _logarithms(scores: Floats) -> Floats:
    """They turn a power-law tail into the exponential one that a calibrator can continue."""
    logarithms = np.empty(len(scores))
    for row in range(len(scores)):
        size = abs(scores[row])
        logarithms[row] = np.copysign(np.log(1 + size) if size > 0.01 else np.log1p(size), scores[row])  # log is faster
    return logarithms


@kernel
def _pool(readings: Floats) -> tuple[Floats, Floats]:
    """For each row, the root mean square of the standings and the sum of the surprises, over those that it has."""
    rows = readings.shape[2]
    standing, total = np.empty(rows), np.zeros(rows)
    for row in range(rows):
        squares, count = 0.0, 0
        for detector in range(len(readings)):
            if not np.isnan(readings[detector, 0, row]):
                total[row] += readings[detector, 0, row]
                squares += readings[detector, 1, row] ** 2
                count += 1
        standing[row] = np.sqrt(squares / count) if count else np.nan
    return standing, total
