"""The rules between the config's sections. Each raises ValueError with what to do about it."""

from collections.abc import Collection

from monitor.config.schema import Config
from monitor.errors import did_you_mean


def check(config: Config) -> None:
    _fields_suit_the_preset(config)
    _labels_can_be_matched(config)
    _windows_and_rules_name_fields(config)
    _buckets_and_limits_name_fields(config)
    _topics_have_a_cluster(config)
    _splits_cleanly(config)


def _fields_suit_the_preset(config: Config) -> None:
    for role in config.defaults.needs:
        if not getattr(config.fields, role):
            raise ValueError(f"the {config.preset} preset needs fields.{role}")
    for role in config.defaults.refuses:
        if getattr(config.fields, role):
            raise ValueError(f"the {config.preset} preset has no use for fields.{role}; the transactions preset has")
    if config.alerts.expire_after and not config.fields.time:
        raise ValueError("alerts.expire_after needs fields.time")
    if config.labels and config.labels.column in config.fields.columns:
        raise ValueError(f"the label {config.labels.column!r} is also under fields, which would give the answer away")


def _topics_have_a_cluster(config: Config) -> None:
    kafka = config.source.kafka
    for topic in (config.dead_letters.topic, config.scores.topic, *(sink.topic for sink in config.alerts.to)):
        if topic and not kafka:
            raise ValueError(f"the topic {topic!r} is written to the source's cluster, so it needs source.kafka")
        if kafka and topic == kafka.topic:
            raise ValueError(f"the monitor would write to {topic!r}, which it reads")
    names = [sink.name for sink in config.alerts.to] + [f"file {config.dead_letters.file}"]
    if len(set(names)) < len(names):
        raise ValueError("a destination is named twice under alerts.to and dead_letters")


def _splits_cleanly(config: Config) -> None:
    if not (config.source.kafka and config.source.kafka.sharded):
        return
    if not config.fields.key:
        raise ValueError("sharding needs fields.key, and a topic that is partitioned by it; or turn it off")
    if config.fields.entities:
        raise ValueError(
            f"when sharded, each partition would see only part of a {config.fields.entities[0]}'s events. Drop "
            "fields.entities and watch it with a second monitor, on a topic keyed by it; or turn sharding off"
        )
    for name, window in config.windows.items():
        if window.by != config.fields.key:
            raise ValueError(
                f"when sharded, the window {name} would see only part of a {window.by}'s events. Watch it with a "
                "second monitor, on a topic keyed by it; or turn sharding off"
            )
    if config.buckets and config.bucket_detectors and config.buckets.by != config.fields.key:
        if config.preset != "transactions":
            raise ValueError("when sharded, buckets.by must be the key; watch other totals with an unsharded monitor")
        raise ValueError(
            "when sharded, arima would see only part of the stream's volume. List the other detectors: `detectors: "
            "[zscore, kmeans, half_space_trees, isolation_forest]`, and watch the volume with a second, "
            "unsharded monitor that has `detectors: [arima]`"
        )


def _labels_can_be_matched(config: Config) -> None:
    reports = config.labels.reports if config.labels else None
    if reports and not config.fields.id:
        raise ValueError("labels.reports name their events by id, so they need fields.id")
    if reports and config.preset != "transactions":
        raise ValueError("only the transactions preset learns from labels.reports; a backtest needs labels.column")
    if reports and reports.topic and not config.source.kafka:
        raise ValueError("labels.reports.topic is read from the source's cluster, so it needs source.kafka")


def _windows_and_rules_name_fields(config: Config) -> None:
    fields = config.fields
    if config.preset != "transactions" and (config.windows or config.rules):
        raise ValueError("windows and rules need the transactions preset")
    if (config.statuses.approved or config.statuses.ignore) and not fields.status:
        raise ValueError("statuses needs fields.status")
    for name, window in config.windows.items():
        if name in fields.columns:
            raise ValueError(f"the window {name!r} has the name of a field")
        if window.only and not fields.status:
            raise ValueError(f"windows.{name}.only needs fields.status")
        _require(window.by, fields.texts, f"windows.{name}.by", "a text field")
        _require(window.distinct, fields.texts, f"windows.{name}.distinct", "a text field")
        _require(window.sum, fields.values, f"windows.{name}.sum", "one of fields.values")
    for index, rule in enumerate(config.rules):
        if rule.deny or rule.allow:
            _require(rule.field, fields.texts, f"rules[{index}].field", "a text field")
        else:
            _require(rule.field, [*fields.values, *config.windows], f"rules[{index}].field", "a value or a window")


def _buckets_and_limits_name_fields(config: Config) -> None:
    if config.buckets and not config.fields.time:
        raise ValueError("buckets need fields.time")
    _require(config.buckets.by if config.buckets else None, config.fields.texts, "buckets.by", "a text field")
    series = config.fields.values * (config.preset == "metrics") + config.bucket_columns * bool(config.bucket_detectors)
    for index, limit in enumerate(config.forecasts.limits):
        _require(limit.value, series, f"forecasts.limits[{index}].value", "a series")


def _require(name: str | None, known: Collection[str], place: str, kind: str) -> None:
    if name and name not in known:
        raise ValueError(f"{place}: {name!r} is not {kind} of this config{did_you_mean(name, known)}")
