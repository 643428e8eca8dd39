"""The parts of the config that are about fraud: statuses, windows and labels."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.section import Duration, File, Name, Names, Period, Section


class Statuses(Section):
    approved: Names = ()
    """The statuses of events that went through; all others are declines. If not given, the common ones."""
    ignore: Names = ()
    """Statuses that say nothing of the customer, such as a processor's error."""


class Window(Section):
    by: Name
    """The field whose values each have a window."""
    over: Period
    """The window's length."""
    sum: Name | None = None
    """Sum this value, within its currency. With neither this nor `distinct`, the window counts events."""
    distinct: Name | None = None
    """Count this field's distinct values."""
    only: Literal["approved", "declined"] | None = None
    """Take only such events. A sum takes approved ones unless this says otherwise."""

    @property
    def counted(self) -> str | None:
        return self.only or ("approved" if self.sum else None)

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        if self.sum and self.distinct:
            raise ValueError("name sum or distinct, not both")
        return self


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


class Reports(Section):
    topic: Name | None = None
    """A topic in the source's cluster. Only `run` reads it."""
    file: Annotated[tuple[File, ...], BeforeValidator(_as_list)] = ()
    """A file, a folder or a pattern such as `reports/*.csv`, or several. `run` follows them as they come and grow."""
    id: Name | None = None
    """The field with the event's id. If not given, it has the name of `fields.id`."""
    verdict: Name | None = None
    """The field that says fraud or genuine. If not given, every report is of a fraud."""
    time: Name | None = None
    """The field that says when the report was made. It is not used before the stream has reached that time."""


class Labels(Section):
    column: Name | None = None
    """The events' own label, as history has it. It becomes known `delay` after the event."""
    reports: Annotated[tuple[Reports, ...], BeforeValidator(_as_list)] = ()
    """Chargebacks and verdicts that arrive apart from the events, by event id: one source, or a list of them."""
    delay: Duration = timedelta(days=7)
    """When `column` becomes known, and the least age of what the classifier trains on. That of reports is learned."""
    horizon: Period = timedelta(days=120)
    """How long a report can still correct that."""
    history: Period = timedelta(weeks=16)
    """The classifier trains on the events of this long a time before the delay; or longer, while frauds are few."""
    classifier: Literal["gradient_boosting", "logistic"] = "gradient_boosting"
    """The model that learns from the labels."""
    top_cards: int = Field(default=100, ge=1)
    """The k of a backtest's card precision: how many cards can be looked into each day."""

    @property
    def topics(self) -> list[str]:
        return [source.topic for source in self.reports if source.topic]

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.column and not self.reports:
            raise ValueError("name a column, or reports")
        return self
