"""The windows of one entry of `calendar.quiet`: once, by a rule, or from an iCalendar file."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from monitor.common.wording import DAY
from monitor.config.calendar import Quiet
from monitor.config.match import Match
from monitor.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CHUNK = 32 * DAY  # rules are expanded for so long at a time
_CHUNKS = range(-1, 1484)  # until the year 2100, since a rule is walked from its start
_TOO_OFTEN = {"SECONDLY", "MINUTELY"}
_MAX_FILE_BYTES = 16 * 2**20


class Window(NamedTuple):
    """In microseconds since 1970. Its end is no longer within it."""

    start: int
    end: int
    name: str
    match: Match


class Schedule:
    """Raises InputError for a file or a rule that cannot be read."""

    def __init__(self, settings: Quiet, default_zone: str, place: str) -> None:
        import recurring_ical_events

        self.match = settings.match
        self._name = settings.name
        self._zone = ZoneInfo(settings.time_zone or default_zone)
        try:
            calendar = _read(settings.file) if settings.file else self._of_one_event(settings)
            for event in calendar.walk("VEVENT"):
                _check(event)
            self._events = recurring_ical_events.of(calendar)
        except OSError as error:
            raise InputError(f"{place}: cannot read {settings.file}: {error.strerror}") from None
        except ValueError as error:
            origin = f"{place}: {settings.file}" if settings.file else place
            raise InputError(f"{origin}: {error}") from None
        self._windows_in = lru_cache(maxsize=64)(self._expand)

    def between(self, start: int, end: int) -> list[Window]:
        """Those that reach into that span, both of whose ends count, by their start."""
        chunks = range(max(start // _CHUNK, _CHUNKS.start), min(end // _CHUNK + 1, _CHUNKS.stop))
        found = {each for chunk in chunks for each in self._windows_in(chunk)}
        return [Window(*each, self.match) for each in sorted(found) if each[0] <= end and each[1] > start]

    def _expand(self, chunk: int) -> list[tuple[int, int, str]]:
        # With days to spare, for times that name no zone.
        start, end = (
            _EPOCH + each * _MICROSECOND for each in (chunk * _CHUNK - 2 * DAY, (chunk + 1) * _CHUNK + 2 * DAY)
        )
        return list(self._windows(self._events.between(start, end)))

    def _windows(self, events: list[Any]) -> Iterator[tuple[int, int, str]]:
        for event in events:
            start, end = (self._microseconds(event[edge].dt) for edge in ("DTSTART", "DTEND"))
            if start < end and str(event.get("STATUS")).upper() != "CANCELLED":
                yield start, end, self._name or str(event.get("SUMMARY", ""))

    def _microseconds(self, moment: date) -> int:
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        return (self._zoned(moment) - _EPOCH) // _MICROSECOND

    def _zoned(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone) if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def _of_one_event(self, settings: Quiet) -> Any:
        import icalendar

        assert settings.start
        assert settings.end
        start, end = self._zoned(settings.start), self._zoned(settings.end)
        if end <= start:
            raise ValueError("to must be later than from")
        event = icalendar.Event()
        event.add("DTSTART", start)
        event.add("DTEND", end)
        if settings.repeat:
            event.add("RRULE", icalendar.vRecur.from_ical(settings.repeat))
        calendar = icalendar.Calendar()
        calendar.add_component(event)
        return calendar


def _read(path: Path) -> Any:
    import icalendar

    with path.open("rb") as file:
        content = file.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {_MAX_FILE_BYTES >> 20} MiB")
    if b"BEGIN:VCALENDAR" not in content.upper():
        raise ValueError("it is not an iCalendar file")
    return icalendar.Calendar.from_ical(content)


def _check(event: Any) -> None:
    """The parser passes over what it cannot read, and a window that is silently wrong would page someone."""
    title = f"the event {str(event['SUMMARY'])!r}" if "SUMMARY" in event else "an event"
    for name, problem in event.errors:
        if name in ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"):
            raise ValueError(f"{title} has a bad {name}: {problem}")
    if "DTSTART" not in event:
        raise ValueError(f"{title} has no DTSTART")
    zone = event["DTSTART"].params.get("TZID")
    start = event["DTSTART"].dt
    if zone and isinstance(start, datetime) and not start.tzinfo:
        raise ValueError(f"{title} names the unknown time zone {zone!r}")
    rules = event.get("RRULE", [])
    for rule in rules if isinstance(rules, list) else [rules]:
        if _TOO_OFTEN.intersection(rule.get("FREQ", ())):
            raise ValueError("a window may repeat at most hourly")
