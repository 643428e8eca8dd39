"""Independent rows with many values."""

from monitor.config.presets.preset import Preset

RECORDS = Preset(
    judges="each row against the rows before it",
    needs=(),
    refuses=("entities", "currency", "status", "latitude"),
    detectors=("zscore", "kmeans", "half_space_trees", "isolation_forest"),
    rate=0.001,
    resolve_after=5,
)
