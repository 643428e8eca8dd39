"""Since format 2, a z-score and an ARIMA beside the series detector have short windows by default."""

import numpy as np

from detectors.arrays import Array
from detectors.state import State
from monitor.state.migrations.paths import find

_OLD_WINDOWS = {"zscore": 512, "arima": 1024}
_NEW_OPTIONS = {"zscore": {"window": 73, "stride": 7}, "arima": {"window": 256}}


def keep_the_newest_values(checkpoint: State) -> None:
    model = checkpoint["model"]
    detectors = model["settings"]["detectors"]
    if model["settings"]["inputs"]["preset"] != "metrics" or all(d["kind"] != "series" for d in detectors.values()):
        return
    for name, detector in detectors.items():
        kind, options = detector["kind"], detector["options"]
        if kind not in _OLD_WINDOWS or options["window"] != _OLD_WINDOWS[kind]:
            continue
        options |= _NEW_OPTIONS[kind]
        shorten = _shorten_zscore if kind == "zscore" else _shorten_arima
        for owner in ("scorer", "watches/buckets"):
            if part := find(model["learned"], f"{owner}/ensemble/detectors/{name}"):
                shorten(part, options["window"])


def _shorten_zscore(zscore: State, size: int) -> None:
    arrived = _newest(zscore["windows"][:, :, 0], zscore["counts"]["added"], size)
    zscore["windows"] = np.nan_to_num(np.stack((arrived, np.sort(arrived)), axis=2))


def _shorten_arima(arima: State, size: int) -> None:
    series = arima["series"]
    series["histories"] = np.nan_to_num(_newest(series["histories"], series["statuses"]["seen"], size))


def _newest(rings: Array, added: Array, size: int) -> Array:
    """Shorter rings, with each value at its number's remainder as before. NaN where none has been added."""
    last = added[..., None] - 1
    numbers = last - (last - np.arange(size)) % size
    return np.where(numbers >= 0, np.take_along_axis(rings, numbers % rings.shape[-1], axis=-1), np.nan)
