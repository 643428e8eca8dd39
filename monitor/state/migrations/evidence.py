"""Format 1 added up a transaction's signs with a decayed score for each key. Format 2 has a model of evidence.

Each key's amounts, pace, hours and counterparts carry over, and its decayed score seeds the belief that it is under
attack. What is new starts empty, as in a young stream, where an amount far from its key's usual one alerts at once.
"""

import copy

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.state.migrations.input_watch import RUN

_BELIEF = np.dtype([("time", "i8"), ("last_odd", "i8"), ("spree", "f4"), ("lingering", "f4")])
_COUNTS = np.dtype([("first", "i8"), ("last", "i8"), ("recent", "f4"), ("long", "f4")])
_LAST_AMOUNT = np.dtype([("time", "i8"), ("amount", "f8")])
_PREMIUM = np.dtype(
    [
        ("since_event", "i8"),
        ("since_time", "i8"),
        ("last_key", "i4"),
        ("visits", "f4"),
        ("mean", "f4"),
        ("spread", "f4"),
    ]
)
_OCCASIONS = np.dtype([("last", "i8"), ("amounts", "f4", 4)])
_SLOT = np.dtype([("digest", "u8"), ("next", "i4"), ("seen_again", "i4")])
_USUAL_SIZE = np.dtype([("count", "f8"), ("mean", "f8"), ("variance", "f8")])
_UNIT_RUN = np.dtype(
    [*RUN.descr, ("last_key", "i8"), ("far", "i8"), ("sum", "f8"), ("squares", "f8"), ("offset", "f8")]
)
_STATUS_RUN = np.dtype([*RUN.descr, ("candidate", "u8"), ("votes", "i8"), ("adopted", "u8"), ("doubt", "i8")])
_BELIEF_A_WEIGHT = 0.02  # one very odd event left a weight of about 1, and now leaves about this belief


def add_input_alerts(checkpoint: State) -> None:
    learned = checkpoint["model"]["learned"]
    no_statuses = learned["stream_silence"]["incidents"]["statuses"][:0].copy()
    learned["input_alerts"] = {"fields": [], "incidents": {"statuses": no_statuses, "open": {}, "severities": {}}}


def replace_decayed_score(checkpoint: State) -> None:
    scorer = checkpoint["model"]["learned"]["scorer"]
    if "decayed_score" not in scorer:
        return
    inputs = checkpoint["model"]["settings"]["inputs"]
    key, entities = inputs["fields.key"], inputs["fields.entities"]

    scorer["compromises"] = {key: {"entities": _beliefs(scorer.pop("decayed_score")["entities"])}}
    scorer["compromises"] |= {entity: {"entities": np.zeros(0, _BELIEF)} for entity in entities}
    scorer["calibrator"] = _tail()
    scorer["hot_spots"] = {"hours": _lift(24), "categories": {name: _lift(256) for name in inputs["fields.categories"]}}
    del scorer["events"]
    slots = {"entries": np.zeros(0, _SLOT), "used": 0, "evictions": 0, "hand": 0}
    scorer["recurring"] = {"slots": slots, "occasions": np.zeros(0, _OCCASIONS)}

    for amount in scorer["amounts"].values():
        amount["tails"] = {"amount": _tail(), "size": _tail()}
        seen = amount["scales"][""]["schedule"]["age"]
        amount["premiums"] = {entity: {"entities": np.zeros(0, _PREMIUM), "seen": seen} for entity in entities}
        amount["units"] = {"currencies": np.zeros(0, _USUAL_SIZE), "run": np.zeros(1, _UNIT_RUN)}
        for scale in amount["scales"].values():
            scale["gate"] = {"seen": scale["recent"]["added"], "spent": 0.0}
        amount["size_scale"] = copy.deepcopy(amount["scales"][""])  # the population's

    behaviour = scorer["behaviour"]
    for entity in (key, *entities):
        behaviour["habits"][f"velocity of {entity}"]["tail"] = _tail()
    behaviour["counts"] = {key: _surge(None)} | {entity: _surge(_tail()) for entity in entities}
    behaviour["counterparts_of_key"] = {entity: _surge(None) for entity in entities}
    behaviour["keys_of_entities"] = {entity: _surge(_tail()) for entity in entities}
    behaviour["repeats"] = {"entities": np.zeros(0, _LAST_AMOUNT), "tail": _tail()}

    of_habit = ("hour", "novelty", "count", "counterparts", "repeat", "travel", "burst")
    behaviour["prevalence"] = {"means": {sign: np.zeros(3) for sign in of_habit}}

    # Statuses are now counted in lower case. Their shares show again within a few events.
    declines = scorer["declines"]
    declines["run"] = np.zeros(1, _STATUS_RUN)
    declines["frequencies"]["sightings"] = np.zeros_like(declines["frequencies"]["sightings"])
    declines["frequencies"]["rows"] = 0


def _beliefs(decayed: Array) -> Array:
    beliefs = np.zeros(len(decayed), _BELIEF)
    beliefs["time"] = decayed["time"]
    beliefs["last_odd"] = decayed["last_odd"]
    beliefs["spree"] = np.minimum(_BELIEF_A_WEIGHT * decayed["weights"][:, 0], 0.5)
    beliefs["lingering"] = np.minimum(_BELIEF_A_WEIGHT * decayed["weights"][:, 1], 0.5)
    return beliefs


def _lift(bins: int) -> State:
    return {"counts": np.zeros((bins, 2)), "totals": np.zeros(2)}


def _tail() -> State:
    return {
        "schedule": {"age": 0, "due_at": 64},
        "recent": {"ring": np.empty(0), "added": 0},
        "gate": {"seen": 0, "spent": 0.0},
        "knots": np.zeros(1),
    }


def _surge(tail: State | None) -> State:
    return {"entities": np.zeros(0, _COUNTS), "population": np.zeros(2), "tail": tail}
