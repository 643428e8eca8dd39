"""What the labels so far say of each entity."""

from typing import NamedTuple

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.state import Stateful
from monitor.alerts.reasons import Finding
from monitor.common import wording
from monitor.common.wording import DAY
from monitor.fraud.features.feature import Feature, Transactions
from monitor.stream.slots import NO_SLOT

_NEVER = 1000.0  # days
_SPELL_DAYS = 14  # a fraud after a longer pause starts a new spell
_ODDNESS_MEMORY, _QUICK_MEMORY, _SLOW_MEMORY, _LEVEL_MEMORY = 2, 6, 2000, 256  # labels
_MIN_GENUINE = 5

_RISK = np.dtype(
    [
        ("run_start", "i8"),
        ("last_fraud", "i8"),
        ("last_genuine", "i8"),
        ("owner", "u4"),
        ("labels", "f4"),
        ("run", "f4"),
        ("spell", "f4"),
        ("oddness", "f4"),
        ("genuine_since", "f4"),
        ("quick_share", "f4"),
        ("slow_share", "f4"),
        ("genuine", "f4"),
        ("level", "f4"),
    ]
)
_RUN, _SPELL, _ODDNESS, _GENUINE_SINCE, _QUICK_SHARE, _SLOW_SHARE = range(6)
_SINCE_RUN_START, _SINCE_FRAUD, _SINCE_GENUINE, _LEVEL = range(6, 10)


class KnownRisk(NamedTuple):
    feature: Feature
    genuine_level: Floats
    """The level of the entity's genuine amounts; NaN until it has some."""
    has_fraud: Bools


class Risk(Stateful):
    learned = ("entities",)

    def __init__(self, field: str, place: int) -> None:
        """`place` is the field's among a record's slots."""
        self.field, self.place = field, place
        self.entities: Array = np.zeros(0, _RISK)

    def extract(self, new: Array, batch: Transactions, labels: Array, labelled: Array) -> KnownRisk:
        """For each of the `new` records, what was known before it. `labelled` has each label's record."""
        keys = batch.groups[self.field]
        self.entities = grown(self.entities, keys.slots)
        known = np.zeros((_LEVEL + 1, len(new)))
        _known_risk(np.ascontiguousarray(new), *keys, labels, labelled, self.place, self.entities, known)

        def explain(row: int) -> Finding | None:
            frauds = int(known[_SPELL, row])
            days = known[_SINCE_FRAUD, row]
            if not frauds:
                return None
            count = wording.counted(frauds, "fraud")
            since = wording.duration(days * 86_400)
            text = f"{batch.this(self.field, row)} had {count}, the last {since} before"
            return Finding(f"frauds of {self.field}", frauds, 0, text)

        feature = Feature(self.field, explain, tuple(known[:_LEVEL]))
        return KnownRisk(feature, known[_LEVEL], known[_SPELL] > 0)


@inline
def still_holds(entities: Array, event: Array, place: int) -> bool:
    """Whether a past event's slot has not passed to another entity since."""
    slot = event["slots"][place]
    return bool(event["time"] and slot != NO_SLOT and entities[slot]["owner"] == event["owners"][place])


@inline
def _days(time: int, earlier: int) -> float:
    return min(abs(time - earlier) / DAY, _NEVER)


@inline
def _learn_fraud(own: Array, event: Array) -> None:
    if event["time"] - own["last_fraud"] > _SPELL_DAYS * DAY:
        own["spell"] = 0
    own["run_start"] = min(own["run_start"], event["time"]) if own["run"] else event["time"]
    # Frauds of ordinary amounts point at the entity itself, and odd ones at the card that was used.
    own["oddness"] += (event["deviation"] - own["oddness"]) / min(own["spell"] + 1, _ODDNESS_MEMORY)
    own["last_fraud"] = max(own["last_fraud"], event["time"])
    own["run"] += 1
    own["spell"] += 1
    own["genuine_since"] = 0


@inline
def _learn(own: Array, event: Array, fraud: bool, corrects: bool) -> None:
    if corrects:
        change = 1 if fraud else -1
        own["quick_share"] = min(max(own["quick_share"] + change / _QUICK_MEMORY, 0), 1)
        own["slow_share"] = min(max(own["slow_share"] + change / np.maximum(own["labels"], 1), 0), 1)
    else:
        own["labels"] = min(own["labels"] + 1, _SLOW_MEMORY)
        own["quick_share"] += (fraud - own["quick_share"]) / _QUICK_MEMORY
        own["slow_share"] += (fraud - own["slow_share"]) / own["labels"]
    if fraud:
        _learn_fraud(own, event)
        if corrects and own["genuine"] > 1 and not np.isnan(event["level"]):
            own["genuine"] -= 1
            own["level"] -= (event["level"] - own["level"]) / own["genuine"]
        return
    if corrects:
        own["run"], own["spell"] = max(own["run"] - 1, 0), max(own["spell"] - 1, 0)
    own["last_genuine"] = max(own["last_genuine"], event["time"])
    if event["time"] > own["last_fraud"]:
        own["run"] = 0
        if own["spell"]:
            own["genuine_since"] += 1
    if not np.isnan(event["level"]):
        own["genuine"] = min(own["genuine"] + 1, _LEVEL_MEMORY)
        own["level"] += (event["level"] - own["level"]) / own["genuine"]


@kernel
def _known_risk(
    new: Array, slots: Ints, fresh: Bools, labels: Array, labelled: Array, place: int, entities: Array, known: Floats
) -> None:
    done, blank = 0, np.zeros(1, entities.dtype)
    for row in range(len(new)):
        while done < len(labels) and labels[done]["row"] <= row:
            event = labelled[done]
            if labels[done]["is_news"] and still_holds(entities, event, place):
                _learn(entities[event["slots"][place]], event, labels[done]["fraud"], labels[done]["corrects"])
            done += 1
        known[_SINCE_RUN_START, row] = known[_SINCE_FRAUD, row] = _NEVER
        known[_LEVEL, row] = np.nan
        if slots[row] == NO_SLOT:
            continue
        if fresh[row]:
            entities[slots[row]] = blank[0]
        own, event = entities[slots[row]], new[row]
        own["owner"] = event["owners"][place]
        if own["spell"]:
            known[_SINCE_FRAUD, row] = _days(event["time"], own["last_fraud"])
            known[_ODDNESS, row] = own["oddness"]
        if own["run"]:
            known[_SINCE_RUN_START, row] = _days(event["time"], own["run_start"])
        known[_SINCE_GENUINE, row] = _days(event["time"], own["last_genuine"])
        known[_RUN, row] = own["run"]
        known[_SPELL, row] = own["spell"]
        known[_GENUINE_SINCE, row] = own["genuine_since"]
        known[_QUICK_SHARE, row] = own["quick_share"]
        known[_SLOW_SHARE, row] = own["slow_share"]
        if own["genuine"] >= _MIN_GENUINE:
            known[_LEVEL, row] = own["level"]
