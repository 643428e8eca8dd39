"""A span of a Prometheus source's past, for a replay."""

import logging
import math
import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeAlias
from zoneinfo import ZoneInfo

from monitor.common.wording import SECOND, counted, timestamp
from monitor.config.schema import Config
from monitor.config.section import as_duration
from monitor.errors import InputError
from monitor.sources.batch import Batch
from monitor.sources.prometheus.prefetch import prefetched
from monitor.sources.prometheus.settings import PrometheusSettings
from monitor.sources.prometheus.source import PATIENCE_SECONDS

log = logging.getLogger(__name__)

Time: TypeAlias = str | float | datetime

_LATEST = 4e9  # seconds; a later time was given in milliseconds


class Span:
    """Its batches begin with the source's `history` before the span, as a live run that started then would."""

    def __init__(self, config: Config, start: Time, end: Time | None = None) -> None:
        if not isinstance(config.source, PrometheusSettings):
            raise InputError("a span of time is read from source.prometheus, which this config lacks; name a file")
        self._settings = config.source
        self.name = self._settings.name
        self.progress = 0.0
        now = time.time()
        zone = config.fields.time_zone
        self.start = math.ceil(seconds_of(start, zone, now))
        """Which is also the offset at which its history ends."""
        self.end = math.floor(now - self._settings.delay_seconds if end is None else seconds_of(end, zone, now))
        if self.start > min(self.end, now):
            raise InputError(f"the span {self.description} is empty, or lies in the future")

    @property
    def description(self) -> str:
        return f"from {timestamp(self.start * SECOND)} to {timestamp(self.end * SECOND)}"

    def batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        from monitor.sources.prometheus.reader import Reader  # here, since a replay of files has no use for HTTP

        reader = Reader(self._settings, PATIENCE_SECONDS)
        first = max(self.start - int(self._settings.history.total_seconds()), 0)
        latest = undefined = 0
        try:
            for page in filter(None, prefetched(reader.pages(first, self.end))):
                self.progress = (page.last - first + 1) / (self.end - first + 1)
                latest = page.seconds.max(initial=latest)
                undefined += page.undefined
                yield from page.batches(fields)
        finally:
            reader.stop.set()
        if latest < self.start:
            raise InputError(reader.trouble or f"{self.name} has no sample for these queries {self.description}")
        if undefined:
            log.info("Left out %s that were NaN or infinite", counted(undefined, "sample"))
        if reader.unanswered:
            log.warning("A query had no answer at %s", counted(reader.unanswered, "step"))


def seconds_of(given: Time, zone: str, now: float) -> float:
    """Since 1970. A time that names no zone is in `zone`.

    >>> [seconds_of(each, "Europe/Madrid", 9000) for each in ("1970-01-01 02:00", "3600", "1h", "now-1h", "now")]
    [3600.0, 3600.0, 5400.0, 5400.0, 9000]
    """
    text = given.isoformat() if isinstance(given, datetime) else str(given).strip()
    try:
        if text == "now":
            seconds = now
        elif re.fullmatch(r"(now-)?[\d.]+[a-z]+", text):
            seconds = now - as_duration(text.removeprefix("now-")).total_seconds()
        elif re.fullmatch(r"[\d.]+", text):
            seconds = float(text)
        else:
            moment = datetime.fromisoformat(text)
            seconds = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).timestamp()
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= _LATEST:
        raise InputError(
            f"{text!r} is not a time such as 2026-05-01T22:00:00Z, seconds since 1970, or 7d for 7 days ago"
        )
    return seconds
