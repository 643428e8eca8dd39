"""Irregular events of many entities."""

from monitor.config.presets.preset import Preset

TRANSACTIONS = Preset(
    judges="each event against its key's own history and the population's",
    needs=("time", "key"),
    refuses=(),
    detectors=("zscore", "kmeans", "half_space_trees", "isolation_forest", "arima"),
    rate=0.001,
    resolve_after=3,
    expire_after="1d",
    max_keys=1_000_000,
    options={
        "zscore": {
            "window": 12,
            "compact": True,
            "population": False,  # its values are deviations that lean on the population already
            "min_history": 3,
            "pooling": 24,
            "hold": 256,
            "least_spread": 0.5,
            "drop_weight": 0.4,
        },
        "kmeans": {"clusters": 6},
        "half_space_trees": {"trees": 10, "window": 4096},
        "isolation_forest": {"trees": 24},
        "arima": {"least_spread": 1.0},  # the buckets are put on a scale where chance alone moves them by about 1
    },
)
