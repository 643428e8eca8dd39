"""The rules between the config's sections. Each raises ValueError with what to do about it."""

from collections.abc import Collection

from monitor.config.fields import LABEL_SET
from monitor.config.schema import Config
from monitor.errors import did_you_mean


def check_sections(config: Config) -> None:
    _fields_are_there(config)
    _labels_can_be_matched(config)
    _windows_and_rules_name_fields(config)
    _only_a_flag_blocks(config)
    _buckets_name_fields(config)
    _overrides_name_labels(config)
    _calendar_can_apply(config)
    _destinations_differ(config)
    _splits_cleanly(config)


def _fields_are_there(config: Config) -> None:
    if config.alerts.expire_after and not config.fields.time:
        raise ValueError("alerts.expire_after needs fields.time")
    if config.alerts.resolve_after == "auto" and not config.fields.time:
        raise ValueError("alerts.resolve_after: auto needs fields.time")
    if config.labels and config.labels.column in config.fields.named_columns:
        raise ValueError(f"the label {config.labels.column!r} is also under fields, which would give the answer away")


def _overrides_name_labels(config: Config) -> None:
    if config.fields.key == LABEL_SET:
        return
    for index, override in enumerate(config.overrides):
        for label in override.match:
            require_one_of(label, config.fields.key_columns, f"overrides[{index}].match", "a column of fields.key")


def _calendar_can_apply(config: Config) -> None:
    calendar, fields = config.calendar, config.fields
    if (calendar.holidays or calendar.quiet) and not fields.time:
        raise ValueError("calendar needs fields.time")
    if fields.key == LABEL_SET:
        return
    labels = [*fields.key_columns, *([config.buckets.by] if config.buckets and config.buckets.by else [])]
    for index, window in enumerate(calendar.quiet):
        for label in window.match:
            require_one_of(label, labels, f"calendar.quiet[{index}].match", "a column of fields.key or buckets.by")


def _destinations_differ(config: Config) -> None:
    names = [sink.name for sink in config.alerts.to] + [f"file {config.dead_letters.file}"]
    if len(set(names)) < len(names):
        raise ValueError("a destination is named twice under alerts.to and dead_letters")


def _splits_cleanly(config: Config) -> None:
    if not config.source.is_sharded:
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


def _labels_can_be_matched(config: Config) -> None:
    reports = config.labels.reports if config.labels else None
    if reports and not config.fields.id:
        raise ValueError("labels.reports name their events by id, so they need fields.id")
    if reports and not config.fields.time:
        raise ValueError("labels.reports come late, so they need fields.time")


def _windows_and_rules_name_fields(config: Config) -> None:
    fields = config.fields
    if (config.statuses.approved or config.statuses.ignore) and not fields.status:
        raise ValueError("statuses needs fields.status")
    for name, window in config.windows.items():
        if name in fields.columns:
            raise ValueError(f"the window {name!r} has the name of a field")
        if window.only and not fields.status:
            raise ValueError(f"windows.{name}.only needs fields.status")
        require_one_of(window.by, fields.texts, f"windows.{name}.by", "a text field")
        require_one_of(window.distinct, fields.texts, f"windows.{name}.distinct", "a text field")
        require_one_of(window.sum, fields.values, f"windows.{name}.sum", "one of fields.values")
    for index, rule in enumerate(config.rules):
        if entry := next((each for each in (*rule.deny, *rule.allow) if each in config.lists), None):
            raise ValueError(f"rules[{index}]: {entry} is the name of a list; write {rule.in_list(entry)}")
        if rule.deny or rule.allow:
            require_one_of(rule.field, [*fields.texts, *fields.features], f"rules[{index}].field", "a text field")
        else:
            numbers = [*fields.values, *fields.features, *config.windows]
            require_one_of(rule.field, numbers, f"rules[{index}].field", "a value or a window")


def _only_a_flag_blocks(config: Config) -> None:
    block_above = config.actions.block_above if config.actions else None
    if block_above is not None and block_above < config.alerts.threshold:
        raise ValueError(
            f"actions.block_above is under {config.alerts.threshold:.3g}, the score that flags at this alerts.rate, "
            "so payments would be blocked with no alert"
        )


def _buckets_name_fields(config: Config) -> None:
    if config.buckets and not config.fields.time:
        raise ValueError("buckets need fields.time")
    require_one_of(config.buckets.by if config.buckets else None, config.fields.texts, "buckets.by", "a text field")


def require_one_of(name: str | None, known: Collection[str], place: str, kind: str) -> None:
    if name and name not in known:
        raise ValueError(f"{place}: {name!r} is not {kind} of this config{did_you_mean(name, known)}")
