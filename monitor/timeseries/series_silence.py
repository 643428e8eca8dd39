"""One series that has stopped while the others go on. It is told by event time, so a replay finds it too."""

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown, kernel
from detectors.state import Stateful
from monitor.alerts.alert import Alert, Subject
from monitor.alerts.incidents import Incidents, Policy, Scored
from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.stream.slots import Keys
from monitor.timeseries.names import Names
from monitor.timeseries.stream_silence import MIN_SECONDS, silence_reason

_TIMES_THE_GAP, _FADE, _MAX_GROWTH = 5.0, 0.999, 2.0
_MIN_POINTS = 20
_NEVER = 2**62
_ABOVE_THRESHOLD = 1.0

_BEAT = np.dtype(
    [(name, "i8") for name in ("time", "number", "points", "due_time", "due_number", "silent")]
    + [("gap", "f8"), ("others", "f8"), ("outage", "f8")]
)


class SeriesSilence(Stateful):
    """A series is overdue after five times its longest recent gap, both in time and in the others' events.

    The second measure keeps a pause of the whole stream from making every series silent.
    """

    learned = ("beats", "count", "incidents")

    def __init__(self, config: Config, names: Names) -> None:
        setting = config.alerts.silence
        self.names, self.fixed = names, 0 if isinstance(setting, str) else microseconds(setting)
        self.off = setting == "off"
        self.incidents = Incidents(config.name, "silence", Policy(config.alerts.threshold, 1, 0))
        self.beats: Array = np.zeros(0, _BEAT)
        self.count = 0

    def restart(self) -> None:
        self.beats["due_time"], self.beats["silent"] = _NEVER, False

    def watch(self, keys: Keys, clock: Ints) -> list[tuple[int, Alert]]:
        if self.off:
            return []
        self.beats = grown(self.beats, keys.slots)
        changes = _follow(*keys, clock, self.count, self.fixed, self.beats)
        self.count += len(clock)
        if not len(changes):
            return []
        rows, slots, silent, since, patience = changes[
            np.lexsort((-changes[:, 2], changes[:, 1], changes[:, 0]))
        ].T.copy()

        def describe(change: int) -> Subject:
            seconds = (int(clock[rows[change]]) - int(since[change])) / SECOND
            reason = silence_reason(seconds, int(patience[change]) / SECOND)
            return self.names.subject(int(slots[change]), int(rows[change]), [reason])

        score = silent * (self.incidents.policy.threshold + _ABOVE_THRESHOLD)
        scored = Scored(score, Keys(slots, np.zeros(len(slots), np.bool_)), clock[rows], clock[rows], describe)
        return [(int(rows[change]), alert) for change, alert in self.incidents.follow(scored)]


@kernel
def _follow(slots: Ints, fresh: Bools, clock: Ints, first: int, fixed: int, beats: Array) -> Ints:
    """A row for each change: the row, the slot, whether it fell silent, its last time, and how long it may wait."""
    changes, count = np.empty((2 * len(slots) + len(beats), 5), np.int64), 0
    for step in range(len(slots) + len(beats)):
        # First each series at its own events, and then all of them at the batch's last.
        row, slot = (step, slots[step]) if step < len(slots) else (len(slots), step - len(slots))
        own = beats[slot]
        waits = own["due_time"] - own["time"]
        if own["points"] >= _MIN_POINTS and not own["silent"] and row and own["due_time"] <= clock[row - 1]:
            overdue_at = max(np.searchsorted(clock, own["due_time"]), own["due_number"] - first)
            if overdue_at < row:
                changes[count], count, own["silent"] = (overdue_at, slot, 1, own["time"], waits), count + 1, True
        if row == len(slots):
            continue
        if own["silent"]:
            changes[count], count, own["silent"] = (row, slot, 0, own["time"], waits), count + 1, False
        if fresh[row]:
            own["points"] = own["gap"] = own["others"] = own["outage"] = 0
        elif own["time"] > -_NEVER // 2:
            # One long gap is an outage, and a second like it is a habit, such as the night.
            gap = clock[row] - own["time"]
            is_habit = own["points"] < _MIN_POINTS or gap / _MAX_GROWTH < own["outage"] < gap * _MAX_GROWTH
            most, own["outage"] = np.inf if is_habit else _MAX_GROWTH, gap if gap > waits else own["outage"]
            own["gap"] = max(_FADE * own["gap"], min(gap, most * max(own["gap"], SECOND)))
            own["others"] = max(_FADE * own["others"], min(first + row - own["number"], most * max(own["others"], 1)))
        own["time"], own["number"], own["points"] = clock[row], first + row, own["points"] + 1
        own["due_time"] = clock[row] + (fixed or max(int(_TIMES_THE_GAP * own["gap"]), int(MIN_SECONDS * SECOND)))
        own["due_number"] = first + row + int((1 if fixed else _TIMES_THE_GAP / 2) * own["others"]) + 1
    return changes[:count]
