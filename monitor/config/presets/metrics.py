"""Time series, one for each key."""

from monitor.config.presets.preset import Preset

METRICS = Preset(
    judges="each point against the past of its own series",
    needs=("time",),
    refuses=("entities", "categories", "currency", "status"),
    detectors=("series", "zscore", "arima"),
    rate=0.0001,
    resolve_after=20,
    max_keys=20_000,  # at some 60 kB a value
    options={"zscore": {"population": False}},
)
