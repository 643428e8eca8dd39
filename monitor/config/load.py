"""Reads a config from YAML or a dict, and says in one message what is wrong with it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from monitor.config import secrets
from monitor.config.api import Api
from monitor.config.checks import check_sections
from monitor.config.connections import SinkSettings, SourceSettings
from monitor.config.fraud import Labels, Reports
from monitor.config.schema import Config
from monitor.errors import InputError, plain_message

_PLAINLY = {
    "missing": "is required",
    "model_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
}


class PresetRules(Protocol):
    learns_from_labels: bool

    def with_defaults(self, given: dict[str, Any]) -> dict[str, Any]: ...

    def check(self, config: Config) -> None: ...

    def check_watches(self, config: Config) -> None: ...

    def fit_limits(self, config: Config, given: Collection[str]) -> Config: ...


class Registries(NamedTuple):
    """What a config can name. They are passed in, since each of those depends on the config."""

    presets: Mapping[str, PresetRules]
    sources: Mapping[str, type[SourceSettings]]
    sinks: Mapping[str, type[SinkSettings]]
    checks: Sequence[Callable[[Config], None]] = ()


def parse_config(given: Mapping[str, Any] | str | os.PathLike[str], registries: Registries) -> Config:
    origin = "config" if isinstance(given, Mapping) else str(given)
    content = dict(given) if isinstance(given, Mapping) else _read_yaml(Path(given))
    content = secrets.expand(content, origin)
    try:
        config = Config.model_validate(_with_defaults(content, registries), context=registries)
        preset = registries.presets[config.preset]
        for check in (preset.check, *registries.checks, check_sections, preset.check_watches):
            check(config)
        if config.api and config.fields.id and preset.learns_from_labels:
            config = _learning_from_verdicts(config, config.api)
    except ValidationError as error:
        raise InputError(secrets.redact(f"{origin}: {_describe(error.errors()[0])}")) from None
    except ValueError as error:
        raise InputError(secrets.redact(f"{origin}: {error}")) from None
    return preset.fit_limits(config, given=content.get("limits") or ())


def _with_defaults(content: Any, registries: Registries) -> Any:
    """The source's, and then the preset's. If there is no known preset, validation says so first."""
    if not isinstance(content, dict):
        return content
    given = {key: value for key, value in content.items() if value is not None}
    for kind, settings in registries.sources.items():
        if isinstance(given.get("source"), dict) and kind in given["source"]:
            given = settings.with_defaults(given)
    preset = registries.presets.get(str(given.get("preset")))
    return preset.with_defaults(given) if preset else given


def _learning_from_verdicts(config: Config, api: Api) -> Config:
    """A verdict reaches the model as reports on its incident's events, so the model must be one that takes reports."""
    labels = config.labels or Labels(reports=(Reports(),), horizon=api.retention)
    return config.model_copy(update={"labels": labels.model_copy(update={"reports": labels.reports or (Reports(),)})})


def _read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the config {path}: {error.strerror}") from None
    except MarkedYAMLError as error:
        # The library's own message quotes the line and the values, where a secret may stand.
        problem = str(error.problem).partition(" with value")[0]
        raise InputError(f"{path}, line {error.problem_mark.line + 1}: not valid YAML: {problem}") from None
    except YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    if problem["type"] in _PLAINLY:
        return f"{place or 'the config'} {_PLAINLY[problem['type']]}"
    message = plain_message(problem)
    return f"{place}: {message}" if place else message
