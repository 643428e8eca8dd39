"""What someone has said is genuine for a key. That no report came says nothing: chargebacks take months."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.fraud.features.feature import Feature
from monitor.fraud.labels.risk import still_holds
from monitor.stream.slots import Keys

_ODD, _ODD_AGAIN = 3.0, 2.0  # deviations; only such amounts are vouched for, and excused
_ALIKE_BELOW, _ALIKE_ABOVE = np.log(3), np.log(1.5)
_STRONG = 1.0  # of evidence
_LEEWAY = 1.25

_VOUCHER = np.dtype([("owner", "u4"), ("level", "f4"), ("sign", "i4"), ("evidence", "f4"), ("cleared", "i4")])


class Excused(NamedTuple):
    amounts: Bools
    cleared: Bools
    """An odd event of this key has been marked genuine since its last."""
    signs: list[Feature]
    """Less the evidence that is vouched for."""


class GenuineOverrides(Stateful):
    """Each key's last odd amount, and its last odd behaviour, that was marked genuine."""

    learned = ("keys",)

    def __init__(self, key: str) -> None:
        self.key = key
        self.keys: Array = np.zeros(0, _VOUCHER)

    def note_strongest(self, signs: Sequence[Feature], new: Array) -> None:
        nothing = np.zeros(len(new))
        evidence = np.array([sign.evidence if sign.entity == self.key else nothing for sign in signs])
        new["sign"], new["evidence"] = evidence.argmax(axis=0), evidence.max(axis=0)

    def excuse(self, signs: Sequence[Feature], new: Array, keys: Keys, lessons: Array, taught: Array) -> Excused:
        self.keys = grown(self.keys, keys.slots)
        (amounts, cleared), excused = np.zeros((2, len(new)), np.bool_), np.zeros((len(signs), len(new)))
        _excuse(np.ascontiguousarray(new), *keys, lessons, taught, self.keys, amounts, cleared, excused)
        lessened = [
            sign._replace(evidence=np.maximum(sign.evidence - less, 0))
            if sign.evidence is not None and np.count_nonzero(less)
            else sign
            for sign, less in zip(signs, excused, strict=True)
        ]
        return Excused(amounts, cleared, lessened)


@inline
def _learn(own: Array, event: Array, fraud: bool) -> None:
    if fraud:
        own["level"] = np.nan if own["level"] == event["level"] else own["level"]
        own["evidence"] *= own["sign"] != event["sign"] or event["evidence"] < _STRONG
        return
    own["cleared"] |= event["deviation"] > _ODD or event["evidence"] > _STRONG
    if event["deviation"] > _ODD:
        own["level"] = event["level"]
    if event["evidence"] > _STRONG:
        own["evidence"] = max(event["evidence"], own["evidence"] * (own["sign"] == event["sign"]))
        own["sign"] = event["sign"]


@kernel
def _excuse(
    new: Array,
    slots: Ints,
    fresh: Bools,
    lessons: Array,
    taught: Array,
    keys: Array,
    amounts: Bools,
    cleared: Bools,
    excused: Floats,
) -> None:
    done = 0
    for row in range(len(new)):
        while done < len(lessons) and lessons[done]["row"] <= row:
            if lessons[done]["told"] and still_holds(keys, taught[done], 0):
                _learn(keys[taught[done]["slots"][0]], taught[done], lessons[done]["fraud"])
            done += 1
        own, event = keys[slots[row]], new[row]
        if fresh[row] or own["owner"] != event["owners"][0]:
            own["owner"], own["level"], own["sign"], own["evidence"] = event["owners"][0], np.nan, 0, 0
            own["cleared"] = False
        cleared[row], own["cleared"] = own["cleared"], False
        amounts[row] = event["deviation"] > _ODD_AGAIN and -_ALIKE_BELOW < event["level"] - own["level"] < _ALIKE_ABOVE
        excused[own["sign"], row] = _LEEWAY * own["evidence"]
