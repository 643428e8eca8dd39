"""Several odd events close together on one key are far stronger evidence than one."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import SECOND
from monitor.fraud.features.feature import Feature, Transactions

_ORDINARY = 1.0  # an event with less surprise than this gains nothing from its key's past
_WEIGHT, _MOST = 1.5, 1.5
_FORGOTTEN = 0.01


class _Memory(NamedTuple):
    odd: float
    """The surprise beyond which an event adds to it,"""
    max_from_one: float
    allowance: float
    """and how much of it chance explains."""
    seconds: float
    fade_an_event: float


# A spree of slightly odd events within a day, and the trace that a very odd one leaves for a week.
_MEMORIES = (_Memory(1.4, 0.8, 0.8, 86_400.0, 1.0), _Memory(2.35, 1.5, 0.0, 7 * 86_400.0, 0.9))
_DECAYED = np.dtype([("time", np.int64), ("last_odd", np.int64), ("weights", np.float32, (len(_MEMORIES),))])


class DecayedScore(Stateful):
    learned = ("entities",)

    def __init__(self, key: str) -> None:
        self.key = key
        self.entities: Array = np.zeros(0, _DECAYED)

    def extract(self, batch: Transactions, surprise: Floats, overridden: Bools) -> Feature:
        keys = batch.groups[self.key]
        self.entities = grown(self.entities, keys.slots)
        (evidence, seconds), weights = np.zeros((2, len(surprise))), np.zeros((len(_MEMORIES), len(surprise)))
        _decay_and_add(batch.events.time, surprise, *keys, overridden, self.entities, evidence, weights, seconds)

        def explain(row: int) -> Finding | None:
            if not weights[:, row].any():
                return None
            text = f"this {self.key} had another odd event {wording.duration(seconds[row])} before"
            return Finding(self.key, "odd events of late", "none", text)

        return Feature(self.key, explain, tuple(weights), evidence)


@kernel
def _decay_and_add(
    times: Ints,
    surprise: Floats,
    slots: Ints,
    fresh: Bools,
    overridden: Bools,
    entities: Array,
    evidence: Floats,
    weights: Floats,
    seconds: Floats,
) -> None:
    for row in range(len(times)):
        own, strongest = entities[slots[row]], 0.0
        elapsed, seconds[row] = abs(times[row] - own["time"]) / SECOND, abs(times[row] - own["last_odd"]) / SECOND
        own["time"] = times[row]
        for index, memory in enumerate(_MEMORIES):
            weight = 0.0
            if own["weights"][index] > _FORGOTTEN and not fresh[row] and not overridden[row]:
                weight = own["weights"][index] * np.exp(-elapsed / memory.seconds)
            weights[index, row], strongest = weight, max(strongest, weight - memory.allowance)
            if surprise[row] > memory.odd:
                own["weights"][index] = weight + min(surprise[row] - memory.odd, memory.max_from_one)
                own["last_odd"] = times[row]
            else:
                own["weights"][index] = weight * memory.fade_an_event
        if surprise[row] > _ORDINARY:
            evidence[row] = _WEIGHT * min(strongest, _MOST) * min(surprise[row] - _ORDINARY, 1.0)
