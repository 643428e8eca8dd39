"""The page of a replay, of the demo and of a live monitor."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from monitor.common.thinning import thinned
from monitor.common.wording import counted
from monitor.config.schema import Config
from monitor.report.figures import BLUE, RED, dots, line, plot
from monitor.report.incident_table import incident_table
from monitor.report.page import Chart, Page, Section, Stat, Table
from monitor.report.recording import Recording, Snapshot
from monitor.report.timeline import Timeline
from monitor.runtime.backtest.recorder import COLUMNS, Backtest
from monitor.runtime.counters import Counters
from monitor.runtime.replay.runner import Replayed


def replay_page(recording: Recording, replayed: Replayed, source: str) -> Page:
    config = recording.config
    page = stream_page(config, recording.snapshot([replayed.pipeline]), replayed.counters, source)
    if replayed.by_time:
        page.notes.append("The rows were sorted by time.")
    if replayed.backtest and replayed.backtest.frauds:
        whole = replayed.backtest.by_score.loc["score"].to_dict()
        page.stats.append(Stat("Precision", _share(whole["precision"]), "of flags are labelled"))
        page.stats.append(Stat("Recall", _share(whole["recall"]), f"of {replayed.backtest.frauds:,} labelled events"))
        page.notes += replayed.backtest.notes
        page.sections += _backtest(replayed.backtest, config)
    elif replayed.backtest:
        page.notes.append("No scored event is labelled as bad, so there is no precision or recall to show.")
    return page


def stream_page(config: Config, snapshot: Snapshot, counters: Counters, source: str, live: bool = False) -> Page:
    timeline, scored = Timeline(config, snapshot, live), counters.events["scored"]
    stats = [
        Stat("Events", f"{scored:,}", f"{config.preset} preset"),
        Stat("Flagged", f"{counters.flagged:,}", f"{counters.flagged / max(scored, 1):.2%} of events"),
        Stat("Incidents", f"{counters.incidents:,}", counted(counters.firing, "alert")),
    ]
    named = live or "name" in config.model_fields_set
    title, about = (config.name, [source]) if named else (source, [])
    if timeline.dates and len(x := snapshot.scores["x"]):
        first, last = (str(each)[:16].replace("T", " ") for each in timeline.axis(np.array([x.min(), x.max()])))
        about.append(f"{first} to {last}, {config.fields.time_zone}")
    sections: list[Section] = [*timeline.charts()]
    sections.insert(1, incident_table(timeline, counters.incidents, live))
    kind = "Live" if live else "Replay"
    return Page(kind, title, " · ".join(about), stats, notes=[*_notes(counters)], sections=sections)


def _notes(counters: Counters) -> Iterator[str]:
    if not counters.score_count:
        yield "Too few events to judge: the detectors are still warming up."
    for what, counts in (("Set aside", counters.set_aside), ("Unusable values in scored rows", counters.bad_values)):
        if counts:
            yield f"{what}: {', '.join(f'{count:,} {reason}' for reason, count in counts.most_common())}."
    if counters.late:
        yield f"{counted(counters.late, 'event')} came too late for their time bucket."


def _share(share: float) -> str:
    return "n/a" if np.isnan(share) else f"{share:.0%}"


def _backtest(backtest: Backtest, config: Config) -> list[Section]:
    by_rate = _table(
        "What each alert rate would cost", backtest.by_rate.rename(index=np.format_float_positional), "alerts.rate"
    )
    by_rate.marked, by_rate.wide = [*backtest.by_rate.index].index(config.alerts.rate), False
    by_rate.caption = "The marked rate is the one that is set. These count flags; an incident may hold several."
    by_score = backtest.by_score.drop(columns="amount_share").rename(index={"score": "all together"})
    sections: list[Section] = [_curve(backtest), by_rate, _table("Each detector alone", by_score, "Detector")]
    if len(backtest.by_rule):
        sections.append(_table("Each rule", backtest.by_rule, "Rule"))
    return sections


def _curve(backtest: Backtest) -> Chart:
    curve, chosen = backtest.curve.dropna(), backtest.by_score.loc[["score"]]
    precision = curve["precision"].to_numpy()
    curve = curve.iloc[thinned(1000, precision)]
    trace = line("every threshold", curve["recall"].to_numpy(), curve["precision"].to_numpy(), BLUE, width=2)
    trace |= {"text": curve["threshold"].round(2).tolist()}
    trace |= {"hovertemplate": "score above %{text}: precision %{y:.1%}, recall %{x:.1%}<extra></extra>"}
    point = dots("the rate that is set", chosen["recall"].to_numpy(), chosen["precision"].to_numpy(), RED, size=10)
    shares = {"tickformat": ".0%", "autorangeoptions": {"include": [0, 1.02]}}
    figure = plot([trace, point | {"cliponaxis": False}], "recall", "precision", xaxis=shares, yaxis=shares, height=310)
    return Chart("Precision and recall", [("", figure)], wide=False)


def _table(title: str, frame: pd.DataFrame, first_header: str) -> Table:
    frame = frame[[name for name in COLUMNS if name in frame]].dropna(axis="columns", how="all")
    frame = frame.rename(columns={name: header for name, (header, _) in COLUMNS.items()})
    return Table.of(title, frame.reset_index(names=first_header), dict(COLUMNS.values()))
