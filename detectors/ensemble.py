"""Runs several detectors and joins their scores into one surprise."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.calibration import Calibrated, Calibrator
from detectors.contract import Detection, Detector, Diagnosis, Rows, Verdict, checked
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
    diagnoses: Mapping[str, Diagnosis]
    """Of the detectors that give one."""


class Ensemble(Stateful):
    """Calibrates each detector, takes the root mean square of their standings, and calibrates that.

    Tail probabilities would be the obvious thing to average, but where anomalies are common they fill each
    detector's tail, and a probability no longer tells far from very far. A standing is measured on the bulk of
    the scores, and keeps that. Squaring lets one detector that is sure outweigh several that see nothing.

    A detector that is `calibrated` already leads, and the others only tip a close call. The series detector is one:
    it alone knows what is usual at this time and in this series.
    """

    learned = ("detectors", "calibrators", "combined")

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self.detectors = dict(detectors)
        self.calibrators = {
            name: Calibrator(_MIN_SLOPE * each.in_deviations) for name, each in detectors.items() if not each.calibrated
        }
        self.combined = Calibrator(_MIN_SLOPE)

    def process(self, by_key: Rows, whole: Floats) -> EnsembleOutput:
        """Score the next events, given as `by_key` to per-key detectors and as `whole` to the others."""
        keyed, unkeyed = checked(*by_key), checked(whole, times=by_key.times)

        def run(name: str) -> tuple[Detection, Calibrated]:
            detector = self.detectors[name]
            detection = detector.detect(*(keyed if detector.per_key else unkeyed))
            score = detection.verdict.score
            if detector.calibrated:
                return detection, Calibrated(score, score)
            return detection, self.calibrators[name].process(_logarithms(score))

        if len(by_key.values) < _PARALLEL_ROWS:
            results = {name: run(name) for name in self.detectors}
        else:
            with ThreadPoolExecutor(thread_name_prefix="detector") as workers:
                results = dict(zip(self.detectors, workers.map(run, self.detectors), strict=True))

        detections = {name: detection for name, (detection, _) in results.items()}
        surprises = {name: calibrated.surprise for name, (_, calibrated) in results.items()}
        leaders = [surprises[name] for name in self.detectors if name not in self.calibrators]
        others = [results[name][1] for name in self.calibrators]
        if leaders:
            surprise = _led(np.max(leaders, axis=0), others)
        elif others:
            surprise = self._combine(others)
        else:
            surprise = np.full(len(by_key.values), np.nan)
        verdicts = {name: each.verdict for name, each in detections.items()}
        diagnoses = {name: each.diagnosis for name, each in detections.items() if each.diagnosis is not None}
        return EnsembleOutput(surprise, surprises, verdicts, diagnoses)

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
