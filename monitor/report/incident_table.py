"""The table of incidents, and what opens for each."""

from typing import Any

import numpy as np

from monitor.alerts.alert import in_brief
from monitor.alerts.reasons import Reason
from monitor.common.wording import number, time_of
from monitor.presets.registry import preset_of
from monitor.report.figures import BLUE, GREY, RED, SLATE, dots, line, plot
from monitor.report.incident_log import Incident
from monitor.report.page import Cell, Figure, Table
from monitor.report.recording import Series
from monitor.report.text import cell, shown
from monitor.report.timeline import Timeline, blamed, in_order, moment

_EACH_SIDE = 40  # points of a series
ABOUT = {
    "bucket": "a time bucket",
    "forecast": "a forecast",
    "silence": "a silence",
    "input": "the input",
    "group": "a group",
}


def incident_table(timeline: Timeline, total: int, live: bool) -> Table:
    incidents = timeline.snapshot.incidents
    if not incidents:
        return Table("Incidents", [], [], 0, "No incidents so far." if live else "No incidents.")
    rows = [_row(timeline, incident) for incident in incidents]
    headers = [Cell(name, style="number" if name == "Score" else "") for name in rows[0]]
    caption = f"The {'open and the latest' if live else 'strongest'} come first. Click one for its reasons and history."
    if total > len(rows) and not live:
        caption += " The option --alerts writes them all."
    details = [_details(timeline, incident) for incident in incidents]
    return Table("Incidents", headers, [[*row.values()] for row in rows], total, caption, details=details)


def _row(timeline: Timeline, incident: Incident) -> dict[str, Cell]:
    config, alert = timeline.config, incident.alert
    began = time_of(incident.began) if timeline.dates else moment(incident)
    row = {"Began" if timeline.dates else "Row": Cell(_when(timeline, began), style="brief")}
    if config.fields.key or config.fields.entities or (config.buckets and config.buckets.by):
        indent = "↳ " if alert["group"] else ""
        row["About"] = Cell(indent + shown(incident.title or "The whole stream", 120), style="name")
    row["Severity"] = Cell(alert["severity"], style=alert["severity"])
    row["Score"] = Cell(f"{alert['score']:.1f}", round(alert["score"], 3), "number")
    row["Why"] = Cell(in_brief(alert["reasons"]), style="long")
    if config.labels and config.labels.column:
        row["Label"] = Cell(_label(incident, preset_of(config).label_words))
    row["Status"] = Cell("resolved" if incident.ending else "open")
    return row


def _label(incident: Incident, words: tuple[str, str]) -> str:
    if incident.event is None or incident.event["label"] not in (0, 1):
        return ""
    return words[int(incident.event["label"])]


def _when(timeline: Timeline, x: int) -> str:
    return str(timeline.axis(np.array([x]))[0])[:19].replace("T", " ")


def _details(timeline: Timeline, incident: Incident) -> dict[str, Any]:
    alert, ending = incident.alert, incident.ending
    when = _when(timeline, moment(incident))
    facts = [alert["severity"].capitalize(), f"score {alert['score']:.1f}", when if timeline.dates else f"row {when}"]
    if alert["kind"] in ABOUT or alert["event_id"]:
        facts.append(ABOUT.get(alert["kind"], f"event {alert['event_id']}"))
    if ending:
        facts.append(f"resolved {_when(timeline, time_of(ending['time']))}" if ending["time"] else "resolved")
    history = _history(timeline, incident)
    return {
        "name": shown(incident.title or "Incident", 200),
        "facts": shown(" · ".join(facts)),
        "reasons": [reason_texts(reason) for reason in alert["reasons"]] or [[shown(alert["summary"])]],
        "history_title": "Before and after" if history else "",
        "history": history,
    }


def reason_texts(reason: Reason) -> list[str]:
    seen, expected = reason["observed"], reason["expected"]
    if isinstance(seen, str) or isinstance(expected, str):
        figures = [shown(cell(each), 60) for each in (seen, expected)]
    else:
        figures = [number(seen, expected), number(expected, seen)]
    return [shown(reason["text"]), *figures, shown(reason["detector"])]


def _history(timeline: Timeline, incident: Incident) -> Figure | None:
    if incident.history is not None:
        own = Series(None, timeline.config.fields.values, False, timeline.config.alerts.threshold, incident.history)
        return _figure(timeline, incident, own)
    series = timeline.series_of(incident)
    if not series:
        return None
    at = int(np.abs(series.points["x"] - moment(incident)).argmin())
    around = series.points[max(at - _EACH_SIDE, 0) : at + _EACH_SIDE + 1]
    return _figure(timeline, incident, series._replace(points=around))


def _figure(timeline: Timeline, incident: Incident, series: Series) -> Figure:
    points, column = in_order(series.points), blamed(incident, series.columns)
    x, y = timeline.axis(points["x"]), points["values"][:, column]
    flagged = points["score"] > series.threshold
    if points["expected"].size:
        traces = [timeline.band_of(points, column, x), line("observed", x, y, SLATE)]
    else:
        traces = [dots("not flagged", x[~flagged], y[~flagged], BLUE, size=7, opacity=0.7)]
    traces.append(dots("flagged", x[flagged], y[flagged], RED, size=8))
    if "label" in (points.dtype.names or ()) and (labelled := points["label"] == 1).any():
        traces.append(dots("labelled", x[labelled], y[labelled], "#1b2333", size=14, symbol="circle-open"))
    now = str(timeline.axis(np.array([moment(incident)]))[0])
    mark = {"xref": "x", "x0": now, "x1": now, "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY}}
    x_label = "" if timeline.dates else "row"
    return plot(traces, x_label, series.columns[column], timeline.dates, shapes=[mark], height=300)
