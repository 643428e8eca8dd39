"""Turns the config's `source`, and each entry of `alerts.to`, into the settings of the kind that it names."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationInfo

from monitor.config.connections import Endpoint, SinkSettings, SourceSettings
from monitor.errors import did_you_mean

Settings = TypeVar("Settings", bound=Endpoint)


def source_settings(given: Any, info: ValidationInfo) -> SourceSettings:
    """From `KIND`, or from `KIND: {settings}`."""
    kinds: Mapping[str, type[SourceSettings]] = _registries(info).sources
    if isinstance(given, str) and given not in kinds:  # which is not quoted, since it may be a secret URL
        raise ValueError(f"name one source: {', '.join(kinds)}")
    named = {given: {}} if isinstance(given, str) else _without_blanks(given)
    for kind in named:
        if kind not in kinds:
            raise ValueError(f"unknown key {kind!r}{did_you_mean(str(kind), kinds)}")
    if len(named) > 1:
        raise ValueError(f"name one source: {', '.join(kinds)}")
    kind, settings = next(iter(named.items()), ("stdin", {}))
    # Within its mapping, so that an error's place has the kind in it.
    by_kind: TypeAdapter[dict[str, SourceSettings]] = TypeAdapter(dict[str, kinds[kind]])  # type: ignore[valid-type]
    return _of_kind(by_kind.validate_python({kind: settings})[kind], kind)


def sink_settings(given: Any, info: ValidationInfo) -> SinkSettings:
    """From `KIND`, or from `{KIND: destination, further settings}`."""
    kinds: Mapping[str, type[SinkSettings]] = _registries(info).sinks
    settings = {given: True} if isinstance(given, str) else _without_blanks(given)
    settings = {key: value for key, value in settings.items() if not (key in kinds and _is_off(value))}
    named = [key for key in settings if key in kinds]
    if len(named) != 1:
        # The entry is not quoted, since it may be a secret URL.
        unknown = [str(key) for key in settings if key not in SinkSettings.model_fields]
        hint = did_you_mean(unknown[0], kinds) if unknown and not named else ""
        raise ValueError(f"name one destination: {', '.join(kinds)}{hint}")
    return _of_kind(kinds[named[0]].model_validate(settings), named[0])


def _registries(info: ValidationInfo) -> Any:
    assert info.context, "a config is made by load_config"
    return info.context


def _without_blanks(given: Any) -> dict[Any, Any]:
    if not isinstance(given, dict):
        raise ValueError("must be a word, or a mapping of keys to values")
    return {key: value for key, value in given.items() if value is not None}


def _is_off(value: Any) -> bool:
    return str(value).lower() == "false"  # as text, where it comes from the environment


def _of_kind(settings: Settings, kind: str) -> Settings:
    settings._kind = kind
    return settings
