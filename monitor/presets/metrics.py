"""Time series, one for each key."""

from typing import Any

from monitor.config.detector_specs import DetectorSpec
from monitor.config.fields import key_name
from monitor.config.schema import Config
from monitor.presets.footprint import BYTES
from monitor.presets.preset import Preset
from monitor.scoring.rules.engine import check_conditions
from monitor.scoring.rules.scorer import WithRules
from monitor.scoring.scorer import Scorer
from monitor.timeseries.bucket_watch import BucketWatch
from monitor.timeseries.features import SeriesFeatures
from monitor.timeseries.series_watch import SeriesWatch
from monitor.timeseries.special_days import SeriesScorer
from monitor.timeseries.watch import BUCKETS, SERIES, Watch

# Beside `series` they only tip a close call, which takes a fifth of their usual memory. The z-score still reaches 511
# points back, and its stride is prime so that it does not fall in step with a cycle.
BESIDE_SERIES = {"zscore": {"window": 73, "stride": 7}, "arima": {"window": 256}}


class MetricsPreset(Preset):
    purpose = "each point with the history of its series"
    required_roles = ("time",)
    refused_roles = ("features", "entities", "categories", "currency", "status")
    keys_are_series = True

    detectors = ("series", "zscore", "arima")
    detector_options = {"zscore": {"population": False}}
    rate = 0.0001
    resolve_after = "auto"
    max_keys = 20_000
    bucket_series_bytes = BYTES.series

    max_reported_incidents = 500  # each one's history holds a band too

    def build_scorer(self, config: Config, shard: int | None, location: str | None) -> Scorer:
        ensemble = self.build_ensemble(config, config.named_detectors)
        scorer = SeriesScorer(config, SeriesFeatures(config.fields, ensemble), ensemble)
        return WithRules(scorer, config) if config.rules else scorer

    def build_watches(self, config: Config, tag_prefix: str) -> dict[str, Watch]:
        watches: dict[str, Watch] = {}
        if names := self.bucket_detectors(config):
            ensemble = self.build_ensemble(config, names)
            watches[BUCKETS] = BucketWatch(config, ensemble, tag_prefix, key_names_a_series=True)
        watches[SERIES] = SeriesWatch(config, tag_prefix)
        return watches

    def default_options(self, spec: DetectorSpec, config: Config) -> dict[str, Any]:
        options = super().default_options(spec, config)
        if "window" not in spec.options and any(each.kind == "series" for each in config.named_detectors.values()):
            options |= BESIDE_SERIES.get(spec.kind, {})
        return options

    def key_bytes(self, config: Config) -> int:
        of_a_value = BYTES.series + (BYTES.forecast if config.forecasts.limits else 0)
        return of_a_value * len(config.fields.values) if config.fields.key else 0

    def check_watches(self, config: Config) -> None:
        super().check_watches(config)
        check_conditions(config)

    def bucket_defaults(self, fields: dict[str, Any]) -> dict[str, Any]:
        key = fields.get("key")
        by = key_name([str(each) for each in key]) if isinstance(key, list | tuple) else key
        return {"by": by, "measures": ["count", "mean"]}

    def series_columns(self, config: Config) -> tuple[str, ...]:
        return config.fields.values + super().series_columns(config)
