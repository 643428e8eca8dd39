"""How far event time has come, and the one rule that keeps a wrong timestamp from moving it.

A time that leaps ahead is believed only once the events after it confirm it.
"""

import numpy as np

from detectors.arrays import Array, Bools, Ints, inline, kernel
from detectors.state import Stateful
from monitor.common.wording import DAY, SECOND

UNSET = -(2**62)
MAX_SKEW = 300 * SECOND  # a time so far ahead is believed at once
CONFIRMATIONS = 5  # events in a row, for a leap unlike any before it

_MIN_STEPS = 10  # before the stream's usual steps are known
_UNUSUAL_STEPS = 20  # times the longest step so far
_FAR_STEPS = 3  # likewise
_FAR = 30 * DAY  # one event so far ahead does not even count as a confirmation
_IMPLAUSIBLE = 183 * DAY  # one event so far ahead more likely has the wrong year than ends a pause
_MAX_UNUSABLE = 1000  # records in a row that an implausible time waits through

_STATUS = np.dtype([(name, np.int64) for name in ("now", "previous", "steps", "longest_step", "confirmations", "far")])


class Watermark(Stateful):
    """The latest event time so far, such that a wrong time moves nothing."""

    learned = ("status",)

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.status = np.array([(UNSET, UNSET, 0, 0, 0, 0)], _STATUS)

    @property
    def now(self) -> int:
        return int(self.status["now"][0])

    def advance(self, times: Ints) -> Ints:
        """The watermark after each event."""
        return _advance(times, self.status)

    def advance_past_strays(self, times: Ints, usable: Bools, is_last: bool) -> Bools:
        """Which records have an implausible time that the next usable one does not confirm.

        The answer is shorter than the input if it ends before that record has come. Give the rest again, with more.
        """
        strays = np.zeros(len(times), np.bool_)
        return strays[: _find_strays(times, usable, is_last, self.status, strays)]


def confirmed_times(times: Ints, watermark: Ints, next_watermark: Ints) -> Ints:
    """Each event's time as far as the next event has confirmed it. Unlike the times, these never fall."""
    return np.maximum(watermark, np.minimum(times, next_watermark))


@inline
def exceeds_skew(time: int, beyond: int) -> bool:
    """Whether a time is too far beyond another to be believed alone."""
    return time - beyond > MAX_SKEW


@inline
def _is_ahead(status: Array, time: int, limit: int) -> bool:
    latest = max(status["now"], status["previous"])
    return bool(latest > UNSET and time - latest > max(limit, _FAR_STEPS * status["longest_step"]))


@inline
def _is_after_a_lone_far_time(status: Array) -> bool:
    """`far` counts the latest events in a row that were far ahead."""
    return bool(status["far"] == 1)


@inline
def _step(status: Array, time: int) -> None:
    status["far"] = status["far"] + 1 if _is_ahead(status, time, _FAR) else 0
    if _is_after_a_lone_far_time(status):
        return

    before, longest_step = int(status["now"]), int(status["longest_step"])
    is_unusual = status["steps"] >= _MIN_STEPS and time - before > max(MAX_SKEW, _UNUSUAL_STEPS * longest_step)
    status["confirmations"] = status["confirmations"] + 1 if is_unusual else 0
    if not is_unusual or status["confirmations"] >= CONFIRMATIONS:
        believed = min(time, status["previous"]) if exceeds_skew(time, before) else time
        status["now"] = max(before, believed)
    status["previous"] = time

    step = status["now"] - before
    ends_a_long_pause = is_unusual and step > _FAR
    if step > 0 and before > UNSET and not ends_a_long_pause:
        status["steps"] += 1
        status["longest_step"] = max(longest_step, step)


@kernel
def _advance(times: Ints, statuses: Array) -> Ints:
    watermark = np.empty(len(times), np.int64)
    for row in range(len(times)):
        _step(statuses[0], times[row])
        watermark[row] = statuses[0]["now"]
    return watermark


@kernel
def _find_strays(times: Ints, usable: Bools, is_last: bool, statuses: Array, strays: Bools) -> int:
    """Returns how many records it could decide."""
    status = statuses[0]
    for row in range(len(times)):
        if not usable[row]:
            continue
        if _is_ahead(status, times[row], _IMPLAUSIBLE) and not _is_after_a_lone_far_time(status):
            following = row + 1
            while following < len(times) and not usable[following] and following - row <= _MAX_UNUSABLE:
                following += 1
            if following - row > _MAX_UNUSABLE:
                strays[row] = False
            elif following < len(times):
                strays[row] = not _is_ahead(status, times[following], _FAR)
            elif is_last:
                strays[row] = status["steps"] >= _MIN_STEPS
            else:
                return row
        if not strays[row]:
            _step(status, times[row])
    return len(times)
