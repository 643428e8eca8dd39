"""Forecasts each series of a table with the ARIMA model that the monitor uses."""

import numpy as np
import pandas as pd

from detectors import arima_fit
from detectors.arrays import Floats, Ints
from monitor.config.schema import Fields
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.errors import InputError
from monitor.sources.opening import Source, open_source

_ORDER = (2, 1, 1)
_NORMAL_95 = 1.959964


def forecast(source: Source, horizon: int, *, time: str, value: str, key: str | None = None) -> pd.DataFrame:
    """The next `horizon` points of each series: `key`, `time`, `forecast`, and a 95% interval, `lower` to `upper`."""
    history, fields = open_source(source), Fields(time=time, key=key, values=(value,))
    if horizon < 1:
        raise InputError(f"the horizon must be at least 1, not {horizon}")
    decoder = Decoder(fields)
    parts = [decoder.decode(batch) for batch in history.batches(decoder.columns)]
    if not any(part.usable.any() for part in parts):
        raise InputError(f"{history.name} has no usable row")
    events = Events.join(parts)
    events = events[np.flatnonzero(events.usable)]
    keys = events.texts[fields.key].to_pandas() if fields.key else ""
    points = pd.DataFrame({"key": keys, "time": events.time, "value": events.values[:, 0]})
    means = points.groupby(["key", "time"], as_index=False).mean()
    frames = [
        _forecast(str(key) or None, series["time"].to_numpy(), series["value"].to_numpy(), horizon)
        for key, series in means.groupby("key")
    ]
    return pd.concat(frames, ignore_index=True)


def _forecast(key: str | None, times: Ints, values: Floats, horizon: int) -> pd.DataFrame:
    if len(values) < 5:
        raise InputError(f"a forecast needs 5 points, and the series {key or ''} has {len(values)}")
    try:
        model = arima_fit.fit(values, _ORDER)
    except ValueError:
        model = arima_fit.naive(values, _ORDER)
    points, errors = arima_fit.project(values, model, horizon)
    future = times[-1] + int(np.median(np.diff(times))) * np.arange(1, horizon + 1)
    band = {"lower": points - _NORMAL_95 * errors, "upper": points + _NORMAL_95 * errors}
    return pd.DataFrame({"key": key, "time": future.astype("datetime64[us]"), "forecast": points, **band})
