"""Which records are scored. The others are unusable, have been seen before, or stand alone in the far future."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Ints
from detectors.state import Stateful
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import TIME, Events
from monitor.decode.set_aside import SetAside, set_aside
from monitor.pipeline.redeliveries import Redeliveries
from monitor.stream.watermark import Watermark


class Validated(NamedTuple):
    taken: Events
    """Every record that has now been dealt with."""
    accepted: Events
    set_aside: list[SetAside]
    is_accepted: Bools
    """For each that was taken."""


class Validator(Stateful):
    """Only the next usable record tells a wrong year from the end of a very long pause, so such an event waits for it.

    What is `pending` is no part of the state: it has not been taken, and is read again after a restart. The watermark
    here is not the pipeline's, since it also sees the redeliveries that are found only after it.
    """

    learned = ("redeliveries", "watermark")

    def __init__(self, config: Config) -> None:
        self.config = config
        self.redeliveries = Redeliveries(config)
        self.watermark = Watermark()
        self.pending: Events | None = None
        self.trusts_times = False
        """Set by a caller who has refused the strays itself, because no event of its own can wait."""
        self.id_slots: Ints = np.zeros(0, np.int64)
        """For each usable record of the last batch, the slot that it shares with its redeliveries."""

    def validate(self, events: Events, is_last: bool = False) -> Validated:
        if self.pending:
            events = Events.join([self.pending, events])
        events = self._with_strays_marked(events, is_last)
        accepted = self._are_usable_and_new(events)
        if accepted.all():
            return Validated(events, events, [], accepted)
        rejected = list(set_aside(events, np.flatnonzero(~accepted), self.config))
        return Validated(events, events[np.flatnonzero(accepted)], rejected, accepted)

    def _with_strays_marked(self, events: Events, is_last: bool) -> Events:
        if self.trusts_times:
            self.watermark.advance(events.time[events.usable])
            return events
        strays = self.watermark.advance_past_strays(events.time, events.usable, is_last)
        self.pending = None
        if len(strays) < len(events):
            self.pending = events[len(strays) :]
            events = events[: len(strays)]
        if not np.count_nonzero(strays):
            return events
        faults = events.faults.copy()
        faults[strays, TIME] = Fault.FUTURE_TIME
        return replace(events, faults=faults, usable=events.usable & ~strays)

    def _are_usable_and_new(self, events: Events) -> Bools:
        accepted = events.usable.copy()
        if field := self.config.fields.id:
            accepted[events.usable], self.id_slots = self.redeliveries.find(events, field)
        return accepted
