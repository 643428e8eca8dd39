"""Since format 2, the `records` preset follows the level of each column that wanders."""

import numpy as np

from detectors.state import State

_KEY = np.dtype([("rows", "i4"), ("place", "i4")])
_LEVELS = [("value", "f8"), ("level", "f8"), ("anchor", "f8"), ("old_values", "f8", 16), ("left_level", "f8")]
_LANDINGS = [("landing", "f8"), ("landings", "f8", 8)]
_COUNTS = [("changes", "i8"), ("may_return_until", "i8"), ("held", "i4"), ("calm", "i4")]
_ESTIMATES = [(name, "f8") for name in ("gain", "error", "bias", "spread", "reach", "votes")]


def add_wander(checkpoint: State) -> None:
    inputs = checkpoint["model"]["settings"]["inputs"]
    if inputs["preset"] != "records":
        return
    columns = np.zeros((0, len(inputs["fields.values"])), [*_LEVELS, *_LANDINGS, *_COUNTS, *_ESTIMATES])
    features = checkpoint["model"]["learned"]["scorer"]["features"]
    features["wander"] = {"keys": np.zeros(0, _KEY), "places": 0, "columns": columns}
