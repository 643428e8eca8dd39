"""The page of a replay, of the demo and of a live monitor."""

from collections.abc import Iterator

import pandas as pd

from monitor.common.wording import counted
from monitor.config.schema import Config
from monitor.report.backtest_sections import backtest_sections, backtest_stats
from monitor.report.incident_table import incident_tables
from monitor.report.page import Page, Section, Stat, Table
from monitor.report.recording import Recording, Snapshot
from monitor.report.timeline import Timeline
from monitor.runtime.counters import Counters
from monitor.runtime.replay.runner import Replayed

_RULES = "Each rule"


def replay_page(recording: Recording, replayed: Replayed, source: str) -> Page:
    config, backtest = recording.config, replayed.backtest
    page = stream_page(config, recording.snapshot([replayed.pipeline]), replayed.counters, source)
    if replayed.by_time:
        page.notes.append("The rows were sorted by time.")
    if backtest and backtest.frauds:
        page.stats += backtest_stats(backtest, config)
        page.notes += backtest.notes
        page.sections = [each for each in page.sections if each.title != _RULES]  # the backtest knows more of them
        page.sections += backtest_sections(backtest, config)
    elif backtest:
        page.notes.append("No scored event is labelled as bad, so there is no precision or recall to show.")
    return page


def stream_page(config: Config, snapshot: Snapshot, counters: Counters, source: str, live: bool = False) -> Page:
    timeline = Timeline(config, snapshot, live)
    scored = counters.events["scored"]
    alerts = f"with {counted(counters.firing, 'alert')}"
    stats = [
        Stat("Events", f"{scored:,}", f"{config.preset} preset"),
        Stat("Flagged", f"{counters.flagged:,}", f"{counters.flagged / max(scored, 1):.2%} of events"),
        Stat("Incidents", f"{counters.incidents:,}", f"{alerts}; a group counts once" if counters.grouped else alerts),
    ]
    named = live or "name" in config.model_fields_set
    title, about = (config.name, [source]) if named else (source, [])
    if timeline.dates and len(x := snapshot.scores["x"]):
        first, last = (timeline.when(int(each))[:16] for each in (x.min(), x.max()))
        about += [f"{first} to {last}", f"times are in {config.fields.time_zone}"]

    charts = timeline.charts()
    incidents, *members = incident_tables(timeline, live)
    sections: list[Section] = [*charts[:1], incidents, *charts[1:], *members]
    if counters.rule_hits:
        sections.append(_rule_hits(config, counters))
    if timeline.calendar:
        sections += timeline.calendar.tables()
    notes = [*_notes(counters), *_faults_of_the_input(timeline)]
    return Page("Live" if live else "Replay", title, " · ".join(about), stats, notes=notes, sections=sections)


def _notes(counters: Counters) -> Iterator[str]:
    if not counters.score_count:
        yield "Too few events to judge: the detectors are still warming up."
    for what, counts in (("Set aside", counters.set_aside), ("Unusable values in scored rows", counters.bad_values)):
        if counts:
            reasons = (f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts.most_common())
            yield f"{what}: {', '.join(reasons)}."
    if counters.late:
        yield f"{counted(counters.late, 'event')} came too late for their time bucket."


def _faults_of_the_input(timeline: Timeline) -> Iterator[str]:
    """A monitor that cannot see must not look calm."""
    for incident in timeline.snapshot.incidents:
        if incident.alert["kind"] == "input" and not incident.ending:
            since = f", since {timeline.when(incident.began)}" if timeline.dates and incident.alert["time"] else ""
            yield f"The input has a fault that has not ended{since}: {incident.alert['summary']}"


def _rule_hits(config: Config, counters: Counters) -> Table:
    actions = [rule.shown_effect for rule in config.rules]
    hits = [counters.rule_hits[name] for name in config.rule_names]
    return Table.of(_RULES, pd.DataFrame({"Rule": config.rule_names, "Action": actions, "Hits": hits}))
