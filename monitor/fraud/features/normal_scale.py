"""Puts the ratio of an amount to the usual one on the scale of a z-score."""

import math

import numpy as np

from detectors.arrays import Floats, kernel
from detectors.numerics.order_statistics import at_ranks
from detectors.schedule import Recent, Schedule
from detectors.state import Stateful
from monitor.fraud.features.levels import MIN_LOG_SPREAD
from monitor.fraud.features.tail import OutlierGate
from monitor.fraud.features.youth import tempered_deviations

_WINDOW = 16_384
_SHARES, _NORMAL_QUANTILES = np.array([0.5, 0.9, 0.99]), (1.2816, 2.3263)
_POWERS = np.linspace(0.001, 1, 101)
_TRUSTED_AFTER = 1000
_FIRST_SPREAD = 0.7
_LARGEST_LOG_RATIO = 25.0
_OUTLIER = 5.0  # deviations, beyond which a ratio is not learned


class NormalScale(Stateful):
    """A Box-Cox transform whose power, from 0 to 1, makes the upper half of the recent ratios normal.

    Where three times the usual is as rare as a third of it, that is the logarithm. Where spending has a hard upper
    edge, it is nearer the ratio itself, and an amount beyond that edge stands out as the logarithm would not let it.
    """

    learned = ("schedule", "recent", "gate", "centre", "power", "unit")

    def __init__(self) -> None:
        self.schedule = Schedule(16, longest=_WINDOW, growth=1.5)
        self.recent = Recent(_WINDOW)
        self.gate = OutlierGate()
        self.centre = 0.0
        self.power = float(_POWERS[0])
        self.unit = _FIRST_SPREAD

    def process(self, log_ratios: Floats) -> Floats:
        seen = self.gate.seen
        scaled = np.empty(len(log_ratios))
        for part, due in self.schedule.split(len(log_ratios)):
            _scale(log_ratios[part], self.centre, self.power, self.unit, scaled[part])
            limit = self.centre + math.log1p(_OUTLIER * self.power * self.unit) / self.power
            self.recent.add(self.gate.admit(log_ratios[part], limit))
            if due:
                self._fit(self.recent.last())
        return tempered_deviations(scaled, seen)

    def _fit(self, log_ratios: Floats) -> None:
        count = int(np.count_nonzero(~np.isnan(log_ratios)))
        if count < 8:
            return
        self.centre, *above = at_ranks(log_ratios, (_SHARES * count).astype(int)).tolist()
        near, far = np.clip(np.subtract(above, self.centre), 1e-6, _LARGEST_LOG_RATIO)
        shapes = np.expm1(_POWERS * far) / np.expm1(_POWERS * near)
        best = min(int(shapes.searchsorted(_NORMAL_QUANTILES[1] / _NORMAL_QUANTILES[0])), len(_POWERS) - 1)
        self.power = float(_POWERS[int(best * count / (count + _TRUSTED_AFTER) + 0.5)])
        self.unit = max(float(np.expm1(self.power * far)) / self.power / _NORMAL_QUANTILES[1], MIN_LOG_SPREAD)


@kernel
def _scale(log_ratios: Floats, centre: float, power: float, unit: float, scaled: Floats) -> None:
    for row in range(len(log_ratios)):
        scaled[row] = np.expm1(power * np.minimum(log_ratios[row] - centre, _LARGEST_LOG_RATIO)) / (power * unit)
