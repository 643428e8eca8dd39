"""Format 1 published the series of the first slots. In format 2 any series can have a place."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import find

_PULSE = np.dtype([("time", "i8"), ("gap", "i8")])
_DAY = 86_400_000_000


def give_places(checkpoint: State) -> None:
    now = max(int(find(checkpoint, "model/learned/watermark")["status"]["now"][0]), 0)
    for watch in find(checkpoint, "model/learned/watches").values():
        forecasts = watch["forecasts"]
        snapshot = forecasts["snapshot"]
        shown = [-1 if name is None else slot for slot, name in enumerate(snapshot["holders"])]
        snapshot["shown"] = np.array(shown, np.int64)
        snapshot["pulses"] = np.array([(now, _DAY)] * len(shown), _PULSE)
        snapshot["now"] = now
        forecasts["forecasted"] = np.arange(len(forecasts["outlook"]["series"]["track"]))
