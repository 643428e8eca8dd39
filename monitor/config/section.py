"""The base of every part of the config, and the value types that they share."""

import re
import zoneinfo
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from monitor.config import secrets
from monitor.errors import did_you_mean

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def as_duration(given: Any) -> timedelta:
    if isinstance(given, timedelta):
        return given
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", str(given))
    if not match or match[2] not in _SECONDS:
        raise ValueError(f"{given!r} is not a duration; write one such as 500ms, 30s, 5m, 12h or 7d")
    return timedelta(seconds=min(float(match[1]) * _SECONDS[match[2]], 1e10))


def microseconds(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1)


def _zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"unknown time zone {name!r}{did_you_mean(name, zoneinfo.available_timezones())}") from None
    return name


def _secret_url(url: str) -> str:
    url = secrets.noted_url(url)
    if not url.startswith(("http://", "https://")) or not urlsplit(url).hostname:
        raise ValueError("must be a URL that starts with http:// or https://")
    # The resolver would wrap a larger port round, to another service's.
    if not all(map(_has_a_valid_port, secrets.NEXT_URL.split(url))):
        raise ValueError("its port must be a number from 1 to 65535")
    return url


def _has_a_valid_port(url: str) -> bool:
    try:
        return urlsplit(url).port != 0
    except ValueError:  # whose text may quote a password
        return False


def _address(listen: str) -> str:
    match = re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})", listen)
    if not match or int(match[2]) > 65535:
        raise ValueError(f"{listen!r} is not HOST:PORT, such as 127.0.0.1:9464")
    return listen


def _one_or_several(given: Any) -> Any:
    return [given] if isinstance(given, str | int) else given


Url = Annotated[str, AfterValidator(_secret_url)]
"""Kept out of logs and errors: a webhook's path is its password."""
SecretUrl = Annotated[Url, Field(repr=False)]
"""For a required key, which would otherwise stand in the name of its source or sink."""
Address = Annotated[str, AfterValidator(_address)]
File = Annotated[Path, AfterValidator(Path.expanduser)]
Zone = Annotated[str, AfterValidator(_zone)]
Duration = Annotated[timedelta, BeforeValidator(as_duration)]
Period = Annotated[Duration, Field(gt=timedelta(0))]
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_one_or_several)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise ValueError(f"unknown key {key!r}{did_you_mean(str(key), known)}")
        # YAML reads a key with nothing after it as null.
        return {key: value for key, value in given.items() if value is not None}
