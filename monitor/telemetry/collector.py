"""The Prometheus metrics. No key of a transaction is ever a label, so the number of series is bounded."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from monitor.alerts.alert import SEVERITIES, Kind
from monitor.tally import SCORE_BOUNDS
from monitor.telemetry.status import BATCH_SECONDS_BOUNDS, Status

Values = float | None | Mapping[Any, float]
"""One value, none, or a value for each label or tuple of labels."""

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


class Collector:
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterable[Metric]:
        return itertools.chain(self._events(), self._alerts(), self._models(), self._series(), self._plumbing())

    def _events(self) -> Iterator[Metric]:
        status, tally, config = self._status, self._status.tally, self._status.config
        yield gauge("info", "The monitor's name and preset.", {(config.name, config.preset): 1}, "monitor", "preset")
        yield counter("events", "Input records: scored, or why they were set aside.", tally.events, "outcome")
        yield counter("bad_values", "Unusable values in events that were scored.", tally.bad_values, "reason")
        yield counter("late_events", "Events that were scored, but missed their time bucket.", tally.late)
        records = sum(view.records for view in status.shards)
        yield gauge("state_records", "Records that this worker's states have taken, over all runs.", records)
        above, count = tally.scores_above.tolist(), tally.score_count
        at_most = [max(count - each, 0) for each in above] + [count]
        yield _histogram("score", "The events' scores.", SCORE_BOUNDS, at_most, tally.score_sum)
        yield gauge("score_threshold", "The score above which an event is flagged.", config.alerts.threshold)

    def _alerts(self) -> Iterator[Metric]:
        status, tally = self._status, self._status.tally
        yield counter("flagged", "Events that scored above the threshold.", tally.flagged)
        flags = dict.fromkeys(status.config.named_detectors, 0) | dict(tally.flagged_by)
        yield counter("detector_flags", "Events that one detector alone would have flagged.", flags, "detector")
        # A series that first appears at 1 shows no increase, so each starts at 0.
        alerts = dict.fromkeys(itertools.product(get_args(Kind), ("firing", "resolved"), SEVERITIES), 0) | dict(
            tally.alerts
        )
        yield counter("alerts", "Alerts.", alerts, "kind", "status", "severity")
        leads = dict.fromkeys(itertools.product(status.config.named_detectors, SEVERITIES), 0) | dict(tally.led_by)
        yield counter(
            "detector_alerts", "Firing alerts, by their first reason's detector.", leads, "detector", "severity"
        )
        incidents = _summed(view.readings.incidents for view in status.shards)
        yield gauge(
            "open_incidents", "Incidents that are firing.", dict.fromkeys(SEVERITIES, 0) | incidents, "severity"
        )

    def _models(self) -> Iterator[Metric]:
        status, counts = self._status, self._status.counts()

        def of(event: str) -> dict[str, int]:
            return {where: count for (what, where), count in counts.items() if what == event}

        yield gauge("warming_up", "1 while events get no score yet.", status.tally.warming_up)
        yield counter("refits", "Refits that took over.", of("done"), "detector")
        yield counter("refit_failures", "Refits that failed; the last good model carried on.", of("failed"), "detector")
        yield counter("refit_stalls", "Refits that scoring had to wait for.", of("stalled"), "detector")
        yield counter("drifts", "Drifts, each of which brought a refit forward.", of("drifted"), "detector")
        oldest_last = sorted((each for view in status.shards for each in view.fitted_at.items()), reverse=True)
        ages = {name: time.time() - fitted_at for name, fitted_at in oldest_last}
        yield gauge("model_age_seconds", "Since the last refit, or since this worker took over.", ages, "detector")
        yield counter(
            "reports", "Chargebacks and verdicts, by whether their event was found.", of("reports"), "outcome"
        )
        yield gauge("keys", "Keys in memory.", _summed(view.readings.keys for view in status.shards), "field")
        yield counter("evictions", "Keys that were forgotten to make room.", of("evictions"), "field")

    def _series(self) -> Iterator[Metric]:
        shown = [each for view in self._status.shards for each in view.readings.series.items()]
        for place, (name, meaning) in enumerate(_SERIES):
            values = {labels: figures[place] for labels, figures in shown if not math.isnan(figures[place])}
            yield gauge(name, meaning, values, "series", "value")

    def _plumbing(self) -> Iterator[Metric]:
        status = self._status
        yield gauge("shards", "States that this worker holds; 0 while it stands by.", len(status.shards))
        yield gauge("consumer_lag_messages", "Messages that are not scored yet.", status.lag)
        yield counter("missed_messages", "Messages that retention removed before they were read.", status.missed)
        yield counter("commit_failures", "Offset commits that failed and were tried again.", status.commit_failures)
        yield gauge("event_delay_seconds", "The age of the last event when it was scored.", status.event_delay)
        batches = list(itertools.accumulate(status.batches))
        yield _histogram("batch_seconds", "Time to score a batch.", BATCH_SECONDS_BOUNDS, batches, status.batch_seconds)
        age = max((time.time() - view.saved_at for view in status.shards if view.saved_at), default=None)
        yield gauge("checkpoint_age_seconds", "Since the last checkpoint. An idle monitor writes none.", age)
        yield counter("checkpoint_failures", "Checkpoints that could not be written.", status.checkpoint_failures)
        backlogs = _summed(view.backlogs() for view in status.shards)
        yield gauge("sink_backlog", "Items that wait for a destination.", backlogs, "sink")
        failures = dict.fromkeys(backlogs, 0) | dict(status.sink_failures)
        yield counter("sink_failures", "Deliveries that failed and were tried again.", failures, "sink")


def counter(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"monitor_{name}", meaning, labels=labels), values)


def gauge(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"monitor_{name}", meaning, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values) -> Metric:
    # The copy is one step for the interpreter, so the scoring thread cannot change the mapping half way.
    by_labels = dict(values) if isinstance(values, Mapping) else {} if values is None else {(): values}
    for labels, value in by_labels.items():
        family.add_metric(labels if isinstance(labels, tuple) else [labels], value)
    return family


def _histogram(name: str, meaning: str, bounds: Sequence[float], at_most: Sequence[int], total: float) -> Metric:
    buckets = list(zip([*map(str, bounds), "+Inf"], at_most, strict=True))
    return HistogramMetricFamily(f"monitor_{name}", meaning, buckets=buckets, sum_value=total)


def _summed(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)
    return dict(total)
