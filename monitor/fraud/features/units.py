"""Follows a change in the unit of all amounts, such as from euros to cents."""

import math
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.input_alerts import InputChange
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.fraud.features.feed_change import ADAPT_AFTER, ALERT_AFTER, SUSPECT_AFTER, extend_run
from monitor.stream.runs import RUN, Change, end_run
from monitor.stream.slots import Keys

_FAR = 2.0  # from the usual logarithm: about seven times
_MEMORY = 4096  # amounts
_OUTLIER = 3.0  # standard deviations
_OUTLIER_MEMORY = 16 * _MEMORY  # or a unit that spreads slowly would move the usual, and seem a smaller change
_TRUSTED_AFTER = 50  # amounts of a currency
_MIN_VARIANCE_KEPT = 0.25  # another unit leaves the amounts as varied as they were, and a bot does not
_NEAR_A_POWER = 0.35  # a shift within this of a power of ten is that power

_USUAL = np.dtype([("count", np.float64), ("mean", np.float64), ("variance", np.float64)])
_RUN = np.dtype(
    [
        *RUN.descr,
        ("last_key", np.int64),
        ("far", np.int64),  # amounts of the run; a feed may change for only some of its senders
        ("sum", np.float64),  # of their distances from the usual
        ("squares", np.float64),
        ("offset", np.float64),  # the logarithm of the present unit in the first
    ]
)


class InOneUnit(NamedTuple):
    size: Floats
    in_doubt: Bools
    changes: list[InputChange]


class Units(Stateful):
    """Every baseline stays in the stream's first unit, so none has to be learned again."""

    learned = ("currencies", "run")

    def __init__(self, field: str) -> None:
        self.field = field
        self.currencies: Array = np.zeros(0, _USUAL)
        self.run: Array = np.zeros(1, _RUN)

    def convert(self, size: Floats, keys: Keys, currencies: Keys | None) -> InOneUnit:
        """`size` is the logarithm of each amount."""
        count = len(size)
        slots, fresh = currencies or Keys(np.zeros(count, np.int64), np.zeros(count, np.bool_))
        self.currencies = grown(self.currencies, slots)
        converted = size.copy()
        in_doubt = np.zeros(count, np.bool_)
        changes = np.zeros(count, np.int8)
        shifts = np.zeros(count)
        _follow(converted, keys.slots, slots, fresh, self.currencies, self.run, in_doubt, changes, shifts)
        found = [self._describe(row, changes[row], shifts[row]) for row in changes.nonzero()[0].tolist()]
        return InOneUnit(converted, in_doubt, found)

    def _describe(self, row: int, change: int, shift: float) -> InputChange:
        if change != Change.BROKEN:
            return InputChange(row, self.field, None, adapted=change == Change.ADAPTED)
        times = wording.rounded(math.exp(min(abs(shift), 700)), 2)
        side = "larger" if shift > 0 else "smaller"
        text = f"most recent values are about {times:,g} times {side} than usual, as if in another unit"
        return InputChange(row, self.field, Finding(self.field, f"{times:,g} times {side}", "the usual size", text))


@inline
def _snapped(shift: float) -> float:
    power_of_ten = np.rint(shift / np.log(10)) * np.log(10)
    return float(power_of_ten) if abs(shift - power_of_ten) < _NEAR_A_POWER else shift


@inline
def _learn(usual: Array, distance: float) -> None:
    is_outlier = usual["count"] == _MEMORY and abs(distance) > max(_FAR, _OUTLIER * math.sqrt(usual["variance"]))
    if usual["count"] >= _TRUSTED_AFTER:
        distance = min(max(distance, -_FAR), _FAR)
    usual["count"] = min(usual["count"] + 1, _MEMORY)
    memory = _OUTLIER_MEMORY if is_outlier else usual["count"]
    usual["mean"] += distance / memory
    usual["variance"] += (distance**2 * (1 - 1 / memory) - usual["variance"]) / memory


@kernel
def _follow(
    sizes: Floats,
    keys: Ints,
    slots: Ints,
    fresh: Bools,
    currencies: Array,
    runs: Array,
    in_doubt: Bools,
    changes: Array,
    shifts: Floats,
) -> None:
    run = runs[0]
    for row in range(len(sizes)):
        usual = currencies[slots[row]]
        if fresh[row]:
            usual["count"] = usual["mean"] = usual["variance"] = 0
        sizes[row] -= run["offset"]
        in_doubt[row] = SUSPECT_AFTER <= run["length"] < ADAPT_AFTER
        # One key that pays many times in a row speaks for itself, and not for the feed.
        if np.isnan(sizes[row]) or keys[row] == run["last_key"]:
            continue
        run["last_key"] = keys[row]
        distance = sizes[row] - usual["mean"]
        is_trusted = usual["count"] >= _TRUSTED_AFTER
        if not in_doubt[row]:
            _learn(usual, distance)
        if not is_trusted:
            continue

        has_alerted = run["is_fault"] != 0
        is_far = abs(distance) > _FAR and distance * run["sum"] >= 0
        changes[row] = extend_run(run, is_far)
        if changes[row] == Change.BROKEN.value:
            # A partial change alerts late. Counting on from the alert gives every run its one chance of conversion:
            # with more, a bot would pass as varied once it changed its amount.
            run["length"] = ALERT_AFTER
        if not run["length"]:
            run["far"] = run["sum"] = run["squares"] = 0
            continue
        if is_far:
            run["far"] += 1
            run["sum"] += distance
            run["squares"] += distance**2
        shift = run["sum"] / run["far"]
        shifts[row] = _snapped(shift)
        is_as_varied = run["squares"] / run["far"] - shift**2 >= _MIN_VARIANCE_KEPT * usual["variance"] - 1e-9
        if run["length"] == ADAPT_AFTER and has_alerted and is_as_varied:
            run["offset"] += shifts[row]
            end_run(run)
            run["far"] = run["sum"] = run["squares"] = 0
            changes[row] = Change.ADAPTED.value
