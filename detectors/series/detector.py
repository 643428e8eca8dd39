"""Point, contextual and collective anomalies in time series."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.contract import Detector, Rows, Verdict
from detectors.numerics.robust import deviation as deviation_from
from detectors.series.baseline import Baseline
from detectors.series.cadence import Cadence
from detectors.series.counters import Counters
from detectors.series.joint import Joint
from detectors.series.kinds import APART, STAYS_APART
from detectors.series.peaks import Peaks
from detectors.series.stage import Cells
from detectors.series.symptoms import Symptoms

_WARM_UP = 80  # points of a key

# Surprise by strength, as measured on noise of several kinds. Past 1 the tail is continued as a power law.
_STRENGTHS = np.array([-0.15, 0.07, 0.32, 0.58, 0.79, 1.0])
_SURPRISES = np.array([0.0, 0.3, 1.0, 2.0, 3.0, 4.0])
_TAIL_SLOPE = 2.0


class Diagnosis(NamedTuple):
    """What lies behind a verdict, for each cell."""

    strengths: Floats
    """Of each symptom. From 1 up it is an anomaly."""
    figures: Array
    """The `symptoms.FIGURES`."""
    misses: Floats
    """How far the value lies from what the key's other values suggest."""
    rates: Floats
    """What was judged: the value, or a counter's rise a step."""
    spans: Floats
    """The steps that a counter's rise took; 0 for any other value."""

    def culprits(self, row: int) -> list[int]:
        """The columns to blame, worst first. One that is odd in itself comes before those that it has left behind."""
        strengths = self.strengths[row]
        worst, own = strengths.max(axis=1), np.delete(strengths, (APART, STAYS_APART), axis=1).max(axis=1)
        order = np.lexsort((-worst, -np.where(own >= 1, own, 0))).tolist()
        return [column for column in order if worst[column] >= min(worst.max(), 1) > -np.inf]

    def symptom(self, row: int, column: int) -> int:
        """The plainest that is strong enough to be an anomaly, or else the strongest."""
        return int(np.minimum(self.strengths[row, column], 1).argmax())


class SeriesDetector(Detector):
    """Learns each series' level and seasons, measures each point for several symptoms, and scores the strongest.

    Each symptom is set against its own past peaks in that series, so the score is a surprise already and no series
    affects another's. With times it knows the day and the week; without, it takes rows as evenly spaced and finds
    only a season of up to about 340 rows. It needs 80 points of a key before it scores.

    >>> wave = np.sin(np.arange(500) / 10) + np.random.default_rng(0).normal(0, 0.1, 500)
    >>> wave[200:220] = 0
    >>> 200 <= np.nanargmax(SeriesDetector().process(wave).score) < 220
    np.True_
    """

    per_key = True
    calibrated = True
    learned = ("columns", "seen", "cadence", "counters", "baseline", "symptoms", "joint", "peaks")

    def __init__(self) -> None:
        self.seen: Ints = np.zeros(0, np.int64)
        self.cadence, self.counters, self.baseline = Cadence(), Counters(), Baseline()
        self.symptoms, self.joint, self.peaks = Symptoms(), Joint(), Peaks()

    def _process(self, rows: Rows, verdict: Verdict) -> Diagnosis:
        usable = np.isfinite(rows.values).sum(axis=1) > 0
        moments = self.cadence.place(rows, usable, rows.times)
        restart = np.repeat(moments["restart"][:, None], self.columns, axis=1)
        cells = Cells(rows.keys, restart, moments["in_order"].copy())
        rates, spans = self.counters.rates(rows.values, moments["elapsed"].copy(), cells)
        fits = self.baseline.fit(rates, moments, cells)
        measures = self.symptoms.measure(rates, fits, cells)
        misses = self.joint.measure(fits, cells, measures.sizes)
        strengths = self.peaks.strengths(measures, cells)
        self.seen = grown(self.seen, rows.keys)
        _conclude(rows.values, rows.keys, rows.fresh, usable, self.seen, rates, spans, fits, strengths, *verdict)
        verdict.score[:] = _surprise(verdict.score)
        return Diagnosis(strengths, measures.figures, misses, rates, spans)


@kernel
def _conclude(
    values: Floats,
    keys: Ints,
    fresh: Bools,
    usable: Bools,
    seen: Ints,
    rates: Floats,
    spans: Floats,
    fits: Array,
    strengths: Floats,
    strongest: Floats,
    expected: Floats,
    deviation: Floats,
) -> None:
    for row in range(len(values)):
        seen[keys[row]] = usable[row] + (0 if fresh[row] else seen[keys[row]])
        if not usable[row] or seen[keys[row]] <= _WARM_UP:
            continue
        strongest[row] = -np.inf
        for column in range(values.shape[1]):
            fit, rate, span = fits[row, column], rates[row, column], spans[row, column]
            if np.isnan(fit["expected"]):
                continue
            expected[row, column] = values[row, column] - (rate - fit["expected"]) * span if span else fit["expected"]
            spread = fit["spread"] * fit["leeway"] * fit["unit"]
            deviation[row, column] = deviation_from(rate, fit["expected"], spread)
            for strength in strengths[row, column]:
                strongest[row] = max(strongest[row], strength)


def _surprise(strengths: Floats) -> Floats:
    return np.asarray(np.interp(strengths, _STRENGTHS, _SURPRISES) + _TAIL_SLOPE * np.log(np.maximum(strengths, 1)))
