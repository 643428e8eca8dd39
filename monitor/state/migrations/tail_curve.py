"""Format 1 kept a surprise for each of the classifier's knots. In format 2 they lie one step apart."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import parts_with

_STEP = 0.1


def space_knots_evenly(checkpoint: State) -> None:
    """The curve stays the same, since each old knot lay at a whole number of steps."""
    for model in parts_with(checkpoint["model"]["learned"], {"classifier", "knots", "levels"}):
        steps = np.rint(model.pop("levels") / _STEP)
        if len(steps):
            model["knots"] = np.interp(np.arange(steps[-1] + 1), steps, model["knots"])
