"""The metrics of what was found in the events, which a live monitor and a replay's history share."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from prometheus_client.core import Metric

from monitor.alerts.alert import SEVERITIES, Kind
from monitor.config.schema import Config
from monitor.tally import SCORE_BOUNDS, Tally
from monitor.telemetry.families import counter, gauge, histogram

_SERIES = (  # in the order of the board's figures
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
    config: Config, tally: Tally, incidents: Mapping[str, int], series: Mapping[tuple[str, str], Sequence[float]]
) -> Iterator[Metric]:
    yield gauge("info", "The monitor's name and preset.", {(config.name, config.preset): 1}, "monitor", "preset")
    yield from _scores(tally)
    yield from _alerts(tally, list(config.named_detectors))
    yield gauge(
        "open_incidents", "Incidents that are firing.", {**dict.fromkeys(SEVERITIES, 0), **incidents}, "severity"
    )
    for place, (name, meaning) in enumerate(_SERIES):
        values = {labels: figures[place] for labels, figures in series.items() if not math.isnan(figures[place])}
        yield gauge(name, meaning, values, "series", "value")


def _scores(tally: Tally) -> Iterator[Metric]:
    yield counter("events", "Input records: scored, or why they were set aside.", tally.events, "outcome")
    yield gauge("warming_up", "1 while events get no score yet.", tally.warming_up)
    at_most, total = tally.scores
    yield histogram("score", "The events' scores.", SCORE_BOUNDS, at_most, total)
    yield gauge("score_threshold", "The score above which an event is flagged.", tally.threshold)
    yield counter("flagged", "Events that scored above the threshold.", tally.flagged)


def _alerts(tally: Tally, detectors: list[str]) -> Iterator[Metric]:
    # A series that first appears at 1 shows no increase, so each starts at 0.
    flags = dict.fromkeys(detectors, 0) | dict(tally.flagged_by)
    alerts = dict.fromkeys(itertools.product(get_args(Kind), ("firing", "resolved"), SEVERITIES), 0) | dict(
        tally.alerts
    )
    leads = dict.fromkeys(itertools.product(detectors, SEVERITIES), 0) | dict(tally.led_by)
    yield counter("detector_flags", "Events that one detector alone would have flagged.", flags, "detector")
    yield counter("alerts", "Alerts.", alerts, "kind", "status", "severity")
    yield counter("detector_alerts", "Firing alerts, by their first reason's detector.", leads, "detector", "severity")
