"""Since format 2, `nearest_neighbours` is among the default detectors of the `records` preset."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import find

_OLD_DEFAULTS = {"zscore", "kmeans", "half_space_trees", "isolation_forest"}


def offer_seed(checkpoint: State) -> None:
    """A state does not tell whether its config named these four itself, so `restore_model` decides on the offer."""
    model = checkpoint["model"]
    if model["settings"]["inputs"]["preset"] != "records" or model["settings"]["detectors"].keys() != _OLD_DEFAULTS:
        return
    recent = find(model, "learned/scorer/ensemble/detectors/isolation_forest/recent")  # the longest window
    ring = recent["ring"]
    if recent["added"] <= len(ring):
        rows = ring[: recent["added"]].copy()
    else:
        rows = np.roll(ring, -(recent["added"] % len(ring)), axis=0)
    model["new_default"] = {"detector": "nearest_neighbours", "rows": rows}
