"""A large payment that a key makes again and again, such as its rent."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, kernel
from detectors.state import Stateful
from monitor.common.wording import DAY
from monitor.config.fields import Fields
from monitor.fraud.features.feature import Transactions
from monitor.stream.digests import scrambled
from monitor.stream.slots import Slots

_LARGE = 2.0  # deviations above the key's usual amount
_BAND = 0.4  # the width of a band of like amounts, in their logarithm
_MIN_PAUSE = 5 * DAY  # between two occasions, so that a spree is one
_HABIT = 3  # occasions, after which the next is usual
_MAX_REMEMBERED = 200_000

_OCCASIONS = np.dtype([("last", np.int64), ("count", np.int64)])


class Recurring(Stateful):
    """Counts the occasions on which a key has paid a large amount of one band to one counterpart."""

    learned = ("slots", "occasions")

    def __init__(self, fields: Fields) -> None:
        self.fields = [str(fields.key), *(*fields.entities, *fields.categories)[:1]]
        self.slots = Slots(_MAX_REMEMBERED)
        self.occasions: Array = np.zeros(0, _OCCASIONS)

    def find(self, batch: Transactions, deviation: Floats) -> Bools:
        recurs = np.zeros(len(deviation), np.bool_)
        rows = np.flatnonzero((deviation > _LARGE) & batch.approved)
        if not len(rows):
            return recurs
        bands = np.floor(np.log(np.abs(batch.events.values[rows, 0])) / _BAND).astype(np.int64)
        payments = scrambled(bands)
        for field in self.fields:
            payments = scrambled(payments ^ batch.events.digests[field][rows])
        keys = self.slots.assign(payments)
        self.occasions = grown(self.occasions, keys.slots)
        recurs[rows] = _count_occasions(batch.events.time[rows], *keys, self.occasions)
        return recurs


@kernel
def _count_occasions(times: Ints, slots: Ints, fresh: Bools, occasions: Array) -> Bools:
    recurs = np.zeros(len(times), np.bool_)
    for row in range(len(times)):
        own = occasions[slots[row]]
        if fresh[row]:
            own["count"] = 0
        if fresh[row] or times[row] - own["last"] >= _MIN_PAUSE:
            own["count"] += 1
            own["last"] = times[row]
        recurs[row] = own["count"] > _HABIT
    return recurs
