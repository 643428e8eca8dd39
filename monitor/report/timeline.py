"""The charts of a stream: its scores and incidents over time, and its series with what was expected of them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from detectors.arrays import Array, Ints
from detectors.numerics.robust import NORMAL_95
from detectors.numerics.timestamps import without_strays
from monitor.common.thinning import thinned
from monitor.common.wording import duration, time_of
from monitor.common.zones import wall_clock
from monitor.config.schema import Config
from monitor.report.figures import AMBER, GREY, RED, SKY, SLATE, Panel, Trace, band, dots, line, stacked
from monitor.report.incident_log import Incident
from monitor.report.page import Chart, Figure
from monitor.report.recording import MAX_SERIES, Series, Snapshot
from monitor.report.text import label

_MAX_SHOWN = 50  # series
_TROUBLED_SHARE = 4  # a series with incidents gets so many times the points
_FEW = 200  # incidents, beyond which their marks would hide a series
_DENSE = 2000  # points that would hide a band behind them
_POINTS = 32_000  # on a page
_PANEL_POINTS = 12_000
_SCORE_POINTS = 3000
_MIN_TIMES_IN_VIEW = 20  # among fewer, none is left out as a stray
_MAX_SQUEEZE = 4  # strays stay in view unless they make the axis so many times as long
_COLOURS = {"warning": AMBER, "critical": RED}
_LARGE = {"size": 8, "line": {"color": "#fff", "width": 1}}
_HOW = "Drag to zoom. Click an incident to open it."
_SCALE = "A score of 3 is one normal event in a thousand, and the dotted line is the threshold."


class Timeline:
    def __init__(self, config: Config, snapshot: Snapshot, live: bool) -> None:
        self._points = _POINTS // 4 if live else _POINTS
        self.config, self.snapshot, self.dates = config, snapshot, bool(config.fields.time)
        self._series = {each.id: each for each in snapshot.series}

    def charts(self) -> list[Chart]:
        scores, series = self.snapshot.scores, self.snapshot.series
        if not series and np.isnan(scores["score"]).all():
            return []
        everything = range(len(self.snapshot.incidents))
        overall = self._score_panel(scores, self.config.alerts.threshold, everything, _SCORE_POINTS)
        if len(series) <= 1:
            panels = [panel for each in series for panel in self._value_panels(each, everything, self._points)]
            return [Chart("Timeline", [("", self._figure([*panels, overall], scores))], f"{_HOW} {_SCALE}")]
        return [Chart("Timeline", [("", self._figure([overall], scores))], f"{_HOW} {_SCALE}"), self._picker()]

    def axis(self, x: Ints) -> Array:
        x = np.ascontiguousarray(x)
        return wall_clock(x, self.config.fields.time_zone).astype("M8[us]") if self.dates else x

    def series_of(self, incident: Incident) -> Series | None:
        series = self._series.get(incident.series)
        return series if series and series.since <= incident.number else None

    def band_of(self, points: Array, column: int, x: Array) -> Trace:
        spread = pd.Series(points["spread"][:, column]).ffill().to_numpy() * NORMAL_95
        expected = points["expected"][:, column]
        floor = -np.inf if (points["values"][:, column] < 0).any() else 0
        lower, upper = np.maximum(expected - spread, floor), np.maximum(expected + spread, floor)
        return band("expected (95%)", x, lower, upper) | {"fillcolor": SKY}

    def _picker(self) -> Chart:
        incidents: defaultdict[int, list[int]] = defaultdict(list)
        for place, incident in enumerate(self.snapshot.incidents):
            incidents[id(self.series_of(incident))].append(place)
        known = self.snapshot.series
        shown = sorted(known, key=lambda each: min(incidents[id(each)], default=np.inf))[:_MAX_SHOWN]
        figures, shares = [], [_TROUBLED_SHARE if incidents[id(each)] else 1 for each in shown]
        for each, share in zip(shown, shares, strict=True):
            points = self._points * share // sum(shares)
            panels = self._value_panels(each, incidents[id(each)], points)
            score_points = min(points // 4, _SCORE_POINTS)
            panels.append(self._score_panel(each.points, each.threshold, incidents[id(each)], score_points))
            name = each.name or "The whole stream"
            if each.of_buckets and not known[0].of_buckets:
                name += " (buckets)"
            figures.append((name, self._figure(panels, each.points)))
        caption = "Those with incidents come first."
        if len(shown) < len(known):
            among = f"the first {MAX_SERIES}" if len(known) >= MAX_SERIES else f"{len(known)}"
            caption += f" {len(shown)} of {among} are shown."
        return Chart("Series", figures, caption)

    def _value_panels(self, series: Series, incidents: Sequence[int], max_points: int) -> list[Panel]:
        points, buckets = in_order(series.points), self.config.buckets
        unit = ""
        if buckets and series.of_buckets:
            unit = f" per {duration(buckets.every.total_seconds()).removeprefix('1 ')}"
        panels = []
        for column, name in enumerate(series.columns):
            values = points["values"][:, column]
            kept = points[thinned(min(max_points // len(series.columns), _PANEL_POINTS), values, x=points["x"])]
            x = self.axis(kept["x"])
            observed = line("observed", x, kept["values"][:, column], SLATE, width=1)
            traces = [self.band_of(kept, column, x), observed | {"opacity": 0.6 if len(kept) > _DENSE else 1}]
            heights = {}
            for place in incidents[:_FEW]:
                incident = self.snapshot.incidents[place]
                if self.series_of(incident) is series and blamed(incident, series.columns) == column:
                    nearest = values[min(int(points["x"].searchsorted(moment(incident))), len(values) - 1)]
                    heights[place] = nearest if incident.event is None else incident.event["values"][column]
            panels.append(Panel(name + unit, traces + self._markers(heights)))
        return panels

    def _score_panel(self, points: Array, threshold: float, incidents: Sequence[int], max_points: int) -> Panel:
        points = in_order(points)
        kept = points[thinned(max_points, points["score"], x=points["x"])]
        trace = line("score", self.axis(kept["x"]), kept["score"], GREY, width=1)
        trace |= {"showlegend": False, "hoverinfo": "skip"}  # it would take the pointer from the incidents
        markers = self._markers({place: self.snapshot.incidents[place].alert["score"] for place in incidents})
        axis = {"rangemode": "tozero", "autorangeoptions": {"include": 1.2 * threshold}}
        title = "score" if len(kept) == len(points) else "highest score"
        return Panel(title, [trace, *markers], threshold, axis)

    def _markers(self, heights: dict[int, float]) -> list[Trace]:
        incidents, traces = self.snapshot.incidents, []
        for severity, colour in _COLOURS.items():
            if places := [place for place in heights if incidents[place].alert["severity"] == severity]:
                x = self.axis(np.array([moment(incidents[place]) for place in places]))
                y = np.array([heights[place] for place in places])
                texts = [label(incidents[place].alert["summary"], 90) for place in places]
                trace = dots(severity, x, y, colour, **(_LARGE if len(places) <= _FEW else {"size": 4}))
                traces.append(trace | {"customdata": places, "hovertext": texts, "hoverinfo": "x+text"})
        return traces

    def _figure(self, panels: list[Panel], points: Array) -> Figure:
        figure = stacked(panels, "" if self.dates else "row", self.dates)
        # A stray time, decades from the rest, would squeeze them into a line.
        times = np.unique(points["x"])
        usual = without_strays(times, min_kept=_MIN_TIMES_IN_VIEW)
        if self.dates and len(usual) < len(times) and np.ptp(times) > _MAX_SQUEEZE * np.ptp(usual):
            figure["layout"]["xaxis"]["range"] = [*map(str, self.axis(usual[[0, -1]]))]
        return figure


def moment(incident: Incident) -> int:
    """Its place on the timeline."""
    return time_of(incident.alert["time"]) if incident.event is None else int(incident.event["x"])


def blamed(incident: Incident, columns: tuple[str, ...]) -> int:
    """The column of its strongest reason that has one; else the first."""
    named = (reason["field"] for reason in incident.alert["reasons"])
    return next((columns.index(field) for field in named if field in columns), 0)


def in_order(points: Array) -> Array:
    return points[points["x"].argsort(kind="stable")]
