"""The one path that `run`, `replay`, `demo` and the Python API all take."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from detectors import Ensemble
from detectors.arrays import Array, Floats, Ints
from detectors.contract import Rows
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.alerts.reasons import reasons
from monitor.alerts.subjects import event_subject
from monitor.alerts.volume_watch import VolumeWatch
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.decode.cells import Fault
from monitor.decode.events import FIRST_VALUE, Events
from monitor.decode.set_aside import SetAside, set_aside
from monitor.features import volume
from monitor.features.clock import Clock
from monitor.features.inputs import Features
from monitor.features.records import Records
from monitor.features.series import Series
from monitor.features.slots import NO_SLOT, Keys, Slots
from monitor.features.transactions import Transactions

_FEATURES: dict[str, Callable[[Config], Features]] = {
    "transactions": Transactions,
    "metrics": Series,
    "records": Records,
}


@dataclass(frozen=True)
class Outcome:
    """What became of a batch."""

    scores: dict[str, Array]
    """The columns of the scores table, with a row for each accepted event."""
    labels: Floats
    alerts: list[Alert] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    bad_values: Counter[str] = field(default_factory=Counter)
    """Unusable cells of events that were scored on their other values, by reason."""


class Pipeline(Stateful):
    """Events in; scores and alerts out. The same events in the same order give the same answer, however batched."""

    learned = ("ids", "keys", "clock", "features", "ensemble", "incidents", "volume")

    def __init__(self, config: Config, shard: int | None = None) -> None:
        self.config, self.fields = config, config.fields
        self.shard = "" if shard is None else f"{shard}."
        self.ids, self.keys = Slots(config.limits.ids), Slots(config.limits.keys)
        self.clock = Clock()
        self.features = _FEATURES[config.preset](config)
        of_events, of_buckets = {}, {}
        for name, spec in config.named_detectors.items():
            if config.preset == "transactions" and spec.kind == "arima":
                of_buckets[name] = spec.build(least_spread=volume.LEAST_SPREAD)
            else:
                of_events[name] = spec.build(**config.defaults.options.get(spec.kind, {}))
        self.ensemble = Ensemble(of_events)
        self.volume = VolumeWatch(config, of_buckets) if of_buckets else None
        alerts = config.alerts
        expire_after = microseconds(alerts.expire_after) if alerts.expire_after else 0
        self.incidents = Incidents(config.name, "event", Policy(alerts.threshold, alerts.resolve_after, expire_after))

    def process(self, events: Events) -> Outcome:
        events, rejected = self._admit(events)
        if not len(events):
            return self.nothing(rejected)
        keys = self._keys(events)
        clock = self.clock.advance(events.time)
        inputs = self.features.extract(events, keys)
        judgement = self.ensemble.judge(Rows(inputs.by_key.values, *keys), inputs.whole.values)

        def describe(row: int, since: int) -> Subject:
            why = reasons(row, self.ensemble, judgement, inputs)
            return event_subject(events, row, why, self.config, f"{self.shard}{since}")

        time = events.time if self.fields.time else None
        alerts = self.incidents.follow(Scored(judgement.surprise, keys, clock, time, describe))
        alerting = [row for row, alert in alerts if alert["status"] == "firing"]
        surprises = judgement.surprises
        if self.volume:
            of_buckets, bucket_alerts = self.volume.watch(clock, events.values)
            surprises = surprises | of_buckets
            alerts = sorted(bucket_alerts + alerts, key=lambda placed: placed[0])
        scores = self._scores(events.row, judgement.surprise, alerting, surprises)
        return Outcome(scores, events.label, [alert for _, alert in alerts], rejected, _bad_values(events))

    def nothing(self, rejected: list[SetAside]) -> Outcome:
        """The outcome of a batch with no event to score."""
        empty = np.empty(0)
        scores = self._scores(np.empty(0, np.int64), empty, [], dict.fromkeys(self.config.named_detectors, empty))
        return Outcome(scores, empty, set_aside=rejected)

    def refits(self) -> dict[str, Counter[str]]:
        detectors = self.ensemble.detectors | (self.volume.ensemble.detectors if self.volume else {})
        return {name: refits for name, detector in detectors.items() if (refits := detector.refits())}

    def all_incidents(self) -> list[Incidents]:
        return [self.incidents, *([self.volume.incidents] if self.volume else [])]

    def end_history(self) -> None:
        """Prepare to go live: history's incidents page nobody, and the pause until then is no drop in volume."""
        for incidents in self.all_incidents():
            incidents.forget()
        self.clock.restart()
        if self.volume:
            self.volume.buckets.restart()

    def _admit(self, events: Events) -> tuple[Events, list[SetAside]]:
        """Set aside what is unusable or has been seen before. An unusable record does not use up its id."""
        accepted = events.usable.copy()
        if self.fields.id:
            ids = self.ids.assign(events.digests[self.fields.id][accepted])
            accepted[events.usable] = ids.fresh | (ids.slots == NO_SLOT)
        if accepted.all():
            return events, []
        return events[np.flatnonzero(accepted)], list(set_aside(events, np.flatnonzero(~accepted), self.config))

    def _keys(self, events: Events) -> Keys:
        whole_stream = np.ones(len(events), np.uint64)
        return self.keys.assign(events.digests[self.fields.key] if self.fields.key else whole_stream)

    def _scores(self, rows: Ints, score: Floats, alerting: list[int], each: dict[str, Floats]) -> dict[str, Array]:
        alert = np.zeros(len(rows), np.bool_)
        alert[alerting] = True
        columns = {"row": rows, "score": score, "flagged": score > self.incidents.policy.threshold, "alert": alert}
        return columns | {f"score_{name}": each[name] for name in self.config.named_detectors}


def _bad_values(events: Events) -> Counter[str]:
    faults = events.faults[:, FIRST_VALUE:]
    counts = np.bincount(faults[faults > 0])
    return Counter({Fault(fault).name.lower(): int(counts[fault]) for fault in np.flatnonzero(counts)})
