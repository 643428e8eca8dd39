"""The metrics of what was found in the events, which a live monitor and a replay's history share."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client.core import Metric

from monitor.alerts.alert import SEVERITIES, Kind
from monitor.common.label_names import exported_labels
from monitor.common.label_sets import label_text
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.pipeline.decisions import ACTIONS
from monitor.runtime.counters import SCORE_BOUNDS, Counters
from monitor.server.families import counter, from_zero, gauge, histogram
from monitor.timeseries.snapshot import PublishedSeries

_OUTCOMES = ("scored", *(fault.name.lower() for fault in Fault if fault))
_ALERTS = tuple(itertools.product(get_args(Kind), ("firing", "resolved"), SEVERITIES))
_OTHER_DETECTORS = ("behaviour", "classifier", "rule", "forecast", "silence", "input")  # that a reason may name
_WHOLE_STREAM = "all"  # to Prometheus an empty label is no label
_SERIES = (  # in the order of the snapshot's figures
    ("series_observed", "A watched series' last point."),
    ("series_score", "That point's score."),
    ("forecast_expected", "What was expected of that point."),
    ("forecast_lower", "The lower edge of its 95% band."),
    ("forecast_upper", "The upper edge of its 95% band."),
    ("forecast_ahead", "The series' forecast at the horizon."),
    ("forecast_ahead_lower", "The lower edge of that forecast's 95% band."),
    ("forecast_ahead_upper", "The upper edge of that forecast's 95% band."),
    ("forecast_horizon_seconds", "How far ahead that forecast looks."),
)


def findings(
    config: Config, counters: Counters, incidents: Mapping[str, int], series: PublishedSeries
) -> Iterator[Metric]:
    yield gauge("info", "The monitor's name and preset.", {(config.name, config.preset): 1}, "monitor", "preset")
    yield from _scores(counters)
    yield from _alerts(counters, list(config.named_detectors))
    yield counter("decisions", "Scored events, by their action.", from_zero(ACTIONS, counters.actions), "action")
    yield counter("rule_hits", "Events that met a rule.", from_zero(config.rule_names, counters.rule_hits), "rule")
    yield gauge("open_incidents", "Incidents that are firing.", from_zero(SEVERITIES, incidents), "severity")
    yield from _series(config, series)


def _series(config: Config, series: PublishedSeries) -> Iterator[Metric]:
    """With the user's labels as they are, so that a scrape with `honor_labels` can be joined with their metrics."""
    labelled = []
    for (name, value), published in series.items():
        if published.labels and name == label_text(published.labels):
            name = ", ".join(f"{label}={text}" for label, text in published.labels.items())  # for a legend or a menu
        own = {"monitor": config.name, "series": name or _WHOLE_STREAM, "value": value}
        labelled.append((own | exported_labels(published.labels, reserved=(*own, "le", "quantile")), published.figures))
    for place, (name, meaning) in enumerate(_SERIES):
        family = gauge(name, meaning, None)
        for labels, figures in labelled:
            if not math.isnan(figures[place]):
                family.add_sample(family.name, labels, figures[place])
        yield family


def _scores(counters: Counters) -> Iterator[Metric]:
    events = from_zero(_OUTCOMES, counters.events)
    yield counter("events", "Input records: scored, or why they were set aside.", events, "outcome")
    yield gauge("warming_up", "1 while events get no score yet.", int(counters.warming_up))
    at_most, total = counters.scores
    yield histogram("score", "The events' scores.", SCORE_BOUNDS, at_most, total)
    yield gauge("score_threshold", "The score above which an event is flagged.", counters.threshold)
    yield counter("flagged", "Events that scored above the threshold.", counters.flagged)


def _alerts(counters: Counters, detectors: list[str]) -> Iterator[Metric]:
    flags = from_zero(detectors, counters.flagged_by)
    alerts = from_zero(_ALERTS, counters.alerts)
    leads = from_zero(itertools.product([*detectors, *_OTHER_DETECTORS], SEVERITIES), counters.led_by)
    yield counter("detector_flags", "Events that one detector alone would have flagged.", flags, "detector")
    yield counter("alerts", "Alerts, without the members of groups.", alerts, "kind", "status", "severity")
    yield counter("grouped_incidents", "Incidents that opened as members of a group.", counters.grouped)
    yield counter("detector_alerts", "Firing alerts, by their first reason's detector.", leads, "detector", "severity")
