"""Alerts about single events, with an incident for each key or other entity at fault."""

from collections.abc import Callable
from functools import cache

import numpy as np

from detectors.arrays import Bools, Ints
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents
from monitor.alerts.policy import Policy
from monitor.alerts.reason_masking import mask_reasons
from monitor.alerts.reasons import Reason
from monitor.alerts.scored_rows import ScoredRows
from monitor.common import memo
from monitor.common.masking import blurred, mask, may_be_a_card
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.pipeline.explanations import Explanations, OfField
from monitor.pipeline.shown_ids import SerialIds, shown_id
from monitor.presets.registry import preset_of
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.first_seen import FirstSeen
from monitor.stream.slots import Keys
from monitor.timeseries.watch import EventControl


class EventAlerts(Stateful):
    learned = ("incidents", "first_seen", "serial_ids")

    def __init__(self, config: Config, tag_prefix: str) -> None:
        self.config = config
        self.tag_prefix = tag_prefix
        self.key = config.fields.key or ""
        fields = (self.key, *config.fields.entities)
        policy = Policy.for_events(config.alerts, config.fields.values)
        self.incidents = {field: Incidents(config.name, "event", policy) for field in fields}
        self.first_seen = {field: FirstSeen() for field in fields}
        self.serial_ids = SerialIds(config.fields.id)
        self._are_amounts = preset_of(config).has_payments

    def update(
        self,
        events: Events,
        keys: Keys,
        watermark: Ints,
        scored: ScoredBatch,
        control: EventControl | None,
        serial_ids: Bools,
    ) -> tuple[list[RaisedAlert], Ints, Explanations]:
        """The alerts; for each event, the number in the stream of its key's first; and why events were flagged."""
        time = events.time if self.config.fields.time else None
        flagged = scored.score > self.config.alerts.threshold
        scores = {self.key: scored.score.copy()}
        slots = {self.key: keys}
        for entity, (groups, at_fault) in scored.at_fault.items():
            # A flagged event counts for the one at fault, and is neither calm nor flagged for the others.
            scores[self.key][at_fault] = np.nan
            scores[entity] = np.where(flagged & ~at_fault, np.nan, scored.score)
            slots[entity] = Keys(groups.slots + 1, groups.fresh)  # events without the entity share slot 0
        first_seen = {field: self.first_seen[field].numbers(each) for field, each in slots.items()}

        @memo.by_row
        def reasons(row: int) -> list[Reason]:
            found = scored.reasons(row)
            if self.config.mask_cards:
                mask_reasons(found, events.values[row].tolist(), self._are_amounts)
            return found

        alerts = []
        explanations = Explanations(reasons, self.key, {field: rows for field, (_, rows) in scored.at_fault.items()})
        for field, score in scores.items():

            def describe(row: int, field: str = field) -> Subject:
                event_id = shown_id(events, row, serial_ids[row], self.config)
                return self._subject(field, events, row, event_id, reasons(row), first_seen[field][row])

            rows = ScoredRows(score, slots[field], watermark, time, describe)
            if field == self.key:
                rows = rows._replace(cleared=scored.cleared, expected=self._expectations(scored))
                rows = rows.with_condition(scored.condition)
                rows = control.apply(rows) if control else rows
            raised = self.incidents[field].update(rows)
            explanations.fields[field] = OfField(self.incidents[field], slots[field].slots, raised)
            alerts += raised
        return alerts, first_seen[self.key], explanations

    @property
    def events_seen(self) -> int:
        return self.first_seen[self.key].events

    def _expectations(self, scored: ScoredBatch) -> Callable[[int], dict[str, float]] | None:
        """They tell a new level from a recovery, where no detector says which it is."""
        if not scored.baseline or scored.condition is not None:
            return None
        baseline = cache(scored.baseline)
        return lambda row: dict(zip(self.config.fields.values, baseline().expected[row].tolist(), strict=True))

    def _subject(
        self, field: str, events: Events, row: int, event_id: str | None, reasons: list[Reason], first_seen: int
    ) -> Subject:
        def cell(name: str | None) -> str | None:
            return events.texts[name][row].as_py() if name else None

        name = cell(field)
        key = cell(self.key)
        values = events.values[row].tolist()
        if self.config.mask_cards:
            values = [blurred(value) if may_be_a_card(value) else value for value in values]
            key = mask(key) if key else key
            name = mask(name, f"{self.tag_prefix}{first_seen}") if name else name
        labels = self.config.fields.labels_of(field, name) if name else {}
        return Subject(labels, reasons, identity=(key, event_id, values), event_id=event_id)
