"""An entity's recent counts, spending and counterparts, in constant memory. The classifier learns what they mean."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common.wording import DAY, SECOND
from monitor.fraud.features.feature import Feature, Transactions
from monitor.stream.slots import NO_SLOT

_SPANS = np.array([3600.0, 86_400.0, 7 * 86_400.0])  # an event's weight fades to 1/e over each
_DAY, _WEEK = 1, 2
_BITS = 64
_MIN_EVENTS = 2  # in a day, for a reason: one event is no activity

_ACTIVITY = np.dtype(
    [
        ("time", np.int64),
        ("today", np.uint64),
        ("yesterday", np.uint64),
        ("counts", np.float32, (len(_SPANS),)),
        ("sums", np.float32, (len(_SPANS),)),
    ]
)


class Activity(Stateful):
    """Counts attempts, and sums what was approved. Counterparts are those of today and yesterday, up to some 250."""

    learned = ("entities",)

    def __init__(self, entity: str, counterpart: str, value: str) -> None:
        self.entity = entity
        self.counterpart = counterpart
        self.value = value
        self.entities: Array = np.zeros(0, _ACTIVITY)

    def extract(self, batch: Transactions, size: Floats) -> list[Feature]:
        """`size` is the logarithm of each amount."""
        keys, events = batch.groups[self.entity], batch.events
        self.entities = grown(self.entities, keys.slots)
        spent = np.where(batch.approved & (events.values[:, 0] > 0), size, np.nan)
        counts, sums = np.zeros((2, len(_SPANS), len(events)))
        counterparts = _add(
            events.time, spent, events.digests[self.counterpart], *keys, batch.ignored, self.entities, counts, sums
        )

        def explain_counts(row: int) -> Finding | None:
            count = round(counts[_DAY, row])
            usual = round(counts[_WEEK, row] / 7, 1)
            if count < _MIN_EVENTS or count <= usual:
                return None
            whose = batch.this(self.entity, row)
            text = f"about {count:,} events on {whose} in a day, against {usual:,g} a day over the week"
            return Finding(f"events of {self.entity}", count, usual, text)

        def explain_sums(row: int) -> Finding | None:
            unit = abs(events.values[row, 0]) / np.exp(size[row])
            if not unit > 0 or round(counts[_DAY, row]) < _MIN_EVENTS:
                return None
            total = round(sums[_DAY, row] * unit, 2)
            usual = round(sums[_WEEK, row] * unit / 7, 2)
            if total <= usual:
                return None
            whose = batch.this(self.entity, row)
            text = f"{self.value} of about {total:,.0f} on {whose} in a day, against {usual:,.0f} of late"
            return Finding(f"{self.value} of {self.entity}", total, usual, text)

        means = np.log(sums / np.maximum(counts, 1) + 1e-9)
        return [
            Feature(self.entity, explain_counts, (*counts, counterparts)),
            Feature(self.entity, explain_sums, (*means, np.log(sums[_DAY] + 1e-9))),
        ]


@inline
def _distinct(bits: np.uint64) -> float:
    """Linear counting, after Whang, Vander-Zanden and Taylor (1990)."""
    empty = _BITS
    while bits:
        bits &= bits - np.uint64(1)
        empty -= 1
    return float(_BITS * np.log(_BITS / max(empty, 1)))


@kernel
def _add(
    times: Ints,
    spent: Floats,
    others: Array,
    slots: Ints,
    fresh: Bools,
    ignored: Bools,
    entities: Array,
    counts: Floats,
    sums: Floats,
) -> Floats:
    counterparts = np.zeros(len(times))
    for row in range(len(times)):
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        days = 2 if fresh[row] else abs(times[row] // DAY - own["time"] // DAY)
        if days:
            own["yesterday"] = own["today"] if days == 1 else np.uint64(0)
            own["today"] = 0
        if not ignored[row]:
            own["today"] |= np.uint64(1) << (others[row] >> np.uint64(58))
        counterparts[row] = _distinct(own["today"] | own["yesterday"])
        seconds = abs(times[row] - own["time"]) / SECOND
        own["time"] = times[row]
        amount = 0.0 if np.isnan(spent[row]) else np.exp(min(spent[row], 60.0))
        for span in range(len(_SPANS)):
            kept = 0.0 if fresh[row] else np.exp(-seconds / _SPANS[span])
            counts[span, row] = own["counts"][span] = own["counts"][span] * kept + (not ignored[row])
            sums[span, row] = own["sums"][span] = own["sums"][span] * kept + amount
    return counterparts
