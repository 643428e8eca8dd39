"""One series that has stopped while the others go on. It is told by event time, so a replay finds it too."""

import numpy as np

from detectors.arrays import Array, Bools, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.alert import RaisedAlert, Subject
from monitor.alerts.incidents import Incidents, ScoredRows
from monitor.alerts.policy import Calm, Policy
from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.config.section import microseconds
from monitor.stream.slots import Keys
from monitor.timeseries.names import Names
from monitor.timeseries.stream_silence import MIN_SECONDS, silence_reason

_TIMES_THE_GAP = 5.0
_FADE = 0.999  # of the longest gap, at each point
_MAX_GROWTH = 2.0  # of the longest gap at once, so that one outage does not hide the next
_MIN_POINTS = 20
_NEVER = 2**62
_ABOVE_THRESHOLD = 1.0

_BEAT = np.dtype(
    [
        ("time", "i8"),  # the watermark at the series' last point
        ("number", "i8"),  # that point's in the stream
        ("points", "i8"),
        ("due_time", "i8"),
        ("due_number", "i8"),
        ("silent", "i8"),
        ("gap", "f8"),  # the longest of late, in time
        ("others", "f8"),  # the same in other series' events
        ("outage", "f8"),  # the last gap that was overdue
    ]
)
_ROW, _SLOT, _IS_SILENT, _SINCE, _PATIENCE = range(5)  # of a change


class SeriesSilence(Stateful):
    """A series is overdue after five times its longest recent gap, both in time and in the others' events.

    The second measure keeps a pause of the whole stream from making every series silent.
    """

    learned = ("beats", "count", "incidents")

    def __init__(self, config: Config, names: Names) -> None:
        setting = config.alerts.silence
        self.names = names
        self.is_off = setting == "off"
        self.fixed_patience = 0 if isinstance(setting, str) else microseconds(setting)
        self.incidents = Incidents(config.name, "silence", Policy(config.alerts.threshold, Calm(events=1)))
        self.beats: Array = np.zeros(0, _BEAT)
        self.count = 0

    def restart(self) -> None:
        self.beats["due_time"] = _NEVER
        self.beats["silent"] = False

    def update(self, keys: Keys, watermark: Ints) -> list[RaisedAlert]:
        if self.is_off:
            return []
        self.beats = grown(self.beats, keys.slots)
        changes = _find_changes(keys.slots, keys.fresh, watermark, self.count, self.fixed_patience, self.beats)
        self.count += len(watermark)
        if not len(changes):
            return []
        in_order = np.lexsort((-changes[:, _IS_SILENT], changes[:, _SLOT], changes[:, _ROW]))
        rows, slots, is_silent, since, patience = changes[in_order].T.copy()

        def describe(change: int) -> Subject:
            seconds = (int(watermark[rows[change]]) - int(since[change])) / SECOND
            reason = silence_reason(seconds, int(patience[change]) / SECOND)
            return self.names.subject(int(slots[change]), int(rows[change]), [reason])

        score = np.where(is_silent, self.incidents.policy.threshold + _ABOVE_THRESHOLD, 0.0)
        series, times = Keys(slots, np.zeros(len(slots), np.bool_)), watermark[rows]
        alerts = self.incidents.update(ScoredRows(score, series, times, times, describe))
        return [each._replace(row=int(rows[each.row])) for each in alerts]


@inline
def _overdue_row(beat: Array, watermark: Ints, before_row: int, first_number: int) -> int:
    """The row at which the series fell silent, or `before_row` if it has not by then."""
    if beat["points"] < _MIN_POINTS or beat["silent"] or before_row == 0:
        return before_row
    if beat["due_time"] > watermark[before_row - 1]:
        return before_row
    return int(min(max(np.searchsorted(watermark, beat["due_time"]), beat["due_number"] - first_number), before_row))


@inline
def _learn_gap(beat: Array, now: int, number: int) -> None:
    """One long gap is an outage, and a second like it is a habit, such as the night."""
    gap = now - beat["time"]
    is_habit = beat["points"] < _MIN_POINTS or gap / _MAX_GROWTH < beat["outage"] < gap * _MAX_GROWTH
    growth = np.inf if is_habit else _MAX_GROWTH
    if gap > beat["due_time"] - beat["time"]:
        beat["outage"] = gap
    beat["gap"] = max(_FADE * beat["gap"], min(gap, growth * max(float(beat["gap"]), SECOND)))
    beat["others"] = max(_FADE * beat["others"], min(number - beat["number"], growth * max(float(beat["others"]), 1)))


@inline
def _take_point(beat: Array, now: int, number: int, is_fresh: bool, fixed_patience: int) -> None:
    if is_fresh:
        beat["points"] = beat["gap"] = beat["others"] = beat["outage"] = 0
    elif beat["time"] > -_NEVER // 2:
        _learn_gap(beat, now, number)
    beat["time"], beat["number"] = now, number
    beat["points"] += 1
    if fixed_patience:
        beat["due_time"] = now + fixed_patience
        beat["due_number"] = number + int(beat["others"]) + 1
    else:
        beat["due_time"] = now + max(int(_TIMES_THE_GAP * beat["gap"]), int(MIN_SECONDS * SECOND))
        beat["due_number"] = number + int(_TIMES_THE_GAP / 2 * beat["others"]) + 1


@kernel
def _find_changes(
    slots: Ints, fresh: Bools, watermark: Ints, first_number: int, fixed_patience: int, beats: Array
) -> Ints:
    """A row for each series that falls silent or comes back."""
    rows = len(slots)
    changes = np.empty((2 * rows + len(beats), 5), np.int64)
    count = 0
    # First each series at its own events, and then all of them after the batch's last.
    for step in range(rows + len(beats)):
        row = min(step, rows)
        slot = slots[step] if step < rows else step - rows
        beat = beats[slot]
        patience = beat["due_time"] - beat["time"]
        overdue_row = _overdue_row(beat, watermark, row, first_number)
        if overdue_row < row:
            changes[count] = overdue_row, slot, 1, beat["time"], patience
            count += 1
            beat["silent"] = True
        if row < rows:
            if beat["silent"]:
                changes[count] = row, slot, 0, beat["time"], patience
                count += 1
                beat["silent"] = False
            _take_point(beat, watermark[row], first_number + row, fresh[row], fixed_patience)
    return changes[:count]
