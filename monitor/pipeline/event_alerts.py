"""Alerts about single events, with an incident for each key or other entity at fault."""

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.alerts.reasons import Reason
from monitor.common.masking import mask, without_cards
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.scoring.scorer import ScoredBatch
from monitor.stream.first_seen import FirstSeen
from monitor.stream.slots import Keys


class EventAlerts(Stateful):
    learned = ("incidents", "arrivals")

    def __init__(self, config: Config, tag_prefix: str) -> None:
        self.config, self.tag_prefix = config, tag_prefix
        self.key, policy = config.fields.key or "", Policy.of(config)
        self.incidents = {name: Incidents(config.name, "event", policy) for name in (self.key, *config.fields.entities)}
        self.arrivals = {name: FirstSeen() for name in self.incidents}

    def follow(
        self, events: Events, keys: Keys, clock: Ints, assessment: ScoredBatch
    ) -> tuple[list[tuple[int, Alert]], Ints]:
        """The alerts, each with its row; and for each event, the number in the stream of its key's first."""
        score, alerts = assessment.score, []
        own_score, flagged = score.copy(), score > self.config.alerts.threshold
        for name, (groups, at_fault) in assessment.at_fault.items():
            own_score[at_fault] = np.nan
            groups = Keys(groups.slots + 1, groups.fresh)  # events without the entity share slot 0, and never flag
            theirs = np.where(flagged & ~at_fault, np.nan, score)
            alerts += self._follow(name, events, groups, clock, theirs, assessment)[0]
        own, since = self._follow(self.key, events, keys, clock, own_score, assessment)
        return own + alerts, since

    def _follow(
        self, field: str, events: Events, keys: Keys, clock: Ints, score: Floats, assessment: ScoredBatch
    ) -> tuple[list[tuple[int, Alert]], Ints]:
        since = self.arrivals[field].since(keys)

        def describe(row: int) -> Subject:
            return self._subject(field, events, row, assessment.reasons(row), f"{self.tag_prefix}{since[row]}")

        cleared = assessment.cleared if field == self.key else None
        time = events.time if self.config.fields.time else None
        return self.incidents[field].follow(Scored(score, keys, clock, time, describe, cleared)), since

    def _subject(self, field: str, events: Events, row: int, reasons: list[Reason], tag: str) -> Subject:
        named = (field, self.key, self.config.fields.id)
        name, key, event_id = (events.texts[each][row].as_py() if each else None for each in named)
        if self.config.mask_cards:
            others = (texts[row].as_py() for each, texts in events.texts.items() if each != self.config.fields.id)
            event_id, key = without_cards(event_id, others), key and mask(key)
            name = name and mask(name, tag)
            for reason in reasons:
                if isinstance(reason["observed"], str):
                    reason["observed"], reason["text"] = mask(reason["observed"]), mask(reason["text"])
        identity = key, event_id, events.values[row].tolist()
        return Subject(f"{field} {name}" if name else "", name, event_id, reasons, identity)
