"""A stream that has stopped. Only this alert follows the wall clock, and it changes no score."""

import numpy as np

from detectors.arrays import Ints
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.alerts.reasons import Finding, Reason
from monitor.common import wording
from monitor.common.wording import DAY, SECOND
from monitor.config.schema import Config
from monitor.stream.slots import Keys
from monitor.stream.watermark import UNSET

MIN_SECONDS, _TIMES_THE_PAUSE = 30.0, 3.0
_RECURRING = 3  # a pause is usual once there have been this many as long; so an outage does not hide the next
_MIN_WATCHED = 10  # times the patience; in less, the stream's usual pauses may not have shown yet
_MEMORY = 14 * DAY  # pauses are forgotten after one or two of these
_ABOVE_THRESHOLD = 4.0


class StreamSilence(Stateful):
    learned = ("pauses", "period", "now", "events", "watched", "incidents")

    def __init__(self, config: Config, name: str) -> None:
        self.setting, self.name, self.timed = config.alerts.silence, name, bool(config.fields.time)
        self.incidents = Incidents(config.name, "silence", Policy(config.alerts.threshold, 1, 0))
        self.pauses = np.zeros((2, _RECURRING))  # the longest of the last period and of this one, in seconds
        self.period, self.now, self.events = 0, UNSET, 0
        self.watched = 0.0  # seconds

    def heard(self, clock: Ints, waited: float) -> list[Alert]:
        """Events have come, after so many seconds of the wall clock."""
        gaps = np.diff(clock, prepend=self.now)
        gaps = gaps[gaps < -UNSET // 2] / SECOND
        self.now, self.events = int(clock[-1]), self.events + len(clock)
        self.watched += max(float(gaps.sum()), waited)
        if self.now // _MEMORY > self.period:
            self.period, self.pauses = self.now // _MEMORY, np.array([self.pauses[1], np.zeros(_RECURRING)])
        # One pause shows on both clocks, and must count once.
        longer = np.append(gaps[gaps > self.pauses[1, 0]], waited * (waited > 2 * gaps.max(initial=0)))
        self.pauses[1] = np.sort(np.append(self.pauses[1], longer))[-_RECURRING:]
        return self._follow(0.0, 0.0) if self.incidents.open else []

    def idle(self, seconds: float) -> list[Alert]:
        """Nothing has come for so long."""
        if self.incidents.open or seconds < self.patience:
            return []
        return self._follow(self.incidents.policy.threshold + _ABOVE_THRESHOLD, seconds)

    @property
    def patience(self) -> float:
        if self.setting == "off" or self.now == UNSET:
            return np.inf
        if self.setting != "auto":
            return self.setting.total_seconds()
        usual, *longer = np.sort(self.pauses, axis=None)[-_RECURRING:].tolist()
        patience: float = max(MIN_SECONDS, _TIMES_THE_PAUSE * usual)
        return patience if self.watched - sum(longer) >= _MIN_WATCHED * patience else np.inf

    def _follow(self, score: float, seconds: float) -> list[Alert]:
        def describe(_: int) -> Subject:
            return Subject(self.name, None, None, [silence_reason(seconds, self.patience)], (self.name, self.events))

        times = np.array([self.now + int(min(seconds, self.patience) * SECOND)])
        keys = Keys(np.zeros(1, np.int64), np.zeros(1, np.bool_))
        scored = Scored(np.array([score]), keys, times, times if self.timed else None, describe)
        return [alert for _, alert in self.incidents.follow(scored)]


def silence_reason(seconds: float, patience: float) -> Reason:
    text = f"no event for {wording.duration(seconds)}"
    return Finding("seconds of silence", round(seconds, 3), round(patience, 3), text).by("silence")
