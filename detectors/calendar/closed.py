"""The steps of a day or a week at which an evenly spaced series never has a value."""

import numpy as np

from detectors.arrays import Bools, Floats, inline, kernel

_WEEKS = 8  # that are looked at, since opening hours change
_MAX_CHANCE = 0.002  # that a step which is open was missed each time


@inline
def steps_in(cycle: int, step: int) -> int:
    return 0 if cycle % step else cycle // step


@kernel
def closed_ahead(history: Floats, day: int, week: int, horizon: int) -> Bools:
    """For each step after the history, in which NaN is a gap. `day` and `week` are in steps, or 0 if not whole."""
    closed = np.zeros(horizon, np.bool_)
    recent = history[max(len(history) - _WEEKS * week, 0) :] if week else history
    for period in (day, week):
        if 1 < period <= len(recent) // 2:
            _mark(recent, period, closed)
    return closed


@inline
def _mark(history: Floats, period: int, closed: Bools) -> None:
    filled = np.zeros(period, np.int64)
    for at in range(len(history)):
        filled[at % period] += not np.isnan(history[at])
    open_steps = missed = 0
    for at in range(len(history)):
        if filled[at % period]:
            open_steps += 1
            missed += np.isnan(history[at])
    if ((missed + 0.5) / (open_steps + 1)) ** (len(history) // period) > _MAX_CHANCE:
        return
    for ahead in range(len(closed)):
        closed[ahead] |= not filled[(len(history) + ahead) % period]
