"""Alert settings for the series whose labels match, and the value types that they share with `alerts`."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from monitor.config.match import Match
from monitor.config.section import Duration, Period, Section, as_duration


def _off(given: Any) -> Any:
    return "off" if given is False else given  # as YAML 1.1 reads `off`


def _silence(given: Any) -> Any:
    given = _off(given)
    return given if given in ("auto", "off") else as_duration(given)


def _share(given: Any) -> Any:
    if percent := re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(given)):
        return float(percent[1]) / 100
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 <= given < 1:
        raise ValueError(f"{given!r} is not a share; write one such as 20%")
    return given


def _muted_if_off(given: Any) -> Any:
    return {"mute": True} if _off(given) == "off" else given


Rate = Annotated[float, Field(gt=0, lt=1)]
Direction = Literal["both", "up", "down"]
Share = Annotated[float, BeforeValidator(_share)]
ResolveAfter = Annotated[int, Field(ge=1)] | Literal["auto"]
Silence = Annotated[Literal["auto", "off"] | Period, BeforeValidator(_silence)]
AutoOrOff = Annotated[Literal["auto", "off"], BeforeValidator(_off)]


class SeriesAlerts(Section):
    rate: Rate | None = None
    """In place of `alerts.rate`."""
    direction: Direction | None = None
    """In place of `alerts.direction`."""
    min_deviation: float | None = Field(default=None, ge=0)
    """In place of `alerts.min_deviation`."""
    min_change: Share | None = None
    """In place of `alerts.min_change`."""
    min_duration: Duration | None = Field(default=None, alias="for")
    """In place of `alerts.for`."""
    resolve_after: ResolveAfter | None = None
    """In place of `alerts.resolve_after`."""
    silence: Silence | None = None
    """In place of `alerts.silence`."""
    retire_after: Period | None = None
    """In place of `alerts.retire_after`."""
    group: AutoOrOff | None = None
    """In place of `alerts.group`."""
    severity: Literal["warning", "critical"] | None = None
    """The severity of their alerts about events and silence, whatever the score."""
    mute: bool = False
    """They are scored and learned, and raise no alert. `alerts: off` says the same."""


class Override(Section):
    match: Match
    """For each label, a regular expression that its whole value must match."""
    alerts: Annotated[SeriesAlerts, BeforeValidator(_muted_if_off)]
    """What differs for those series."""
