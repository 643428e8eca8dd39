"""What a preset decides. Other code asks a preset for what it needs, and never which one it is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from detectors import Ensemble
from monitor.config.checks import require_one_of
from monitor.config.detector_specs import DetectorSpec
from monitor.config.schema import Config, Limits
from monitor.presets.footprint import BYTES, with_fitting_limits
from monitor.scoring.scorer import Scorer
from monitor.timeseries.watch import Watch


class Preset(ABC):
    purpose: str
    """What it compares with what, for `check` and `init`."""
    required_roles: tuple[str, ...] = ()
    """Under `fields`."""
    refused_roles: tuple[str, ...] = ()
    advice_on_sharded_buckets = "when sharded, buckets.by must be the key; watch other totals with an unsharded monitor"
    keys_are_series = False
    """Whether each key is a time series: it has a scale of its own, and is expected to keep coming."""

    # Its defaults.
    detectors: tuple[str, ...]
    detector_options: Mapping[str, Mapping[str, Any]] = {}
    """By kind."""
    rate: float
    resolve_after: int | str
    expire_after: str | None = None
    max_keys = 100_000
    bucket_series_bytes = BYTES.bucket_series

    # For backtests and reports.
    learns_from_labels = False
    has_payments = False
    """Whether a key is a card or an account, and the first value an amount."""
    label_words = ("normal", "anomaly")
    events_around_incident = 40
    """That a report shows on each side of one."""
    max_reported_incidents = 1000

    @abstractmethod
    def build_scorer(self, config: Config, shard: int | None, location: str | None) -> Scorer: ...

    @abstractmethod
    def build_watches(self, config: Config, tag_prefix: str) -> dict[str, Watch]: ...

    @abstractmethod
    def key_bytes(self, config: Config) -> int:
        """The most memory that raising `limits.keys` by one can take."""

    def with_defaults(self, given: dict[str, Any]) -> dict[str, Any]:
        """A config as the user wrote it, which is not validated yet, with the preset's defaults filled in."""
        alerts = {"rate": self.rate, "resolve_after": self.resolve_after, "expire_after": self.expire_after}
        filled: dict[str, Any] = {"detectors": self.detectors, "alerts": {}, "limits": {}} | given
        fields = given["fields"] if isinstance(given.get("fields"), dict) else {}
        for section, defaults in (
            ("alerts", alerts),
            ("limits", {"keys": self.max_keys}),
            ("buckets", self.bucket_defaults(fields)),
        ):
            if isinstance(filled.get(section), dict):
                filled[section] = defaults | filled[section]
        return filled

    def fit_limits(self, config: Config, given: Collection[str]) -> Config:
        """Lower the default limits if need be, so that a wide config fits in memory too."""
        of_a_measure = self.bucket_series_bytes + (BYTES.forecast if config.forecasts.limits else 0)
        has_bucket_series = config.buckets and config.buckets.by
        distinct_windows = sum(bool(window.distinct) for window in config.windows.values())
        bytes_each = {
            "keys": self.key_bytes(config),
            "series": of_a_measure * len(config.bucket_columns) if has_bucket_series else 0,
            "window_events": BYTES.window_event * len(config.windows) + BYTES.distinct_event * distinct_windows,
        }
        return with_fitting_limits(config, Limits(keys=self.max_keys), bytes_each, given)

    def bucket_defaults(self, fields: dict[str, Any]) -> dict[str, Any]:
        # Amounts in several currencies have no total.
        return {"measures": ["count"] if fields.get("currency") else ["count", "sum"]}

    def bucket_detectors(self, config: Config) -> list[str]:
        """The names of the detectors that watch time buckets."""
        return list(config.named_detectors) if config.buckets else []

    def series_columns(self, config: Config) -> tuple[str, ...]:
        """What can be forecast."""
        return config.bucket_columns if self.bucket_detectors(config) else ()

    def default_options(self, spec: DetectorSpec, config: Config) -> dict[str, Any]:
        return dict(self.detector_options.get(spec.kind, {}))

    def build_ensemble(self, config: Config, names: Iterable[str]) -> Ensemble:
        specs = config.named_detectors
        return Ensemble({name: specs[name].build(self.default_options(specs[name], config)) for name in names})

    def check(self, config: Config) -> None:
        """Raises ValueError, with what to do about it, for a config that does not suit the preset."""
        for role in self.required_roles:
            if not getattr(config.fields, role):
                raise ValueError(f"the {config.preset} preset needs fields.{role}")
        for role in self.refused_roles:
            if getattr(config.fields, role):
                raise ValueError(
                    f"the {config.preset} preset has no use for fields.{role}; the transactions preset has"
                )
        if config.labels and config.labels.reports and not self.learns_from_labels:
            raise ValueError("this preset does not learn from labels.reports; a backtest needs labels.column")
        if (config.windows or config.lists) and not self.has_payments:
            raise ValueError("lists and windows need the transactions preset")
        if config.rules and not (self.has_payments or self.keys_are_series):
            raise ValueError("rules need the transactions or the metrics preset")
        if (config.alerts.min_duration or config.overrides) and not self.keys_are_series:
            raise ValueError("alerts.for and overrides need the metrics preset")

    def check_watches(self, config: Config) -> None:
        """As `check`, once the config is otherwise sound."""
        for index, limit in enumerate(config.forecasts.limits):
            require_one_of(limit.value, self.series_columns(config), f"forecasts.limits[{index}].value", "a series")
        watches_other_totals = config.buckets and config.buckets.by != config.fields.key
        if config.source.is_sharded and watches_other_totals and self.bucket_detectors(config):
            raise ValueError(self.advice_on_sharded_buckets)
