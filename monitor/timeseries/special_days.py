"""Holidays and month ends in detection: what the detectors are given on them, and what is said of their verdicts."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from detectors import Ensemble
from detectors.arrays import Array, Bools, Floats, Ints
from detectors.calendar.days import HOLIDAY, Calendar, calendar_with, date_of
from detectors.calendar.screen import Screen, Screened
from detectors.contract import NORMAL, ONGOING, Rows, Times
from monitor.alerts.reasons import Reason
from monitor.common import wording
from monitor.common.zones import from_wall_clock, wall_clock
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.inputs import Baseline, FeatureExtractor, compare
from monitor.scoring.scorer import EnsembleScorer, ScoredBatch
from monitor.stream.slots import Keys
from monitor.timeseries.schedule import Window

_COLLAPSE = 12.0  # the surprise that the series detector gives an outage


def holidays_between(config: Config, start: int, end: int) -> list[Window]:
    """Each from midnight to midnight on the clock of `fields.time_zone`, for a chart to shade."""
    zone = config.fields.time_zone
    first, last = map(date_of, wall_clock(np.array([start, end]), zone).tolist())
    windows = []
    for day, name in calendar_with(config.calendar.holidays).holidays(first, last).items():
        midnights = ((day - date(1970, 1, 1)).days + np.arange(2)) * wording.DAY
        begins, ends = from_wall_clock(midnights, zone).tolist()
        windows.append(Window(begins, ends, name, {}))
    return windows


class Screening(NamedTuple):
    """One batch, as the calendar sees it."""

    given: Floats
    cells: Screened
    walls: Ints
    columns: tuple[str, ...]
    calendar: Calendar

    @classmethod
    def of(cls, screen: Screen, values: Floats, keys: Keys, times: Times, columns: tuple[str, ...]) -> "Screening":
        cells = screen.process(Rows(values, keys.slots, keys.fresh, times))
        return cls(values, cells, times.wall, columns, screen.calendar)

    @property
    def for_detectors(self) -> Floats:
        return np.where(self.cells.explained, np.nan, self.given)

    def score(self, score: Floats) -> Floats:
        """A row that the calendar explains is calm."""
        is_calm = self._is_explained | self._misleads
        return np.where(self.cells.collapsed.any(axis=1), np.maximum(score, _COLLAPSE), np.where(is_calm, 0.0, score))

    def condition(self, condition: Array | None) -> Array | None:
        """A detector that has not seen a fault end takes it to go on."""
        if condition is None:
            return None
        condition = np.where(self._is_explained, NORMAL, condition)
        return np.where(self.cells.collapsed.any(axis=1), ONGOING, condition).astype(np.int8)

    @property
    def _misleads(self) -> Bools:
        """Each row of which the detectors saw no other kind of cell."""
        misleads = self.cells.misleads
        return np.asarray(misleads.any(axis=1) & (misleads | np.isnan(self.for_detectors)).all(axis=1))

    @property
    def _is_explained(self) -> Bools:
        """Each row of which the calendar leaves nothing to the detectors."""
        return np.asarray(self.cells.explained.any(axis=1) & np.isnan(self.for_detectors).all(axis=1))

    def expectation(self, expected: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """The detectors' own, which are of an ordinary day, with the calendar's in their place where it has any."""
        cells = self.cells
        is_special = ~np.isnan(cells.expected)
        own = np.where(cells.is_rise, self.given + cells.expected - cells.observed, cells.expected)
        return np.where(is_special, own, expected), np.where(is_special, cells.spread, spread)

    def baseline(self, ordinary: Baseline) -> Baseline:
        is_special = ~np.isnan(self.cells.expected)
        if not is_special.any():
            return ordinary
        expected, spread = self.expectation(ordinary.expected, ordinary.spread)
        deviation = (self.given - expected) / np.where(spread > 0, spread, np.inf)
        return Baseline(expected, np.where(is_special, deviation, ordinary.deviation), spread)

    def reasons(self, row: int, reasons: list[Reason], basis: str = "") -> list[Reason]:
        return [self._reason(row, each, basis) for each in reasons]

    def _reason(self, row: int, reason: Reason, basis: str) -> Reason:
        field = reason["field"]
        cell = row, self.columns.index(field)
        if np.isnan(self.cells.expected[cell]):
            return reason
        name = f"the rise in {field}" if self.cells.is_rise[cell] else field
        observed = wording.rounded(float(self.cells.observed[cell]), 10)
        finding = compare(name, observed, float(self.cells.expected[cell]), f"{basis} {self._occasion(row)}".lstrip())
        return finding._replace(field=field).by(reason["detector"])

    def _occasion(self, row: int) -> str:
        facts = self.calendar.facts(self.walls[row : row + 1])[0]
        if facts["holiday"] == HOLIDAY:
            return f"on {self.calendar.name_of(date_of(int(self.walls[row])))}"
        return "at the turn of a month" if facts["month_end"] else "next to a holiday"


class SeriesScorer(EnsembleScorer):
    """The detectors, behind the calendar."""

    learned = (*EnsembleScorer.learned, "screen")

    def __init__(self, config: Config, features: FeatureExtractor, ensemble: Ensemble) -> None:
        super().__init__(features, ensemble)
        self.fields = config.fields
        self.screen = Screen(calendar_with(config.calendar.holidays))

    def score(self, events: Events, keys: Keys, watermark: Ints) -> ScoredBatch:
        times = Times(events.time, wall_clock(events.time, self.fields.time_zone))
        screening = Screening.of(self.screen, events.values, keys, times, self.fields.values)
        if screening.cells.is_ordinary:
            return super().score(events, keys, watermark)
        scored = super().score(replace(events, values=screening.for_detectors), keys, watermark)
        ordinary = scored.baseline
        assert ordinary
        return scored._replace(
            score=screening.score(scored.score),
            condition=screening.condition(scored.condition),
            reasons=lambda row: screening.reasons(row, scored.reasons(row)),
            baseline=lambda: screening.baseline(ordinary()),
        )
