"""Which records are scored. The others are unusable, have been seen before, or stand alone in the far future."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detectors.state import Stateful
from monitor.config.schema import Config
from monitor.decode.cells import Fault
from monitor.decode.events import TIME, Events
from monitor.decode.set_aside import SetAside, set_aside
from monitor.stream.slots import NO_SLOT, Slots
from monitor.stream.watermark import Watermark


class Validated(NamedTuple):
    taken: Events
    """Every record that has now been dealt with."""
    accepted: Events
    set_aside: list[SetAside]


class Validator(Stateful):
    """Only the next record tells a wrong time from the end of a long pause, so an event far ahead waits for it.

    One that waits is no part of the state: it has not been taken, and is read again after a restart.
    """

    learned = ("ids",)

    def __init__(self, config: Config, clock: Watermark) -> None:
        self.config, self.clock = config, clock
        self.ids = Slots(config.limits.ids)
        self.waiting: Events | None = None

    def admit(self, events: Events, last: bool = False) -> Validated:
        """An unusable record does not use up its id."""
        events = self._mark_strays(Events.join([self.waiting, events]) if self.waiting else events, last)
        accepted = events.usable.copy()
        if field := self.config.fields.id:
            ids = self.ids.assign(events.digests[field][accepted])
            accepted[events.usable] = ids.fresh | (ids.slots == NO_SLOT)
        if accepted.all():
            return Validated(events, events, [])
        rejected = list(set_aside(events, np.flatnonzero(~accepted), self.config))
        return Validated(events, events[np.flatnonzero(accepted)], rejected)

    def _mark_strays(self, events: Events, last: bool) -> Events:
        self.waiting, leaps = None, self.clock.far_leaps(events.time[events.usable])
        if not np.count_nonzero(leaps):
            return events
        far = np.zeros(len(events) + 1, np.int64)
        far[:-1][events.usable] = leaps
        strays = (far[:-1] == 1) & (far[1:] != 2)
        if strays[-1] and not last:
            events, strays, self.waiting = events[:-1], strays[:-1], events[-1:]
        elif last and not self.clock.knows_the_pace:
            return events
        faults = events.faults.copy()
        faults[strays, TIME] = Fault.FUTURE_TIME
        return replace(events, faults=faults, usable=events.usable & ~strays)
