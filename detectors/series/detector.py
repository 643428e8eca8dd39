"""Point, contextual and collective anomalies in time series."""

from typing import ClassVar

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.contract import Detector, Rows, Verdict
from detectors.numerics import robust
from detectors.series.baseline import Baseline
from detectors.series.cadence import Cadence
from detectors.series.conditions import Conditions
from detectors.series.counters import Counters
from detectors.series.diagnosis import Evidence, SeriesDiagnosis
from detectors.series.features import DISPLACEMENT, SUDDENNESS, Features
from detectors.series.joint import Joint
from detectors.series.leaks import Leaks
from detectors.series.model import COMMON, Model, severity, shipped
from detectors.series.outages import Outages
from detectors.series.pooling import LONE, Pooling
from detectors.series.ranks import Ranks
from detectors.series.stage import Cells

WARM_UP = 80  # points of a key

# Surprises that are a matter of policy. At the default rate, a warning starts at 4 and a critical alert at 7.
_OUTAGE = 12.0
_LEAK = 4.5
_LEAK_DOUBLING = 1.5
_MAX_LEAK = 10.0
_MAX_SLIGHT = 5.5
_SLIGHT_CHANGE = 0.01  # of the expected value; of 1 in a series that has only ever been zero


class SeriesDetector(Detector):
    """Learns each series' level and seasons, sets each point against the series' own past, and asks a fitted model.

    The score is a surprise already, and no key affects another's. With times it knows the day and the week; without,
    it takes rows as evenly spaced and finds only a season of up to about 340 rows. It needs 80 points of a key before
    it scores.

    >>> wave = np.sin(np.arange(500) / 10) + np.random.default_rng(0).normal(0, 0.1, 500)
    >>> wave[200:220] = 0
    >>> 200 <= np.nanargmax(SeriesDetector().process(wave).score) < 220
    np.True_
    """

    per_key = True
    calibrated = True
    learned = (
        "columns",
        "seen",
        "cadence",
        "counters",
        "outages",
        "baseline",
        "joint",
        "features",
        "leaks",
        "pooling",
        "ranks",
        "conditions",
    )

    model: ClassVar[Model | None] = None
    """Stands in for the shipped one, while a model that was fitted otherwise is measured."""

    def __init__(self) -> None:
        self.seen: Ints = np.zeros(0, np.int64)
        self.cadence = Cadence()
        self.counters = Counters()
        self.outages = Outages()
        self.baseline = Baseline()
        self.joint = Joint()
        self.features = Features()
        self.leaks = Leaks()
        self.pooling = Pooling()
        self.ranks = Ranks()
        self.conditions = Conditions()

    def examine(self, rows: Rows, usable: Bools) -> tuple[Evidence, Cells]:
        """Run the stages that need no model, and learn from the rows. The model is fitted on what this gives."""
        moments = self.cadence.place(rows, usable, rows.times)
        restart = np.repeat(moments["restart"][:, None], rows.values.shape[1], axis=1)
        cells = Cells(rows.keys, restart, moments["in_order"].copy())
        values, spans = self.counters.rates(rows.values, moments["elapsed"].copy(), cells)
        outages = self.outages.find(values, moments, cells)
        fits = self.baseline.fit(values, moments, outages, cells)
        misses = self.joint.misses(fits, cells)
        described = self.features.describe(values, fits, misses, cells)
        leaks = self.leaks.find(fits, moments, cells)
        return Evidence(values, spans, outages, fits, misses, described, leaks), cells

    def _conclude(self, model: Model, evidence: Evidence, cells: Cells) -> tuple[Floats, SeriesDiagnosis]:
        """Each row's surprise by this model, and what lies behind it."""
        features = evidence.described.features
        known = evidence.described.known
        modelled_cells, modelled_rows = self._by_model(model, evidence, cells)
        sudden = np.where(known, features[..., SUDDENNESS], -np.inf)
        sudden_cells, sudden_rows = self._by_suddenness(model, sudden, cells)
        by_rule = _surprise_by_rule(evidence)
        by_cell = np.where(known, np.max([modelled_cells, sudden_cells, by_rule], axis=0), -np.inf)

        by_severity = model.series.severity.surprise(severity(modelled_rows, sudden.max(axis=1)))
        surprise = np.max([by_severity, sudden_rows, by_rule.max(axis=1)], axis=0)
        by_displacement = model.series.displacement.surprise(features[..., DISPLACEMENT].max(axis=1))
        surprise = np.where(surprise > COMMON, surprise, np.minimum(by_displacement, COMMON))
        _cap_slight_changes(surprise, by_cell, evidence)

        condition = self.conditions.follow(evidence, by_cell, surprise, cells)
        return surprise, SeriesDiagnosis(condition, evidence, by_cell)

    def _by_model(self, model: Model, evidence: Evidence, cells: Cells) -> tuple[Floats, Floats]:
        """The surprise of each cell, and of each row."""
        described = evidence.described
        log_odds = np.where(described.known, model.series.experts.log_odds(described.features), -np.inf)
        of_cells = model.series.scale.surprise(log_odds)
        of_rows = of_cells.max(axis=1)
        if of_cells.shape[1] > 1:
            pooled = self.pooling.pool(log_odds, described.features, described.known, cells)
            together = model.keys.scale.surprise(model.keys.experts.log_odds(pooled))
            alone = np.minimum(of_rows, model.keys.lone.surprise(pooled[:, LONE]))
            of_rows = np.where(described.known.sum(axis=1) > 1, np.maximum(together, alone), of_rows)
        return of_cells, of_rows

    def _by_suddenness(self, model: Model, sudden: Array, cells: Cells) -> tuple[Floats, Floats]:
        """Likewise. This ranks the points that the model does not take for faults, and so fills a higher rate."""
        of_cells = model.series.suddenness.surprise(sudden)
        among_real_series = of_cells.max(axis=1) - np.log10(sudden.shape[1])  # each value is another chance
        return of_cells, np.maximum(among_real_series, self.ranks.surprises(sudden.max(axis=1), cells))

    def _process(self, rows: Rows, verdict: Verdict) -> SeriesDiagnosis:
        usable = np.asarray(np.isfinite(rows.values).any(axis=1))
        evidence, cells = self.examine(rows, usable)
        self.seen = grown(self.seen, rows.keys)
        is_scored = _past_warm_up(rows.keys, rows.fresh, usable, self.seen)
        evidence.described.known[~is_scored] = False  # or else the wild odds of a key's start would count as its peaks
        surprise, diagnosis = self._conclude(self.model or shipped(), evidence, cells)
        verdict.score[is_scored] = surprise[is_scored]
        _compare(rows.values, is_scored, evidence.values, evidence.spans, evidence.fits, *verdict[1:])
        return diagnosis


def _surprise_by_rule(evidence: Evidence) -> Floats:
    """Of each cell that is part of an outage or a leak; 0 for the others."""
    surprise = np.where(evidence.outages, _OUTAGE, 0.0)
    leaking = evidence.leaks["size"] > 0
    if leaking.any():
        of_leaks = np.minimum(_LEAK + _LEAK_DOUBLING * np.log2(evidence.leaks["size"][leaking]), _MAX_LEAK)
        surprise[leaking] = np.maximum(surprise[leaking], of_leaks)
    return surprise


def _cap_slight_changes(surprise: Floats, by_cell: Floats, evidence: Evidence) -> None:
    """However unusual it is, a change that is too slight to matter is no more than a warning."""
    rows = np.flatnonzero(surprise > _MAX_SLIGHT)
    if not len(rows):
        return
    fits, leaks = evidence.fits[rows], evidence.leaks[rows]
    change = np.abs(np.where(leaks["size"] > 0, fits["value"] - leaks["start"], fits["error"] * fits["leeway"]))
    scale = np.abs(fits["expected"])
    was_idle = scale <= _SLIGHT_CHANGE * fits["unit"]
    is_slight = change * fits["unit"] < _SLIGHT_CHANGE * np.where(was_idle, 1.0, scale)
    is_blamed = by_cell[rows] >= np.minimum(by_cell[rows].max(axis=1, keepdims=True), _MAX_SLIGHT)
    capped = rows[~(is_blamed & (evidence.outages[rows] | ~is_slight)).any(axis=1)]
    surprise[capped] = _MAX_SLIGHT


@kernel
def _past_warm_up(keys: Ints, fresh: Bools, usable: Bools, seen: Ints) -> Bools:
    is_past = np.zeros(len(keys), np.bool_)
    for row in range(len(keys)):
        if fresh[row]:
            seen[keys[row]] = 0
        if usable[row]:
            seen[keys[row]] += 1
            is_past[row] = seen[keys[row]] > WARM_UP
    return is_past


@kernel
def _compare(
    given: Floats, is_scored: Bools, values: Floats, spans: Floats, fits: Array, expected: Floats, deviation: Floats
) -> None:
    """Fill in what was expected of each cell as it was given, and its deviation from that."""
    for row in range(len(given)):
        for column in range(given.shape[1]):
            fit = fits[row, column]
            value = values[row, column]
            span = spans[row, column]
            if not is_scored[row] or np.isnan(fit["expected"]):
                continue
            expected[row, column] = given[row, column] - (value - fit["expected"]) * span if span else fit["expected"]
            spread = fit["spread"] * fit["leeway"] * fit["unit"]
            deviation[row, column] = robust.deviation(value, fit["expected"], spread)
