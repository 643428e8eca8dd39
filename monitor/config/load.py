"""Reads a config from YAML or a dict, and says in one message what is wrong with it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from monitor.config import secrets
from monitor.config.checks import check
from monitor.config.schema import Config
from monitor.errors import InputError

ConfigLike = Config | Mapping[str, Any] | str | os.PathLike[str]

_PLAINLY = {
    "missing": "is required",
    "model_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
}


def load_config(given: ConfigLike) -> Config:
    if isinstance(given, Config):
        return given
    origin, content = ("config", dict(given)) if isinstance(given, Mapping) else (str(given), _read_yaml(Path(given)))
    content = secrets.expand(content, origin)
    try:
        config = Config.model_validate(content)
        check(config)
    except ValidationError as error:
        raise InputError(secrets.redact(f"{origin}: {_describe(error.errors()[0])}")) from None
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None
    return config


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
    message = str(problem["msg"]).removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
