"""The parts of the config about time buckets and forecasts."""

import math
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from detectors.arrays import Bools, Floats
from monitor.config.match import Match
from monitor.config.section import Duration, Name, Period, Section, as_duration

_MAX_OPEN_BUCKETS = 1000
_MAX_STEPS_AHEAD = 2000
_MAX_AHEAD = timedelta(days=366)


class Buckets(Section):
    every: Period = timedelta(minutes=1)
    """A bucket's length. Whole days follow the clock of `fields.time_zone`."""
    grace: Duration = timedelta(minutes=1)
    """How long a bucket stays open for late events."""
    by: Name | None = None
    """The text field to group buckets by. Under `metrics`, the default is the key."""
    measures: tuple[Literal["count", "sum", "mean", "min", "max"], ...] = Field(min_length=1)
    """The aggregates to watch. `count` is of events, and the others are of each value."""

    @model_validator(mode="after")
    def _few_are_open(self) -> Self:
        if self.grace > _MAX_OPEN_BUCKETS * self.every:
            raise ValueError(f"grace can be at most {_MAX_OPEN_BUCKETS} times every")
        return self


class Limit(Section):
    value: Name
    """One of `fields.values` under `metrics`, or a bucket's measure, such as `events` or `sum of amount`."""
    above: float | None = Field(default=None, allow_inf_nan=False)
    """Alert when it is forecast to rise above this."""
    below: float | None = Field(default=None, allow_inf_nan=False)
    """Alert when it is forecast to fall below this."""
    match: Match = Field(default={})
    """Only for series whose labels match these regular expressions, such as `{query: disk_used}`."""

    @property
    def level(self) -> float:
        level = self.below if self.above is None else self.above
        assert level is not None
        return level

    def is_crossed_by(self, values: Floats) -> Bools:
        return values < self.level if self.above is None else values > self.level

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("a limit has one of above and below")
        return self


def _horizon(given: Any) -> int | timedelta:
    if str(given).isdecimal():
        if not 1 <= int(given) <= _MAX_STEPS_AHEAD:
            raise ValueError(f"must be from 1 to {_MAX_STEPS_AHEAD} steps, or a duration such as 7d")
        return int(given)
    duration = as_duration(given)
    if not timedelta(seconds=1) <= duration <= _MAX_AHEAD:
        raise ValueError(f"must be from 1s to {_MAX_AHEAD.days}d")
    return duration


Bound = FiniteFloat | dict[Name, FiniteFloat] | None


class Forecasts(Section):
    horizon: Annotated[int | timedelta, BeforeValidator(_horizon)] = 48
    """A number of steps, up to 2,000, or a duration such as `7d`."""
    floor: Bound = None
    """The lower bound of forecasts and their bands: one number, or one for each value by name."""
    cap: Bound = None
    """The upper bound, given like `floor`."""
    every: int = Field(default=16, ge=1)
    """The number of points between forecasts."""
    limits: tuple[Limit, ...] = ()
    """Limits that alert when a forecast crosses them."""

    def bounds(self, value: str) -> tuple[float, float]:
        """The floor and the cap of one value."""
        floor, cap = (each.get(value) if isinstance(each, dict) else each for each in (self.floor, self.cap))
        return -math.inf if floor is None else floor, math.inf if cap is None else cap
