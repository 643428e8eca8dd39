"""Forecasts series as they arrive, and warns before one crosses a limit."""

from collections import deque

import numpy as np

from detectors.arrays import Bools, Floats, Ints
from detectors.forecast import Outlook
from detectors.forecast.outlook import Outlooks
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.alerts.reasons import Finding, Reason
from monitor.common import wording
from monitor.config.schema import Config
from monitor.config.series import Limit
from monitor.timeseries.names import Names
from monitor.timeseries.snapshot import Points, SeriesSnapshot

_MAX_UNSEEN, _MAX_UNSEEN_ROWS = 4096, 200_000
_RESOLVE_AFTER = 2  # forecasts
_LIKELY, _CERTAIN = 1.0, 4.0  # above the threshold: the forecast crosses, or its whole band does


class ForecastWatch(Stateful):
    """Without a limit, only the series that the board shows are forecast."""

    learned = ("outlook", "board", "incidents")

    def __init__(self, config: Config, columns: tuple[str, ...], names: Names) -> None:
        forecasts, self.names, self.threshold = config.forecasts, names, config.alerts.threshold
        self.limits = [(limit, columns.index(limit.value)) for limit in forecasts.limits if limit.value in columns]
        self.outlook = Outlook(horizon=forecasts.horizon, every=forecasts.every)
        self.board = SeriesSnapshot(
            config.metrics.series if _may_be_published(names.field, config) else 0, columns, names
        )
        self.incidents = Incidents(config.name, "forecast", Policy(self.threshold, _RESOLVE_AFTER, 0))
        self._unseen: deque[Points] = deque()
        self._unseen_rows = 0

    def watch(self, points: Points) -> list[tuple[int, Alert]]:
        self.board.admit(points.keys)
        if self.limits:
            return self._warn(points, self._forecast(points))
        shown = points.where(np.flatnonzero(points.keys.slots < self.board.size))
        if len(shown.row):
            self._unseen.append(shown)
            self._unseen_rows += len(shown.row)
        while len(self._unseen) > _MAX_UNSEEN or (self._unseen_rows > _MAX_UNSEEN_ROWS and len(self._unseen) > 1):
            self._unseen_rows -= len(self._unseen.popleft().row)
        return []

    def publish(self) -> None:
        """Bring the board up to date. Forecasts that raise no alert are made only now, when someone may look."""
        if self._unseen:
            points = Points.join(self._unseen)
            # A new key's first point may have been dropped unseen, and it must not inherit another's past.
            slots, first = np.unique(points.keys.slots, return_index=True)
            points.keys.fresh[first] |= self.board.is_blank(slots)
            self._forecast(points)
        self._unseen, self._unseen_rows = deque(), 0

    def _forecast(self, points: Points) -> Outlooks:
        made = self.outlook.process(points.values, *points.keys, times=points.time)
        self.board.show(points, made)
        return made

    def _warn(self, points: Points, made: Outlooks) -> list[tuple[int, Alert]]:
        score = np.full(len(points.row), np.nan)
        score[made.row] = 0.0
        found: dict[int, list[Reason]] = {}
        for limit, column in self.limits:
            side, level = limit.side
            crossing = side * made.point > side * level
            surely = side * (made.lower if side > 0 else made.upper) > side * level
            for index in np.flatnonzero(crossing.any(axis=1) & (made.column == column)).tolist():
                row = int(made.row[index])
                score[row] = max(score[row], self.threshold + (_CERTAIN if surely[index].any() else _LIKELY))
                path = made.time[index], made.point[index], crossing[index]
                finding = _crossing(limit, float(points.values[row, column]), int(points.time[row]), *path)
                found.setdefault(row, []).append(finding.by("forecast"))

        def describe(point: int) -> Subject:
            return self.names.subject(int(points.keys.slots[point]), int(points.row[point]) + 1, found[point])

        alerts = self.incidents.follow(Scored(score, points.keys, points.time, points.time, describe))
        return [(int(points.row[point]), alert) for point, alert in alerts]


def _may_be_published(field: str | None, config: Config) -> bool:
    """Only under `metrics` does a key name a series. Elsewhere a key or an entity may be a card or a customer."""
    fields = config.fields
    series_key = fields.key if config.preset == "metrics" else None
    return field in (None, series_key, *fields.categories, fields.currency, fields.status)


def _crossing(limit: Limit, value: float, now: int, times: Ints, forecast: Floats, beyond: Bools) -> Finding:
    (side, level), step = limit.side, int(beyond.argmax())
    where = f"{'above' if side > 0 else 'below'} the limit of {level:,.15g}"
    if side * value > side * level and beyond.all():
        outlook = f"stay {where}"
    else:
        wait, when = wording.duration((times[step] - now) / wording.SECOND), wording.timestamp(int(times[step]))
        outlook = f"be {where} in {wait}, at {when}"
    text = f"{limit.value} is {wording.number(value)}, and forecast to {outlook}"
    return Finding(limit.value, value, wording.rounded(float(forecast[step]), 6), text)
