"""How far event time has come, and the one rule that keeps a wrong timestamp from moving it.

A time that leaps ahead is believed only once the events after it confirm it. If most events then return to the times
before the leap, it was a wrong clock after all, and the watermark follows them back.
"""

import itertools
from typing import NamedTuple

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

_MIN_RETURNED = 10  # events, by which those that return must outnumber the others
_MAX_RETURNED = 1000  # however many came with the leap
_BEFORE_THE_FIRST = 3600 * SECOND  # by which most events must precede the first, for that to have been wrong
_WARY_STEPS = 100  # without a time far ahead, until a leap needs no more confirmations than usual

_LEAP = np.dtype(
    [
        ("origin", "i8"),  # the watermark before the last leap; `UNSET` once that is beyond doubt
        ("landing", "i8"),
        ("longest_step", "i8"),  # before it
        ("support", "i8"),  # the events since it that agree with it
        ("first", "i8"),  # the stream's first time, which may be wrong too
        ("events", "i8"),  # all that agree with that
        ("lead", "i8"),  # of the events that disagree
        ("confirmations", "i8"),  # that a leap needs while the stream is wary
        ("wary_until", "i8"),  # in steps
    ]
)
_STATUS = np.dtype([(name, np.int64) for name in ("now", "previous", "steps", "longest_step", "confirmations", "far")])


class Followed(NamedTuple):
    """For each event."""

    watermark: Ints
    is_ahead: Bools
    """Its time is far ahead, and was not believed."""
    went_back: Ints
    """By how much the watermark fell at it, which is almost always 0."""

    def spans(self) -> list[slice]:
        """The rows, cut wherever the watermark falls."""
        cuts = self.went_back[1:].nonzero()[0] + 1
        return [slice(start, stop) for start, stop in itertools.pairwise([0, *cuts.tolist(), len(self.watermark)])]

    def of(self, rows: slice) -> "Followed":
        return Followed._make(column[rows] for column in self)


class Watermark(Stateful):
    """The latest event time so far, such that a wrong time moves nothing."""

    learned = ("status", "leap")

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.status = np.array([(UNSET, UNSET, 0, 0, 0, 0)], _STATUS)
        self.leap = np.array([(UNSET, 0, 0, 0, UNSET, 0, 0, 0, 0)], _LEAP)

    @property
    def now(self) -> int:
        return int(self.status["now"][0])

    def follow(self, times: Ints) -> Followed:
        return Followed(*_follow(times, self.status, self.leap))

    def advance(self, times: Ints) -> Ints:
        """The watermark after each event."""
        return self.follow(times).watermark

    def advance_past_strays(self, times: Ints, usable: Bools, is_last: bool) -> Bools:
        """Which records have an implausible time that the next usable one does not confirm.

        The answer is shorter than the input if it ends before that record has come. Give the rest again, with more.
        """
        strays = np.zeros(len(times), np.bool_)
        return strays[: _find_strays(times, usable, is_last, self.status, self.leap, strays)]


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
def _step(status: Array, leap: Array, time: int) -> None:
    if _is_outvoted(status, leap, time):
        _go_back(status, leap, time)
        return
    status["far"] = status["far"] + 1 if _is_ahead(status, time, _FAR) else 0
    if _is_after_a_lone_far_time(status):
        return

    before, longest_step = int(status["now"]), int(status["longest_step"])
    is_unusual = status["steps"] >= _MIN_STEPS and time - before > max(MAX_SKEW, _UNUSUAL_STEPS * longest_step)
    needed = CONFIRMATIONS
    if status["steps"] < leap["wary_until"] and _is_leap(time - before, longest_step):
        is_unusual, needed = True, int(leap["confirmations"])
        leap["wary_until"] = status["steps"] + _WARY_STEPS
    status["confirmations"] = status["confirmations"] + 1 if is_unusual else 0
    if not is_unusual or status["confirmations"] >= needed:
        believed = min(time, status["previous"]) if exceeds_skew(time, before) else time
        status["now"] = max(before, believed)
    status["previous"] = time

    step = status["now"] - before
    if step > 0:
        _note_step(status, leap, before)
    ends_a_long_pause = is_unusual and step > _FAR
    if step > 0 and before > UNSET and not ends_a_long_pause:
        status["steps"] += 1
        status["longest_step"] = max(longest_step, step)


@inline
def _is_leap(step: int, longest_step: int) -> bool:
    return step > max(MAX_SKEW, _FAR_STEPS * longest_step)


@inline
def _note_step(status: Array, leap: Array, before: int) -> None:
    """A leap is in doubt until time has moved on by as much again."""
    if before == UNSET:
        leap["first"] = status["now"]
        return
    if leap["origin"] != UNSET and status["now"] - leap["landing"] >= leap["landing"] - leap["origin"]:
        leap["origin"] = UNSET
    if (
        leap["origin"] == UNSET
        and status["steps"] > 1
        and _is_leap(status["now"] - before, int(status["longest_step"]))
    ):
        leap["origin"] = before
        leap["landing"] = status["now"]
        leap["longest_step"] = status["longest_step"]
        leap["support"] = status["confirmations"]
        leap["lead"] = 0


@inline
def _has_returned(status: Array, leap: Array, time: int) -> bool:
    """An event from before the leap is only late. One that is back on that line is later than its origin."""
    if leap["origin"] == UNSET or time <= leap["origin"]:
        return False
    return bool(status["now"] - time > (leap["landing"] - leap["origin"]) // 2)


@inline
def _is_outvoted(status: Array, leap: Array, time: int) -> bool:
    if _has_returned(status, leap, time):
        support = min(leap["support"], _MAX_RETURNED)
    elif time < leap["first"] - _BEFORE_THE_FIRST:
        support = leap["events"]
    else:
        leap["lead"] = max(leap["lead"] - 1, 0)
        leap["support"] += 1
        leap["events"] += 1
        return False
    leap["lead"] += 1
    return bool(leap["lead"] > max(support, _MIN_RETURNED))


@inline
def _go_back(status: Array, leap: Array, time: int) -> None:
    """The same wrong clock may come again, so for a while a leap needs twice the events that this one had."""
    if _has_returned(status, leap, time):
        status["longest_step"] = leap["longest_step"]
        leap["confirmations"] = 2 * min(max(int(leap["support"]), CONFIRMATIONS), _MAX_RETURNED)
        leap["wary_until"] = status["steps"] + _WARY_STEPS
    else:
        status["steps"] = status["longest_step"] = leap["wary_until"] = 0
        leap["first"] = UNSET
    status["now"] = status["previous"] = time
    status["confirmations"] = status["far"] = leap["lead"] = 0
    leap["origin"] = UNSET


@kernel
def _follow(times: Ints, statuses: Array, leaps: Array) -> tuple[Ints, Bools, Ints]:
    watermark = np.empty(len(times), np.int64)
    is_ahead = np.empty(len(times), np.bool_)
    went_back = np.empty(len(times), np.int64)
    status, leap = statuses[0], leaps[0]
    for row in range(len(times)):
        before = status["now"]
        _step(status, leap, times[row])
        watermark[row] = status["now"]
        is_ahead[row] = status["steps"] >= _MIN_STEPS and _is_leap(times[row] - status["now"], status["longest_step"])
        went_back[row] = max(before - status["now"], 0)
    return watermark, is_ahead, went_back


@kernel
def _find_strays(times: Ints, usable: Bools, is_last: bool, statuses: Array, leaps: Array, strays: Bools) -> int:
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
            _step(status, leaps[0], times[row])
    return len(times)
