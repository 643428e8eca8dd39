"""What each preset chooses where the config is silent."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    judges: str
    needs: tuple[str, ...]
    """The roles under `fields` that must be named."""
    refuses: tuple[str, ...]
    """The roles that it has no use for."""
    detectors: tuple[str, ...]
    rate: float
    resolve_after: int
    expire_after: str | None = None
    max_keys: int = 100_000
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Its defaults for a detector's options, by kind."""


_JOINT = ("kmeans", "half_space_trees", "isolation_forest")

DROP_WEIGHT = 0.4  # in transactions, an amount far below the usual is much less of a threat than one far above
LEAST_LOG_SPREAD = 0.05  # amounts within about 5% of each other are alike, however steady the past was

PRESETS = {
    "transactions": Preset(
        judges="each event against its key's own history and the population's",
        needs=("time", "key"),
        refuses=(),
        detectors=("zscore", *_JOINT, "arima"),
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
        },
    ),
    "metrics": Preset(
        judges="each point against the past of its own series",
        needs=("time",),
        refuses=("entities", "categories", "currency", "status"),
        detectors=("zscore", "arima"),
        rate=0.0001,
        resolve_after=20,
        options={"zscore": {"population": False}},
    ),
    "records": Preset(
        judges="each row against the rows before it",
        needs=(),
        refuses=("entities", "currency", "status"),
        detectors=("zscore", *_JOINT),
        rate=0.001,
        resolve_after=5,
    ),
}
