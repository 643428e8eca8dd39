"""The tables of incidents: of those that paged, and of the members of groups."""

from collections.abc import Sequence

from monitor.alerts.alert import SEVERITIES, pages
from monitor.common.wording import SECOND, duration, time_of
from monitor.presets.registry import preset_of
from monitor.report.incident import Incident
from monitor.report.incident_details import Details
from monitor.report.incident_words import ENDINGS, WHOLE_STREAM
from monitor.report.page import Cell, Table
from monitor.report.text import shown
from monitor.report.timeline import Timeline


def incident_tables(timeline: Timeline, live: bool) -> list[Table]:
    incidents, left_out = timeline.snapshot.chosen
    if not incidents:
        return [Table("Incidents", [], [], 0, "No incidents so far." if live else "No incidents.")]
    details = Details(timeline)
    order = "The open ones come first, and then the latest." if live else "Those with the highest peaks come first."
    paging = _table("Incidents", [each for each in incidents if pages(each.alert)], left_out[True], details)
    paging.caption = f"{order} Choose one for its reasons and events."
    if left_out and not live:
        paging.caption += " The option --alerts writes them all."
    members = _table(
        "Members of groups", [each for each in incidents if not pages(each.alert)], left_out[False], details
    )
    members.caption = f"A group pages in place of these. {order}"
    return [table for table in (paging, members) if table.rows]


def _table(title: str, incidents: Sequence[Incident], left_out: int, details: Details) -> Table:
    rows = [_row(each, details) for each in incidents]
    names = [name for name in (rows[0] if rows else ()) if any(row[name].text for row in rows)]
    headers = [Cell(name, style="number" if rows[0][name].style == "number" else "") for name in names]
    table = Table(title, headers, [[row[name] for name in names] for row in rows], len(rows) + left_out)
    table.opens = [each.id for each in incidents]
    table.details = [details.of(each) for each in incidents]
    table.terms = [details.search_terms(each) for each in incidents]
    return table


def _row(incident: Incident, details: Details) -> dict[str, Cell]:
    timeline, severity = details.timeline, incident.alert["severity"]
    config = timeline.config
    has_names = config.fields.key or config.fields.entities or (config.buckets and config.buckets.by)
    size = f"a group of {incident.size:,} series" if incident.is_group else ""
    group = details.group_of(incident)
    age = "open at the start" if incident.is_inherited else ""
    return {
        "Began" if timeline.dates else "Row": Cell(timeline.when(incident.began), style="brief", remark=age),
        "About": Cell(shown(incident.title or WHOLE_STREAM, 120) if has_names else "", style="name", remark=size),
        "Group": Cell(shown(group.title, 120) if group else "", style="brief"),
        "Severity": Cell(severity, SEVERITIES.index(severity), severity),
        "Peak score": Cell(f"{incident.peak.score:.1f}", style="number"),
        "Flagged events": Cell(f"{incident.flagged:,}" if incident.flagged else "", style="number"),
        "Why": Cell(incident.why, style="long"),
        "Label": Cell(_label(incident, preset_of(config).label_words)),
        "Status": _status(incident, timeline.dates),
    }


def _label(incident: Incident, words: tuple[str, str]) -> str:
    event = incident.peak.event
    return "" if event is None or event["label"] not in (0, 1) else words[int(event["label"])]


def _status(incident: Incident, dates: bool) -> Cell:
    ending = incident.ending
    if not (ending and ending["ended_by"]):
        return Cell("open", style="open")
    lasted = (time_of(ending["time"]) - incident.began) / SECOND
    remark = f"after {duration(lasted)}" if dates and lasted > 0 else ""
    return Cell(ENDINGS[ending["ended_by"]], style="brief", remark=remark)
