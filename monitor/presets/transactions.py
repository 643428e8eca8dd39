"""Irregular events of many entities."""

from typing import Any

from monitor.config.schema import Config
from monitor.fraud.labels.supervised import SupervisedScorer
from monitor.fraud.scorer import FraudScorer
from monitor.presets.footprint import BYTES
from monitor.presets.preset import Preset
from monitor.scoring.rules.engine import check_conditions
from monitor.scoring.scorer import Scorer
from monitor.timeseries.volume_watch import VolumeWatch
from monitor.timeseries.watch import BUCKETS, Watch

_OF_SERIES = ("arima", "series")  # these kinds watch the volume, and the others the events


class TransactionsPreset(Preset):
    purpose = "each event with its key's history and the population's"
    required_roles = ("time", "key")
    advice_on_sharded_buckets = (
        "when sharded, arima would see only part of the stream's volume. List the other detectors: `detectors: "
        "[zscore, kmeans, half_space_trees, isolation_forest]`, and watch the volume with a second, "
        "unsharded monitor that has `detectors: [arima]`"
    )

    detectors = ("zscore", "kmeans", "half_space_trees", "isolation_forest", "arima")
    detector_options = {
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
        # The deviations that these see keep their scale, so frequent refits gain nothing.
        "kmeans": {"clusters": 6, "every": 32_768},
        "half_space_trees": {"trees": 10, "window": 4096, "every": 32_768},
        "isolation_forest": {"trees": 24},
        "arima": {"least_spread": 1.0},  # the buckets are put on a scale where chance alone moves them by about 1
    }
    rate = 0.001
    resolve_after = 3
    expire_after = "1d"
    max_keys = 1_000_000

    learns_from_labels = True
    has_payments = True
    label_words = ("genuine", "fraud")
    events_around_incident = 20

    def build_scorer(self, config: Config, shard: int | None, location: str | None) -> Scorer:
        names = [name for name, spec in config.named_detectors.items() if spec.kind not in _OF_SERIES]
        supervised = SupervisedScorer(config, config.labels, location, shard) if config.labels else None
        return FraudScorer(config, self.build_ensemble(config, names), supervised)

    def build_watches(self, config: Config, tag_prefix: str) -> dict[str, Watch]:
        names = self.bucket_detectors(config)
        if not names:
            return {}
        return {BUCKETS: VolumeWatch(config, self.build_ensemble(config, names), tag_prefix)}

    def key_bytes(self, config: Config) -> int:
        """A category has few values, but each card remembers which it has used."""
        fields = config.fields
        slots = 1 + len(fields.categories) + len(config.windows)
        of_values = BYTES.card_value * len(fields.values)
        return BYTES.card + of_values + BYTES.entity * len(fields.entities) + BYTES.slot * slots

    def with_defaults(self, given: dict[str, Any]) -> dict[str, Any]:
        return super().with_defaults({"buckets": {}} | given)

    def check_watches(self, config: Config) -> None:
        super().check_watches(config)
        check_conditions(config)

    def bucket_detectors(self, config: Config) -> list[str]:
        return [name for name, spec in config.named_detectors.items() if spec.kind in _OF_SERIES]
