"""Entities at which everyone pays more than usual, such as an airline among groceries."""

import numpy as np

from detectors.arrays import Array, Bools, Floats, Ints, grown, inline, kernel
from detectors.numerics.prefetch import prefetch_ahead
from detectors.state import Stateful
from monitor.common.wording import DAY
from monitor.stream.slots import NO_SLOT, Keys

_MIN_PREMIUM = float(np.log(1.5))  # less is lost among the differences between one key's amounts
_MIN_VISITS = 5
_STANDARD_ERRORS = 4.0  # by which a premium must be above none
# A premium must last this long, so that a run of frauds at one merchant is flagged in full.
_PROBATION_EVENTS = 10_000
_PROBATION_TIME = 7 * DAY
_MEMORY = 1024  # visits
_MAX_PULL = 2.0  # spreads; an amount further from the entity's premium is learned as if it lay here
_FAR = 6.0  # spreads above it, beyond which an amount is not learned
_MIN_SPREAD = 0.25

_PREMIUM = np.dtype(
    [
        ("since_event", "i8"),  # the last visit that found no premium
        ("since_time", "i8"),
        ("last_key", "i4"),
        ("visits", "f4"),
        ("mean", "f4"),
        ("spread", "f4"),
    ]
)


class Premiums(Stateful):
    """How far the log amounts at each entity lie above those that their keys pay elsewhere.

    Several payments in a row by one key are one visit, so a thief's own device earns no premium.
    """

    learned = ("entities", "seen")

    def __init__(self) -> None:
        self.entities: Array = np.zeros(0, _PREMIUM)
        self.seen = 0

    def explain(
        self, excess: Floats, looseness: Floats, entities: Keys, keys: Keys, teaches: Bools, watermark: Ints
    ) -> Floats:
        """The part of each `excess` over the key's usual amount that is usual at the entity. Mostly 0.

        `looseness` is the spread of the entity's amounts, over the one that entities have in common.
        """
        self.entities = grown(self.entities, entities.slots)
        explained = _explain_and_learn(
            excess, looseness, *entities, keys.slots, teaches, watermark, self.seen, self.entities
        )
        self.seen += len(excess)
        return explained


@inline
def _looks_dear(own: Array) -> bool:
    return bool(own["mean"] >= _MIN_PREMIUM and own["visits"] >= _MIN_VISITS)


@inline
def _has_premium(own: Array, number: int, now: int) -> bool:
    if not _looks_dear(own):
        return False
    if own["mean"] * np.sqrt(own["visits"]) <= _STANDARD_ERRORS * own["spread"]:
        return False
    events = number - own["since_event"]
    if events >= number / 2:  # it is as old as the rest of what is known
        return True
    return bool(events >= _PROBATION_EVENTS and now - own["since_time"] >= _PROBATION_TIME)


@inline
def _learn(own: Array, excess: float) -> None:
    distance = excess - own["mean"]
    if own["visits"] >= _MIN_VISITS:
        spread = max(float(own["spread"]), _MIN_SPREAD)
        if distance > _FAR * spread:
            return
        distance = min(max(distance, -_MAX_PULL * spread), _MAX_PULL * spread)
    if own["visits"]:
        own["spread"] += (abs(distance) - own["spread"]) / own["visits"]
    own["visits"] = min(own["visits"] + 1, _MEMORY)
    own["mean"] += distance / own["visits"]


@kernel
def _explain_and_learn(
    excess: Floats,
    looseness: Floats,
    slots: Ints,
    fresh: Bools,
    keys: Ints,
    teaches: Bools,
    watermark: Ints,
    seen: int,
    entities: Array,
) -> Floats:
    explained = np.zeros(len(excess))
    for row in range(len(excess)):
        prefetch_ahead(entities, slots, row)
        if slots[row] == NO_SLOT:
            continue
        own = entities[slots[row]]
        if fresh[row]:
            own["visits"] = own["mean"] = own["spread"] = 0
        if np.isnan(excess[row]):
            continue
        if _has_premium(own, seen + row, watermark[row]) and excess[row] > 0:
            unexplained = max(excess[row] - own["mean"], 0.0) / max(looseness[row], 1.0)
            explained[row] = excess[row] - unexplained
        if not own["visits"]:
            own["last_key"] = NO_SLOT
        if not _looks_dear(own):
            own["since_event"] = seen + row
            own["since_time"] = watermark[row]
        if teaches[row] and keys[row] != own["last_key"]:
            own["last_key"] = keys[row]
            _learn(own, excess[row])
    return explained
