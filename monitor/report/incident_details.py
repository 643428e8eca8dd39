"""What opens for one incident: its facts, its reasons, a chart, and its events or its members."""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from detectors.arrays import Array, Bools
from monitor.alerts.alert import ENDED_HOW
from monitor.common.digits import column
from monitor.common.masking import without_cards
from monitor.common.wording import time_of
from monitor.presets.registry import preset_of
from monitor.report.event_chart import flagged_dots, in_one_currency, ordinary_dots, value_axis
from monitor.report.event_window import shown_fields
from monitor.report.figures import dots, plot, upright_line
from monitor.report.incident import EARLIER, History, Incident
from monitor.report.incident_words import KINDS, WHOLE_STREAM
from monitor.report.page import Figure
from monitor.report.text import shown
from monitor.report.timeline import Timeline
from monitor.report.trail import in_order, with_outages
from monitor.report.watch_recording import MAX_VALUES

_EACH_SIDE = 40  # points of a series
_MAX_EACH_SIDE = 200  # where a forecast reaches further
_NEIGHBOURS = 4  # events on each side of the peak that are listed though they were not flagged
_MAX_LISTED = 30
_INHERITED = "It was open before this view began. Of that time, only its last alert is known."


class Details:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._config = timeline.config
        self._by_id = {each.id: each for each in timeline.snapshot.incidents}
        self._members: defaultdict[str | None, list[Incident]] = defaultdict(list)
        for incident in timeline.snapshot.incidents:
            self._members[incident.alert["group"]].append(incident)
        self._shown = functools.cache(functools.partial(shown, max_length=60))

    def group_of(self, incident: Incident) -> Incident | None:
        return self._by_id.get(incident.alert["group"] or "")

    def of(self, incident: Incident) -> dict[str, Any]:
        drawn = max(self._members[incident.id], key=lambda each: each.peak.score, default=incident)
        reasons = [[shown(each["text"]), shown(each["detector"])] for each in incident.peak.reasons]
        return {
            "id": incident.id,
            "name": shown(incident.title or WHOLE_STREAM, 200),
            "facts": [[name, shown(text)] for name, text in self._facts(incident).items() if text],
            "reasons_title": f"Why, at {self._place(incident.peak.reasons_x)}",
            "reasons": reasons or [[shown(incident.why), ""]],
            "history_title": "Before and after" if drawn is incident else shown(f"The worst: {drawn.title}", 120),
            "history": self._figure(drawn),
            "table": self._member_table(incident) if incident.is_group else self._event_table(incident),
        }

    def search_terms(self, incident: Incident) -> str:
        """The ids, the values and the parties of its flagged events."""
        terms = [
            incident.id,
            *(self._shown(each) for each in (incident.alert["event_id"], incident.peak.event_id) if each),
        ]
        if history := incident.history:
            flagged = np.flatnonzero(self._are_flagged(incident, history.events))
            if preset_of(self._config).has_payments:
                terms += column(history.events["values"][flagged, 0])
            for name in shown_fields(self._config.fields):
                terms += [self._text(history.texts[row], name) for row in flagged]
        return " ".join(dict.fromkeys(terms))

    def _place(self, x: int) -> str:
        if self.timeline.dates:
            return self.timeline.when(x)
        return "an earlier row" if x == EARLIER else f"row {x}"

    def _facts(self, incident: Incident) -> dict[str, str | None]:
        alert = incident.alert
        ending = incident.ending
        peak = incident.peak
        group = self.group_of(incident)
        ended = "not yet"
        if ending and ending["ended_by"]:
            when = f"{self._place(time_of(ending['time']))}: " if self.timeline.dates and ending["time"] else ""
            ended = when + ENDED_HOW[ending["ended_by"]]
        facts = {
            "What": f"{alert['severity']}: {KINDS[alert['kind']]}",
            "Began": self._place(incident.began),
            "Peak": f"score {peak.score:.1f}" + ("" if incident.is_group else f" at {self._place(peak.x)}"),
            "Event at the peak": peak.event_id,
            "Flagged events": f"{incident.flagged:,}" if incident.flagged else None,
            "Ended": ended,
            "Group": group.title if group else None,
            "Note": _INHERITED if incident.is_inherited else None,
        }
        if incident.is_group:
            shared = f"what they share is {incident.title}" if alert["labels"] else "no label sets them apart"
            facts["Cause"] = f"{incident.size:,} series failed together, and {shared}"
        return facts

    def _are_flagged(self, incident: Incident, points: Array) -> Bools:
        return np.asarray(points["score"] > incident.alert.get("threshold", self._config.alerts.threshold))

    def _figure(self, incident: Incident) -> Figure | None:
        if history := incident.history:
            points, currency = self._in_the_peaks_currency(history)
            return self._plot(incident, points, self._config.fields.values, currency)
        if series := self.timeline.series_of(incident):
            points = in_order(series.points)
            at = int(points["x"].searchsorted(incident.peak.x))
            steps_ahead = len(incident.prospect["time"]) if incident.prospect else 0
            each_side = min(max(steps_ahead, _EACH_SIDE), _MAX_EACH_SIDE)
            return self._plot(incident, points[max(at - each_side, 0) : at + each_side + 1], series.columns, "")
        return None

    def _in_the_peaks_currency(self, history: History) -> tuple[Array, str]:
        field = self._config.fields.currency
        if not field:
            return history.events, ""
        peak = int((history.events["number"] == history.around).argmax())
        rows, currency = in_one_currency([texts[field] for texts in history.texts], peak)
        return history.events[rows], currency

    def _plot(self, incident: Incident, points: Array, columns: tuple[str, ...], currency: str) -> Figure:
        timeline = self.timeline
        place = incident.column_among(columns)
        labels = incident.alert["labels"]
        has_band = bool(points["expected"].size)
        points = with_outages(points) if has_band else in_order(points)
        x = timeline.axis(points["x"])
        y = points["values"][:, place]
        flagged = self._are_flagged(incident, points)
        scale: dict[str, Any] = {}
        if has_band:
            traces = timeline.observed(points, place)
            traces = timeline.with_limits(traces, columns[place], labels, points, y, incident.prospect)
            y_label = columns[place]
        else:
            traces = [ordinary_dots(x[~flagged], y[~flagged])]
            y_label, scale = value_axis(columns[place], y, currency)
        traces.append(flagged_dots(x[flagged], y[flagged]))
        if incident.history and (labelled := points["label"] == 1).any():
            name = f"labelled {preset_of(self._config).label_words[1]}"
            traces.append(dots(name, x[labelled], y[labelled], "#1b2333", size=14, symbol="circle-open"))
        mark = upright_line(timeline.axis(np.array([incident.peak.x])), "")
        x_label = "" if timeline.dates else "row"
        figure = plot(traces, x_label, y_label, timeline.dates, shapes=[mark], height=280, yaxis=scale)
        return timeline.shaded(figure, labels, points["x"])

    def _event_table(self, incident: Incident) -> dict[str, Any] | None:
        history, fields = incident.history, self._config.fields
        if not history:
            return None
        rows = self._listed(incident, history)
        events = history.events[rows]
        blamed = incident.column_among(fields.values)
        texts = {"Time" if self.timeline.dates else "Row": [self.timeline.when(x) for x in events["x"].tolist()]}
        texts["Flagged"] = ["yes" if each else "" for each in self._are_flagged(incident, events)]
        columns = [(name, "brief", cells) for name, cells in texts.items()]
        columns.append(("Score", "number", ["" if math.isnan(each) else f"{each:.1f}" for each in events["score"]]))
        blamed_first = dict.fromkeys([*incident.columns_among(fields.values), *range(len(fields.values))])
        for place in list(blamed_first)[:MAX_VALUES]:
            columns.append((fields.values[place], "number", column(events["values"][:, place])))
            if place == blamed and events["expected"].size:
                columns.append((f"{fields.values[place]} expected", "number", column(events["expected"][:, place])))
        for name in shown_fields(fields):
            if name not in incident.alert["labels"]:
                columns.append((name, "brief", [self._text(history.texts[row], name) for row in rows]))
        return {
            "title": "Events",
            "headers": [[self._shown(name), style] for name, style, _ in columns],
            "rows": [*zip(*(cells for _, _, cells in columns), strict=True)],
            "marked": int((events["number"] == incident.peak.number).argmax()),
            "caption": "The peak is marked. With it are the nearest events, and the flagged ones of the chart.",
        }

    def _listed(self, incident: Incident, history: History) -> list[int]:
        """Rows of the history."""
        numbers = history.events["number"]
        distance = np.abs(np.arange(len(numbers)) - numbers.searchsorted(incident.peak.number))
        rows = np.flatnonzero((distance <= _NEIGHBOURS) | self._are_flagged(incident, history.events))
        return sorted(rows[distance[rows].argsort(kind="stable")[:_MAX_LISTED]].tolist())

    def _text(self, texts: dict[str, str | None], name: str) -> str:
        text = texts.get(name) or ""
        if name == self._config.fields.id:
            text = without_cards(text, (cell for other, cell in texts.items() if other != name))
        return self._shown(text)

    def _member_table(self, group: Incident) -> dict[str, Any]:
        members = sorted(self._members[group.id], key=lambda each: -each.peak.score)
        listed = members[:_MAX_LISTED]
        rows = [[shown(each.title, 120), f"{each.peak.score:.1f}", shown(each.why)] for each in listed]
        is_whole = len(listed) == len(members) >= group.size
        return {
            "title": "Members",
            "headers": [["Series", "name"], ["Peak score", "number"], ["Why", "long"]],
            "rows": rows,
            "opens": [each.id for each in listed],
            "caption": "" if is_whole else f"These are the {len(listed)} worst, of {group.size:,} series.",
        }
