"""The metrics of a live monitor. A scrape only reads what the scoring thread left, and takes no lock."""

import itertools
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client.core import Metric

from monitor.runtime.live.status import BATCH_SECONDS_BOUNDS, Status
from monitor.server.families import counter, from_zero, gauge, histogram
from monitor.server.findings import findings

_REFUSALS = ("401", "413", "422", "503")
_BAD_VALUES = ("missing", "not_a_number", "nan", "infinite", "bad_label")


class Collector:
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterable[Metric]:
        return itertools.chain(self._findings(), self._input(), self._models(), self._plumbing(), self._sinks())

    def _findings(self) -> Iterator[Metric]:
        status = self._status
        statistics = [view.statistics for view in self._status.shards]
        series = {key: published for each in statistics for key, published in each.series.items()}
        # Each shard has a snapshot of its own, and the limit is the worker's.
        calm = dict.fromkeys(name for (name, _), each in series.items() if not each.has_incident)
        beyond_the_limit = set(list(calm)[status.config.metrics.series :])
        shown = {key: each for key, each in series.items() if key[0] not in beyond_the_limit}
        return findings(status.config, status.counters, _summed(each.incidents for each in statistics), shown)

    def _input(self) -> Iterator[Metric]:
        status, counters = self._status, self._status.counters
        bad_values = from_zero(_BAD_VALUES, counters.bad_values)
        yield counter("bad_values", "Unusable values in events that were scored.", bad_values, "reason")
        yield counter("late_events", "Events that were scored, but missed their time bucket.", counters.late)
        faults = {(check, field or ""): 1 for view in status.shards for check, field in view.statistics.input_faults}
        faults["source", ""] = int(bool(status.source and status.source.fault))  # a standby has no shard to tell it
        yield gauge("input_fault", "1 while a check finds the input broken.", faults, "check", "field")
        records = sum(view.records for view in status.shards)
        yield gauge("state_records", "Records that this worker's states have taken, over all runs.", records)

    def _models(self) -> Iterator[Metric]:
        status = self._status
        counts = self._status.counts()

        def of(event: str) -> dict[str, int]:
            return {where: count for (what, where), count in counts.items() if what == event}

        yield counter("refits", "Refits that took over.", of("done"), "detector")
        yield counter("refit_failures", "Refits that failed; the last good model carried on.", of("failed"), "detector")
        yield counter("refits_skipped", "Refits whose rows allowed no model yet.", of("skipped"), "detector")
        failures = self._consecutive_failures()
        yield gauge("refit_consecutive_failures", "Refits that failed since the last good one.", failures, "detector")
        yield counter("refit_stalls", "Refits that scoring had to wait for.", of("stalled"), "detector")
        yield counter("drifts", "Drifts, each of which brought a refit forward.", of("drifted"), "detector")
        oldest_last = sorted((each for view in status.shards for each in view.fitted_at.items()), reverse=True)
        ages = {name: time.time() - fitted_at for name, fitted_at in oldest_last}
        yield gauge("model_age_seconds", "Since the last refit, or since this worker took over.", ages, "detector")
        yield counter(
            "reports", "Chargebacks and verdicts, by whether their event was found.", of("reports"), "outcome"
        )
        yield gauge("keys", "Keys in memory.", _summed(view.statistics.keys for view in status.shards), "field")
        yield counter("evictions", "Keys that were forgotten to make room.", of("evictions"), "field")

    def _consecutive_failures(self) -> dict[str, int]:
        """By detector, in its worst shard. The state holds them, so a restart hides none."""
        worst: dict[str, int] = {}
        for view in self._status.shards:
            for name, refits in view.statistics.refits.items():
                worst[name] = max(worst.get(name, 0), refits["consecutive_failures"])
        return worst

    def _plumbing(self) -> Iterator[Metric]:
        status, source = self._status, self._status.source
        missed = source.missed if source else 0
        failures = source.failed_acknowledgements if source else 0
        yield gauge("shards", "States that this worker holds; 0 while it stands by.", len(status.shards))
        yield gauge("consumer_lag_messages", "Messages that are not scored yet.", status.lag)
        yield counter("missed_messages", "Messages that retention removed before they were read.", missed)
        undefined, unanswered = (source.undefined, source.unanswered) if source else (0, 0)
        yield counter("undefined_samples", "Samples from Prometheus that were NaN or infinite.", undefined)
        yield counter("unanswered_steps", "Steps at which a Prometheus query had no answer.", unanswered)
        yield counter("commit_failures", "Offset commits that failed and were tried again.", failures)
        yield gauge("event_delay_seconds", "The age of the last event when it was scored.", status.event_delay)
        batches = list(itertools.accumulate(status.batches))
        yield histogram("batch_seconds", "Time to score a batch.", BATCH_SECONDS_BOUNDS, batches, status.batch_seconds)
        age = max((time.time() - view.saved_at for view in status.shards if view.saved_at), default=None)
        yield gauge("checkpoint_age_seconds", "Since the last checkpoint. An idle monitor writes none.", age)
        yield counter("checkpoint_failures", "Checkpoints that could not be written.", status.checkpoint_failures)
        refusals = from_zero(_REFUSALS, status.api_refusals)
        yield counter("api_refusals", "Requests that the API refused, by HTTP status.", refusals, "status")
        yield counter("config_reloads", "Changes to the config, applied or refused.", status.reloads, "outcome")
        worked = int(status.last_reload_worked)
        yield gauge("config_last_reload_successful", "0 while the file is not the config that runs.", worked)

    def _sinks(self) -> Iterator[Metric]:
        backlogs = _summed(view.backlogs() for view in self._status.shards)
        sinks = self._status.sinks.copy()
        yield gauge("sink_backlog", "Items that wait for a destination.", backlogs, "sink")
        failures = {name: sink.failures for name, sink in sinks.items()}
        yield counter("sink_failures", "Deliveries that failed and were tried again.", failures, "sink")
        refused = {name: sink.refused for name, sink in sinks.items()}
        yield counter("sink_refused", "Items that a destination refused for good.", refused, "sink")
        misconfigured = {name: int(sinks[name].is_misconfigured) for name in backlogs}
        yield gauge("sink_misconfigured", "1 while a destination takes nothing at all.", misconfigured, "sink")


def _summed(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)
    return dict(total)
