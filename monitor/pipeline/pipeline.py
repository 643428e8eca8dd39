"""The one path that `run`, `replay`, `demo` and the Python API all take."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Floats, Ints
from detectors.contract import Verdict
from detectors.state import Stateful
from monitor.alerts.alert import Alert
from monitor.alerts.incidents import Incidents
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import BAD_LABEL, FIRST_VALUE, Events
from monitor.decode.set_aside import SetAside
from monitor.fraud.labels.supervised import SupervisedScorer
from monitor.fraud.scorer import FraudScorer
from monitor.pipeline.event_alerts import EventAlerts
from monitor.pipeline.validator import Validator
from monitor.scoring.inputs import FeatureExtractor
from monitor.scoring.records import RecordFeatures
from monitor.scoring.scorer import EnsembleScorer, Scorer
from monitor.stream.slots import Slots
from monitor.stream.watermark import Watermark
from monitor.timeseries.features import SeriesFeatures
from monitor.timeseries.snapshot import Points
from monitor.timeseries.stream_silence import StreamSilence
from monitor.timeseries.watches import Watches

_FEATURES: dict[str, Callable[[Config], FeatureExtractor]] = {"metrics": SeriesFeatures, "records": RecordFeatures}


@dataclass(frozen=True)
class BatchResult:
    """What became of a batch."""

    scores: dict[str, Array]
    """The columns of the scores table, with a row for each accepted event."""
    alerts: list[Alert] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    bad_values: Counter[str] = field(default_factory=Counter)
    """Unusable cells of events that were scored on their other values, by reason."""
    late: int = 0
    """Events that were scored, but missed their time bucket."""
    taken: Events | None = None
    """Every record that was dealt with."""
    events: Events | None = None
    """The accepted ones, if there are any."""
    clock: Ints | None = None
    """The stream's clock at each of those."""
    key_since: Ints | None = None
    """For each of them, the number in the stream of its key's first event, which tags a masked card."""
    baseline: Verdict | None = None
    """What was expected of their values, where the preset has that in the user's units."""
    buckets: list[Points] = field(default_factory=list)
    """The time buckets that they closed, with a column for each of `Config.bucket_columns`."""


class Readings(NamedTuple):
    refits: dict[str, Counter[str]]
    keys: dict[str, int]
    evictions: dict[str, int]
    incidents: Counter[str]
    """The open ones, by severity."""
    reports: dict[str, int]
    series: dict[tuple[str, str], list[float]]


class Pipeline(Stateful):
    """Events in; scores and alerts out. The same events in the same order give the same answer, however batched."""

    learned = ("admission", "keys", "clock", "scorer", "event_alerts", "watches", "silence")

    def __init__(self, config: Config, shard: int | None = None, location: str | None = None) -> None:
        """`location` is that of the checkpoints, beside which the events that wait for labels are kept."""
        self.config, self.fields = config, config.fields
        self.shard, self.tag_prefix = shard, "" if shard is None else f"{shard}."
        self.keys, self.clock = Slots(config.limits.keys), Watermark()
        self.admission = Validator(config, self.clock)
        ensemble = config.build_detectors(config.event_detectors)
        self.teacher: SupervisedScorer | None = None
        self.scorer: Scorer
        if config.preset == "transactions":
            self.teacher = SupervisedScorer(config, config.labels, location, shard) if config.labels else None
            self.scorer = FraudScorer(config, ensemble, self.teacher)
        else:
            self.scorer = EnsembleScorer(_FEATURES[config.preset](config), ensemble)
        self.event_alerts, self.watches = EventAlerts(config, self.tag_prefix), Watches(config, self.tag_prefix)
        self.silence = StreamSilence(config, "The whole stream" if shard is None else f"Partition {shard}")
        self._parts = [*config.named_detectors, *["classifier"] * bool(self.teacher)]

    def process(self, events: Events, last: bool = False) -> BatchResult:
        taken, events, rejected = self.admission.admit(events, last)
        if not len(events):
            return replace(self.nothing(), set_aside=rejected, taken=taken)
        keys = self.keys.assign(events.digests_of(self.fields.key))
        clock, late_before = self.clock.advance(events.time), self.watches.late
        assessment = self.scorer.assess(events, keys, clock)
        of_events, key_since = self.event_alerts.follow(events, keys, clock, assessment)
        watched = self.watches.watch(events, keys, clock, assessment)
        alerting = [row for row, alert in of_events if alert["status"] == "firing"]
        return BatchResult(
            self._scores(events.row, assessment.score, alerting, watched.surprises | assessment.surprises),
            [alert for _, alert in sorted(watched.alerts + of_events, key=lambda placed: placed[0])],
            rejected,
            _bad_values(events),
            self.watches.late - late_before,
            taken,
            events,
            clock,
            key_since,
            assessment.baseline,
            watched.buckets,
        )

    def finish(self) -> BatchResult:
        """The input has ended, so an event that waits for the next one waits in vain."""
        waiting = self.admission.waiting
        return self.process(waiting[:0], last=True) if waiting else self.nothing()

    def receive(self, reports: Array) -> None:
        """Take late labels. Each is used from the first event that is not before its time."""
        if self.teacher:
            self.teacher.lessons.receive(reports)

    def nothing(self) -> BatchResult:
        """The outcome of a batch with no event to score."""
        empty = np.empty(0)
        return BatchResult(self._scores(np.empty(0, np.int64), empty, [], dict.fromkeys(self._parts, empty)))

    def readings(self) -> Readings:
        buckets, teacher = self.watches.buckets, self.teacher
        detectors = (buckets.ensemble.detectors if buckets else {}) | self.scorer.ensemble.detectors
        refits = {name: refits for name, detector in detectors.items() if (refits := detector.refits())}
        slots = ({self.fields.key: self.keys} if self.fields.key else {}) | dict(self.scorer.slots)
        return Readings(
            refits=refits | ({"classifier": teacher.trainer.refits()} if teacher else {}),
            keys={field: each.used for field, each in slots.items()},
            evictions={field: each.evictions for field, each in slots.items()},
            incidents=sum((incidents.severities for incidents in self._all_incidents()), Counter()),
            reports=dict(teacher.lessons.tally) if teacher else {},
            series={name: row for each in self.watches.forecasters for name, row in each.board.readings().items()},
        )

    def firing(self) -> list[Alert]:
        return [alert for incidents in self._all_incidents() for alert in incidents.firing()]

    def forget_incidents(self) -> None:
        for incidents in self._all_incidents():
            incidents.forget()

    def end_history(self) -> None:
        """Prepare to go live: history's incidents page nobody, and the pause until then means nothing."""
        self.forget_incidents()
        self.clock.restart()
        self.watches.publish()
        self.watches.restart()

    def _all_incidents(self) -> list[Incidents]:
        return [*self.event_alerts.incidents.values(), *self.watches.incidents, self.silence.incidents]

    def _scores(self, rows: Ints, score: Floats, alerting: list[int], each: dict[str, Floats]) -> dict[str, Array]:
        alert = np.zeros(len(rows), np.bool_)
        alert[alerting] = True
        columns = {"row": rows, "score": score, "flagged": score > self.config.alerts.threshold, "alert": alert}
        return columns | {f"score_{name}": each[name] for name in self._parts}


def _bad_values(events: Events) -> Counter[str]:
    faults = events.faults[:, FIRST_VALUE:]
    bad_labels = int(np.count_nonzero(events.label == BAD_LABEL))
    if not bad_labels and not np.count_nonzero(faults):
        return Counter()
    counts = np.bincount(faults[faults > 0])
    found = {Fault(fault).name.lower(): int(count) for fault, count in enumerate(counts)}
    return +Counter(found | {"bad_label": bad_labels})
