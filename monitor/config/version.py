"""Names a config by what it decides, so that an alert can say which one raised it."""

import hashlib
import json
from typing import Any

from monitor.common.masking import mask
from monitor.config.schema import Config

# Where events come from and where results go changes no decision, and a replay of the same config leaves it out.
_PLUMBING: dict[str, Any] = dict.fromkeys(
    ("source", "dead_letters", "scores", "state", "metrics", "view", "api", "audit"), True
) | {"alerts": {"to"}}
_DIGITS = 12


def deciding_settings(config: Config) -> str:
    """As JSON, with no card number: a hash would not hide one. A default is left out, so a new key changes nothing."""
    settings = config.model_dump(mode="json", by_alias=True, exclude=_PLUMBING, exclude_defaults=True)
    return json.dumps(_masked(settings), sort_keys=True)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each) for each in value]
    return mask(value) if isinstance(value, str) else value


def config_version(config: Config) -> str:
    return hashlib.sha256(deciding_settings(config).encode()).hexdigest()[:_DIGITS]
