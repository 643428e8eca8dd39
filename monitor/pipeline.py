"""The one path that `run`, `replay`, `demo` and the Python API all take."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detectors import Detector, Ensemble
from detectors.arrays import Array, Floats, Ints
from detectors.state import Stateful
from monitor.alerts.alert import Alert
from monitor.alerts.event_alerts import EventAlerts
from monitor.alerts.incidents import Incidents
from monitor.alerts.volume_watch import VolumeWatch
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import BAD_LABEL, FIRST_VALUE, Events
from monitor.decode.set_aside import SetAside, set_aside
from monitor.features.clock import Clock
from monitor.features.inputs import Features
from monitor.features.records import Records
from monitor.features.series import Series
from monitor.features.slots import NO_SLOT, Keys, Slots
from monitor.fraud.scorer import FraudScorer
from monitor.labels.teacher import Teacher
from monitor.scoring import DetectorsAlone, Scorer

_FEATURES: dict[str, Callable[[Config], Features]] = {"metrics": Series, "records": Records}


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

    learned = ("ids", "keys", "clock", "scorer", "event_alerts", "volume")

    def __init__(self, config: Config, shard: int | None = None, location: str | None = None) -> None:
        """`location` is that of the checkpoints, beside which the events that wait for labels are kept."""
        self.config, self.fields = config, config.fields
        self.shard, self.tag_prefix = shard, "" if shard is None else f"{shard}."
        self.ids, self.keys, self.clock = Slots(config.limits.ids), Slots(config.limits.keys), Clock()
        of_events: dict[str, Detector] = {}
        of_buckets: dict[str, Detector] = {}
        for name, spec in config.named_detectors.items():
            watches_buckets = config.preset == "transactions" and spec.kind == "arima"
            (of_buckets if watches_buckets else of_events)[name] = spec.build(**config.options_for(spec.kind))
        self.teacher: Teacher | None = None
        self.scorer: Scorer
        if config.preset == "transactions":
            self.teacher = Teacher(config, config.labels, location, shard) if config.labels else None
            self.scorer = FraudScorer(config, Ensemble(of_events), self.teacher)
        else:
            self.scorer = DetectorsAlone(_FEATURES[config.preset](config), Ensemble(of_events))
        self.event_alerts = EventAlerts(config, self.tag_prefix)
        self.volume = VolumeWatch(config, of_buckets) if of_buckets else None
        self._parts = [*config.named_detectors, *["classifier"] * bool(self.teacher)]

    def process(self, events: Events) -> Outcome:
        events, rejected = self._admit(events)
        if not len(events):
            return self.nothing(rejected)
        keys, clock = self._keys(events), self.clock.advance(events.time)
        assessment = self.scorer.assess(events, keys, clock)
        alerts, key_since = self.event_alerts.follow(events, keys, clock, assessment)
        alerting = [row for row, alert in alerts if alert["status"] == "firing"]
        surprises = assessment.surprises
        if self.volume:
            of_buckets, bucket_alerts = self.volume.watch(clock, events.values)
            surprises, alerts = surprises | of_buckets, bucket_alerts + alerts
        scores = self._scores(events.row, assessment.score, alerting, surprises)
        in_order = [alert for _, alert in sorted(alerts, key=lambda placed: placed[0])]
        return Outcome(scores, events, key_since, in_order, rejected, _bad_values(events))

    def receive(self, reports: Array) -> None:
        """Take late labels. Each is used from the first event that is not before its time."""
        if self.teacher:
            self.teacher.lessons.receive(reports)

    def nothing(self, rejected: list[SetAside]) -> Outcome:
        """The outcome of a batch with no event to score."""
        empty = np.empty(0)
        scores = self._scores(np.empty(0, np.int64), empty, [], dict.fromkeys(self._parts, empty))
        return Outcome(scores, set_aside=rejected)

    def readings(self) -> Readings:
        detectors = self.scorer.ensemble.detectors | (self.volume.ensemble.detectors if self.volume else {})
        refits = {name: refits for name, detector in detectors.items() if (refits := detector.refits())}
        slots = ({self.fields.key: self.keys} if self.fields.key else {}) | dict(self.scorer.slots)
        return Readings(
            refits=refits | ({"classifier": self.teacher.trainer.refits()} if self.teacher else {}),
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
        return [*self.event_alerts.incidents.values(), *([self.volume.incidents] if self.volume else [])]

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
        columns = {"row": rows, "score": score, "flagged": score > self.config.alerts.threshold, "alert": alert}
        return columns | {f"score_{name}": each[name] for name in self._parts}


def _bad_values(events: Events) -> Counter[str]:
    faults = events.faults[:, FIRST_VALUE:]
    counts = np.bincount(faults[faults > 0])
    found = {Fault(fault).name.lower(): int(count) for fault, count in enumerate(counts)}
    return +Counter(found | {"bad_label": int(np.count_nonzero(events.label == BAD_LABEL))})
