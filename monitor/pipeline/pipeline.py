"""The one path that `run`, `replay`, `demo` and the Python API all take."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints
from detectors.state import State, Stateful
from monitor.alerts.alert import RaisedAlert
from monitor.alerts.incidents import LabelTest
from monitor.alerts.input_alerts import InputAlerts
from monitor.config.schema import Config
from monitor.config.version import config_version
from monitor.decode.cells import Fault
from monitor.decode.events import BAD_LABEL, FIRST_VALUE, Events
from monitor.pipeline.decisions import Decisions
from monitor.pipeline.event_alerts import EventAlerts
from monitor.pipeline.input_watch import InputWatch
from monitor.pipeline.joining import joined
from monitor.pipeline.open_incidents import OpenIncidents
from monitor.pipeline.result import BatchResult, Statistics
from monitor.pipeline.validator import Validator
from monitor.pipeline.versions import Versions
from monitor.presets.registry import preset_of
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.slots import NO_SLOT, Keys, Slots
from monitor.stream.watermark import Followed, Watermark
from monitor.timeseries.quiet import QuietScopes
from monitor.timeseries.rounds import Turns
from monitor.timeseries.snapshot import PublishedSeries
from monitor.timeseries.stream_silence import StreamSilence
from monitor.timeseries.watch import SERIES


class Pipeline(Stateful):
    """Events in; scores and alerts out. The same events in the same order give the same answer, however batched."""

    learned = (
        "validator",
        "keys",
        "watermark",
        "scorer",
        "event_alerts",
        "input_watch",
        "input_alerts",
        "outages",
        "watches",
        "stream_silence",
    )

    def __init__(self, config: Config, shard: int | None = None, location: str | None = None) -> None:
        """`location` is that of the checkpoints, beside which the events that wait for labels are kept."""
        preset = preset_of(config)
        self.config = config
        self.shard = shard
        self.tag_prefix = "" if shard is None else f"{shard}."
        self.validator = Validator(config)
        self.keys = Slots(config.limits.keys)
        self.watermark = Watermark()
        self.scorer = preset.build_scorer(config, shard, location)
        self.event_alerts = EventAlerts(config, self.tag_prefix)
        self.input_watch = InputWatch(config)
        self.input_alerts = InputAlerts(config, shard)
        self.outages = InputAlerts(config, shard)
        """Of the source and the lists. They follow the wall clock, and so are no part of any history."""
        self.watches = preset.build_watches(config, self.tag_prefix)
        self.stream_silence = StreamSilence(config, "The whole stream" if shard is None else f"Partition {shard}")
        self.incidents = OpenIncidents(
            config,
            self.watermark,
            self.watches.values(),
            of_events=self.event_alerts.incidents.values(),
            of_input=(self.input_alerts.incidents, self.outages.incidents),
            of_silence=self.stream_silence.incidents,
        )
        self._grouping = self.incidents.grouping
        self._config_version = config_version(config)
        self._quiet = QuietScopes(config)
        self._scores_quiet_events = preset.has_payments  # each needs its action, in a window too
        self._field_names = {*config.fields.columns, config.fields.key}
        self._score_names = [*config.named_detectors, *self.scorer.other_scores]

    def restore(self, state: State) -> None:
        super().restore(state)
        self.incidents.prune_groups()

    def process(self, events: Events, is_last: bool = False, is_history: bool = False) -> BatchResult:
        # 1. Set aside what cannot be scored.
        validated = self.validator.validate(events, is_last)
        events = validated.accepted

        # 2. Score the rest, in parts within which the watermark never falls.
        before = self.watermark.now
        versions = self._versions()
        clock = self.watermark.follow(events.time)
        if not len(events):
            result = self.empty_result()
        elif not np.count_nonzero(clock.went_back):
            result = self._process_span(events, clock, is_history)
        else:
            result = joined([self._process_span(events[rows], clock.of(rows), is_history) for rows in clock.spans()])

        # 3. Open and end incidents of the input itself.
        of_input = self.input_alerts.review(self._field_names, before)
        of_records = self.input_watch.check_records(validated)
        of_input += self.input_alerts.of_batch(of_records, result.input_changes, before, clock.watermark)
        raised = _in_order(versions.stamped(of_input) + result.raised, len(events)) if of_input else result.raised
        return replace(result, raised=raised, set_aside=validated.set_aside, taken=validated.taken)

    def _process_span(self, events: Events, clock: Followed, is_history: bool) -> BatchResult:
        watermark = clock.watermark
        if clock.went_back[0]:
            self._rewind(int(watermark[0]))

        # 1. Score each event.
        versions = self._versions()
        keys = self.keys.assign(events.digests_of(self.config.fields.key))
        scored, alerting = self._score(events, keys, watermark)

        # 2. Open and end incidents: of whatever the preset watches, and of single events.
        raised: list[RaisedAlert] = []
        surprises = dict(scored.surprises)
        points = {}
        late = 0
        control = None
        for name, watch in self.watches.items():
            watched = watch.update(events, keys, watermark, alerting, is_history)
            of_watch = versions._replace(threshold=watch.threshold).stamped(watched.alerts)
            raised += [each._replace(watch=name) for each in of_watch]
            surprises = watched.surprises | surprises
            late += watched.late
            control = watched.control or control
            if watched.points:
                points[name] = watched.points
        if is_history:  # its alerts would be dropped, and wording them can take longer than the scoring
            alerting = alerting._replace(score=np.minimum(alerting.score, 0))
        serial_ids = self.event_alerts.serial_ids.of(events)
        of_events, key_first_seen, explanations = self.event_alerts.update(
            events, keys, watermark, alerting, control, serial_ids
        )
        of_rows = versions._replace(threshold=control.thresholds) if control else versions
        raised = sorted(raised + of_rows.stamped(of_events), key=lambda each: each.row)

        # 3. Group those that opened together.
        if self._grouping:
            raised = self._grouping.update(raised, Turns(*keys, events.time, watermark, alerting.score))

        flagged = scored.score > of_rows.threshold
        own_score = scored.score if scored.own_score is None else scored.own_score
        decisions = Decisions(self.config, flagged, own_score, scored.rule_hits)
        return BatchResult(
            scores=self._score_table(events.row, scored.score, flagged, of_events, surprises) | decisions.columns(),
            raised=versions.stamped(raised),
            input_changes=[*scored.input_changes, *self.input_watch.check_events(events, keys, clock, self._slots)],
            bad_values=_bad_values(events),
            late=late,
            events=events,
            watermark=watermark,
            key_first_seen=key_first_seen,
            serial_ids=serial_ids,
            points=points,
            always_flagged=scored.always_flagged,
            decisions=decisions,
            explanations=explanations,
            versions=of_rows,
        )

    def learn(self, events: Events) -> BatchResult:
        """As `process`, for history: it raises no alert and leaves no incident open, so a fault that goes on pages."""
        result = self.process(events, is_history=True)
        self.forget_incidents()
        return replace(result, raised=[], scores=result.scores | {"alert": np.zeros_like(result.scores["alert"])})

    def learn_past(self, batches: Iterable[Events]) -> None:
        """The detectors of series that have just joined start over from these earlier events. No watch sees them."""
        has_begun = np.zeros(self.keys.used, np.bool_)
        for events in batches:
            slots = self.keys.find(events.digests_of(self.config.fields.key))
            rows = np.flatnonzero(events.usable & (slots != NO_SLOT))
            if not len(rows):
                continue
            keys = Keys(slots[rows], np.zeros(len(rows), np.bool_))
            present, first_rows = np.unique(keys.slots, return_index=True)
            keys.fresh[first_rows] = ~has_begun[present]
            has_begun[present] = True
            self._score(events[rows], keys, events.time[rows])

    def finish(self) -> BatchResult:
        """The input has ended, so an event or an alert that waits for the next event waits in vain."""
        pending = self.validator.pending
        result = self.process(pending[:0], is_last=True) if pending else self.empty_result()
        held = self._versions().stamped(self.release(math.inf))
        if result.events:
            held = [each._replace(row=len(result.events) - 1, held_rows=each.held_rows - 1) for each in held]
        return replace(result, raised=result.raised + held)

    def release(self, idle_seconds: float) -> list[RaisedAlert]:
        """The alerts that have waited long enough for others to open with them, now that no event has come."""
        return self._grouping.idle(idle_seconds) if self._grouping else []

    def empty_result(self) -> BatchResult:
        """Of a batch with no event to score."""
        nothing = np.empty(0)
        surprises = dict.fromkeys(self._score_names, nothing)
        scores = self._score_table(np.empty(0, np.int64), nothing, np.empty(0, np.bool_), [], surprises)
        return BatchResult(scores | Decisions(self.config, np.empty(0, np.bool_), nothing).columns())

    def result_of(self, raised: list[RaisedAlert]) -> BatchResult:
        """For alerts that came between two batches."""
        return replace(self.empty_result(), raised=self._versions().stamped(raised))

    def statistics(self) -> Statistics:
        refits: dict[str, Counter[str]] = {}
        series: PublishedSeries = {}
        for name, watch in self.watches.items():
            refits |= watch.refits()
            of_points = self.event_alerts.incidents.values() if name == SERIES else ()
            with_incidents = {int(slot) for each in (*of_points, *watch.all_incidents()) for slot in each.open}
            series |= watch.forecasts.snapshot.published(with_incidents)
        return Statistics(
            refits=refits | self.scorer.refits(),
            keys={field: each.used for field, each in self._slots.items()},
            evictions={field: each.evictions for field, each in self._slots.items()},
            incidents=self.incidents.severities(),
            reports=self.scorer.report_counts(),
            series=series,
            input_faults=[(each["check"], each["field"]) for each in (*self.input_alerts.faults, *self.outages.faults)],
        )

    def retire(self, is_gone: LabelTest) -> list[RaisedAlert]:
        """Between two batches, end these series' incidents. One that comes again starts to learn from nothing."""
        for name, watch in self.watches.items():
            slots = watch.names.slots_where(is_gone)
            watch.retire(slots)
            if name == SERIES:
                self.keys.forget(slots)
        return self.incidents.end_retired(is_gone)

    def report_outages(self, source_fault: str | None) -> list[RaisedAlert]:
        """Say, between two batches, why the source or a list cannot be read; or that it can again."""
        now = self.watermark.now
        raised = self.outages.review(self.scorer.lists, now) + self.outages.report("source", None, source_fault, now)
        for name, named_list in self.scorer.lists.items():
            raised += self.outages.report("list", name, named_list.fault, now)
        return raised

    def forget_incidents(self) -> None:
        self.input_alerts.forget()
        for incidents in self.incidents.of_each_kind():
            if incidents is not self.outages.incidents:
                incidents.forget()
        if self._grouping:
            self._grouping.forget()

    def publish_forecasts(self) -> None:
        for watch in self.watches.values():
            watch.forecasts.publish()

    def end_history(self) -> None:
        """Prepare to go live: history's incidents page nobody, and the pause until then means nothing."""
        self.forget_incidents()
        self.publish_forecasts()
        self.watermark.restart()
        self.validator.watermark.restart()
        for watch in self.watches.values():
            watch.restart()

    def _versions(self) -> Versions:
        return Versions(self._config_version, self.config.alerts.threshold, self.event_alerts.events_seen)

    def _score(self, events: Events, keys: Keys, watermark: Ints) -> tuple[ScoredBatch, ScoredBatch]:
        """The scores; and the same without those of quiet windows, which are to raise no alert."""
        is_quiet = self._quiet.of_events(events, keys, watermark).cover(events.time) if self._quiet.schedules else None
        if is_quiet is None or not is_quiet.any():
            scored = self.scorer.score(events, keys, watermark)
            return scored, scored
        if not self._scores_quiet_events:
            events = replace(events, values=np.where(is_quiet[:, None], np.nan, events.values))
        scored = self.scorer.score(events, keys, watermark)
        always_flagged = None if scored.always_flagged is None else scored.always_flagged & ~is_quiet
        return scored, scored._replace(score=np.where(is_quiet, np.nan, scored.score), always_flagged=always_flagged)

    def _rewind(self, now: int) -> None:
        """The clock was wrong, so nothing may wait for the time that it showed."""
        self.scorer.rewind(now)
        for watch in self.watches.values():
            watch.rewind(now)
        for incidents in self.incidents.of_each_kind():
            incidents.rewind(now)

    @property
    def _slots(self) -> dict[str, Slots]:
        """By field."""
        key = self.config.fields.key
        return {key: self.keys, **self.scorer.slots} if key else dict(self.scorer.slots)

    def _score_table(
        self, rows: Ints, score: Floats, flagged: Bools, of_events: list[RaisedAlert], surprises: dict[str, Floats]
    ) -> dict[str, Array]:
        alerted = np.zeros(len(rows), np.bool_)
        alerted[[each.row for each in of_events if each.alert["status"] == "firing"]] = True
        columns = {"row": rows, "score": score, "flagged": flagged, "alert": alerted}
        return columns | {f"score_{name}": surprises[name] for name in self._score_names}


def _in_order(raised: list[RaisedAlert], events: int) -> list[RaisedAlert]:
    """An alert about the records after the last event counts as that event's."""
    in_order = sorted(raised, key=lambda each: each.row)
    return [each._replace(row=min(each.row, max(events - 1, 0))) for each in in_order]


def _bad_values(events: Events) -> Counter[str]:
    counts: Counter[str] = Counter()
    faults = events.faults[:, FIRST_VALUE:]
    if np.count_nonzero(faults):
        for fault, count in zip(*np.unique(faults[faults > 0], return_counts=True), strict=True):
            counts[Fault(fault).name.lower()] = int(count)
    if bad_labels := int(np.count_nonzero(events.label == BAD_LABEL)):
        counts["bad_label"] = bad_labels
    return counts
