"""The part of the config about holidays and quiet windows."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from detectors.calendar.days import calendar_with
from monitor.config.match import Match
from monitor.config.section import File, Name, Section, Zone


def as_holidays(given: Any) -> tuple[str | date, ...]:
    """One or several codes and dates, each checked. Raises ValueError."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    holidays = tuple(_holiday(each) for each in (given if several else [given]))
    calendar_with(holidays)
    return holidays


def _holiday(given: Any) -> str | date:
    if given is False:  # as YAML 1.1 reads Norway
        return "NO"
    if isinstance(given, date):
        return date(given.year, given.month, given.day)
    text = str(given).strip()
    if not text[:1].isdigit():
        return text
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        raise ValueError(f"{text!r} is not a date such as 2026-12-24") from None


def _time(given: Any) -> datetime:
    try:
        return datetime.fromisoformat(str(given))
    except ValueError:
        raise ValueError(f"{given!r} is not a time such as 2026-05-01 22:00") from None


def _rule(given: str) -> str:
    """A word such as `weekly` stands for its rule."""
    rule = given.strip().upper().removeprefix("RRULE:")
    if re.fullmatch("HOURLY|DAILY|WEEKLY|MONTHLY|YEARLY", rule):
        return f"FREQ={rule}"
    if "FREQ=" not in rule:
        raise ValueError(f"{given!r} is not daily, weekly, monthly or a rule such as FREQ=MONTHLY;BYDAY=2TU")
    return rule


Time = Annotated[datetime, BeforeValidator(_time)]


class Quiet(Section):
    start: Time | None = Field(default=None, alias="from")
    """The start of the window, or of its first occurrence."""
    end: Time | None = Field(default=None, alias="to")
    """The end of the window, exclusive."""
    repeat: Annotated[Name, AfterValidator(_rule)] | None = None
    """`daily`, `weekly`, `monthly`, `yearly`, or an iCalendar rule such as `FREQ=MONTHLY;BYDAY=2TU`."""
    file: File | None = None
    """An iCalendar file whose events are the windows, as an alternative to `from` and `to`."""
    time_zone: Zone | None = None
    """The zone for times without one. The default is `fields.time_zone`."""
    match: Match = Field(default={})
    """The series that it covers, by label. The default is all."""
    name: Name | None = None
    """A name for the window."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.file and (self.start or self.end or self.repeat):
            raise ValueError("a window has a file, or from and to, but not both")
        if not self.file and not (self.start and self.end):
            raise ValueError("a window needs from and to, or a file")
        return self


class CalendarSettings(Section):
    holidays: Annotated[tuple[str | date, ...], BeforeValidator(as_holidays)] = ()
    """A country such as `DE` or a region such as `ES-MD`; or a list of those and of your own dates."""
    quiet: tuple[Quiet, ...] = ()
    """Periods that are neither alerted on nor learned."""
