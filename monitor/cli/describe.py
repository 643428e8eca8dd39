"""What a config would do, in words. It shows no client option and no URL, since those may be secret."""

from monitor.common.wording import duration
from monitor.config.schema import Config


def describe(config: Config) -> dict[str, str]:
    alerts, state = config.alerts, config.state_dir
    roles = config.fields.model_dump(exclude_defaults=True)
    lines = {
        "Reads": _source(config),
        "Fields": "; ".join(f"{role} {_listed(named)}" for role, named in roles.items()),
        "Judges": f"{config.defaults.judges} (preset {config.preset})",
        "Detectors": ", ".join(config.named_detectors),
        "Buckets": _buckets(config),
        "Learns": _labels(config),
        "Rules": ", ".join(rule.name or f"on {rule.field}" for rule in config.rules),
        "Flags": f"1 normal event in {1 / alerts.rate:,.0f}: scores above {alerts.threshold:.3g}",
        "Alerts": ", ".join(sink.name + " (critical only)" * (sink.severity == "critical") for sink in alerts.to),
        "Sets aside": f"bad records to {config.dead_letters.topic or config.dead_letter_file}",
        "Scores": ", ".join(f"{kind} {to}" for kind, to in config.scores if to),
        "State": f"in {state}, every {duration(config.state.every.total_seconds())}" if state else "is not kept",
        "Metrics": f"http://{config.metrics.listen}/metrics",
    }
    return {topic: text for topic, text in lines.items() if text}


def _listed(named: str | tuple[str, ...]) -> str:
    return named if isinstance(named, str) else ", ".join(named)


def _buckets(config: Config) -> str:
    if not (config.buckets and config.bucket_detectors):
        return ""
    by = f" by {config.buckets.by}" if config.buckets.by else ""
    return f"{', '.join(config.bucket_columns)} in each {duration(config.buckets.every.total_seconds())}{by}"


def _labels(config: Config) -> str:
    if not config.labels or config.preset != "transactions":
        return ""
    reports = config.labels.reports
    sources = [config.labels.column, reports and (reports.topic or reports.file or "reports")]
    delay = duration(config.labels.delay.total_seconds())
    return f"from {' and '.join(map(str, filter(None, sources)))}; an event with no label after {delay} is genuine"


def _source(config: Config) -> str:
    kafka = config.source.kafka
    if not kafka:
        return "standard input (`replay` reads the files that it is given)"
    states = "a state for each partition" if kafka.sharded else "one state for the whole topic"
    return f"topic {kafka.topic} at {kafka.bootstrap_servers} as group {kafka.group}, with {states}"
