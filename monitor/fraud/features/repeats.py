"""An unusual amount that a key pays again at once."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common.wording import DAY, SECOND
from monitor.fraud.features.feature import Feature, Transactions, how_long_before
from monitor.fraud.features.tail import Tail

_UNUSUAL = 1.0  # deviations; a fare that a key pays every day lies within them
_SAME = 0.02  # amounts that differ by less than this share are as good as the same
_ALIKE = 0.1  # and by more than this, no repeat
_MIN_SLOPE = 1.0

_LAST = np.dtype([("time", np.int64), ("amount", np.float64)])


class Repeats(Stateful):
    """Sets each unusual amount beside its key's last. Where many keys repeat themselves, that counts for little."""

    learned = ("entities", "tail")

    def __init__(self, key: str, value: str) -> None:
        self.key = key
        self.value = value
        self.entities: Array = np.zeros(0, _LAST)
        self.tail = Tail(_MIN_SLOPE)

    def extract(self, batch: Transactions, deviation: Floats) -> Feature:
        keys = batch.groups[self.key]
        amounts = batch.events.values[:, 0].copy()
        self.entities = grown(self.entities, keys.slots)
        closeness, earlier, seconds = np.zeros((3, len(amounts)))
        is_unusual = (np.abs(deviation) > _UNUSUAL) & ~batch.ignored
        _compare(batch.events.time, amounts, *keys, is_unusual, self.entities, closeness, earlier, seconds)

        def explain(row: int) -> Finding | None:
            if not closeness[row]:
                return None
            amount, before = float(amounts[row]), float(earlier[row])
            text = (
                f"{self.value} {amount:,.15g} is like the {before:,.15g} on this {self.key} "
                f"{how_long_before(seconds[row])}"
            )
            return Finding(f"repeated {self.value}", amount, "another amount", text)

        return Feature(self.key, explain).showing("repeat", self.tail.process(closeness))


@kernel
def _compare(
    times: Ints,
    amounts: Floats,
    slots: Ints,
    fresh: Bools,
    is_unusual: Bools,
    entities: Array,
    closeness: Floats,
    earlier: Floats,
    seconds: Floats,
) -> None:
    for row in range(len(times)):
        prefetch_ahead(entities, slots, row)
        own = entities[slots[row]]
        if fresh[row]:
            own["time"] = own["amount"] = 0
        if not is_unusual[row]:
            continue
        # A refund has the other sign, and so is no repeat of its charge.
        difference = abs(own["amount"] / amounts[row] - 1)
        if 0 <= times[row] - own["time"] < DAY and difference < _ALIKE:
            closeness[row] = np.log(_ALIKE / max(difference, _SAME))
            earlier[row] = own["amount"]
            seconds[row] = (times[row] - own["time"]) / SECOND
        own["time"] = times[row]
        own["amount"] = amounts[row]
