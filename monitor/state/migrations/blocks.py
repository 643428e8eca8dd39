"""Format 1 gave each key of a z-score its whole window, twice. In format 2 it grows, and a short one is kept once."""

import numpy as np

from detectors.state import State
from monitor.state.migrations.paths import parts_with

_PLACE = np.dtype([("start", np.uint32), ("width", np.int32), ("events", np.int32)])
_COUNTS = np.dtype([("added", np.int32), ("outlier_run", np.int32), ("skipped", np.int32)])
_SHORT = 16


def put_windows_in_blocks(checkpoint: State) -> None:
    for zscore in parts_with(checkpoint["model"]["learned"], {"windows", "counts", "population"}):
        windows, old_counts = zscore["windows"], zscore["counts"]
        size = windows.shape[-1]
        if size <= _SHORT:
            windows = windows[:, :, :1]
        counts = np.zeros(old_counts.shape, _COUNTS)
        counts["added"] = np.minimum(old_counts["added"], size + old_counts["added"] % size)
        counts["outlier_run"] = old_counts["outlier_run"]

        places = np.zeros(len(windows), _PLACE)
        places["events"] = np.minimum(counts["added"].max(axis=1, initial=0), size)
        places["width"] = size if size <= _SHORT else places["events"]
        places["start"] = np.cumsum(places["width"]) - places["width"]
        is_kept = np.arange(size) < places["width"][:, None, None, None]
        content = windows[np.broadcast_to(is_kept, windows.shape)]
        zscore["windows"] = {"content": content, "places": places, "used": int(places["width"].sum())}
        zscore["counts"] = counts
