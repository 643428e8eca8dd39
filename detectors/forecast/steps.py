"""What a series' step says: the round figure that it stands for, and the seasons to expect. Times are microseconds."""

import numpy as np

from detectors.arrays import kernel

SECOND = 1_000_000
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
WEEK, YEAR = 7 * DAY, 31_556_952 * SECOND

_SIXTIETHS = np.array([1, 2, 3, 5, 10, 15, 20, 30])
_ROUND = np.concatenate(
    (
        np.outer([1000, 10_000], [1, 2, 5, 10, 25, 50]).ravel(),
        _SIXTIETHS * SECOND,
        _SIXTIETHS * 60 * SECOND,
        np.array([1, 2, 3, 4, 6, 8, 12]) * HOUR,
        [DAY, WEEK],
    ),
)
_JITTER = 0.03


@kernel
def round_step(measured: int) -> int:
    """
    >>> round_step(59_700_000), round_step(7_000_000)
    (60000000, 7000000)
    """
    for step in _ROUND:
        if abs(measured - step) <= _JITTER * step:
            return int(step)
    return measured


def next_round_step(measured: int) -> int:
    return int(_ROUND[measured <= _ROUND].min()) if _ROUND[0] < measured <= DAY else measured


def calendar_periods(step: float) -> list[int]:
    """
    >>> calendar_periods(HOUR), calendar_periods(WEEK), calendar_periods(YEAR / 12)
    ([24, 168], [52], [12])
    """
    cycles = (HOUR, DAY) if step < 60 * SECOND else (DAY, WEEK) if step < DAY else (WEEK, YEAR)
    return [period for cycle in cycles if (period := round(cycle / step)) > 1 and abs(period * step / cycle - 1) < 0.02]
