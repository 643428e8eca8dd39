"""Irregular events of many entities."""

from monitor.config.presets.preset import Preset

DROP_WEIGHT = 0.4  # an amount far below the usual is much less of a threat than one far above
LEAST_LOG_SPREAD = 0.05  # amounts within about 5% of each other are alike, however steady the past was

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
            "window": 16,
            "compact": True,
            "min_history": 3,
            "pooling": 24,
            "hold": 256,
            "least_spread": LEAST_LOG_SPREAD,
            "drop_weight": DROP_WEIGHT,
        },
        "half_space_trees": {"trees": 10},
        "isolation_forest": {"trees": 40},
        "arima": {"least_spread": 1.0},  # the buckets are put on a scale where chance alone moves them by about 1
    },
)
