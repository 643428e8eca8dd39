"""Names a config by what it decides, so that an alert can say which one raised it."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from monitor.common.masking import mask
from monitor.config.schema import Config

# Where events come from and where results go changes no decision, and a replay of the same config leaves it out.
_PLUMBING: dict[str, Any] = dict.fromkeys(
    ("source", "dead_letters", "scores", "state", "metrics", "view", "api", "audit"), True
) | {"alerts": {"to"}, "labels": {"reports": {"__all__": {"topic", "file"}}}}
_DIGITS = 12


def deciding_settings(config: Config, shown: Callable[[str], str]) -> Any:
    """As JSON values, with each text passed through `shown`. A default is left out, so a new key changes nothing."""
    settings = config.model_dump(by_alias=True, exclude=_PLUMBING, exclude_defaults=True, warnings=False)
    return _with_texts(json.loads(json.dumps(settings, default=str), parse_constant=str), shown)


def _with_texts(value: Any, shown: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(each, shown) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_texts(each, shown) for each in value]
    return shown(value) if isinstance(value, str) else value


def config_version(config: Config) -> str:
    """Card numbers are masked first, since a hash would not hide one."""
    settings = json.dumps(deciding_settings(config, mask), sort_keys=True)
    return hashlib.sha256(settings.encode()).hexdigest()[:_DIGITS]
