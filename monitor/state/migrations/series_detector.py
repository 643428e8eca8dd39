"""Format 1's series detector had hand-set limits. Format 2's has a fitted model, and other things to remember.

A key's step, counters, levels and seasons carry over. What the new stages would have learned is made up for by running
them over the last 1,024 points, which format 1 kept. So this step, unlike the others, uses the present classes.
"""

import numpy as np

from detectors.arrays import Array, kernel
from detectors.series import calendar, codes
from detectors.series.baseline import FIT, Baseline
from detectors.series.cadence import MOMENT
from detectors.series.detector import SeriesDetector
from detectors.series.joint import MISS, no_groups
from detectors.series.stage import Cells
from detectors.state import State
from monitor.state.migrations.paths import parts_with

_KEPT_AS_THEY_ARE = "columns", "seen", "cadence", "counters"
_REWRITTEN = {"days", "weeks", "history", "noise", "open_bins"}
_PLAIN_LEVEL = 3  # the season that has no cycle


def seed_from_history(checkpoint: State) -> None:
    for old in list(parts_with(checkpoint["model"]["learned"], {"cadence", "baseline", "symptoms", "peaks"})):
        detector, baselines = SeriesDetector(), old["baseline"]["records"]
        detector.baseline.records = _baselines(baselines)
        if len(old["joint"]["records"]):
            detector.joint.records = _relations(old["joint"]["records"], old["columns"])
        for key in range(len(baselines)):
            _replay(detector, key, baselines[key])
        new = detector.state() | {name: old[name] for name in _KEPT_AS_THEY_ARE}
        old.clear()
        old.update(new)


def _baselines(old: Array) -> Array:
    new = np.zeros(old.shape, Baseline.layout)
    for name in set(old.dtype.names or ()) - _REWRITTEN:
        new[name] = old[name]
    for name in old["open_bins"].dtype.names or ():
        new["open_bins"][name] = old["open_bins"][name]
    new["history"] = _encoded(old["history"])
    for values, errors in (("days", "day_errors"), ("weeks", "week_errors")):
        new[values] = _encoded(old[values][..., 0, :])
        error_codes = _encoded(old[values][..., 1, :])
        new[errors] = np.where(error_codes == codes.MISSING, 0, 1 + np.round(error_codes / calendar.ERROR_STEP))
    known = old["anchor"][..., None] + np.nan_to_num(old["history"]) * old["unit"][..., None]
    rounding = 1e-6 * (np.abs(old["anchor"]) + old["unit"])  # of single precision, which must not take 0 below 0
    new["lowest"] = known.min(axis=-1) + rounding
    new["highest"] = known.max(axis=-1) - rounding
    return new


def _relations(old: Array, columns: int) -> Array:
    """Where a key's values no longer make one group, their relations are learned anew."""
    empty = no_groups(columns)
    new = np.zeros((len(old), empty.shape[1]), empty.dtype)
    if empty.shape[1] == 1:
        new["seen"][:, 0] = old["seen"]
        new["run"][:, 0] = old["run"]
        new["covariance"][:, 0] = old["of"][:, 0]
        new["precision"][:, 0] = old["of"][:, 1]
    return new


def _replay(detector: SeriesDetector, key: int, baselines: Array) -> None:
    """The errors are taken from the level alone. So they are no smaller than the real ones, and no storm follows."""
    oldest_first = [np.roll(series["history"], -1 - series["tick"]) for series in baselines]
    history = np.where(baselines["seasons"]["seen"][:, _PLAIN_LEVEL] > 0, np.column_stack(oldest_first), np.nan)
    values = np.ascontiguousarray(baselines["anchor"] + history * baselines["unit"])

    fits = np.zeros(history.shape, FIT)
    fits["level"] = baselines["seasons"]["level"][:, _PLAIN_LEVEL]
    for name in ("unit", "spread", "swing"):
        fits[name] = baselines[name]
    fits["leeway"] = fits["liveliness"] = 1.0
    fits["value"], fits["error"] = history, history - fits["level"]
    fits["expected"] = values - fits["error"] * fits["unit"]

    cells = Cells(np.full(len(history), key), np.zeros(history.shape, bool), np.ones(len(history), bool))
    detector.outages.find(values, np.zeros(len(history), MOMENT), cells)
    detector.features.describe(values, fits, np.zeros(history.shape, MISS), cells)


def _encoded(values: Array) -> Array:
    return _encode_each(np.ascontiguousarray(values).ravel()).reshape(values.shape)


@kernel
def _encode_each(values: Array) -> Array:
    encoded = np.empty(len(values), np.int16)
    for index in range(len(values)):
        encoded[index] = codes.encode(values[index])
    return encoded
