"""Point, contextual and collective anomalies in time series."""

from typing import ClassVar

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.contract import NORMAL, ONGOING, Detector, Rows, Verdict
from detectors.numerics import robust
from detectors.series import control_charts
from detectors.series.baseline import Baseline
from detectors.series.cadence import Cadence
from detectors.series.conditions import Conditions
from detectors.series.counters import Counters
from detectors.series.diagnosis import Evidence, SeriesDiagnosis
from detectors.series.features import NAMES, Described, Features
from detectors.series.joint import Joint
from detectors.series.leaks import Leaks
from detectors.series.model import Model, shipped
from detectors.series.outages import Outages
from detectors.series.pooling import Pooling
from detectors.series.ranks import Ranks
from detectors.series.stage import Cells

WARM_UP = 80  # points of a key

# Surprises that are a matter of policy. At the default rate, a warning starts at 4 and a critical alert at 7.
_FAULT, _SIZE_WEIGHT = 4.0, 1.0
_HANDICAP, _FURTHER_HANDICAP = 0.9, 0.33  # of one value among two, and for each further value
_MAX_HEARD_ALONE = 16  # values of a key; among more, only the pooled evidence counts
_OUTAGE = 12.0
_LEAK, _LEAK_DOUBLING, _MAX_LEAK = 4.5, 1.5, 10.0
_MAX_SLIGHT = 5.5
_SLIGHT_CHANGE = 0.01  # of the expected value; of 1 in a series that has only ever been zero

_SIZE = NAMES.index("jump/noise")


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
        self.cadence, self.counters, self.outages, self.baseline = Cadence(), Counters(), Outages(), Baseline()
        self.joint, self.features, self.leaks = Joint(), Features(), Leaks()
        self.pooling, self.ranks, self.conditions = Pooling(), Ranks(), Conditions()

    def examine(self, rows: Rows) -> tuple[Evidence, Cells]:
        """Run the stages that need no model, and learn from the rows. The model is fitted on what this gives."""
        moments = self.cadence.place(rows, _usable(rows), rows.times)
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
        cell_odds, row_odds = self._log_odds(model, evidence.described, cells)
        by_rule = _surprise_by_rule(evidence)
        by_chart = control_charts.surprises(evidence.described, evidence.fits)
        by_cell = np.max([model.surprise(cell_odds), by_chart, by_rule], axis=0)
        by_cell[~evidence.described.known] = -np.inf
        by_model = _with_size(model.surprise(row_odds), evidence.described.features)
        by_rank = self.ranks.surprises(row_odds, cells)
        by_worst = by_cell.max(axis=1) - _handicap(by_cell.shape[1])
        surprise = np.max([by_model, by_rank, by_worst, by_rule.max(axis=1)], axis=0)
        _cap_slight_changes(surprise, by_cell, evidence)

        conditions = self.conditions.follow(evidence.values, evidence.fits, evidence.described.figures, by_cell, cells)
        is_ongoing = ((by_rule > 0) | (conditions == ONGOING)).any(axis=1)
        condition = np.where(is_ongoing, ONGOING, conditions.max(axis=1, initial=NORMAL)).astype(np.int8)
        return surprise, SeriesDiagnosis(condition, evidence, by_cell)

    def _log_odds(self, model: Model, described: Described, cells: Cells) -> tuple[Floats, Floats]:
        """Of each cell, and of each row; minus infinity where there are no features."""
        of_cells = np.where(described.known, model.log_odds(described.features), -np.inf)
        of_rows = of_cells.max(axis=1)
        if of_cells.shape[1] > 1:
            pooled = self.pooling.pool(of_cells, described.features, described.known, cells)
            of_rows = np.where(described.known.sum(axis=1) > 1, model.of_keys.log_odds(pooled), of_rows)
        return of_cells, of_rows

    def _process(self, rows: Rows, verdict: Verdict) -> SeriesDiagnosis:
        evidence, cells = self.examine(rows)
        surprise, diagnosis = self._conclude(self.model or shipped(), evidence, cells)
        self.seen = grown(self.seen, rows.keys)
        is_scored = _past_warm_up(rows.keys, rows.fresh, _usable(rows), self.seen)
        verdict.score[is_scored] = surprise[is_scored]
        _compare(rows.values, is_scored, evidence.values, evidence.spans, evidence.fits, *verdict[1:])
        return diagnosis


def _usable(rows: Rows) -> Bools:
    return np.asarray(np.isfinite(rows.values).any(axis=1))


def _handicap(columns: int) -> float:
    """What one value's own surprise loses in its key's score: among many values, one is often far out."""
    if columns == 1:
        return 0.0
    if columns > _MAX_HEARD_ALONE:
        return np.inf
    return _HANDICAP + _FURTHER_HANDICAP * (columns - 2)


def _with_size(surprise: Floats, features: Array) -> Floats:
    """The model tells faults from the normal, and not grave ones from slight. So a fault's size adds to its score."""
    size = np.maximum(features[..., _SIZE].max(axis=1), 0)
    return np.asarray(surprise + _SIZE_WEIGHT * size * np.clip(surprise - _FAULT, 0, 1))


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
            fit, value, span = fits[row, column], values[row, column], spans[row, column]
            if not is_scored[row] or np.isnan(fit["expected"]):
                continue
            expected[row, column] = given[row, column] - (value - fit["expected"]) * span if span else fit["expected"]
            spread = fit["spread"] * fit["leeway"] * fit["unit"]
            deviation[row, column] = robust.deviation(value, fit["expected"], spread)
