"""Several odd events close together on one key are far stronger evidence than one."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor import wording
from monitor.features.inputs import Finding
from monitor.fraud.traits import Trait, Transactions
from monitor.wording import SECOND

_ODD, _MOST_FROM_ONE = 1.6, 1.8  # of surprise
_FADE_AN_EVENT, _MEMORY_SECONDS = 0.9, 7 * 86_400
_ORDINARY = 1.0  # an event with less surprise than this gains nothing from its key's past
_ALLOWANCE, _WEIGHT, _MOST = 0.5, 1.5, 1.5

_MEMORY = np.dtype([("time", np.int64), ("weight", np.float32)])


class Suspicion(Stateful):
    learned = ("entities",)

    def __init__(self, key: str) -> None:
        self.key = key
        self.entities: Array = np.zeros(0, _MEMORY)

    def trait(self, batch: Transactions, surprise: Floats, vouched: Bools) -> Trait:
        keys = batch.groups[self.key]
        self.entities = grown(self.entities, keys.slots)
        evidence, weight, seconds = np.zeros((3, len(surprise)))
        _judge(batch.events.time, surprise, *keys, vouched, self.entities, evidence, weight, seconds)

        def explain(row: int) -> Finding | None:
            if weight[row] < _ALLOWANCE:
                return None
            text = f"this {self.key} had another odd event {wording.duration(seconds[row])} before"
            return Finding(self.key, "odd events of late", "none", text)

        return Trait(self.key, explain, (weight,), evidence)


@kernel
def _judge(
    times: Ints, surprise: Floats, slots: Ints, fresh: Bools, vouched: Bools, entities: Array,
    evidence: Floats, weight: Floats, seconds: Floats,
) -> None:  # fmt: skip
    for row in range(len(times)):
        own = entities[slots[row]]
        if fresh[row] or own["weight"] < 0.01:
            own["weight"] = 0
        if own["weight"] and not vouched[row]:
            seconds[row] = abs(times[row] - own["time"]) / SECOND
            weight[row] = own["weight"] * np.exp(-seconds[row] / _MEMORY_SECONDS)
            if surprise[row] > _ORDINARY and weight[row] > _ALLOWANCE:
                evidence[row] = _WEIGHT * min(weight[row] - _ALLOWANCE, _MOST) * min(surprise[row] - _ORDINARY, 1.0)
        own["weight"] *= _FADE_AN_EVENT
        if surprise[row] > _ODD:
            own["time"], own["weight"] = times[row], weight[row] + min(surprise[row] - _ODD, _MOST_FROM_ONE)
