"""Runs several detectors and joins their scores into one surprise."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, kernel
from detectors.calibration import Calibrated, Calibrator
from detectors.contract import Detection, Detector, Diagnosis, Rows, Verdict, checked
from detectors.parallel import in_parallel
from detectors.state import Stateful

_MIN_SLOPE = 0.25  # of log(1 + deviations) a unit of surprise: one in a thousand takes over one deviation
_SAY, _MAX_SAY = 0.02, 0.05  # the others' share in a led score, and the most surprise that they add or take
_AGREEING = 1.0  # they know less than the leader, so this much less surprise counts as the same


class EnsembleOutput(NamedTuple):
    surprise: Floats
    surprises: dict[str, Floats]
    """Each detector's own."""
    verdicts: dict[str, Verdict]
    diagnoses: Mapping[str, Diagnosis]
    """Of the detectors that give one."""

    @property
    def condition(self) -> Array | None:
        """Of each row's key, by the first detector that gives a diagnosis."""
        return next((diagnosis.condition for diagnosis in self.diagnoses.values()), None)


class Ensemble(Stateful):
    """Calibrates each detector, takes the root mean square of their standardised scores, and calibrates that.

    Tail probabilities would be the obvious thing to average, but where anomalies are common they fill each
    detector's tail, and a probability no longer tells far from very far. A score that is standardised on
    the bulk keeps that. Squaring lets one detector that is sure outweigh several that see nothing.

    A detector that is not `pooled` is a second view beside that: the more surprised view counts, less what looking
    twice gives by chance.

    A detector that is `calibrated` already leads, and the others only tip a close call. The series detector is one:
    it alone knows what is usual at this time and in this series.
    """

    learned = ("detectors", "calibrators", "combined")

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self.detectors = dict(detectors)
        self.calibrators: dict[str, Calibrator] = {}
        for name, detector in detectors.items():
            detector.name = name
            if not detector.calibrated:
                self.calibrators[name] = Calibrator(_MIN_SLOPE if detector.in_deviations else 0.0)
        self.combined = Calibrator(_MIN_SLOPE)

    def process(self, by_key: Rows, whole: Floats) -> EnsembleOutput:
        """Score the next events, given as `by_key` to per-key detectors and as `whole` to the others."""
        keyed = checked(*by_key)
        unkeyed = checked(whole, times=by_key.times)

        def run(name: str) -> tuple[Detection, Calibrated]:
            detector = self.detectors[name]
            detection = detector.detect(*(keyed if detector.per_key else unkeyed))
            score = detection.verdict.score
            if detector.calibrated:
                return detection, Calibrated(score, score)
            return detection, self.calibrators[name].process(_logarithms(score))

        # A leader has steps of its own to share out. As the last, it runs on this thread, and leaves the others free.
        names = sorted(self.detectors, key=lambda name: self.detectors[name].calibrated)
        steps = [partial(run, name) for name in names]
        results = dict(zip(names, in_parallel(steps, len(by_key.values)), strict=True))

        detections = {name: results[name][0] for name in self.detectors}
        surprises = {name: results[name][1].surprise for name in self.detectors}
        leaders = [surprises[name] for name in self.detectors if name not in self.calibrators]
        others = {name: results[name][1] for name in self.calibrators}
        if leaders:
            surprise = _led(np.max(leaders, axis=0), list(others.values()))
        elif others:
            surprise = self._combine(others)
        else:
            surprise = np.full(len(by_key.values), np.nan)
        verdicts = {name: each.verdict for name, each in detections.items()}
        diagnoses = {name: each.diagnosis for name, each in detections.items() if each.diagnosis is not None}
        return EnsembleOutput(surprise, surprises, verdicts, diagnoses)

    def _combine(self, calibrated: dict[str, Calibrated]) -> Floats:
        pool = [each for name, each in calibrated.items() if self.detectors[name].pooled]
        views = [each.surprise for name, each in calibrated.items() if not self.detectors[name].pooled]
        if pool:
            views.append(self._pooled_surprise(pool))
        if len(views) == 1:
            return views[0]
        return _most_surprised(np.array(views))

    def _pooled_surprise(self, calibrated: list[Calibrated]) -> Floats:
        if len(calibrated) == 1:
            return calibrated[0].surprise
        pooled, total = _pool(np.array(calibrated))
        # However quiet the past was, the whole is no more surprising than independent parts would be.
        return np.minimum(self.combined.process(pooled).surprise, total)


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
        logarithm = np.log(1 + size) if size > 0.01 else np.log1p(size)  # log is faster, and exact enough there
        logarithms[row] = np.copysign(logarithm, scores[row])
    return logarithms


@kernel
def _most_surprised(views: Floats) -> Floats:
    """For each row, the surprise that any of its views is as surprised as its highest is: Šidák's correction."""
    result = np.full(views.shape[1], np.nan)
    for row in range(len(result)):
        highest = 0.0
        count = 0
        for view in range(len(views)):
            if not np.isnan(views[view, row]):
                highest = max(highest, views[view, row])
                count += 1
        if not count:
            continue
        # 1 - (1 - p)^n is p times this sum, which keeps its digits where p is tiny.
        chance_of_less = 1 - 10.0**-highest
        factor = 0.0
        for power in range(count):
            factor += chance_of_less**power
        result[row] = highest - np.log10(factor)
    return result


@kernel
def _pool(calibrated: Floats) -> tuple[Floats, Floats]:
    """For each row, the root mean square of its standardised scores and the sum of its surprises, bar any NaN."""
    rows = calibrated.shape[2]
    pooled = np.empty(rows)
    total = np.zeros(rows)
    for row in range(rows):
        squares = 0.0
        count = 0
        for detector in range(len(calibrated)):
            surprise = calibrated[detector, 0, row]
            standardised = calibrated[detector, 1, row]
            if not np.isnan(surprise):
                total[row] += surprise
                squares += standardised**2
                count += 1
        pooled[row] = np.sqrt(squares / count) if count else np.nan
    return pooled, total
