"""Large payments that a key's own past explains: its rent, a supplier's bills, or the refund of one."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.common.wording import DAY
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Transactions
from monitor.stream.digests import scrambled
from monitor.stream.slots import Slots

_LARGE = 2.0  # deviations above the key's usual amount
_LARGE_RATIO = 8.0  # or times that amount, however much the key's vary
_LEEWAY = 2.0  # bills vary, so this many times as much is about as large
_MIN_PAUSE = 5 * DAY  # between two occasions, so that a spree is one
_HABIT = 3  # occasions, after which the next is usual
_MAJORITY = 2  # of those, on which about as much must have been paid
_MAX_REMEMBERED = 200_000

# The largest amount of the present occasion, and of each before it.
_OCCASIONS = np.dtype([("last", np.int64), ("amounts", np.float32, _HABIT + 1)])


class Recurring(Stateful):
    """Remembers the last occasions on which a key has paid a large amount to one counterpart."""

    learned = ("slots", "occasions")

    def __init__(self, fields: Fields) -> None:
        self.fields = [str(fields.key), *(*fields.entities, *fields.categories)[:1]]
        self.slots = Slots(_MAX_REMEMBERED)
        self.occasions: Array = np.zeros(0, _OCCASIONS)

    def find(self, batch: Transactions, deviation: Floats, log_ratio: Floats) -> Bools:
        """Both measures are of the amount against the key's usual one."""
        recurs = np.zeros(len(deviation), np.bool_)
        rows = np.flatnonzero(((deviation > _LARGE) | (log_ratio > np.log(_LARGE_RATIO))) & batch.approved)
        if not len(rows):
            return recurs
        pairs = np.zeros(len(rows), np.uint64)
        for field in self.fields:
            pairs = scrambled(pairs ^ batch.events.digests[field][rows])
        keys = self.slots.assign(pairs)
        self.occasions = grown(self.occasions, keys.slots)
        recurs[rows] = _find_explained(batch.events.time[rows], batch.events.values[rows, 0], *keys, self.occasions)
        return recurs


@inline
def _is_refund(amount: float, earlier: Array) -> bool:
    for place in range(_HABIT + 1):
        if earlier[place] == np.float32(-amount):
            earlier[place] = 0  # a charge is undone once, and is then no habit
            return True
    return False


@inline
def _is_habit(amount: float, earlier: Array) -> bool:
    as_large = 0
    for place in range(1, _HABIT + 1):
        if earlier[place] / amount >= 1 / _LEEWAY:
            as_large += 1
    return bool(as_large >= _MAJORITY and earlier[_HABIT] != 0)


@kernel
def _find_explained(times: Ints, amounts: Floats, slots: Ints, fresh: Bools, occasions: Array) -> Bools:
    explained = np.zeros(len(times), np.bool_)
    for row in range(len(times)):
        own = occasions[slots[row]]
        largest = own["amounts"]
        if fresh[row]:
            largest[:] = 0
        if _is_refund(amounts[row], largest):
            explained[row] = True
            continue
        if fresh[row] or times[row] - own["last"] >= _MIN_PAUSE:
            for place in range(_HABIT, 0, -1):
                largest[place] = largest[place - 1]
            largest[0] = 0
            own["last"] = times[row]
        if abs(amounts[row]) > abs(largest[0]):
            largest[0] = amounts[row]
        explained[row] = _is_habit(amounts[row], largest)
    return explained
