"""What someone has said is genuine for a key. That no report came says nothing: chargebacks take months."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.fraud.features.feature import Feature
from monitor.fraud.labels.risk import still_holds
from monitor.stream.slots import Keys

_ODD = 3.0  # deviations, from which an amount that is marked genuine becomes an override
_ODD_AGAIN = 2.0  # from which a later one is overridden,
_ALIKE_BELOW = np.log(3)  # if it is not much smaller
_ALIKE_ABOVE = np.log(1.5)  # or larger
_STRONG = 1.0  # of evidence, from which behaviour that is marked genuine becomes an override
_LEEWAY = 1.25  # times that evidence is then overridden

_OVERRIDE = np.dtype([("owner", "u4"), ("level", "f4"), ("feature", "i4"), ("evidence", "f4"), ("cleared", "i4")])


class Overridden(NamedTuple):
    amounts: Bools
    cleared: Bools
    """An odd event of this key has been marked genuine since its last."""
    features: list[Feature]
    """Less the evidence that is overridden."""


class GenuineOverrides(Stateful):
    """Each key's last odd amount, and its last odd behaviour, that was marked genuine."""

    learned = ("keys",)

    def __init__(self, key: str) -> None:
        self.key = key
        self.keys: Array = np.zeros(0, _OVERRIDE)

    def note_strongest(self, features: Sequence[Feature], new: Array) -> None:
        """Keep with each record what a verdict on it would override."""
        nothing = np.zeros(len(new))
        evidence = np.array([feature.evidence if feature.entity == self.key else nothing for feature in features])
        new["feature"] = evidence.argmax(axis=0)
        new["evidence"] = evidence.max(axis=0)

    def apply(self, features: Sequence[Feature], new: Array, keys: Keys, labels: Array, labelled: Array) -> Overridden:
        """`labelled` has each label's record."""
        self.keys = grown(self.keys, keys.slots)
        amounts, cleared = np.zeros((2, len(new)), np.bool_)
        allowances = np.zeros((len(features), len(new)))
        records = np.ascontiguousarray(new)
        _apply(records, keys.slots, keys.fresh, labels, labelled, self.keys, amounts, cleared, allowances)
        if np.count_nonzero(allowances):
            features = list(map(_lessened, features, allowances))
        return Overridden(amounts, cleared, list(features))


def _lessened(feature: Feature, allowance: Floats) -> Feature:
    if feature.evidence is None or not np.count_nonzero(allowance):
        return feature
    return feature.with_evidence(np.maximum(feature.evidence - allowance, 0))


@inline
def _withdraw(override: Array, event: Array) -> None:
    """The event has turned out to be fraud."""
    if override["level"] == event["level"]:
        override["level"] = np.nan
    if override["feature"] == event["feature"] and event["evidence"] >= _STRONG:
        override["evidence"] = 0


@inline
def _grant(override: Array, event: Array) -> None:
    if event["deviation"] > _ODD:
        override["level"] = event["level"]
        override["cleared"] = True
    if event["evidence"] > _STRONG:
        if override["feature"] != event["feature"] or override["evidence"] < event["evidence"]:
            override["evidence"] = event["evidence"]
        override["feature"] = event["feature"]
        override["cleared"] = True


@kernel
def _apply(
    new: Array,
    slots: Ints,
    fresh: Bools,
    labels: Array,
    labelled: Array,
    overrides: Array,
    amounts: Bools,
    cleared: Bools,
    allowances: Floats,
) -> None:
    done = 0
    for row in range(len(new)):
        while done < len(labels) and labels[done]["row"] <= row:
            label, past = labels[done], labelled[done]
            if label["explicit"] and still_holds(overrides, past, 0):
                if label["fraud"]:
                    _withdraw(overrides[past["slots"][0]], past)
                else:
                    _grant(overrides[past["slots"][0]], past)
            done += 1

        override, event = overrides[slots[row]], new[row]
        if fresh[row] or override["owner"] != event["owners"][0]:
            override["owner"] = event["owners"][0]
            override["level"] = np.nan
            override["feature"] = override["evidence"] = override["cleared"] = 0
        cleared[row] = override["cleared"]
        override["cleared"] = False
        is_alike = -_ALIKE_BELOW < event["level"] - override["level"] < _ALIKE_ABOVE
        amounts[row] = event["deviation"] > _ODD_AGAIN and is_alike
        allowances[override["feature"], row] = _LEEWAY * override["evidence"]
