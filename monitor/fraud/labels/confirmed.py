"""A key that pays again just after its fraud was confirmed."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import DAY, SECOND
from monitor.fraud.features.feature import Feature
from monitor.fraud.labels.joiner import NO_REPORT
from monitor.fraud.labels.risk import still_holds
from monitor.stream.slots import Keys

_FRESH = 7 * DAY  # a fraud that is reported within this may well be going on
_SAME_SPELL = 7 * DAY  # a fraud this soon after the last that was confirmed is no news
_SAME_VISIT = 3600 * SECOND  # payments this soon after the first are flagged with it
_NOT_YET = 2**62  # the key has not paid since

_CONFIRMATION = np.dtype([("fraud_time", "i8"), ("until", "i8"), ("owner", "u4"), ("is_fresh", "?")])


class FollowUps(NamedTuple):
    feature: Feature
    evidence: Floats
    """The feature's. It is 0 until an event is flagged for it."""
    after_any: Bools
    """The key's first payments since a fraud of its own became known."""
    after_fresh: Bools
    """Those where that was by a report, soon after the fraud."""


class ConfirmedFrauds(Stateful):
    learned = ("keys",)

    def __init__(self, key: str) -> None:
        self.key = key
        self.keys: Array = np.zeros(0, _CONFIRMATION)

    def follow_ups(self, new: Array, keys: Keys, labels: Array, labelled: Array) -> FollowUps:
        """`labelled` has each label's record."""
        self.keys = grown(self.keys, keys.slots)
        after_any, after_fresh = np.zeros((2, len(new)), np.bool_)
        since = np.zeros(len(new), np.int64)
        _follow_up(np.ascontiguousarray(new), *keys, labels, labelled, self.keys, after_any, after_fresh, since)

        def explain(row: int) -> Finding | None:
            if not after_any[row]:
                return None
            text = f"this {self.key} pays again after a confirmed fraud {wording.duration(since[row] / SECOND)} before"
            return Finding(f"frauds of {self.key}", "confirmed", "none", text)

        evidence = np.zeros(len(new))
        return FollowUps(Feature(self.key, explain, evidence=evidence), evidence, after_any, after_fresh)


@inline
def _note(own: Array, label: Array, event: Array) -> None:
    if not label["fraud"]:
        if label["corrects"] and own["fraud_time"] == event["time"]:
            own["fraud_time"] = 0
            own["until"] = 0
        return
    is_fresh = label["wait"] != NO_REPORT and label["wait"] <= _FRESH
    is_new_spell = event["time"] - own["fraud_time"] > _SAME_SPELL
    if is_new_spell or (is_fresh and not own["is_fresh"]):
        own["until"] = _NOT_YET
        own["is_fresh"] = is_fresh
    own["fraud_time"] = max(own["fraud_time"], event["time"])


@kernel
def _follow_up(
    new: Array,
    slots: Ints,
    fresh: Bools,
    labels: Array,
    labelled: Array,
    keys: Array,
    after_any: Bools,
    after_fresh: Bools,
    since: Ints,
) -> None:
    done = 0
    for row in range(len(new)):
        while done < len(labels) and labels[done]["row"] <= row:
            past = labelled[done]
            if labels[done]["is_news"] and still_holds(keys, past, 0):
                _note(keys[past["slots"][0]], labels[done], past)
            done += 1

        own, event = keys[slots[row]], new[row]
        if fresh[row] or own["owner"] != event["owners"][0]:
            own["owner"] = event["owners"][0]
            own["fraud_time"] = 0
            own["until"] = 0
        if own["until"] == _NOT_YET:
            own["until"] = event["time"] + _SAME_VISIT
        if own["fraud_time"] and own["fraud_time"] <= event["time"] <= own["until"]:
            after_any[row] = True
            after_fresh[row] = own["is_fresh"]
            since[row] = event["time"] - own["fraud_time"]
