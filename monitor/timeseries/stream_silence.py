"""A stream that has stopped. Only this alert follows the wall clock, and it changes no score."""

import numpy as np

from detectors.arrays import Floats, Ints
from detectors.calendar.opening_hours import OPENING_HOURS
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents
from monitor.alerts.policy import Calm, Policy
from monitor.alerts.reasons import Finding, Reason
from monitor.alerts.scored_rows import ScoredRows
from monitor.common import wording
from monitor.common.wording import DAY, SECOND
from monitor.config.schema import Config
from monitor.stream.slots import Keys
from monitor.stream.watermark import UNSET
from monitor.timeseries.open_time import OpenTime, due_time, open_gaps
from monitor.timeseries.quiet import QuietScopes

MIN_SECONDS = 30.0  # of patience

_TIMES_THE_PAUSE = 3.0
_RECURRING = 3  # a pause is usual once there have been this many as long; so an outage does not hide the next
_MIN_WATCHED = 10  # times the patience; in less, the stream's usual pauses may not have shown yet
_MEMORY = 14 * DAY  # pauses are forgotten after one or two of these
_ABOVE_THRESHOLD = 4.0


class StreamSilence(Stateful):
    learned = ("pauses", "hours", "period", "now", "events", "watched", "incidents")

    def __init__(self, config: Config, title: str) -> None:
        self.config = config
        self.quiet = QuietScopes(config)
        self.title = title
        self.setting = config.alerts.silence
        self.has_times = bool(config.fields.time)
        self.incidents = Incidents(config.name, "silence", Policy(config.alerts.threshold, Calm(events=1)))
        self.pauses = np.zeros((2, _RECURRING))  # the longest of the last period and of this one, in seconds
        self.hours = np.zeros(1, OPENING_HOURS)
        self.period = self.events = 0
        self.now = UNSET
        self.watched = 0.0  # seconds

    def heard(self, watermark: Ints, waited: float) -> list[RaisedAlert]:
        """Events have come, after so many seconds of the wall clock."""
        is_always_open = self.setting != "auto"
        gaps = open_gaps(self._open_time(watermark), self.hours, self.now, watermark, is_always_open) / SECOND
        open_seconds = float(gaps.sum())
        if self.now != UNSET:  # what was closed in event time was so on the wall clock too
            waited = max(waited - ((int(watermark[-1]) - self.now) / SECOND - open_seconds), 0.0)
        self.now = int(watermark[-1])
        self.events += len(watermark)
        self.watched += max(open_seconds, waited)
        self._learn_pauses(gaps, waited)
        return self._update(0.0, 0.0, 0.0) if self.incidents.open else []

    def idle(self, seconds: float) -> list[RaisedAlert]:
        """Nothing has come for so long."""
        is_brief = self.setting == "auto" and seconds < MIN_SECONDS
        if is_brief or self.incidents.open or seconds < self.patience:
            return []
        clock = self._open_time(np.array([self.now]))
        due = due_time(clock, 0, self.hours[0], self.now, int(self.patience * SECOND))
        patience = (due - self.now) / SECOND
        if seconds < patience:
            return []
        return self._update(self.incidents.policy.threshold + _ABOVE_THRESHOLD, seconds, patience)

    @property
    def patience(self) -> float:
        if self.setting == "off" or self.now == UNSET:
            return np.inf
        if self.setting != "auto":
            return self.setting.total_seconds()
        usual, *longer = np.sort(self.pauses, axis=None)[-_RECURRING:].tolist()
        patience: float = max(MIN_SECONDS, _TIMES_THE_PAUSE * usual)
        return patience if self.watched - sum(longer) >= _MIN_WATCHED * patience else np.inf

    def _open_time(self, times: Ints) -> OpenTime:
        """The stream has no labels, so only the windows that cover everything count."""
        keys = Keys(np.zeros(len(times), np.int64), np.zeros(len(times), np.bool_))
        return OpenTime.of(self.config, times, self.quiet.around(keys, lambda _: {}, times[times != UNSET]))

    def _learn_pauses(self, gaps: Floats, waited: float) -> None:
        if self.now // _MEMORY > self.period:
            self.period = self.now // _MEMORY
            self.pauses = np.array([self.pauses[1], np.zeros(_RECURRING)])
        longest = gaps.max(initial=0)
        if max(longest, waited) <= self.pauses[1, 0]:
            return
        pauses = np.append(self.pauses[1], gaps[gaps > self.pauses[1, 0]])
        # One pause shows both in event time and on the wall clock, and must count once.
        if waited > 2 * longest:
            pauses = np.append(pauses, waited)
        self.pauses[1] = np.sort(pauses)[-_RECURRING:]

    def _update(self, score: float, seconds: float, patience: float) -> list[RaisedAlert]:
        def describe(_: int) -> Subject:
            reasons = [silence_reason(seconds, patience)]
            return Subject({}, reasons, identity=(self.title, self.events), unlabelled_title=self.title)

        times = np.array([self.now + int(patience * SECOND)])
        keys = Keys(np.zeros(1, np.int64), np.zeros(1, np.bool_))
        return self.incidents.update(
            ScoredRows(np.array([score]), keys, times, times if self.has_times else None, describe)
        )


def silence_reason(seconds: float, patience: float) -> Reason:
    text = f"no event for {wording.duration(seconds)}"
    return Finding("seconds of silence", round(seconds, 3), round(patience, 3), text).by("silence")
