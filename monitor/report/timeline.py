"""The charts of a stream: its scores and incidents over time, and its series with what was expected of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from detectors.arrays import Array, Floats, Ints
from detectors.numerics.robust import NORMAL_95
from detectors.numerics.timestamps import without_strays
from monitor.alerts.alert import Prospect, pages
from monitor.common.thinning import peaks, thinned
from monitor.common.wording import SECOND, clock_time, duration
from monitor.common.zones import wall_clock
from monitor.config.schema import Config
from monitor.presets.registry import preset_of
from monitor.report import figures
from monitor.report.calendar_spans import CalendarSpans
from monitor.report.figures import AMBER, GREY, MIST, RED, SAND, SLATE, Panel, Trace
from monitor.report.incident import EARLIER, Incident
from monitor.report.incident_words import WHOLE_STREAM
from monitor.report.limits import limits_on
from monitor.report.page import Chart, Choice, Figure
from monitor.report.recording import Series, Snapshot
from monitor.report.text import label
from monitor.report.trail import with_outages
from monitor.report.usual_range import usual_range
from monitor.report.watch_recording import MAX_VALUES

_TROUBLED_SHARE = 4  # a series with incidents gets so many times the points
_FEW = 200  # incidents, beyond which their marks would hide a series
_DENSE = 2000  # points that would hide a band behind them
_POINTS = 32_000  # on a page
_PANEL_POINTS = 12_000
_SCORE_POINTS = 3000
_FORECAST_STEPS = 500
_MIN_TIMES_IN_VIEW = 20  # among fewer, none is left out as a stray
_MAX_SQUEEZE = 4  # what lies far from the rest is in view unless it makes an axis so many times as long
_COLOURS = {"warning": AMBER, "critical": RED}
_LARGE = {"size": 8, "line": {"color": "#fff", "width": 1}}
_ONE_UNIT = {"1 s": "second", "1 min": "minute", "1 h": "hour", "1 d": "day"}
_HOW = "Each mark is an incident at its peak: choose one to open it. Drag to zoom."
_OFF_THE_LINE = "A mark off the line is about a time bucket, a silence, a forecast or the input."
_TOTALS = (
    "The pale band holds 95% of the totals at times that are as busy. "
    "A total can alert only where it has the darker band, and so is made of many payments."
)
_SCALE = "A score of 3 is as rare as one normal event in a thousand. Above the dotted line, events are flagged."


class Timeline:
    def __init__(self, config: Config, snapshot: Snapshot, live: bool) -> None:
        self._points = _POINTS // 4 if live else _POINTS
        self.config = config
        self.snapshot = snapshot
        self.dates = bool(config.fields.time)
        self._series = {each.id: each for each in snapshot.series}
        self.calendar: CalendarSpans | None = None
        if self.dates and len(snapshot.scores):
            self.calendar = CalendarSpans(config, snapshot.schedules, *_usual_span(snapshot.scores["x"]))

    def charts(self) -> list[Chart]:
        scores, series = self.snapshot.scores, self.snapshot.series
        if not series and np.isnan(scores["score"]).all():
            return []
        paging = [each for each in self.snapshot.incidents if pages(each.alert)]
        overall = self._score_panel(_highest_at_each_time(scores), self.config.alerts.threshold, paging, _SCORE_POINTS)
        scale = _SCALE
        if any(each.alert["kind"] not in ("event", "group") for each in paging):
            scale += f" {_OFF_THE_LINE}"
        if len(series) > 1:
            figure = self._figure([overall._replace(title="highest score of all series")], scores, {})
            return [Chart("Timeline", [Choice(figure)], f"{_HOW} {scale}"), self._picker()]
        panels = [panel for each in series for panel in self._value_panels(each, self._points)]
        figure = self._figure([*panels, overall], scores, series[0].labels if series else {})
        return [Chart("Timeline", [Choice(figure)], f"{_HOW} {scale} {self._remarks_on_values()}")]

    def axis(self, x: Ints) -> Array:
        x = np.ascontiguousarray(x)
        return wall_clock(x, self.config.fields.time_zone).astype("M8[us]") if self.dates else x

    def when(self, x: int) -> str:
        if self.dates:
            return clock_time(x, self.config.fields.time_zone)
        return "earlier" if x == EARLIER else str(x)

    def series_of(self, incident: Incident) -> Series | None:
        series = self._series.get(incident.series) if incident.series else None
        return series if series and series.since <= incident.peak.number else None

    def observed(self, points: Array, column: int, **style: float) -> list[Trace]:
        """A value's line, on the band that was expected of it."""
        x = self.axis(points["x"])
        values = points["values"][:, column]
        spread = pd.Series(points["spread"][:, column]).ffill().to_numpy() * NORMAL_95
        expected = points["expected"][:, column]
        floor = -np.inf if (values < 0).any() else 0
        lower = np.maximum(expected - spread, floor)
        upper = np.maximum(expected + spread, floor)
        line = figures.line("observed", x, values, SLATE, **style) | {"opacity": 0.6 if len(points) > _DENSE else 1}
        return [figures.band("expected (95%)", x, lower, upper), line]

    def foreseen(self, prospect: Prospect) -> list[Trace]:
        point, lower, upper = np.array([prospect["point"], prospect["lower"], prospect["upper"]])
        steps = thinned(_FORECAST_STEPS, point)
        x = self.axis(np.array(prospect["time"])[steps])
        return [
            figures.band("forecast's interval", x, lower[steps], upper[steps], SAND),
            figures.line("forecast", x, point[steps], AMBER, width=2),
        ]

    def with_limits(
        self,
        traces: list[Trace],
        name: str,
        labels: dict[str, str],
        points: Array,
        values: Floats,
        ahead: Prospect | None,
    ) -> list[Trace]:
        """With the forecast that alerted, and the limits that are near enough to draw."""
        x, heights = points["x"], values[np.isfinite(values)]
        if ahead:
            interval, forecast = self.foreseen(ahead)
            traces = [traces[0], interval, *traces[1:], forecast]  # the bands lie behind the lines
            x = np.append(x, ahead["time"])
        for limit in limits_on(self.config, name, labels) if len(heights) else ():
            if ahead or np.ptp(np.append(heights, limit.height)) <= _MAX_SQUEEZE * np.ptp(heights):
                traces = [*traces, figures.level("limit", self.axis(x), limit.height)]
        return traces

    def shaded(self, figure: Figure, labels: dict[str, str], x: Ints) -> Figure:
        spans = self.calendar.shading(labels, int(x.min()), int(x.max())) if self.calendar and len(x) else []
        return figure | {"spans": spans} if spans else figure

    def _incidents_of(self, series: Series) -> list[Incident]:
        return [each for each in self.snapshot.incidents if self.series_of(each) is series]

    def _picker(self) -> Chart:
        shown = self.snapshot.series
        incidents = [self._incidents_of(each) for each in shown]
        shares = [_TROUBLED_SHARE if each else 1 for each in incidents]
        has_both_kinds = len({each.of_buckets for each in shown}) > 1
        choices = []
        for series, own, share in zip(shown, incidents, shares, strict=True):
            points = self._points * share // sum(shares)
            panels = self._value_panels(series, points)
            panels.append(self._score_panel(series.points, series.threshold, own, min(points // 4, _SCORE_POINTS)))
            name = series.name or WHOLE_STREAM
            if series.of_buckets and has_both_kinds:
                name += " (buckets)"
            choices.append(Choice(self._figure(panels, series.points, series.labels), name, str(tuple(series.id))))
        caption = "Choose a series from the list. Those with the worst incidents come first."
        if len(shown) < self.snapshot.series_count:
            caption += f" {len(shown)} of {self.snapshot.series_count:,} are shown."
        return Chart("Series", choices, f"{caption} {self._remarks_on_values()}")

    def _remarks_on_values(self) -> str:
        remarks = []
        if any(self._has_unjudged_totals(each, len(each.columns) - 1) for each in self.snapshot.series):
            remarks.append(_TOTALS)
        most = max((len(each.columns) for each in self.snapshot.series), default=0)
        if most > MAX_VALUES:
            remarks.append(f"{MAX_VALUES} of {most} values are drawn, those with incidents first.")
        return " ".join(remarks)

    def _value_panels(self, series: Series, max_points: int) -> list[Panel]:
        incidents = self._incidents_of(series)
        blamed = [each.column_among(series.columns) for each in incidents]
        columns = [*range(len(series.columns))]
        if len(columns) > MAX_VALUES:
            columns = [*dict.fromkeys(blamed + columns)][:MAX_VALUES]
        points = with_outages(_at_their_resolution(series))
        max_points = min(max_points // len(columns), _PANEL_POINTS)
        panels = []
        for column in columns:
            own = [each for each, about in zip(incidents, blamed, strict=True) if about == column][:_FEW]
            values = points["values"][:, column]
            name = series.columns[column]
            kept = points[thinned(max_points, values, points["x"])]
            prospect = next((each.prospect for each in own if each.prospect), None)
            traces = self.with_limits(self.observed(kept, column, width=1), name, series.labels, kept, values, prospect)
            if self._has_unjudged_totals(series, column):
                usual = usual_range(series.points, column, kept)
                traces.insert(0, figures.band("usual (95%)", self.axis(kept["x"]), *usual, MIST))
            heights = [_height(each, kept, column) for each in own]
            panels.append(Panel(self._title(series, column), traces + self._markers(own, heights)))
        return panels

    def _has_unjudged_totals(self, series: Series, column: int) -> bool:
        """Of payments. The first column of their buckets is the count, which is always judged."""
        buckets = self.config.buckets
        is_counted = buckets is not None and "count" in buckets.measures
        return series.of_buckets and preset_of(self.config).has_payments and is_counted and column > 0

    def _title(self, series: Series, column: int) -> str:
        title, buckets = series.columns[column], self.config.buckets
        remarks = [f"alerts {each.text}" for each in limits_on(self.config, title, series.labels)]
        if buckets and series.of_buckets:
            width = duration(_resolution(series) or buckets.every.total_seconds())
            title += f" per {_ONE_UNIT.get(width, width)}"
        return f"{title} ({', '.join(remarks)})" if remarks else title

    def _score_panel(self, points: Array, threshold: float, incidents: Sequence[Incident], max_points: int) -> Panel:
        points = with_outages(points)
        kept = points[thinned(max_points, points["score"], points["x"])]
        trace = figures.line("score", self.axis(kept["x"]), kept["score"], GREY, width=1)
        trace |= {"showlegend": False, "hoverinfo": "skip"}  # it would take the pointer from the incidents
        markers = self._markers(incidents, [each.peak.score for each in incidents])
        axis = {"rangemode": "tozero", "autorangeoptions": {"include": 1.2 * threshold}}
        return Panel("score", [trace, *markers], threshold, axis)

    def _markers(self, incidents: Sequence[Incident], heights: Sequence[float]) -> list[Trace]:
        traces = []
        for severity, colour in _COLOURS.items():
            places = [place for place, each in enumerate(incidents) if each.alert["severity"] == severity]
            own = [incidents[place] for place in places]
            x = self.axis(np.array([each.peak.x for each in own], np.int64))
            style = _LARGE if len(own) <= _FEW else {"size": 4}
            trace = figures.dots(severity, x, np.array(heights)[places], colour, **style)
            hover = {"hovertext": [_hover(each) for each in own], "hoverinfo": "x+text"}
            traces.append(trace | hover | {"customdata": [each.id for each in own]})
        return traces

    def _figure(self, panels: list[Panel], points: Array, labels: dict[str, str]) -> Figure:
        figure = figures.stacked(panels, "" if self.dates else "row", self.dates)
        if self.dates and (usual := _usual_span(points["x"])) != (points["x"].min(), points["x"].max()):
            figure["layout"]["xaxis"]["range"] = [*map(figures.as_axis_value, self.axis(np.array(usual)))]
        return self.shaded(figure, labels, points["x"])


def _highest_at_each_time(scores: Array) -> Array:
    _, first, times = np.unique(scores["x"], return_index=True, return_inverse=True)
    rows = peaks(times, [scores["score"]])
    highest = scores[rows]
    highest["gap"] = scores["gap"][first[times[rows]]]  # only the first at a time has one
    return highest


def _resolution(series: Series) -> float:
    """In seconds, where events are dated by the hour or the day and the buckets in between have no values; else 0."""
    has_values = ~np.isnan(series.points["values"]).all(axis=1)
    if 2 * np.count_nonzero(has_values) > len(has_values):
        return 0
    return float(np.gcd.reduce(np.diff(series.points["x"][has_values]))) / SECOND


def _at_their_resolution(series: Series) -> Array:
    """Without the buckets between the days or hours that events are dated by, each of which would break the line."""
    if not (series.of_buckets and _resolution(series)):
        return series.points
    points: Array = series.points[~np.isnan(series.points["values"]).all(axis=1)]
    points["gap"] = np.inf  # so that only their own distances count
    return points


def _usual_span(x: Ints) -> tuple[int, int]:
    """A stray time, decades from the rest, would squeeze them into a line."""
    times = np.unique(x)
    usual = without_strays(times, min_kept=_MIN_TIMES_IN_VIEW)
    kept = usual if np.ptp(times) > _MAX_SQUEEZE * np.ptp(usual) else times
    return int(kept[0]), int(kept[-1])


def _height(incident: Incident, points: Array, column: int) -> float:
    """Its event's value; or else the last that its series had by then."""
    if incident.peak.event is not None and np.isfinite(value := incident.peak.event["values"][column]):
        return float(value)
    values = points["values"][points["x"] <= incident.peak.x, column]
    known = values[np.isfinite(values)]
    return float(known[-1]) if len(known) else np.nan


def _hover(incident: Incident) -> str:
    event = f"event {incident.peak.event_id}" if incident.peak.event_id else ""
    heading = ", ".join(filter(None, ["" if incident.is_group else incident.title, event]))
    return "<br>".join(label(line, 90) for line in (heading, incident.why) if line)
