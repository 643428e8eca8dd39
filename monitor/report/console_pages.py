"""The two pages of the console: the queue, and one incident of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.alerts.alert import SEVERITIES, in_brief
from monitor.common.digits import column
from monitor.common.wording import clock_time, counted, time_of
from monitor.common.zones import wall_clock
from monitor.config.schema import Config
from monitor.presets.registry import preset_of
from monitor.report.event_chart import flagged_dots, in_one_currency, ordinary_dots, value_axis
from monitor.report.figures import plot
from monitor.report.incident_words import ENDINGS, KINDS, WHOLE_STREAM
from monitor.report.page import Cell, Chart, Choice, Page, Section, Table
from monitor.report.text import shown
from monitor.runtime.live.queue.search import Incident


def queue_page(config: Config, incidents: Sequence[Incident], total: int) -> Page:
    headers = [Cell("Incident"), Cell("Severity"), Cell("Score", style="number"), Cell("Began"), Cell("Status")]
    rows = [
        [
            Cell(shown(each["title"] or WHOLE_STREAM, 120), style="name", remark=_why(each)),
            Cell(each["severity"], SEVERITIES.index(each["severity"]), each["severity"]),
            Cell(f"{each['score']:.1f}", style="number"),
            _day_over_time(_local(each["began"], config)),
            Cell(_status(each, config), style="brief"),
        ]
        for each in incidents
    ]
    table = Table("Incidents", headers, rows, total, opens=[each["id"] for each in incidents])
    if not rows:
        table.caption = "No incident matches."
    return Page("Console", counted(total, "incident"), sections=[table])


def incident_page(config: Config, incident: Incident, members: Sequence[Incident], member_count: int) -> Page:
    kind = f"{incident['severity']} · {_status(incident, config)}"
    page = Page(kind, shown(incident["title"] or WHOLE_STREAM, 200), " · ".join(_facts(incident, config)))
    if verdict := incident["verdict"]:
        given = f"Marked {_word(verdict, config)} by {verdict['by'] or 'a caller'}, {_local(verdict['at'], config)}"
        page.findings.append(f"{given}: {verdict['note']}" if verdict["note"] else given)
    if incident["kind"] == "group":
        page.findings.append(_why(incident))
    page.sections.append(_reasons(incident))
    if members:
        (table,) = queue_page(config, members, member_count).sections
        table.title = "Members"
        page.sections.append(table)
    if incident["events"]:
        page.sections += _events(incident, config)
    if incident["shared"]:
        page.sections.append(_shared(incident["shared"], config))
    if incident["config_version"]:
        page.footer = (
            f"Config {incident['config_version']} · model {incident['model_version']} · "
            f"threshold {incident['threshold']:.3g}"
        )
    return page


def _why(incident: Incident) -> str:
    """A group's reasons are its worst member's, so its summary says more."""
    return str(incident["summary"] if incident["kind"] == "group" else in_brief(incident["reasons"]))


def _day_over_time(moment: str) -> Cell:
    day, _, time = moment.partition(" ")
    return Cell(day, style="brief", remark=time)


def _facts(incident: Incident, config: Config) -> list[str]:
    facts = [f"Score {incident['score']:.1f}"]
    if incident["began"]:
        facts.append(f"began {_local(incident['began'], config)} {config.fields.time_zone}")
    if incident["ended"]:
        facts.append(f"ended {_local(incident['ended'], config)}")
    if incident["flagged_events"]:
        facts.append(counted(incident["flagged_events"], "flagged event"))
    if incident["kind"] != "event":
        facts.append(KINDS[incident["kind"]])
    return facts


def _reasons(incident: Incident) -> Table:
    headers = [Cell("Reason"), Cell("Detector")]
    rows = [[Cell(reason["text"]), Cell(reason["detector"], style="brief")] for reason in incident["reasons"]]
    return Table("Why", headers, rows, len(rows), "" if rows else incident["summary"])


def _events(incident: Incident, config: Config) -> list[Section]:
    events = incident["events"]
    # What the incident is about is the same in each row.
    names = [name for name in events[-1]["fields"] if name not in incident["labels"] and name[:2] != "__"]
    names.sort(key=lambda name: (name not in config.fields.values, name == config.fields.id))
    headers = [Cell("Time"), Cell("Action"), Cell("Score", style="number")]
    headers += [Cell(name, style="number" if name in config.fields.values else "") for name in names]
    columns = [_column([event["fields"].get(name) for event in events], name in config.fields.values) for name in names]
    rows = []
    for event, *cells in zip(events, *columns, strict=True):
        score = Cell("" if event["score"] is None else f"{event['score']:.1f}", style="number")
        action = Cell(event["action"], style=event["action"])
        rows.append([Cell(_local(event["time"], config), style="brief"), action, score, *cells])
    rows.reverse()
    if not config.fields.time:
        headers = headers[1:]
        rows = [row[1:] for row in rows]
    return [_chart(incident, config), Table("Events", headers, rows, len(rows), "The latest come first.")]


def _column(values: list[Any], are_numbers: bool) -> list[Cell]:
    if not are_numbers:
        return [Cell("" if value is None else shown(value, 60), style="brief") for value in values]
    return [Cell(text, style="number") for text in column(np.array(values, np.float64))]


def _chart(incident: Incident, config: Config) -> Chart:
    events, values = incident["events"], config.fields.values
    field = next((reason["field"] for reason in incident["reasons"] if reason["field"] in values), values[0])
    y = np.array([event["fields"].get(field) for event in events], np.float64)
    x: Any = np.arange(len(events))
    if config.fields.time:
        times = np.array([time_of(event["time"]) for event in events])
        x = wall_clock(times, config.fields.time_zone).astype("M8[us]")
    flagged = np.array([event["action"] != "allow" for event in events])
    currency = ""
    if config.fields.currency:
        currencies = [event["fields"].get(config.fields.currency) for event in events]
        rows, currency = in_one_currency(currencies, int(flagged.argmax()))
        x = x[rows]
        y = y[rows]
        flagged = flagged[rows]
    traces = [ordinary_dots(x[~flagged], y[~flagged]), flagged_dots(x[flagged], y[flagged])]
    y_label, scale = value_axis(field, y, currency)
    figure = plot(traces, "", y_label, bool(config.fields.time), height=190, yaxis=scale)
    return Chart("Before and after", [Choice(figure)])


def _shared(shared: Sequence[dict[str, Any]], config: Config) -> Table:
    headers = [Cell("Shared"), Cell("With"), Cell("Began"), Cell("Status")]
    pairs = [(entity, other) for entity in shared for other in entity["incidents"]]
    rows = [
        [
            Cell(shown(f"{entity['field']} {entity['value']}", 120), style="name"),
            Cell(shown(other["title"] or WHOLE_STREAM, 120)),
            Cell(_local(other["began"], config), style="brief"),
            Cell(_status(other, config), style="brief"),
        ]
        for entity, other in pairs
    ]
    total = sum(entity["total"] for entity in shared)
    return Table("Shared with other incidents", headers, rows, total, opens=[other["id"] for _, other in pairs])


def _status(incident: Incident, config: Config) -> str:
    if incident["verdict"]:
        return _word(incident["verdict"], config)
    ending = incident.get("ended_by") or incident["status"]
    return ENDINGS.get(ending, str(ending))


def _word(verdict: dict[str, Any], config: Config) -> str:
    genuine, fraud = preset_of(config).label_words
    return fraud if verdict["verdict"] == "fraud" else genuine


def _local(stamp: str | None, config: Config) -> str:
    return clock_time(time_of(stamp), config.fields.time_zone) if stamp else ""
