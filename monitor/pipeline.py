"""The one path that `run`, `replay`, `demo` and the Python API all take."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detectors import Detector, Ensemble
from detectors.arrays import Array, Floats, Ints
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.alerts.reasons import reasons
from monitor.alerts.subjects import event_subject
from monitor.alerts.volume_watch import VolumeWatch
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import FIRST_VALUE, Events
from monitor.decode.set_aside import SetAside, set_aside
from monitor.features.arrivals import Arrivals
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
    events: Events | None = None
    """The accepted events, if there are any."""
    key_since: Ints | None = None
    """For each of them, the number in the stream of its key's first event, which tags a masked card."""
    alerts: list[Alert] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    bad_values: Counter[str] = field(default_factory=Counter)
    """Unusable cells of events that were scored on their other values, by reason."""


class Readings(NamedTuple):
    refits: dict[str, Counter[str]]
    keys: dict[str, int]
    evictions: dict[str, int]
    incidents: Counter[str]
    """The open ones, by severity."""


class Pipeline(Stateful):
    """Events in; scores and alerts out. The same events in the same order give the same answer, however batched."""

    learned = ("ids", "keys", "arrivals", "clock", "features", "ensemble", "incidents", "volume")

    def __init__(self, config: Config, shard: int | None = None) -> None:
        self.config, self.fields = config, config.fields
        self.shard, self.tag_prefix = shard, "" if shard is None else f"{shard}."
        self.ids, self.keys = Slots(config.limits.ids), Slots(config.limits.keys)
        self.arrivals, self.clock = Arrivals(), Clock()
        self.features = _FEATURES[config.preset](config)
        of_events: dict[str, Detector] = {}
        of_buckets: dict[str, Detector] = {}
        for name, spec in config.named_detectors.items():
            watches_buckets = config.preset == "transactions" and spec.kind == "arima"
            (of_buckets if watches_buckets else of_events)[name] = spec.build(**config.options_for(spec.kind))
        self.ensemble = Ensemble(of_events)
        self.volume = VolumeWatch(config, of_buckets) if of_buckets else None
        self.incidents = Incidents(config.name, "event", Policy.of(config))

    def process(self, events: Events) -> Outcome:
        events, rejected = self._admit(events)
        if not len(events):
            return self.nothing(rejected)
        keys = self._keys(events)
        clock = self.clock.advance(events.time)
        inputs = self.features.extract(events, keys)
        judgement = inputs.judged_by(self.ensemble, keys)

        key_since = self.arrivals.since(keys)

        def describe(row: int) -> Subject:
            why = reasons(row, self.ensemble, judgement, inputs)
            return event_subject(events, row, why, self.config, f"{self.tag_prefix}{key_since[row]}")

        time = events.time if self.fields.time else None
        alerts = self.incidents.follow(Scored(judgement.surprise, keys, clock, time, describe))
        alerting = [row for row, alert in alerts if alert["status"] == "firing"]
        surprises = judgement.surprises
        if self.volume:
            of_buckets, bucket_alerts = self.volume.watch(clock, events.values)
            surprises = surprises | of_buckets
            alerts = sorted(bucket_alerts + alerts, key=lambda placed: placed[0])
        scores = self._scores(events.row, judgement.surprise, alerting, surprises)
        return Outcome(scores, events, key_since, [alert for _, alert in alerts], rejected, _bad_values(events))

    def nothing(self, rejected: list[SetAside]) -> Outcome:
        """The outcome of a batch with no event to score."""
        empty = np.empty(0)
        scores = self._scores(np.empty(0, np.int64), empty, [], dict.fromkeys(self.config.named_detectors, empty))
        return Outcome(scores, set_aside=rejected)

    def readings(self) -> Readings:
        detectors = self.ensemble.detectors | (self.volume.ensemble.detectors if self.volume else {})
        slots = ({self.fields.key: self.keys} if self.fields.key else {}) | dict(self.features.slots)
        return Readings(
            refits={name: refits for name, detector in detectors.items() if (refits := detector.refits())},
            keys={field: each.used for field, each in slots.items()},
            evictions={field: each.evictions for field, each in slots.items()},
            incidents=sum((incidents.severities for incidents in self._all_incidents()), Counter()),
        )

    def firing(self) -> list[Alert]:
        return [alert for incidents in self._all_incidents() for alert in incidents.firing()]

    def forget_incidents(self) -> None:
        for incidents in self._all_incidents():
            incidents.forget()

    def end_history(self) -> None:
        """Prepare to go live: history's incidents page nobody, and the pause until then is no drop in volume."""
        self.forget_incidents()
        self.clock.restart()
        if self.volume:
            self.volume.buckets.restart()

    def _all_incidents(self) -> list[Incidents]:
        return [self.incidents, *([self.volume.incidents] if self.volume else [])]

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
    return Counter({Fault(fault).name.lower(): int(counts[fault]) for fault in np.flatnonzero(counts).tolist()})
