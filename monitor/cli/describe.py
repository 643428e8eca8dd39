"""What a config would do, in words. It shows no client option and no URL, since those may be secret."""

import time

from monitor.common.wording import DAY, SECOND, counted, duration, timestamp
from monitor.config.connections import SinkSettings
from monitor.config.fields import LABEL_SET
from monitor.config.schema import Config
from monitor.presets.registry import preset_of
from monitor.scoring.rules.lists import WatchedList
from monitor.state.key_file import key_file
from monitor.timeseries.quiet import read_schedules, windows_between


def describe(config: Config) -> dict[str, str]:
    alerts, state = config.alerts, config.state_dir
    roles = config.fields.model_dump(exclude_defaults=True, by_alias=True)
    if config.fields.key == LABEL_SET:
        roles["key"] = "the labels of each series"
    lines = {
        "Reads": config.source.description,
        "Fields": "; ".join(f"{role} {_listed(named)}" for role, named in roles.items()),
        "Compares": f"{preset_of(config).purpose} (preset {config.preset})",
        "Detectors": ", ".join(config.named_detectors),
        "Buckets": _buckets(config),
        "Holidays": ", ".join(map(str, config.calendar.holidays)),
        "Quiet": _quiet(config),
        "Learns": _labels(config),
        "Rules": _rules(config),
        "Lists": _lists(config),
        "Blocks": _blocks(config),
        "Flags": f"1 normal event in {1 / alerts.rate:,.0f}: scores above {alerts.threshold:.3g}",
        "Alerts": ", ".join(map(_sink, alerts.to)),
        "Sets aside": f"bad records to {config.dead_letters.topic or config.dead_letter_file}",
        "Scores": ", ".join(f"{kind} {to}" for kind, to in config.scores if to),
        "State": f"in {state}, every {duration(config.state.every.total_seconds())}" if state else "is not kept",
        "State key": _state_key(config),
        "Metrics": f"http://{config.metrics.listen}/metrics",
        "API": f"http://{config.api.listen}/" if config.api else "",
    }
    return {topic: text for topic, text in lines.items() if text}


def _state_key(config: Config) -> str:
    if not config.state_dir:
        return ""
    return "from state.secret" if config.state.secret else f"in {key_file(config.state_dir)}"


def _listed(named: str | tuple[str, ...]) -> str:
    return named if isinstance(named, str) else ", ".join(named)


def _sink(sink: SinkSettings) -> str:
    return sink.name if sink.takes("warning") else f"{sink.name} (critical only)"


def _rules(config: Config) -> str:
    text = ", ".join(
        f"{name} ({rule.effect}, in shadow)" if rule.shadow else f"{name} ({rule.effect})"
        for name, rule in zip(config.rule_names, config.rules, strict=True)
    )
    if further := [name for name in config.fields.columns if name not in config.fields.named_columns]:
        text += f". They need events to have {', '.join(further)} as well"
    return text


def _lists(config: Config) -> str:
    """Reads each, which checks it."""
    sizes = {name: len(WatchedList(name, settings)) for name, settings in config.lists.items()}
    return ", ".join(f"{name} ({size:,} listed)" for name, size in sizes.items())


def _blocks(config: Config) -> str:
    if not config.actions or config.actions.block_above is None:
        return ""
    return f"scores above {config.actions.block_above:g}"


def _buckets(config: Config) -> str:
    if not (config.buckets and preset_of(config).bucket_detectors(config)):
        return ""
    by = f" by {config.buckets.by}" if config.buckets.by else ""
    return f"{', '.join(config.bucket_columns)} in each {duration(config.buckets.every.total_seconds())}{by}"


def _quiet(config: Config) -> str:
    """The next window shows whether a rule or a file was understood."""
    if not config.calendar.quiet:
        return ""
    now = int(time.time() * SECOND)
    windows = windows_between(read_schedules(config), now, now + 366 * DAY)
    if not windows:
        return "in no window of the coming year"
    first = f"the first from {timestamp(windows[0].start)} to {timestamp(windows[0].end)}"
    return f"in {counted(len(windows), 'window')} of the coming year, {first}"


def _labels(config: Config) -> str:
    labels = config.labels
    if not (labels and preset_of(config).learns_from_labels):
        return ""
    sources = []
    if labels.column:
        sources.append(labels.column)
    for reports in labels.reports:
        named = [str(each) for each in (reports.topic, *reports.file) if each]
        sources += named or ["verdicts" if config.api else "reports"]
    delay = duration(labels.delay.total_seconds())
    return f"from {' and '.join(sources)}; an event with no label after {delay} is genuine"
