"""The parts of the config that are about fraud: statuses, windows and labels."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.section import Duration, File, Name, Names, Period, Section


class Statuses(Section):
    approved: Names = ()
    """The statuses that mean approval; all others are declines. By default they are inferred."""
    ignore: Names = ()
    """Statuses that say nothing about the customer, such as a processor error."""


class Window(Section):
    by: Name
    """The field to group by."""
    over: Period
    """The window's length."""
    sum: Name | None = None
    """Sum this value, within its currency. With neither this nor `distinct`, the window counts events."""
    distinct: Name | None = None
    """Count this field's distinct values."""
    only: Literal["approved", "declined"] | None = None
    """Includes only these events. A sum defaults to approved ones."""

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
    """One or more files, directories or patterns such as `reports/*.csv`. `run` follows new files and rows."""
    id: Name | None = None
    """The field with the event's id. The default is the name in `fields.id`."""
    verdict: Name | None = None
    """The field that says fraud or genuine. Without it, every report means fraud."""
    time: Name | None = None
    """The field with the report's time. A report is not used until the stream reaches that time."""


class Labels(Section):
    column: Name | None = None
    """The column with the label, in historical data. It is used `delay` after the event."""
    reports: Annotated[tuple[Reports, ...], BeforeValidator(_as_list)] = ()
    """One or more sources of chargebacks and verdicts, which refer to events by id."""
    delay: Duration = timedelta(days=7)
    """How long `column` takes to become known, and the minimum age of training events."""
    horizon: Period = timedelta(days=120)
    """How long after an event a report can still change its label."""
    history: Period = timedelta(weeks=16)
    """The length of the classifier's training period. It is extended while frauds are few."""
    classifier: Literal["gradient_boosting", "logistic"] = "gradient_boosting"
    """The model that learns from the labels."""
    top_cards: int = Field(default=100, ge=1)
    """The k in a backtest's card precision@k: how many cards you can investigate each day."""

    @property
    def topics(self) -> list[str]:
        return [source.topic for source in self.reports if source.topic]

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.column and not self.reports:
            raise ValueError("name a column, or reports")
        return self
