"""Which series the quiet windows cover, and when."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from detectors.arrays import Bools, Ints, inline, kernel
from monitor.alerts.policy import NEVER
from monitor.common.wording import DAY
from monitor.config.match import matches
from monitor.config.schema import Config
from monitor.decode.events import Events
from monitor.stream.slot_memo import SlotMemo
from monitor.stream.slots import Keys
from monitor.stream.watermark import UNSET
from monitor.timeseries.schedule import Schedule, Window

REACH = 30 * DAY
"""How far from a point the windows and closed hours around it are heeded."""

_ROUNDING = 32 * DAY  # of a span that is asked for, so that most batches ask for the same


class QuietTimes(NamedTuple):
    """The windows of each scope, merged and in order. A scope is a set of entries of `calendar.quiet`."""

    scopes: Ints
    """Of each row."""
    bounds: Ints
    """A scope's windows lie from its bound to the next scope's."""
    starts: Ints
    ends: Ints

    @classmethod
    def none(cls, rows: int) -> "QuietTimes":
        return cls(np.zeros(rows, np.int64), np.zeros(2, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def cover(self, times: Ints) -> Bools:
        return self.overlap(times, times + 1)

    def overlap(self, starts: Ints, ends: Ints) -> Bools:
        """Whether a window reaches into each row's span."""
        return _overlap(self, starts, ends) if len(self.starts) else np.zeros(len(starts), np.bool_)


@inline
def next_window(quiet: QuietTimes, row: int, time: int) -> tuple[int, int]:
    """The first of the row's windows that ends after this time."""
    low = quiet.bounds[quiet.scopes[row]]
    last = quiet.bounds[quiet.scopes[row] + 1]
    high = last
    while low < high:
        middle = (low + high) // 2
        if quiet.ends[middle] <= time:
            low = middle + 1
        else:
            high = middle
    return (quiet.starts[low], quiet.ends[low]) if low < last else (NEVER, NEVER)


@kernel
def _overlap(quiet: QuietTimes, starts: Ints, ends: Ints) -> Bools:
    found = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        found[row] = next_window(quiet, row, starts[row])[0] < ends[row]
    return found


def read_schedules(config: Config) -> list[Schedule]:
    zone = config.fields.time_zone
    return [Schedule(each, zone, f"calendar.quiet[{place}]") for place, each in enumerate(config.calendar.quiet)]


def check_schedules(config: Config) -> None:
    """So that a file or a rule that cannot be read is refused with the config."""
    read_schedules(config)


def windows_between(schedules: list[Schedule], start: int, end: int) -> list[Window]:
    """Those that reach into a span, by their start."""
    return sorted((window for each in schedules for window in each.between(start, end)), key=lambda each: each[:3])


class QuietScopes:
    """For one set of slots. It learns nothing: each series' scope is looked up again after a restart."""

    def __init__(self, config: Config) -> None:
        self.schedules = read_schedules(config)
        self._fields = config.fields
        self._ids: dict[tuple[int, ...], int] = {}  # of each scope, by its entries
        self._scope_ids = SlotMemo()
        self._merged = lru_cache(maxsize=8)(self._merge)

    def of_events(self, events: Events, keys: Keys, watermark: Ints) -> QuietTimes:
        """By the labels of each event's key."""
        key = self._fields.key

        def labels_at(row: int) -> Mapping[str, str]:
            return self._fields.labels_of(key, events.texts[key][row].as_py()) if key else {}

        return self.around(keys, labels_at, events.time, watermark[watermark != UNSET])

    def around(self, keys: Keys, labels_at: Callable[[int], Mapping[str, str]], *times: Ints) -> QuietTimes:
        """For rows with these keys, within `REACH` of the times. `labels_at` takes a row."""
        if not self.schedules or not any(map(len, times)):
            return QuietTimes.none(len(keys.slots))
        scopes = self._scopes(keys, labels_at)
        every_time = np.concatenate(times)
        first = int(every_time.min()) - REACH
        last = int(every_time.max()) + REACH
        return QuietTimes(scopes, *self._merged(len(self._ids), first // _ROUNDING, last // _ROUNDING))

    def _scopes(self, keys: Keys, labels_at: Callable[[int], Mapping[str, str]]) -> Ints:
        if not any(each.match for each in self.schedules):
            return np.full(len(keys.slots), self._id({}))
        return self._scope_ids.of_rows(keys, lambda row: self._id(labels_at(row)))

    def _id(self, labels: Mapping[str, str]) -> int:
        entries = tuple(place for place, each in enumerate(self.schedules) if matches(each.match, labels))
        return self._ids.setdefault(entries, len(self._ids))

    def _merge(self, scopes: int, first: int, last: int) -> tuple[Ints, Ints, Ints]:
        bounds = [0]
        spans: list[list[int]] = []
        for entries in list(self._ids)[:scopes]:
            schedules = [self.schedules[place] for place in entries]
            for window in windows_between(schedules, first * _ROUNDING, (last + 1) * _ROUNDING):
                if len(spans) > bounds[-1] and window.start <= spans[-1][1]:
                    spans[-1][1] = max(spans[-1][1], window.end)
                else:
                    spans.append([window.start, window.end])
            bounds.append(len(spans))
        starts, ends = np.array(spans, np.int64).reshape(-1, 2).T.copy()
        return np.array(bounds), starts, ends
