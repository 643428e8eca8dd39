"""What differs between two configs, and which of that a running monitor cannot follow."""

from collections.abc import Iterable, Iterator
from typing import Any

from monitor.config.schema import Config

# Each with the keys under it. They name the state or the stream, or a socket that is open.
_FIXED = ("name", "preset", "source", "fields", "state", "metrics.listen", "view", "api")
_EXCEPTIONS = (
    "fields.features",
    "fields.time_format",
    "fields.time_zone",
    "fields.decimal",
    "state.every",
    "source.prometheus.queries",
)


def changed_keys(old: Config, new: Config) -> list[str]:
    """Dotted, and down to the first list. No value is shown, since it may be a secret."""
    return list(_differences(_as_written(old), _as_written(new), ""))


def needing_a_restart(keys: Iterable[str]) -> list[str]:
    """
    >>> needing_a_restart(["alerts.rate", "state.every", "state.dir", "source.kafka.topic"])
    ['state.dir', 'source.kafka.topic']
    """
    prefixes = tuple(f"{each}." for each in _FIXED)
    return [key for key in keys if f"{key}.".startswith(prefixes) and key not in _EXCEPTIONS]


def _as_written(config: Config) -> dict[str, Any]:
    content = config.model_dump(by_alias=True, warnings=False)
    return content | {"source": {config.source.kind: content["source"]}}


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif old != new:
        yield path
