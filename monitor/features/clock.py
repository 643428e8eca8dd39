"""The stream's own clock."""

import numpy as np

from detectors.arrays import Array, Ints, kernel
from detectors.state import Stateful
from monitor.wording import SECOND

UNSET = -(2**62)
LEAP = 300 * SECOND
_FAR, _TIMES_THE_LONGEST = 30 * 86_400 * SECOND, 20
_LEAST_STEPS = 10  # before the clock knows the stream's pace
_WITNESSES = 8

_STATUS = np.dtype([(name, np.int64) for name in ("now", "previous", "steps", "longest_step", "far_in_a_row")])


class Clock(Stateful):
    """The latest event time so far, such that a wrong time moves nothing.

    A leap ahead counts once the next event agrees. A far one, of over a month and twenty times any before it,
    counts once eight events in a row do.
    """

    learned = ("status",)

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.status = np.array([(UNSET, UNSET, 0, 0, 0)], _STATUS)

    @property
    def now(self) -> int:
        return int(self.status["now"][0])

    def advance(self, times: Ints) -> Ints:
        """The clock after each event."""
        return _advance(times, self.status)[0]

    def far_leaps(self, times: Ints) -> Ints:
        """For each event, how many in a row up to it are far ahead. The clock stays as it is."""
        return _advance(times, self.status.copy())[1]


@kernel
def _advance(times: Ints, statuses: Array) -> tuple[Ints, Ints]:
    status, readings, far_in_a_row = statuses[0], np.empty(len(times), np.int64), np.empty(len(times), np.int64)
    for row in range(len(times)):
        time, now = times[row], status["now"]
        far = status["steps"] >= _LEAST_STEPS and time - now > max(_FAR, _TIMES_THE_LONGEST * status["longest_step"])
        status["far_in_a_row"] = far_in_a_row[row] = status["far_in_a_row"] + 1 if far else 0
        if not 0 < status["far_in_a_row"] < _WITNESSES:
            status["now"] = max(now, time if time - now <= LEAP else min(time, status["previous"]))
        if status["now"] > now > UNSET and not far:
            status["steps"], status["longest_step"] = (
                status["steps"] + 1,
                max(status["longest_step"], status["now"] - now),
            )
        if status["far_in_a_row"] != 1:
            status["previous"] = time
        readings[row] = status["now"]
    return readings, far_in_a_row
