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
    """Overrides `alerts.rate`."""
    direction: Direction | None = None
    """Overrides `alerts.direction`."""
    min_deviation: float | None = Field(default=None, ge=0)
    """Overrides `alerts.min_deviation`."""
    min_change: Share | None = None
    """Overrides `alerts.min_change`."""
    min_duration: Duration | None = Field(default=None, alias="for")
    """Overrides `alerts.for`."""
    resolve_after: ResolveAfter | None = None
    """Overrides `alerts.resolve_after`."""
    silence: Silence | None = None
    """Overrides `alerts.silence`."""
    retire_after: Period | None = None
    """Overrides `alerts.retire_after`."""
    group: AutoOrOff | None = None
    """Overrides `alerts.group`."""
    severity: Literal["warning", "critical"] | None = None
    """A fixed severity for their event and silence alerts."""
    mute: bool = False
    """Scores and learns the series without alerting. `alerts: off` does the same."""


class Override(Section):
    match: Match
    """For each label, a regular expression that its whole value must match."""
    alerts: Annotated[SeriesAlerts, BeforeValidator(_muted_if_off)]
    """The settings that differ for those series."""
