"""The stream's own clock."""

import numpy as np

from detectors.arrays import Array, Ints, kernel
from detectors.state import Stateful
from monitor.common.wording import DAY, SECOND

UNSET = -(2**62)
MAX_SKEW = 300 * SECOND
CONFIRMATIONS = 5
_UNUSUAL, _FAR, _MIN_FAR = 20, 3, 30 * DAY  # the first two in times the longest step so far
_MIN_STEPS = 10  # before the clock knows the stream's pace

_STATUS = np.dtype([(name, np.int64) for name in ("now", "previous", "steps", "longest_step", "witnesses", "far")])


class Watermark(Stateful):
    """The latest event time so far, such that a wrong time moves nothing.

    A leap ahead counts once the next event agrees; one unlike any before it, once five events in a row do.
    """

    learned = ("status",)

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.status = np.array([(UNSET, UNSET, 0, 0, 0, 0)], _STATUS)

    @property
    def now(self) -> int:
        return int(self.status["now"][0])

    @property
    def knows_the_pace(self) -> bool:
        return bool(self.status["steps"][0] >= _MIN_STEPS)

    def advance(self, times: Ints) -> Ints:
        """The clock after each event."""
        return _advance(times, self.status)[0]

    def far_leaps(self, times: Ints) -> Ints:
        """For each event, how many in a row up to it are over a month ahead. The clock stays as it is."""
        return _advance(times, self.status.copy())[1]


@kernel
def _advance(times: Ints, statuses: Array) -> tuple[Ints, Ints]:
    status, readings, far_in_a_row = statuses[0], np.empty(len(times), np.int64), np.empty(len(times), np.int64)
    for row in range(len(times)):
        time, now, longest = times[row], status["now"], status["longest_step"]
        latest = max(now, status["previous"])
        far = latest > UNSET and time - latest > max(_MIN_FAR, _FAR * longest)
        status["far"] = far_in_a_row[row] = status["far"] + 1 if far else 0
        if status["far"] != 1:
            unusual = status["steps"] >= _MIN_STEPS and time - now > max(MAX_SKEW, _UNUSUAL * longest)
            status["witnesses"] = status["witnesses"] + 1 if unusual else 0
            if not 0 < status["witnesses"] < CONFIRMATIONS:
                status["now"] = max(now, time if time - now <= MAX_SKEW else min(time, status["previous"]))
            if status["now"] > now > UNSET and not (unusual and status["now"] - now > _MIN_FAR):
                status["steps"], status["longest_step"] = status["steps"] + 1, max(longest, status["now"] - now)
            status["previous"] = time
        readings[row] = status["now"]
    return readings, far_in_a_row
