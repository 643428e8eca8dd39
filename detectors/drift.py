"""Notices when a model's scores have moved for good."""

from typing import Any

import numpy as np

from detectors.arrays import Floats
from detectors.state import State, Stateful

_BLOCK = 64  # scores to a mean, since ADWIN takes one value at a time, in Python
_MIN_SHIFT = 1.0  # deviations of single scores; ADWIN alone would in time find any shift, however harmless
_CLIP = 4.0  # deviations, so that a few outliers are no drift
_LEAD_IN_BLOCKS = 64  # of no shift, which stand for the training rows


class Drift(Stateful):
    """river's ADWIN over the means of blocks of scores."""

    learned = ("median", "spread", "unfinished")

    def __init__(self) -> None:
        self.reset(0.0, 1.0)

    def reset(self, median: float, spread: float) -> None:
        """Watch a new model, whose scores on its own training rows had this median and deviation."""
        self.median = median
        self.spread = spread if spread else 1.0
        self.means: list[float] = []
        self.unfinished: Floats = np.empty(0)
        self._adwin: Any = None
        self._fed = 0  # the means that it has taken

    def state(self) -> State:
        return super().state() | {"means": np.array(self.means)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.means = state["means"].tolist()
        self._adwin = None

    def find(self, scores: Floats) -> int | None:
        """Take scores up to the first drift, and tell how many that were; None if all passed."""
        carried = len(self.unfinished)
        scores = np.concatenate((self.unfinished, scores))
        whole = len(scores) - len(scores) % _BLOCK
        self.unfinished = scores[whole:]
        if not whole:
            return None
        shifts = np.minimum((scores[:whole] - self.median) / self.spread, _CLIP)
        for block, mean in enumerate(shifts.reshape(-1, _BLOCK).mean(axis=1).tolist(), start=1):
            self.means.append(mean)
            if abs(mean) > _MIN_SHIFT and self._has_drifted():
                self.unfinished = np.empty(0)
                return block * _BLOCK - carried
        return None

    def _has_drifted(self) -> bool:
        """ADWIN catches up only when it is asked. It exports no plain state, so a restore starts it anew."""
        if self._adwin is None:
            self._adwin = _new_adwin()
            self._fed = 0
        for mean in self.means[self._fed :]:
            self._adwin.update(mean * _BLOCK**0.5)
        self._fed = len(self.means)
        return bool(self._adwin.drift_detected)


def _new_adwin() -> Any:
    from river.drift import ADWIN

    adwin = ADWIN(clock=1, min_window_length=2, grace_period=0)
    for _ in range(_LEAD_IN_BLOCKS):
        adwin.update(0.0)
    return adwin
