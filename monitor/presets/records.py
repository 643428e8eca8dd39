"""Independent rows with many values."""

from monitor.config.schema import Config
from monitor.fraud.labels.learner import Learner
from monitor.fraud.labels.records import LabelledRecordScorer
from monitor.presets.footprint import BYTES
from monitor.presets.preset import Preset
from monitor.scoring.records import RecordFeatures
from monitor.scoring.scorer import EnsembleScorer, Scorer
from monitor.timeseries.bucket_watch import BucketWatch
from monitor.timeseries.watch import BUCKETS, Watch


class RecordsPreset(Preset):
    purpose = "each row with the rows before it"
    refused_roles = ("entities", "currency", "status", "latitude")

    detectors = ("zscore", "kmeans", "half_space_trees", "isolation_forest", "nearest_neighbours")
    rate = 0.001
    resolve_after = 5

    learns_from_labels = True

    def build_scorer(self, config: Config, shard: int | None, location: str | None) -> Scorer:
        features = RecordFeatures(config)
        ensemble = self.build_ensemble(config, config.named_detectors)
        if not config.labels:
            return EnsembleScorer(features, ensemble)
        return LabelledRecordScorer(features, ensemble, Learner(config, config.labels, location, shard))

    def key_bytes(self, config: Config) -> int:
        fields = config.fields
        of_the_key = BYTES.slot + BYTES.record_value * len(fields.values) if fields.key else 0
        return of_the_key + BYTES.slot * len(fields.categories)

    def bucket_detectors(self, config: Config) -> list[str]:
        """Nearest neighbours are for rows of many values. On a bucket's few, they would only take half of the rate."""
        names = super().bucket_detectors(config)
        others = [name for name in names if config.named_detectors[name].kind != "nearest_neighbours"]
        return others if others else names

    def build_watches(self, config: Config, tag_prefix: str) -> dict[str, Watch]:
        names = self.bucket_detectors(config)
        if not names:
            return {}
        return {BUCKETS: BucketWatch(config, self.build_ensemble(config, names), tag_prefix, key_names_a_series=False)}
