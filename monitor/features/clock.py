"""The stream's own clock."""

import numpy as np

from detectors.arrays import Ints, kernel
from detectors.state import Stateful
from monitor.wording import SECOND

UNSET = -(2**62)
LEAP = 300 * SECOND


class Clock(Stateful):
    """The latest event time so far. A leap ahead counts once the next event agrees, so one wrong time moves nothing."""

    learned = ("now", "previous")

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.now = self.previous = UNSET

    def advance(self, times: Ints) -> Ints:
        """The clock after each event."""
        readings = _advance(times, self.now, self.previous)
        if len(times):
            self.now, self.previous = int(readings[-1]), int(times[-1])
        return readings


@kernel
def _advance(times: Ints, now: int, previous: int) -> Ints:
    readings = np.empty(len(times), np.int64)
    for row in range(len(times)):
        time = times[row]
        now = max(now, time if time - now <= LEAP else min(time, previous))
        readings[row], previous = now, time
    return readings
