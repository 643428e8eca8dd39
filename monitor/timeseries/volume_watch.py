"""The volume of irregular events, such as payments: buckets whose counts and totals vary by chance."""

import numpy as np
import scipy  # which loads `special` only when it is used

from detectors import Ensemble
from detectors.arrays import Floats
from detectors.contract import Times
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.masking import CARD_SIZED
from monitor.config.schema import Config
from monitor.scoring.inputs import Baseline, Explain, Inputs, View, compare
from monitor.timeseries.bucket_watch import BucketWatch
from monitor.timeseries.buckets import ABSOLUTE_SUM, MAX, MIN, Closed
from monitor.timeseries.points import Points

_MIN_CHANGE = 0.125  # of an amount's logarithm, that counts as one deviation
_MAX_ONE_EVENT_SHARE = 0.25  # of a bucket's amounts; beyond it they are left to that event's own score
_COLLAPSE = 2.7  # deviations by which a count falls before it scores without any history
_SURPRISE_A_DOUBLING = 3.5  # of that fall
_FEW_EVENTS = 10.0  # expected in a bucket, below which a count's square root is far from normal
_FEW_TO_MISS = 5.0  # expected, below which chance alone leaves one bucket in 150 or more empty
_ROOT_BIAS = 0.5  # by which a small mean count exceeds the one that its mean square root stands for
_RATE_LEEWAY = 1.25
_MIN_CHANCE = 1e-300
_BLURRED_DIGITS = 6


class VolumeWatch(BucketWatch):
    """Its detectors see each measure with its variance stabilised, so that chance alone moves it by about 1."""

    learned = (*BucketWatch.learned, "resolution")
    margin = 2.0  # a bucket speaks for everyone, so it must be a hundred times rarer than a flagged event

    def __init__(self, config: Config, ensemble: Ensemble, tag_prefix: str) -> None:
        super().__init__(config, ensemble, tag_prefix, key_names_a_series=False)
        self.resolution = 0  # of the events' times, in buckets
        self._basis = f"in {wording.duration(self.buckets.width / wording.SECOND)}"
        self._has_count = "count" in self.measures  # as the first column

    def _measure(self, closed: Closed) -> Floats:
        """Where events are dated by the hour or the day, the buckets in between are no drop in volume."""
        is_empty = closed.events == 0
        resolutions = np.gcd.accumulate(np.append(self.resolution, np.where(is_empty, 0, closed.number)))[1:]
        self.resolution = int(resolutions[-1])
        values = super()._measure(closed)
        values[is_empty & (resolutions != 1)] = np.nan
        self._blur_cards(closed, values)
        return values

    def _blur_cards(self, closed: Closed, values: Floats) -> None:
        """A card number that has landed among the amounts would show through their published sum or mean."""
        largest = np.maximum(closed.figures[..., MAX], -closed.figures[..., MIN])
        amounts = values[:, 1:] if self._has_count else values
        for row in np.flatnonzero((largest >= CARD_SIZED[0]).any(axis=1)).tolist():
            amounts[row] = [float(f"{amount:.{_BLURRED_DIGITS}g}") for amount in amounts[row].tolist()]

    def _inputs(self, closed: Closed, values: Floats, times: Times) -> Inputs:
        def explainer(column: int) -> Explain:
            def explain(row: int, expected: float) -> Finding:
                usual = self._in_own_units(np.full((1, len(self.columns)), expected))[0, column]
                observed = wording.rounded(float(values[row, column]), 10)
                return compare(self.columns[column], observed, float(usual), self._basis)

            return explain

        view = View(self._stabilised(closed, values), [explainer(column) for column in range(len(self.columns))])
        return Inputs(view, view, times)

    def _adjusted(self, points: Points, baseline: Baseline) -> Points:
        """A collapse of the count needs no history to be strange. A handful of events is no stranger than chance."""
        falls = -baseline.deviation[:, 0] if self._has_count else np.zeros(len(points.row))
        score = np.maximum(points.score, _SURPRISE_A_DOUBLING * np.log2(np.maximum(falls / _COLLAPSE, 1)))
        expected = self._in_own_units(points.expected)
        if self._has_count:
            counts = points.values[:, 0]
            is_sparse = (expected[:, 0] < _FEW_EVENTS) & (counts >= expected[:, 0])
            score = np.where(is_sparse, np.minimum(score, _surprise_of_arrivals(counts, expected[:, 0])), score)
            could_be_empty = (expected[:, 0] < _FEW_TO_MISS) & (counts < expected[:, 0])
            score = np.where(could_be_empty, np.minimum(score, _surprise_of_few(counts, expected[:, 0])), score)
        spread = self._in_own_units(points.expected + points.spread) - expected
        return points._replace(score=score, expected=expected, spread=spread)

    def _incident_scores(self, closed: Closed, score: Floats) -> Floats:
        """An empty bucket is never calm: an outage is not over while it lasts."""
        return np.where((closed.events == 0) & (score <= self.threshold), np.nan, score)

    def _stabilised(self, closed: Closed, values: Floats) -> Floats:
        amounts = values[:, 1:] if self._has_count else values
        largest = np.maximum(closed.figures[..., MAX], -closed.figures[..., MIN])
        is_shared = largest < _MAX_ONE_EVENT_SHARE * closed.figures[..., ABSOLUTE_SUM]
        measures_a_value = amounts.shape[1] // max(self.value_count, 1)
        is_usable = np.tile(is_shared, measures_a_value) & (amounts > 0)
        stabilised = np.log(np.where(is_usable, amounts, np.nan)) / _MIN_CHANGE
        if self._has_count:
            return np.column_stack([2 * np.sqrt(values[:, 0]), stabilised])
        return np.asarray(stabilised)

    def _in_own_units(self, stabilised: Floats) -> Floats:
        values = np.exp(np.minimum(stabilised * _MIN_CHANGE, 700))  # beyond it, the power overflows
        if self._has_count:
            values[:, 0] = (np.maximum(stabilised[:, 0], 0) / 2) ** 2
        return np.asarray(values)


def _surprise_of_arrivals(counts: Floats, expected: Floats) -> Floats:
    """Of at least so many random arrivals. Their rate is itself uncertain, so it is taken to be a little higher."""
    chance = scipy.special.pdtrc(np.maximum(counts - 1, 0), _RATE_LEEWAY * expected + _ROOT_BIAS)
    return np.asarray(-np.log10(np.maximum(chance, _MIN_CHANCE)))


def _surprise_of_few(counts: Floats, expected: Floats) -> Floats:
    """Of at most so many random arrivals."""
    return np.asarray(-np.log10(np.maximum(scipy.special.pdtr(counts, expected), _MIN_CHANCE)))
