"""The parts of the config about time buckets and forecasts."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from detectors.arrays import Bools, Floats
from monitor.config.section import Duration, Name, Period, Section

_MAX_OPEN_BUCKETS = 1000


class Buckets(Section):
    every: Period = timedelta(minutes=1)
    """A bucket's length. Whole days follow the clock of `fields.time_zone`."""
    grace: Duration = timedelta(minutes=1)
    """How long a bucket stays open after its end. An event that is later still is scored, and counted as late."""
    by: Name | None = None
    """A text field whose values each have buckets of their own. Under `metrics` it is the key unless given."""
    measures: tuple[Literal["count", "sum", "mean", "min", "max"], ...] = Field(min_length=1)
    """What is watched: the `count` of events, and the others of each value."""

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


class Forecasts(Section):
    horizon: int = Field(default=48, ge=1, le=2000)
    """Steps ahead."""
    every: int = Field(default=16, ge=1)
    """Points of a series between two forecasts."""
    limits: tuple[Limit, ...] = ()
    """Levels to warn of before they are crossed."""
