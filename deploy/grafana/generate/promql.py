"""Queries about the chosen monitor. Only `monitor_info` has its name, so each joins on job and instance."""

INFO = 'monitor_info{monitor="$monitor"}'


def chosen(query: str, span: str = "$window", info: str = INFO) -> str:
    """Keeps the workers that were the monitor's at some time in the span."""
    return f"{query} and on (job, instance) last_over_time({info}[{span}])"


def total(metric: str, by: str = "") -> str:
    """A gauge, added over the workers."""
    return f"sum{_by(by)}({chosen(metric)})"


def highest(metric: str, by: str = "") -> str:
    return f"max{_by(by)}({chosen(metric)})"


def latest(metric: str) -> str:
    """A series has one worker at a time, so just after a hand-over it must not be added up."""
    return highest(f"last_over_time({metric}[$window])")


def rate(metric: str, by: str = "") -> str:
    return total(f"rate({metric}[$window])", by)


def per_minute(metric: str, by: str = "") -> str:
    return f"60 * {rate(metric, by)}"


def in_range(metric: str, by: str = "") -> str:
    """A counter's increase over the dashboard's time range."""
    return f"sum{_by(by)}({chosen(f'increase({metric}[$__range])', '$__range')})"


def share(metric: str, whole: str, by: str = "") -> str:
    return f"{rate(metric, by)} / on () group_left () ({rate(whole)} > 0)"


def quantile(level: float, histogram: str) -> str:
    return f"histogram_quantile({level}, {rate(f'{histogram}_bucket', 'le')})"


def _by(labels: str) -> str:
    return f" by ({labels}) " if labels else ""
